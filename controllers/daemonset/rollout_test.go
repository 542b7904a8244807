package daemonset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// These tests are about a DaemonSet's updates and revisions, mostly beside the built-in controller.

// versions waits for the pods, such as "v1 v1 v2?", on whichever nodes: the built-in controller's order is random.
func (w nativeWorld) versions(want string) {
	w.Helper()
	for _, s := range w.Sites {
		w.Eventually(func() error {
			var got []string
			for pod := range strings.FieldsSeq(describe(stateAt(s).Pods)) {
				_, version, _ := strings.Cut(pod, ":")
				got = append(got, version)
			}
			slices.Sort(got)
			return harness.Differ(w.Whose(s), strings.Join(got, " "), want)
		})
	}
}

func TestRollingUpdateKeepsToItsBudget(t *testing.T) {
	for _, c := range []struct {
		unavailable, surge, halted string
		fewestServed               int
	}{
		{"1", "0", "v1 v1 v1 v2?", 3},
		{"30%", "0", "v1 v1 v2? v2?", 2},
		{"0", "1", "v1 v1 v1 v1 v2?", 4},
		{"0", "30%", "v1 v1 v1 v1 v2? v2?", 4},
	} {
		t.Run(fmt.Sprint(c.unavailable, " and ", c.surge), func(t *testing.T) {
			w := beside(t, "a b c d")
			w.begin("a:v1 b:v1 c:v1 d:v1", budgets(c.unavailable, c.surge))
			release := w.Unready("v2")
			w.image("v2")
			w.versions(c.halted)
			w.pass()
			w.versions(c.halted)
			release()
			w.pods("a:v2 b:v2 c:v2 d:v2")
			w.counts(4, 4, 4, 4, 4, 0)
			w.history("1:v1 2:v2")
			for _, s := range w.Sites {
				expect.Equal(t, w.Whose(s)+": the fewest nodes served", w.journals[s].take().fewestServed, c.fewestServed)
			}
		})
	}
}

func TestDuringASurgeStatusCountsTheOldPod(t *testing.T) {
	w := beside(t, "a")
	w.begin("a:v1", budgets("0", "1"))
	w.Unready("v2")
	// Pods are ranked by their age in seconds, and then by their random names.
	born := metav1.Now().Rfc3339Copy()
	formationtest.Eventually(t, func() error {
		return harness.Differ("a new second", fmt.Sprint(metav1.Now().Rfc3339Copy() != born), "true")
	})
	w.image("v2")
	w.pods("a:v1 a:v2?")
	w.counts(1, 1, 1, 1, 0, 0)
}

func TestBrokenOldPodsAreReplacedWhateverTheBudget(t *testing.T) {
	for _, budget := range [][2]string{{"1", "0"}, {"0", "1"}} {
		t.Run(fmt.Sprint(budget), func(t *testing.T) {
			w := beside(t, "a b c")
			w.Unready("v1", "v2")
			w.begin("a:v1? b:v1? c:v1?", budgets(budget[0], budget[1]))
			w.image("v2")
			w.pods("a:v2? b:v2? c:v2?")
		})
	}
}

func TestRollbackInMidRolloutRestartsOnlyWhatWasReplaced(t *testing.T) {
	w := beside(t, "a b c")
	w.begin("a:v1 b:v1 c:v1")
	w.ScriptPods(formationtest.Behavior{Fault: formationtest.ImagePull}, "bad")
	w.image("bad")
	w.versions("bad? v1 v1")
	w.stuck("ImagePullBackOff", "cannot pull bad")
	w.image("v1")
	w.versions("v1 v1 v1")
	w.pass()
	for _, s := range w.Sites {
		expect.Equal(t, w.Whose(s)+": deletes and creates", len(w.journals[s].take().moves), 4)
	}
	expect.Equal(t, "conditions", w.set().Status.Conditions, nil)

	// Which pod is of which generation is random until all have been replaced.
	w.image("v3")
	w.pods("a:v3 b:v3 c:v3")
	w.history("2:bad 3:v1 4:v3")
}

func TestOnDeleteReplacesOnlyWhatIsDeleted(t *testing.T) {
	w := beside(t, "a b")
	w.Unready("b:v1")
	w.begin("a:v1 b:v1?", onDelete)
	w.image("v2")
	w.pass()
	w.counts(2, 2, 1, 1, 0, 0)
	w.deletePod("a:v1")
	w.pods("a:v2 b:v1?")
	w.did("-a:v1 +a:v2")
}

