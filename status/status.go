// Package status holds what the owner of a formation embeds in its status:
//
//	type WebAppStatus struct {
//		status.FormationStatus `json:",inline"`
//	}
//
//	func (w *WebApp) GetStatus() *status.FormationStatus { return &w.Status.FormationStatus }
//
// The engine then writes that part of the status at the end of each pass, through the status
// subresource, which the owner's CRD must have. Treat it as read-only: besides the conditions,
// it holds what the engine remembers about each child. Conditions of other types are kept.
//
// The package also declares the reasons that conditions and resources can have. It depends
// on apimachinery alone, so API packages that import it stay light.
//
// +kubebuilder:object:generate=true
package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The types of the conditions that the engine keeps on an owner, in the form that kstatus
// and kubectl wait read. All three are present after the first pass, and at most one is
// true. None is true while a paused owner waits for something.
const (
	// ConditionReady is true when the observed generation has rolled out: every child is
	// as wanted and ready, and the formation awaits nothing.
	ConditionReady = "Ready"
	// ConditionReconciling is true while the owner waits for something that can end without
	// anyone's help, such as a rollout.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when something has failed or needs a person. The engine keeps
	// retrying, and clears the condition once the cause is gone.
	ConditionStalled = "Stalled"
)

// FormationStatusInterface is implemented by an owner that wants the engine to keep its
// status. It is optional, since built-in kinds have no such field. An owner without it gets
// no conditions, and only what the Definition's Status hook writes.
//
// +kubebuilder:object:generate=false
type FormationStatusInterface interface {
	// GetStatus returns a pointer into the owner, for the engine to read and write through.
	// It must return neither nil nor a copy.
	GetStatus() *FormationStatus
}

// FormationStatus says how far a formation has converged.
type FormationStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled, and any that others add.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Resources lists the children in order, and then those that are being removed.
	// +optional
	// +listType=atomic
	Resources []*ResourceStatus `json:"resources,omitempty"`
}

// ResourceStatus says where one child stands.
type ResourceStatus struct {
	// Name is the child's name.
	Name string `json:"name"`

	// Namespace is the child's namespace, and is empty at cluster scope.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Type is what the child is called in listings, such as "configmap".
	Type string `json:"type"`

	// Group is the child's API group, and is empty for the core group.
	// +optional
	Group string `json:"group,omitempty"`

	// Kind is the child's kind.
	// +optional
	Kind string `json:"kind,omitempty"`

	// ConvergeGroup names the group of the formation that holds the child.
	// It is empty for a child that has left the formation.
	// +optional
	ConvergeGroup string `json:"convergeGroup,omitempty"`

	// State is Creating, Waiting, Ready, Failed or Deleting.
	State ResourceState `json:"state"`

	// Reason is the cause of the state, in one CamelCase word.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message is the cause of the state, for people.
	// +optional
	Message string `json:"message,omitempty"`

	// Hash identifies what was last applied, so that it is still known once the
	// child is gone. For a Secret it covers no value.
	// +optional
	Hash string `json:"hash,omitempty"`

	// UID is the child's. It stays the owner's even if all its metadata is overwritten.
	// +optional
	UID types.UID `json:"uid,omitempty"`

	// Finished records that the Job of that hash has succeeded, so that it does
	// not run again once its TTL has removed it.
	// +optional
	Finished bool `json:"finished,omitempty"`

	// Kept is there while a child is deleted in order to be created again. It
	// holds, as JSON, the old object and the values that others had set on it.
	// +optional
	Kept string `json:"kept,omitempty"`

	// Members is there if this is a Set. It counts the members, which are not listed.
	// +optional
	Members *MemberCounts `json:"members,omitempty"`

	// LastUpdate is when the state or the hash last changed.
	// +optional
	LastUpdate metav1.Time `json:"lastUpdate,omitzero"`
}

// MemberCounts says how far a Set has come.
type MemberCounts struct {
	// Wanted is how many members there should be.
	Wanted int32 `json:"wanted"`

	// Existing is how many there are, surplus and terminating ones included.
	Existing int32 `json:"existing"`

	// UpToDate is how many of the wanted ones need no new revision.
	UpToDate int32 `json:"upToDate"`

	// Available is how many serve, and are not terminating.
	Available int32 `json:"available"`
}

// ResourceState is where a child is in its life.
type ResourceState string

const (
	// Creating is the state of a child that does not exist yet.
	Creating ResourceState = "Creating"
	// Waiting is the state of a child that exists, but has not rolled out.
	Waiting ResourceState = "Waiting"
	// Ready is the state of a child that is as wanted, and works.
	Ready ResourceState = "Ready"
	// Failed is the state of a child that will not become ready without help.
	Failed ResourceState = "Failed"
	// Deleting is the state of a child that is on its way out.
	Deleting ResourceState = "Deleting"
)
