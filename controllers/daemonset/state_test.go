package daemonset_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/formation-sdk/formation/internal/dev/harness"
)

const hashLabel = "controller-revision-hash"

// state is all that a DaemonSet's controller has made at a site.
type state struct {
	Sets      []appsv1.DaemonSet
	Pods      []corev1.Pod
	Revisions []appsv1.ControllerRevision
}

func stateAt(s *harness.Site) state {
	return state{harness.List(s, &appsv1.DaemonSetList{}).Items, harness.List(s, &corev1.PodList{}).Items, harness.List(s, &appsv1.ControllerRevisionList{}).Items}
}

// normalize drops what the cluster, and not the controller, decides. A hash moves with the Go
// types of the controller that made it, so it gives way to its revision's number.
func (s *state) normalize() {
	numbers := map[string]string{}
	for i := range s.Revisions {
		numbers[s.Revisions[i].Labels[hashLabel]] = fmt.Sprint("<", s.Revisions[i].Revision, ">")
	}
	metadata := func(m *metav1.ObjectMeta) {
		*m = metav1.ObjectMeta{Name: m.Name, GenerateName: m.GenerateName, Labels: m.Labels, Annotations: m.Annotations, OwnerReferences: m.OwnerReferences, Finalizers: m.Finalizers}
		for i := range m.OwnerReferences {
			m.OwnerReferences[i].UID = ""
		}
		if hash := m.Labels[hashLabel]; numbers[hash] != "" {
			m.Name, m.Labels[hashLabel] = strings.Replace(m.Name, hash, numbers[hash], 1), numbers[hash]
		}
	}
	for i := range s.Sets {
		metadata(&s.Sets[i].ObjectMeta)
		status := &s.Sets[i].Status
		status.Conditions = append([]appsv1.DaemonSetCondition{}, slices.DeleteFunc(status.Conditions, func(c appsv1.DaemonSetCondition) bool { return c.Type == "Stuck" })...)
	}
	for i := range s.Pods {
		metadata(&s.Pods[i].ObjectMeta)
		s.Pods[i].Name, s.Pods[i].Status = nameOf(&s.Pods[i]), corev1.PodStatus{}
	}
	for i := range s.Revisions {
		metadata(&s.Revisions[i].ObjectMeta)
	}
	slices.SortFunc(s.Pods, func(a, b corev1.Pod) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), len(a.OwnerReferences)-len(b.OwnerReferences))
	})
	slices.SortFunc(s.Revisions, func(a, b appsv1.ControllerRevision) int { return strings.Compare(a.Name, b.Name) })
}

func imageOf(pod *corev1.Pod) string { return pod.Spec.Containers[0].Image }

func nodeOf(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" {
		return short(pod.Spec.NodeName)
	}
	return short(pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0])
}

// nameOf returns what tests call a pod, such as "a:v1".
func nameOf(pod *corev1.Pod) string { return nodeOf(pod) + ":" + imageOf(pod) }

func serves(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func describe(pods []corev1.Pod) string {
	var words []string
	for i := range pods {
		switch pod := &pods[i]; {
		case pod.DeletionTimestamp != nil:
			words = append(words, nameOf(pod)+"!")
		case !serves(pod):
			words = append(words, nameOf(pod)+"?")
		default:
			words = append(words, nameOf(pod))
		}
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

// A journal is of a site's pods.
type journal struct {
	*harness.Journal
	taken int // changes
}

// An episode is what has happened since the one before.
type episode struct {
	moves                  []string
	fewestServed, mostPods int
}

func (j *journal) take() (e episode) {
	changes, live := j.All(), map[types.UID]*corev1.Pod{}
	served := func() int {
		nodes := map[string]bool{}
		for _, pod := range live {
			if serves(pod) {
				nodes[nodeOf(pod)] = true
			}
		}
		return len(nodes)
	}
	for i, c := range changes {
		if i == j.taken {
			e = episode{fewestServed: served(), mostPods: len(live)}
		}
		pod, _ := c.Object.(*corev1.Pod)
		switch going, known := c.Gone || pod.DeletionTimestamp != nil, live[pod.UID] != nil; {
		case going && known:
			e.moves = append(e.moves, "-"+nameOf(pod))
			delete(live, pod.UID)
		case !going && !known:
			e.moves = append(e.moves, "+"+nameOf(pod))
			fallthrough
		case !going:
			live[pod.UID] = pod
		}
		e.fewestServed, e.mostPods = min(e.fewestServed, served()), max(e.mostPods, len(live))
	}
	if len(changes) == j.taken {
		e = episode{fewestServed: served(), mostPods: len(live)}
	}
	j.taken = len(changes)
	return e
}
