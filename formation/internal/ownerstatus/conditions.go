package ownerstatus

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/status"
)

// maxConditionMessage is half of what a CRD allows.
const maxConditionMessage = 16 << 10

func (r Reporter) now() metav1.Time { return metav1.NewTime(r.Env.Wake.Now()).Rfc3339Copy() }

// fill sets the engine's part of a status, which is the owner's.
func (r Reporter) fill(owner client.Object, into *status.FormationStatus, s *member.Summary) {
	// A pass that did not reach the members must not lose what is recorded of them.
	if before := into.Resources; s.ReachedMembers() {
		into.Resources = nil
		into.Resources = bounded(resources(before, s, r.now()), before, func() int { return roomIn(owner) })
	}
	into.ObservedGeneration = r.Env.Owner.GetGeneration()
	s.Health = r.Memory.outdated.report(s.Health, into, r.Env.Owner.GVK.Kind)
	s.Health = r.stallIfOverdue(s.Health, into)
	r.fillConditions(into, s.Health)
}

// stallIfOverdue is given the new resources, and the conditions from before the pass. It goes by
// those alone, so a restart of the operator neither ends the stall nor starts the wait again.
func (r Reporter) stallIfOverdue(h health.Health, s *status.FormationStatus) health.Health {
	isOnPurpose := r.Paused || h.Reason == status.ReasonFrozen
	if r.StallAfter == 0 || h.IsReady() || h.IsFailed() || isOnPurpose {
		return h
	}
	var progressed time.Time
	for _, entry := range s.Resources {
		if entry != nil && entry.LastUpdate.After(progressed) {
			progressed = entry.LastUpdate.Time
		}
	}
	overdue := health.Failed(status.ReasonNoProgress, "no progress for %s: %s", r.StallAfter, h.Message)
	stalled := meta.FindStatusCondition(s.Conditions, status.ConditionStalled)
	wasOverdue := stalled != nil && stalled.Reason == status.ReasonNoProgress && stalled.ObservedGeneration == r.Env.Owner.GetGeneration()
	if wasOverdue && progressed.Before(stalled.LastTransitionTime.Time) {
		return overdue
	}
	began := r.now().Time
	if waiting := meta.FindStatusCondition(s.Conditions, status.ConditionReconciling); waiting != nil && waiting.Status == metav1.ConditionTrue {
		began = waiting.LastTransitionTime.Time
	}
	if progressed.After(began) {
		began = progressed
	}
	if r.Env.Wake.Reached(began.Add(r.StallAfter)) {
		return overdue
	}
	return h
}

func (r Reporter) fillConditions(into *status.FormationStatus, h health.Health) {
	into.ObservedGeneration = r.Env.Owner.GetGeneration()
	message := health.Shorten(h.Message, maxConditionMessage)
	set := func(conditionType string, holds bool, reasonIfNot, messageIfNot string) {
		c := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionTrue, Reason: h.Reason, Message: message,
			ObservedGeneration: into.ObservedGeneration, LastTransitionTime: r.now(),
		}
		if !holds {
			c.Status, c.Reason, c.Message = metav1.ConditionFalse, reasonIfNot, messageIfNot
		}
		meta.SetStatusCondition(&into.Conditions, c)
	}
	whyIdle, paused := h.Reason, r.Paused && !r.Deleting
	if paused {
		whyIdle = status.ReasonPaused
	}
	set(status.ConditionReady, h.IsReady(), h.Reason, message)
	set(status.ConditionReconciling, h.State == status.Waiting && !paused, whyIdle, "")
	set(status.ConditionStalled, h.IsFailed(), h.Reason, "")
}
