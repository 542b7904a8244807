package view

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/wake"
)

// A Roster lists the members of an owner's Sets. It makes each list once, so that Build and its
// Sets see the same objects: a member that arrived in between would have no slot, and be
// deleted as surplus. It is safe for concurrent use.
type Roster struct {
	Reader *Reader
	Judge  ownership.Judge
	// OwnerIsDeleting is set if the owner may adopt nothing.
	OwnerIsDeleting bool

	lists sync.Map // of []client.Object, by listName
}

type listName struct {
	kind     schema.GroupKind
	selector string // empty for the objects that the owner controls
}

// Reset forgets the lists, so that the next ones show this pass's writes.
func (r *Roster) Reset() { r.lists.Clear() }

// Cache returns the cache of a Set's kind, which must hold objects of the Go type of empty.
func (r *Roster) Cache(empty client.Object) (*cache.Kind, error) {
	given, err := r.Reader.Caches.Catalog.Describe(empty)
	if err != nil {
		return nil, err
	}
	k, err := r.Reader.Caches.For(given.GVK, catalog.Member, "Sets")
	if err != nil {
		return nil, err
	}
	return k, catalog.CheckType(k, empty)
}

// Membership returns what the owner may do with an object of the kind.
func (r *Roster) Membership(k *cache.Kind, obj client.Object) ownership.Membership {
	kind := k.GVK.GroupKind()
	return r.Judge.Membership(kind, obj, r.Reader.Caches.Catalog.Find(kind).Unlabelled)
}

// Controlled returns the objects of the kind that the owner controls.
func (r *Roster) Controlled(ctx context.Context, k *cache.Kind) ([]client.Object, error) {
	return r.once(k, "", func() ([]client.Object, error) {
		r.Reader.Wake.Load(wake.Read{Kind: k.GVK.GroupKind(), Namespace: r.Reader.Owner.Key.Namespace}, nil)
		return r.Reader.withContent(ctx, k, r.claimed(k), func(obj client.Object) bool { return r.Membership(k, obj).Controlled })
	})
}

func (r *Roster) claimed(k *cache.Kind) []client.Object {
	return k.Objects(catalog.OwnerIndex, r.Reader.Owner.Key.String())
}

// Prunable returns the members to delete with the owner. A delete needs only metadata, so a
// member that cannot be read or decoded does not hide the rest.
func (r *Roster) Prunable(ctx context.Context, k *cache.Kind) []client.Object {
	members, err := r.Controlled(ctx, k)
	if err != nil {
		members = r.claimed(k)
	}
	return slices.DeleteFunc(members, func(obj client.Object) bool { return !r.Membership(k, obj).Prunable })
}

// Adoptable returns the objects without a controller that the selector matches.
// With no selector it returns those that were made for an owner of this name.
func (r *Roster) Adoptable(ctx context.Context, k *cache.Kind, selector labels.Selector) ([]client.Object, error) {
	switch {
	case r.OwnerIsDeleting:
		return nil, nil
	case selector == nil:
		return r.once(k, "?", func() ([]client.Object, error) {
			return r.orphansAmong(ctx, k, r.claimed(k), func(obj client.Object) bool { return r.Membership(k, obj).Returning })
		})
	case selector.Empty():
		return nil, nil
	}
	return r.once(k, "?"+selector.String(), func() ([]client.Object, error) {
		namespace := r.Reader.Owner.Key.Namespace
		r.Reader.track(wake.Read{Kind: k.GVK.GroupKind(), Namespace: namespace, Index: catalog.UnownedIndex, Value: namespace}, selector)
		return r.orphansAmong(ctx, k, k.Objects(catalog.UnownedIndex, namespace), func(obj client.Object) bool {
			return selector.Matches(labels.Set(obj.GetLabels()))
		})
	})
}

func (r *Roster) orphansAmong(ctx context.Context, k *cache.Kind, candidates []client.Object, matches func(client.Object) bool) ([]client.Object, error) {
	if !slices.ContainsFunc(candidates, func(obj client.Object) bool { return metav1.GetControllerOfNoCopy(obj) == nil }) {
		return nil, nil
	}
	// An object that was released between the two lists would be in both.
	controlled, err := r.Controlled(ctx, k)
	if err != nil {
		return nil, err
	}
	listed := make(map[types.UID]bool, len(controlled))
	for _, obj := range controlled {
		listed[obj.GetUID()] = true
	}
	return r.Reader.withContent(ctx, k, candidates, func(obj client.Object) bool {
		return !listed[obj.GetUID()] && !object.IsDeleting(obj) && r.Membership(k, obj).Orphan && matches(obj)
	})
}

func (r *Roster) once(k *cache.Kind, selector string, list func() ([]client.Object, error)) ([]client.Object, error) {
	name := listName{k.GVK.GroupKind(), selector}
	if known, ok := r.lists.Load(name); ok {
		objects, _ := known.([]client.Object)
		return objects, nil
	}
	if err := k.Err(); err != nil {
		return nil, listFailed(k, err)
	}
	objects, err := list()
	if err == nil {
		r.lists.Store(name, objects)
	}
	return objects, err
}
