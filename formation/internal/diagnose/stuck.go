package diagnose

import (
	"context"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
)

// stuckPod returns the first of a StatefulSet's broken and outdated pods that its rollout is meant to replace, or nil.
// Under OrderedReady the controller waits for such a pod to be ready first, which only the new revision may bring about.
func stuckPod(w workload, broken []*corev1.Pod) (stuck *corev1.Pod) {
	set, ok := w.Object.(*appsv1.StatefulSet)
	if !ok || set.Status.ObservedGeneration != set.Generation || set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement ||
		set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return nil
	}
	partition := ptr.Deref(ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	first, lowest := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start+partition), 0
	for _, pod := range broken {
		ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, set.Name+"-"))
		if err == nil && ordinal >= first && (stuck == nil || ordinal < lowest) {
			stuck, lowest = pod, ordinal
		}
	}
	return stuck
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
