// +groupName=examples.formation-sdk.io
// +versionName=v1alpha1

package main

import (
	"embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/status"
)

//go:embed examples.formation-sdk.io_sites.yaml
var crds embed.FS

// Site is a static web site.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   SiteSpec               `json:"spec,omitzero"`
	Status status.FormationStatus `json:"status,omitzero"`
}

// SiteSpec is what the user asks for.
//
// +kubebuilder:object:generate=true
type SiteSpec struct {
	// Pages maps file names to their content.
	Pages map[string]string `json:"pages,omitempty"`
}

// GetStatus has the engine keep the status.
func (s *Site) GetStatus() *status.FormationStatus { return &s.Status }

// SiteList is a list of Sites.
//
// +kubebuilder:object:root=true
type SiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Site `json:"items"`
}

func addToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "examples.formation-sdk.io", Version: "v1alpha1"}
	scheme.AddKnownTypes(version, &Site{}, &SiteList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
