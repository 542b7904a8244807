// Package stuck decides when a native StatefulSet or DaemonSet gets the condition Stuck,
// which the built-in controllers do not have.
package stuck

import (
	"cmp"
	"slices"
	"time"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

// Condition is the type of the condition. It is not Stalled, which kstatus would read as
// a failure of the whole rollout, and so change what deployment tools do.
const Condition = "Stuck"

// gracePeriod is how long a pod may be starting, or overdue in stopping, before its workload is stuck.
const gracePeriod = 10 * time.Second

// Cause returns what the workload is stuck on, and the member that is the cause if there is
// one. If the workload is not stuck but will be after the grace period, its owner is woken then.
func Cause(view formation.View, report formation.Report) (cause formation.Health, member *formation.Instance, stuck bool) {
	blocked := !report.Ready() && report.Reason != status.ReasonTerminating
	if report.State == status.Failed || len(report.Steps) == 0 {
		return report.Health, nil, blocked
	}
	causedByStep := slices.ContainsFunc(report.Steps, func(s formation.Step) bool { return s.Reason == report.Reason })
	if blocked && !causedByStep { // the cause is from Formation.Await
		return report.Health, nil, true
	}
	for _, step := range report.Steps {
		member = cmp.Or(step.Set, &formation.SetReport{}).Awaited
		switch step.Reason {
		case "", status.ReasonGone, status.ReasonGated, status.ReasonQueued, status.ReasonProgressing, status.ReasonMinReady:
			// These are the normal progress of a rollout.
		case status.ReasonPodNotReady, status.ReasonUnschedulable, status.ReasonTerminating:
			// Healthy pods pass through these too, so only a long stay counts.
			if member == nil || view.Reached(member.Since.Add(gracePeriod)) {
				return step.Health, member, true
			}
		default:
			if step.State != status.Ready {
				return step.Health, member, true
			}
		}
	}
	return formation.Health{}, nil, false
}
