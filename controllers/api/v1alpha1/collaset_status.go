package v1alpha1

import "github.com/formation-sdk/formation/status"

// The conditions that a CollaSet has beside the standard ones.
const (
	// ConditionScale and ConditionUpdate are true while no write for that purpose is failing.
	ConditionScale  = "Scale"
	ConditionUpdate = "Update"
	// ConditionDrainBlocked is there while someone has held a pod out of service for long.
	ConditionDrainBlocked = "DrainBlocked"
	// ConditionCannotShrink is there while a pod's claim is larger than its template.
	ConditionCannotShrink = "CannotShrink"
)

// CollaSetStatus counts pods. Those that are terminating are only in TerminatingReplicas,
// except under PersistentSequence.
type CollaSetStatus struct {
	status.FormationStatus `json:",inline"`

	// CurrentRevision is the last that every instance has been ready at.
	// +optional
	CurrentRevision string `json:"currentRevision,omitempty"`

	// UpdatedRevision is the spec's.
	// +optional
	UpdatedRevision string `json:"updatedRevision,omitempty"`

	// CollisionCount goes into the names of new revisions, and rises when a name is taken.
	// +optional
	CollisionCount int32 `json:"collisionCount,omitempty"`

	// Selector is spec.selector as text, for autoscalers.
	// +optional
	Selector string `json:"selector,omitempty"`

	// Replicas is how many pods there are.
	// +optional
	Replicas int32 `json:"replicas"`

	// TerminatingReplicas is how many are being deleted.
	// +optional
	TerminatingReplicas int32 `json:"terminatingReplicas"`

	// ScheduledReplicas is how many have a node.
	// +optional
	ScheduledReplicas int32 `json:"scheduledReplicas"`

	// ReadyReplicas is how many are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// AvailableReplicas is how many have the label formation/service-available.
	// +optional
	AvailableReplicas int32 `json:"availableReplicas"`

	// UpdatedReplicas is how many run the updated revision, with its claims and the decorations that they are due.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`

	// UpdatedReadyReplicas is how many of those are ready.
	// +optional
	UpdatedReadyReplicas int32 `json:"updatedReadyReplicas"`

	// UpdatedAvailableReplicas is how many of those are available.
	// +optional
	UpdatedAvailableReplicas int32 `json:"updatedAvailableReplicas"`

	// OperatingReplicas is how many the set has announced an update or a deletion on.
	// +optional
	OperatingReplicas int32 `json:"operatingReplicas"`
}
