package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/status"
)

// PodDecoration is laid over the matching pods of the CollaSets in its namespace. Each set
// rolls it out by its own policy and budget.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pd
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 52",message="metadata.name goes into a label on the pods, so it may have at most 52 characters"
// +kubebuilder:printcolumn:name=Weight,type=integer,JSONPath=`.spec.weight`
// +kubebuilder:printcolumn:name=Matched,type=integer,JSONPath=`.status.matchedPods`
// +kubebuilder:printcolumn:name=Injected,type=integer,JSONPath=`.status.injectedPods`
// +kubebuilder:printcolumn:name=Updated,type=integer,JSONPath=`.status.updatedPods`
// +kubebuilder:printcolumn:name=Updated-Ready,type=integer,JSONPath=`.status.updatedReadyPods`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type PodDecoration struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec PodDecorationSpec `json:"spec"`
	// +optional
	Status PodDecorationStatus `json:"status,omitzero"`
}

// PodDecorationSpec is what the user asks for.
type PodDecorationSpec struct {
	// Selector is matched against the labels of a set's template, with formation/collaset and
	// formation/instance-id. An empty one matches all.
	Selector *metav1.LabelSelector `json:"selector"`

	// Weight orders decorations. The heaviest is applied last, and ties go by name.
	// +optional
	Weight int32 `json:"weight,omitempty"`

	// HistoryLimit is how many revisions are kept beside those in use.
	// +optional
	// +kubebuilder:default=20
	// +kubebuilder:validation:Minimum=0
	HistoryLimit *int32 `json:"historyLimit,omitempty"`

	// DisablePodDetail leaves the pods out of status.details.
	// +optional
	DisablePodDetail bool `json:"disablePodDetail,omitempty"`

	// UpdateStrategy limits a new revision to some pods.
	// +optional
	UpdateStrategy DecorationUpdateStrategy `json:"updateStrategy,omitzero"`

	// Template is what is laid over the pods.
	Template DecorationTemplate `json:"template"`
}

// DecorationUpdateStrategy limits a new revision to some pods.
type DecorationUpdateStrategy struct {
	// RollingUpdate, if absent, means all pods.
	// +optional
	RollingUpdate *DecorationScope `json:"rollingUpdate,omitempty"`
}

// DecorationScope limits a new revision to some pods. Selector wins if both are set.
type DecorationScope struct {
	// Selector is matched against the live pods' labels.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Partition is how many of each set's matching pods stay as they are.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Partition int32 `json:"partition,omitempty"`
}

// DecorationTemplate is what is laid over a pod.
type DecorationTemplate struct {
	// Metadata is applied in order. It cannot change the labels that a set's selector uses, or those of the set's own.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Metadata []MetadataPatch `json:"metadata,omitempty"`

	// InitContainers are appended, unless the name is taken.
	// +optional
	// +listType=map
	// +listMapKey=name
	InitContainers []corev1.Container `json:"initContainers,omitempty"`

	// PrimaryContainers changes the containers of the set's own template.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	PrimaryContainers []PrimaryContainerPatch `json:"primaryContainers,omitempty"`

	// Containers are sidecars. One whose name is taken replaces that container.
	// +optional
	// +listType=map
	// +listMapKey=name
	Containers []Sidecar `json:"containers,omitempty"`

	// Volumes are added, or replace those of the same name.
	// +optional
	// +listType=map
	// +listMapKey=name
	Volumes []corev1.Volume `json:"volumes,omitempty"`

	// Tolerations are added, and replace those of the same key.
	// +optional
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// Affinity changes where the pod may run.
	// +optional
	Affinity *AffinityPatch `json:"affinity,omitempty"`

	// RuntimeClassName replaces the pod's.
	// +optional
	RuntimeClassName *string `json:"runtimeClassName,omitempty"`
}

