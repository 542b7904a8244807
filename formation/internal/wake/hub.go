// Package wake decides when an owner gets its next pass: when something that it has read
// changes, when a time that it waits for comes, and when an object that it wants is free.
//
// An engine has one [Hub], which has one [Owner] for each object that it serves. Each pass
// gets a [Tracker].
package wake

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Queue is a controller's work queue.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// A Hub puts owners into a controller's queue. It is safe for concurrent use.
type Hub struct {
	Clock clock.WithDelayedExecution
	// Coalesce spares the queue an owner whose pass is still to come: a thousand may be waiting
	// for each of a thousand objects. It needs every wake to lead to a pass.
	Coalesce bool

	queue        atomic.Pointer[Queue]
	readers      readers
	reservations reservations
	favours      favours
}

// Owner is what a Hub keeps about one owner.
type Owner struct {
	Key client.ObjectKey

	queued atomic.Bool // by something that it has read, and the pass for that has not begun

	mu         sync.Mutex
	timer      clock.Timer
	due        time.Time
	generation int64
	passes     int // that this generation has had
	repeats    repeats
}

// Start gives the Hub its queue, and reports false if it has one already. Until then it wakes nobody.
func (h *Hub) Start(queue Queue) bool { return h.queue.CompareAndSwap(nil, &queue) }

// HasBacklog reports whether more owners are waiting for a pass than the workers will soon have served.
func (h *Hub) HasBacklog() bool {
	const soonServed = 16
	queue := h.queue.Load()
	return queue != nil && (*queue).Len() > soonServed
}

// Wake asks for a pass over an owner.
func (h *Hub) Wake(key client.ObjectKey) { h.wakeAfter(key, 0) }

// WakeInTurn is [Hub.Wake] for one of several owners that compete for something: no favour puts it ahead.
func (h *Hub) WakeInTurn(key client.ObjectKey) { h.enqueue(key, inTurn, 0) }

// wakeAfter goes by the queue's own timer, which runs even if the Hub's clock is stopped.
func (h *Hub) wakeAfter(key client.ObjectKey, delay time.Duration) {
	h.enqueue(key, h.favours.priority(key), delay)
}

// schedule keeps only the earliest time: the pass that it starts asks again for the others.
func (h *Hub) schedule(o *Owner, due time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := h.Clock.Now()
	if o.due.After(now) { // a timer that is already due is left to fire
		if !due.Before(o.due) {
			return
		}
		o.timer.Stop()
	}
	o.due = due
	if due.After(now) {
		o.timer = h.Clock.AfterFunc(due.Sub(now), func() { h.Wake(o.Key) })
	} else {
		h.Wake(o.Key)
	}
}

// Forget stops waking an owner. It returns the reads that now interest nobody.
func (h *Hub) Forget(o *Owner) []Read {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer != nil {
		o.timer.Stop()
	}
	h.EndFavour(o.Key, math.MaxInt64)
	return h.DropReads(o, ForGood)
}
