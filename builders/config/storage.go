package config

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// StorageConfigType says where a volume comes from.
// +kubebuilder:validation:Enum="";template;existing;create
type StorageConfigType string

const (
	// StorageConfigTypeTemplate is a claim template, which gives each pod of a
	// StatefulSet its own claim. Other workloads are passed over.
	StorageConfigTypeTemplate StorageConfigType = "template"

	// StorageConfigTypeExisting is a volume that is already there.
	StorageConfigTypeExisting StorageConfigType = "existing"

	// StorageConfigTypeCreate is a claim that the formation creates, and then mounts.
	StorageConfigTypeCreate StorageConfigType = "create"
)

// StorageConfig is one volume, and where it is mounted.
type StorageConfig struct {
	// Name names the volume. The name of one of the operator's volumes changes
	// that volume, wherever it is mounted.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Type says where the volume comes from. If it is empty, a source or a
	// claimName alone means existing. A size, class or access mode means template
	// on a StatefulSet without a claimName, and otherwise create.
	// +optional
	Type StorageConfigType `json:"type,omitempty"`

	// Size is the storage that a template or a created claim asks for.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// StorageClassName is the class of a template or a created claim.
	// +optional
	StorageClassName *string `json:"storageClassName,omitempty"`

	// AccessModes are those of a template or a created claim. The default is ReadWriteOnce.
	// +optional
	// +listType=atomic
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`

	// ClaimName names the existing claim, or the one to create. A created claim is
	// by default the workload's own, named <workload>-<name>.
	// +optional
	ClaimName string `json:"claimName,omitempty"`

	// Source is an existing volume other than a claim.
	// +optional
	Source *StorageSource `json:"source,omitempty"`

	// MountPath is where the volume is mounted. It is needed for a new volume.
	// +optional
	MountPath string `json:"mountPath,omitempty"`

	// SubPath is the part of the volume to mount at mountPath.
	// +optional
	SubPath *string `json:"subPath,omitempty"`

	// ReadOnly keeps containers from writing at mountPath.
	// +optional
	ReadOnly *bool `json:"readOnly,omitempty"`

	// Visibility lists the containers that get the volume, as <pod>.<container>,
	// where either side may be "*". The default is all.
	// +optional
	// +listType=atomic
	Visibility []string `json:"visibility,omitempty"`

	// RollOnChange says whether pods roll when the content of the ConfigMap or
	// Secret changes. The default is true.
	// +optional
	RollOnChange *bool `json:"rollOnChange,omitempty"`
}

// StorageSource holds the commonly used volume sources. Exactly one must be set.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type StorageSource struct {
	// ConfigMap holds the volume's files.
	// +optional
	ConfigMap *corev1.ConfigMapVolumeSource `json:"configMap,omitempty"`

	// Secret holds the volume's files.
	// +optional
	Secret *corev1.SecretVolumeSource `json:"secret,omitempty"`

	// EmptyDir is a directory that lasts as long as the pod.
	// +optional
	EmptyDir *corev1.EmptyDirVolumeSource `json:"emptyDir,omitempty"`

	// CSI is a volume that a driver makes for the pod.
	// +optional
	CSI *corev1.CSIVolumeSource `json:"csi,omitempty"`

	// HostPath is a path on the node. Restricted pods cannot have one.
	// +optional
	HostPath *corev1.HostPathVolumeSource `json:"hostPath,omitempty"`

	// NFS is an exported directory. Restricted pods cannot have one.
	// +optional
	NFS *corev1.NFSVolumeSource `json:"nfs,omitempty"`
}

// LinkVolumeData gives a volume, a source of environment variables or both to the
// containers of many workloads.
type LinkVolumeData struct {
	// Visibility lists the containers, as <pod>.<container> or <pod>/<container>.
	// Either side may be "*". The pod is the workload's name, with or without its
	// owner's name and a dash before it.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	Visibility []string `json:"visibility"`

	// VolumeMount names the volume, and says where it is mounted.
	// +optional
	VolumeMount corev1.VolumeMount `json:"volumeMount,omitzero"`

	// VolumeSource is the volume. It does not go with template.
	// +optional
	VolumeSource *corev1.VolumeSource `json:"volumeSource,omitempty"`

	// Template is a claim template for StatefulSets. Other workloads are passed over.
	// +optional
	Template *corev1.PersistentVolumeClaimSpec `json:"template,omitempty"`

	// EnvFromSource is added to the containers' environment. It may stand alone.
	// +optional
	EnvFromSource *corev1.EnvFromSource `json:"envFromSource,omitempty"`

	// RollOnChange says whether pods roll when the content of a linked ConfigMap
	// or Secret changes. The default is true.
	// +optional
	RollOnChange *bool `json:"rollOnChange,omitempty"`
}
