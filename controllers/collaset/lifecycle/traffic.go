package lifecycle

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// ProtectionPrefix starts the finalizer that a controller keeps on a pod for as long as
	// it may route to it. The set neither changes nor deletes such a pod.
	ProtectionPrefix = "formation/protect-"
	// ExpectedKey is the annotation that [Expect] writes.
	ExpectedKey = "formation/available-conditions"
)

// Routable reports whether traffic may go to the pod. Add a protection finalizer before
// routing to one. When it is no longer so, drain it, and then remove the finalizer.
func Routable(pod *corev1.Pod) bool {
	_, draining := pod.Labels[DrainingKey]
	return pod.DeletionTimestamp == nil && !draining && pod.Status.Phase == corev1.PodRunning && holds(pod, Gate) && holds(pod, corev1.PodReady)
}

// Protectors returns the pod's protection finalizers.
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

// Expected returns the finalizers without which the pod is not available, by who is to add them.
func Expected(pod *corev1.Pod) (map[string]string, error) {
	var c conditions
	if text, found := pod.Annotations[ExpectedKey]; found {
		if err := json.Unmarshal([]byte(text), &c); err != nil {
			return nil, fmt.Errorf("Pod %s/%s: annotation %s: %w", pod.Namespace, pod.Name, ExpectedKey, err)
		}
	}
	return c.ExpectedFinalizers, nil
}

// Expect keeps the pod from counting as available, and so the next from being drained, until
// it has the finalizer. An empty one withdraws that. Who is KIND/NAMESPACE/NAME, and the set
// drops the entry of a Service that is gone or does not select the pod.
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
	if expected[who] = finalizer; finalizer == "" {
		delete(expected, who)
	}
	text, err := json.Marshal(conditions{expected})
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, ExpectedKey, string(text))
	return err
}
