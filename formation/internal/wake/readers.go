package wake

import (
	"math"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/small"
)

// A Read is something that a pass looked at: the object with a Name, the objects under one
// Value of an Index, or with neither all the objects of a kind.
type Read struct {
	Kind schema.GroupKind
	// Namespace is empty for every namespace, and for a cluster-scoped kind.
	Namespace, Name string
	Index, Value    string
	// Arrivals is set if an object that leaves the Value is of no interest.
	Arrivals bool
}

// ReadOf returns the Read of one object.
func ReadOf(id object.ID) Read {
	return Read{Kind: id.Kind, Namespace: id.Key.Namespace, Name: id.Key.Name}
}

// ForGood is the number of a pass whose reads no later pass takes back.
const ForGood = math.MaxUint64

// interest is one owner's stake in a Read.
type interest struct {
	pass      uint64            // the last that made the read
	selectors []labels.Selector // which objects of a list matter; nil means all
}

func (i interest) covers(obj client.Object) bool {
	return i.selectors == nil || slices.ContainsFunc(i.selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(obj.GetLabels())) })
}

type readers struct {
	mu      sync.RWMutex
	byRead  map[Read]small.Map[*Owner, interest]
	byOwner map[*Owner][]Read
}

func (r *readers) add(owner *Owner, pass uint64, what Read, selector labels.Selector) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byRead == nil {
		r.byRead, r.byOwner = map[Read]small.Map[*Owner, interest]{}, map[*Owner][]Read{}
	}
	interests := r.byRead[what]
	stake, known := interests.Get(owner)
	if !known {
		r.byOwner[owner] = append(r.byOwner[owner], what)
	}
	switch {
	case selector == nil || pass == ForGood:
		stake.selectors = nil
	case stake.pass < pass:
		stake.selectors = []labels.Selector{selector}
	case stake.selectors != nil:
		stake.selectors = append(stake.selectors, selector)
	}
	stake.pass = max(stake.pass, pass)
	r.byRead[what] = interests.With(owner, stake)
}

// DropReads takes back what an owner last read in the pass upTo, or earlier. It returns the
// reads that now interest nobody.
func (h *Hub) DropReads(owner *Owner, upTo uint64) (unread []Read) {
	r := &h.readers
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := r.byOwner[owner][:0]
	for _, what := range r.byOwner[owner] {
		interests := r.byRead[what]
		if stake, _ := interests.Get(owner); stake.pass > upTo {
			kept = append(kept, what)
			continue
		}
		r.byRead[what] = interests.Without(owner)
		if r.byRead[what].Len() == 0 {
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

// An IndexKey is one value of one index.
type IndexKey struct{ Index, Value string }

// Readers returns the owners that have read obj, or would have if it had been there. The caller
// must wake them. Keys are those under which obj is indexed, and current is false for the object
// as it was before a change.
func (h *Hub) Readers(kind schema.GroupKind, obj client.Object, keys []IndexKey, current bool) (owners []client.ObjectKey) {
	reads := append(make([]Read, 0, 16), ReadOf(object.IDOf(kind, obj))) // on the stack
	for _, namespace := range [...]string{obj.GetNamespace(), ""} {
		reads = append(reads, Read{Kind: kind, Namespace: namespace})
		for _, key := range keys {
			reads = append(reads, Read{Kind: kind, Namespace: namespace, Index: key.Index, Value: key.Value})
			if current && namespace == "" {
				reads = append(reads, Read{Kind: kind, Index: key.Index, Value: key.Value, Arrivals: true})
			}
		}
	}
	h.readers.mu.RLock()
	defer h.readers.mu.RUnlock()
	for _, what := range reads {
		for owner, stake := range h.readers.byRead[what].All() {
			if !stake.covers(obj) {
				continue
			}
			alreadyQueued := owner.queued.Swap(true)
			if !alreadyQueued || !h.Coalesce {
				owners = append(owners, owner.Key)
			}
		}
	}
	return owners
}
