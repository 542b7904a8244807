// Package config holds the settings that an operator embeds in its custom
// resource, so that users can change a workload without a line of code per field:
//
//	type WebAppSpec struct {
//		Web config.ResourceConfig `json:"web,omitzero"`
//	}
//
// builders.Configure applies them. This package depends on the Kubernetes API
// types alone, so API packages that import it stay light.
//
// +kubebuilder:object:generate=true
package config

import corev1 "k8s.io/api/core/v1"

// ResourceConfig changes a workload. What it leaves unset keeps the operator's value.
type ResourceConfig struct {
	// Replicas is the number of pods of a Deployment or StatefulSet.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`

	// Pod holds the settings of the pod as a whole.
	// +optional
	Pod PodConfig `json:"pod,omitzero"`

	// Containers holds settings by container. Init containers count.
	// +optional
	// +listType=map
	// +listMapKey=name
	Containers []ContainerConfig `json:"containers,omitempty"`

	// Storage adds volumes, or changes the operator's volumes of the same names.
	// +optional
	// +listType=map
	// +listMapKey=name
	Storage []StorageConfig `json:"storage,omitempty"`
}

// PodConfig changes a workload's pods. Maps merge by key.
type PodConfig struct {
	// Labels are added to the pods. They never enter a selector.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are added to the pods.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// ServiceAccountName is the account that the pods run as. The empty string
	// stands for the namespace's default.
	// +optional
	ServiceAccountName *string `json:"serviceAccountName,omitempty"`

	// ImagePullSecrets are added to the operator's.
	// +optional
	// +listType=atomic
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// NodeSelector lists labels that a node must have.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Affinity is added to the operator's. What either requires must hold.
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`

	// Tolerations merge by key, operator, value and effect.
	// +optional
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// TopologySpreadConstraints merge by topologyKey and whenUnsatisfiable. One
	// without a labelSelector counts the workload's own pods.
	// +optional
	// +listType=map
	// +listMapKey=topologyKey
	// +listMapKey=whenUnsatisfiable
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`

	// PriorityClassName is the pods' priority class. The empty string stands for none.
	// +optional
	PriorityClassName *string `json:"priorityClassName,omitempty"`

	// TerminationGracePeriodSeconds is how long a pod may take to stop.
	// +optional
	// +kubebuilder:validation:Minimum=0
	TerminationGracePeriodSeconds *int64 `json:"terminationGracePeriodSeconds,omitempty"`
}

// ContainerConfig changes a container.
type ContainerConfig struct {
	// Name is the container's name, or "*" for every container. An entry for one
	// container wins over "*".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Image replaces the container's image.
	// +optional
	Image string `json:"image,omitempty"`

	// ImagePullPolicy says when the image is pulled.
	// +optional
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// Env merges by name. A variable that exists keeps its place in the order.
	// +optional
	// +listType=map
	// +listMapKey=name
	Env []corev1.EnvVar `json:"env,omitempty"`

	// EnvFrom is added after the operator's sources.
	// +optional
	// +listType=atomic
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`

	// Resources merges by the name of the resource.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// StartupProbe tunes or removes the operator's startup probe.
	// +optional
	StartupProbe *ProbeConfiguration `json:"startupProbe,omitempty"`

	// ReadinessProbe tunes or removes the operator's readiness probe.
	// +optional
	ReadinessProbe *ProbeConfiguration `json:"readinessProbe,omitempty"`

	// LivenessProbe tunes or removes the operator's liveness probe.
	// +optional
	LivenessProbe *ProbeConfiguration `json:"livenessProbe,omitempty"`
}
