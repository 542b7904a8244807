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

// longestStart is for how long a pod may be unbound before it is stuck, and for how long
// one that is not ready counts as starting.
const longestStart = 10 * time.Minute

// setBudget works out the rolling update's limits, and which stuck nodes they overlook.
func (e *extended) setBudget() error {
	const field = "spec.strategy.rollingUpdate."
	f, spec := e.fleet, e.Spec.Strategy.RollingUpdate
	var (
		nodes               = f.running()
		tolerated, increase int
		errs                [4]error
	)
	f.unavailable, errs[0] = share(field+"maxUnavailable", spec.MaxUnavailable, nodes)
	f.surge, errs[1] = share(field+"maxSurge", spec.MaxSurge, nodes)
	tolerated, errs[2] = share(field+"maxPodSchedulerFailure", spec.MaxPodSchedulerFailure, nodes)
	increase, errs[3] = share(field+"slowStartAdditiveIncrease", spec.SlowStartAdditiveIncrease, nodes)

	starting, unfinished := 0, false
	e.next.IgnoredUnresponsiveNodes = 0
	for _, p := range f.places {
		switch upToDate := f.upToDate(p); {
		case p.canary:
		case p.standing == aside:
			e.next.IgnoredUnresponsiveNodes++
			p.excused = !p.tried(upToDate)
		case p.class != run:
		case p.standing == charged && slices.ContainsFunc(p.pods, e.stuck):
			e.next.IgnoredUnresponsiveNodes++
			if tolerated--; tolerated >= 0 {
				p.standing, p.excused = aside, true
			}
		default:
			starting += one(!p.down() && slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return upToDate(pod) && e.starting(pod) }))
			unfinished = unfinished || !slices.ContainsFunc(p.pods, upToDate)
		}
	}
	f.starts = max(e.slowStart(max(increase, 1), unfinished)-starting, 0)
	return errors.Join(errs[:]...)
}

// slowStart returns how many pods may be starting at once. It is asked again at the next
// step only if some node is waiting.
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

// starting is false of a pod that is known not to be on its way, or one such node would hold up all the others.
func (e *extended) starting(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !workload.Ready(pod) && !workload.Ended(pod) && !unschedulable(pod) &&
		mostRestarted(pod).RestartCount == 0 && !e.view.Reached(pod.CreationTimestamp.Add(longestStart))
}

// stuck is true of a pod that the scheduler does not bind, or that is a whole grace period late in going.
func (e *extended) stuck(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp == nil {
		return pod.Spec.NodeName == "" && e.view.Reached(pod.CreationTimestamp.Add(longestStart))
	}
	grace := ptr.Deref(cmp.Or(pod.DeletionGracePeriodSeconds, pod.Spec.TerminationGracePeriodSeconds), corev1.DefaultTerminationGracePeriodSeconds)
	return e.view.Reached(after(pod.DeletionTimestamp.Time, time.Duration(grace)*time.Second).Time)
}
