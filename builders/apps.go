package builders

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
)

// DeploymentBuilder builds a Deployment.
type DeploymentBuilder struct {
	object[DeploymentBuilder, appsv1.Deployment]
	workload[DeploymentBuilder, appsv1.Deployment]
}

// Deployment starts a Deployment.
func Deployment(name string) *DeploymentBuilder {
	b := &DeploymentBuilder{}
	b.init(b, kinds.Deployment, name)
	return b
}

// WithReplicas sets the number of pods; for a plain int32, pass new(n). With nil,
// or once an autoscaler is derived, the number is not sent and is left to others.
func (b *DeploymentBuilder) WithReplicas(replicas *int32) *DeploymentBuilder {
	return b.podStep(scaleTo(replicas))
}

// SetReplicas overrides the number of pods. It is a mistake once an autoscaler is derived.
func (b *DeploymentBuilder) SetReplicas(replicas int32) { b.overrideReplicas(replicas) }

// Autoscaler derives an autoscaler. From then on the Deployment sends no number of
// replicas, so call it only if the formation gets the result.
func (b *DeploymentBuilder) Autoscaler(minReplicas, maxReplicas int32) *AutoscalerBuilder {
	return autoscalerFor(b, b.kind, minReplicas, maxReplicas)
}

// DisruptionBudget derives a budget that lets one pod at a time be evicted.
func (b *DeploymentBuilder) DisruptionBudget() *DisruptionBudgetBuilder { return budgetFor(b) }

// Service derives a Service for the pods, with the Deployment's name.
func (b *DeploymentBuilder) Service() *ServiceBuilder { return serviceFor(b, b.fullName) }

// StatefulSetBuilder builds a StatefulSet.
type StatefulSetBuilder struct {
	object[StatefulSetBuilder, appsv1.StatefulSet]
	workload[StatefulSetBuilder, appsv1.StatefulSet]
}

// StatefulSet starts a StatefulSet. Its pods have DNS names once its
// [StatefulSetBuilder.HeadlessService] is in the formation too.
func StatefulSet(name string) *StatefulSetBuilder {
	b := &StatefulSetBuilder{}
	b.init(b, kinds.StatefulSet, name)
	return b.set(func(s *appsv1.StatefulSet) { s.Spec.ServiceName = s.Name })
}

// WithReplicas sets the number of pods; for a plain int32, pass new(n). With nil,
// or once an autoscaler is derived, the number is not sent and is left to others.
func (b *StatefulSetBuilder) WithReplicas(replicas *int32) *StatefulSetBuilder {
	return b.podStep(scaleTo(replicas))
}

// WithGrowingClaims lets the claim templates grow: the claims are enlarged, and no pod
// restarts. It sets [formation.Policy.GrowClaims], which says what the Definition needs.
func (b *StatefulSetBuilder) WithGrowingClaims() *StatefulSetBuilder {
	return b.WithPolicy(formation.Policy{GrowClaims: true})
}

// SetReplicas overrides the number of pods. It is a mistake once an autoscaler is derived.
func (b *StatefulSetBuilder) SetReplicas(replicas int32) { b.overrideReplicas(replicas) }

// Autoscaler derives an autoscaler. From then on the StatefulSet sends no number of
// replicas, so call it only if the formation gets the result.
func (b *StatefulSetBuilder) Autoscaler(minReplicas, maxReplicas int32) *AutoscalerBuilder {
	return autoscalerFor(b, b.kind, minReplicas, maxReplicas)
}

// DisruptionBudget derives a budget that lets one pod at a time be evicted.
func (b *StatefulSetBuilder) DisruptionBudget() *DisruptionBudgetBuilder { return budgetFor(b) }

// HeadlessService derives the Service that gives each pod a DNS name. It has the
// StatefulSet's name. For another, Clone it, and set the same serviceName in Edit.
func (b *StatefulSetBuilder) HeadlessService() *ServiceBuilder {
	return serviceFor(b, b.name).step(func(s *corev1.Service, p check.Problems) {
		s.Spec.ClusterIP = corev1.ClusterIPNone
		if set, _ := b.draft(check.Problems{}); set.Spec.ServiceName != s.Name {
			p.Addf("it gives no pod a DNS name, since the serviceName of statefulset %s is %q: Clone it under that name, or change serviceName in Edit",
				b.name, set.Spec.ServiceName)
		}
	})
}

// Service derives a Service with one address for all pods. Its name is the
// StatefulSet's with "-client" after it, since the headless one has that name.
func (b *StatefulSetBuilder) Service() *ServiceBuilder { return serviceFor(b, b.fullName+"-client") }

// DaemonSetBuilder builds a DaemonSet.
type DaemonSetBuilder struct {
	object[DaemonSetBuilder, appsv1.DaemonSet]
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
	object[PodBuilder, corev1.Pod]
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
