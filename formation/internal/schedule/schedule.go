// Package schedule turns cron expressions into run times. See formation.Schedule.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // an operator's image seldom has the zones

	"github.com/robfig/cron/v3"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/journal"
	"github.com/formation-sdk/formation/formation/internal/wake"
)

// maxKeep bounds a schedule's share of the journal.
const maxKeep = 1000

// Spec has the fields of formation.Schedule, which documents them.
type Spec struct {
	Name, Cron, TimeZone string
	Keep                 int
	StartingDeadline     time.Duration
}

// Schedules are those that one pass has asked about. It is safe for concurrent use.
type Schedules struct {
	Journal *journal.Journal
	Wake    wake.Tracker

	mu    sync.Mutex
	specs map[string]Spec
	next  map[string]journal.Schedule
	errs  []error
}

// Runs returns the times that are kept, oldest first. After a mistake, they are those that were recorded.
func (all *Schedules) Runs(spec Spec) []time.Time {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.specs == nil {
		all.specs, all.next = map[string]Spec{}, map[string]journal.Schedule{}
	}
	record := all.Journal.Read().Schedules[spec.Name]
	rule, err := parse(spec)
	if earlier, asked := all.specs[spec.Name]; asked && earlier != spec {
		err = errors.New("another schedule has this name")
	}
	if err != nil {
		all.errs = append(all.errs, fault.Within(fmt.Sprintf("schedule %q", spec.Name), err))
		return slices.Clone(record.Runs)
	}
	now := all.Wake.Now()
	record = advance(record, spec, rule, now)
	all.specs[spec.Name], all.next[spec.Name] = spec, record
	all.Wake.Reached(rule(record.Since))
	all.Wake.Reached(rule(now))
	return slices.Clone(record.Runs)
}

// Err returns the mistakes in the schedules.
func (all *Schedules) Err() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	return errors.Join(all.errs...)
}

// Record puts the times that were handed out into the journal. With forget, it drops the other schedules.
func (all *Schedules) Record(e journal.Entries, forget bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if forget {
		clear(e.Schedules)
	}
	maps.Copy(e.Schedules, all.next)
}

// Any reports whether the pass has asked about a schedule.
func (all *Schedules) Any() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.next) > 0
}

// A rule returns the first run time after the given one.
type rule func(after time.Time) time.Time

func parse(spec Spec) (rule, error) {
	zone, zoneErr := time.LoadLocation(spec.TimeZone)
	if zoneErr != nil || spec.TimeZone == "Local" {
		zone, zoneErr = time.UTC, fmt.Errorf("the time zone %q is unknown: use a name such as Europe/Paris", spec.TimeZone)
	}
	var next rule
	cronErr := fmt.Errorf("the expression %q cannot have TZ or CRON_TZ: give the time zone apart", spec.Cron)
	if !strings.Contains(spec.Cron, "TZ") { // the parser panics on "TZ=UTC" alone
		parsed, err := cron.ParseStandard(strings.TrimSpace(spec.Cron))
		next = func(after time.Time) time.Time { return parsed.Next(after.In(zone)).UTC() }
		if every, ok := parsed.(cron.ConstantDelaySchedule); ok { // the library counts from whenever it is asked
			next = func(after time.Time) time.Time { return after.Truncate(every.Delay).Add(every.Delay).UTC() }
		}
		switch {
		case err != nil:
			cronErr = fmt.Errorf(`the expression %q is not one such as "30 2 * * *" or "@hourly": %w`, spec.Cron, err)
		default:
			cronErr = fault.If(next(time.Unix(0, 0)).IsZero(), "the expression %q names a day that does not exist", spec.Cron)
		}
	}
	return next, errors.Join(cronErr, zoneErr,
		fault.If(spec.Name == "", "its name is empty"),
		fault.If(spec.Keep < 0 || spec.Keep > maxKeep, "Keep: %d is not between 0 and %d", spec.Keep, maxKeep),
		fault.If(spec.StartingDeadline < 0, "StartingDeadline: %s is negative", spec.StartingDeadline),
	)
}

// advance adds the run that is due, if one is. A new rule counts from now, so that it makes up no past.
func advance(record journal.Schedule, spec Spec, next rule, now time.Time) journal.Schedule {
	if text := strings.TrimSpace(spec.Cron + " " + spec.TimeZone); record.Rule != text {
		record.Rule, record.Since = text, now.UTC().Truncate(time.Second)
	}
	due := latest(next, record.Since, now)
	tooLate := spec.StartingDeadline > 0 && now.Sub(due) > spec.StartingDeadline
	if !due.IsZero() && !tooLate {
		record.Since, record.Runs = due, append(slices.Clip(record.Runs), due)
	}
	record.Runs = record.Runs[max(len(record.Runs)-cmp.Or(spec.Keep, 1), 0):]
	return record
}

// latest returns the last run time after since that is not after now, or the zero time. It looks
// back from now in ever larger steps, so that a year's outage costs no walk through every minute.
func latest(next rule, since, now time.Time) (found time.Time) {
	for window := time.Minute; ; window *= 2 {
		from, isLast := now.Add(-window), now.Sub(since)/2 <= window
		if isLast {
			from = since
		}
		for t := next(from); !t.IsZero() && !t.After(now); t = next(t) {
			found = t
		}
		if isLast || !found.IsZero() {
			return found
		}
	}
}
