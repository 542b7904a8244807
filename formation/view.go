package formation

import (
	"cmp"
	"context"
	"iter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/view"
	"github.com/formation-sdk/formation/internal/kinds"
)

// View is how Build learns about the cluster and the time. Whatever it reads, found
// or not, wakes the owner when it changes. Reads come from the cache, and show the
// engine's own writes. An object that is not a child costs one request for each version.
//
// Only the kinds in the Definition's Owns, Reads, Sets and Edits can be read. A read of another
// kind fails the pass, even if Build ignores the error. For a kind whose CRD is not installed,
// the error satisfies meta.IsNoMatchError. A read that would include an object that does not
// fit its Go type fails, and names the object.
//
// A child that the engine has deleted in order to create it again, under [Replace] or
// [Policy.GrowClaims], is shown as it was before the delete until its successor exists.
//
// A View is valid until its pass ends, and is safe for concurrent use. Every read of the zero
// View fails.
type View struct {
	pass  *pass
	reads *buildReads // nil unless it is Build's
}

var _ client.Reader = View{}

// current returns the pass that the View reads through. It is for any read but a Get.
func (v View) current() *pass {
	v.reads.noteUntracked()
	return v.trackedPass()
}

func (v View) trackedPass() *pass {
	if v.reads == nil {
		return v.pass
	}
	return cmp.Or(v.reads.reusedBy.Load(), v.pass)
}

// reader is nil for the zero View.
func (v View) reader() *view.Reader {
	if v.pass == nil {
		return nil
	}
	return v.current().env.Read
}

// Get copies one object into obj, which may be typed or unstructured. If there is no such
// object, the error satisfies apierrors.IsNotFound. Options are ignored.
func (v View) Get(ctx context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	if v.reads == nil {
		return v.reader().Get(ctx, key, obj)
	}
	reader := v.trackedPass().env.Read
	err := reader.Get(ctx, key, obj)
	switch _, id, _ := reader.Locate(key, obj); {
	case err == nil:
		v.reads.noteVersion(id, obj.GetResourceVersion())
	case apierrors.IsNotFound(err):
		v.reads.noteVersion(id, "")
	default:
		v.reads.noteUntracked()
	}
	return err
}

// List copies objects into list, ordered by namespace and name. It takes a namespace, a label
// selector, and client.MatchingFields with one key of one [Index]. Limit and Continue are an error.
func (v View) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return v.reader().List(ctx, list, opts...)
}

// Live returns a reader that asks the API server, and otherwise behaves as the View does. Every
// read is a request in every pass that makes it, so use it only before a step that destroys or adopts.
func (v View) Live() client.Reader { return v.reader().Live() }

// Now returns the time at which the pass began. Nothing wakes the owner as time
// advances: to act at a certain time, ask [View.Reached].
func (v View) Now() time.Time {
	if v.pass == nil {
		return time.Time{}
	}
	v.reader().Note(object.ID{})
	return v.current().env.Wake.Now()
}

// Reached reports whether t is not after [View.Now]. If it is after, the owner is woken at t.
func (v View) Reached(t time.Time) bool {
	if v.pass == nil {
		return !t.After(v.Now())
	}
	v.reader().Note(object.ID{})
	return v.current().env.Wake.Reached(t)
}

// Orphaned reports whether the owner is being deleted without its children, for a Finalize
// that would otherwise take them down itself.
func (v View) Orphaned() bool {
	return v.pass != nil && v.pass.orphaned
}

// Owns reports whether an object that has been read is a child of the owner, also if it has no owner
// reference. It is for a Finalize, which is called even if the names of the children were taken.
func (v View) Owns(obj client.Object) bool {
	if v.pass == nil || object.IsNil(obj) {
		return false
	}
	env := v.trackedPass().env
	gvk, err := env.Caches.Catalog.KindOf(obj)
	if err != nil {
		return false // the View cannot have read it
	}
	relation, _ := env.Judge.Relation(ownership.MarkOf(object.IDOf(gvk.GroupKind(), obj), obj), obj)
	return relation == ownership.Ours
}

// Reserve claims an object until this pass ends, so that passes that run in parallel do not
// choose the same object to edit. It reports false if another pass has the object, or has already
// changed it: choose another object then. The owner is woken when this one is free again.
//
// An edit reserves its target anyway, but by then Build has made its choice. Reservations
// only save conflicts. What keeps a choice safe is the edit's lock on the version.
func (v View) Reserve(obj client.Object) (bool, error) {
	k, err := v.reader().Readable(obj)
	if err != nil {
		return false, err
	}
	return v.reader().Reserve(k, obj), nil
}

// ListShared is [View.List] without the copies, for thousands of objects. Kind is an empty
// object, in the Go type that the Definition declares. The objects are in no order. They are
// the cache's own, and must not be changed.
func ListShared[T client.Object](ctx context.Context, view View, kind T, opts ...client.ListOption) ([]T, error) {
	k, err := view.reader().Shared(kind, opts...)
	if err != nil {
		return nil, err
	}
	objects, err := view.reader().Objects(ctx, k, opts)
	return typed[T](objects), err
}

// Ascend returns the objects under one key of an [Index] that has an Order, in that order.
// It starts at the first object for which from returns true, or with a nil from at the very
// first. As for sort.Search, from must be monotonic. Finding the first object, and each next,
// takes logarithmic time.
//
// The owner is woken by a change to an object that it was handed, and by any object that is or
// arrives under the key. The objects are the cache's own, and must not be changed.
func Ascend[T client.Object](view View, kind T, index, key string, from func(T) bool) (iter.Seq[T], error) {
	k, err := view.reader().Shared(kind)
	if err != nil {
		return nil, err
	}
	objects, err := view.reader().Ascend(k, index, key, func(obj client.Object) bool {
		candidate, _ := obj.(T)
		return from == nil || from(candidate)
	})
	if err != nil {
		return nil, err
	}
	return func(yield func(T) bool) {
		for obj := range objects {
			if candidate, _ := obj.(T); !yield(candidate) {
				return
			}
		}
	}, nil
}

// Members returns the objects that the Sets of a kind are about to be asked about: those that
// the owner controls, and those that the selector, which may be nil, would adopt. It is for a
// Build whose slots depend on what exists, and its Sets see the very same objects. Kind is an
// empty object, in the Go type that [Definition.Sets] declares.
//
// The objects are in no order. They are the cache's own, and must not be changed.
func Members[T client.Object](ctx context.Context, view View, kind T, adopt labels.Selector) ([]T, error) {
	if view.pass == nil {
		return nil, errZeroView
	}
	roster := view.current().sets.roster
	k, err := roster.Cache(kind)
	if err != nil {
		return nil, err
	}
	read := object.ID{}
	if k.GVK.GroupKind() == kinds.Secret {
		read.Kind = kinds.Secret
	}
	view.reader().Note(read)
	controlled, err := roster.Controlled(ctx, k)
	if err != nil {
		return nil, err
	}
	adoptable, err := roster.Adoptable(ctx, k, adopt)
	return typed[T](controlled, adoptable...), err
}

var errZeroView = view.ErrNoReader

// typed is for objects from a cache whose Go type the caller has checked.
func typed[T client.Object](objects []client.Object, more ...client.Object) []T {
	all := make([]T, 0, len(objects)+len(more))
	for _, list := range [...][]client.Object{objects, more} {
		for _, obj := range list {
			one, _ := obj.(T)
			all = append(all, one)
		}
	}
	return all
}
