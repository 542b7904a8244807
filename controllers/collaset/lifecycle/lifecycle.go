// Package lifecycle lets other controllers take part when a CollaSet drains a pod.
//
// A controller that routes traffic keeps a finalizer on each pod that it routes to, and the set
// neither updates nor deletes the pod until that finalizer is gone: see [Routable] and [Expect].
// A controller that works on pods has the set take each out of service first, within the set's
// budget: it calls [Begin], waits for [Permitted], does its work, and calls [Finish].
//
// The functions only read or change the pod that they are given, and send no request. Write the pod
// back with an update, or with a patch that has its resourceVersion. Without that lock, a
// controller could start routing to a pod whose drain has just begun.
package lifecycle

import corev1 "k8s.io/api/core/v1"

// Gate is the readiness gate of a CollaSet's pods. The set makes its condition False to drain a
// pod, and True once the pod runs and has no operation. Other controllers must not write it.
const Gate corev1.PodConditionType = "formation/service-ready"

// The labels that the set keeps on a pod, in the order of a drain. Other controllers only read them.
const (
	// DrainingKey is present from when the pod is taken out of service until its last operation
	// has ended. Its value is the time at which the drain began, in Unix nanoseconds.
	DrainingKey = "formation/draining"
	// PreparingToDeleteKey says that the set will delete the pod after the drain.
	PreparingToDeleteKey = "formation/preparing-to-delete"
	// OperateKey is present once the pod is drained, so that operations may act. Its value is
	// the time at which that happened, in Unix nanoseconds.
	OperateKey = "formation/operate"
	// AvailableKey is present while the pod is in service, has been ready for minReadySeconds,
	// and has every finalizer that [Expected] lists.
	AvailableKey = "formation/service-available"
)

// StayOfflineKey is a label that anyone may put on a pod, with any value, to keep the set from
// opening its gate. It does not close a gate that is open.
const StayOfflineKey = "formation/stay-offline"

func conditionIsTrue(pod *corev1.Pod, condition corev1.PodConditionType) bool {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == condition {
			return pod.Status.Conditions[i].Status == corev1.ConditionTrue
		}
	}
	return false
}
