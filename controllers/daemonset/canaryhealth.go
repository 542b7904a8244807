package daemonset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/status"
)

// maxEnded bounds the list of ended pods in a canary's status.
const maxEnded = 200

// recordRestarts keeps in status what the pods would forget: the times of the first and the latest
// restart, the pods that have ended, and the restart counts of pods that are older than the canary.
func (c *canaryRun) recordRestarts() {
	state, prior := c.state, c.state.PriorRestarts
	state.PriorRestarts = nil
	for _, pod := range c.pods {
		if count, known := prior[pod.Name]; pod.CreationTimestamp.Before(&state.Since) {
			if state.PriorRestarts == nil {
				state.PriorRestarts = map[string]int32{}
			}
			if !known {
				count = mostRestarted(pod).RestartCount
			}
			state.PriorRestarts[pod.Name] = count
		}
		if entry := nodeOf(pod) + "/" + pod.Name; workload.Ended(pod) && !slices.Contains(state.EndedPods, entry) {
			state.EndedPods = append(state.EndedPods[max(len(state.EndedPods)-maxEnded+1, 0):], entry)
		}
		for _, container := range containersOf(pod) {
			end := container.LastTerminationState.Terminated
			if container.RestartCount == 0 || end == nil || end.FinishedAt.Before(&state.Since) {
				continue
			}
			if state.FirstRestart == nil || end.FinishedAt.Before(state.FirstRestart) {
				state.FirstRestart = end.FinishedAt.DeepCopy()
			}
			if state.LastRestart == nil || state.LastRestart.Before(&end.FinishedAt) {
				state.LastRestart = end.FinishedAt.DeepCopy()
			}
		}
	}
}

// failVerdict returns why autoFail fails the canary, or nil.
func (c *canaryRun) failVerdict() *v1alpha1.CanaryVerdict {
	rules, state := c.spec.AutoFail, c.state
	if !ptr.Deref(rules.Enabled, true) {
		return nil
	}
	if verdict := c.restartedOver("autoFail", ptr.Deref(rules.MaxRestarts, 5)); verdict != nil {
		return verdict
	}
	if limit := rules.MaxRestartsDuration; limit != nil && state.FirstRestart != nil && state.LastRestart != nil &&
		state.LastRestart.Sub(state.FirstRestart.Time) > limit.Duration {
		return verdict("RestartsTimeoutExceeded", "its containers have kept restarting for longer than autoFail.maxRestartsDuration, %s", limit.Duration)
	}
	if state.FailAt == nil || !c.view.Reached(state.FailAt.Time) {
		return nil
	}
	// If the controller was away while both deadlines passed, the earlier deadline counts. The
	// promotion still needs healthy pods.
	if state.Paused == nil && state.PromoteAt.Before(state.FailAt) {
		c.autoPause()
		if c.promotionDue() {
			return nil
		}
	}
	return verdict("TimeoutExceeded", "it was not promoted within autoFail.canaryTimeout, %s", rules.CanaryTimeout.Duration)
}

// pauseVerdict returns why autoPause pauses the canary, or nil.
func (c *canaryRun) pauseVerdict() *v1alpha1.CanaryVerdict {
	rules := c.spec.AutoPause
	if !ptr.Deref(rules.Enabled, true) {
		return nil
	}
	if c.state.Refused != "" {
		return verdict(status.ReasonFailedCreate, "%s", c.state.Refused)
	}
	for _, pod := range c.pods {
		if verdict := c.notStarting(pod); verdict != nil {
			return verdict
		}
	}
	return c.restartedOver("autoPause", ptr.Deref(rules.MaxRestarts, 2))
}

// restartedOver returns a verdict if a pod has restarted, or a node's pods have ended, more often than a rule's limit.
func (c *canaryRun) restartedOver(rule string, limit int32) *v1alpha1.CanaryVerdict {
	for _, pod := range c.pods {
		ends := 0
		for _, entry := range c.state.EndedPods {
			ends += countIf(strings.HasPrefix(entry, nodeOf(pod)+"/"))
		}
		if workload.Ended(pod) && ends > int(limit) {
			reason := cmp.Or(pod.Status.Reason, status.ReasonPodEnded)
			return verdict(reason, "its pods on node %s have ended more than %s.maxRestarts, %d, times (%s)", nodeOf(pod), rule, limit, reason)
		}
		if most := mostRestarted(pod); most.RestartCount-c.state.PriorRestarts[pod.Name] > limit {
			reason := cmp.Or(ptr.Deref(most.LastTerminationState.Terminated, corev1.ContainerStateTerminated{}).Reason, "Unknown")
			return verdict(reason, "container %q of pod %s on node %s has restarted more than %s.maxRestarts, %d, times (%s)",
				most.Name, pod.Name, nodeOf(pod), rule, limit, reason)
		}
	}
	return nil
}

// notStarting returns a verdict if a container of the pod cannot start, or takes too long to be created.
func (c *canaryRun) notStarting(pod *corev1.Pod) *v1alpha1.CanaryVerdict {
	slowStartLimit := c.spec.AutoPause.MaxSlowStartDuration
	overdue := func() bool {
		return slowStartLimit != nil && pod.Status.StartTime != nil && c.view.Reached(deadlineAfter(pod.Status.StartTime.Time, slowStartLimit.Duration).Time)
	}
	outOfTime := func() bool { return slowStartLimit == nil || overdue() }
	containers := containersOf(pod)
	waitsFor := func(matches func(reason string) bool) int {
		return slices.IndexFunc(containers, func(s corev1.ContainerStatus) bool { return s.State.Waiting != nil && matches(s.State.Waiting.Reason) })
	}
	if i := waitsFor(cannotStart); i >= 0 && outOfTime() {
		reason := containers[i].State.Waiting.Reason
		return verdict(reason, "container %q of pod %s on node %s cannot start (%s)", containers[i].Name, pod.Name, nodeOf(pod), reason)
	}
	if i := waitsFor(func(reason string) bool { return reason == "ContainerCreating" }); i >= 0 && overdue() {
		return verdict("SlowStartTimeoutExceeded", "container %q of pod %s on node %s was not created within autoPause.maxSlowStartDuration, %s",
			containers[i].Name, pod.Name, nodeOf(pod), slowStartLimit.Duration)
	}
	return nil
}

// cannotStart reports whether a waiting container's reason is a failure to start. CrashLoopBackOff
// is left to the restart limits.
func cannotStart(reason string) bool {
	switch reason {
	case "ErrImagePull", "ImagePullBackOff", "ImageInspectError", "ErrImageNeverPull", "RegistryUnavailable", "InvalidImageName",
		"CreateContainerConfigError", "CreateContainerError", "PreCreateHookError", "PreStartHookError", "PostStartHookError":
		return true
	}
	return false
}

func verdict(reason, format string, args ...any) *v1alpha1.CanaryVerdict {
	return &v1alpha1.CanaryVerdict{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
