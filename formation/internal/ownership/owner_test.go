package ownership

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/manifest"
)

var (
	podKind = schema.GroupKind{Kind: "Pod"}
	podID   = object.NewID(podKind, "shop", "pod")
)

// newOwner returns the App "web" with the UID "now", as the controller "ours" sees it.
func newOwner(namespace string) *Owner {
	gvk := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "App"}
	obj := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web", UID: "now"}}
	return &Owner{Object: obj, ID: object.IDOf(gvk.GroupKind(), obj), GVK: gvk, Controller: "ours"}
}

// pod returns the object of podID. It has no controller reference, or no label, if that argument is empty.
func pod(controlledBy types.UID, label string) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "pod"}}
	if controlledBy != "" {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "App", Name: "web", UID: controlledBy, Controller: new(true)}}
	}
	if label != "" {
		p.Labels = map[string]string{ManagedByLabel: label}
	}
	return p
}

func mark(controller, owner string, uid types.UID, lifetime Lifetime) Mark {
	return Mark{Controller: controller, Owner: "App.example.com/" + owner, UID: uid, Child: podID.Ref(), Lifetime: lifetime}
}

func marked(p *corev1.Pod, m Mark) *corev1.Pod {
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, MarkKey, m.String())
	return p
}

func TestRelationGoesByUIDAndNamesTheHolder(t *testing.T) {
	for name, c := range map[string]struct {
		mark           Mark
		controlledBy   types.UID
		buildsDeleting bool
		want           Relation
		holder         string
	}{
		"bare":                                {want: Unowned},
		"only our reference":                  {controlledBy: "now", want: Ours},
		"only our mark":                       {mark: mark("ours", "shop/web", "now", ByFinalizer), want: Ours},
		"our mark, with its reference lost":   {mark: mark("ours", "shop/web", "now", ByReference), want: Ours},
		"our mark, and another's reference":   {mark: mark("ours", "shop/web", "now", ByReference), controlledBy: "other", want: Foreign, holder: "App web"},
		"only another's reference":            {controlledBy: "other", want: Foreign, holder: "App web"},
		"another controller's, of this owner": {mark: mark("theirs", "shop/web", "now", ByReference), controlledBy: "now", want: Foreign, holder: `the controller "theirs"`},
		"another controller's, orphaned":      {mark: mark("theirs", "shop/web", "now", ByReference), want: Unowned},
		"a namesake's, referenced":            {mark: mark("ours", "shop/web", "old", ByReference), controlledBy: "old", want: Leftover},
		"a namesake's, restored":              {mark: mark("ours", "shop/web", "old", ByReference), want: Returning},
		"a namesake's, retained":              {mark: mark("ours", "shop/web", "old", Retained), want: Returning},
		"a namesake's, to be collected":       {mark: mark("ours", "shop/web", "old", ByCollector), buildsDeleting: true, want: Leftover},
		"a namesake's, with no collector":     {mark: mark("ours", "shop/web", "old", ByCollector), want: Returning},
		"another owner's, retained":           {mark: mark("ours", "shop/db", "other", Retained), want: RetainedByOther, holder: "App shop/db"},
		"a cluster-scoped owner's":            {mark: mark("ours", "/db", "other", Retained), want: RetainedByOther, holder: "App db"},
		"another owner's, orphaned":           {mark: mark("ours", "shop/db", "other", ByReference), want: Unowned},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOwner("shop")
			o.BuildsWhileDeleting = c.buildsDeleting
			got, holder := o.Relation(c.mark, pod(c.controlledBy, ""))
			expect.Equal(t, "relation", got, c.want)
			expect.Equal(t, "holder", holder, c.holder)
		})
	}
}

func TestSetPrunesOnlyWhatItsControllerMade(t *testing.T) {
	deleting, elsewhere := pod("now", "ours"), pod("", "")
	deleting.DeletionTimestamp, elsewhere.Namespace = new(metav1.Now()), "other"
	copied := marked(pod("now", "ours"), mark("ours", "shop/web", "now", ByReference))
	copied.Name = "copy"
	full := Membership{Controlled: true, Prunable: true, Releasable: true}
	for name, c := range map[string]struct {
		pod                       *corev1.Pod
		unlabelled, clusterScoped bool
		want                      Membership
	}{
		"ours":                         {pod: pod("now", "ours"), want: full},
		"only referenced":              {pod: pod("now", ""), want: Membership{Controlled: true, NeedsAdoption: true, Releasable: true}},
		"of an unlabelled kind":        {pod: pod("now", "theirs"), unlabelled: true, want: full},
		"being deleted":                {pod: deleting, want: Membership{Controlled: true, Prunable: true}},
		"an orphan":                    {pod: pod("", ""), want: Membership{Orphan: true}},
		"another owner's":              {pod: pod("other", "ours")},
		"another controller's":         {pod: pod("now", "theirs")},
		"in another namespace":         {pod: elsewhere},
		"under a cluster-scoped owner": {pod: elsewhere, clusterScoped: true, want: Membership{Orphan: true}},
		"a group's child":              {pod: marked(pod("now", "ours"), mark("ours", "shop/web", "now", ByReference))},
		"with a copied mark":           {pod: copied, want: full},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOwner("shop")
			if c.clusterScoped {
				o = newOwner("")
			}
			expect.Equal(t, "membership", o.Membership(podKind, c.pod, c.unlabelled), c.want)
		})
	}
}

