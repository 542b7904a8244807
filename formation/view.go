package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/manifest"
)

// View is how Build learns about the cluster and the time. Whatever it reads, found
// or not, wakes the owner when it changes. Reads come from the cache, and show the
// engine's own writes. An object that is not a child costs one request per version.
//
// Only the kinds in the Definition's Owns, Reads, Sets and Edits can be read. For one
// whose CRD is not installed, the error satisfies meta.IsNoMatchError. A read that
// would include an object that does not fit its Go type fails, and names the object.
//
// A View is valid until its pass ends.
type View struct {
	pass *pass
}

var _ client.Reader = View{}

var errZeroView = errors.New("this View is not from the engine")

// Get copies one object into obj.
func (v View) Get(ctx context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	k, id, err := v.locate(key, obj)
	if err != nil {
		return err
	}
	found, err := v.pass.get(ctx, id)
	if err != nil {
		return readError{within(id.String(), err)}
	}
	if found == nil {
		resource, _ := meta.UnsafeGuessKindToResource(k.GVK)
		return apierrors.NewNotFound(resource.GroupResource(), key.Name)
	}
	return copyInto(obj, found)
}

// List copies objects into list, ordered by namespace and name. It takes a
// namespace, a label selector, and client.MatchingFields with one [Index].
func (v View) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	k, err := v.readable(list)
	if err != nil {
		return err
	}
	objects, err := v.list(ctx, k, (&client.ListOptions{}).ApplyOptions(opts))
	if err != nil {
		return err
	}
	slices.SortFunc(objects, func(a, b client.Object) int {
		return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName()))
	})
	items := make([]runtime.Object, len(objects))
	for i, obj := range objects {
		item := newItem(list, k)
		if err := copyInto(item, obj); err != nil {
			return err
		}
		items[i] = item
	}
	return meta.SetList(list, items)
}

// ListShared is [View.List] without the copies, for thousands of objects. Kind is an empty
// one, in the Go type that the Definition declares. The objects are in no order. They are
// the cache's own, and must not be changed.
func ListShared[T client.Object](ctx context.Context, view View, kind T, opts ...client.ListOption) ([]T, error) {
	k, err := view.readable(kind)
	if err = cmp.Or(err, checkGoType(k, kind)); err != nil {
		return nil, err
	}
	objects, err := view.list(ctx, k, (&client.ListOptions{}).ApplyOptions(opts))
	return typed[T](objects, nil), err
}

func (v View) list(ctx context.Context, k *cache.Kind, options *client.ListOptions) (objects []client.Object, err error) {
	what := listOf(k, options)
	if what.index, what.value, err = indexTerm(k, options); err != nil {
		return nil, within("listing "+k.GVK.Kind, err)
	}
	v.pass.watch(what, options.LabelSelector)
	v.pass.watchUndecodable(what, options.LabelSelector)
	if err := cmp.Or(v.pass.startIfLazy(ctx, what.kind), k.Check(what.namespace)); err != nil {
		return nil, readError{within("listing "+k.GVK.Kind, err)}
	}
	return v.pass.whole(ctx, k, k.Objects(what.index, what.value), func(obj client.Object) bool {
		return (what.namespace == "" || obj.GetNamespace() == what.namespace) &&
			(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(obj.GetLabels())))
	})
}

// whole returns the objects that keep selects, with the content of those that are cached as metadata.
func (p *pass) whole(ctx context.Context, k *cache.Kind, objects []client.Object, keep func(client.Object) bool) ([]client.Object, error) {
	kind, kept := k.GVK.GroupKind(), objects[:0]
	var misfit firstMisfit
	for _, obj := range objects {
		if _, stripped := obj.(*metav1.PartialObjectMetadata); stripped && keep(obj) {
			id := identity{kind, client.ObjectKeyFromObject(obj)}
			var err error
			if obj, err = p.get(ctx, id); errors.Is(err, cache.ErrUndecodable) {
				misfit.note(id, err)
			} else if err != nil {
				return nil, readError{within(id.String(), err)}
			}
		}
		if obj != nil && keep(obj) { // a live read may have shown a later version
			if err := cache.DecodeErr(obj); err != nil {
				misfit.note(identity{kind, client.ObjectKeyFromObject(obj)}, err)
			}
			p.secrets.note(kind, obj)
			kept = append(kept, obj)
		}
	}
	if misfit.err != nil {
		return nil, misfit.err
	}
	return kept, nil
}

// Live returns a reader that asks the API server. Every read is a request in every
// pass that makes it, so use it only before a step that destroys or adopts.
func (v View) Live() client.Reader { return liveView{v} }

// Now returns the time at which the pass began. Nothing wakes the owner as it
// advances: to act at a certain time, ask Reached.
func (v View) Now() time.Time {
	if v.pass == nil {
		return time.Time{}
	}
	return v.pass.now
}

// Orphaned reports whether the owner is being deleted without its children, for a Finalize
// that would otherwise take them down itself.
func (v View) Orphaned() bool {
	return v.pass != nil && v.pass.owner.GetDeletionTimestamp() != nil && v.pass.orphaned()
}

