package wake

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// notingQueue notes whom it is given. The fake clock runs its timers in Step, so it needs no lock.
type notingQueue struct {
	Queue
	names []string
}

func (q *notingQueue) Add(r reconcile.Request) { q.AddAfter(r, 0) }

func (q *notingQueue) AddAfter(r reconcile.Request, delay time.Duration) {
	if delay > 0 {
		r.Name += " in " + delay.String()
	}
	q.names = append(q.names, r.Name)
}

// take returns who has been woken since the last call.
func (q *notingQueue) take() (names []string) {
	names, q.names = q.names, nil
	return names
}

func newHub() (*Hub, *notingQueue, *clocktesting.FakeClock) {
	clock, queue := clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)), &notingQueue{}
	h := &Hub{Clock: clock}
	h.Start(queue)
	return h, queue, clock
}

func owner(name string) *Owner { return &Owner{Key: client.ObjectKey{Name: name}} }

func TestHubWakesNobodyBeforeItsStartAndKeepsItsFirstQueue(t *testing.T) {
	var h Hub
	first := &notingQueue{}
	h.Wake(client.ObjectKey{Name: "early"})
	expect.Equal(t, "starts", []bool{h.Start(first), h.Start(&notingQueue{})}, []bool{true, false})
	h.Wake(client.ObjectKey{Name: "a"})
	expect.Equal(t, "woken", first.take(), []string{"a"})
}

func TestOwnerIsWokenOnlyAtTheEarliestTimeThatItAwaits(t *testing.T) {
	h, queue, clock := newHub()
	a := owner("a")
	p := h.Begin(a, 1, 1)
	expect.Equal(t, "now is reached", p.Reached(p.Now()), true)
	for _, wait := range []time.Duration{time.Hour, time.Minute, 2 * time.Minute} {
		expect.Equal(t, "the future is reached", p.Reached(p.Now().Add(wait)), false)
	}
	clock.Step(time.Minute - 1)
	expect.Equal(t, "woken early", queue.take(), nil)
	clock.Step(1)
	expect.Equal(t, "woken in time", queue.take(), []string{"a"})
	clock.Step(time.Hour)
	expect.Equal(t, "woken later", queue.take(), nil)

	h.Begin(a, 1, 2).RetryIn(time.Second)
	clock.Step(time.Second)
	expect.Equal(t, "woken for the next pass's retry", queue.take(), []string{"a"})
}

func TestTimeThatComesDuringAPassWakesTheOwnerAtOnce(t *testing.T) {
	h, queue, clock := newHub()
	p := h.Begin(owner("a"), 1, 1)
	clock.Step(time.Minute)
	expect.Equal(t, "reached", p.Reached(clock.Now()), false)
	expect.Equal(t, "woken", queue.take(), []string{"a"})
}

func TestCooldownGoesByTheQueuesOwnTimer(t *testing.T) {
	h, queue, _ := newHub()
	h.Begin(owner("a"), 1, 1).AfterCooldown(time.Second)
	expect.Equal(t, "woken with the clock stopped", queue.take(), []string{"a in 1s"})
}

func TestForgottenOwnerIsWokenByNothing(t *testing.T) {
	h, queue, clock := newHub()
	a := owner("a")
	p := h.Begin(a, 1, ForGood)
	p.Watch(allPods, nil)
	p.RetryIn(time.Second)
	expect.Equal(t, "unread", h.Forget(a), []Read{allPods})
	clock.Step(time.Hour)
	expect.Equal(t, "woken by time", queue.take(), nil)
	expect.Equal(t, "woken by a change", readersOf(h, "web"), nil)
}

func TestReservedObjectWakesThoseWhoWaitedOnceItIsFree(t *testing.T) {
	h, queue, _ := newHub()
	x, y := object.NewID(podKind, "shop", "x"), object.NewID(podKind, "shop", "y")
	fresh, stale := func() bool { return false }, func() bool { return true }
	a, b := h.Begin(owner("a"), 1, 1), h.Begin(owner("b"), 1, 1)
	expect.Equal(t, "a free object", a.Reserve(x, fresh), true)
	expect.Equal(t, "the holder again", a.Reserve(x, stale), true)
	expect.Equal(t, "another pass, twice", []bool{b.Reserve(x, fresh), b.Reserve(x, fresh)}, []bool{false, false})
	expect.Equal(t, "woken while it is held", queue.take(), nil)

	expect.Equal(t, "a stale object", a.Reserve(y, stale), false)
	expect.Equal(t, "woken to look again", queue.take(), []string{"a"})
	expect.Equal(t, "what the other found stale", b.Reserve(y, fresh), true)

	a.End()
	expect.Equal(t, "woken at the holder's end", queue.take(), []string{"b"})
	c := h.Begin(owner("c"), 1, 1)
	expect.Equal(t, "the freed object and the held one", []bool{c.Reserve(x, fresh), c.Reserve(y, fresh)}, []bool{true, false})
}
