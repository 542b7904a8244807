package wake

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

var (
	podKind = schema.GroupKind{Kind: "Pod"}
	allPods = Read{Kind: podKind}
	onePod  = Read{Kind: podKind, Namespace: "shop", Name: "pod"}
)

func pod(app string) client.Object {
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "pod", Labels: labels.Set{"app": app}}}
}

func app(name string) labels.Selector { return labels.SelectorFromSet(labels.Set{"app": name}) }

// readersOf returns the names of the owners that a change to the pod wakes, if it has that label.
func readersOf(h *Hub, app string) (names []string) {
	for _, key := range h.Readers(podKind, pod(app), nil, true) {
		names = append(names, key.Name)
	}
	slices.Sort(names)
	return names
}

func TestChangeWakesOnlyThoseWhoseReadCoversTheObject(t *testing.T) {
	for name, c := range map[string]struct {
		read          Read
		selector      labels.Selector
		arrives, left bool // whether the object as it is, and as it was, wakes the reader
	}{
		"by name":                    {onePod, nil, true, true},
		"another name":               {read: Read{Kind: podKind, Namespace: "shop", Name: "other"}},
		"another kind":               {read: Read{Kind: schema.GroupKind{Kind: "Service"}}},
		"all namespaces":             {allPods, nil, true, true},
		"its namespace":              {Read{Kind: podKind, Namespace: "shop"}, nil, true, true},
		"another namespace":          {read: Read{Kind: podKind, Namespace: "other"}},
		"its label":                  {allPods, app("web"), true, true},
		"another label":              {read: allPods, selector: app("db")},
		"its index value":            {Read{Kind: podKind, Index: "node", Value: "n1"}, nil, true, true},
		"that, in its namespace":     {Read{Kind: podKind, Namespace: "shop", Index: "node", Value: "n1"}, nil, true, true},
		"that, in another namespace": {read: Read{Kind: podKind, Namespace: "other", Index: "node", Value: "n1"}},
		"another value":              {read: Read{Kind: podKind, Index: "node", Value: "n2"}},
		"another index":              {read: Read{Kind: podKind, Index: "zone", Value: "n1"}},
		"arrivals":                   {Read{Kind: podKind, Index: "node", Value: "n1", Arrivals: true}, nil, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			h, _, _ := newHub()
			h.Begin(owner("a"), 1, 1).Watch(c.read, c.selector)
			wakes := func(current bool) bool {
				return len(h.Readers(podKind, pod("web"), []IndexKey{{"node", "n1"}}, current)) > 0
			}
			expect.Equal(t, "woken by the object as it is", wakes(true), c.arrives)
			expect.Equal(t, "woken by the object as it was", wakes(false), c.left)
		})
	}
}

func TestSelectorsAddUpInAPassAndAreReplacedByTheNext(t *testing.T) {
	type list struct {
		pass     uint64
		selector labels.Selector
	}
	all := []string{"web", "db", "other"}
	for name, c := range map[string]struct {
		lists []list
		want  []string
	}{
		"one pass":                 {[]list{{1, app("web")}, {1, app("db")}}, []string{"web", "db"}},
		"two passes":               {[]list{{1, app("web")}, {2, app("db")}}, []string{"db"}},
		"everything, then some":    {[]list{{1, nil}, {1, app("db")}}, all},
		"some, then everything":    {[]list{{1, app("db")}, {1, nil}}, all},
		"narrowed by a later pass": {[]list{{1, nil}, {2, app("db")}}, []string{"db"}},
		"for good":                 {[]list{{ForGood, app("web")}, {2, app("db")}}, all},
	} {
		t.Run(name, func(t *testing.T) {
			h, _, _ := newHub()
			a := owner("a")
			for _, l := range c.lists {
				h.Begin(a, 1, l.pass).Watch(allPods, l.selector)
			}
			waking := slices.DeleteFunc(slices.Clone(all), func(app string) bool { return readersOf(h, app) == nil })
			expect.Equal(t, "labels that wake", waking, c.want)
		})
	}
}

func TestCoalescingWakesAnOwnerOnceUntilItsPassBegins(t *testing.T) {
	h, _, _ := newHub()
	h.Coalesce = true
	a := owner("a")
	h.Begin(a, 1, 1).Watch(allPods, app("web"))
	expect.Equal(t, "a change of no interest", readersOf(h, "db"), nil)
	expect.Equal(t, "the first change", readersOf(h, "web"), []string{"a"})
	expect.Equal(t, "the second", readersOf(h, "web"), nil)
	h.Begin(a, 1, 2)
	expect.Equal(t, "one during the pass", readersOf(h, "web"), []string{"a"})
	h.Coalesce = false
	expect.Equal(t, "another without coalescing", readersOf(h, "web"), []string{"a"})
}

func TestDropReadsKeepsLaterReadsAndReturnsWhatNobodyReads(t *testing.T) {
	h, _, _ := newHub()
	a, b := owner("a"), owner("b")
	services := Read{Kind: schema.GroupKind{Kind: "Service"}}
	first := h.Begin(a, 1, 1)
	first.Watch(allPods, nil)
	first.Watch(onePod, nil)
	first.Watch(services, nil)
	h.Begin(a, 1, 2).Watch(services, nil)
	h.Begin(b, 1, 1).Watch(allPods, nil)

	expect.Equal(t, "unread without the first pass", h.DropReads(a, 1), []Read{onePod})
	expect.Equal(t, "woken", readersOf(h, "web"), []string{"b"})
	expect.Equal(t, "unread without the second", h.DropReads(a, 2), []Read{services})
	expect.Equal(t, "unread without the other owner", h.DropReads(b, 1), []Read{allPods})
	expect.Equal(t, "entries left", len(h.readers.byRead)+len(h.readers.byOwner), 0)
}
