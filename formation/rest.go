package formation

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A pass looks at every member of a Set, and in a rollout nearly every member wakes it. So
// the passes over a large Set are spaced, and each takes in all the events since the last.
// So are the writes of its counts. Both save real work, and go by the real clock: one that a
// test has stopped must not stop them.
const (
	restPerSlot = 40 * time.Microsecond
	// longestSetRest keeps status within half a second of the members.
	longestSetRest = 200 * time.Millisecond
	// shortestSetRest is below what a timer is worth.
	shortestSetRest = 2 * time.Millisecond
	// progressEvery is how often a Set's counts are written while nothing else is new.
	progressEvery = timeSlice
	// passesPerStep is how many passes follow a lone write without a rest: for its echo, and for
	// the member's coming or going. Where members go one at a time, a rest gathers nothing.
	passesPerStep = 3
)

// respite is until when an owner's next pass is put off, unless its spec changes.
type respite struct {
	until      time.Time
	generation int64
	excused    int // passes
}

// earnRest counts from the start of the pass: one that spent its time on writes has rested already.
func (p *pass) earnRest() {
	slots, writes := 0, 0
	for _, s := range p.sets {
		slots, writes = slots+len(s.slots), writes+s.writes()
	}
	length := min(time.Duration(slots)*restPerSlot, longestSetRest)
	if length < shortestSetRest {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch rest := &p.memory.rest; {
	case writes == 1 && p.awaitsOne():
		*rest = respite{excused: passesPerStep - 1}
	case writes == 0 && rest.excused > 0:
		rest.excused--
	default:
		*rest = respite{until: p.began.Add(length), generation: p.owner.GetGeneration()}
	}
}

// awaitsOne reports whether at most one member is on its way in or out.
func (p *pass) awaitsOne() bool {
	awaited := 0
	for _, s := range p.sets {
		for i := 0; i < len(s.slots) && awaited <= 1; i++ {
			if slices.ContainsFunc(s.slots[i].Instances, unhealthy) {
				awaited++
			}
		}
	}
	return awaited <= 1
}

func (e *engine) restLeft(owner client.Object) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	if m := e.memories[client.ObjectKeyFromObject(owner)]; m != nil && m.rest.generation == owner.GetGeneration() {
		return time.Until(m.rest.until)
	}
	return 0
}

// progress is when a Set's counts were last written, and the timer for those that have been put off.
type progress struct {
	written time.Time
	timer   *time.Timer
}

func (p *pass) underWay(report Report) bool { return len(p.sets) > 0 && !report.Ready() }

// putOffProgress reports whether only a Set's counts can be new, and it is too soon for them.
func (p *pass) putOffProgress(report Report) bool {
	m, e := p.memory, p.engine
	if m.progress.timer != nil {
		m.progress.timer.Stop()
	}
	left := progressEvery - time.Since(m.progress.written)
	if !p.underWay(report) || left <= 0 || m.told != (told{p.owner.GetGeneration(), report.State}) {
		return false
	}
	m.progress.timer = time.AfterFunc(left, func() { e.wake(m.key) })
	return true
}
