package wake

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The priorities of an owner in the queue.
const (
	inTurn = iota
	underWay
	favoured
)

// headStartPasses keeps an owner that never settles from starving the others.
const headStartPasses = 32

// Hurry wakes an owner ahead of those that have had no pass yet. Under a backlog owners then
// finish one after another, and not all at the end, each having written a status for every step.
// It reports false, and does nothing, once the owner's generation has had its head start.
func (h *Hub) Hurry(o *Owner) bool {
	o.mu.Lock()
	spent := o.passes >= headStartPasses
	o.mu.Unlock()
	return !spent && h.enqueue(o.Key, max(underWay, h.favours.priority(o.Key)), 0)
}

// Favour puts an owner that has a new generation ahead of all others for that generation's head start,
// whatever wakes the owner. It does nothing if many owners are changing at once.
func (h *Hub) Favour(key client.ObjectKey, generation int64) { h.favours.grant(key, generation) }

// EndFavour ends the favour of this generation, or of an earlier one.
func (h *Hub) EndFavour(key client.ObjectKey, generation int64) { h.favours.end(key, generation) }

// enqueue reports whether the owner got the priority. An author's own controller may have a queue without priorities.
func (h *Hub) enqueue(key client.ObjectKey, priority int, delay time.Duration) bool {
	queue, request := h.queue.Load(), reconcile.Request{NamespacedName: key}
	if queue == nil {
		return false
	}
	prioritized, ok := (*queue).(priorityqueue.PriorityQueue[reconcile.Request])
	if ok {
		prioritized.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: delay}, request)
	} else {
		(*queue).AddAfter(request, delay)
	}
	return ok
}

// favours are the owners that a person has just changed.
type favours struct {
	mu sync.Mutex
	// limiter tells a person's change from a program's by the pace: it grants a burst of five, and then two a second.
	limiter     *rate.Limiter
	generations map[client.ObjectKey]int64
}

func (f *favours) grant(key client.ObjectKey, generation int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.limiter == nil {
		f.limiter, f.generations = rate.NewLimiter(2, 5), map[client.ObjectKey]int64{}
	}
	if f.limiter.Allow() {
		f.generations[key] = generation
	}
}

func (f *favours) end(key client.ObjectKey, upTo int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.generations[key] <= upTo {
		delete(f.generations, key)
	}
}

func (f *favours) priority(key client.ObjectKey) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, ok := f.generations[key]; ok {
		return favoured
	}
	return inTurn
}
