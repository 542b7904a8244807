package daemonset

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
)

// maxReason bounds what a person's reason for a pause adds to status.
const maxReason = 200

func commandKeys() []string {
	return []string{v1alpha1.CanaryFailKey, v1alpha1.CanaryPromoteKey, v1alpha1.CanaryPauseKey, v1alpha1.CanaryResumeKey}
}

// addresses reports whether a command's value is for the revision. One that can be taken
// back may say "true" instead, for whichever canary is running.
func addresses(key, value, revision string) bool {
	return value == revision || strings.EqualFold(value, "true") && (key == v1alpha1.CanaryPauseKey || key == v1alpha1.CanaryResumeKey)
}

func (t *trial) commanded(key string) bool {
	return addresses(key, t.Annotations[key], t.state.Revision)
}

func (t *trial) obeyPauseAndResume() {
	switch state := t.state; {
	case t.commanded(v1alpha1.CanaryPauseKey) && (state.Paused == nil || t.Annotations[v1alpha1.CanaryPauseReasonKey] != ""):
		reason := t.Annotations[v1alpha1.CanaryPauseReasonKey]
		reason = strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "")
		state.Resumed, state.Paused = false, &v1alpha1.CanaryVerdict{
			Reason: cmp.Or(reason, "Unknown"), Message: strings.TrimSuffix("it was paused by hand: "+reason, ": "), Manual: true,
		}
		t.formation.Event(corev1.EventTypeNormal, "CanaryPaused", state.Revision+" was paused by hand")
	case t.commanded(v1alpha1.CanaryPauseKey):
	case t.commanded(v1alpha1.CanaryResumeKey) && state.Paused != nil:
		state.Resumed, state.Paused = true, nil
		t.formation.Event(corev1.EventTypeNormal, "CanaryResumed", state.Revision+" was resumed, and will not pause by itself again")
	}
}

// consumeCommands removes the commands, once their effect is in status. A revision's name
// comes back with its template, so one that stayed would decide that later canary too.
func (e *extended) consumeCommands() []formation.Resource {
	given := false
	for _, key := range commandKeys() {
		value, found := e.Annotations[key]
		if given = given || found; found && !strings.EqualFold(value, "false") && !e.obeyed(key, value) {
			e.formation.Event(corev1.EventTypeWarning, "CommandIgnored",
				fmt.Sprintf("The annotation %s is removed with no effect: %q is not the revision of a running canary", key, value))
		}
	}
	if !given {
		return nil
	}
	return []formation.Resource{formation.Edit(e.ExtendedDaemonSet, func(set *v1alpha1.ExtendedDaemonSet) {
		for _, key := range append(commandKeys(), v1alpha1.CanaryPauseReasonKey) {
			delete(set.Annotations, key)
		}
	})}
}

// obeyed is true also if an earlier pass has obeyed the command, and failed to remove it.
func (e *extended) obeyed(key, value string) bool {
	switch key {
	case v1alpha1.CanaryFailKey:
		return roleOf(e.next, value) == v1alpha1.RoleCanaryFailed
	case v1alpha1.CanaryPromoteKey:
		return roleOf(e.next, value) == v1alpha1.RoleActive
	}
	return e.next.Canary != nil && addresses(key, value, e.next.Canary.Revision)
}
