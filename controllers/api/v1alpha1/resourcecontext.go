package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ResourceContext is the record of the IDs of the CollaSet of the same name. Only the set writes it.
//
// +kubebuilder:object:root=true
type ResourceContext struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +optional
	Spec ResourceContextSpec `json:"spec,omitzero"`
}

// ResourceContextSpec is what a CollaSet could not tell from its pods.
type ResourceContextSpec struct {
	// Contexts has the IDs that are taken, in order.
	// +optional
	// +listType=atomic
	Contexts []InstanceContext `json:"contexts,omitempty"`

	// Deletions has, for each name in podToDelete, the UID of the one pod that it stands for.
	// That is empty if there was none.
	// +optional
	Deletions map[string]types.UID `json:"deletions,omitempty"`
}

// InstanceContext is one ID.
type InstanceContext struct {
	// ID is the label formation/instance-id of its pod and its claims.
	ID int32 `json:"id"`

	// Revision names the ControllerRevision that its next pod is made from.
	Revision string `json:"revision"`

	// Decorations names the ControllerRevisions of that pod's PodDecorations.
	// +optional
	// +listType=atomic
	Decorations []string `json:"decorations,omitempty"`

	// Role is empty for one of the set's replicas.
	// +optional
	Role InstanceRole `json:"role,omitempty"`

	// Replaces is, for a successor, the ID that it takes over from.
	// +optional
	Replaces *int32 `json:"replaces,omitempty"`

	// New is true until the ID is known to have had a pod.
	// +optional
	New bool `json:"new,omitempty"`

	// Updating is true, in an update that is limited to some pods, until it has had a pod of Revision.
	// +optional
	Updating bool `json:"updating,omitempty"`
}

// InstanceRole is what an ID is to its set.
type InstanceRole string

// The roles.
const (
	// InstanceReplica counts towards replicas.
	InstanceReplica InstanceRole = ""
	// InstanceScalingIn is leaving, unless replicas is raised in time.
	InstanceScalingIn InstanceRole = "ScalingIn"
	// InstanceSpare stands in while others are drained.
	InstanceSpare InstanceRole = "Spare"
	// InstanceUpdateSuccessor replaces a pod that is outdated.
	InstanceUpdateSuccessor InstanceRole = "UpdateSuccessor"
	// InstanceSuccessor replaces a pod that a user has labelled.
	InstanceSuccessor InstanceRole = "Successor"
	// InstanceRetired has been replaced, or is a spare or a successor that is no longer needed.
	InstanceRetired InstanceRole = "Retired"
)

// ResourceContextList is a list of ResourceContexts.
//
// +kubebuilder:object:root=true
type ResourceContextList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ResourceContext `json:"items"`
}
