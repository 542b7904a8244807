package formation

import (
	"math"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
)

// read is something that a pass looked at: one object, the objects under one key
// of an index, or with neither all the objects of a kind.
type read struct {
	kind      schema.GroupKind
	namespace string // empty: every namespace, or none
	name      string
	index     string
	value     string
	arrivals  bool // an object that leaves the key is of no interest
}

func readOf(id identity) read {
	return read{kind: id.kind, namespace: id.key.Namespace, name: id.key.Name}
}

// interest is one owner's stake in a read.
type interest struct {
	pass      uint64            // the last that made the read
	selectors []labels.Selector // which objects of a list matter; nil: all
}

// forGood is the pass number of a read that no later pass takes back.
const forGood = math.MaxUint64

// readers knows which owners to wake when an object changes.
type readers struct {
	mu      sync.RWMutex
	byRead  map[read]map[*memory]interest
	byOwner map[*memory][]read
}

// add must come before the read itself, or a change between the two wakes nobody.
func (r *readers) add(owner *memory, pass uint64, what read, selector labels.Selector) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byRead == nil {
		r.byRead, r.byOwner = map[read]map[*memory]interest{}, map[*memory][]read{}
	}
	if r.byRead[what] == nil {
		r.byRead[what] = map[*memory]interest{}
	}
	stake, known := r.byRead[what][owner]
	if !known {
		r.byOwner[owner] = append(r.byOwner[owner], what)
	}
	switch {
	case selector == nil || pass == forGood:
		stake.selectors = nil
	case stake.pass < pass:
		stake.selectors = []labels.Selector{selector}
	case stake.selectors != nil:
		stake.selectors = append(stake.selectors, selector)
	}
	stake.pass = max(stake.pass, pass)
	r.byRead[what][owner] = stake
}

// drop takes back the owner's reads up to a pass, and returns those that now interest nobody.
func (r *readers) drop(owner *memory, upTo uint64) (unread []read) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := r.byOwner[owner][:0]
	for _, what := range r.byOwner[owner] {
		if r.byRead[what][owner].pass > upTo {
			kept = append(kept, what)
			continue
		}
		delete(r.byRead[what], owner)
		if len(r.byRead[what]) == 0 {
			delete(r.byRead, what)
			unread = append(unread, what)
		}
	}
	if len(kept) == 0 {
		delete(r.byOwner, owner)
	} else {
		r.byOwner[owner] = kept
	}
	return unread
}

// of returns the owners that have read obj, or would have if it had been there. With once
// it leaves out those whose pass is still to come: a thousand may be waiting for each of a thousand objects.
func (r *readers) of(kind schema.GroupKind, obj client.Object, current bool, indexes map[string]cache.IndexFunc, once bool) []client.ObjectKey {
	reads := []read{{kind: kind, namespace: obj.GetNamespace(), name: obj.GetName()}}
	for _, namespace := range [...]string{obj.GetNamespace(), ""} {
		reads = append(reads, read{kind: kind, namespace: namespace})
		for index, values := range indexes {
			if index == ownerIndex {
				continue
			}
			for _, value := range values(obj) {
				reads = append(reads, read{kind: kind, namespace: namespace, index: index, value: value})
				if current && namespace == "" {
					reads = append(reads, read{kind: kind, index: index, value: value, arrivals: true})
				}
			}
		}
	}

	var owners []client.ObjectKey
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, what := range reads {
		for owner, stake := range r.byRead[what] {
			if stake.covers(obj) && (!once || !owner.woken.Swap(true)) {
				owners = append(owners, owner.key)
			}
		}
	}
	return owners
}

func (i interest) covers(obj client.Object) bool {
	for _, selector := range i.selectors {
		if selector.Matches(labels.Set(obj.GetLabels())) {
			return true
		}
	}
	return i.selectors == nil
}
