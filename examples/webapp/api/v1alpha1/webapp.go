package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/status"
)

// WebApp is a web application with a Postgres database.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type WebApp struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec WebAppSpec `json:"spec"`
	// +optional
	Status status.FormationStatus `json:"status,omitzero"`
}

// WebAppSpec is what the user asks for.
type WebAppSpec struct {
	// Image is the application. It runs as a numeric user other than root, serves
	// HTTP on port 8080, and finds its database through the PG* variables.
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// Replicas is the number of web pods. Leave it unset for an autoscaler.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`

	// Env is added to the application's environment.
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// Config is mounted at /etc/webapp, a file per key. A change rolls the pods.
	// +optional
	Config map[string]string `json:"config,omitempty"`

	// Worker also runs the image as a background worker, with ROLE=worker.
	// +optional
	Worker bool `json:"worker,omitempty"`

	// Web customises the web pods. What it sets wins over the fields above.
	// +optional
	Web config.ResourceConfig `json:"web,omitzero"`

	// Database customises the Postgres pod and its storage.
	// +optional
	Database config.ResourceConfig `json:"database,omitzero"`
}

// GetStatus has the engine keep the status.
func (w *WebApp) GetStatus() *status.FormationStatus { return &w.Status }

// WebAppList is a list of WebApps.
//
// +kubebuilder:object:root=true
type WebAppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []WebApp `json:"items"`
}
