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

//go:embed examples.formation-sdk.io_caches.yaml
var crds embed.FS

// Cache is a memcached server.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +kubebuilder:default={}
	Spec   CacheSpec              `json:"spec,omitzero"`
	Status status.FormationStatus `json:"status,omitzero"`
}

// CacheSpec is what the user asks for.
//
// +kubebuilder:object:generate=true
type CacheSpec struct {
	// Megabytes is how much it may hold.
	// +kubebuilder:default=64
	// +kubebuilder:validation:Minimum=1
	Megabytes int32 `json:"megabytes,omitempty"`
}

// GetStatus has the engine keep the status.
func (c *Cache) GetStatus() *status.FormationStatus { return &c.Status }

// CacheList is a list of Caches.
//
// +kubebuilder:object:root=true
type CacheList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Cache `json:"items"`
}

func addToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "examples.formation-sdk.io", Version: "v1alpha1"}
	scheme.AddKnownTypes(version, &Cache{}, &CacheList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
