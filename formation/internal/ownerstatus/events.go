package ownerstatus

import (
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/status"
)

// Announce logs and counts the outcome of a pass, and emits an event for a new stall and for each
// of the author's events that is new. ShownInStatus is set if the owner's status says the same.
func (r Reporter) Announce(s *member.Summary, events []member.Event, shownInStatus bool) {
	env, m := r.Env, r.Memory
	// A first pass that writes nothing follows a restart, so all this has been said before.
	saidBefore := !m.lastHealth.IsSet() && !env.Write.Wrote() && shownInStatus
	quiet, changed := r.Paused || saidBefore, s.Health != m.lastHealth
	m.lastHealth = s.Health
	env.Metrics.Move(&m.State, env.Owner.ID.Key, s.State, s.Reason)
	if changed {
		env.Log.V(1).Info("Status changed", "state", s.State, "reason", s.Reason, "message", s.Message)
	}
	if changed && s.IsFailed() {
		env.Log.Error(errors.New(s.Message), "Stalled", "reason", s.Reason)
		if !quiet && !isRefusedMember(s) {
			env.Emit(member.Event{Type: corev1.EventTypeWarning, Reason: s.Reason, Message: s.Message})
		}
	}
	if !s.ReachedMembers() {
		return
	}
	for _, event := range events {
		if !quiet && !slices.Contains(m.lastEvents, event) && env.EventLimits.Allow(event.Reason, env.Wake.Now()) {
			event.Message = env.Secrets.Redact(event.Message)
			env.Emit(event)
		}
	}
	m.lastEvents = events
}

// isRefusedMember reports whether a stall is a refused write to a member of a Set, which has had its own event.
func isRefusedMember(s *member.Summary) bool {
	action, isRefusal := strings.CutPrefix(s.Reason, status.ReasonFailed)
	return isRefusal && action != "" && slices.ContainsFunc(s.Results, func(r member.Result) bool {
		return r.Counts != nil && r.Health.Reason == s.Reason
	})
}
