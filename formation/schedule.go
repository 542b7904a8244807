package formation

import (
	"time"

	"github.com/formation-sdk/formation/formation/internal/schedule"
)

// A Schedule yields run times, of which Build makes children such as Jobs. See [View.Runs].
type Schedule struct {
	// Name tells an owner's schedules apart.
	Name string
	// Cron is an expression as a CronJob has it, such as "30 2 * * *" or "@hourly".
	Cron string
	// TimeZone is a name such as "Europe/Paris". The default is UTC. A time that the change to
	// summer time skips has no run, and one that comes twice in autumn has two.
	TimeZone string
	// Keep is how many of the latest runs are returned, up to 1,000. The default is 1.
	Keep int
	// StartingDeadline, if set, is how late a missed run may still be made.
	StartingDeadline time.Duration
}

// Runs returns the latest times at which a schedule was due, in UTC and oldest first, and wakes the
// owner at the next. Name a child after each, and those of older runs are pruned.
//
// The owner's annotations record each time before anything is written for it. So a schedule begins when
// Build first asks about it, and neither a new expression nor a restore makes up runs in the past. Of
// the runs that were missed while the operator was down, only the last is made.
//
// A mistake in the schedule is reported with those in the formation.
func (v View) Runs(s Schedule) []time.Time {
	if v.pass == nil {
		return nil
	}
	return v.current().schedules.Runs(schedule.Spec(s))
}
