package builders

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/builders/internal/check"
)

// override records a call as a layer, so that it merges as users' settings do.
// The subject is what a message calls it.
func (b *workload[Self, Object]) override(subject string, settings config.ResourceConfig, links ...config.LinkVolumeData) {
	b.pods.overrides = plus(b.pods.overrides, Layer{origin: fromCode, path: subject, settings: *settings.DeepCopy(), links: deepCopies(links)})
}

func (b *workload[Self, Object]) overridePod(settings config.PodConfig) {
	b.override("the pod", config.ResourceConfig{Pod: settings})
}

func (b *workload[Self, Object]) overrideContainer(subject string, settings config.ContainerConfig, links ...config.LinkVolumeData) {
	for i := range links {
		links[i].Visibility = []string{wildcard + "/" + settings.Name}
	}
	b.override(subject, config.ResourceConfig{Containers: []config.ContainerConfig{settings}}, links...)
}

// AddAffinity is WithAffinity as an override: see [Workload]. A node must meet both the
// new requirements and the earlier ones.
func (b *workload[Self, Object]) AddAffinity(affinity corev1.Affinity) {
	b.overridePod(config.PodConfig{Affinity: &affinity})
}

// AddTolerations is WithTolerations as an override: see [Workload].
func (b *workload[Self, Object]) AddTolerations(tolerations ...corev1.Toleration) {
	b.overridePod(config.PodConfig{Tolerations: tolerations})
}

// AddTopologySpreadConstraints is WithTopologySpreadConstraints as an override: see
// [Workload].
func (b *workload[Self, Object]) AddTopologySpreadConstraints(constraints ...corev1.TopologySpreadConstraint) {
	b.overridePod(config.PodConfig{TopologySpreadConstraints: constraints})
}

// AddNodeSelector requires nodes to have the label, replacing an earlier value for its
// name.
func (b *workload[Self, Object]) AddNodeSelector(name, value string) {
	b.overridePod(config.PodConfig{NodeSelector: map[string]string{name: value}})
}

// AddImagePullSecrets adds Secrets, by name, with which images are pulled.
func (b *workload[Self, Object]) AddImagePullSecrets(names ...string) {
	b.overridePod(pullSecrets(names))
}

// SetServiceAccountName runs the pods as the ServiceAccount of that name. It wins over
// WithServiceAccount.
func (b *workload[Self, Object]) SetServiceAccountName(name string) {
	b.overridePod(config.PodConfig{ServiceAccountName: &name})
}

// AddResourceRequirements sets the given requests and limits of a container, and keeps
// those for other resources.
func (b *workload[Self, Object]) AddResourceRequirements(container string, resources corev1.ResourceRequirements) {
	b.overrideContainer("AddResourceRequirements", config.ContainerConfig{Name: container, Resources: resources})
}

// AddEnv sets environment variables of a container. A variable that is already set is
// replaced, and keeps its position.
func (b *workload[Self, Object]) AddEnv(container string, variables ...corev1.EnvVar) {
	names := make([]string, len(variables))
	for i, variable := range variables {
		names[i] = variable.Name
	}
	b.overrideContainer("env "+check.List(names), config.ContainerConfig{Name: container, Env: variables})
}

// SetImage replaces a container's image. An empty image is a mistake.
func (b *workload[Self, Object]) SetImage(container, image string) {
	if image == "" {
		b.base().fail("SetImage: the image for container %q is empty", container)
	}
	b.overrideContainer("SetImage", config.ContainerConfig{Name: container, Image: image})
}

// SetImagePullPolicy sets when the kubelet pulls a container's image. An empty policy
// changes nothing.
func (b *workload[Self, Object]) SetImagePullPolicy(container string, policy corev1.PullPolicy) {
	b.overrideContainer("SetImagePullPolicy", config.ContainerConfig{Name: container, ImagePullPolicy: policy})
}

// SetStartupProbeConfiguration changes the timings and thresholds of a container's startup
// probe. If probe.Enable is false, it removes the probe. It cannot add a probe: tuning one
// that the container lacks is a mistake.
func (b *workload[Self, Object]) SetStartupProbeConfiguration(container string, probe config.ProbeConfiguration) {
	b.overrideContainer("SetStartupProbeConfiguration", config.ContainerConfig{Name: container, StartupProbe: &probe})
}

// SetReadinessProbeConfiguration changes the timings and thresholds of a container's
// readiness probe. If probe.Enable is false, it removes the probe. It cannot add a probe:
// tuning one that the container lacks is a mistake.
func (b *workload[Self, Object]) SetReadinessProbeConfiguration(container string, probe config.ProbeConfiguration) {
	b.overrideContainer("SetReadinessProbeConfiguration", config.ContainerConfig{Name: container, ReadinessProbe: &probe})
}

// SetLivenessProbeConfiguration changes the timings and thresholds of a container's
// liveness probe. If probe.Enable is false, it removes the probe. It cannot add a probe:
// tuning one that the container lacks is a mistake.
func (b *workload[Self, Object]) SetLivenessProbeConfiguration(container string, probe config.ProbeConfiguration) {
	b.overrideContainer("SetLivenessProbeConfiguration", config.ContainerConfig{Name: container, LivenessProbe: &probe})
}

// AddVolumeToContainer adds a volume to the pod, and mounts it in a container. The volume
// has the mount's name, or a derived name if that is empty. With an empty source, it
// mounts the volume of that name that the pod already has.
func (b *workload[Self, Object]) AddVolumeToContainer(container string, mount corev1.VolumeMount, source corev1.VolumeSource) {
	link := config.LinkVolumeData{VolumeMount: mount, VolumeSource: &source}
	b.overrideContainer("mount "+mount.MountPath, config.ContainerConfig{Name: container}, link)
}

// AddEnvFromSourceToContainer appends an envFrom source to a container, unless the
// container already has it.
func (b *workload[Self, Object]) AddEnvFromSourceToContainer(container string, source corev1.EnvFromSource) {
	b.overrideContainer("AddEnvFromSourceToContainer", config.ContainerConfig{Name: container}, config.LinkVolumeData{EnvFromSource: &source})
}

// ResourcesName lists the containers and then the init containers, each as
// <pod>/<container>, where <pod> is the workload's name. A visibility can use these names.
func (b *workload[Self, Object]) ResourcesName() []string { return b.outline().addresses() }

func (b *workload[Self, Object]) overrideReplicas(replicas int32) {
	b.override("SetReplicas", config.ResourceConfig{Replicas: &replicas})
}

// AddTemplateVolumeToContainer adds a volume claim template with the mount's name to the
// StatefulSet, and mounts it in a container. A template with no access mode gets
// ReadWriteOnce.
func (b *StatefulSetBuilder) AddTemplateVolumeToContainer(container string, mount corev1.VolumeMount, template corev1.PersistentVolumeClaimSpec) {
	link := config.LinkVolumeData{VolumeMount: mount, Template: &template}
	b.overrideContainer("mount "+mount.MountPath, config.ContainerConfig{Name: container}, link)
}
