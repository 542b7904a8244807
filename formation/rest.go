package formation

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A pass looks at every member of a Set, and in a rollout nearly every member wakes it. So
// the passes over a large Set are spaced, and each takes in all the events since the last.
const (
	restPerSlot = 40 * time.Microsecond
	// longestSetRest keeps status within half a second of the members.
	longestSetRest = 200 * time.Millisecond
	// shortestSetRest is below what a timer is worth.
	shortestSetRest = 2 * time.Millisecond
)

// respite is until when an owner's next pass is put off, unless its spec changes. It saves
// real work, and so goes by the real clock.
type respite struct {
	until      time.Time
	generation int64
}

// earnRest counts from the start of the pass: one that spent its time on writes has rested already.
func (p *pass) earnRest() {
	slots := 0
	for _, s := range p.sets {
		slots += len(s.slots)
	}
	if length := min(time.Duration(slots)*restPerSlot, longestSetRest); length >= shortestSetRest {
		p.engine.mu.Lock()
		defer p.engine.mu.Unlock()
		p.memory.rest = respite{p.began.Add(length), p.owner.GetGeneration()}
	}
}

func (e *engine) restLeft(owner client.Object) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	if m := e.memories[client.ObjectKeyFromObject(owner)]; m != nil && m.rest.generation == owner.GetGeneration() {
		return time.Until(m.rest.until)
	}
	return 0
}
