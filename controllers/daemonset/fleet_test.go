package daemonset_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// These tests are about an ExtendedDaemonSet's choice of nodes and its budgets, with no cluster.

// numbered returns the names 00, 01 and so on.
func numbered(n int) string {
	var names []string
	for i := range n {
		names = append(names, fmt.Sprintf("%02d", i))
	}
	return strings.Join(names, " ")
}

// count returns how many pods there are of each sort, such as "v1", "v2?" and "v1!".
func count(pods string) map[string]int {
	counts := map[string]int{}
	for pod := range strings.FieldsSeq(pods) {
		counts[pod[strings.IndexByte(pod, ':')+1:]]++
	}
	return counts
}

func TestCanaryNodes(t *testing.T) {
	zones := func(zones string) func(*sim) {
		return func(s *sim) {
			for i, zone := range strings.Fields(zones) {
				s.nodes[i].Labels["zone"] = zone
			}
		}
	}
	trying := release("v2")
	for _, c := range []struct {
		name, canary string
		lead         func(*sim)
		want         string
	}{
		{"a percentage rounds up", `"replicas":"34%"`, trying, "a b c"},
		{"by selector", `"replicas":2,"nodeSelector":{"matchLabels":{"zone":"y"}}`, steps(zones("x x y x y y"), trying), "c e"},
		{"within the set's selector", `"replicas":2`, steps(zones("x x y x y y"), spec(`{"selector":{"matchLabels":{"zone":"y"}}}`), settle, trying), "c e"},
		{"spread", `"replicas":3,"nodeAntiAffinityKeys":["zone"]`, steps(zones("x x x y y"), trying), "a d f"},
		{"spread over uneven groups", `"replicas":5,"nodeAntiAffinityKeys":["zone"]`, steps(zones("x x x x x y"), trying), "a f b c d"},
		{"fewest restarts first", `"replicas":1`, steps(func(s *sim) { s.restarted("a:v1", 2, "Error") }, trying), "b"},
		{"healthy first", `"replicas":2`, steps(kill("a"), func(s *sim) { s.waits("b:v1", "CrashLoopBackOff") }, trying), "c d"},
		{"kept when better ones appear", `"replicas":1`, steps(trying, restarted(1), settle), "a"},
		{"chosen again when one vanishes", `"replicas":2`, steps(trying, removeNode("a"), settle), "b c"},
		{"kept when one falls under the canary", `"replicas":1`, steps(trying, kill("a"), settle), "a"},
		{"added when replicas rise", `"replicas":1`, steps(trying, spec(`{"strategy":{"canary":{"replicas":2}}}`), settle), "a b"},
		{"released when replicas drop", `"replicas":3`, steps(trying, spec(`{"strategy":{"canary":{"replicas":1}}}`), settle), "a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSim(t, "a b c d e f", `{"canary":{`+c.canary+`}}`)
			c.lead(s)
			want := strings.Fields(c.want)
			expect.Equal(t, "nodes", s.set.Status.Canary.Nodes, want)
			expect.Equal(t, "the canary's pods in "+s.describe(), strings.Count(s.describe(), ":v2"), len(want))
			for _, node := range want {
				expect.Equal(t, "its label", s.pod(node + ":v2").Labels["formation/canary"], "true")
			}
		})
	}
}

func TestCanaryThatNarrowsItsNodesDeletesNothingElsewhere(t *testing.T) {
	for name, narrow := range map[string]func(*sim){
		"nodeSelector": spec(`{"template":{"spec":{"nodeSelector":{"name":"b"}}}}`),
		"tolerations":  spec(`{"template":{"spec":{"tolerations":[]}}}`),
		"selector":     spec(`{"selector":{"matchLabels":{"name":"b"}}}`),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, "a b c", plain)
			s.spec(`{"template":{"spec":{"tolerations":[{"operator":"Exists"}]}}}`)
			s.settle()
			s.node("a").Spec.Taints = []corev1.Taint{{Key: "special", Effect: corev1.TaintEffectNoSchedule}}
			s.node("c").Spec.Taints = []corev1.Taint{{Key: "special", Effect: corev1.TaintEffectNoExecute}}
			steps(spec(`{"strategy":`+canary+`}`), narrow, release("v2"), lose("a:v1"), settle)(s)
			expect.Equal(t, "on trial", s.outcome(), "Canary on b: a:v1 b:v2 c:v1")
			steps(command(v1alpha1.CanaryPromoteKey), settle)(s)
			expect.Equal(t, "promoted", s.outcome(), "Running: b:v2")
			expect.Equal(t, "its label", s.pod("b:v2").Labels["formation/canary"], "")
		})
	}
}