func TestRolloutTakesThePodsFromNodesThatGetNoNewOne(t *testing.T) {
	w := beside(t, "a b")
	w.begin("a:v1 b:v1")
	w.keepOff("a", 1)
	w.counts(1, 1, 1, 1, 1, 1)
	w.image("v2")
	w.pods("b:v2")
	w.Only(w.Ours).Event(w.daemonSet(), corev1.EventTypeWarning, "NotReplaced", "taint special")
}

func TestSurgeKeepsOldPodsOnUntoleratedNodesUntilNewOnesAreAvailable(t *testing.T) {
	w := beside(t, "a b c d")
	w.Patch(w.node("a"), `{"spec":{"taints":[{"key":"old","effect":"NoSchedule"}]}}`)
	w.Patch(w.node("b"), `{"spec":{"taints":[{"key":"old","effect":"NoSchedule"}]}}`)
	w.taint("c d", corev1.TaintEffectNoSchedule)
	w.begin("a:v1 b:v1", budgets("0", "1"), func(set *appsv1.DaemonSet) {
		set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: "old", Operator: corev1.TolerationOpExists}}
	})
	releaseC, releaseD := w.Unready("c"), w.Unready("d")
	w.spec(`"template":{"spec":{"tolerations":[{"key":"special","operator":"Exists"}],"containers":[{"name":"app","image":"v2"}]}}`)
	w.pass()
	w.pods("a:v1 b:v1 c:v2? d:v2?")
	releaseC()
	w.versions("v1 v2 v2?")
	releaseD()
	w.pods("c:v2 d:v2")
	w.kept(2, 4)
}

func TestHistoryIsTrimmedAroundWhatIsInUse(t *testing.T) {
	w := beside(t, "a")
	w.begin("a:v1", onDelete, func(set *appsv1.DaemonSet) { set.Spec.RevisionHistoryLimit = new(int32(2)) })
	w.image("v2")
	w.history("1:v1 2:v2")
	w.image("v3")
	w.history("1:v1 2:v2 3:v3")
	w.image("v4")
	w.history("1:v1 3:v3 4:v4")
	w.spec(`"revisionHistoryLimit":0`)
	w.history("1:v1 4:v4")
	w.deletePod("a:v1")
	w.history("4:v4")
}

// revision returns the site's revision of an image.
func revision(s *harness.Site, image string) *appsv1.ControllerRevision {
	s.Helper()
	all := stateAt(s).Revisions
	i := slices.IndexFunc(all, func(r appsv1.ControllerRevision) bool { return imageIn(&r) == image })
	if i < 0 {
		s.Fatalf("there is no revision of %s", image)
	}
	return &all[i]
}

func TestTakenRevisionNameRaisesTheCollisionCount(t *testing.T) {
	w := beside(t, "a")
	w.begin("a:v1")
	w.image("v2")
	w.pods("a:v2")
	w.image("v1")
	w.pods("a:v1")
	for _, s := range w.Sites {
		taken := revision(s, "v2")
		w.Only(s).Delete(taken)
		w.Only(s).Create(&appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{Name: taken.Name, Labels: map[string]string{hashLabel: taken.Labels[hashLabel]}},
			Data:       runtime.RawExtension{Raw: []byte(`{"image":"stranger"}`)},
		})
	}
	w.pass()
	w.image("v2")
	w.pods("a:v2")
	w.history("0:stranger 3:v1 4:v2")
	expect.Equal(t, "collisionCount", w.set().Status.CollisionCount, new(int32(1)))
}

// duplicate adds a newer revision of the same template as an existing one.
func (w nativeWorld) duplicate(image string) {
	w.Helper()
	for _, s := range w.Sites {
		r := revision(s, image)
		r.Labels[hashLabel] = "copy"
		w.Only(s).Create(&appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{Name: "agent-copy", Labels: r.Labels, OwnerReferences: r.OwnerReferences},
			Data:       r.Data, Revision: r.Revision + 1,
		})
	}
}

func TestDuplicateRevisionGoesOnceItsPodsAreRelabelled(t *testing.T) {
	w := beside(t, "a b")
	w.begin("a:v1 b:v1")
	w.duplicate("v1")
	w.pass()
	// Kubernetes' conformance suite expects to find both for a moment.
	expect.Equal(t, "our revisions", len(stateAt(w.Ours).Revisions), 2)
	w.history("2:v1")
	expect.Equal(t, "the pods' hash", stateAt(w.Ours).Pods[0].Labels[hashLabel], "copy")
	w.did("")
}
