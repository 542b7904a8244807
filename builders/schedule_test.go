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
		"", " ", "* * * *", "0 * * * * *", "60 * * * *", "* * 0 * *", "* * * * 7", "5-1 * * * *", "*/0 * * * *", "1/2/3 * * * *", "* * L * *",
		"@Daily", "@reboot", "@every", "@every day", "*/99999999999999999999 * * * *",
		"TZ=UTC 30 2 * * *", "CRON_TZ=UTC @daily", "*-TZ * * * *",
	} {
		job := build[*batchv1.CronJob](t, scheduled("@daily"))
		job.Spec.Schedule = schedule
		theirs := dryRun(t.Context(), namespace, job)
		if theirs != nil && !apierrors.IsInvalid(theirs) {
			t.Fatalf("%q: %v", schedule, theirs)
		}
		if _, ours := scheduled(schedule).Create(); (ours == nil) != (theirs == nil) {
			t.Errorf("%q: the builder says %v, and the server %v", schedule, ours, theirs)
		}
	}
}

func TestWrongScheduleNamesTheCauseAndTheWayOut(t *testing.T) {
	const zone, form = "cannot have TZ or CRON_TZ: set spec.timeZone in Edit", `: write the minute, hour, day of the month, month and day of the week, as in "30 2 * * *"`
	for schedule, want := range map[string]string{
		"TZ=UTC":                 `schedule "TZ=UTC" ` + zone,
		"CRON_TZ=":               `schedule "CRON_TZ=" ` + zone,
		"CRON_TZ=UTC 30 2 * * *": zone,
		"0 24 * * *":             "above maximum (23): 24" + form,
		"0 30 2 * * *":           "expected exactly 5 fields, found 6",
		"@reboot":                "@reboot" + form,
	} {
		if _, err := scheduled(schedule).Create(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", schedule, err, want)
		}
	}
}
