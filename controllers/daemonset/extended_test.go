package daemonset_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/daemonset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// An extendedWorld is about the ExtendedDaemonSet "agent".
type extendedWorld struct{ *world }

// newExtended has no running controller yet.
func newExtended(t *testing.T, nodes string, cluster *formationtest.Cluster) extendedWorld {
	w := newWorld(t, nodes, cluster)
	w.Controllers = []formation.Controller{daemonset.Extended()}
	return extendedWorld{w}
}

func extended(t *testing.T, nodes string) extendedWorld {
	t.Parallel()
	w := newExtended(t, nodes, ourCluster(t))
	w.Restart()
	return w
}

// extendedSet takes the strategy as JSON.
func (w *world) extendedSet(strategy string) *v1alpha1.ExtendedDaemonSet {
	w.Helper()
	set := &v1alpha1.ExtendedDaemonSet{ObjectMeta: harness.Named("agent"), Spec: v1alpha1.ExtendedDaemonSetSpec{Template: w.template()}}
	expect.NoError(w, json.Unmarshal([]byte(strategy), &set.Spec.Strategy))
	return set
}

// begin creates the set, and waits until it is ready.
func (w extendedWorld) begin(strategy string) {
	w.Helper()
	w.Create(w.extendedSet(strategy))
	w.condition("Ready", "Ready")
	w.forget()
}

func (w extendedWorld) set() *v1alpha1.ExtendedDaemonSet {
	w.Helper()
	return harness.Get(w.Ours, &v1alpha1.ExtendedDaemonSet{ObjectMeta: harness.Named("agent")})
}

func (w extendedWorld) spec(format string, args ...any) {
	w.Helper()
	w.Patch(w.extendedSet(plain), `{"spec":{`+format+`}}`, args...)
}

func (w extendedWorld) image(image string) {
	w.Helper()
	w.spec(`"template":{"spec":{"containers":[{"name":"app","image":%q}]}}`, image)
}

func (w extendedWorld) annotate(key, value string) {
	w.Helper()
	w.Patch(w.extendedSet(plain), `{"metadata":{"annotations":{%q:%s}}}`, key, orNull(value))
}

// command does what formation canary does, and waits until it has been taken.
func (w extendedWorld) command(key string) {
	w.Helper()
	w.annotate(key, w.set().Status.Canary.Revision)
	w.Eventually(func() error { return harness.Differ(key, w.set().Annotations[key], "") })
}

// status waits for one that is about the present spec, and passes the check.
func (w extendedWorld) status(check func(*v1alpha1.ExtendedDaemonSetStatus) error) *v1alpha1.ExtendedDaemonSetStatus {
	w.Helper()
	var set *v1alpha1.ExtendedDaemonSet
	w.Eventually(func() error {
		set = w.set()
		return errors.Join(harness.Differ("observedGeneration", fmt.Sprint(set.Status.ObservedGeneration), fmt.Sprint(set.Generation)), check(&set.Status))
	})
	return &set.Status
}

func (w extendedWorld) state(state v1alpha1.DaemonState, reason string) {
	w.Helper()
	w.status(func(s *v1alpha1.ExtendedDaemonSetStatus) error {
		return harness.Differ("state and reason", fmt.Sprint(s.State, ", ", s.Reason), fmt.Sprint(state, ", ", reason))
	})
}

// condition waits until it is true.
func (w extendedWorld) condition(kind, reason string, parts ...string) {
	w.Helper()
	w.status(func(s *v1alpha1.ExtendedDaemonSetStatus) error {
		c := meta.FindStatusCondition(s.Conditions, kind)
		if c == nil || c.Status != "True" || c.Reason != reason || !harness.ContainsAll(c.Message, parts...) {
			return fmt.Errorf("want %s for the reason %s and with %q, got %+v", kind, reason, parts, s.Conditions)
		}
		return nil
	})
}

// counts waits for the set's counts and then each revision's, such as "2 2 2 2 1, active 1 1 1 1, canary 1 1 1 1".
func (w extendedWorld) counts(want string) {
	w.Helper()
	w.status(func(s *v1alpha1.ExtendedDaemonSetStatus) error {
		got := fmt.Sprint(s.Desired, s.Current, s.Ready, s.Available, s.UpToDate)
		for _, r := range s.Revisions {
			got += fmt.Sprint(", ", r.Role, " ", r.Desired, r.Current, r.Ready, r.Available)
		}
		return harness.Differ("desired, current, ready, available and up to date", got, want)
	})
}

func (w extendedWorld) event(eventType, reason string, parts ...string) {
	w.Helper()
	w.Event(w.extendedSet(plain), eventType, reason, parts...)
}

// pass returns once the controller has had a whole pass at what is there now.
func (w extendedWorld) pass() {
	w.Helper()
	for range 2 {
		w.spec(`"revisionHistoryLimit":%d`, *w.set().Spec.RevisionHistoryLimit+1)
		w.status(func(*v1alpha1.ExtendedDaemonSetStatus) error { return nil })
	}
}

func (w *world) pod(name string) (found *corev1.Pod) {
	w.Helper()
	w.withPod(name, func(_ *harness.World, pod *corev1.Pod) { found = pod })
	return found
}
