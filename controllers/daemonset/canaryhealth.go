package daemonset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/status"
)

// maxEnded bounds what a canary whose pods keep ending adds to status.
const maxEnded = 200

// noteRestarts keeps the first and the latest in status, as a pod shows only its containers' last.
func (t *trial) noteRestarts() {
	state, prior := t.state, t.state.PriorRestarts
	state.PriorRestarts = nil
	for _, pod := range t.pods {
		if count, known := prior[pod.Name]; pod.CreationTimestamp.Before(&state.Since) {
			if state.PriorRestarts == nil {
				state.PriorRestarts = map[string]int32{}
			}
			if state.PriorRestarts[pod.Name] = count; !known {
				state.PriorRestarts[pod.Name] = mostRestarted(pod).RestartCount
			}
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

// failure returns why the canary fails by itself, or nil.
func (t *trial) failure() *v1alpha1.CanaryVerdict {
	rules, state := t.spec.AutoFail, t.state
	if !ptr.Deref(rules.Enabled, true) {
		return nil
	}
	if verdict := t.restartedOver("autoFail", ptr.Deref(rules.MaxRestarts, 5)); verdict != nil {
		return verdict
	}
	if limit := rules.MaxRestartsDuration; limit != nil && state.FirstRestart != nil && state.LastRestart != nil &&
		state.LastRestart.Sub(state.FirstRestart.Time) > limit.Duration {
		return verdict("RestartsTimeoutExceeded", "its containers have kept restarting for longer than autoFail.maxRestartsDuration, %s", limit.Duration)
	}
	// If the controller was away while both deadlines passed, the earlier one counts.
	dueFirst := state.Paused == nil && state.PromoteAt.Before(state.FailAt)
	if state.FailAt != nil && t.view.Reached(state.FailAt.Time) && (!dueFirst || !t.passed()) {
		return verdict("TimeoutExceeded", "it was not promoted within autoFail.canaryTimeout, %s", rules.CanaryTimeout.Duration)
	}
	return nil
}

// trouble returns why the canary pauses by itself, or nil.
func (t *trial) trouble() *v1alpha1.CanaryVerdict {
	rules := t.spec.AutoPause
	if !ptr.Deref(rules.Enabled, true) {
		return nil
	}
	if t.state.Refused != "" {
		return verdict(status.ReasonFailedCreate, "%s", t.state.Refused)
	}
	for _, pod := range t.pods {
		if verdict := t.notStarting(pod); verdict != nil {
			return verdict
		}
	}
	return t.restartedOver("autoPause", ptr.Deref(rules.MaxRestarts, 2))
}

func (t *trial) restartedOver(rule string, limit int32) *v1alpha1.CanaryVerdict {
	for _, pod := range t.pods {
		ends := 0
		for _, entry := range t.state.EndedPods {
			ends += one(strings.HasPrefix(entry, nodeOf(pod)+"/"))
		}
		if workload.Ended(pod) && ends > int(limit) {
			reason := cmp.Or(pod.Status.Reason, status.ReasonPodEnded)
			return verdict(reason, "its pods on node %s have ended more than %s.maxRestarts, %d, times (%s)", nodeOf(pod), rule, limit, reason)
		}
		if most := mostRestarted(pod); most.RestartCount-t.state.PriorRestarts[pod.Name] > limit {
			reason := cmp.Or(ptr.Deref(most.LastTerminationState.Terminated, corev1.ContainerStateTerminated{}).Reason, "Unknown")
			return verdict(reason, "container %q of pod %s on node %s has restarted more than %s.maxRestarts, %d, times (%s)",
				most.Name, pod.Name, nodeOf(pod), rule, limit, reason)
		}
	}
	return nil
}

func (t *trial) notStarting(pod *corev1.Pod) *v1alpha1.CanaryVerdict {
	patience := t.spec.AutoPause.MaxSlowStartDuration
	overdue := func(d time.Duration) bool {
		return pod.Status.StartTime != nil && t.view.Reached(after(pod.Status.StartTime.Time, d).Time)
	}
	containers := containersOf(pod)
	waitsFor := func(matches func(reason string) bool) int {
		return slices.IndexFunc(containers, func(c corev1.ContainerStatus) bool { return c.State.Waiting != nil && matches(c.State.Waiting.Reason) })
	}
	if i := waitsFor(cannotStart); i >= 0 && (patience == nil || overdue(patience.Duration)) {
		reason := containers[i].State.Waiting.Reason
		return verdict(reason, "container %q of pod %s on node %s cannot start (%s)", containers[i].Name, pod.Name, nodeOf(pod), reason)
	}
	if i := waitsFor(func(reason string) bool { return reason == "ContainerCreating" }); i >= 0 && patience != nil && overdue(patience.Duration) {
		return verdict("SlowStartTimeoutExceeded", "container %q of pod %s on node %s was not created within autoPause.maxSlowStartDuration, %s",
			containers[i].Name, pod.Name, nodeOf(pod), patience.Duration)
	}
	return nil
}

// cannotStart is false of CrashLoopBackOff, which the restart counts catch.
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
