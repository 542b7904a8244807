package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/formation-sdk/formation/status"
)

// The annotations that steer an ExtendedDaemonSet's canary. The value of each is the name of
// the canary's revision. The controller records the decision in status and removes the
// annotation, so none carries over to another canary.
const (
	CanaryPauseKey   = "formation/canary-paused"
	CanaryResumeKey  = "formation/canary-unpaused"
	CanaryPromoteKey = "formation/canary-valid"
	CanaryFailKey    = "formation/canary-failed"
	// CanaryPauseReasonKey goes with CanaryPauseKey, and is free text.
	CanaryPauseReasonKey = "formation/canary-paused-reason"
)

// The annotations that hold for as long as they are on an ExtendedDaemonSet.
const (
	// RollingUpdatePausedKey, if "true", lets outdated pods stay. Empty nodes are still filled.
	RollingUpdatePausedKey = "formation/rolling-update-paused"
	// RolloutFrozenKey, if "true", also leaves empty nodes empty.
	RolloutFrozenKey = "formation/rollout-frozen"
	// OldDaemonSetKey names a DaemonSet in the same namespace, whose pods are to be replaced.
	OldDaemonSetKey = "formation/old-daemonset"
)

// ExtendedDaemonSet runs a pod on each eligible node, and tries each new template on a few
// nodes before the rest.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=eds
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name is a label on the pods, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.status.desired`
// +kubebuilder:printcolumn:name=Current,type=integer,JSONPath=`.status.current`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name=Up-to-date,type=integer,JSONPath=`.status.upToDate`
// +kubebuilder:printcolumn:name=Available,type=integer,JSONPath=`.status.available`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name=Active,type=string,priority=1,JSONPath=`.status.active.revision`
// +kubebuilder:printcolumn:name=Canary,type=string,priority=1,JSONPath=`.status.canary.revision`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ExtendedDaemonSet struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec ExtendedDaemonSetSpec `json:"spec"`
	// +optional
	Status ExtendedDaemonSetStatus `json:"status,omitzero"`
}

// ExtendedDaemonSetSpec is what the user asks for.
type ExtendedDaemonSetSpec struct {
	// Selector limits the nodes, by label. It does not select pods.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Template is the pod for each node.
	// +kubebuilder:validation:XValidation:rule="has(self.spec) && size(self.spec.containers) > 0",message="the template needs a container"
	// +kubebuilder:validation:XValidation:rule="!has(self.spec) || self.spec.containers.all(c, has(c.image) && size(c.image) > 0)",message="each container needs an image"
	// +kubebuilder:validation:XValidation:rule="!has(self.spec) || !has(self.spec.initContainers) || self.spec.initContainers.all(c, has(c.image) && size(c.image) > 0)",message="each init container needs an image"
	// +kubebuilder:validation:XValidation:rule="!has(self.spec) || (!has(self.spec.restartPolicy) || self.spec.restartPolicy == 'Always') && !has(self.spec.activeDeadlineSeconds)",message="a daemon keeps running: restartPolicy must be Always, and there can be no activeDeadlineSeconds"
	Template corev1.PodTemplateSpec `json:"template"`

	// Strategy says how a new template reaches the nodes.
	// +optional
	// +kubebuilder:default={}
	Strategy ExtendedDaemonSetStrategy `json:"strategy,omitzero"`

	// MinReadySeconds is for how long a pod must be ready before it is available.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`

	// RevisionHistoryLimit is how many revisions are kept beside those in use.
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=0
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`
}

// ExtendedDaemonSetStrategy says how a new template reaches the nodes.
type ExtendedDaemonSetStrategy struct {
	// RollingUpdate governs every node that is not a canary's.
	// +optional
	// +kubebuilder:default={}
	RollingUpdate DaemonRollingUpdate `json:"rollingUpdate,omitzero"`

	// Canary, if present, tries each new template on a few nodes first.
	// +optional
	Canary *Canary `json:"canary,omitempty"`

	// ReconcileFrequency is accepted, and not needed: events drive the controller.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="must be a duration, such as 90s or 1h30m"
	ReconcileFrequency *metav1.Duration `json:"reconcileFrequency,omitempty"`
}

// DaemonRollingUpdate has the budgets of a rollout. A percentage is of the eligible nodes
// that are not a canary's, and rounds up.
//
// +kubebuilder:validation:XValidation:rule="!has(self.maxUnavailable) || [self.maxUnavailable, self.maxSurge].exists(n, type(n) == int ? n > 0 : !n.matches('^0+%$'))",message="maxUnavailable and maxSurge cannot both be 0, or no pod could ever be replaced"
type DaemonRollingUpdate struct {
	// MaxUnavailable is how many nodes may be without an available pod.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[0-9]{1,2})%$')",message="must be a number from 0 to 1000000, or a percentage up to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// MaxSurge is how many nodes may get their new pod while the old one still runs.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[0-9]{1,2})%$')",message="must be a number from 0 to 1000000, or a percentage up to 100%"
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`

	// MaxPodSchedulerFailure is how many nodes with a stuck pod are not charged to the budgets.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[0-9]{1,2})%$')",message="must be a number from 0 to 1000000, or a percentage up to 100%"
	MaxPodSchedulerFailure *intstr.IntOrString `json:"maxPodSchedulerFailure,omitempty"`

	// MaxParallelPodCreation is the most pods that may be starting at once.
	// +optional
	// +kubebuilder:default=250
	// +kubebuilder:validation:Minimum=1
	MaxParallelPodCreation int32 `json:"maxParallelPodCreation,omitempty"`

	// SlowStartIntervalDuration is the length of one step of the slow start.
	// +optional
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) > duration('0s')",message="must be a duration above 0, such as 90s or 1h30m"
	SlowStartIntervalDuration *metav1.Duration `json:"slowStartIntervalDuration,omitempty"`

	// SlowStartAdditiveIncrease is how many pods may be starting at once in the first step, and how many more in each next.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	SlowStartAdditiveIncrease *intstr.IntOrString `json:"slowStartAdditiveIncrease,omitempty"`
}