// Reached reports whether t has come. If it has not, the owner is woken when it does.
func (v View) Reached(t time.Time) bool {
	if !t.After(v.Now()) {
		return true
	}
	if v.pass != nil {
		v.pass.wakeAt(t)
	}
	return false
}

// readError is a failure of the cluster, which Build merely passes on.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

func (v View) readable(obj runtime.Object) (*cache.Kind, error) {
	if v.pass == nil {
		return nil, errZeroView
	}
	if isNil(obj) {
		return nil, errors.New("cannot read into nil")
	}
	gvk, err := v.pass.kindOf(obj)
	if err != nil {
		return nil, err
	}
	if _, ok := obj.(client.ObjectList); ok && meta.IsListType(obj) {
		gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	}
	k, err := v.pass.cacheOf(gvk, readable, "Reads")
	if err != nil {
		v.pass.undeclared.Store(&err)
	}
	return k, err
}

func (e *engine) cacheOf(gvk schema.GroupVersionKind, uses use, field string) (*cache.Kind, error) {
	switch d := e.find(gvk.GroupKind()); {
	case !d.is(uses):
		return nil, fmt.Errorf("the kind %s is not declared: add it to the Definition's %s (declared: %s)", gvk.GroupKind(), field, e.names(uses))
	case d.gvk != gvk:
		return nil, fmt.Errorf("the kind %s is declared in version %s, not %s", gvk.GroupKind(), d.gvk.Version, gvk.Version)
	}
	return e.caches[gvk.GroupKind()], nil
}

func (v View) locate(key client.ObjectKey, obj client.Object) (*cache.Kind, identity, error) {
	k, err := v.readable(obj)
	if err != nil {
		return nil, identity{}, err
	}
	if !k.Namespaced() {
		key.Namespace = ""
	}
	id := identity{k.GVK.GroupKind(), key}
	if key.Name == "" || key.Namespace == "" && k.Err() == nil && k.Namespaced() {
		return nil, id, fmt.Errorf("reading %s: the key lacks a name or a namespace", id)
	}
	return k, id, nil
}

func listOf(k *cache.Kind, options *client.ListOptions) read {
	what := read{kind: k.GVK.GroupKind()}
	if k.Namespaced() {
		what.namespace = options.Namespace
	}
	return what
}

func indexTerm(k *cache.Kind, options *client.ListOptions) (index, value string, err error) {
	if options.Limit != 0 || options.Continue != "" {
		return "", "", errors.New("the cache has no pages: drop Limit and Continue")
	}
	if options.FieldSelector == nil || options.FieldSelector.Empty() {
		return "", "", nil
	}
	var names []string
	for name := range k.Indexes {
		if name != ownerIndex && name != unownedIndex {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	terms := options.FieldSelector.Requirements()
	if len(terms) != 1 || terms[0].Operator == selection.NotEquals || !slices.Contains(names, terms[0].Field) {
		return "", "", fmt.Errorf("%q is not one key of one of the Definition's Indexes (there are: %v)", options.FieldSelector, names)
	}
	return terms[0].Field, terms[0].Value, nil
}

// newItem returns an empty object of the Go type that the list holds.
func newItem(list client.ObjectList, k *cache.Kind) client.Object {
	if items, err := meta.GetItemsPtr(list); err == nil {
		if item, ok := reflect.New(reflect.TypeOf(items).Elem().Elem()).Interface().(client.Object); ok {
			item.GetObjectKind().SetGroupVersionKind(k.GVK)
			return item
		}
	}
	return k.New()
}

// copyInto makes dst a deep copy of src, in whichever Go type dst has.
func copyInto(dst, src client.Object) error {
	if reflect.TypeOf(dst) == reflect.TypeOf(src) {
		reflect.ValueOf(dst).Elem().Set(reflect.ValueOf(src.DeepCopyObject()).Elem())
		return nil
	}
	tree, err := manifest.Decode(src)
	if err != nil {
		return err
	}
	gvk := dst.GetObjectKind().GroupVersionKind()
	defer dst.GetObjectKind().SetGroupVersionKind(gvk)
	if u, ok := dst.(runtime.Unstructured); ok {
		u.SetUnstructuredContent(tree)
		return nil
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(tree, dst)
}

type liveView struct{ view View }

func (l liveView) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	k, id, err := l.view.locate(key, obj)
	if err != nil {
		return err
	}
	p := l.view.pass
	p.watch(readOf(id), nil)
	if id != p.self { // which wakes itself
		if err := p.startIfLazy(ctx, id.kind); err != nil {
			return readError{err}
		}
	}
	switch err := p.reader.Get(ctx, id.key, obj, opts...); {
	case apierrors.IsNotFound(err):
		return err
	case err != nil:
		return readError{k.ExplainGet(ctx, err, id.key)}
	}
	p.secrets.note(id.kind, obj)
	return nil
}

func (l liveView) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	k, err := l.view.readable(list)
	if err != nil {
		return err
	}
	p, what := l.view.pass, listOf(k, options)
	p.watch(what, options.LabelSelector)
	if err := cmp.Or(p.startIfLazy(ctx, what.kind), p.reader.List(ctx, list, opts...)); err != nil {
		return readError{k.ExplainList(ctx, err, opts...)}
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		p.secrets.note(what.kind, item)
		return nil
	})
}
