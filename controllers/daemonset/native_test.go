package daemonset_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/formation-sdk/formation/controllers/daemonset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// A nativeWorld is about the DaemonSet "agent".
type nativeWorld struct{ *world }

// newNative has no running controller yet.
func newNative(t *testing.T, nodes string, ours *formationtest.Cluster, theirs ...*formationtest.Cluster) nativeWorld {
	w := newWorld(t, nodes, ours, theirs...)
	w.Controllers = []formation.Controller{daemonset.Definition()}
	return nativeWorld{w}
}

// alone returns a world with only our controller.
func alone(t *testing.T, nodes string) nativeWorld {
	t.Parallel()
	w := newNative(t, nodes, ourCluster(t))
	w.Restart()
	return w
}

// beside returns a world with our controller in one cluster and the built-in one in another.
// Each wait in it ends only when both have the same pods, revisions and status.
func beside(t *testing.T, nodes string) nativeWorld {
	t.Parallel()
	w := newNative(t, nodes, ourCluster(t), theirCluster(t))
	w.Restart()
	return w
}

func (w *world) daemonSet(options ...func(*appsv1.DaemonSet)) *appsv1.DaemonSet {
	set := &appsv1.DaemonSet{ObjectMeta: harness.Named("agent"), Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "agent"}}, Template: w.template(),
	}}
	for _, option := range options {
		option(set)
	}
	return set
}

func budgets(unavailable, surge string) func(*appsv1.DaemonSet) {
	return func(set *appsv1.DaemonSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.Parse(unavailable)), MaxSurge: new(intstr.Parse(surge))}
	}
}

func onDelete(set *appsv1.DaemonSet) {
	set.Spec.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType
}

// begin creates the set, and waits for its pods.
func (w nativeWorld) begin(pods string, options ...func(*appsv1.DaemonSet)) {
	w.Helper()
	w.Create(w.daemonSet(options...))
	w.pods(pods)
	w.forget()
}

// set returns ours.
func (w nativeWorld) set() *appsv1.DaemonSet {
	w.Helper()
	return harness.Get(w.Ours, &appsv1.DaemonSet{ObjectMeta: harness.Named("agent")})
}

func (w nativeWorld) spec(format string, args ...any) {
	w.Helper()
	w.Patch(w.daemonSet(), `{"spec":{`+format+`}}`, args...)
}

func (w nativeWorld) image(image string) {
	w.Helper()
	w.spec(`"template":{"spec":{"containers":[{"name":"app","image":%q}]}}`, image)
}

// counts waits for a status.
func (w nativeWorld) counts(desired, current, ready, available, updated, misscheduled int) {
	w.Helper()
	w.await(func(s state) error {
		c := s.Sets[0].Status
		return harness.Differ("desired, current, ready, available, updated, misscheduled, unavailable",
			fmt.Sprint(c.DesiredNumberScheduled, c.CurrentNumberScheduled, c.NumberReady, c.NumberAvailable, c.UpdatedNumberScheduled, c.NumberMisscheduled, c.NumberUnavailable),
			fmt.Sprint(desired, current, ready, available, updated, misscheduled, desired-available))
	})
}

// stuck waits for our condition.
func (w nativeWorld) stuck(reason string, parts ...string) {
	w.Helper()
	w.Eventually(func() error {
		conditions := w.set().Status.Conditions
		if len(conditions) != 1 || conditions[0].Type != "Stuck" || conditions[0].Status != corev1.ConditionTrue || conditions[0].Reason != reason ||
			!harness.ContainsAll(conditions[0].Message, parts...) {
			return fmt.Errorf("want one condition with the reason %s and %q, got %+v", reason, parts, conditions)
		}
		return nil
	})
}

// pass returns once each controller has had a whole pass at what is there now.
func (w nativeWorld) pass() {
	w.Helper()
	for range 2 {
		w.spec(`"revisionHistoryLimit":%d`, *w.set().Spec.RevisionHistoryLimit+1)
		for _, s := range w.Sites {
			w.Eventually(func() error {
				set := harness.Get(s, w.daemonSet())
				return harness.Differ("observedGeneration", fmt.Sprint(set.Status.ObservedGeneration), fmt.Sprint(set.Generation))
			})
		}
	}
}

// keepOff taints nodes, and waits until the DaemonSet wants only so many pods. Such a taint
// does not wake the built-in controller, so something else has to.
func (w *world) keepOff(nodes string, desired int) {
	w.Helper()
	w.taint(nodes, corev1.TaintEffectNoSchedule)
	nudges := 0
	harness.Await(w.World, func(s *harness.Site) int32 {
		if s == w.Ours {
			nudges++
			w.Patch(w.daemonSet(), `{"metadata":{"labels":{"nudge":"%d"}}}`, nudges)
		}
		return harness.Get(s, w.daemonSet()).Status.DesiredNumberScheduled
	}, func(got int32) error { return harness.Differ("desired", fmt.Sprint(got), fmt.Sprint(desired)) }, nil)
}
