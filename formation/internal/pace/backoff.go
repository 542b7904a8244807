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

// A Streak counts something that should be rare, and keeps happening. Its methods say when it
// may happen next. The zero time means at once.
type Streak struct {
	count int
	last  time.Time
}

// Count notes that it has happened again.
func (s *Streak) Count(now time.Time) { s.count, s.last = s.count+1, now }

// due lets the first few pass at once, and then doubles the delay.
func (s *Streak) due(free int, first, longest time.Duration) time.Time {
	if s.count < free {
		return time.Time{}
	}
	return s.last.Add(min(first<<min(s.count-free, 10), longest))
}

// repairResetWindow is the time without a repair that ends a streak of them.
const repairResetWindow = 2 * LastBackOff

// RepairDue slows the repairs of a child that someone keeps undoing. After ten the other side is
// taken to be a controller, and racing it would only load the server.
func (s *Streak) RepairDue(now time.Time) time.Time {
	if now.Sub(s.last) > repairResetWindow {
		s.count = 0
	}
	return s.due(10, FirstBackOff, LastBackOff)
}

// StatusDue slows the writes of a status whose state stays the same. Each write starts a pass,
// which writes again if the status differs every time, as with a request ID in a message.
func (s *Streak) StatusDue() time.Time { return s.due(8, FirstBackOff, slowestPoll) }

const longestReplacementDelay = 15 * time.Minute

// ReplacementDue slows the replacement of a slot's members that fail one after another.
func (s *Streak) ReplacementDue() time.Time { return s.due(1, time.Second, longestReplacementDelay) }

// Expired reports whether the streak is too old to slow anything, and can be dropped.
func (s *Streak) Expired(now time.Time) bool { return now.Sub(s.last) > 2*longestReplacementDelay }
