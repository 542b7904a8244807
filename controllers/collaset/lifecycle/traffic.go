package lifecycle

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// ProtectionPrefix starts the finalizer that a controller keeps on a pod for as long as it may
	// route to that pod. A drain does not finish while the pod has such a finalizer.
	ProtectionPrefix = "formation/protect-"
	// ExpectedKey is the annotation that [Expect] writes, as {"expectedFinalizers":{"WHO":"FINALIZER"}}.
	// A pod template may have it too.
	ExpectedKey = "formation/available-conditions"
)

// Routable reports whether traffic may go to the pod: it is running and ready, its gate is open,
// and it is neither draining nor terminating. Add a protection finalizer before you route to a
// pod. Once the pod is no longer routable, move its traffic away, and then remove the finalizer.
func Routable(pod *corev1.Pod) bool {
	_, draining := pod.Labels[DrainingKey]
	return pod.DeletionTimestamp == nil && !draining && pod.Status.Phase == corev1.PodRunning && conditionIsTrue(pod, Gate) && conditionIsTrue(pod, corev1.PodReady)
}

// Protectors returns the pod's finalizers that start with [ProtectionPrefix], in the pod's order.
func Protectors(pod *corev1.Pod) (finalizers []string) {
	for _, finalizer := range pod.Finalizers {
		if strings.HasPrefix(finalizer, ProtectionPrefix) {
			finalizers = append(finalizers, finalizer)
		}
	}
	return finalizers
}

type conditions struct {
	ExpectedFinalizers map[string]string `json:"expectedFinalizers"`
}

// Expected returns the finalizers that the pod needs to count as available, keyed by who is to add
// each. The map is the caller's, and is nil without the annotation [ExpectedKey]. Expected fails if
// that annotation cannot be decoded.
func Expected(pod *corev1.Pod) (map[string]string, error) {
	var c conditions
	if text, found := pod.Annotations[ExpectedKey]; found {
		if err := json.Unmarshal([]byte(text), &c); err != nil {
			return nil, fmt.Errorf("Pod %s/%s: annotation %s: %w", pod.Namespace, pod.Name, ExpectedKey, err)
		}
	}
	return c.ExpectedFinalizers, nil
}

// Expect records that the pod does not count as available until it has the finalizer, so that the
// set does not spend its budget on the next pod meanwhile. An empty finalizer removes the entry.
//
// Who names the party that adds the finalizer, as KIND/NAMESPACE/NAME, and has one entry. The set
// drops the entry of a Service that is gone or does not select the pod. Expect fails, and leaves the
// pod as it is, if the finalizer lacks [ProtectionPrefix] or the annotation cannot be decoded.
func Expect(pod *corev1.Pod, who, finalizer string) error {
	expected, err := Expected(pod)
	if err != nil || expected[who] == finalizer {
		return err
	}
	if finalizer != "" && !strings.HasPrefix(finalizer, ProtectionPrefix) {
		return fmt.Errorf("Pod %s/%s: the finalizer %q would not protect it: it must start with %s", pod.Namespace, pod.Name, finalizer, ProtectionPrefix)
	}
	if expected == nil {
		expected = map[string]string{}
	}
	if finalizer == "" {
		delete(expected, who)
	} else {
		expected[who] = finalizer
	}
	text, err := json.Marshal(conditions{expected})
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, ExpectedKey, string(text))
	return err
}
