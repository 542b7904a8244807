package pace

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
)

const (
	// MaxParallel bounds the writes that one group, or one Set, has in flight.
	MaxParallel = 32
	// TimeSlice ends a long pass, so that status keeps up and a changed owner is noticed.
	TimeSlice = 200 * time.Millisecond

	// widthLasts is for how long writes that went well say something about the next ones.
	widthLasts = time.Second
	// Each refused member backs off by itself, but thousands of them would still run hot.
	freeRefusals = 16
	refusalEvery = 250 * time.Millisecond
)

// InParallel calls do for each index below n, at most [MaxParallel] at once, and waits for all.
func InParallel(n int, do func(i int)) {
	var (
		next    atomic.Int64
		workers sync.WaitGroup
	)
	work := func() {
		for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
			do(i - 1)
		}
	}
	for range min(n, MaxParallel) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

// SlowStart sends many writes in batches that double while all goes well, and fall back to one
// after a refusal. The width carries over to the next pass, if that follows soon.
type SlowStart struct {
	width      int
	reached    time.Time
	generation int64
	refusals   *rate.Limiter
}

// Writes are what one pass wants a [SlowStart] to send, in order.
type Writes struct {
	Count int
	// Began is when the pass began, and Generation is the owner's.
	Began      time.Time
	Generation int64
	// Send makes one write. It is called in parallel.
	Send func(i int) (refused bool)
	// Sent is called for each write once its batch has ended, one at a time.
	Sent func(i int)
	// Abandoned reports whether the rest are no longer wanted.
	Abandoned func() bool
}

// Send returns more if it left writes for a later pass, which should begin after the delay.
func (s *SlowStart) Send(clock clock.PassiveClock, w Writes) (delay time.Duration, more bool) {
	if s.refusals == nil {
		s.refusals = rate.NewLimiter(rate.Every(refusalEvery), freeRefusals)
	}
	if clock.Since(s.reached) > widthLasts || s.generation != w.Generation {
		s.width, s.generation = 1, w.Generation
	}
	// A small decision is never cut short: a strategy may not come back to the rest of it.
	outOfTime := func() bool { return w.Count > MaxParallel && clock.Since(w.Began) > TimeSlice }
	refused := make([]bool, w.Count)
	for next := 0; next < w.Count && !w.Abandoned(); {
		if s.refusals.TokensAt(clock.Now()) < 1 {
			return 2 * refusalEvery, true
		}
		end := s.sendBatch(w, next, refused, outOfTime)
		s.width, s.reached = min(s.width+end-next, MaxParallel), clock.Now()
		for ; next < end; next++ {
			w.Sent(next)
			if refused[next] {
				s.refusals.ReserveN(clock.Now(), 1)
				s.width = 1
			}
		}
		if next < w.Count && outOfTime() {
			return 0, true
		}
	}
	return 0, false
}

// sendBatch sends the writes from first up to end. At full width it keeps that many in flight,
// rather than wait for the slowest of each batch, until one is refused or time is up.
func (s *SlowStart) sendBatch(w Writes, first int, refused []bool, outOfTime func() bool) (end int) {
	end = min(first+s.width, w.Count)
	var mu sync.Mutex
	closed := s.width < MaxParallel
	takeAfter := func(done int) (next int, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		closed = closed || refused[done] || end == w.Count || w.Abandoned() || outOfTime()
		if closed {
			return 0, false
		}
		end++
		return end - 1, true
	}
	InParallel(end-first, func(worker int) {
		for i, ok := first+worker, true; ok; i, ok = takeAfter(i) {
			refused[i] = w.Send(i)
		}
	})
	return end
}
