package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/wake"
)

// List is formation.View.List.
func (r *Reader) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	k, err := r.listable(list, opts)
	if err != nil {
		return err
	}
	objects, err := r.Objects(ctx, k, opts)
	if err != nil {
		return err
	}
	return setItems(list, k, objects)
}

// setItems fills a list with copies of the objects, by namespace and name.
func setItems(list client.ObjectList, k *cache.Kind, objects []client.Object) error {
	slices.SortFunc(objects, func(a, b client.Object) int {
		return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName()))
	})
	items := make([]runtime.Object, len(objects))
	for i, obj := range objects {
		item := newItem(list, k)
		if err := object.CopyInto(item, obj); err != nil {
			return err
		}
		items[i] = item
	}
	return meta.SetList(list, items)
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

// Objects returns the cache's own objects that match the options, in no order.
func (r *Reader) Objects(ctx context.Context, k *cache.Kind, opts []client.ListOption) (objects []client.Object, err error) {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	what := readOfList(k, options)
	what.Index, what.Value, err = indexTerm(k, options)
	if err != nil {
		return nil, fault.Within("listing "+k.GVK.Kind, err)
	}
	r.track(what, options.LabelSelector)
	r.watchUndecodable(what, options.LabelSelector)
	if err := cmp.Or(r.Caches.Need(ctx, what.Kind), k.Check(what.Namespace)); err != nil {
		return nil, listFailed(k, err)
	}
	selected := func(obj client.Object) bool { return selects(what.Namespace, options.LabelSelector, obj) }
	if objects, err = r.withContent(ctx, k, k.Objects(what.Index, what.Value), selected); err != nil {
		return nil, err
	}
	return r.withPredecessors(ctx, k, objects, func(old client.Object) bool { return selected(old) && isIndexed(k, what.Index, what.Value, old) })
}

func listFailed(k *cache.Kind, err error) error {
	return fault.Read(fault.Within("listing "+k.GVK.Kind, err))
}

func readOfList(k *cache.Kind, options *client.ListOptions) wake.Read {
	what := wake.Read{Kind: k.GVK.GroupKind()}
	if k.Namespaced() {
		what.Namespace = options.Namespace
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
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(k.Indexes)), func(name string) bool {
		return name == catalog.OwnerIndex || name == catalog.UnownedIndex
	})
	terms := options.FieldSelector.Requirements()
	if len(terms) != 1 || terms[0].Operator == selection.NotEquals || !slices.Contains(names, terms[0].Field) {
		return "", "", fmt.Errorf("%q is not one key of one of the Definition's Indexes (there are: %v)", options.FieldSelector, names)
	}
	return terms[0].Field, terms[0].Value, nil
}

// watchUndecodable goes with a read by one of the author's indexes. An object that cannot be
// decoded has no keys, so it may belong under any.
func (r *Reader) watchUndecodable(what wake.Read, selector labels.Selector) {
	if what.Index != "" {
		what.Value = cache.AnyValue
		r.Wake.Watch(what, selector)
	}
}

// withContent returns the objects that keep selects. It fetches those that are cached as metadata.
func (r *Reader) withContent(ctx context.Context, k *cache.Kind, objects []client.Object, keep func(client.Object) bool) ([]client.Object, error) {
	kind, kept := k.GVK.GroupKind(), objects[:0]
	var undecodable firstByName
	for _, obj := range objects {
		if _, stripped := obj.(*metav1.PartialObjectMetadata); stripped && keep(obj) {
			id := object.IDOf(kind, obj)
			var err error
			obj, err = r.Object(ctx, id)
			if errors.Is(err, cache.ErrUndecodable) {
				undecodable.note(id, err)
			} else if err != nil {
				return nil, fault.Read(fault.Within(id.String(), err))
			}
		}
		if obj != nil && keep(obj) { // a live read may have shown a later version
			if err := cache.DecodeErr(obj); err != nil {
				undecodable.note(object.IDOf(kind, obj), err)
			}
			r.Secrets.Note(kind, obj)
			kept = append(kept, obj)
		}
	}
	if undecodable.err != nil {
		return nil, undecodable.err
	}
	return kept, nil
}

// firstByName chooses which undecodable object of a list to name. Lists come in no
// order, and a status that named another in each pass would never settle.
type firstByName struct {
	name string
	err  error
}

func (f *firstByName) note(id object.ID, err error) {
	if name := id.String(); f.err == nil || name < f.name {
		f.name, f.err = name, fault.Read(fault.Within(name, err))
	}
}

// Ascend is formation.Ascend.
func (r *Reader) Ascend(k *cache.Kind, index, key string, from func(client.Object) bool) (iter.Seq[client.Object], error) {
	if k.Orders[index] == nil {
		return nil, fmt.Errorf("listing %s: %q is not one of the Definition's Indexes with an Order", k.GVK.Kind, index)
	}
	kind := k.GVK.GroupKind()
	r.track(wake.Read{Kind: kind, Index: index, Value: key, Arrivals: true}, nil)
	if err := k.Err(); err != nil {
		return nil, listFailed(k, err)
	}
	r.watchUndecodable(wake.Read{Kind: kind, Index: index}, nil)
	var undecodable firstByName
	for _, obj := range k.Objects(index, cache.AnyValue) {
		if err := cache.DecodeErr(obj); err != nil {
			undecodable.note(object.IDOf(kind, obj), err)
		}
	}
	if undecodable.err != nil {
		return nil, undecodable.err
	}
	replaced, err := r.ascendingPredecessors(k, index, key, from)
	if err != nil {
		return nil, listFailed(k, err)
	}
	return mergeAscending(replaced, k.Orders[index], func(yield func(client.Object) bool) {
		for obj := k.Next(index, key, nil, from); obj != nil; obj = k.Next(index, key, obj, nil) {
			if r.Peek(object.IDOf(kind, obj)) != obj {
				r.Wake.RetryIn(0) // it changed before it was watched
			}
			if !yield(obj) {
				return
			}
		}
	}), nil
}
