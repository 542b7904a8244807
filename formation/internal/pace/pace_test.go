package pace

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

const ms = time.Millisecond

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestBackOffDoublesUpToAMinute(t *testing.T) {
	for failures, want := range map[int]time.Duration{0: 250 * ms, 1: 500 * ms, 7: 32 * time.Second, 8: time.Minute, 64: time.Minute, math.MaxInt: time.Minute} {
		expect.Equal(t, fmt.Sprint("after ", failures), BackOff(failures), want)
	}
}

func TestFailuresStartAtTheFirstBackOffAndPollsStayFrequent(t *testing.T) {
	var f Failures
	expect.Equal(t, "the first delays", []time.Duration{f.Next(), f.NextPoll(), f.Next()}, []time.Duration{250 * ms, 500 * ms, time.Second})
	f = 20
	expect.Equal(t, "late delays", []time.Duration{f.Next(), f.NextPoll()}, []time.Duration{time.Minute, 10 * time.Second})
}

func streakOf(count int) *Streak {
	var s Streak
	for range count {
		s.Count(start)
	}
	return &s
}

func TestStreakIsFreeAtFirstAndThenSlowsToALimit(t *testing.T) {
	for name, c := range map[string]struct {
		due            func(*Streak) time.Time
		free           int
		first, longest time.Duration
	}{
		"repairs":      {func(s *Streak) time.Time { return s.RepairDue(start) }, 10, 250 * ms, time.Minute},
		"status":       {(*Streak).StatusDue, 8, 250 * ms, 10 * time.Second},
		"replacements": {(*Streak).ReplacementDue, 1, time.Second, 15 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			expect.Equal(t, "the last free one", c.due(streakOf(c.free-1)), time.Time{})
			expect.Equal(t, "the next", c.due(streakOf(c.free)), start.Add(c.first))
			expect.Equal(t, "the one after", c.due(streakOf(c.free+1)), start.Add(2*c.first))
			expect.Equal(t, "the hundredth", c.due(streakOf(100)), start.Add(c.longest))
		})
	}
}

func TestStreakEndsOnlyWellAfterItsLongestDelay(t *testing.T) {
	s := streakOf(100)
	expect.Equal(t, "a repair after two minutes", s.RepairDue(start.Add(2*time.Minute)), start.Add(time.Minute))
	expect.Equal(t, "a later repair", s.RepairDue(start.Add(2*time.Minute+ms)), time.Time{})
	expect.Equal(t, "expired after half an hour", s.Expired(start.Add(30*time.Minute)), false)
	expect.Equal(t, "expired later", s.Expired(start.Add(30*time.Minute+ms)), true)
}

func TestEditsAreLimitedInRateOnceTheFreeOnesAreSpent(t *testing.T) {
	var e Edits
	spend := func(now time.Time) (n int) {
		for ; n < 100 && e.Allowed(now); n++ {
			e.Count(now)
		}
		return n
	}
	expect.Equal(t, "recovered at first", e.Recovered(start), true)
	expect.Equal(t, "free edits", spend(start), 20)
	expect.Equal(t, "edits too soon", spend(start.Add(EditEvery-ms)), 0)
	expect.Equal(t, "edits after one interval", spend(start.Add(EditEvery)), 1)
	expect.Equal(t, "recovered with one missing", e.Recovered(start.Add(20*EditEvery)), false)
	expect.Equal(t, "recovered with all back", e.Recovered(start.Add(21*EditEvery)), true)
}

func TestEachSortOfEventHasItsOwnLimit(t *testing.T) {
	var e Events
	spend := func(sort string, after time.Duration) (n int) {
		for n < 100 && e.Allow(sort, start.Add(after)) {
			n++
		}
		return n
	}
	expect.Equal(t, "at once", spend("Created", 0), 25)
	expect.Equal(t, "of another sort", spend("Deleted", 0), 25)
	expect.Equal(t, "after four minutes", spend("Created", 4*time.Minute), 0)
	expect.Equal(t, "after six minutes", spend("Created", 6*time.Minute), 1)
}

func TestCooldownEndsInTimeOrWhenTheClockStandsStill(t *testing.T) {
	var c Cooldown
	left := func(after ...time.Duration) (left []time.Duration) {
		c.Start(start.Add(100 * ms))
		for _, d := range after {
			left = append(left, c.Left(start.Add(d)))
		}
		return left
	}
	expect.Equal(t, "with a running clock", left(0, 40*ms, 150*ms), []time.Duration{100 * ms, 60 * ms, 0})
	expect.Equal(t, "with a stopped clock", left(0, 0), []time.Duration{100 * ms, 0})
	expect.Equal(t, "when started again", left(0, 0, ms), []time.Duration{100 * ms, 0, 0})
}

func TestOnlyPassesWithEventsToGatherAreSpaced(t *testing.T) {
	for name, c := range map[string]struct {
		slots      int
		oneAtATime bool
		writes     []int // of each pass
		want       []time.Duration
	}{
		"a small Set":            {slots: 49, writes: []int{5}, want: []time.Duration{0}},
		"a large Set":            {slots: 1000, writes: []int{5, 1, 0}, want: []time.Duration{40 * ms, 40 * ms, 40 * ms}},
		"a huge Set":             {slots: 100_000, writes: []int{5}, want: []time.Duration{200 * ms}},
		"one member at a time":   {slots: 1000, oneAtATime: true, writes: []int{1, 0, 0, 0}, want: []time.Duration{0, 0, 0, 40 * ms}},
		"many writes after that": {slots: 1000, oneAtATime: true, writes: []int{1, 2, 0}, want: []time.Duration{0, 40 * ms, 40 * ms}},
	} {
		t.Run(name, func(t *testing.T) {
			var p Passes
			for i, writes := range c.writes {
				began := start.Add(time.Duration(i) * time.Second)
				p.After(Pass{Began: began, Generation: 1, Slots: c.slots, Writes: writes, OneAtATime: func() bool { return c.oneAtATime }})
				expect.Equal(t, "for a new generation", p.Left(2, began), 0)
				expect.Equal(t, fmt.Sprint("after pass ", i), p.Left(1, began), c.want[i])
			}
		})
	}
}
