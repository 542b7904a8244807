// Package stuck decides when a built-in workload gets the one condition of ours.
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

// patience is for how long a pod may be starting, or overdue in stopping, unremarked.
const patience = 10 * time.Second

// Cause returns what the workload is stuck on, with the member that it is about if there
// is one. If it is not stuck yet but may become so, the owner is woken then.
func Cause(view formation.View, report formation.Report) (cause formation.Health, member *formation.Instance, stuck bool) {
	if report.State == status.Failed || len(report.Steps) == 0 {
		return report.Health, nil, !report.Ready() && report.Reason != "Terminating"
	}
	if !report.Ready() && report.Reason != "Terminating" && !slices.ContainsFunc(report.Steps, func(s formation.Step) bool { return s.Reason == report.Reason }) {
		return report.Health, nil, true // the formation itself awaits it
	}
	for _, step := range report.Steps {
		member = cmp.Or(step.Set, &formation.SetReport{}).Awaited
		switch step.Reason {
		case "", "Gone", "Gated", "Queued", "Progressing", "MinReady":
		case "PodNotReady", "Unschedulable", "Terminating": // every pod passes through these
			if member == nil || view.Reached(member.Since.Add(patience)) {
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