func TestBrokenPodsDoNotWaitForTheBudgetAndHealthyOnesGoOneByOne(t *testing.T) {
	broken := func() *sim {
		s := newSim(t, numbered(15), `{"canary":{"replicas":12}}`)
		s.release("bad")
		expect.Equal(t, "pods", count(s.describe()), map[string]int{"bad?": 12, "v1": 3})
		return s
	}
	s := broken()
	steps(command(v1alpha1.CanaryFailKey), pass)(s)
	expect.Equal(t, "once it has failed", count(s.describe()), map[string]int{"bad!": 12, "v1": 3})
	s.kubelets()
	s.pass()
	expect.Equal(t, "then", count(s.describe()), map[string]int{"v1?": 12, "v1": 3})

	s = broken()
	steps(spec(`{"strategy":{"canary":null}}`), image("good"), pass)(s)
	expect.Equal(t, "once a fix ships", count(s.describe()), map[string]int{"bad!": 12, "v1": 3})
	for counts := count(""); counts["good"] < 15; counts = count(s.describe()) {
		s.kubelets()
		if s.pass(); count(s.describe())["v1"] < 3 && counts["good"]+counts["good?"] < 12 || count(s.describe())["v1!"] > 1 {
			t.Fatalf("a healthy pod has gone out of turn: %s", s.describe())
		}
	}
}

func TestUnhealthyNodesSpoilNoCanaryAndStallNoRollout(t *testing.T) {
	s := newSim(t, numbered(10), `{"canary":{"replicas":2}}`)
	s.waits("01:v1", "CrashLoopBackOff")
	steps(kill("00"), release("v2"))(s)
	expect.Equal(t, "nodes", s.set.Status.Canary.Nodes, []string{"02", "03"})
	steps(wait(served), settle)(s)
	expect.Equal(t, "pods", count(s.describe()), map[string]int{"v1?": 1, "v2": 9})
	expect.Equal(t, "ignored", s.set.Status.IgnoredUnresponsiveNodes, 1)
	plan, _ := s.pass()
	expect.Equal(t, "the outcome, "+plan.Message, string(plan.State), "Ready")

	// One that goes down after it has got the new pod does count.
	steps(release("v3"), command(v1alpha1.CanaryPromoteKey), kill("01"), settle)(s)
	expect.Equal(t, "pods", count(s.describe()), map[string]int{"v1?": 1, "v2": 7, "v3": 1, "v3?": 1})
}

func TestSlowStartCapsThePodsThatAreStarting(t *testing.T) {
	s := newSim(t, "", `{"rollingUpdate":{"slowStartAdditiveIncrease":"20%","slowStartIntervalDuration":"30s","maxParallelPodCreation":5}}`)
	for name := range strings.FieldsSeq(numbered(10)) {
		s.nodes = append(s.nodes, &corev1.Node{ObjectMeta: harness.Named(name)})
	}
	s.image("bad")
	for _, step := range []struct {
		after, timer time.Duration
		pods         int
	}{{0, 30 * time.Second, 2}, {29 * time.Second, time.Second, 2}, {time.Second, 30 * time.Second, 4}, {time.Minute, 510 * time.Second, 5}} {
		steps(wait(step.after), settle)(s)
		plan, _ := s.pass()
		expect.Equal(t, "pods and timer", fmt.Sprint(len(s.pods), plan.Timer), fmt.Sprint(step.pods, step.timer))
	}
	s.setReady(s.pods[0], true)
	s.settle()
	expect.Equal(t, "pods once one is ready", len(s.pods), 6)

	// The ramp starts again after a pause.
	steps(annotate(v1alpha1.RolloutFrozenKey), settle)(s)
	s.pods = nil
	delete(s.set.Annotations, v1alpha1.RolloutFrozenKey)
	s.settle()
	expect.Equal(t, "pods after a freeze", len(s.pods), 2)
}

func TestPodIsNotDeletedBeforeItsSuccessorCouldStart(t *testing.T) {
	s := newSim(t, numbered(10), `{"rollingUpdate":{"maxUnavailable":5,"slowStartAdditiveIncrease":2}}`)
	s.release("bad")
	expect.Equal(t, "pods", count(s.describe()), map[string]int{"bad?": 2, "v1": 8})
	steps(wait(time.Hour), settle)(s)
	expect.Equal(t, "pods", count(s.describe()), map[string]int{"bad?": 5, "v1": 5})
}

