package resources

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

// podHealth waits for a pod that is meant to end until it has, and for any other until it is ready.
func podHealth(pod *corev1.Pod) formation.Health {
	runsOnce := pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	current := pod.Status.ObservedGeneration == 0 || pod.Status.ObservedGeneration >= pod.Generation
	switch trouble := podTrouble(pod); {
	case pod.Status.Phase == corev1.PodSucceeded:
		return ready()
	case trouble.State != "":
		return trouble
	case runsOnce:
		return waiting("PodRunning", "waiting for it to complete")
	case current && readyCondition(pod).Status == corev1.ConditionTrue:
		return ready()
	}
	return podNotReady()
}

// PodInstance returns the health of a pod that is meant to keep running, for a
// Set's Identify. One that has ended has failed, whatever its exit code. It is updating
// until its kubelet has seen its latest spec, which may be before a container has restarted.
func PodInstance(pod *corev1.Pod, key, revision string) formation.Instance {
	condition := readyCondition(pod)
	instance := formation.Instance{Key: key, Revision: revision, Since: condition.LastTransitionTime.Time}
	instance.Updating = pod.Status.ObservedGeneration != 0 && pod.Status.ObservedGeneration < pod.Generation
	switch {
	case pod.Status.Phase == corev1.PodRunning && condition.Status == corev1.ConditionTrue:
		instance.Health = ready()
		return instance
	case pod.Status.Phase == corev1.PodSucceeded:
		instance.Health = failed("PodEnded", "it has ended")
	default:
		instance.Health = cmp.Or(podTrouble(pod), podNotReady())
	}
	if instance.Since.IsZero() {
		instance.Since = pod.CreationTimestamp.Time
	}
	return instance
}

func podNotReady() formation.Health {
	return formation.Health{State: status.Waiting, Reason: "PodNotReady", Message: "waiting for it to be ready"}
}

func readyCondition(pod *corev1.Pod) corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == corev1.PodReady {
			return pod.Status.Conditions[i]
		}
	}
	return corev1.PodCondition{}
}

// podTrouble returns what is known to be wrong with a pod, or the zero Health.
func podTrouble(pod *corev1.Pod) formation.Health {
	s := &pod.Status
	containers := slices.Concat(s.InitContainerStatuses, s.ContainerStatuses)
	if s.Phase == corev1.PodFailed {
		for _, c := range containers {
			if end := c.State.Terminated; end != nil && end.ExitCode != 0 && s.Reason == "" {
				return failed("PodFailed", "container %q exited with %d", c.Name, end.ExitCode)
			}
		}
		return failed("PodFailed", "%s", cmp.Or(s.Message, s.Reason, "it has failed"))
	}
	for _, c := range containers {
		if c.State.Waiting == nil {
			continue
		}
		switch reason := c.State.Waiting.Reason; reason {
		case "", "ContainerCreating", "PodInitializing":
		case "ErrImagePull", "ImagePullBackOff": // the kubelet alternates between the two
			return waiting("ImagePullBackOff", "container %q cannot pull %s", c.Name, c.Image)
		default:
			return waiting(reason, "container %q is waiting: %s", c.Name, reason)
		}
	}
	for _, c := range s.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return waiting(c.Reason, "%s", c.Message)
		}
	}
	return formation.Health{}
}