func TestNewMarkLeavesToTheEngineWhatAReferenceCannotRemove(t *testing.T) {
	finalize, teardown := Finalizers("ours")
	for name, c := range map[string]struct {
		namespace, finalizer                   string // the owner's
		origin                                 Origin
		unreferenced, deleting, buildsDeleting bool
		want                                   Lifetime
	}{
		"beside its owner":             {namespace: "shop", want: ByReference},
		"under a cluster-scoped owner": {want: ByReference},
		"in another namespace":         {namespace: "other", want: ByFinalizer},
		"unreferenced":                 {namespace: "shop", unreferenced: true, want: ByFinalizer},
		"from Finalize":                {namespace: "shop", origin: FromFinalize, deleting: true, want: ByFinalizer},
		"too late for a finalizer":     {namespace: "other", deleting: true, buildsDeleting: true, finalizer: "theirs", want: ByCollector},
		"late, but referenced":         {namespace: "shop", deleting: true, buildsDeleting: true, want: ByReference},
		"late, under finalize":         {namespace: "other", deleting: true, buildsDeleting: true, finalizer: finalize, want: ByFinalizer},
		"late, under teardown":         {namespace: "other", deleting: true, buildsDeleting: true, finalizer: teardown, want: ByFinalizer},
		"late, with no collector":      {namespace: "other", deleting: true, want: ByFinalizer},
		"in time for a finalizer":      {namespace: "other", buildsDeleting: true, want: ByFinalizer},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOwner(c.namespace)
			o.Origin, o.BuildsWhileDeleting = c.origin, c.buildsDeleting
			o.SetFinalizers([]string{c.finalizer})
			if c.deleting {
				o.SetDeletionTimestamp(new(metav1.Now()))
			}
			want := mark("ours", c.namespace+"/web", "now", c.want)
			want.Order, want.Origin = 7, c.origin
			expect.Equal(t, "mark", o.NewMark(podID, 7, c.unreferenced), want)
		})
	}
}

func TestSetMarkReplacesOurReferenceAndKeepsOthers(t *testing.T) {
	o, p := newOwner("shop"), pod("", "")
	theirs, ours := metav1.OwnerReference{Name: "theirs", UID: "other"}, *metav1.NewControllerRef(o.Object, o.GVK)
	p.OwnerReferences = []metav1.OwnerReference{theirs}
	for _, step := range []struct {
		lifetime Lifetime
		want     []metav1.OwnerReference
	}{
		{ByReference, []metav1.OwnerReference{theirs, ours}},
		{ByReference, []metav1.OwnerReference{theirs, ours}},
		{Retained, []metav1.OwnerReference{theirs}},
	} {
		m := mark("ours", "shop/web", "now", step.lifetime)
		tree, err := manifest.Decode(p)
		expect.NoError(t, err)
		o.SetMark(tree, m)
		p = &corev1.Pod{}
		expect.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(tree, p))
		expect.Equal(t, "references", p.OwnerReferences, step.want)
		expect.Equal(t, "HasMark", o.HasMark(p, m), true)
	}

	bare := manifest.Object{}
	o.SetMark(bare, mark("ours", "shop/web", "now", Retained))
	_, listed := bare.Map("metadata")["ownerReferences"]
	expect.Equal(t, "has an empty list of references", listed, false)
}

func TestHasMarkNeedsTheLabelTheMarkAndTheRightReference(t *testing.T) {
	referenced, retained := mark("ours", "shop/web", "now", ByReference), mark("ours", "shop/web", "now", Retained)
	has := newOwner("shop").HasMark
	expect.Equal(t, "with all", has(marked(pod("now", "ours"), referenced), referenced), true)
	expect.Equal(t, "with no label", has(marked(pod("now", ""), referenced), referenced), false)
	expect.Equal(t, "with another mark", has(marked(pod("now", "ours"), retained), referenced), false)
	expect.Equal(t, "with no reference", has(marked(pod("", "ours"), referenced), referenced), false)
	expect.Equal(t, "with an unwanted reference", has(marked(pod("now", "ours"), retained), retained), false)
}

func TestSetControlledTouchesOnlyOurReferenceAndLabel(t *testing.T) {
	o := newOwner("shop")
	theirs, ours := metav1.OwnerReference{Name: "theirs", UID: "other"}, *metav1.NewControllerRef(o.Object, o.GVK)
	for name, c := range map[string]struct {
		pod                    *corev1.Pod
		controlled, unlabelled bool
		label                  string
	}{
		"adopt":              {pod: pod("", ""), controlled: true, label: "ours"},
		"adopt again":        {pod: pod("now", "ours"), controlled: true, label: "ours"},
		"adopt unlabelled":   {pod: pod("", ""), controlled: true, unlabelled: true},
		"release":            {pod: pod("now", "ours")},
		"release unlabelled": {pod: pod("now", "theirs"), unlabelled: true, label: "theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			c.pod.OwnerReferences = append(c.pod.OwnerReferences, theirs)
			o.SetControlled(c.pod, c.controlled, c.unlabelled)
			want := []metav1.OwnerReference{theirs}
			if c.controlled {
				want = append(want, ours)
			}
			expect.Equal(t, "references", c.pod.OwnerReferences, want)
			expect.Equal(t, "labels", c.pod.Labels, pod("", c.label).Labels)
		})
	}
}

func TestClaimedOwnersAreThoseOfOurMarkAndOfAReferenceInEitherScope(t *testing.T) {
	byMark := marked(pod("", ""), mark("ours", "other/db", "other", Retained))
	expect.Equal(t, "by a mark", ClaimedOwners(byMark, "ours", "App"), []client.ObjectKey{{Namespace: "other", Name: "db"}})
	expect.Equal(t, "by another controller's mark", ClaimedOwners(byMark, "theirs", "App"), nil)
	expect.Equal(t, "by a reference", ClaimedOwners(pod("now", ""), "ours", "App"), []client.ObjectKey{{Namespace: "shop", Name: "web"}, {Name: "web"}})
	expect.Equal(t, "by a reference to another kind", ClaimedOwners(pod("now", ""), "ours", "Job"), nil)
}
