package wake

import (
	"slices"
	"testing"
	"time"

	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestPassesThatRepeatWithoutProgressBackOff(t *testing.T) {
	h, queue, clock := newHub()
	a := owner("a")
	for range freeRepeats {
		p := h.Begin(a, 1, 1)
		p.RetryIn(0)
		p.RetryIn(0)
	}
	expect.Equal(t, "the first repeats", queue.take(), slices.Repeat([]string{"a"}, freeRepeats))
	for i := range 12 {
		for range 3 { // the later two are started by events
			h.Begin(a, 1, 1).RetryIn(0)
		}
		expect.Equal(t, "a later repeat", slices.Compact(queue.take()), []string{"a in " + pace.BackOff(i).String()})
		clock.Step(pace.BackOff(i))
	}
}

func TestBackOffOfRepeatsEnds(t *testing.T) {
	for name, next := range map[string]func(*Hub, *Owner, func(time.Duration)){
		"with a write":          func(h *Hub, o *Owner, _ func(time.Duration)) { p := h.Begin(o, 1, 1); p.RetryIn(0); p.Progressed() },
		"with a new generation": func(h *Hub, o *Owner, _ func(time.Duration)) { h.Begin(o, 2, 1).RetryIn(0) },
		"after a calm spell":    func(h *Hub, o *Owner, step func(time.Duration)) { step(time.Hour); h.Begin(o, 1, 1).RetryIn(0) },
	} {
		h, queue, clock := newHub()
		a := owner("a")
		for range 2 * freeRepeats {
			h.Begin(a, 1, 1).RetryIn(0)
		}
		queue.take()
		next(h, a, clock.Step)
		expect.Equal(t, "woken at once "+name, slices.Contains(queue.take(), "a"), true)
	}
}

func TestPassesThatWriteAreNeverSlowed(t *testing.T) {
	h, queue, _ := newHub()
	a := owner("a")
	for range 1000 {
		p := h.Begin(a, 1, 1)
		p.RetryIn(0)
		p.Progressed()
	}
	expect.Equal(t, "wakes", queue.take(), slices.Repeat([]string{"a"}, 1000))
}
