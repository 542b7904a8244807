package daemonset_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// migrating has the built-in controller's pods on each node, and returns their successor, which is yet to be created.
func migrating(t *testing.T) (extendedWorld, *v1alpha1.ExtendedDaemonSet) {
	t.Parallel()
	w := newExtended(t, "a b c", theirCluster(t))
	w.Restart()
	w.Create(w.daemonSet(onDelete))
	w.pods("a:v1 b:v1 c:v1")
	w.forget()
	set := w.extendedSet(canary)
	set.Annotations = map[string]string{v1alpha1.OldDaemonSetKey: "agent"}
	set.Spec.Template.Spec.Containers[0].Image = "v2"
	set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: "special", Operator: corev1.TolerationOpExists}}
	return w, set
}

func TestMigrationReplacesADaemonSetsPodsWithinTheBudget(t *testing.T) {
	w, set := migrating(t)
	w.keepOff("a b c", 0)
	release := w.Unready("v2")
	w.Create(set)
	w.pods("a:v1 b:v1 c:v2?")
	w.counts("3 1 0 0 1, active 3 1 0 0")
	release()
	w.pods("a:v2 b:v2 c:v2")
	w.condition("Ready", "Ready")
	w.kept(2, 3)
	expect.Equal(t, "writes to the old set", w.Requests(func(r formationtest.Request) bool { return r.IsWrite() && r.Resource == "daemonsets" }), nil)

	w.Delete(w.daemonSet())
	w.event(corev1.EventTypeNormal, "OldDaemonSetMissing")
	w.pass()
	w.did("")
}

func TestMigrationDoesNotFightADaemonSetThatIsStillAtWork(t *testing.T) {
	w, set := migrating(t)
	w.Stop()
	w.Create(set)
	born := w.set().CreationTimestamp
	formationtest.Eventually(t, func() error {
		return harness.Differ("a new second", fmt.Sprint(metav1.Now().Rfc3339Copy().After(born.Time)), "true")
	})
	w.Restart()
	w.condition("Stalled", "OldDaemonSetActive", "taint")
	w.pass()
	w.forget()
	w.pass()
	for _, move := range w.journals[w.Ours].take().moves {
		if move[0] == '-' {
			t.Errorf("it goes on with %s", move)
		}
	}
	w.keepOff("a b c", 0)
	w.pods("a:v2 b:v2 c:v2")
}
