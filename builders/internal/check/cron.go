package check

import (
	"slices"
	"strings"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
)

func cronJob(p Problems, spec *batchv1.CronJobSpec) {
	OneOf(p, "concurrencyPolicy", spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	interval, isInterval := strings.CutPrefix(spec.Schedule, "@every ")
	switch {
	case strings.Contains(spec.Schedule, "TZ"): // first, because the parser panics on "TZ=UTC" alone
		p.Addf("schedule %q cannot have TZ or CRON_TZ: set spec.timeZone in Edit", spec.Schedule)
	case isSchedule(spec.Schedule):
	case isInterval:
		p.Addf("schedule %q: %q is not a duration, such as 1h30m", spec.Schedule, interval)
	case strings.HasPrefix(spec.Schedule, "@"):
		Required(p, "schedule", spec.Schedule, "@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
	default:
		wrongCronFields(p, spec.Schedule)
	}
}

// isSchedule uses the API server's own parser, so the two accept the same schedules.
func isSchedule(text string) bool {
	_, err := cron.ParseStandard(text)
	return err == nil
}

// wrongCronFields names what is wrong in a schedule that the parser has refused. The
// parser's error does not name the field, so each item is parsed again by itself.
func wrongCronFields(p Problems, schedule string) {
	fields := []struct{ name, span string }{
		{"minute", "0 to 59"},
		{"hour", "0 to 23"},
		{"day of the month", "1 to 31"},
		{"month", "1 to 12"},
		{"day of the week", "0 to 6"},
	}
	texts := strings.Fields(schedule)
	if len(texts) != len(fields) {
		p.Addf(`schedule %q needs five fields, as in "30 2 * * *", or a name such as @hourly`, schedule)
		return
	}
	for i, field := range fields {
		alone := slices.Repeat([]string{"*"}, len(fields))
		for item := range strings.SplitSeq(texts[i], ",") {
			alone[i] = item
			if item != "" && !isSchedule(strings.Join(alone, " ")) {
				p.Addf(`schedule %q: the %s %q is not "*", or a value or range from %s, with an optional /step`, schedule, field.name, item, field.span)
			}
		}
	}
}
