package daemonset

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

// The defaults in auto mode. The CRD cannot have them, as manual mode must have neither field.
const (
	defaultDuration   = 10 * time.Minute
	defaultNoRestarts = 5 * time.Minute
)

// A trial is a canary in one pass.
type trial struct {
	*extended
	spec  *v1alpha1.Canary
	state *v1alpha1.CanaryStatus
	// begins is true in its first pass, when its nodes are an earlier canary's.
	begins bool
	pods   []*corev1.Pod // of its revision, on its nodes, and not terminating
}

// runCanary starts the revision's trial or goes on with it, and may end it either way.
func (e *extended) runCanary(revision string) (err error) {
	if e.canary, err = e.version(revision, e.Spec.Selector); err != nil || e.canary == nil {
		e.next.Canary = nil
		return err
	}
	earlier := ptr.Deref(e.next.Canary, v1alpha1.CanaryStatus{})
	if earlier.Revision != revision {
		e.next.Canary = &v1alpha1.CanaryStatus{Revision: revision, Nodes: earlier.Nodes, Since: e.now()}
		e.formation.Event(corev1.EventTypeNormal, "CanaryStarted", "Trying "+revision)
	}
	t := &trial{extended: e, spec: e.Spec.Strategy.Canary, state: e.next.Canary, begins: earlier.Revision != revision}
	if err := t.chooseNodes(); err != nil {
		return err
	}
	t.obeyPauseAndResume()
	t.noteRestarts()
	t.schedule()

	switch failure := t.failure(); {
	case t.commanded(v1alpha1.CanaryFailKey):
		t.fail(v1alpha1.CanaryVerdict{Reason: "Manually failed", Message: "it was failed by hand", Manual: true})
	case t.commanded(v1alpha1.CanaryPromoteKey):
		t.promote("it was promoted by hand")
	case failure != nil:
		t.fail(*failure)
	case t.passed():
		t.promote("its pods have stayed ready")
	default:
		t.goOn()
	}
	return nil
}

func (t *trial) fail(verdict v1alpha1.CanaryVerdict) {
	t.next.Failed = &v1alpha1.FailedCanaryStatus{Revision: t.state.Revision, CanaryVerdict: verdict}
	t.next.Canary, t.canary = nil, nil
}

func (t *trial) promote(why string) {
	t.activate(t.state.Revision)
	t.formation.Event(corev1.EventTypeNormal, "CanaryPromoted", fmt.Sprintf("%s is now active: %s", t.state.Revision, why))
}

// passed pauses the canary instead, if its pods are in trouble.
func (t *trial) passed() bool {
	if t.state.Paused == nil && !t.state.Resumed {
		t.state.Paused = t.trouble()
	}
	return t.state.Paused == nil && t.state.PromoteAt != nil && t.view.Reached(t.state.PromoteAt.Time)
}

func (t *trial) goOn() {
	state := t.state
	for _, name := range state.Nodes {
		t.fleet.byName[name].canary = true
	}
	health := formation.Waiting("Canary", "the canary %s is ready on %d of %d nodes", state.Revision, state.Ready, state.Desired)
	harmed := slices.IndexFunc(state.Nodes, func(name string) bool { return !t.sound(t.fleet.byName[name]) })
	switch {
	case state.Paused != nil:
		health = formation.Failed("CanaryPaused", "the canary %s is paused until it is resumed, promoted or failed: %s", state.Revision, state.Paused.Message)
		if state.Paused.Manual {
			health.State = status.Waiting
		}
	case len(state.Nodes) < int(state.Desired):
		health = formation.Failed("TooFewNodes", "the canary %s needs %d nodes, and %d can run it: change spec.strategy.canary, or promote it by hand",
			state.Revision, state.Desired, len(state.Nodes))
	case harmed >= 0:
		health = formation.Waiting("CanaryNodeUnfit", "%s: node %s is down or tainted, which the canary may have caused: mend or delete the node, or decide by hand",
			health.Message, state.Nodes[harmed])
	case state.PromoteAt != nil:
		health.Message += ", and is promoted at " + state.PromoteAt.UTC().Format(time.RFC3339)
	case state.Ready == state.Desired:
		health.Message += ", and waits to be promoted by hand"
	}
	t.formation.Await(health)
}

// after returns the first time at which more than d has surely passed. Stored times are cut to the second.
func after(since time.Time, d time.Duration) *metav1.Time {
	return new(metav1.NewTime(since.Add(d + time.Second)).Rfc3339Copy())
}

// schedule sets the two deadlines. The duration counts from when the last pod became ready,
// so a pod that is missing, slow or flapping starts it again.
func (t *trial) schedule() {
	state, readySince := t.state, t.state.Since.Time
	state.Ready, state.PromoteAt, state.FailAt = 0, nil, nil
	for _, name := range state.Nodes {
		p := t.fleet.byName[name]
		if i := slices.IndexFunc(p.pods, func(pod *corev1.Pod) bool { return t.onTrial(pod) && workload.Ready(pod) }); i >= 0 && t.sound(p) {
			state.Ready++
			readySince = later(readySince, resources.PodInstance(p.pods[i], "", "").Since)
		}
	}
	if t.spec.ValidationMode != v1alpha1.ValidationManual && state.Ready == state.Desired {
		duration := cmp.Or(t.spec.Duration, &metav1.Duration{Duration: defaultDuration}).Duration
		state.PromoteAt = after(readySince, max(duration, time.Duration(t.Spec.MinReadySeconds)*time.Second))
		if state.LastRestart != nil {
			calm := cmp.Or(t.spec.NoRestartsDuration, &metav1.Duration{Duration: defaultNoRestarts}).Duration
			state.PromoteAt.Time = later(state.PromoteAt.Time, after(state.LastRestart.Time, calm).Time)
		}
	}
	if rules := t.spec.AutoFail; ptr.Deref(rules.Enabled, true) && rules.CanaryTimeout != nil {
		state.FailAt = after(state.Since.Time, rules.CanaryTimeout.Duration)
	}
}

func (t *trial) sound(p *place) bool { return !p.down() && t.canary.classOf(p.node) == run }

func (t *trial) onTrial(pod *corev1.Pod) bool {
	return t.hashOn(pod) == t.canary.hash && pod.DeletionTimestamp == nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
