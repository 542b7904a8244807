package diagnose

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
)

// stuckPod returns the pod that a StatefulSet's controller waits for, if it is broken, outdated and runs nothing. Under
// OrderedReady it would have to be ready before it is replaced, which only the new revision may bring about.
func stuckPod(w workload, found survey) *corev1.Pod {
	set, ok := w.Object.(*appsv1.StatefulSet)
	if !ok || set.Status.ObservedGeneration != set.Generation || set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement ||
		set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return nil
	}
	partition := ptr.Deref(ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	start := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	for i := range ptr.Deref(set.Spec.Replicas, 1) {
		switch pod := found.pods[fmt.Sprintf("%s-%d", set.Name, start+i)]; {
		case pod == nil || pod.DeletionTimestamp != nil:
			return nil
		case isReady(pod):
		case i >= partition && slices.Contains(found.broken, pod.Name) && !runsAnything(pod):
			return pod
		default:
			return nil
		}
	}
	return nil
}

// runsAnything is true of a database that replays its log after a crash, or that serves beside a broken sidecar.
func runsAnything(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
		return s.State.Running != nil
	})
}

// Unstick deletes the pod that a look in this pass has found to hold up a rollout for good, if allowed. A failure is
// only logged: the status names the pod, and the next look finds it again.
func (s *Source) Unstick(ctx context.Context, env *member.Env, m *Memory, allowed bool) {
	pod := m.stuck
	if m.stuck = nil; pod == nil || !allowed {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch id, err := object.IDOf(kinds.Pod, pod), s.deletePod(ctx, pod); {
	case err == nil:
		env.Announce(id, member.Delete)
	case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
		env.Log.Info("Could not delete a broken pod that holds up a rollout", "pod", id.String(), "error", env.Explain.Text(err.Error()))
	}
}
