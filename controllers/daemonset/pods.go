package daemonset

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

const hashLabel = appsv1.DefaultDaemonSetUniqueLabelKey

// nowhere is the key of the pods that name no node. No node can have that name.
const nowhere = "-"

// newPod returns a pod that the scheduler can bind to only one node.
func (v *version) newPod(owner, node string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: owner + "-", Labels: maps.Clone(v.template.Labels),
			Annotations: maps.Clone(v.template.Annotations), Finalizers: v.template.Finalizers,
		},
		Spec: v.template.Spec,
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, hashLabel, v.hash)
	var (
		affinity corev1.Affinity
		nodes    corev1.NodeAffinity
	)
	if pod.Spec.Affinity != nil {
		affinity = *pod.Spec.Affinity
	}
	if affinity.NodeAffinity != nil {
		nodes = *affinity.NodeAffinity
	}
	nodes.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
	}}}
	affinity.NodeAffinity = &nodes
	pod.Spec.Affinity, pod.Spec.Tolerations = &affinity, v.tolerations
	return pod
}

// nodeOf returns the node that a pod is bound to, or else pinned to.
func nodeOf(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" {
		return pod.Spec.NodeName
	}
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nowhere
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key != metav1.ObjectNameField || field.Operator != corev1.NodeSelectorOpIn {
				continue
			}
			if len(field.Values) != 1 {
				return nowhere
			}
			return field.Values[0]
		}
	}
	return nowhere
}

// vacated is true of a pod whose successor need not wait for it: it runs nothing, and is on its way out.
func vacated(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil && workload.Ended(pod) }

func podOf(instance formation.Instance) *corev1.Pod {
	pod, _ := instance.Object.(*corev1.Pod)
	return pod
}

// ranked puts the pods that are bound before those that are not, and otherwise keeps the oldest first.
func ranked(instances []formation.Instance) []formation.Instance {
	if len(instances) < 2 {
		return instances
	}
	return slices.SortedStableFunc(slices.Values(instances), func(a, b formation.Instance) int {
		return one(podOf(a).Spec.NodeName == "") - one(podOf(b).Spec.NodeName == "")
	})
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// containersOf returns the states of a pod's containers of all three sorts.
func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
}

// mostRestarted returns the zero status if no container has restarted.
func mostRestarted(pod *corev1.Pod) (most corev1.ContainerStatus) {
	for _, container := range containersOf(pod) {
		if container.RestartCount > most.RestartCount {
			most = container
		}
	}
	return most
}

func unschedulable(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
	})
}
