package layer

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/builders/config"
)

// Pod puts settings on top of a pod.
func Pod(meta *metav1.ObjectMeta, spec *corev1.PodSpec, upper config.PodConfig) {
	// mergo passes its rules over for a nil list, and upper may repeat a key.
	merged := config.PodConfig{
		Labels:                        meta.Labels,
		Annotations:                   meta.Annotations,
		ServiceAccountName:            &spec.ServiceAccountName,
		ImagePullSecrets:              notNil(spec.ImagePullSecrets),
		NodeSelector:                  spec.NodeSelector,
		Affinity:                      spec.Affinity,
		Tolerations:                   notNil(spec.Tolerations),
		TopologySpreadConstraints:     notNil(spec.TopologySpreadConstraints),
		PriorityClassName:             &spec.PriorityClassName,
		TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
	}
	merge(&merged, upper.DeepCopy())
	meta.Labels = merged.Labels
	meta.Annotations = merged.Annotations
	spec.ServiceAccountName = *merged.ServiceAccountName
	spec.ImagePullSecrets = orNil(merged.ImagePullSecrets)
	spec.NodeSelector = merged.NodeSelector
	spec.Affinity = merged.Affinity
	spec.Tolerations = orNil(merged.Tolerations)
	spec.TopologySpreadConstraints = orNil(merged.TopologySpreadConstraints)
	spec.PriorityClassName = *merged.PriorityClassName
	spec.TerminationGracePeriodSeconds = merged.TerminationGracePeriodSeconds
}

// Container puts settings, lowest first, on top of a container. They are merged
// before a probe is touched, so that one can bring back what another removed.
// Settings for a probe that the container lacks are the caller's to report.
func Container(c *corev1.Container, uppers ...config.ContainerConfig) {
	if len(uppers) == 0 {
		return
	}
	merged := config.ContainerConfig{
		Image:           c.Image,
		ImagePullPolicy: c.ImagePullPolicy,
		EnvFrom:         notNil(c.EnvFrom),
		Resources:       c.Resources,
	}
	var variables []corev1.EnvVar // merged once, as there may be a layer for each
	for _, upper := range uppers {
		copied := upper.DeepCopy()
		variables, copied.Env = append(variables, copied.Env...), nil
		merge(&merged, copied)
	}
	c.Image = merged.Image
	c.ImagePullPolicy = merged.ImagePullPolicy
	c.Env = orNil(Env(c.Env, variables))
	c.EnvFrom = orNil(merged.EnvFrom)
	c.Resources = merged.Resources
	c.StartupProbe = tune(c.StartupProbe, merged.StartupProbe)
	c.ReadinessProbe = tune(c.ReadinessProbe, merged.ReadinessProbe)
	c.LivenessProbe = tune(c.LivenessProbe, merged.LivenessProbe)
}

func tune(probe *corev1.Probe, settings *config.ProbeConfiguration) *corev1.Probe {
	if probe == nil || settings == nil {
		return probe
	}
	if !settings.Enable {
		return nil
	}
	tuned := *probe // an Edit may have given one probe two jobs
	tuned.InitialDelaySeconds = ptr.Deref(settings.InitialDelaySeconds, probe.InitialDelaySeconds)
	tuned.TimeoutSeconds = ptr.Deref(settings.TimeoutSeconds, probe.TimeoutSeconds)
	tuned.PeriodSeconds = ptr.Deref(settings.PeriodSeconds, probe.PeriodSeconds)
	tuned.SuccessThreshold = ptr.Deref(settings.SuccessThreshold, probe.SuccessThreshold)
	tuned.FailureThreshold = ptr.Deref(settings.FailureThreshold, probe.FailureThreshold)
	return &tuned
}

func notNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}
