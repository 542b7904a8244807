package resources

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Health reports whether the current generation of a live object has rolled out. The object
// may be typed or unstructured, must not be nil, and is not changed. It is ready when:
//
//   - ConfigMap, Secret, CronJob: always.
//   - Deployment, StatefulSet, DaemonSet: its controller has observed this generation, and its
//     pods are up to date and available. Pods below a partition need not be up to date.
//     A Deployment fails when it exceeds its progress deadline.
//   - Job: it has the condition Complete. It fails with the condition Failed.
//   - Pod: it is ready if its restart policy is Always, and otherwise it has succeeded. It fails
//     once it has ended in any other way.
//   - Service: at once, except that a LoadBalancer needs an address.
//   - PersistentVolumeClaim: it is bound, and has the requested size or lacks only the resize
//     of its file system. It fails when it is lost, or when its volume cannot grow.
//   - CustomResourceDefinition: it is established. It fails when its names are not accepted.
//
// Every other kind is judged by kstatus, to which an object without any status is ready.
// For a custom resource whose operator reports a condition, use [Condition] instead.
// An object whose status cannot be decoded has failed.
func Health(live client.Object) formation.Health {
	switch kindOf(live) {
	case kinds.ConfigMap, kinds.Secret, kinds.CronJob:
		return formation.Ready()
	case kinds.Deployment:
		return checkAs(live, deploymentHealth)
	case kinds.StatefulSet:
		return checkAs(live, statefulSetHealth)
	case kinds.DaemonSet:
		return checkAs(live, daemonSetHealth)
	case kinds.Job:
		return checkAs(live, jobHealth)
	case kinds.Pod:
		return checkAs(live, podHealth)
	case kinds.Service:
		return checkAs(live, serviceHealth)
	case kinds.Claim:
		return checkAs(live, claimHealth)
	case kinds.CRD:
		return checkAs(live, crdHealth)
	}
	return genericHealth(live)
}

// checkAs runs a kind's check, and first converts an unstructured object to the kind's Go type.
func checkAs[T any](live client.Object, check func(*T) formation.Health) formation.Health {
	typed, ok := any(live).(*T)
	if !ok {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
		typed = new(T)
		if err == nil {
			err = manifest.FromUnstructured(content, typed)
		}
		if err != nil {
			return unreadable(err)
		}
	}
	return check(typed)
}

func unreadable(err error) formation.Health {
	return formation.Failed("UnreadableStatus", "cannot read its status: %v", err)
}

func serviceHealth(service *corev1.Service) formation.Health {
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
		return formation.Waiting("LoadBalancerPending", "waiting for its load balancer to get an address")
	}
	return formation.Ready()
}

// claimHealth cannot see whether a pending claim only waits for its first consumer.
// The engine looks that up, and then counts the claim as ready.
func claimHealth(claim *corev1.PersistentVolumeClaim) formation.Health {
	switch claim.Status.Phase {
	case corev1.ClaimBound:
	case corev1.ClaimLost:
		return formation.Failed("ClaimLost", "its volume %s is gone", claim.Spec.VolumeName)
	default:
		return formation.Waiting("ClaimPending", "waiting for a volume of class %q", ptr.Deref(claim.Spec.StorageClassName, ""))
	}
	size := claim.Spec.Resources.Requests.Storage()
	switch claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage] {
	case corev1.PersistentVolumeClaimControllerResizeInfeasible, corev1.PersistentVolumeClaimNodeResizeInfeasible:
		return formation.Failed("ResizeInfeasible", "its volume cannot grow to %s", size)
	default:
	}
	for _, c := range claim.Status.Conditions {
		if c.Type == corev1.PersistentVolumeClaimFileSystemResizePending && c.Status == corev1.ConditionTrue {
			return formation.Ready() // the resize finishes when a pod mounts the claim, so that pod must not wait for it
		}
	}
	if claim.Status.Capacity.Storage().Cmp(*size) < 0 {
		return formation.Waiting("Resizing", "waiting for its volume to grow to %s", size)
	}
	return formation.Ready()
}

func crdHealth(crd *apiextensionsv1.CustomResourceDefinition) formation.Health {
	health := formation.Waiting("NotEstablished", "waiting for the API server to establish it")
	for _, c := range crd.Status.Conditions {
		switch {
		case c.Type == apiextensionsv1.NamesAccepted && c.Status == apiextensionsv1.ConditionFalse:
			return formation.Failed(c.Reason, "%s", c.Message)
		case c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue:
			health = formation.Ready()
		}
	}
	return health
}
