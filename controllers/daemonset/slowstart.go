package daemonset

import (
	"cmp"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/controllers/internal/workload"
)

// startTimeout is how long a pod may be unscheduled before it is stuck, and how long an unready pod counts as starting.
const startTimeout = 10 * time.Minute

// setBudget computes the rolling update's limits, and ignores as many stuck nodes as maxPodSchedulerFailure allows.
func (e *extended) setBudget() error {
	const field = "spec.strategy.rollingUpdate."
	f, spec := e.fleet, e.Spec.Strategy.RollingUpdate
	var (
		nodes               = f.running()
		tolerated, increase int
		errs                [4]error
	)
	f.unavailable, errs[0] = scaledValue(field+"maxUnavailable", spec.MaxUnavailable, nodes)
	f.surge, errs[1] = scaledValue(field+"maxSurge", spec.MaxSurge, nodes)
	tolerated, errs[2] = scaledValue(field+"maxPodSchedulerFailure", spec.MaxPodSchedulerFailure, nodes)
	increase, errs[3] = scaledValue(field+"slowStartAdditiveIncrease", spec.SlowStartAdditiveIncrease, nodes)

	starting, unfinished := 0, false
	e.next.IgnoredUnresponsiveNodes = 0
	for _, p := range f.plans {
		switch upToDate := f.upToDate(p); {
		case p.isCanary():
		case p.state == nodeIgnored:
			e.next.IgnoredUnresponsiveNodes++
			p.excused = !p.mayHaveCausedOutage(upToDate)
		case p.eligibility != shouldRun:
		case p.state == nodeCounted && slices.ContainsFunc(p.pods, e.stuck):
			e.next.IgnoredUnresponsiveNodes++
			if tolerated > 0 {
				tolerated--
				p.state, p.excused = nodeIgnored, true
			}
		default:
			starting += countIf(!p.down() && slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return upToDate(pod) && e.starting(pod) }))
			unfinished = unfinished || !slices.ContainsFunc(p.pods, upToDate)
		}
	}
	f.starts = max(e.slowStart(max(increase, 1), unfinished)-starting, 0)
	return errors.Join(errs[:]...)
}

// slowStart returns how many pods may be starting at once, which grows by increase in each interval.
// If the rollout is unfinished, the owner is woken when the limit next grows.
func (e *extended) slowStart(increase int, unfinished bool) int {
	spec, since := e.Spec.Strategy.RollingUpdate, e.next.Active.Since
	ceiling, interval := int(cmp.Or(spec.MaxParallelPodCreation, 250)), time.Minute
	if spec.SlowStartIntervalDuration != nil && spec.SlowStartIntervalDuration.Duration > 0 {
		interval = spec.SlowStartIntervalDuration.Duration
	}
	if since == nil {
		return min(increase, ceiling)
	}
	steps := 1 + min(max(e.view.Now().Sub(since.Time), 0)/interval, time.Duration(ceiling))
	limit := int(min(int64(steps)*int64(increase), int64(ceiling)))
	if unfinished && limit < ceiling {
		e.view.Reached(since.Add(steps * interval))
	}
	return limit
}

// starting reports whether a pod is on its way to being ready. A pod that is known to be in trouble
// does not count, or one such node would hold up all the others.
func (e *extended) starting(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !workload.Ready(pod) && !workload.Ended(pod) && !unschedulable(pod) &&
		mostRestarted(pod).RestartCount == 0 && !e.view.Reached(pod.CreationTimestamp.Add(startTimeout))
}

// stuck reports whether a pod has been unscheduled for too long, or is a whole grace period late in terminating.
func (e *extended) stuck(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp == nil {
		return pod.Spec.NodeName == "" && e.view.Reached(pod.CreationTimestamp.Add(startTimeout))
	}
	grace := ptr.Deref(cmp.Or(pod.DeletionGracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds), corev1.DefaultTerminationGracePeriodSeconds)
	return e.view.Reached(deadlineAfter(pod.DeletionTimestamp.Time, time.Duration(grace)*time.Second).Time)
}
