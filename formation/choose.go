package formation

import (
	"fmt"
	"iter"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
)

// Ascend returns the objects under one key of an [Index] that has an Order, in that order,
// from the first that from accepts. From must refuse those before it and accept those after
// it, and nil accepts all. Finding the first, and each next, takes logarithmic time.
//
// The owner is woken by a change to an object that it was handed, and by any that is or
// arrives under the key. The objects are the cache's own, and must not be changed.
func Ascend[T client.Object](view View, kind T, index, key string, from func(T) bool) (iter.Seq[T], error) {
	k, err := view.readable(kind)
	if err == nil {
		err = checkGoType(k, kind)
	}
	if err != nil {
		return nil, err
	}
	if k.Orders[index] == nil {
		return nil, fmt.Errorf("listing %s: %q is not one of the Definition's Indexes with an Order", k.GVK.Kind, index)
	}
	p, group := view.pass, k.GVK.GroupKind()
	p.watch(read{kind: group, index: index, value: key, arrivals: true}, nil)
	if err := k.Err(); err != nil {
		return nil, readError{within("listing "+k.GVK.Kind, err)}
	}
	p.watchUndecodable(read{kind: group, index: index}, nil)
	var misfit firstMisfit
	for _, obj := range k.Objects(index, cache.AnyValue) {
		if err := cache.DecodeErr(obj); err != nil {
			misfit.note(identity{group, client.ObjectKeyFromObject(obj)}, err)
		}
	}
	if misfit.err != nil {
		return nil, misfit.err
	}
	accepts := func(obj client.Object) bool {
		candidate, _ := obj.(T)
		return from == nil || from(candidate)
	}
	return func(yield func(T) bool) {
		for obj := k.Next(index, key, nil, accepts); obj != nil; obj = k.Next(index, key, obj, nil) {
			id := identity{group, client.ObjectKeyFromObject(obj)}
			if p.watch(readOf(id), nil); k.Peek(id.key) != obj {
				p.wakeIn(0) // it changed before it was watched
			}
			if candidate, _ := obj.(T); !yield(candidate) {
				return
			}
		}
	}, nil
}

// Reserve claims an object for this pass, so that passes that run in parallel do not
// choose the same one to edit. It reports false if another has it, or has already changed
// it: choose another then. The owner is woken when the object is free again.
//
// An edit reserves its target anyway, but by then Build has made its choice. Reservations
// only save conflicts. What keeps a choice safe is the edit's lock on the version.
func (v View) Reserve(obj client.Object) (bool, error) {
	k, err := v.readable(obj)
	if err != nil {
		return false, err
	}
	return v.pass.reserve(k, identity{k.GVK.GroupKind(), client.ObjectKeyFromObject(obj)}, obj), nil
}

// reservations are the objects that passes are about to edit.
type reservations struct {
	mu   sync.Mutex
	held map[identity]*reservation
}

type reservation struct {
	holder  *pass
	waiting []client.ObjectKey
}

func (p *pass) reserve(k *cache.Kind, id identity, seen client.Object) bool {
	if p.rehearsal != nil {
		return true
	}
	p.reservations.mu.Lock()
	defer p.reservations.mu.Unlock()
	switch r := p.reservations.held[id]; {
	case r != nil && r.holder == p:
		return true
	case r != nil:
		if !slices.Contains(r.waiting, p.self.key) {
			r.waiting = append(r.waiting, p.self.key)
		}
		return false
	case cache.Newer(version(k.Peek(id.key)), version(seen)):
		p.wakeIn(0)
		return false
	}
	if p.reservations.held == nil {
		p.reservations.held = map[identity]*reservation{}
	}
	p.reservations.held[id], p.reserved = &reservation{holder: p}, append(p.reserved, id)
	return true
}

// unreserve ends the pass's reservations. By then the cache shows what it has made of their objects.
func (p *pass) unreserve() {
	if len(p.reserved) == 0 {
		return
	}
	p.reservations.mu.Lock()
	defer p.reservations.mu.Unlock()
	for _, id := range p.reserved {
		for _, key := range p.reservations.held[id].waiting {
			p.wake(key)
		}
		delete(p.reservations.held, id)
	}
}
