// Package testapi is the custom resource that the SDK's own tests use as an owner.
//
// +kubebuilder:object:generate=true
// +groupName=test.formation-sdk.io
// +versionName=v1
package testapi

import (
	"embed"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/formation-sdk/formation/status"
)

// CRDs holds the Widget's CRD.
//
//go:embed *.yaml
var CRDs embed.FS

// AddToScheme registers the Widget.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "test.formation-sdk.io", Version: "v1"}
	s.AddKnownTypes(version, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(s, version)
	return nil
}

// Widget is an owner.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   WidgetSpec   `json:"spec,omitzero"`
	Status WidgetStatus `json:"status,omitzero"`
}

// WidgetSpec lets a test choose what its Build returns.
type WidgetSpec struct {
	Revision int `json:"revision,omitempty"`
	// Port can hold a number that the CRD accepts and Go does not.
	Port intstr.IntOrString `json:"port,omitzero"`
	// Size can hold a quantity that the CRD accepts and Go takes hours to parse.
	Size *resource.Quantity `json:"size,omitempty"`
}

// WidgetStatus has a field of the author's beside the engine's.
type WidgetStatus struct {
	status.FormationStatus `json:",inline"`

	Note string `json:"note,omitempty"`
}

// GetStatus implements status.FormationStatusInterface.
func (w *Widget) GetStatus() *status.FormationStatus { return &w.Status.FormationStatus }

// WidgetList is a list of Widgets.
//
// +kubebuilder:object:root=true
type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Widget `json:"items"`
}
