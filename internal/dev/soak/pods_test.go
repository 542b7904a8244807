package soak

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
)

// slotOf returns a pod's ordinal, ID or node, or nothing if it is no member of a Set.
func slotOf(pod *corev1.Pod) string {
	switch owner := metav1.GetControllerOf(pod); {
	case owner == nil:
	case owner.Kind == "StatefulSet":
		return pod.Name
	case owner.Kind == "CollaSet":
		return "ID " + pod.Labels[v1alpha1.InstanceIDKey]
	case owner.Kind == "DaemonSet" || owner.Kind == "ExtendedDaemonSet":
		return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
	}
	return ""
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

func serves(pod *corev1.Pod) bool {
	_, draining := pod.Labels[lifecycle.DrainingKey]
	return pod.DeletionTimestamp == nil && !draining && !ended(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func imagesOf(pod *corev1.Pod) (images []string) {
	for _, container := range pod.Spec.Containers {
		images = append(images, container.Image)
	}
	return images
}

// describe is for the story.
func describe(obj client.Object) string {
	text := fmt.Sprintf("uid: %.8s, generation: %d, terminating: %t", obj.GetUID(), obj.GetGeneration(), obj.GetDeletionTimestamp() != nil)
	switch obj := obj.(type) {
	case *corev1.Pod:
		text += fmt.Sprintf(", %s %s %s, serves: %t", slotOf(obj), imagesOf(obj), obj.Status.Phase, serves(obj))
	case *corev1.PersistentVolumeClaim:
		text += fmt.Sprintf(", %s %s", obj.Status.Phase, obj.Spec.VolumeName)
	case *corev1.PersistentVolume:
		text += ", " + string(obj.Status.Phase)
		if ref := obj.Spec.ClaimRef; ref != nil {
			text += fmt.Sprintf(" %s %.8s", ref.Name, ref.UID)
		}
	}
	return text
}
