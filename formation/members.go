package formation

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
)

// Members returns the objects that Sets of a kind are about to be asked about: those that
// the owner controls, and those that the selector, which may be nil, would adopt. It is
// for a Build whose slots depend on what exists, and its Sets see the very same objects.
//
// They are in no order. They are the cache's own, and must not be changed.
func Members[T client.Object](ctx context.Context, view View, kind T, adopt labels.Selector) ([]T, error) {
	p := view.pass
	if p == nil {
		return nil, errZeroView
	}
	k, err := p.memberCache(kind)
	if err != nil {
		return nil, err
	}
	controlled, err := p.controlled(ctx, k)
	if err != nil {
		return nil, err
	}
	adoptable, err := p.adoptable(ctx, k, adopt)
	return typed[T](controlled, adoptable), err
}

func typed[T client.Object](first, second []client.Object) []T {
	all := make([]T, 0, len(first)+len(second))
	for _, objects := range [...][]client.Object{first, second} {
		for _, obj := range objects {
			one, _ := obj.(T) // the caller has checked the cache's type
			all = append(all, one)
		}
	}
	return all
}

// roster names a list of members that a pass has taken. Were it taken twice, a member
// that arrived in between would have no slot, and be deleted as surplus.
type roster struct {
	kind  schema.GroupKind
	adopt string // empty for those that the owner controls
}

// rosters may be read from a Set's functions, which run in parallel.
type rosters struct {
	mu    sync.Mutex
	taken map[roster][]client.Object
}

func (r *rosters) get(name roster) ([]client.Object, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	objects, ok := r.taken[name]
	return objects, ok
}

func (r *rosters) set(name roster, objects []client.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.taken == nil {
		r.taken = map[roster][]client.Object{}
	}
	r.taken[name] = objects
}

func (r *rosters) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.taken)
}

func (p *pass) controlled(ctx context.Context, k *cache.Kind) ([]client.Object, error) {
	kind := k.GVK.GroupKind()
	controls := func(obj client.Object) bool { return p.controls(kind, obj) }
	return p.takeRoster(k, roster{kind: kind}, func() ([]client.Object, error) {
		if p.rehearsal != nil { // a rendered object names no owner
			p.watch(read{kind: kind, namespace: p.self.key.Namespace}, nil)
			return p.whole(ctx, k, k.Objects("", ""), controls)
		}
		return p.whole(ctx, k, k.Objects(ownerIndex, p.self.key.Namespace+"/"+p.self.key.Name), controls)
	})
}

// spokenFor reports whether an object is a group's child, or a member for another Definition.
// A mark that was only copied, as a revision copies its workload's annotations, does not count.
func (p *pass) spokenFor(kind schema.GroupKind, obj client.Object) bool {
	if _, marked := markOf(identity{kind, client.ObjectKeyFromObject(obj)}, obj); marked {
		return true
	}
	label := obj.GetLabels()[managedByLabel]
	return label != "" && label != p.name && !p.find(kind).unlabelled
}

// madeHere reports whether an object that the owner controls is known to be a member of
// ours. A reference alone may be a hand-written reconciler's.
func (p *pass) madeHere(kind schema.GroupKind, obj client.Object) bool {
	return obj.GetLabels()[managedByLabel] == p.name || p.find(kind).unlabelled && !rendered(obj)
}

func (p *pass) controls(kind schema.GroupKind, obj client.Object) bool {
	if p.spokenFor(kind, obj) || p.self.key.Namespace != "" && obj.GetNamespace() != p.self.key.Namespace {
		return false
	}
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		return ref.UID == p.owner.GetUID()
	}
	return rendered(obj)
}

func (p *pass) adoptable(ctx context.Context, k *cache.Kind, selector labels.Selector) ([]client.Object, error) {
	if selector == nil || selector.Empty() || p.owner.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	what := read{kind: k.GVK.GroupKind(), namespace: p.self.key.Namespace, index: unownedIndex, value: p.self.key.Namespace}
	return p.takeRoster(k, roster{what.kind, "?" + selector.String()}, func() ([]client.Object, error) {
		p.watch(what, selector)
		candidates := k.Objects(what.index, what.value)
		// One that was released between the two lists would be in both.
		if len(candidates) > 0 {
			controlled, err := p.controlled(ctx, k)
			if err != nil {
				return nil, err
			}
			listed := make(map[types.UID]bool, len(controlled))
			for _, obj := range controlled {
				listed[obj.GetUID()] = true
			}
			candidates = slices.DeleteFunc(candidates, func(obj client.Object) bool { return listed[obj.GetUID()] })
		}
		return p.whole(ctx, k, candidates, func(obj client.Object) bool {
			return !p.spokenFor(what.kind, obj) && !rendered(obj) && obj.GetDeletionTimestamp() == nil &&
				metav1.GetControllerOfNoCopy(obj) == nil && selector.Matches(labels.Set(obj.GetLabels()))
		})
	})
}

func (p *pass) takeRoster(k *cache.Kind, name roster, list func() ([]client.Object, error)) ([]client.Object, error) {
	if objects, ok := p.rosters.get(name); ok {
		return objects, nil
	}
	if err := k.Err(); err != nil {
		return nil, readError{within("listing "+k.GVK.Kind, err)}
	}
	objects, err := list()
	if err == nil {
		p.rosters.set(name, objects)
	}
	return objects, err
}
