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

// OperatingPrefix and an operation's ID form the label that a pod has during that operation.
// The label's value is the operation's type.
const OperatingPrefix = "formation/operating."

// An Adapter describes one controller's operation on pods. Operations on one pod share one drain.
type Adapter interface {
	// ID tells the operation from the others on a pod. It has at most 53 of the characters
	// that a label's name may have. The ID "collaset" is taken by the set itself.
	ID() string
	// Type says what the operation does. It must be a valid label value, and not be empty.
	Type() string
	// AllowsMultiple reports whether the operation may begin while one of another ID has the same type.
	AllowsMultiple() bool
	// WhenBegin is called by [Begin], to make other changes to the pod in the same write.
	WhenBegin(pod *corev1.Pod) error
	// WhenFinish is called by [Finish], to make other changes to the pod in the same write.
	WhenFinish(pod *corev1.Pod) error
}

// Begin asks the set to take the pod out of service: it adds the operation's label, and calls
// WhenBegin. It does nothing if the operation has already begun, and it replaces an operation of
// the same ID and another type.
//
// It fails if the ID or the type does not fit in a label, if the pod has another operation of the
// same type and AllowsMultiple is false, or if WhenBegin fails. The pod must not be written then.
func Begin(a Adapter, pod *corev1.Pod) error {
	if During(a, pod) {
		return nil
	}
	id, kind := a.ID(), a.Type()
	if problems := slices.Concat(validation.IsQualifiedName(OperatingPrefix+id), validation.IsValidLabelValue(kind)); len(problems) > 0 || kind == "" {
		return operationError(a, pod, fmt.Errorf("its ID and its type %q must be fit for a label, and not be empty: %s", kind, strings.Join(problems, "; ")))
	}
	running := Operations(pod)
	for _, other := range slices.Sorted(maps.Keys(running)) {
		if running[other] == kind && !a.AllowsMultiple() {
			return operationError(a, pod, fmt.Errorf("%q is of the type %q too, and has to finish first", other, kind))
		}
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, OperatingPrefix+id, kind)
	return operationError(a, pod, a.WhenBegin(pod))
}

// During reports whether the pod has an operation of the adapter's ID and type, permitted or not.
func During(a Adapter, pod *corev1.Pod) bool {
	kind, found := pod.Labels[OperatingPrefix+a.ID()]
	return found && kind == a.Type()
}

// Permitted reports whether the operation may act now: it has begun, the set has drained the pod,
// the gate is closed, and no protection finalizer is left. Since is when the pod was drained, or
// zero if the operation is not permitted. The set keeps the pod drained until the operation ends.
func Permitted(a Adapter, pod *corev1.Pod) (since time.Time, permitted bool) {
	nanoseconds, err := strconv.ParseInt(pod.Labels[OperateKey], 10, 64)
	if err != nil || !During(a, pod) || conditionIsTrue(pod, Gate) || len(Protectors(pod)) > 0 {
		return since, false
	}
	return time.Unix(0, nanoseconds), true
}

// Finish ends the operation: it removes the operation's label, and calls WhenFinish. It does nothing
// if the operation has not begun. After an error the pod must not be written. The set returns
// the pod to service when its last operation has ended.
func Finish(a Adapter, pod *corev1.Pod) error {
	if !During(a, pod) {
		return nil
	}
	Undo(a, pod)
	return operationError(a, pod, a.WhenFinish(pod))
}

// Undo ends an operation that has not acted. It is [Finish] without the call to WhenFinish, and
// does not revert what WhenBegin has changed.
func Undo(a Adapter, pod *corev1.Pod) {
	if During(a, pod) {
		delete(pod.Labels, OperatingPrefix+a.ID())
	}
}

// Operations returns the types of the pod's operations by ID, including the set's own, or nil if there are none.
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

func operationError(a Adapter, pod *corev1.Pod, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("Pod %s/%s: operation %q: %w", pod.Namespace, pod.Name, a.ID(), err)
}
