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

// noNode is the slot key of the pods that name no node. It is not a valid name of a node.
const noNode = "-"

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

// nodeOf returns the node that a pod is bound to, or else the one that its affinity names, or else noNode.
func nodeOf(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" {
		return pod.Spec.NodeName
	}
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return noNode
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key != metav1.ObjectNameField || field.Operator != corev1.NodeSelectorOpIn {
				continue
			}
			if len(field.Values) != 1 {
				return noNode
			}
			return field.Values[0]
		}
	}
	return noNode
}

// endedAndTerminating reports whether a pod runs nothing and is being deleted, so that its successor need not wait for it.
func endedAndTerminating(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && workload.Ended(pod)
}

func podOf(instance formation.Instance) *corev1.Pod {
	pod, _ := instance.Object.(*corev1.Pod)
	return pod
}

// boundFirst sorts the pods that are bound to a node before the others, and otherwise keeps the oldest first.
func boundFirst(instances []formation.Instance) []formation.Instance {
	if len(instances) < 2 {
		return instances
	}
	return slices.SortedStableFunc(slices.Values(instances), func(a, b formation.Instance) int {
		return countIf(podOf(a).Spec.NodeName == "") - countIf(podOf(b).Spec.NodeName == "")
	})
}

func countIf(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

// containersOf returns the statuses of a pod's init, regular and ephemeral containers.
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
