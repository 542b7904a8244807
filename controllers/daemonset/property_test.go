package daemonset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/seeded"
)

// served returns the nodes that have a ready pod.
func (s *sim) served() map[string]bool {
	nodes := map[string]bool{}
	for _, pod := range s.pods {
		if serves(pod) {
			nodes[nodeOf(pod)] = true
		}
	}
	return nodes
}

// checkedPass fails if a pass takes down a node's last ready pod, and leaves more nodes
// without one than the budget allows. A canary's nodes, and those that are down, are outside the budget.
func (s *sim) checkedPass(unavailable int) {
	before, was := s.served(), s.outcome()
	s.pass()
	after, status := s.served(), s.set.Status
	var taken, bare []string
	for _, node := range s.nodes {
		if name := node.Name; !after[name] && s.alive(name) && node.Spec.Taints == nil && (status.Canary == nil || !slices.Contains(status.Canary.Nodes, name)) {
			if bare = append(bare, name); before[name] {
				taken = append(taken, name)
			}
		}
	}
	if len(taken) > 0 && len(bare) > unavailable {
		s.Fatalf("it took down %s, which leaves %s bare on a budget of %d:\nbefore %s\nafter  %s", taken, bare, unavailable, was, s.outcome())
	}
	if status.Canary != nil && len(status.Canary.Nodes) > int(status.Canary.Desired) {
		s.Fatalf("the canary has too many nodes: %+v", status.Canary)
	}
}

func TestNoMoreAvailablePodsAreTakenDownThanTheBudgetAllows(t *testing.T) {
	seeded.CheckFewer(t, 30, func(t *rapid.T) {
		budget := rapid.SampledFrom([][2]int{{1, 0}, {2, 0}, {0, 1}, {0, 2}, {1, 1}}).Draw(t, "unavailable and surge")
		s := newSim(t, "a b c d", fmt.Sprintf(`{"rollingUpdate":{"maxUnavailable":%d,"maxSurge":%d,"slowStartAdditiveIncrease":%d},"canary":%s}`,
			budget[0], budget[1], rapid.SampledFrom([]int{1, 9}).Draw(t, "increase"), rapid.SampledFrom([]string{"null", "{}", `{"replicas":2}`}).Draw(t, "canary")))
		nodes := rapid.SampledFrom(strings.Fields("a b c d e"))
		withNode := func(do func(*corev1.Node)) func() {
			return func() {
				if node := s.node(nodes.Draw(t, "node")); node != nil {
					do(node)
				}
			}
		}
		withPod := func(do func(*corev1.Pod)) func() {
			return func() {
				if len(s.pods) > 0 {
					if pod := s.pods[rapid.IntRange(0, len(s.pods)-1).Draw(t, "pod")]; pod.Status.Phase == corev1.PodRunning && s.alive(nodeOf(pod)) {
						do(pod)
					}
				}
			}
		}
		events := []func(){
			func() { s.kubelets() },
			func() { s.image(rapid.SampledFrom([]string{"v2", "v3", "v1", "bad"}).Draw(t, "image")) },
			func() { s.kubelet(nodes.Draw(t, "node")) },
			func() { s.wait(served) },
			func() {
				if s.set.Status.Canary != nil {
					s.command(rapid.SampledFrom([]string{v1alpha1.CanaryPromoteKey, v1alpha1.CanaryFailKey, v1alpha1.CanaryPauseKey, v1alpha1.CanaryResumeKey}).Draw(t, "command"))
				}
			},
			withPod(func(pod *corev1.Pod) { s.setReady(pod, !serves(pod)) }),
			withPod(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed }),
			withNode(func(node *corev1.Node) { kill(node.Name)(s) }),
			withNode(func(node *corev1.Node) { node.Status.Conditions, node.Spec.Taints = nil, nil }),
			withNode(func(node *corev1.Node) {
				node.Spec.Taints = []corev1.Taint{{Key: "special", Effect: corev1.TaintEffectNoSchedule}}
			}),
			withNode(func(node *corev1.Node) { removeNode(node.Name)(s) }),
			withNode(func(node *corev1.Node) {
				node.Annotations = map[string]string{"formation/resources.default.agent.app": fmt.Sprintf(`{"requests":{"cpu":"%d"}}`, s.made)}
			}),
			func() {
				if name := nodes.Draw(t, "node"); s.node(name) == nil {
					s.nodes = append(s.nodes, &corev1.Node{ObjectMeta: harness.Named(name)})
				}
			},
		}
		events[1]()
		for range 20 {
			s.checkedPass(budget[0])
			events[rapid.IntRange(0, len(events)-1).Draw(t, "event")]()
		}

		// Whatever has happened, a good release then reaches every node.
		var want []string
		for _, node := range s.nodes {
			node.Status.Conditions, node.Spec.Taints = nil, nil
			want = append(want, node.Name+":last")
		}
		slices.Sort(want)
		s.spec(`{"strategy":{"canary":null}}`)
		s.image("last")
		for i := 0; s.describe() != strings.Join(want, " "); i++ {
			if i > 30 {
				t.Fatalf("it does not finish: %s", s.outcome())
			}
			s.checkedPass(budget[0])
			s.kubelets()
			s.wait(time.Minute)
		}
	})
}
