package collaset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

// serves is true of a pod that is ready, and is neither drained nor waiting for its traffic.
func serves(pod *corev1.Pod) bool { return assess(pod).State == status.Ready }

func (c *collaSet) available(pod *corev1.Pod) bool {
	instance := assess(pod)
	return instance.State == status.Ready && (c.Spec.MinReadySeconds == 0 || c.view.Reached(instance.Since.Add(seconds(c.Spec.MinReadySeconds))))
}

// assess returns a pod's health, which says whom it waits for.
func assess(pod *corev1.Pod) formation.Instance {
	instance := resources.PodInstance(pod, "", "")
	instance.Updating = false // ours are made while it is drained, and others' are no part of a rollout
	switch untroubled := instance.State == status.Ready || instance.Reason == status.ReasonPodNotReady; {
	case !untroubled:
	case has(pod, lifecycle.DrainingKey):
		instance.Health, instance.Since = drainHealth(pod), drainingSince(pod)
	case gateOf(pod) != corev1.ConditionTrue && has(pod, lifecycle.StayOfflineKey):
		instance.Health = formation.Waiting("StayOffline", "its label %s keeps it out of service", lifecycle.StayOfflineKey)
	case instance.State != status.Ready:
	case gateOf(pod) != corev1.ConditionTrue:
		instance.Health = formation.Waiting(status.ReasonPodNotReady, "waiting for its gate to be opened")
	default:
		if health := trafficHealth(pod); health.State != "" {
			instance.Health = health
		}
	}
	return instance
}

func drainingSince(pod *corev1.Pod) time.Time {
	nanoseconds, _ := strconv.ParseInt(pod.Labels[lifecycle.DrainingKey], 10, 64) // one that is not a time is stamped again
	return time.Unix(0, nanoseconds)
}

func drainHealth(pod *corev1.Pod) formation.Health {
	switch holders, container := holders(pod), restarting(pod); {
	case holders != "":
		return formation.Waiting("Draining", "it is held by %s", holders)
	case container != "":
		return formation.Waiting("Draining", "waiting for container %q to restart", container)
	case !has(pod, lifecycle.OperateKey):
		return formation.Waiting("Draining", "waiting for its kubelet to report it unready")
	}
	return formation.Waiting("Draining", "it is out of service for its %s", ownOperation(pod).kind)
}

// holders names the other controllers that a pod in a drain is waiting for.
func holders(pod *corev1.Pod) string {
	if protectors := lifecycle.Protectors(pod); len(protectors) > 0 {
		return "the finalizer " + strings.Join(protectors, " and ")
	}
	var others []string
	operations := lifecycle.Operations(pod)
	for _, id := range slices.Sorted(maps.Keys(operations)) {
		if id != ownID && has(pod, lifecycle.OperateKey) && pod.DeletionTimestamp == nil {
			others = append(others, fmt.Sprintf("the operation %s (%s)", id, operations[id]))
		}
	}
	return strings.Join(others, " and ")
}

func trafficHealth(pod *corev1.Pod) formation.Health {
	expected, err := lifecycle.Expected(pod)
	if err != nil {
		return formation.Waiting("InvalidAnnotation", "its annotation %s is not the JSON that is expected", lifecycle.ExpectedKey)
	}
	for _, who := range slices.Sorted(maps.Keys(expected)) {
		if !slices.Contains(pod.Finalizers, expected[who]) {
			return formation.Waiting("AwaitingTraffic", "waiting for %s to add the finalizer %s", who, expected[who])
		}
	}
	return formation.Health{}
}
