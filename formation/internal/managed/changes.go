package managed

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/formation-sdk/formation/internal/manifest"
)

// Change is one difference that an apply would make. From or To is nil if the field is absent.
type Change struct {
	Path     manifest.Path
	From, To any
	// Reorders is set if the list at Path changes its order. From and To then only name its items.
	Reorders bool
}

// Changes predicts what applying want would do to live, with no server to ask: it
// sets what differs, and removes what is ours and no longer wanted. With allOurs,
// every field of live counts as ours.
func (o Owners) Changes(want, live manifest.Object, allOurs bool) []Change {
	holdsFields := o.ours != nil && !o.ours.Empty()
	d := differ{allOurs: allOurs, exact: allOurs || holdsFields}
	d.fields(nil, want, live, node{set: o.ours}, node{set: o.others})
	return d.changes
}

// Between returns the changes from one stored version of an object to another.
func Between(from, to manifest.Object) []Change {
	return slices.DeleteFunc(Owners{}.Changes(to, from, true), func(change Change) bool {
		return reflect.DeepEqual(change.From, change.To) // an apply would drop the nulls in a list, and a patch does not
	})
}

type differ struct {
	allOurs bool
	// exact is set if a zero value that is new can be told from one that the API server left out.
	exact   bool
	changes []Change
}

func (d *differ) add(path manifest.Path, from, to any) {
	d.changes = append(d.changes, Change{Path: slices.Clone(path), From: from, To: to})
}

func (d *differ) fields(path manifest.Path, want, live map[string]any, ours, others node) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(live))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		d.value(append(path, manifest.Step{Name: name}), want[name], live[name], ours.field(name), others.field(name))
	}
}

func (d *differ) value(path manifest.Path, want, live any, ours, others node) {
	wantFields, wantMap := want.(map[string]any)
	liveFields, liveMap := live.(map[string]any)
	wantItems, _ := want.([]any)
	liveItems, _ := live.([]any)
	onlyOursWhole, onlyOthersWhole := ours.whole() && others.set == nil, others.whole() && ours.set == nil
	whole := onlyOursWhole || onlyOthersWhole
	// An empty map is held whole too, and leaves the defaults in it. A selector has none.
	hasContent := len(wantFields) > 0 || strings.HasSuffix(strings.ToLower(path[len(path)-1].Name), "selector")
	replaced := whole && hasContent
	shared, onlyOurs := ours.whole() && others.exists(), ours.member && !others.exists()
	notOursToRemove := !ours.exists() || shared
	emptyMap := wantMap && len(wantFields) == 0
	wantsZero := isZero(want) || emptyMap
	switch keys := listKeys(slices.Concat(wantItems, liveItems), ours, others); {
	case want == nil && live == nil, want == nil && notOursToRemove && !d.allOurs:
	case want == nil && ours.set == nil, want == nil && onlyOurs:
		d.add(path, live, nil)
	case live == nil && d.exact && wantsZero:
		if d.allOurs || !ours.exists() {
			d.add(path, nil, want)
		}
	case liveMap && want == nil, liveMap && wantMap && !replaced:
		d.fields(path, wantFields, liveFields, ours, others)
	case !d.allOurs && isSet(ours, others):
		d.members(path, wantItems, liveItems, ours, others)
	case live != nil && keys != nil && !whole:
		d.items(path, keys, wantItems, liveItems, ours, others)
	case !same(want, live):
		d.add(path, live, want)
	}
}

// isSet is true of a list whose values are owned one by one, such as finalizers.
func isSet(ours, others node) bool {
	return slices.ContainsFunc(slices.Concat(ours.elements(), others.elements()), func(e fieldpath.PathElement) bool { return e.Value != nil })
}

func (d *differ) members(path manifest.Path, want, live []any, ours, others node) {
	has := func(items []any, item any) bool {
		return slices.ContainsFunc(items, func(other any) bool { return same(other, item) })
	}
	next := slices.DeleteFunc(slices.Clone(live), func(item any) bool {
		return !has(want, item) && ours.item(item).exists() && !others.item(item).exists()
	})
	for _, item := range want {
		if !has(next, item) {
			next = append(next, item)
		}
	}
	if len(next) == 0 {
		d.add(path, live, nil)
	} else if !same(next, live) {
		d.add(path, live, next)
	}
}

