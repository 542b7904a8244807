package builders

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/internal/kinds"
)

// DeploymentBuilder builds a Deployment.
type DeploymentBuilder struct {
	replicated[DeploymentBuilder, appsv1.Deployment]
}

// Deployment starts a Deployment.
func Deployment(name string) *DeploymentBuilder {
	b := &DeploymentBuilder{}
	b.init(b, kinds.Deployment, name)
	return b
}

// Service derives a Service for the pods, with the Deployment's name.
func (b *DeploymentBuilder) Service() *ServiceBuilder { return serviceFor(b, b.fullName) }

// StatefulSetBuilder builds a StatefulSet.
type StatefulSetBuilder struct {
	replicated[StatefulSetBuilder, appsv1.StatefulSet]
}

// StatefulSet starts a StatefulSet. Its pods have DNS names once its
// [StatefulSetBuilder.HeadlessService] is in the formation too.
func StatefulSet(name string) *StatefulSetBuilder {
	b := &StatefulSetBuilder{}
	b.init(b, kinds.StatefulSet, name)
	return b.set(func(s *appsv1.StatefulSet) { s.Spec.ServiceName = s.Name })
}

// HeadlessService derives the Service that gives each pod a DNS name. It has the
// StatefulSet's name, and is its serviceName.
func (b *StatefulSetBuilder) HeadlessService() *ServiceBuilder {
	return serviceFor(b, b.name).set(func(s *corev1.Service) { s.Spec.ClusterIP = corev1.ClusterIPNone })
}

// Service derives a Service with one address for all pods. Its name is the
// StatefulSet's with "-client" after it, since the headless one has that name.
func (b *StatefulSetBuilder) Service() *ServiceBuilder { return serviceFor(b, b.fullName+"-client") }

// DaemonSetBuilder builds a DaemonSet.
type DaemonSetBuilder struct {
	workload[DaemonSetBuilder, appsv1.DaemonSet]
}

// DaemonSet starts a DaemonSet.
func DaemonSet(name string) *DaemonSetBuilder {
	b := &DaemonSetBuilder{}
	b.init(b, kinds.DaemonSet, name)
	return b
}

// Service derives a Service for the pods, with the DaemonSet's name.
func (b *DaemonSetBuilder) Service() *ServiceBuilder { return serviceFor(b, b.fullName) }

// PodBuilder builds a bare pod.
type PodBuilder struct {
	workload[PodBuilder, corev1.Pod]
}

// Pod starts a bare pod. Any change replaces it.
func Pod(name string) *PodBuilder {
	b := &PodBuilder{}
	b.init(b, kinds.Pod, name)
	return b
}

// WithRestartPolicy says whether containers that end are started again. Unless it
// is Always, the default, the pod is not replaced when linked [Data] changes.
func (b *PodBuilder) WithRestartPolicy(policy corev1.RestartPolicy) *PodBuilder {
	return b.set(func(pod *corev1.Pod) { pod.Spec.RestartPolicy = policy })
}

// Service derives a Service for the pod, with its name.
func (b *PodBuilder) Service() *ServiceBuilder { return serviceFor(b, b.fullName) }

// replicated holds the methods of the workloads that have a number of pods.
type replicated[Self, Object any] struct {
	workload[Self, Object]
}

// WithReplicas sets the number of pods; for a plain int32, pass new(n). With nil,
// or once an autoscaler is derived, the number is not sent and is left to others.
func (b *replicated[Self, Object]) WithReplicas(replicas *int32) *Self {
	if replicas == nil {
		return b.podStep(func(d *draft) { *d.Replicas = nil })
	}
	n := *replicas
	return b.podStep(func(d *draft) { *d.Replicas = new(n) })
}
