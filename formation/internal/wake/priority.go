package wake

import (
	"sync"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The priorities above that of [Hub.Wake].
const (
	underWay = iota + 1
	favoured
)

// headStartPasses keeps an owner that never settles from starving the others.
const headStartPasses = 32

// Hurry wakes an owner ahead of those that have had no pass yet. Under a backlog owners then
// finish one after another, and not all at the end, each having written a status for every step.
// It reports false, and does nothing, once the owner's generation has had its head start.
func (h *Hub) Hurry(o *Owner) bool {
	o.mu.Lock()
	spent, priority := o.passes >= headStartPasses, underWay
	if o.favouredGeneration != 0 && o.favouredGeneration >= o.generation {
		priority = favoured
	}
	o.mu.Unlock()
	return !spent && h.wakeWith(o, priority)
}

// favours tells a person's change from a program's by the pace: it grants a burst of five, and then two a second.
type favours struct {
	once    sync.Once
	limiter *rate.Limiter
}

func (f *favours) allow() bool {
	f.once.Do(func() { f.limiter = rate.NewLimiter(2, 5) })
	return f.limiter.Allow()
}

// Favour wakes an owner that has a new generation ahead of all others, also for the later passes of
// its head start. It reports false, and does nothing, if many owners are changing at once.
func (h *Hub) Favour(o *Owner, generation int64) bool {
	if !h.favours.allow() {
		return false
	}
	o.mu.Lock()
	o.favouredGeneration = generation
	o.mu.Unlock()
	return h.wakeWith(o, favoured)
}

func (h *Hub) wakeWith(o *Owner, priority int) bool {
	queue := h.queue.Load()
	if queue == nil {
		return false
	}
	prioritized, ok := (*queue).(priorityqueue.PriorityQueue[reconcile.Request])
	if ok {
		prioritized.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: o.Key})
	}
	return ok
}
