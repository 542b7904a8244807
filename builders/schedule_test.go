package builders_test

import (
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/formation-sdk/formation/builders"
)

func scheduled(schedule string) *builders.CronJobBuilder {
	return builders.CronJob("backup", schedule).WithContainer(builders.Container("backup", "backup:1"))
}

func TestScheduleIsAcceptedExactlyIfTheServerAcceptsIt(t *testing.T) {
	t.Parallel()
	namespace := restrictedNamespace(t)
	for _, schedule := range []string{
		"30 2 * * *", " 30\t2 * * * ", "*/15 9-17 ? JAN-jun mon,Fri", "5/10 * * * *", "+1 * * * *", "1,,2, * * * *", "*-5 * * * *", "0 0 31 2 *",
		"@hourly", "@midnight", "@every 1h30m", "@every -1s",
		"", " ", "* * * *", "0 * * * * *", "60 * * * *", "* * 0 * *", "* * * * 7", "5-1 * * * *", "*/0 * * * *", "1/2/3 * * * *", "* * L * *", "1,@daily * * * *",
		"@Daily", "@reboot", "@every", "@every day", "*/99999999999999999999 * * * *",
		"TZ=UTC 30 2 * * *", "CRON_TZ=UTC @daily", "*-TZ * * * *",
	} {
		job := build[*batchv1.CronJob](t, scheduled("@daily"))
		job.Spec.Schedule = schedule
		theirs := dryRun(t, namespace, job)
		if theirs != nil && !apierrors.IsInvalid(theirs) {
			t.Fatalf("%q: %v", schedule, theirs)
		}
		if _, ours := scheduled(schedule).Create(); (ours == nil) != (theirs == nil) {
			t.Errorf("%q: the builder says %v, and the server %v", schedule, ours, theirs)
		}
	}
}

func TestWrongScheduleNamesTheCauseAndTheWayOut(t *testing.T) {
	const zone = "cannot have TZ or CRON_TZ: set spec.timeZone in Edit"
	for schedule, want := range map[string]string{
		"TZ=UTC":                 `schedule "TZ=UTC" ` + zone,
		"CRON_TZ=":               `schedule "CRON_TZ=" ` + zone,
		"CRON_TZ=UTC 30 2 * * *": zone,
		"0 24 * * *":             `schedule "0 24 * * *": the hour "24" is not "*", or a value or range from 0 to 23, with an optional /step`,
		"0, * * * mon,7":         `schedule "0, * * * mon,7": the day of the week "7" is not "*", or a value or range from 0 to 6, with an optional /step`,
		"0 30 2 * * *":           `needs five fields, as in "30 2 * * *", or a name such as @hourly`,
		"@every day":             `"day" is not a duration, such as 1h30m`,
		"@reboot":                "@hourly",
	} {
		if _, err := scheduled(schedule).Create(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want only %s", schedule, err, want)
		}
	}
}
