package pace

import "time"

// A Cooldown is a short pause that only saves work. Unlike a back-off it also ends if the clock
// stands still, so a test that has stopped the engine's clock does not stop its Sets.
type Cooldown struct{ until, asked time.Time }

// Start begins a pause.
func (c *Cooldown) Start(until time.Time) { *c = Cooldown{until: until} }

// Left returns how much of the pause remains.
func (c *Cooldown) Left(now time.Time) time.Duration {
	if now.Equal(c.asked) {
		c.until = time.Time{}
	}
	c.asked = now
	return max(c.until.Sub(now), 0)
}

const (
	cooldownPerSlot = 40 * time.Microsecond
	// longestCooldown keeps status within half a second of the members.
	longestCooldown = 200 * time.Millisecond
	// shortestCooldown is the least that is worth a timer.
	shortestCooldown = 2 * time.Millisecond
	// passesPerStep is how many passes follow a single write without a cooldown: the write's own,
	// one for its watch event, and one for the member's coming or going.
	passesPerStep = 3
)

// Passes spaces the passes over an owner with large Sets. A pass looks at every member, and in a
// rollout nearly every member wakes the owner, so each pass should take in many events at once.
type Passes struct {
	cooldown   Cooldown
	generation int64
	exempt     int // passes that get no cooldown
}

// A Pass is what [Passes] needs to know of the pass that has just ended.
type Pass struct {
	Began         time.Time
	Generation    int64
	Slots, Writes int
	// OneAtATime reports whether at most one member is on its way in or out.
	OneAtATime func() bool
}

// After starts the cooldown that a pass has earned. It counts from the start of the pass, since
// one that spent its time on writes has gathered events already. Where members go one at a time
// there is nothing to gather.
func (p *Passes) After(pass Pass) {
	length := min(time.Duration(pass.Slots)*cooldownPerSlot, longestCooldown)
	switch {
	case length < shortestCooldown:
	case pass.Writes == 1 && pass.OneAtATime():
		*p = Passes{exempt: passesPerStep - 1}
	case pass.Writes == 0 && p.exempt > 0:
		p.exempt--
	default:
		*p = Passes{generation: pass.Generation}
		p.cooldown.Start(pass.Began.Add(length))
	}
}

// Left returns for how long the next pass is put off. A new generation is never put off.
func (p *Passes) Left(generation int64, now time.Time) time.Duration {
	if generation != p.generation {
		return 0
	}
	return p.cooldown.Left(now)
}
