package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// OperatingPrefix starts the label of an operation, and its ID follows. The value is its type.
const OperatingPrefix = "formation/operating."

// An Adapter describes one controller's operation on pods.
type Adapter interface {
	// ID tells the operation from the others on a pod. It has at most 53 of the characters
	// of a label, and "collaset" is the set's own.
	ID() string
	// Type says what it does, and is a label's value.
	Type() string
	// AllowsMultiple reports whether it may begin while another ID has the same type.
	AllowsMultiple() bool
	// WhenBegin and WhenFinish make the changes that go into the same write.
	WhenBegin(pod *corev1.Pod) error
	WhenFinish(pod *corev1.Pod) error
}

// Begin asks for the pod to be taken out of service. It does nothing if it has already been
// asked, and replaces an operation of the same ID and another type. After an error the pod
// must not be written.
func Begin(a Adapter, pod *corev1.Pod) error {
	if During(a, pod) {
		return nil
	}
	id, kind := a.ID(), a.Type()
	if problems := slices.Concat(validation.IsQualifiedName(OperatingPrefix+id), validation.IsValidLabelValue(kind)); len(problems) > 0 || kind == "" {
		return about(a, pod, fmt.Errorf("its ID and its type %q must be fit for a label, and not be empty: %s", kind, strings.Join(problems, "; ")))
	}
	running := Operations(pod)
	for _, other := range slices.Sorted(maps.Keys(running)) {
		if running[other] == kind && !a.AllowsMultiple() {
			return about(a, pod, fmt.Errorf("%q is of the type %q too, and has to finish first", other, kind))
		}
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, OperatingPrefix+id, kind)
	return about(a, pod, a.WhenBegin(pod))
}

// During reports whether the operation has begun on the pod, and not ended.
func During(a Adapter, pod *corev1.Pod) bool {
	kind, found := pod.Labels[OperatingPrefix+a.ID()]
	return found && kind == a.Type()
}

// Permitted reports whether the operation may act now, and since when the pod has been
// drained. It stays so until the operation ends.
func Permitted(a Adapter, pod *corev1.Pod) (since time.Time, permitted bool) {
	nanoseconds, err := strconv.ParseInt(pod.Labels[OperateKey], 10, 64)
	if err != nil || !During(a, pod) || holds(pod, Gate) || len(Protectors(pod)) > 0 {
		return since, false
	}
	return time.Unix(0, nanoseconds), true
}

// Finish ends the operation, if it has begun. The pod returns to service when its last one has ended.
func Finish(a Adapter, pod *corev1.Pod) error {
	if !During(a, pod) {
		return nil
	}
	Undo(a, pod)
	return about(a, pod, a.WhenFinish(pod))
}

// Undo ends an operation that has not acted.
func Undo(a Adapter, pod *corev1.Pod) {
	if During(a, pod) {
		delete(pod.Labels, OperatingPrefix+a.ID())
	}
}

// Operations returns the types of the pod's operations, by ID.
func Operations(pod *corev1.Pod) (types map[string]string) {
	for key, kind := range pod.Labels {
		if id, found := strings.CutPrefix(key, OperatingPrefix); found {
			if types == nil {
				types = map[string]string{}
			}
			types[id] = kind
		}
	}
	return types
}

func about(a Adapter, pod *corev1.Pod, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("Pod %s/%s: operation %q: %w", pod.Namespace, pod.Name, a.ID(), err)
}
