package ownerstatus

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/status"
)

// fill sets the engine's part of a status.
func (r Reporter) fill(into *status.FormationStatus, s *member.Summary) {
	now := metav1.NewTime(r.Env.Wake.Now()).Rfc3339Copy()
	into.ObservedGeneration = r.Env.Owner.GetGeneration()
	set := func(conditionType string, holds bool, reasonIfNot, messageIfNot string) {
		c := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionTrue, Reason: s.Reason, Message: s.Message,
			ObservedGeneration: into.ObservedGeneration, LastTransitionTime: now,
		}
		if !holds {
			c.Status, c.Reason, c.Message = metav1.ConditionFalse, reasonIfNot, messageIfNot
		}
		meta.SetStatusCondition(&into.Conditions, c)
	}
	whyIdle := s.Reason
	if r.Paused {
		whyIdle = status.ReasonPaused
	}
	set(status.ConditionReady, s.IsReady(), s.Reason, s.Message)
	set(status.ConditionReconciling, s.State == status.Waiting && !r.Paused, whyIdle, "")
	set(status.ConditionStalled, s.IsFailed(), s.Reason, "")

	// A pass that did not reach the members must not lose what is recorded of them.
	if s.ReachedMembers() {
		into.Resources = resources(into.Resources, s.Results, now)
	}
}

func resources(before []*status.ResourceStatus, results []member.Result, now metav1.Time) (after []*status.ResourceStatus) {
	previous := make(map[object.ID]*status.ResourceStatus, len(before))
	for _, entry := range before {
		if entry != nil {
			previous[member.IDOf(entry)] = entry
		}
	}
	for _, r := range results {
		over := r.Transient && r.Health.IsReady()
		if over || r.Health.Reason == status.ReasonGone {
			continue
		}
		entry := &status.ResourceStatus{
			Name: r.ID.Key.Name, Namespace: r.ID.Key.Namespace, Type: r.Type, Group: r.ID.Kind.Group, Kind: r.ID.Kind.Kind,
			ConvergeGroup: r.Group, State: r.Health.State, Reason: r.Health.Reason, Message: r.Health.Message,
			Hash: r.Record.Hash, UID: r.Record.UID, Finished: r.Record.Finished, Kept: r.Record.Kept,
			Members: r.Counts, LastUpdate: now,
		}
		if old := previous[r.ID]; old != nil && old.State == entry.State && old.Hash == entry.Hash {
			entry.LastUpdate = old.LastUpdate
		}
		after = append(after, entry)
	}
	return after
}
