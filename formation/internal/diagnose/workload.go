package diagnose

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
)

// templateGenerationLabel is how the DaemonSet controller tells which template a pod is from.
const templateGenerationLabel = "pod-template-generation"

// workload is what a look needs of a Deployment, StatefulSet, DaemonSet or Job.
type workload struct {
	client.Object
	kind     schema.GroupKind
	selector *metav1.LabelSelector
	// isCurrent reports whether a pod is of the latest revision. Where that is unknown, it says yes.
	isCurrent func(*corev1.Pod) bool
	// isAtWork is set for a Job whose pods all run and are ready, which may go on for hours.
	isAtWork bool
}

// workloadOf reads a live object of one of the kinds for which kinds.RollsOut is true.
func workloadOf(kind schema.GroupKind, live client.Object) (workload, error) {
	var empty client.Object
	switch kind {
	case kinds.Deployment:
		empty = &appsv1.Deployment{}
	case kinds.StatefulSet:
		empty = &appsv1.StatefulSet{}
	case kinds.DaemonSet:
		empty = &appsv1.DaemonSet{}
	default:
		empty = &batchv1.Job{}
	}
	typed, err := object.As(empty, live)
	w := workload{Object: typed, kind: kind}
	switch o := typed.(type) {
	case *appsv1.Deployment:
		w.selector, w.isCurrent = o.Spec.Selector, ofNewReplicaSet(o)
	case *appsv1.StatefulSet:
		w.selector, w.isCurrent = o.Spec.Selector, labelled(appsv1.StatefulSetRevisionLabel, o.Status.UpdateRevision)
	case *appsv1.DaemonSet:
		w.selector, w.isCurrent = o.Spec.Selector, labelled(templateGenerationLabel, o.Annotations[appsv1.DeprecatedTemplateGeneration])
	case *batchv1.Job:
		w.selector, w.isCurrent = o.Spec.Selector, func(*corev1.Pod) bool { return true }
		w.isAtWork = o.Status.Active > 0 && ptr.Deref(o.Status.Ready, 0) == o.Status.Active
	}
	return w, err
}

func labelled(key, value string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return value == "" || cmp.Or(pod.Labels[key], value) == value }
}

// ofNewReplicaSet goes by the Progressing condition, whose message quotes the new ReplicaSet's
// name. That spares the operator the permission to list ReplicaSets.
func ofNewReplicaSet(d *appsv1.Deployment) func(*corev1.Pod) bool {
	var message string
	if i := slices.IndexFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == appsv1.DeploymentProgressing }); i >= 0 {
		message = d.Status.Conditions[i].Message
	}
	return func(pod *corev1.Pod) bool {
		return !strings.Contains(message, `"`) || strings.Contains(message, strconv.Quote(replicaSetName(d, pod)))
	}
}

// replicaSetName returns what the Deployment would call the ReplicaSet of a pod.
func replicaSetName(deployment client.Object, pod *corev1.Pod) string {
	name, suffix := deployment.GetName(), "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	return name[:min(len(name), validation.DNS1123SubdomainMaxLength-len(suffix))] + suffix
}

// controls tells the workload's pods from others that its selector matches, such as those of a Job that it has replaced.
func (w workload) controls(pod *corev1.Pod) bool {
	controller := metav1.GetControllerOfNoCopy(pod)
	switch {
	case controller == nil:
		return false
	case w.kind == kinds.Deployment:
		return controller.Kind == kinds.ReplicaSet.Kind && controller.Name == replicaSetName(w, pod)
	}
	return controller.UID == w.GetUID()
}
