// Package testapp is a custom resource that embeds ResourceConfig, for tests.
//
// +kubebuilder:object:generate=true
// +groupName=builders.test.formation-sdk.io
// +versionName=v1
package testapp

import (
	"embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/status"
)

// CRDs holds the App's CRD, which is generated without descriptions (crd:maxDescLen=0).
//
//go:embed *.yaml
var CRDs embed.FS

// AddToScheme registers the App.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "builders.test.formation-sdk.io", Version: "v1"}
	metav1.AddToGroupVersion(s, version)
	s.AddKnownTypes(version, &App{}, &AppList{})
	return nil
}

// AppSpec has settings for all components, and for one.
type AppSpec struct {
	All config.ResourceConfig `json:"all,omitzero"`
	Web config.ResourceConfig `json:"web,omitzero"`

	// Values is for a test's Build to interpret.
	Values map[string]string `json:"values,omitempty"`
}

// App is an owner.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   AppSpec                `json:"spec,omitzero"`
	Status status.FormationStatus `json:"status,omitzero"`
}

// GetStatus implements status.FormationStatusInterface.
func (a *App) GetStatus() *status.FormationStatus { return &a.Status }

// AppList is a list of Apps.
//
// +kubebuilder:object:root=true
type AppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []App `json:"items"`
}
