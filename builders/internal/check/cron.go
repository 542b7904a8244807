package check

import (
	"strings"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
)

func cronJob(p Problems, spec *batchv1.CronJobSpec) {
	OneOf(p, "concurrencyPolicy", spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	schedule(p, spec.Schedule)
}

// schedule uses the API server's own parser, so the two accept the same schedules.
func schedule(p Problems, text string) {
	// The server refuses a time zone here. This comes first, as the parser panics on "TZ=UTC" alone.
	if strings.Contains(text, "TZ") {
		p.Addf("schedule %q cannot have TZ or CRON_TZ: set spec.timeZone in Edit", text)
		return
	}
	if _, err := cron.ParseStandard(text); err != nil {
		p.Addf(`schedule %q: %w: write the minute, hour, day of the month, month and day of the week, as in "30 2 * * *", or @hourly, @daily or "@every 1h30m"`, text, err)
	}
}
