package daemonset_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// These tests take ExtendedDaemonSets end to end.

func TestOnFiftyNodesAGoodReleaseSpreadsAndACrashingOneNeverLeavesItsCanaries(t *testing.T) {
	w := extended(t, numbered(50))
	w.begin(`{"canary":{"replicas":"6%","duration":"1s"},"rollingUpdate":{"maxUnavailable":"20%","slowStartAdditiveIncrease":25}}`)
	w.counts("50 50 50 50 50, active 50 50 50 50")

	release := w.Unready("v2")
	w.image("v2")
	w.counts("50 50 47 47 3, active 47 47 47 47, canary 3 3 0 0")
	w.state(v1alpha1.StateCanary, "")
	w.condition("Reconciling", "Canary", "ready on 0 of 3 nodes")
	w.did("-00:v1 -01:v1 -02:v1 +00:v2 +01:v2 +02:v2")
	release()
	w.condition("Ready", "Ready")
	w.counts("50 50 50 50 50, unknown 0 0 0 0, active 50 50 50 50")
	w.event(corev1.EventTypeNormal, "CanaryPromoted", "stayed ready")
	if got := w.journals[w.Ours].take(); got.fewestServed < 40 || got.mostPods != 50 || len(got.moves) != 2*47 {
		t.Errorf("got %+v", got)
	}

	w.ScriptPods(formationtest.Behavior{Fault: formationtest.CrashLoop, RunTime: 100 * time.Millisecond}, "crash")
	w.image("crash")
	spec := w.set().Spec
	w.state(v1alpha1.StateCanaryFailed, "Error")
	w.counts("50 50 50 50 50, unknown 0 0 0 0, active 50 50 50 50, canary-failed 0 0 0 0")
	w.condition("Stalled", "CanaryFailed", "has restarted more than autoFail.maxRestarts, 5")
	w.condition(v1alpha1.ConditionCanaryFailed, "Error")
	expect.Equal(t, "the spec", w.set().Spec, spec)
	for _, move := range w.journals[w.Ours].take().moves {
		if !slices.Contains([]string{"00", "01", "02"}, move[1:3]) {
			t.Errorf("%s is not on a canary's node", move)
		}
	}

	w.Restart()
	w.pass()
	w.state(v1alpha1.StateCanaryFailed, "Error")
	expect.Equal(t, "the writes after a restart", slices.Compact(w.Requests(formationtest.Request.IsWrite)), []string{"patch extendeddaemonsets/status agent"})
	w.image("v2")
	w.condition("Ready", "Ready")
	w.did("")
}

func TestRestartInMidCanaryKeepsItsNodesAndItsTimers(t *testing.T) {
	t.Parallel()
	w, clock := newExtended(t, "b c d", ourCluster(t)), clocktesting.NewFakeClock(time.Now())
	w.Options.Clock = clock
	w.Restart()
	w.begin(`{"canary":{"duration":"1h","autoFail":{"canaryTimeout":"2h"}}}`)
	w.image("v2")
	w.counts("3 3 3 3 1, active 2 2 2 2, canary 1 1 1 1")
	before := w.status(func(s *v1alpha1.ExtendedDaemonSetStatus) error {
		return harness.Differ("ready", fmt.Sprint(s.Canary.Ready), "1")
	}).Canary
	expect.Equal(t, "nodes", before.Nodes, []string{w.node("b").Name})

	w.Stop()
	w.addNodes("a") // it would be chosen now
	clock.SetTime(before.PromoteAt.Add(-time.Second))
	w.Restart()
	w.pods("a:v1 b:v2 c:v1 d:v1")
	w.pass()
	expect.Equal(t, "the canary", w.set().Status.Canary, before)
	clock.Step(time.Second)
	w.pods("a:v2 b:v2 c:v2 d:v2")
}

