package formation

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/manifest"
)

// View is how Build learns about the cluster and the time. Whatever it reads, found
// or not, wakes the owner when it changes. Reads come from the cache, and show the
// engine's own writes. An object that is not a child costs one request per version.
//
// Only the kinds in the Definition's Owns and Reads can be read. For one whose CRD
// is not installed, the error satisfies meta.IsNoMatchError.
//
// A View is valid until the function that it was passed to returns.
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
	options := (&client.ListOptions{}).ApplyOptions(opts)
	k, what, err := v.query(list, options)
	if err != nil {
		return err
	}
	if what.index, what.value, err = indexTerm(k, options); err != nil {
		return within("listing "+k.GVK.Kind, err)
	}
	v.pass.watch(what, options.LabelSelector)
	if err := k.Check(what.namespace); err != nil {
		return readError{within("listing "+k.GVK.Kind, err)}
	}

	var items []runtime.Object
	for _, key := range k.Keys(what.index, what.value) {
		known := k.Peek(key)
		if known == nil || what.namespace != "" && key.Namespace != what.namespace ||
			options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(known.GetLabels())) {
			continue
		}
		item := newItem(list, k)
		switch err := v.Get(ctx, key, item); {
		case err == nil:
			items = append(items, item)
		case !apierrors.IsNotFound(err):
			return err
		}
	}
	return meta.SetList(list, items)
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
	return v.pass.cacheOf(gvk, useOwn|useRead, "Reads")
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

func (v View) query(list client.ObjectList, options *client.ListOptions) (*cache.Kind, read, error) {
	k, err := v.readable(list)
	if err != nil {
		return nil, read{}, err
	}
	what := read{kind: k.GVK.GroupKind()}
	if k.Namespaced() {
		what.namespace = options.Namespace
	}
	return k, what, nil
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
		if name != ownerIndex {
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
	_, id, err := l.view.locate(key, obj)
	if err != nil {
		return err
	}
	p := l.view.pass
	p.watch(readOf(id), nil)
	switch err := p.reader.Get(ctx, id.key, obj, opts...); {
	case apierrors.IsNotFound(err):
		return err
	case err != nil:
		return readError{err}
	}
	p.secrets.note(id.kind, obj)
	return nil
}

func (l liveView) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	_, what, err := l.view.query(list, options)
	if err != nil {
		return err
	}
	p := l.view.pass
	p.watch(what, options.LabelSelector)
	if err := p.reader.List(ctx, list, opts...); err != nil {
		return readError{err}
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		p.secrets.note(what.kind, item)
		return nil
	})
}
