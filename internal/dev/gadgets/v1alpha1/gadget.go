// Package v1alpha1 is the Gadget's first version.
//
// +kubebuilder:object:generate=true
// +groupName=test.formation-sdk.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/status"
)

// AddToScheme registers this version.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "test.formation-sdk.io", Version: "v1alpha1"}
	s.AddKnownTypes(version, &Gadget{}, &GadgetList{})
	metav1.AddToGroupVersion(s, version)
	return nil
}

// Gadget is an owner.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   GadgetSpec             `json:"spec"`
	Status status.FormationStatus `json:"status,omitzero"`
}

// GadgetSpec has a field that the versions name differently.
type GadgetSpec struct {
	Image string `json:"image,omitempty"`
	Size  int32  `json:"size,omitempty"`
}

// GetStatus implements status.FormationStatusInterface.
func (g *Gadget) GetStatus() *status.FormationStatus { return &g.Status }

// GadgetList is a list of Gadgets.
//
// +kubebuilder:object:root=true
type GadgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Gadget `json:"items"`
}