func TestCrashAtAnyWriteForgetsNoCanaryNodeAndNoFailure(t *testing.T) {
	w := extended(t, "a b c")
	w.begin(`{"canary":{"replicas":2,"autoPause":{"maxRestarts":0},"autoFail":{"maxRestarts":0}}}`)
	w.ScriptPods(formationtest.Behavior{Fault: formationtest.CrashLoop}, "crash")
	w.Stop()
	w.image("crash")
	for done := false; !done; {
		w.Restart()
		cut := w.Taps[0].CutOffAfter(1)
		formationtest.Eventually(t, func() error {
			select {
			case <-cut:
				return nil
			default:
			}
			if done = w.set().Status.State == v1alpha1.StateCanaryFailed && describe(stateAt(w.Ours).Pods) == "a:v1 b:v1 c:v1"; !done {
				return errors.New("it neither writes nor is done")
			}
			return nil
		})
	}
	moves := slices.Sorted(slices.Values(w.journals[w.Ours].take().moves))
	if !slices.Contains(moves, "+b:crash") || slices.Contains(moves, "-c:v1") || len(slices.Compact(slices.Clone(moves))) < len(moves) {
		t.Errorf("want each move once, and none on c, got %s", moves)
	}
}

func TestManualControlIsNotOverriddenAndDoesNotCarryOver(t *testing.T) {
	w := extended(t, "a b")
	w.begin(`{"canary":{"autoPause":{"maxRestarts":0}}}`)
	w.ScriptPods(formationtest.Behavior{Fault: formationtest.CrashLoop}, "v2", "v3")
	w.image("v2")
	w.state(v1alpha1.StateCanaryPaused, "Error")
	w.Restart()
	w.pass()
	w.condition(v1alpha1.ConditionCanaryPaused, "Error", "autoPause.maxRestarts")
	w.condition("Stalled", "CanaryPaused")

	w.command(v1alpha1.CanaryResumeKey)
	w.pass()
	w.state(v1alpha1.StateCanary, "")
	w.command(v1alpha1.CanaryFailKey)
	w.state(v1alpha1.StateCanaryFailed, "Manually failed")
	w.pods("a:v1 b:v1")

	w.image("v3")
	w.state(v1alpha1.StateCanaryPaused, "Error")
	w.image("v2")
	w.pods("a:v2? b:v1")
	w.state(v1alpha1.StateCanaryPaused, "Error")
}

func TestBrokenCanariesAllGoAtOnceWhenTheyAreFailed(t *testing.T) {
	w := extended(t, numbered(15))
	w.begin(`{"canary":{"replicas":12},"rollingUpdate":{"slowStartAdditiveIncrease":15}}`)
	w.Unready("bad")
	w.image("bad")
	w.counts("15 15 3 3 12, active 3 3 3 3, canary 12 12 0 0")
	w.Unready("00", "01", "02", "03", "04", "05", "06", "07", "08", "09", "10", "11")
	w.command(v1alpha1.CanaryFailKey)
	w.counts("15 15 3 3 15, active 15 15 3 3, canary-failed 0 0 0 0")
}

func TestDeadNodeIsSkippedAndCounted(t *testing.T) {
	w := extended(t, "a b c")
	w.begin(`{"canary":{"duration":"0s"}}`)
	w.kill("a")
	w.status(func(s *v1alpha1.ExtendedDaemonSetStatus) error {
		return harness.Differ("ignored", fmt.Sprint(s.IgnoredUnresponsiveNodes), "1")
	})
	w.image("v2")
	w.pods("a:v1? b:v2 c:v2")
	w.condition("Ready", "Ready")
	w.revive("a")
	w.pods("a:v2 b:v2 c:v2")
	w.status(func(s *v1alpha1.ExtendedDaemonSetStatus) error {
		return harness.Differ("ignored", fmt.Sprint(s.IgnoredUnresponsiveNodes), "0")
	})
}

func TestNodesWhereThePodDoesNotFitAreListed(t *testing.T) {
	w := extended(t, "a b c")
	w.PatchStatus(w.node("a"), `{"allocatable":{"cpu":"1"}}`)
	w.PatchStatus(w.node("b"), `{"allocatable":{"cpu":"1"}}`)
	set := w.extendedSet(plain)
	set.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
	w.Create(set)
	w.pods("a:v1? b:v1? c:v1")
	w.condition(v1alpha1.ConditionUnschedule, "Unschedulable", "nodes:"+w.node("a").Name+";"+w.node("b").Name)
	expect.Equal(t, "nodes", w.set().Status.UnscheduledNodes, []string{w.node("a").Name, w.node("b").Name})

	w.Delete(w.node("a"))
	w.taint("b", corev1.TaintEffectNoSchedule)
	w.pods("c:v1")
	w.condition("Ready", "Ready")
	expect.Equal(t, "nodes", w.set().Status.UnscheduledNodes, nil)
}

