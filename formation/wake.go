package formation

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

// wakeOldestFirst gives the owners that have waited longest the first go at what has turned up.
func (e *engine) wakeOldestFirst(keys []client.ObjectKey) {
	var owners []client.Object
	for _, key := range keys {
		if owner := e.owners.Peek(key); owner != nil {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, cache.OlderFirst)
	for _, owner := range slices.Compact(owners) {
		e.wake(client.ObjectKeyFromObject(owner))
	}
}

func (e *engine) wake(key client.ObjectKey) {
	if r := e.running.Load(); r != nil {
		r.queue.Add(reconcile.Request{NamespacedName: key})
	}
}

func (e *engine) wakeAll() {
	e.wakeOldestFirst(e.owners.Keys("", ""))
}

// An owner whose own child has changed goes ahead of those that have not been begun. Under a
// backlog owners then finish one after another, and not all at the end, each having written a
// status for every step. So that a restless one starves nobody, a generation has few such passes.
const headStartPasses = 32

// headStart is the passes that a generation has had.
type headStart struct {
	generation int64
	passes     int
}

func (e *engine) countPass(m *memory, generation int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if m.headStart.generation != generation {
		m.headStart = headStart{generation: generation}
	}
	m.headStart.passes++
}

// hurry wakes an owner ahead of the others, if it is under way and has a head start left.
func (e *engine) hurry(key client.ObjectKey) bool {
	e.mu.Lock()
	m := e.memories[key]
	underWay := m != nil && m.state != status.Ready && m.headStart.passes < headStartPasses
	e.mu.Unlock()
	r := e.running.Load() // a shared watch may be ahead of the start
	if !underWay || r == nil {
		return false
	}
	queue, ok := r.queue.(priorityqueue.PriorityQueue[reconcile.Request])
	if ok {
		queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(1)}, reconcile.Request{NamespacedName: key})
	}
	return ok
}
