package builders

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/formation-sdk/formation/builders/internal/check"
)

func scaleTo(replicas *int32) func(*draft) {
	if replicas == nil {
		return func(d *draft) { *d.Replicas = nil }
	}
	n := *replicas
	return func(d *draft) { *d.Replicas = new(n) }
}

// DisruptionBudgetBuilder builds a PodDisruptionBudget with its workload's name. It comes
// from [DeploymentBuilder.DisruptionBudget] or [StatefulSetBuilder.DisruptionBudget].
type DisruptionBudgetBuilder struct {
	object[DisruptionBudgetBuilder, policyv1.PodDisruptionBudget]
}

func budgetFor(w Workload) *DisruptionBudgetBuilder {
	budget := &DisruptionBudgetBuilder{}
	budget.init(budget, schema.GroupKind{Group: policyv1.GroupName, Kind: "PodDisruptionBudget"}, w.Name())
	budget.parent = w
	return budget.WithMaxUnavailable(intstr.FromInt32(1)).step(func(pdb *policyv1.PodDisruptionBudget, p check.Problems) {
		pdb.Spec.Selector = inherit(p, &pdb.ObjectMeta, w).selector()
	})
}

// WithMaxUnavailable sets the number or percentage of pods that may be unavailable after
// an eviction. It replaces any earlier limit, also one from WithMinAvailable.
func (b *DisruptionBudgetBuilder) WithMaxUnavailable(pods intstr.IntOrString) *DisruptionBudgetBuilder {
	return b.set(func(pdb *policyv1.PodDisruptionBudget) {
		pdb.Spec.MaxUnavailable, pdb.Spec.MinAvailable = new(pods), nil
	})
}

// WithMinAvailable sets the number or percentage of pods that must stay available after an
// eviction. It replaces any earlier limit, also the default of one unavailable pod.
func (b *DisruptionBudgetBuilder) WithMinAvailable(pods intstr.IntOrString) *DisruptionBudgetBuilder {
	return b.set(func(pdb *policyv1.PodDisruptionBudget) {
		pdb.Spec.MinAvailable, pdb.Spec.MaxUnavailable = new(pods), nil
	})
}

// AutoscalerBuilder builds a HorizontalPodAutoscaler with its workload's name. It comes
// from [DeploymentBuilder.Autoscaler] or [StatefulSetBuilder.Autoscaler]. Without
// WithUtilization, Kubernetes aims at 80% of the requested CPU.
type AutoscalerBuilder struct {
	object[AutoscalerBuilder, autoscalingv2.HorizontalPodAutoscaler]
}

func autoscalerFor(w Workload, kind schema.GroupKind, minReplicas, maxReplicas int32) *AutoscalerBuilder {
	w.plan().autoscaled = true
	autoscaler := &AutoscalerBuilder{}
	autoscaler.init(autoscaler, schema.GroupKind{Group: autoscalingv2.GroupName, Kind: "HorizontalPodAutoscaler"}, w.Name())
	autoscaler.parent = w
	return autoscaler.step(func(hpa *autoscalingv2.HorizontalPodAutoscaler, p check.Problems) {
		inherit(p, &hpa.ObjectMeta, w)
		hpa.Spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: kind.Kind, Name: w.Name()}
		hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas = new(minReplicas), maxReplicas
	})
}

// WithUtilization sets the target for the pods' average use of CPU or memory, in percent
// of their requests. It replaces an earlier target for the same resource.
func (b *AutoscalerBuilder) WithUtilization(resource corev1.ResourceName, percent int32) *AutoscalerBuilder {
	return b.set(func(hpa *autoscalingv2.HorizontalPodAutoscaler) {
		others := slices.DeleteFunc(hpa.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return m.Resource.Name == resource })
		target := autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(percent)}
		hpa.Spec.Metrics = plus(others, autoscalingv2.MetricSpec{
			Type:     autoscalingv2.ResourceMetricSourceType,
			Resource: &autoscalingv2.ResourceMetricSource{Name: resource, Target: target},
		})
	})
}
