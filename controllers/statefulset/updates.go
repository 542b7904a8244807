package statefulset

import (
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/rollout"
)

// slots returns a slot for each ordinal in the range, with the revision of a new pod there.
func (s statefulSet) slots(r revisions, pods map[int]*corev1.Pod) []formation.Slot {
	var (
		boundary  int // new pods before it are made at the current revision
		partition int // pods before it are not replaced
	)
	switch strategy := s.Spec.UpdateStrategy; {
	case strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || !s.knownStrategy():
		partition = s.replicas
	case strategy.Type == appsv1.RecreateStatefulSetStrategyType:
	case strategy.RollingUpdate != nil:
		partition = int(ptr.Deref(strategy.RollingUpdate.Partition, 0))
		boundary = partition
	case s.Spec.PodManagementPolicy == appsv1.ParallelPodManagement || s.recovers():
		// A new pod at the current revision would be outdated and unready, and so be deleted at once.
	case strategy.Type != "":
		// This is status.currentReplicas, which is counted here since status may be a moment behind.
		for _, pod := range pods {
			if revisionOf(pod) == r.current.Name && pod.DeletionTimestamp == nil {
				boundary++
			}
		}
	}

	slots := make([]formation.Slot, s.replicas)
	for i := range slots {
		slots[i] = formation.Slot{Key: strconv.Itoa(s.start + i), Revision: r.Update.Name, Pinned: i < partition}
		replaceable := i >= partition && pods[s.start+i] != nil
		if i < boundary && !replaceable {
			slots[i].Revision = r.current.Name
		}
	}
	return slots
}

func (s statefulSet) knownStrategy() bool {
	switch s.Spec.UpdateStrategy.Type {
	case "", appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType, appsv1.RecreateStatefulSetStrategyType:
		return true
	}
	return false
}

func (s statefulSet) strategy() formation.Strategy {
	if !s.knownStrategy() {
		return formation.StrategyFunc(func([]formation.Slot) formation.Decision { return formation.Decision{} })
	}
	budget, _ := s.maxUnavailable() // read has checked it
	var strategy formation.Strategy = rollout.Ordered{MaxUnavailable: budget, Recover: s.recovers()}
	if s.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
		strategy = rollout.Budgeted{MaxUnavailable: budget}
	}
	if s.Spec.UpdateStrategy.Type == appsv1.RecreateStatefulSetStrategyType {
		return rollout.Recreate{Then: strategy}
	}
	return strategy
}

func (s statefulSet) recovers() bool { return strings.EqualFold(s.Annotations[RecoverKey], "true") }

// maxUnavailable rounds a percentage down, and is at least 1.
func (s statefulSet) maxUnavailable() (int, error) {
	rolling := s.Spec.UpdateStrategy.RollingUpdate
	if rolling == nil || rolling.MaxUnavailable == nil {
		return 1, nil
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, s.replicas, false)
	if err != nil {
		return 0, fmt.Errorf("spec.updateStrategy.rollingUpdate.maxUnavailable: %w", err)
	}
	return max(n, 1), nil
}