func TestStuckPodsAreToleratedUpToANumber(t *testing.T) {
	for tolerated, want := range map[int]map[string]int{0: {"v1!": 1, "v1": 3}, 1: {"v1!": 1, "v1": 2, "v2": 1}} {
		s := newSim(t, "a b c d", fmt.Sprintf(`{"rollingUpdate":{"maxPodSchedulerFailure":%d}}`, tolerated))
		round := func() {
			for range 2 {
				s.pass()
				s.kubelet("c")
			}
		}
		s.pod("d:v1").DeletionTimestamp = new(metav1.NewTime(s.now))
		steps(image("v2"), wait(30*time.Second))(s)
		round()
		expect.Equal(t, "before it is stuck", count(s.describe()), map[string]int{"v1!": 1, "v1": 3})
		s.wait(time.Second)
		round()
		expect.Equal(t, "then", count(s.describe()), want)
		expect.Equal(t, "ignored", s.set.Status.IgnoredUnresponsiveNodes, 1)
	}
}

func TestPodThatWasNeverBoundIsReplacedByAFix(t *testing.T) {
	s := newSim(t, "a", plain)
	steps(image("huge"), pass, lose("a:v1"), pass, wait(time.Hour), pass)(s)
	expect.Equal(t, "ignored", s.set.Status.IgnoredUnresponsiveNodes, 1)
	steps(image("v2"), pass)(s)
	expect.Equal(t, "pods", s.describe(), "a:huge!")
}

func TestMinReadySecondsAndSurge(t *testing.T) {
	s := newSim(t, "a b", `{"rollingUpdate":{"maxUnavailable":0,"maxSurge":1}}`)
	steps(spec(`{"minReadySeconds":60}`), release("v2"), wait(59*time.Second), settle)(s)
	expect.Equal(t, "pods", s.describe(), "a:v1 b:v1 b:v2")
	steps(wait(time.Second), settle)(s)
	expect.Equal(t, "pods", s.describe(), "a:v1 a:v2 b:v2")
}

func TestReleaseThatHarmsItsNodeReachesNoOther(t *testing.T) {
	harms := map[string]func(*sim, *corev1.Pod){
		"not ready": func(s *sim, pod *corev1.Pod) { s.sicken(nodeOf(pod)) },
		"silent":    func(s *sim, pod *corev1.Pod) { s.kill(nodeOf(pod)) },
		"evicting": func(s *sim, pod *corev1.Pod) {
			s.sicken(nodeOf(pod))
			s.node(nodeOf(pod)).Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}}
			pod.Status.Phase = corev1.PodFailed
		},
		"tainted": func(s *sim, pod *corev1.Pod) {
			s.node(nodeOf(pod)).Spec.Taints = []corev1.Taint{{Key: "problem", Effect: corev1.TaintEffectNoSchedule}}
		},
	}
	resize := func(s *sim) {
		for _, node := range s.nodes {
			node.Annotations = map[string]string{"formation/resources.default.agent.app": `{"requests":{"cpu":"9"}}`}
		}
	}
	for _, c := range []struct {
		strategy     string
		change       func(*sim)
		harm, reason string
	}{
		{canary, image("v2"), "not ready", "CanaryNodeUnfit"},
		{canary, image("v2"), "silent", "CanaryNodeUnfit"},
		{canary, image("v2"), "evicting", "CanaryNodeUnfit"},
		{canary, image("v2"), "tainted", "CanaryNodeUnfit"},
		{plain, image("v2"), "not ready", "NodeNotReady"},
		{plain, image("v2"), "silent", "NodeUnreachable"},
		{`{"rollingUpdate":{"maxUnavailable":0,"maxSurge":1}}`, image("v2"), "not ready", "NodeNotReady"},
		{plain, resize, "silent", "NodeUnreachable"},
	} {
		s, harmed, reason := newSim(t, "a b c", c.strategy), map[string]bool{}, ""
		c.change(s)
		for range 10 {
			plan, _ := s.pass()
			s.kubelets()
			s.wait(served)
			for _, pod := range s.pods {
				if isNew := imageOf(pod) == "v2" || pod.Spec.Containers[0].Resources.Requests != nil; isNew && !harmed[nodeOf(pod)] {
					harms[c.harm](s, pod)
					harmed[nodeOf(pod)] = true
				}
			}
			reason = plan.Reason
		}
		expect.Equal(t, c.strategy+" and "+c.harm, fmt.Sprint(len(harmed), " ", reason), "1 "+c.reason)
	}
}

func TestBrokenPodOnANodeThatWasNotReadyIsReplacedOutsideTheBudget(t *testing.T) {
	s := newSim(t, "a b c", plain)
	s.sicken("a")
	s.setReady(s.pod("a:v1"), false)
	steps(wait(time.Second), image("v2"), pass)(s)
	expect.Equal(t, "pods", s.describe(), "a:v1! b:v1 c:v1!")
}