// MetadataPatch adds labels and annotations.
//
// +kubebuilder:validation:XValidation:rule="self.patchPolicy != 'MergePatchJson' || !has(self.labels)",message="MergePatchJson is only for annotations"
type MetadataPatch struct {
	// PatchPolicy is for a key that the pod has: Retain its value, Overwrite it, or merge two JSON values.
	// +optional
	// +kubebuilder:default=Retain
	PatchPolicy PatchPolicy `json:"patchPolicy,omitempty"`

	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// PatchPolicy is what happens to a key that a pod already has.
//
// +kubebuilder:validation:Enum=Retain;Overwrite;MergePatchJson
type PatchPolicy string

// The patch policies.
const (
	PatchRetain    PatchPolicy = "Retain"
	PatchOverwrite PatchPolicy = "Overwrite"
	PatchMergeJSON PatchPolicy = "MergePatchJson"
)

// PrimaryContainerPatch changes containers of a set's own template.
//
// +kubebuilder:validation:XValidation:rule="(self.targetPolicy == 'ByName') == has(self.name)",message="name and targetPolicy ByName go together"
type PrimaryContainerPatch struct {
	// TargetPolicy says which.
	// +optional
	// +kubebuilder:default=All
	TargetPolicy TargetPolicy `json:"targetPolicy,omitempty"`

	// Name is for ByName.
	// +optional
	Name string `json:"name,omitempty"`

	// Image replaces the container's.
	// +optional
	Image string `json:"image,omitempty"`

	// Env is added, or replaces the variables of the same name.
	// +optional
	// +listType=map
	// +listMapKey=name
	Env []corev1.EnvVar `json:"env,omitempty"`

	// VolumeMounts are added, and replace those of the same name.
	// +optional
	// +listType=atomic
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`
}

// TargetPolicy picks containers.
//
// +kubebuilder:validation:Enum=All;ByName;First;Last
type TargetPolicy string

// The target policies.
const (
	TargetAll    TargetPolicy = "All"
	TargetByName TargetPolicy = "ByName"
	TargetFirst  TargetPolicy = "First"
	TargetLast   TargetPolicy = "Last"
)

// Sidecar is a container, and where it goes.
type Sidecar struct {
	corev1.Container `json:",inline"`

	// InjectPolicy puts it before or after the other containers.
	// +optional
	// +kubebuilder:default=BeforePrimaryContainer
	InjectPolicy InjectPolicy `json:"injectPolicy,omitempty"`
}

// InjectPolicy is where a sidecar goes.
//
// +kubebuilder:validation:Enum=BeforePrimaryContainer;AfterPrimaryContainer
type InjectPolicy string

// The inject policies.
const (
	InjectBefore InjectPolicy = "BeforePrimaryContainer"
	InjectAfter  InjectPolicy = "AfterPrimaryContainer"
)

// AffinityPatch changes where a pod may run.
type AffinityPatch struct {
	// OverrideAffinity replaces the pod's.
	// +optional
	OverrideAffinity *corev1.Affinity `json:"overrideAffinity,omitempty"`

	// NodeSelectorTerms are then appended to the required node affinity. A node needs to match only one term.
	// +optional
	// +listType=atomic
	NodeSelectorTerms []corev1.NodeSelectorTerm `json:"nodeSelectorTerms,omitempty"`
}

// PodDecorationStatus counts the pods of CollaSets that are not terminating.
type PodDecorationStatus struct {
	status.FormationStatus `json:",inline"`

	// CurrentRevision is the last that every matching pod has had. Pods outside an update's scope get it.
	// +optional
	CurrentRevision string `json:"currentRevision,omitempty"`

	// UpdatedRevision is the spec's.
	// +optional
	UpdatedRevision string `json:"updatedRevision,omitempty"`

	// CollisionCount goes into the names of new revisions, and rises when a name is taken.
	// +optional
	CollisionCount int32 `json:"collisionCount,omitempty"`

	// MatchedPods is how many the selector matches.
	// +optional
	MatchedPods int32 `json:"matchedPods"`

	// InjectedPods is how many have any revision of it.
	// +optional
	InjectedPods int32 `json:"injectedPods"`

	// UpdatedPods is how many have the updated one.
	// +optional
	UpdatedPods int32 `json:"updatedPods"`

	// UpdatedReadyPods is how many of those are ready.
	// +optional
	UpdatedReadyPods int32 `json:"updatedReadyPods"`

	// UpdatedAvailablePods is how many of those are available.
	// +optional
	UpdatedAvailablePods int32 `json:"updatedAvailablePods"`

	// Details has an entry for each set, by name.
	// +optional
	// +listType=atomic
	Details []DecorationDetail `json:"details,omitempty"`
}

// DecorationDetail is a decoration's part in one CollaSet.
type DecorationDetail struct {
	// CollaSet is its name.
	CollaSet string `json:"collaSet"`

	// AffectedReplicas is how many of its pods match, or still have the decoration.
	AffectedReplicas int32 `json:"affectedReplicas"`

	// Pods lists those, up to 500 in all the entries together.
	// +optional
	// +listType=atomic
	Pods []DecoratedPod `json:"pods,omitempty"`
}

// DecoratedPod is a pod, and its revision of a decoration.
type DecoratedPod struct {
	Name string `json:"name"`

	// Revision is empty if it has none yet.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Escaped is true if it has one, and no longer matches.
	// +optional
	Escaped bool `json:"escaped,omitempty"`
}

// GetStatus has the engine keep the standard conditions.
func (d *PodDecoration) GetStatus() *status.FormationStatus { return &d.Status.FormationStatus }

// PodDecorationList is a list of PodDecorations.
//
// +kubebuilder:object:root=true
type PodDecorationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PodDecoration `json:"items"`
}