func TestTemplateThatTheServerRefusesCostsNoPod(t *testing.T) {
	for name, strategy := range map[string]string{"with a canary": canary, "without": plain} {
		t.Run(name, func(t *testing.T) {
			w := extended(t, "a b")
			w.begin(strategy)
			w.spec(`"template":{"spec":{"containers":[{"name":"app","image":"v2","volumeMounts":[{"name":"missing","mountPath":"/m"}]}]}}`)
			w.condition("Stalled", "Invalid", "volumeMounts[0].name")
			w.pass()
			w.addNodes("c")
			w.pods("a:v1 b:v1 c:v1")
			w.did("+c:v1")
			w.image("v1")
			w.condition("Ready", "Ready")
		})
	}
}

func TestRefusedTemplateDoesNotPromoteTheCanaryBeforeIt(t *testing.T) {
	w := extended(t, "a b")
	w.begin(canary)
	w.image("v2")
	w.pods("a:v2 b:v1")
	w.spec(`"strategy":{"canary":null},"template":{"spec":{"containers":[{"name":"app","image":"v3","ports":[{"containerPort":99999}]}]}}`)
	w.condition("Stalled", "Invalid", "containerPort")
	w.pods("a:v1 b:v1")
	w.did("-a:v1 +a:v2 -a:v2 +a:v1")
}

func TestCanaryWhosePodIsRefusedPausesAndLeavesNoNodeBare(t *testing.T) {
	w := extended(t, "a b")
	w.begin(canary)
	w.spec(`"template":{"spec":{"serviceAccountName":"missing"}}`)
	w.state(v1alpha1.StateCanaryPaused, "FailedCreate")
	w.condition("Stalled", "CanaryPaused", `serviceaccount "missing" not found`)
	w.pods("a:v1 b:v1")
}

func TestPauseAndFreezeHoldARolloutUntilTheyAreLifted(t *testing.T) {
	w := extended(t, "a")
	w.begin(plain)
	w.annotate(v1alpha1.RolloutFrozenKey, "true")
	w.annotate(v1alpha1.RollingUpdatePausedKey, "true")
	w.image("v2")
	w.state(v1alpha1.StateRolloutFrozen, "")
	w.addNodes("b")
	w.counts("2 1 1 1 0, unknown 0 1 1 1, active 2 0 0 0")
	w.annotate(v1alpha1.RolloutFrozenKey, "false")
	w.pods("a:v1 b:v2")
	w.condition("Reconciling", "RollingUpdatePaused")
	w.annotate(v1alpha1.RollingUpdatePausedKey, "yes")
	w.event(corev1.EventTypeWarning, "InvalidAnnotation", "must be true or false")
	w.pods("a:v2 b:v2")
}

func TestPodsAreMarkedAndMirroredAndGoWithTheirSet(t *testing.T) {
	w := extended(t, "a")
	w.begin(plain)
	const autoscaler = "cluster-autoscaler.kubernetes.io/daemonset-pod"
	expect.Equal(t, "the pod's annotation", w.pod("a:v1").Annotations[autoscaler], "true")
	mirror := harness.Get(w.Ours, &corev1.PodTemplate{ObjectMeta: harness.Named("agent")})
	expect.Equal(t, "the mirror", [2]string{mirror.Labels[autoscaler], mirror.Template.Spec.Containers[0].Image}, [2]string{"true", "v1"})
	w.Kubectl("get eds", "agent 1 1 1 1 1 Running")
	w.Kubectl("wait --for=condition=Ready eds/agent", "condition met")

	w.endPod("a:v1", corev1.PodFailed)
	w.pods("a:v1")
	w.did("-a:v1 +a:v1")
	w.Delete(w.extendedSet(plain))
	w.pods("")
	w.history("")
}

func TestSetsOfOneNameInTwoNamespacesLeaveEachOtherAlone(t *testing.T) {
	t.Parallel()
	// Only this test has an ExtendedDaemonSet with that label, so its controller can watch all namespaces.
	w := newExtended(t, "a", ourCluster(t))
	other := newExtended(t, "b", ourCluster(t))
	w.Options.Namespace, w.Options.Selector = "", labels.SelectorFromSet(labels.Set{"pair": w.pool})
	w.Restart()
	for _, each := range []extendedWorld{w, other} {
		each.Ours.Adapt = func(obj client.Object) { obj.SetLabels(map[string]string{"pair": w.pool}) }
		each.begin(plain)
	}
	other.image("v2")
	other.pods("b:v2")
	w.pass()
	w.did("")
}
