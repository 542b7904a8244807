package wake

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestHurriedOwnerGoesFirstUntilItsGenerationHasHadItsHeadStart(t *testing.T) {
	queue := priorityqueue.New[reconcile.Request]("")
	t.Cleanup(queue.ShutDown)
	h, a := &Hub{Clock: clocktesting.NewFakeClock(time.Time{})}, owner("a")
	expect.Equal(t, "hurried with no queue", h.Hurry(a), false)
	h.Start(queue)
	h.Wake(client.ObjectKey{Name: "backlog"})
	for range headStartPasses - 1 {
		h.Begin(a, 1, 1)
	}
	expect.Equal(t, "hurried", h.Hurry(a), true)
	expect.Equal(t, "queued", queue.Len(), 2)
	first, _ := queue.Get()
	expect.Equal(t, "first in the queue", first.Name, "a")

	h.Begin(a, 1, 1)
	expect.Equal(t, "hurried after its head start", h.Hurry(a), false)
	h.Begin(a, 2, 1)
	expect.Equal(t, "hurried in a new generation", h.Hurry(a), true)
	plain, _, _ := newHub()
	expect.Equal(t, "hurried in a queue without priorities", plain.Hurry(a), false)
}

// rankingQueue notes the priority of the latest wake.
type rankingQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	priority int
}

func (q *rankingQueue) AddWithOpts(opts priorityqueue.AddOpts, _ ...reconcile.Request) {
	q.priority = ptr.Deref(opts.Priority, 0)
}

func TestChangedOwnerGoesFirstWhateverWakesItDuringItsHeadStart(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Time{})
	for cause, wake := range map[string]func(*Hub, *Owner){
		"an event":   func(h *Hub, o *Owner) { h.Wake(o.Key) },
		"a child":    func(h *Hub, o *Owner) { h.Hurry(o) },
		"a cooldown": func(h *Hub, o *Owner) { h.wakeAfter(o.Key, time.Second) },
		"a timer": func(h *Hub, o *Owner) {
			h.schedule(o, clock.Now().Add(time.Second))
			clock.Step(time.Second)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			h, queue, a := &Hub{Clock: clock}, &rankingQueue{}, owner("a")
			h.Start(queue)
			goesFirst := func(o *Owner) bool {
				queue.priority = 0
				wake(h, o)
				return queue.priority == favoured
			}
			h.Favour(a.Key, 2)
			h.Begin(a, 1, 1) // the cache may still show the generation before
			for range headStartPasses - 1 {
				h.Begin(a, 2, 1)
			}
			expect.Equal(t, "the changed owner and another", []bool{goesFirst(a), goesFirst(owner("b"))}, []bool{true, false})
			h.Begin(a, 2, 1)
			expect.Equal(t, "after its head start", goesFirst(a), false)

			h.Favour(a.Key, 3)
			h.Begin(a, 4, 1)
			expect.Equal(t, "in a generation that is not favoured", goesFirst(a), false)

			h.Favour(a.Key, 5)
			h.Forget(a)
			expect.Equal(t, "a new owner of the same name", goesFirst(owner("a")), false)
		})
	}
}

func TestFavourDoesNotDecideBetweenOwnersThatCompete(t *testing.T) {
	h, queue, key := &Hub{}, &rankingQueue{priority: favoured}, client.ObjectKey{Name: "a"}
	h.Start(queue)
	h.Favour(key, 1)
	h.WakeInTurn(key)
	expect.Equal(t, "its priority", queue.priority, inTurn)
}
