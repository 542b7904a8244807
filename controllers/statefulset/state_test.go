package statefulset_test

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/internal/dev/harness"
)

// state is all that a controller has made at a site.
type state struct {
	Sets      []appsv1.StatefulSet
	Pods      []corev1.Pod
	Claims    []corev1.PersistentVolumeClaim
	Revisions []appsv1.ControllerRevision
}

func stateAt(s *harness.Site) state {
	return state{
		harness.List(s, &appsv1.StatefulSetList{}).Items, harness.List(s, &corev1.PodList{}).Items,
		harness.List(s, &corev1.PersistentVolumeClaimList{}).Items, harness.List(s, &appsv1.ControllerRevisionList{}).Items,
	}
}

// normalize drops what the cluster, and not the controller, decides.
func (s *state) normalize() {
	metadata := func(m *metav1.ObjectMeta) {
		*m = metav1.ObjectMeta{Name: m.Name, GenerateName: m.GenerateName, Labels: m.Labels, Annotations: m.Annotations, OwnerReferences: m.OwnerReferences, Finalizers: m.Finalizers}
		for i := range m.OwnerReferences {
			m.OwnerReferences[i].UID = ""
		}
	}
	for i := range s.Sets {
		metadata(&s.Sets[i].ObjectMeta)
		status := &s.Sets[i].Status
		status.Conditions = append([]appsv1.StatefulSetCondition{}, slices.DeleteFunc(status.Conditions, func(c appsv1.StatefulSetCondition) bool { return c.Type == "Stuck" })...)
	}
	for i := range s.Pods {
		metadata(&s.Pods[i].ObjectMeta)
		s.Pods[i].Spec.NodeName, s.Pods[i].Status = "", corev1.PodStatus{}
		slices.SortFunc(s.Pods[i].Spec.Volumes, func(a, b corev1.Volume) int { return strings.Compare(a.Name, b.Name) })
	}
	for i := range s.Claims {
		metadata(&s.Claims[i].ObjectMeta)
		s.Claims[i].Spec.VolumeName, s.Claims[i].Status.Conditions = "", nil
	}
	for i := range s.Revisions {
		metadata(&s.Revisions[i].ObjectMeta)
	}
}

func isReady(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func (s state) describePods() string {
	var words []string
	for i, pod := range s.Pods {
		word := pod.Name[strings.LastIndex(pod.Name, "-")+1:] + ":" + pod.Spec.Containers[0].Image
		if pod.DeletionTimestamp != nil {
			word += "!"
		} else if !isReady(&s.Pods[i]) {
			word += "?"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (s state) describeClaims() string {
	var words []string
	for _, claim := range s.Claims {
		var owners []string
		for _, ref := range claim.OwnerReferences {
			owners = append(owners, ref.Name)
		}
		words = append(words, claim.Name+":"+strings.Join(owners, ","))
	}
	return strings.Join(words, " ")
}

// checkCounts reports a status that has not caught up with the pods.
func (s state) checkCounts() error {
	if len(s.Sets) == 0 {
		return nil
	}
	set := &s.Sets[0]
	var all, ready, updated int32
	for i := range s.Pods {
		if pod := &s.Pods[i]; metav1.IsControlledBy(pod, set) {
			if all++; isReady(pod) {
				ready++
			}
			if pod.DeletionTimestamp == nil && pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.UpdateRevision {
				updated++
			}
		}
	}
	return harness.Differ("generation, replicas, ready, updated",
		fmt.Sprint(set.Status.ObservedGeneration, set.Status.Replicas, set.Status.ReadyReplicas, set.Status.UpdatedReplicas), fmt.Sprint(set.Generation, all, ready, updated))
}

// A journal is of a site's pods, claims and sets.
type journal struct {
	*harness.Journal
	taken int // lines
}

// take returns the creations, first readiness and deletions of pods, and the creations of claims, since the last call.
func (j *journal) take() (lines []string) {
	said := map[string]bool{}
	for _, c := range j.All() {
		say := func(sign string, applies bool) {
			if key := sign + string(c.Object.GetUID()); applies && !said[key] {
				said[key], lines = true, append(lines, sign+strings.TrimPrefix(c.Object.GetName(), "web-"))
			}
		}
		switch obj := c.Object.(type) {
		case *corev1.PersistentVolumeClaim:
			say("+", true)
		case *corev1.Pod:
			say("+", true)
			say("=", isReady(obj))
			say("-", c.Gone || obj.DeletionTimestamp != nil)
		}
	}
	lines, j.taken = lines[j.taken:], len(lines)
	return lines
}
