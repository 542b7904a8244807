package wake

import (
	"time"

	"github.com/formation-sdk/formation/formation/internal/pace"
)

// freeRepeats is how many passes in a row may follow at once with nothing written. A lost race is over by then.
const freeRepeats = 5

// repeats counts the passes that have asked for another one, since the last that wrote.
type repeats struct {
	count int
	due   time.Time // of the latest that was asked for
}

// next returns the delay before the pass that is asked for now.
func (r *repeats) next(now time.Time, atLeast time.Duration) time.Duration {
	if left := r.due.Sub(now); left > 0 {
		return left // an event started this pass, which says nothing about a loop
	}
	if now.Sub(r.due) > pace.LastBackOff {
		r.count = 0
	}
	delay := atLeast
	if r.count >= freeRepeats {
		delay = max(delay, pace.BackOff(r.count-freeRepeats))
	}
	r.count, r.due = r.count+1, now.Add(delay)
	return delay
}

// Repeat is [Tracker.Repeat] for a caller that has no pass.
func (h *Hub) Repeat(o *Owner, atLeast time.Duration) {
	o.mu.Lock()
	delay := o.repeats.next(h.Clock.Now(), atLeast)
	o.mu.Unlock()
	h.wakeAfter(o.Key, delay)
}

// Repeat implements [Tracker]. A pass counts once, however many of its members ask.
func (p *Pass) Repeat(atLeast time.Duration) {
	o := p.owner
	o.mu.Lock()
	first := p.repeat == nil
	sooner := !first && atLeast < *p.repeat
	if first || sooner {
		p.repeat = &atLeast
	}
	free := o.repeats.count <= freeRepeats
	o.mu.Unlock()
	switch {
	case first:
		p.hub.Repeat(o, atLeast)
	case sooner && free:
		p.hub.wakeAfter(o.Key, atLeast)
	}
}

// Progressed ends the back-off, also for what this pass has asked for: it has written something,
// as each pass of a large rollout does.
func (p *Pass) Progressed() {
	o := p.owner
	o.mu.Lock()
	asked, slowed := p.repeat, o.repeats.count > freeRepeats
	o.repeats = repeats{}
	o.mu.Unlock()
	if asked != nil && slowed {
		p.hub.wakeAfter(o.Key, *asked)
	}
}
