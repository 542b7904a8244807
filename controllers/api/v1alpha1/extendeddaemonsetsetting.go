package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/status"
)

// ExtendedDaemonsetSetting gives an ExtendedDaemonSet's containers other resources on some nodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name is a label on the pods, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name=For,type=string,JSONPath=`.spec.reference.name`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.status`
// +kubebuilder:printcolumn:name=Error,type=string,JSONPath=`.status.error`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ExtendedDaemonsetSetting struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec ExtendedDaemonsetSettingSpec `json:"spec"`
	// +optional
	Status ExtendedDaemonsetSettingStatus `json:"status,omitzero"`
}

// ExtendedDaemonsetSettingSpec is what the user asks for.
type ExtendedDaemonsetSettingSpec struct {
	// Reference names an ExtendedDaemonSet in the same namespace.
	Reference SettingReference `json:"reference"`

	// NodeSelector selects the nodes by label. An empty one selects all.
	// +optional
	NodeSelector metav1.LabelSelector `json:"nodeSelector,omitzero"`

	// Containers replaces the whole resources of each container that it names.
	// +optional
	// +listType=map
	// +listMapKey=name
	Containers []SettingContainer `json:"containers,omitempty"`
}

// SettingReference names an ExtendedDaemonSet.
type SettingReference struct {
	// APIVersion is not compared.
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`

	// Kind is not compared.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Name is the ExtendedDaemonSet's.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// SettingContainer has the resources of one container.
type SettingContainer struct {
	// Name is that of one of the template's containers, not of an init container.
	Name string `json:"name"`

	// Resources replaces the template's.
	Resources corev1.ResourceRequirements `json:"resources"`
}

// ExtendedDaemonsetSettingStatus says whether a setting is in force.
type ExtendedDaemonsetSettingStatus struct {
	status.FormationStatus `json:",inline"`

	// Status is valid or error. A setting in error applies to no node.
	// +optional
	Status SettingState `json:"status,omitempty"`

	// Error is why.
	// +optional
	Error string `json:"error,omitempty"`
}

// SettingState says whether a setting is in force.
type SettingState string

// The states of a setting.
const (
	SettingValid SettingState = "valid"
	SettingError SettingState = "error"
)

// GetStatus has the engine keep the standard conditions.
func (s *ExtendedDaemonsetSetting) GetStatus() *status.FormationStatus {
	return &s.Status.FormationStatus
}

// ExtendedDaemonsetSettingList is a list of ExtendedDaemonsetSettings.
//
// +kubebuilder:object:root=true
type ExtendedDaemonsetSettingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ExtendedDaemonsetSetting `json:"items"`
}
