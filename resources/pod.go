package resources

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

// podHealth is ready once a pod that runs to completion has succeeded, or any other pod is ready.
func podHealth(pod *corev1.Pod) formation.Health {
	runsOnce := pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	current := pod.Status.ObservedGeneration == 0 || pod.Status.ObservedGeneration >= pod.Generation
	switch problem := podProblem(pod); {
	case pod.Status.Phase == corev1.PodSucceeded && pod.Spec.RestartPolicy != corev1.RestartPolicyAlways:
		return formation.Ready()
	case pod.Status.Phase == corev1.PodSucceeded:
		return formation.Failed(status.ReasonPodEnded, "it has ended")
	case problem.State != "":
		return problem
	case runsOnce:
		return formation.Waiting(status.ReasonPodRunning, "waiting for it to complete")
	case current && readyCondition(pod).Status == corev1.ConditionTrue:
		return formation.Ready()
	}
	return podNotReady()
}

// PodInstance describes a pod that is meant to keep running, for a Set's Identify. The key and
// the revision are passed through, and the pod is not changed.
//
// The instance is ready while the pod is Running and has the condition Ready. It has failed once
// the pod has ended, whatever the exit code. Otherwise it waits, with the most specific reason
// that the pod's status gives. Since is the last transition of the Ready condition, or the
// creation time of an unready pod that has none. Updating is true until the kubelet has observed
// the latest spec, which may be before a container has restarted.
func PodInstance(pod *corev1.Pod, key, revision string) formation.Instance {
	condition := readyCondition(pod)
	instance := formation.Instance{Key: key, Revision: revision, Since: condition.LastTransitionTime.Time}
	instance.Updating = pod.Status.ObservedGeneration != 0 && pod.Status.ObservedGeneration < pod.Generation
	switch {
	case pod.Status.Phase == corev1.PodRunning && condition.Status == corev1.ConditionTrue:
		instance.Health = formation.Ready()
		return instance
	case pod.Status.Phase == corev1.PodSucceeded:
		instance.Health = formation.Failed(status.ReasonPodEnded, "it has ended")
	default:
		instance.Health = cmp.Or(podProblem(pod), podNotReady())
	}
	if instance.Since.IsZero() {
		instance.Since = pod.CreationTimestamp.Time
	}
	return instance
}

func podNotReady() formation.Health {
	return formation.Waiting(status.ReasonPodNotReady, "waiting for it to be ready")
}

func readyCondition(pod *corev1.Pod) corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == corev1.PodReady {
			return pod.Status.Conditions[i]
		}
	}
	return corev1.PodCondition{}
}

// podProblem returns what a pod's status shows to be wrong with it, or the zero Health.
func podProblem(pod *corev1.Pod) formation.Health {
	s := &pod.Status
	containers := slices.Concat(s.InitContainerStatuses, s.ContainerStatuses)
	if s.Phase == corev1.PodFailed {
		for _, c := range containers {
			if end := c.State.Terminated; end != nil && end.ExitCode != 0 && s.Reason == "" {
				return formation.Failed(status.ReasonPodFailed, "container %q exited with %d", c.Name, end.ExitCode)
			}
		}
		return formation.Failed(status.ReasonPodFailed, "%s", cmp.Or(s.Message, s.Reason, "it has failed"))
	}
	for _, c := range containers {
		if c.State.Waiting == nil {
			continue
		}
		switch reason := c.State.Waiting.Reason; reason {
		case "", "ContainerCreating", "PodInitializing":
		case "ErrImagePull", "ImagePullBackOff": // the kubelet alternates between the two
			return formation.Waiting(status.ReasonImagePullBackOff, "container %q cannot pull %s", c.Name, c.Image)
		default:
			return formation.Waiting(reason, "container %q is waiting: %s", c.Name, reason)
		}
	}
	for _, c := range s.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return formation.Waiting(status.ReasonUnschedulable, "%s", c.Message)
		}
	}
	return formation.Health{}
}