// Canary says where a new template is tried, and how it is judged.
//
// +kubebuilder:validation:XValidation:rule="self.validationMode == 'auto' || !has(self.duration) && !has(self.noRestartsDuration)",message="duration and noRestartsDuration have no meaning with validationMode manual"
// +kubebuilder:validation:XValidation:rule="!self.autoPause.enabled || !self.autoFail.enabled || self.autoFail.maxRestarts >= self.autoPause.maxRestarts",message="autoFail.maxRestarts must not be below autoPause.maxRestarts"
// +kubebuilder:validation:XValidation:rule="self.validationMode == 'manual' || !self.autoFail.enabled || !has(self.autoFail.canaryTimeout) || duration(self.autoFail.canaryTimeout) > duration(has(self.duration) ? self.duration : '10m')",message="autoFail.canaryTimeout must be longer than duration, whose default is 10m"
type Canary struct {
	// Replicas is the number of canary nodes, or a percentage of the eligible nodes.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1 to 1000000, or a percentage from 1% to 100%"
	Replicas *intstr.IntOrString `json:"replicas,omitempty"`

	// NodeSelector limits the canary nodes, by label.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// NodeAntiAffinityKeys are node labels over whose values the canary nodes are spread.
	// +optional
	// +listType=atomic
	NodeAntiAffinityKeys []string `json:"nodeAntiAffinityKeys,omitempty"`

	// ValidationMode is auto to promote a canary after its duration, or manual to wait for a person.
	// +optional
	// +kubebuilder:default=auto
	ValidationMode ValidationMode `json:"validationMode,omitempty"`

	// Duration is for how long all canary pods must have been ready. In auto mode the default is 10m.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="must be a duration, such as 90s or 1h30m"
	Duration *metav1.Duration `json:"duration,omitempty"`

	// NoRestartsDuration is for how long no canary container may have restarted. In auto mode the default is 5m.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="must be a duration, such as 90s or 1h30m"
	NoRestartsDuration *metav1.Duration `json:"noRestartsDuration,omitempty"`

	// AutoPause pauses a canary whose pods are in trouble.
	// +optional
	// +kubebuilder:default={}
	AutoPause CanaryAutoPause `json:"autoPause,omitzero"`

	// AutoFail ends a canary whose pods are in trouble, and returns its nodes to the active revision.
	// +optional
	// +kubebuilder:default={}
	AutoFail CanaryAutoFail `json:"autoFail,omitzero"`
}

// ValidationMode says who promotes a canary.
//
// +kubebuilder:validation:Enum=auto;manual
type ValidationMode string

// The validation modes.
const (
	ValidationAuto   ValidationMode = "auto"
	ValidationManual ValidationMode = "manual"
)

// CanaryAutoPause has the thresholds for a pause.
type CanaryAutoPause struct {
	// Enabled switches these rules on.
	// +optional
	// +kubebuilder:default=true
	Enabled *bool `json:"enabled,omitempty"`

	// MaxRestarts is how often a container may restart.
	// +optional
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	MaxRestarts *int32 `json:"maxRestarts,omitempty"`

	// MaxSlowStartDuration is how long a pod may take to create its containers. Without it, a
	// container that cannot start pauses the canary at once, and one that is merely slow never does.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="must be a duration, such as 90s or 1h30m"
	MaxSlowStartDuration *metav1.Duration `json:"maxSlowStartDuration,omitempty"`
}

// CanaryAutoFail has the thresholds for a failure.
type CanaryAutoFail struct {
	// Enabled switches these rules on.
	// +optional
	// +kubebuilder:default=true
	Enabled *bool `json:"enabled,omitempty"`

	// MaxRestarts is how often a container may restart.
	// +optional
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=0
	MaxRestarts *int32 `json:"maxRestarts,omitempty"`

	// MaxRestartsDuration is the most time that may lie between the first restart and the latest.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="must be a duration, such as 90s or 1h30m"
	MaxRestartsDuration *metav1.Duration `json:"maxRestartsDuration,omitempty"`

	// CanaryTimeout is how long a canary may last, paused or not.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') && duration(self) > duration('0s')",message="must be a duration above 0, such as 90s or 1h30m"
	CanaryTimeout *metav1.Duration `json:"canaryTimeout,omitempty"`
}

// GetStatus has the engine keep the standard conditions.
func (e *ExtendedDaemonSet) GetStatus() *status.FormationStatus { return &e.Status.FormationStatus }

// ExtendedDaemonSetList is a list of ExtendedDaemonSets.
//
// +kubebuilder:object:root=true
type ExtendedDaemonSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ExtendedDaemonSet `json:"items"`
}
