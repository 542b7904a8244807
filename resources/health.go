package resources

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// Health says whether the current generation of a live object has rolled out. It
// knows the common kinds, typed or unstructured, and asks kstatus about the rest.
//
// To kstatus an object without any status is ready. For a custom resource whose
// operator does report, use [Condition].
func Health(live client.Object) formation.Health {
	switch kindOf(live) {
	case kinds.ConfigMap, kinds.Secret, kinds.CronJob:
		return ready()
	case kinds.Deployment:
		return judge(live, deploymentHealth)
	case kinds.StatefulSet:
		return judge(live, statefulSetHealth)
	case kinds.DaemonSet:
		return judge(live, daemonSetHealth)
	case kinds.Job:
		return judge(live, jobHealth)
	case kinds.Pod:
		return judge(live, podHealth)
	case kinds.Service:
		return judge(live, serviceHealth)
	case kinds.Claim:
		return judge(live, claimHealth)
	case kinds.CRD:
		return judge(live, crdHealth)
	}
	return genericHealth(live)
}

func judge[T any](live client.Object, check func(*T) formation.Health) formation.Health {
	typed, ok := any(live).(*T)
	if !ok {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
		if typed = new(T); err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed)
		}
		if err != nil {
			return unreadable(err)
		}
	}
	return check(typed)
}

func ready() formation.Health { return formation.Health{State: status.Ready} }

func waiting(reason, format string, args ...any) formation.Health {
	return formation.Health{State: status.Waiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func failed(reason, format string, args ...any) formation.Health {
	return formation.Health{State: status.Failed, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func unreadable(err error) formation.Health {
	return failed("UnreadableStatus", "cannot read its status: %v", err)
}

func serviceHealth(service *corev1.Service) formation.Health {
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
		return waiting("LoadBalancerPending", "waiting for its load balancer to get an address")
	}
	return ready()
}

// claimHealth cannot see whether a pending claim only waits for its first consumer.
// The engine looks that up, and then counts the claim as ready.
func claimHealth(claim *corev1.PersistentVolumeClaim) formation.Health {
	switch claim.Status.Phase {
	case corev1.ClaimBound:
	case corev1.ClaimLost:
		return failed("ClaimLost", "its volume %s is gone", claim.Spec.VolumeName)
	default:
		return waiting("ClaimPending", "waiting for a volume of class %q", ptr.Deref(claim.Spec.StorageClassName, ""))
	}
	size := claim.Spec.Resources.Requests.Storage()
	switch claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage] {
	case corev1.PersistentVolumeClaimControllerResizeInfeasible, corev1.PersistentVolumeClaimNodeResizeInfeasible:
		return failed("ResizeInfeasible", "its volume cannot grow to %s", size)
	default:
	}
	for _, c := range claim.Status.Conditions {
		if c.Type == corev1.PersistentVolumeClaimFileSystemResizePending && c.Status == corev1.ConditionTrue {
			return ready() // the rest happens when a pod mounts it, so that pod must not wait
		}
	}
	if claim.Status.Capacity.Storage().Cmp(*size) < 0 {
		return waiting("Resizing", "waiting for its volume to grow to %s", size)
	}
	return ready()
}

func crdHealth(crd *apiextensionsv1.CustomResourceDefinition) formation.Health {
	health := waiting("NotEstablished", "waiting for the API server to establish it")
	for _, c := range crd.Status.Conditions {
		switch {
		case c.Type == apiextensionsv1.NamesAccepted && c.Status == apiextensionsv1.ConditionFalse:
			return failed(c.Reason, "%s", c.Message)
		case c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue:
			health = ready()
		}
	}
	return health
}
