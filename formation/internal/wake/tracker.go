package wake

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
)

// A Tracker is told what one pass reads and waits for. It is safe for concurrent use. In a
// cluster it is a [Pass], and in a plan a snapshot, which loads each object when it is told of it.
type Tracker interface {
	// Watch has the owner woken when what it reads changes. A nil selector matches everything.
	// Call it before the read, or a change between the two wakes nobody.
	Watch(what Read, selector labels.Selector)
	// Load comes before each read from a cache.
	Load(what Read, selector labels.Selector)
	// Now returns the time at which the pass began.
	Now() time.Time
	// Reached reports whether t is not after Now. If it is after, the owner is woken at t.
	Reached(t time.Time) bool
	// RetryIn wakes the owner for a retry or a poll, whose back-off is the caller's. With no delay it is Repeat.
	RetryIn(delay time.Duration)
	// Repeat asks for another pass after at least the delay, and later if one pass after another
	// asks for that and writes nothing.
	Repeat(atLeast time.Duration)
	// AfterCooldown wakes the owner after a pause that must end even if the clock is stopped.
	AfterCooldown(delay time.Duration)
	// Reserve claims an object until the pass ends. It reports false if another pass has the
	// object, or if stale says that it has changed. The owner is then woken to try again.
	Reserve(id object.ID, stale func() bool) bool
}

// Pass is the Tracker of a pass in a cluster.
type Pass struct {
	hub      *Hub
	owner    *Owner
	number   uint64
	now      time.Time
	reserved []object.ID // guarded by the reservations' lock

	repeat *time.Duration // the least delay that Repeat was given; guarded by the owner's lock
}

// Begin starts a pass over an owner, which the caller must End. Its reads are kept under the
// number, which rises from pass to pass or is [ForGood].
func (h *Hub) Begin(o *Owner, generation int64, number uint64) *Pass {
	o.queued.Store(false)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.generation != generation {
		o.generation, o.passes, o.repeats = generation, 0, repeats{}
	}
	o.passes++
	h.EndFavour(o.Key, generation-1)
	if o.passes >= headStartPasses {
		h.EndFavour(o.Key, generation)
	}
	return &Pass{hub: h, owner: o, number: number, now: h.Clock.Now()}
}

// Watch implements [Tracker].
func (p *Pass) Watch(what Read, selector labels.Selector) {
	p.hub.readers.add(p.owner, p.number, what, selector)
}

// Load implements [Tracker]. The watches have loaded everything already.
func (p *Pass) Load(Read, labels.Selector) {}

// Now implements [Tracker].
func (p *Pass) Now() time.Time { return p.now }

// Reached implements [Tracker].
func (p *Pass) Reached(t time.Time) bool {
	if t.After(p.now) {
		p.hub.schedule(p.owner, t)
		return false
	}
	return true
}

// RetryIn implements [Tracker].
func (p *Pass) RetryIn(delay time.Duration) {
	if delay <= 0 {
		p.Repeat(0)
		return
	}
	p.hub.schedule(p.owner, p.hub.Clock.Now().Add(delay))
}

// AfterCooldown implements [Tracker].
func (p *Pass) AfterCooldown(delay time.Duration) { p.hub.wakeAfter(p.owner.Key, delay) }

// reservations are the objects that passes are about to edit.
type reservations struct {
	mu   sync.Mutex
	held map[object.ID]*reservation
}

type reservation struct {
	holder  *Pass
	waiting []client.ObjectKey
}

// Reserve implements [Tracker].
func (p *Pass) Reserve(id object.ID, stale func() bool) bool {
	all := &p.hub.reservations
	all.mu.Lock()
	defer all.mu.Unlock()
	switch r := all.held[id]; {
	case r != nil && r.holder == p:
		return true
	case r != nil:
		if !slices.Contains(r.waiting, p.owner.Key) {
			r.waiting = append(r.waiting, p.owner.Key)
		}
		return false
	case stale():
		p.RetryIn(0)
		return false
	}
	if all.held == nil {
		all.held = map[object.ID]*reservation{}
	}
	all.held[id], p.reserved = &reservation{holder: p}, append(p.reserved, id)
	return true
}

// End frees what the pass has reserved. By then the cache shows what it has made of those objects.
func (p *Pass) End() {
	if len(p.reserved) == 0 {
		return
	}
	all := &p.hub.reservations
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, id := range p.reserved {
		for _, key := range all.held[id].waiting {
			p.hub.Wake(key)
		}
		delete(all.held, id)
	}
}
