// Package workload has the rules that the controllers must agree on: how they read a
// selector, judge a pod, and word a status.
package workload

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

// PodSet is the name of the Set of a workload's pods.
const PodSet = "pods"

// PodsIn returns the report of the [PodSet], or nil if the pass did not get as far as the pods.
func PodsIn(report formation.Report) *formation.SetReport {
	for _, step := range report.Steps {
		if step.Name == PodSet && step.Set != nil {
			return step.Set
		}
	}
	return nil
}

// Ready reports whether a pod is Running and has the condition Ready.
func Ready(pod *corev1.Pod) bool { return resources.PodInstance(pod, "", "").State == status.Ready }

// Ended reports whether a pod is in a terminal phase, and so will never run again.
func Ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}
