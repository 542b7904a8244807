package daemonset

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/internal/history"
	"github.com/formation-sdk/formation/controllers/internal/stuck"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

func fillNativeStatus(ctx context.Context, owner *appsv1.DaemonSet, view formation.View, report formation.Report) error {
	if owner.DeletionTimestamp != nil {
		return nil
	}
	h, err := history.ForStatus(ctx, view, report)
	if err != nil {
		return err
	}
	// A pass that did not reach the pods has no counts, and has not observed this generation.
	if pods := workload.PodsIn(report); pods != nil && h != nil {
		if err := countNodes(ctx, view, owner, h.Collisions, pods.Slots); err != nil {
			return err
		}
	}

	conditions := &owner.Status.Conditions
	i := slices.IndexFunc(*conditions, func(c appsv1.DaemonSetCondition) bool { return c.Type == stuck.Condition })
	switch cause, _, isStuck := stuck.Cause(view, report); {
	case isStuck && i >= 0:
		(*conditions)[i].Reason, (*conditions)[i].Message = cause.Reason, cause.Message
	case isStuck:
		*conditions = append(*conditions, appsv1.DaemonSetCondition{
			Type: stuck.Condition, Status: corev1.ConditionTrue, Reason: cause.Reason, Message: cause.Message,
			LastTransitionTime: metav1.NewTime(view.Now()).Rfc3339Copy(),
		})
	case i >= 0:
		*conditions = slices.Delete(*conditions, i, i+1)
	}
	return nil
}

// countNodes fills in a native set's counts. It judges each node by its first pod, which during a surge is the old one.
func countNodes(ctx context.Context, view formation.View, s *appsv1.DaemonSet, collisions int32, slots []formation.Slot) error {
	counts := appsv1.DaemonSetStatus{ObservedGeneration: s.Generation, Conditions: s.Status.Conditions, CollisionCount: s.Status.CollisionCount}
	if collisions > 0 {
		counts.CollisionCount = &collisions
	}
	for _, slot := range slots {
		if slot.Surplus {
			err := view.Get(ctx, client.ObjectKey{Name: slot.Key}, &corev1.Node{})
			if client.IgnoreNotFound(err) != nil {
				return err
			}
			workload.Tally(&counts.NumberMisscheduled, err == nil)
			continue
		}
		counts.DesiredNumberScheduled++
		if len(slot.Instances) > 0 {
			first := boundFirst(slot.Instances)[0]
			counts.CurrentNumberScheduled++
			workload.Tally(&counts.NumberReady, first.State == status.Ready)
			workload.Tally(&counts.NumberAvailable, first.Available)
			workload.Tally(&counts.UpdatedNumberScheduled, first.Revision == slot.Revision)
		}
	}
	counts.NumberUnavailable = counts.DesiredNumberScheduled - counts.NumberAvailable
	s.Status = counts
	return nil
}
