// Package pace says when the next request may be sent: back-off, rate limits and slow start.
// Passes follow events, so without it a failing or contested write would run hot.
//
// It reads no clock of its own. Every time that it is given comes from the engine's one clock.
// The zero value of each type is ready, and none is safe for concurrent use unless it says so.
package pace

import "time"

// The bounds of a back-off.
const (
	FirstBackOff = 250 * time.Millisecond
	LastBackOff  = time.Minute
	slowestPoll  = 10 * time.Second
)

// BackOff returns the delay that follows the given number of earlier failures. It doubles with each.
func BackOff(failures int) time.Duration { return min(FirstBackOff<<min(failures, 10), LastBackOff) }

// Failures counts failures in a row. Set it to 0 after a success.
type Failures int

// Next counts one more failure, and returns the delay before the next try.
func (f *Failures) Next() time.Duration {
	*f++
	return BackOff(int(*f) - 1)
}

// NextPoll is Next for something that no watch will show, which is looked at more often.
func (f *Failures) NextPoll() time.Duration { return min(f.Next(), slowestPoll) }

const (
	// freeRepairs is how often in a row a child is repaired at once. After that the
	// other side is taken to be a controller, and racing it would only load the server.
	freeRepairs = 10
	// repairResetWindow is the time without a repair that ends a row.
	repairResetWindow = 2 * LastBackOff
)

// Repairs slows the repairs of a child that someone keeps undoing.
type Repairs struct {
	count int
	last  time.Time
}

// Due returns when the next repair may be made. The zero time means at once.
func (r *Repairs) Due(now time.Time) time.Time {
	if now.Sub(r.last) > repairResetWindow {
		r.count = 0
	}
	if r.count < freeRepairs {
		return time.Time{}
	}
	return r.last.Add(BackOff(r.count - freeRepairs))
}

// Count notes a repair.
func (r *Repairs) Count(now time.Time) { r.count, r.last = r.count+1, now }

// freeStatusWrites is how many passes in a row may write a status whose state is the same.
const freeStatusWrites = 8

// StatusChurn breaks a loop: each status write starts a pass, which writes again if the
// status differs every time, as with a message that has a port or a request ID in it.
type StatusChurn struct {
	writes int
	last   time.Time
}

// Due returns when the next status may be written. The zero time means at once.
func (s *StatusChurn) Due() time.Time {
	if s.writes < freeStatusWrites {
		return time.Time{}
	}
	return s.last.Add(min(BackOff(s.writes-freeStatusWrites), slowestPoll))
}

// Count notes a write.
func (s *StatusChurn) Count(now time.Time) { s.writes, s.last = s.writes+1, now }

const (
	firstReplacementDelay = time.Second
	lastReplacementDelay  = 15 * time.Minute
)

// CrashLoop slows the replacement of a slot's members that fail one after another.
type CrashLoop struct {
	revision string
	count    int
	last     time.Time
}

// Due returns when a failed member may be replaced by one of the revision. The zero time means at once.
func (c CrashLoop) Due(revision string) time.Time {
	if c.count == 0 || c.revision != revision {
		return time.Time{}
	}
	return c.last.Add(min(firstReplacementDelay<<min(c.count-1, 10), lastReplacementDelay))
}

// Counted returns c with one more replacement. A new revision starts again from none.
func (c CrashLoop) Counted(revision string, now time.Time) CrashLoop {
	if c.revision != revision {
		c.count = 0
	}
	return CrashLoop{revision, c.count + 1, now}
}

// Expired reports whether the last failure is so long ago that c can be dropped.
func (c CrashLoop) Expired(now time.Time) bool { return now.Sub(c.last) > 2*lastReplacementDelay }
