package check

import (
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
)

func cronJob(p Problems, spec *batchv1.CronJobSpec) {
	OneOf(p, "concurrencyPolicy", spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	if interval, ok := strings.CutPrefix(spec.Schedule, "@every "); ok {
		if _, err := time.ParseDuration(interval); err != nil {
			p.Addf("schedule %q: %q is not a duration, such as 1h30m", spec.Schedule, interval)
		}
		return
	}
	if strings.HasPrefix(spec.Schedule, "@") {
		Required(p, "schedule", spec.Schedule, "@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
		return
	}
	columns := []cronColumn{
		{"minute", 0, 59, ""},
		{"hour", 0, 23, ""},
		{"day of the month", 1, 31, ""},
		{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
		{"day of the week", 0, 6, "sun mon tue wed thu fri sat"},
	}
	texts := strings.Fields(spec.Schedule)
	if len(texts) != len(columns) {
		p.Addf(`schedule %q needs five fields, as in "30 2 * * *", or a name such as @hourly`, spec.Schedule)
		return
	}
	for i, column := range columns {
		for item := range strings.SplitSeq(texts[i], ",") {
			if !column.accepts(item) {
				p.Addf(`schedule %q: the %s %q is not "*", or a value or range from %d to %d, with an optional /step`,
					spec.Schedule, column.name, item, column.least, column.most)
			}
		}
	}
}

type cronColumn struct {
	name        string
	least, most int
	words       string // for the values from least on
}

func (c cronColumn) accepts(item string) bool {
	span, step, stepped := strings.Cut(item, "/")
	if n, err := strconv.Atoi(step); stepped && (err != nil || n < 1) {
		return false
	}
	if span == "*" || span == "?" {
		return true
	}
	from, to, ranged := strings.Cut(span, "-")
	if !ranged {
		to = from
	}
	return c.least <= c.value(from) && c.value(from) <= c.value(to) && c.value(to) <= c.most
}

// value returns -1 for what is neither a word nor a number.
func (c cronColumn) value(text string) int {
	if i := slices.Index(strings.Fields(c.words), strings.ToLower(text)); i >= 0 {
		return c.least + i
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return -1
}
