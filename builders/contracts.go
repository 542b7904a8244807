package builders

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/formation"
)

// A Workload is the builder of a Deployment, StatefulSet, DaemonSet, Job, CronJob
// or Pod. The methods of the interfaces that it embeds are how generic code
// overrides any of them. They win over With methods and Edit, and may come before
// the container that they name. Init containers count, and "*" stands for all.
type Workload interface {
	formation.Resource
	ConfigurablePod
	ConfigurableContainer
	AddVolumeToContainer
	AddEnvFromSourceToContainer
	ResourcesName

	placement() string
	outline() *draft
	plan() *podPlan
}

// ConfigurablePod overrides the settings of a pod as a whole. They merge as the
// fields of [config.PodConfig] do.
type ConfigurablePod interface {
	AddAffinity(affinity corev1.Affinity)
	AddTolerations(tolerations ...corev1.Toleration)
	AddTopologySpreadConstraints(constraints ...corev1.TopologySpreadConstraint)
	AddNodeSelector(name, value string)
	AddImagePullSecrets(names ...string)
	SetServiceAccountName(name string)
}

// ConfigurableContainer overrides the settings of a container. They merge as the
// fields of [config.ContainerConfig] do.
type ConfigurableContainer interface {
	AddResourceRequirements(container string, resources corev1.ResourceRequirements)
	AddEnv(container string, variables ...corev1.EnvVar)
	SetImage(container, image string)
	SetImagePullPolicy(container string, policy corev1.PullPolicy)
	SetStartupProbeConfiguration(container string, probe config.ProbeConfiguration)
	SetReadinessProbeConfiguration(container string, probe config.ProbeConfiguration)
	SetLivenessProbeConfiguration(container string, probe config.ProbeConfiguration)
}

// ConfigurableReplicas overrides the number of pods of a Deployment or StatefulSet.
type ConfigurableReplicas interface {
	SetReplicas(replicas int32)
}

// AddVolumeToContainer mounts a volume in a container.
type AddVolumeToContainer interface {
	AddVolumeToContainer(container string, mount corev1.VolumeMount, source corev1.VolumeSource)
}

// AddTemplateVolumeToContainer mounts a claim template in a container of a StatefulSet.
type AddTemplateVolumeToContainer interface {
	AddTemplateVolumeToContainer(container string, mount corev1.VolumeMount, template corev1.PersistentVolumeClaimSpec)
}

// AddEnvFromSourceToContainer gives a container a source of environment variables.
type AddEnvFromSourceToContainer interface {
	AddEnvFromSourceToContainer(container string, source corev1.EnvFromSource)
}

// ResourcesName lists a workload's containers, each as <pod>/<container>.
type ResourcesName interface {
	ResourcesName() []string
}
