// Package lifecycle lets other controllers take part in the life of a CollaSet's pods. One
// that routes traffic keeps a pod from being touched until it has drained it. One that
// operates on pods has the set take each out of service first, within the set's budget.
//
// The functions only read or change the pod that they are given. Write it back with an
// update, or a patch that has its resourceVersion: that lock is what keeps the parties in step.
package lifecycle

import corev1 "k8s.io/api/core/v1"

// Gate is the readiness gate of a CollaSet's pods. The set closes it to drain one.
const Gate corev1.PodConditionType = "formation/service-ready"

// The labels that the set keeps, in the order in which a pod gets them.
const (
	// DrainingKey is there from when a pod is taken out of service until its last operation
	// has ended. Its value, as that of OperateKey, is the time in Unix nanoseconds.
	DrainingKey = "formation/draining"
	// PreparingToDeleteKey says that the pod will not come back.
	PreparingToDeleteKey = "formation/preparing-to-delete"
	// OperateKey is there once it has been drained.
	OperateKey = "formation/operate"
	// AvailableKey is there while it is in service, has been ready for minReadySeconds,
	// and has every finalizer that is expected.
	AvailableKey = "formation/service-available"
)

// StayOfflineKey is a label that keeps a pod's gate from being opened.
const StayOfflineKey = "formation/stay-offline"

func holds(pod *corev1.Pod, condition corev1.PodConditionType) bool {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == condition {
			return pod.Status.Conditions[i].Status == corev1.ConditionTrue
		}
	}
	return false
}