// listKeys returns the fields that identify the items of a list, or nil if it has none.
func listKeys(items []any, ours, others node) []string {
	for _, element := range slices.Concat(ours.elements(), others.elements()) {
		if key := keyOf(element); key != nil {
			return slices.Sorted(maps.Keys(key))
		}
	}
	if len(items) == 0 || slices.ContainsFunc(items, func(item any) bool { return fieldOf(item, "name") == nil }) {
		return nil
	}
	return []string{"name"} // there are no managedFields to say so, but it is the rule
}

func fieldOf(item any, name string) any {
	fields, _ := item.(map[string]any)
	return fields[name]
}

func (d *differ) items(path manifest.Path, keys []string, want, live []any, ours, others node) {
	places := pair(keys, want, live)
	all := slices.Clone(live)
	var kept []int // the places in live, in the wanted order
	for i, place := range places {
		if place < 0 {
			places[i], all = len(all), append(all, want[i])
		} else {
			kept = append(kept, place)
		}
	}
	compare := func(place int, want any) {
		var was any
		if place < len(live) {
			was = live[place]
		}
		d.value(append(path, stepTo(keys, all, place)), want, was, ours.item(was), others.item(was))
	}
	for i, place := range places {
		compare(place, want[i])
	}
	for place := range live {
		if !slices.Contains(kept, place) {
			compare(place, nil)
		}
	}
	// Order matters to init containers, and to variables that refer to others.
	if !slices.IsSorted(kept) {
		names := func(places []int) (names []any) {
			for _, place := range places {
				step := stepTo(keys, all, place)
				names = append(names, step.Name+"="+step.Value)
			}
			return names
		}
		d.changes = append(d.changes, Change{Path: slices.Clone(path), From: names(slices.Sorted(slices.Values(kept))), To: names(kept), Reorders: true})
	}
}

// pair returns for each wanted item its place in live, or -1.
func pair(keys []string, want, live []any) []int {
	places := make([]int, len(want))
	for i, item := range want {
		places[i] = -1
		for place, l := range live { // several items may have one key, as the mounts of one volume have one name
			if hasKeysOf(keys, item, l) && !slices.Contains(places[:i], place) {
				places[i] = place
				break
			}
		}
	}
	return places
}

func hasKeysOf(keys []string, wanted, live any) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		if key == "protocol" && fieldOf(wanted, key) == nil { // or port 53 would fit 53/UDP
			return fieldOf(live, key) != nil && fieldOf(live, key) != "TCP"
		}
		return !manifest.Contains(fieldOf(live, key), fieldOf(wanted, key)) // a key that is left out has been defaulted
	})
}

// stepTo picks an item by the first field that tells it from the others.
func stepTo(keys []string, items []any, place int) manifest.Step {
	by := func(key string) manifest.Step {
		return manifest.Step{Item: true, Name: key, Value: fmt.Sprint(fieldOf(items[place], key))}
	}
	for _, key := range slices.Concat(keys[:1], []string{"name"}, keys[1:]) {
		if step := by(key); slices.IndexFunc(items, step.Picks) == place && !slices.ContainsFunc(items[place+1:], step.Picks) {
			return step
		}
	}
	return by(keys[0])
}

func (n node) item(item any) node {
	for _, element := range n.elements() {
		if identifies(element, item, true) {
			return n.child(element)
		}
	}
	return node{}
}

// same compares a value that is replaced whole. Nothing records which of its fields
// the API server has defaulted, so the few that it does are listed here.
func same(want, live any) bool {
	switch w := want.(type) {
	case map[string]any:
		l, ok := live.(map[string]any)
		for name, value := range w {
			ok = ok && same(value, l[name])
		}
		for name := range l {
			expected := w[name] != nil || slices.Contains([]string{
				"apiGroup", "apiVersion", "creationTimestamp", "divisor", "expirationSeconds", "kind", "protocol", "scope", "status", "volumeMode",
			}, name)
			ok = ok && expected
		}
		return ok
	case []any:
		l, _ := live.([]any)
		return slices.EqualFunc(w, l, same)
	}
	omitted := live == nil && isZero(want)
	return omitted || want == live
}

func isZero(value any) bool { return value == "" || value == false || value == int64(0) }
