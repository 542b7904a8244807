package resources

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/formation"
)

// rollingOut says what is awaited, and not how far it has come: each new message
// would be a write to the owner's status.
func rollingOut(replicas int32) formation.Health {
	pods := fmt.Sprintf("%d pods", replicas)
	switch replicas {
	case 0:
		return waiting("RollingOut", "waiting for its pods to be gone")
	case 1:
		pods = "1 pod"
	}
	return waiting("RollingOut", "waiting for %s to be up to date and available", pods)
}

func deploymentHealth(d *appsv1.Deployment) formation.Health {
	want, s := ptr.Deref(d.Spec.Replicas, 1), d.Status
	switch {
	case s.ObservedGeneration < d.Generation:
		return rollingOut(want) // its conditions are about an earlier generation too
	case s.Replicas == want && s.UpdatedReplicas == want && s.AvailableReplicas >= want:
		return ready()
	case d.Spec.Paused && s.UpdatedReplicas < want:
		return waiting("RolloutPaused", "its rollout is paused")
	}
	health := rollingOut(want)
	for _, c := range s.Conditions {
		switch {
		case c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded":
			return failed(c.Reason, "%s", c.Message)
		case c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue:
			health = waiting(c.Reason, "%s", c.Message)
		}
	}
	return health
}

// statefulSetHealth counts pods, and does not compare the two revision names: under
// OnDelete many clusters never advance currentRevision.
func statefulSetHealth(set *appsv1.StatefulSet) formation.Health {
	want, s := ptr.Deref(set.Spec.Replicas, 1), set.Status
	updated := want
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		updated -= ptr.Deref(rolling.Partition, 0)
	}
	switch {
	case s.ObservedGeneration < set.Generation || s.Replicas != want || s.AvailableReplicas < want:
	case s.UpdatedReplicas >= updated:
		return ready()
	case set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		return awaitingDeletes()
	}
	return rollingOut(want)
}

func daemonSetHealth(set *appsv1.DaemonSet) formation.Health {
	s := set.Status
	switch {
	case s.ObservedGeneration < set.Generation || s.NumberAvailable < s.DesiredNumberScheduled:
	case s.UpdatedNumberScheduled >= s.DesiredNumberScheduled:
		return ready()
	case set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType:
		return awaitingDeletes()
	}
	return waiting("RollingOut", "waiting for an up-to-date and available pod on each of its nodes")
}

func awaitingDeletes() formation.Health {
	return waiting("AwaitingPodDeletion", "its strategy is OnDelete: waiting for its outdated pods to be deleted")
}

func jobHealth(job *batchv1.Job) formation.Health {
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return ready()
		case c.Type == batchv1.JobFailed:
			return failed("JobFailed", "%s: %s", c.Reason, c.Message)
		}
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		return waiting("JobSuspended", "it is suspended")
	}
	return waiting("JobRunning", "waiting for it to complete")
}
