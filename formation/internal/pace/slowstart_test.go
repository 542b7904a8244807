package pace

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestInParallelCallsEachIndexOnceAndBoundsThoseInFlight(t *testing.T) {
	for _, n := range []int{0, 1, 5, 3 * MaxParallel} {
		synctest.Test(t, func(t *testing.T) {
			var begun atomic.Int64
			calls, release, done := make([]int, n), make(chan struct{}), make(chan struct{})
			go func() {
				defer close(done)
				InParallel(n, func(i int) {
					begun.Add(1)
					<-release
					calls[i]++
				})
			}()
			synctest.Wait()
			inFlight := int(begun.Load())
			close(release)
			<-done
			expect.Equal(t, "in flight", inFlight, min(n, MaxParallel))
			expect.Equal(t, "calls", calls, slices.Repeat([]int{1}, n))
		})
	}
}

// A sender makes passes with one SlowStart and a fake clock.
type sender struct {
	slow       SlowStart
	clock      *clocktesting.FakeClock
	generation int64
	takes      time.Duration // for each write
	refuses    func(i int) bool
	abandonAt  int64 // writes, if not 0
}

type outcome struct {
	Batches []int
	Delay   time.Duration
	More    bool
}

func newSender() *sender { return &sender{clock: clocktesting.NewFakeClock(start)} }

func (s *sender) pass(t *testing.T, count int) (o outcome) {
	var sent atomic.Int64
	batched, reported := 0, 0
	o.Delay, o.More = s.slow.Send(s.clock, Writes{
		Count: count, Began: s.clock.Now(), Generation: s.generation,
		Send: func(i int) bool {
			sent.Add(1)
			s.clock.Step(s.takes)
			return s.refuses != nil && s.refuses(i)
		},
		Sent: func(i int) {
			expect.Equal(t, "the next write to be reported", i, reported)
			reported++
			if n := int(sent.Load()); n > batched {
				o.Batches, batched = append(o.Batches, n-batched), n
			}
		},
		Abandoned: func() bool { return s.abandonAt > 0 && sent.Load() >= s.abandonAt },
	})
	expect.Equal(t, "writes reported", reported, int(sent.Load()))
	return o
}

func TestBatchesDoubleUntilARefusalOrTheEndOfThePass(t *testing.T) {
	for name, c := range map[string]struct {
		sender sender
		count  int
		want   outcome
	}{
		"at full width the rest flow": {count: 200, want: outcome{Batches: []int{1, 2, 4, 8, 16, 169}}},
		"one refusal":                 {sender{refuses: func(i int) bool { return i == 4 }}, 14, outcome{Batches: []int{1, 2, 4, 1, 2, 4}}},
		"only refusals":               {sender{refuses: func(int) bool { return true }}, 30, outcome{slices.Repeat([]int{1}, 16), 500 * ms, true}},
		"out of time":                 {sender{takes: 50 * ms}, MaxParallel + 1, outcome{Batches: []int{1, 2, 4}, More: true}},
		"too few to be cut short":     {sender{takes: 50 * ms}, MaxParallel, outcome{Batches: []int{1, 2, 4, 8, 16, 1}}},
		"abandoned":                   {sender{abandonAt: 2}, 30, outcome{Batches: []int{1, 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			c.sender.clock = clocktesting.NewFakeClock(start)
			expect.Equal(t, "outcome", c.sender.pass(t, c.count), c.want)
		})
	}
}

func TestWidthCarriesOverOnlyToAPromptPassOfTheSameGeneration(t *testing.T) {
	s := newSender()
	s.pass(t, 7)
	s.clock.Step(time.Second)
	expect.Equal(t, "soon after", s.pass(t, 10).Batches, []int{8, 2})
	s.clock.Step(time.Second + ms)
	expect.Equal(t, "later", s.pass(t, 7).Batches, []int{1, 2, 4})
	s.generation++
	expect.Equal(t, "in a new generation", s.pass(t, 7).Batches, []int{1, 2, 4})
}

func TestRefusedWritesResumeSlowlyAfterTheDelay(t *testing.T) {
	s := newSender()
	s.refuses = func(int) bool { return true }
	delay := s.pass(t, 30).Delay
	expect.Equal(t, "at once", s.pass(t, 30), outcome{Delay: delay, More: true})
	s.clock.Step(delay)
	expect.Equal(t, "after the delay", s.pass(t, 30), outcome{[]int{1, 1}, delay, true})
}
