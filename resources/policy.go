package resources

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
)

// withDefaults fills in the policy's defaults for the object's kind. It leaves OnRemoval
// alone: the engine retains the kinds that hold data, for every Resource.
func withDefaults(policy formation.Policy, obj client.Object) formation.Policy {
	kind := kindOf(obj)
	runsOnce := kind == kinds.Job || kind == kinds.Pod
	// A binding that stalled on a new role would go on granting the old one.
	if policy.OnChange == "" && (runsOnce || isBinding(kind)) {
		policy.OnChange = formation.Replace
	}
	// Under Replace, listing paths would keep the other changes from running a Job or a Pod again.
	rerunsOnAnyChange := runsOnce && policy.OnChange == formation.Replace
	if policy.Immutable == nil && !rerunsOnAnyChange {
		policy.Immutable = immutablePaths(kind, obj)
	}
	return policy
}

func immutablePaths(kind schema.GroupKind, obj client.Object) []string {
	switch kind {
	case kinds.Deployment, kinds.DaemonSet, kinds.ReplicaSet:
		return []string{"spec.selector"}
	case kinds.StatefulSet:
		return []string{"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"}
	case kinds.Job:
		return []string{"spec.template", "spec.completionMode", "spec.podFailurePolicy"}
	case kinds.Service:
		return []string{"spec.clusterIP"}
	case kinds.Claim:
		return []string{"spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.selector", "spec.dataSource", "spec.dataSourceRef"}
	case kinds.ConfigMap:
		if markedImmutable(obj) {
			return []string{"data", "binaryData"}
		}
	case kinds.Secret:
		if markedImmutable(obj) {
			return []string{"type", "data"}
		}
		return []string{"type"}
	}
	if isBinding(kind) {
		return []string{"roleRef"}
	}
	return nil
}

func isBinding(kind schema.GroupKind) bool {
	return kind.Group == rbacv1.GroupName && strings.HasSuffix(kind.Kind, "RoleBinding")
}

func markedImmutable(obj client.Object) bool {
	switch o := obj.(type) {
	case *corev1.ConfigMap:
		return ptr.Deref(o.Immutable, false)
	case *corev1.Secret:
		return ptr.Deref(o.Immutable, false)
	case *unstructured.Unstructured:
		return o.Object["immutable"] == true
	}
	return false
}

// kindOf names an object's kind without a scheme. A typed object rarely has its
// TypeMeta set, but its Go type tells enough: for a kind that gets no special
// treatment here, the package path stands in for the group.
func kindOf(obj client.Object) schema.GroupKind {
	if u, ok := obj.(*unstructured.Unstructured); ok {
		return u.GroupVersionKind().GroupKind()
	}
	t := reflect.TypeOf(obj).Elem()
	group := t.PkgPath()
	switch group {
	case "k8s.io/api/core/v1":
		group = corev1.GroupName
	case "k8s.io/api/apps/v1":
		group = kinds.Deployment.Group
	case "k8s.io/api/batch/v1":
		group = kinds.Job.Group
	case "k8s.io/api/policy/v1":
		group = "policy"
	case "k8s.io/api/rbac/v1":
		group = rbacv1.GroupName
	case "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1":
		group = kinds.CRD.Group
	}
	return schema.GroupKind{Group: group, Kind: t.Name()}
}
