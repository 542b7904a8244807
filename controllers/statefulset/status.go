package statefulset

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/controllers/internal/history"
	"github.com/formation-sdk/formation/controllers/internal/stuck"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

func fillStatus(ctx context.Context, owner *appsv1.StatefulSet, view formation.View, report formation.Report) error {
	now := metav1.NewTime(view.Now()).Rfc3339Copy()
	cause, awaited, isStuck := stuck.Cause(view, report)
	h, err := history.ForStatus(ctx, view, report)
	if err != nil {
		return err
	}
	// A pass that did not reach the pods has no counts, and has not observed this generation.
	if pods := workload.PodsIn(report); pods != nil && h != nil {
		set, err := read(owner)
		if err != nil {
			return err
		}
		slots := pods.Slots
		set.count(set.revisionsIn(h), slots)
		set.trackRecreate(slots, now)
		if awaited != nil && set.needsManualDelete(slots, *awaited) {
			cause.Message += "; it is outdated, but is replaced only once it is ready: delete it, or annotate the set with " + RecoverKey + "=true"
		}
	}
	if !isStuck || owner.DeletionTimestamp != nil {
		removeCondition(owner, stuck.Condition)
		return nil
	}
	setCondition(owner, appsv1.StatefulSetCondition{
		Type: stuck.Condition, Status: corev1.ConditionTrue, Reason: cause.Reason, Message: cause.Message, LastTransitionTime: now,
	})
	return nil
}

// count fills in the status's revisions and pod counts.
func (s statefulSet) count(r revisions, slots []formation.Slot) {
	s.Status = appsv1.StatefulSetStatus{
		ObservedGeneration: s.Generation, Conditions: s.Status.Conditions,
		CurrentRevision: r.current.Name, UpdateRevision: r.Update.Name, CollisionCount: &r.Collisions,
	}
	for _, slot := range slots {
		for _, pod := range slot.Instances {
			workload.Tally(&s.Status.Replicas, true)
			workload.Tally(&s.Status.ReadyReplicas, pod.State == status.Ready)
			workload.Tally(&s.Status.AvailableReplicas, pod.Available)
			workload.Tally(&s.Status.CurrentReplicas, !pod.Terminating && pod.Revision == r.current.Name)
			workload.Tally(&s.Status.UpdatedReplicas, !pod.Terminating && pod.Revision == r.Update.Name)
		}
	}
	if all := int32(s.replicas); s.Status.Replicas == all && s.Status.UpdatedReplicas == all && s.Status.AvailableReplicas == all {
		s.Status.CurrentRevision, s.Status.CurrentReplicas = s.Status.UpdateRevision, all
	}
}

// needsManualDelete reports whether an ordered rollout waits for an outdated pod that only [RecoverKey] would let it replace.
func (s statefulSet) needsManualDelete(slots []formation.Slot, pod formation.Instance) bool {
	return s.Spec.PodManagementPolicy != appsv1.ParallelPodManagement && !s.recovers() && !pod.Terminating && pod.State == status.Waiting &&
		slices.ContainsFunc(slots, func(slot formation.Slot) bool { return slot.Key == pod.Key && slot.Outdated(pod) })
}

// trackRecreate keeps the condition Progressing, which only the strategy Recreate has.
func (s statefulSet) trackRecreate(slots []formation.Slot, now metav1.Time) {
	if s.Spec.UpdateStrategy.Type != appsv1.RecreateStatefulSetStrategyType {
		s.Status.Conditions = slices.DeleteFunc(s.Status.Conditions, func(c appsv1.StatefulSetCondition) bool { return c.Reason == "RecreateInProgress" })
		return
	}
	outdated := slices.ContainsFunc(slots, func(slot formation.Slot) bool {
		return slices.ContainsFunc(slot.Instances, func(pod formation.Instance) bool { return pod.Revision != s.Status.UpdateRevision })
	})
	progressing := appsv1.StatefulSetCondition{Type: appsv1.StatefulSetProgressing, LastTransitionTime: now}
	switch {
	case outdated:
		progressing.Status, progressing.Reason, progressing.Message = corev1.ConditionTrue, "RecreateInProgress", "The outdated pods go before new ones are made"
	case findCondition(s.StatefulSet, progressing.Type) >= 0 && s.Status.CurrentRevision == s.Status.UpdateRevision:
		progressing.Status, progressing.Reason, progressing.Message = corev1.ConditionFalse, "RecreateCompleted", "Every pod has been made anew"
	default:
		return
	}
	setCondition(s.StatefulSet, progressing)
}

func findCondition(set *appsv1.StatefulSet, conditionType appsv1.StatefulSetConditionType) int {
	return slices.IndexFunc(set.Status.Conditions, func(c appsv1.StatefulSetCondition) bool { return c.Type == conditionType })
}

func setCondition(set *appsv1.StatefulSet, condition appsv1.StatefulSetCondition) {
	i := findCondition(set, condition.Type)
	if i < 0 {
		set.Status.Conditions = append(set.Status.Conditions, condition)
		return
	}
	if old := set.Status.Conditions[i]; old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	set.Status.Conditions[i] = condition
}

func removeCondition(set *appsv1.StatefulSet, conditionType appsv1.StatefulSetConditionType) {
	if i := findCondition(set, conditionType); i >= 0 {
		set.Status.Conditions = slices.Delete(set.Status.Conditions, i, i+1)
	}
}
