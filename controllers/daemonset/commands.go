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

// commandKeys returns the annotations with which a person steers a canary.
func commandKeys() []string {
	return []string{v1alpha1.CanaryFailKey, v1alpha1.CanaryPromoteKey, v1alpha1.CanaryPauseKey, v1alpha1.CanaryResumeKey}
}

// commandTargets reports whether a command's value is meant for the revision. A pause or a resume can
// be undone, so it may say "true" for whichever canary is running. The others must name the revision.
func commandTargets(key, value, revision string) bool {
	if value == revision {
		return true
	}
	reversible := key == v1alpha1.CanaryPauseKey || key == v1alpha1.CanaryResumeKey
	return reversible && strings.EqualFold(value, "true")
}

func (c *canaryRun) hasCommand(key string) bool {
	return commandTargets(key, c.Annotations[key], c.state.Revision)
}

func (c *canaryRun) applyPauseAndResume() {
	state, reason := c.state, c.Annotations[v1alpha1.CanaryPauseReasonKey]
	switch {
	case c.hasCommand(v1alpha1.CanaryPauseKey):
		if state.Paused != nil && reason == "" {
			return // keep the reason of the earlier pause
		}
		reason = strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "")
		state.Resumed, state.Paused = false, &v1alpha1.CanaryVerdict{
			Reason: cmp.Or(reason, "Unknown"), Message: strings.TrimSuffix("it was paused by hand: "+reason, ": "), Manual: true,
		}
		c.formation.Event(corev1.EventTypeNormal, "CanaryPaused", state.Revision+" was paused by hand")
	case c.hasCommand(v1alpha1.CanaryResumeKey) && state.Paused != nil:
		state.Resumed, state.Paused = true, nil
		c.formation.Event(corev1.EventTypeNormal, "CanaryResumed", state.Revision+" was resumed, and will not pause by itself again")
	}
}

// consumeCommands returns the edit that removes the commands, which runs once their effect is in status.
// A template that is tried again gets the same revision name, so a command that stayed would decide that canary too.
func (e *extended) consumeCommands() []formation.Resource {
	given := false
	for _, key := range commandKeys() {
		value, found := e.Annotations[key]
		given = given || found
		if found && !strings.EqualFold(value, "false") && !e.commandApplied(key, value) {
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

// commandApplied reports whether a command's effect is in status. That may be from an earlier
// pass, which failed to remove the annotation.
func (e *extended) commandApplied(key, value string) bool {
	switch key {
	case v1alpha1.CanaryFailKey:
		return roleOf(e.next, value) == v1alpha1.RoleCanaryFailed
	case v1alpha1.CanaryPromoteKey:
		return roleOf(e.next, value) == v1alpha1.RoleActive
	}
	return e.next.Canary != nil && commandTargets(key, value, e.next.Canary.Revision)
}
