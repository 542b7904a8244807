package statefulset_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// Each test here runs against the built-in controller and ours. At every wait the two
// must have the same pods, claims, revisions and status.

// history waits for the revisions' images by number, such as "2:v2 3:v1", with the current one starred.
func (w *world) history(want ...string) {
	w.Helper()
	w.await(func(s state) error {
		found := map[string]bool{}
		for _, r := range s.Revisions {
			_, image, _ := strings.Cut(string(r.Data.Raw), `"image":"`)
			image, _, _ = strings.Cut(image, `"`)
			if r.Name == s.Sets[0].Status.CurrentRevision {
				image += "*"
			}
			found[fmt.Sprint(r.Revision, ":", image)] = true
		}
		wanted := map[string]bool{}
		for _, revision := range want {
			wanted[revision] = true
		}
		return harness.Differ("revisions", fmt.Sprint(found), fmt.Sprint(wanted))
	})
}

func TestOrderedScalingIsHaltedByAnUnreadyPod(t *testing.T) {
	w := beside(t)
	release := w.Unready("web-1")
	w.Create(web(3, withClaim, func(set *appsv1.StatefulSet) {
		set.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "scratch"}, {Name: "data"}}
		set.Spec.VolumeClaimTemplates[0].Labels = map[string]string{"app": "overridden", "tier": "disk"}
	}))
	w.pods("0:v1 1:v1?")
	w.did("+data-web-0 +0 =0 +data-web-1 +1")
	release()
	w.pods("0:v1 1:v1 2:v1")
	w.did("=1 +data-web-2 +2 =2")

	release = w.Unready("web-0")
	w.pods("0:v1? 1:v1 2:v1")
	w.spec(`"replicas":1`)
	w.pods("0:v1? 1:v1 2:v1")
	release()
	w.pods("0:v1")
	w.did("-2 -1")
	w.claims("data-web-0: data-web-1: data-web-2:")

	w.spec(`"replicas":0`)
	w.pods("")
	w.spec(`"replicas":2`)
	w.pods("0:v1 1:v1")
	w.did("-0 +0 =0 +1 =1")
}

func TestUnhealthySurplusPodWaitsForTheUnhealthyOnesBelowIt(t *testing.T) {
	w := beside(t)
	w.Create(web(3))
	w.pods("0:v1 1:v1 2:v1")
	w.forget()
	release := w.Unready("web-1")
	w.Unready("web-2")
	w.pods("0:v1 1:v1? 2:v1?")
	w.spec(`"replicas":1`)
	w.pods("0:v1 1:v1? 2:v1?")
	release()
	w.pods("0:v1")
	w.did("-2 -1")
}

func TestParallelScalingIgnoresUnreadyPods(t *testing.T) {
	w := beside(t)
	w.Unready("web-0")
	w.Create(web(4, parallel, withClaim))
	w.pods("0:v1? 1:v1 2:v1 3:v1")
	w.spec(`"replicas":1`)
	w.pods("0:v1?")
	w.didInAnyOrder("+data-web-0 +data-web-1 +data-web-2 +data-web-3 +0 +1 +2 +3 =1 =2 =3 -1 -2 -3")
}

func TestRollingUpdateGoesDownAndRollsBack(t *testing.T) {
	for name, policy := range map[string]func(*appsv1.StatefulSet){"ordered": withClaim, "parallel": parallel} {
		t.Run(name, func(t *testing.T) {
			w := beside(t)
			w.Create(web(3, policy))
			w.pods("0:v1 1:v1 2:v1")
			w.forget()

			release := w.Unready("v2")
			w.image("v2")
			w.pods("0:v1 1:v1 2:v2?")
			w.history("1:v1*", "2:v2")
			release()
			w.pods("0:v2 1:v2 2:v2")
			w.history("1:v1", "2:v2*")
			w.did("-2 +2 =2 -1 +1 =1 -0 +0 =0")

			w.image("v1")
			w.pods("0:v1 1:v1 2:v1")
			w.history("2:v2", "3:v1*")
			w.did("-2 +2 =2 -1 +1 =1 -0 +0 =0")
		})
	}
}

func TestPartitionKeepsEachSideAtItsRevision(t *testing.T) {
	w := beside(t)
	partition := func(n int) { w.spec(`"updateStrategy":{"rollingUpdate":{"partition":%d}}`, n) }
	w.Create(web(3))
	w.pods("0:v1 1:v1 2:v1")
	partition(5)
	w.image("v2")
	w.pods("0:v1 1:v1 2:v1")
	w.forget()

	partition(2)
	w.pods("0:v1 1:v1 2:v2")
	w.did("-2 +2 =2")
	w.Delete(pod("web-0"))
	w.pods("0:v1 1:v1 2:v2")
	w.Delete(pod("web-2"))
	w.pods("0:v1 1:v1 2:v2")
	w.PatchStatus(pod("web-1"), `{"phase":"Failed"}`)
	w.pods("0:v1 1:v1 2:v2")
	w.did("-0 +0 =0 -2 +2 =2 -1 +1 =1")

	partition(3) // reverts nothing
	w.pods("0:v1 1:v1 2:v2")
	partition(0)
	w.pods("0:v2 1:v2 2:v2")
	w.did("-1 +1 =1 -0 +0 =0")
}

func TestRollingUpdateWithoutItsBlockRestoresWhatIsNotYetUpdated(t *testing.T) {
	w := beside(t)
	w.Create(web(3, func(set *appsv1.StatefulSet) { set.Spec.UpdateStrategy.Type = "RollingUpdate" }))
	w.pods("0:v1 1:v1 2:v1")
	release := w.Unready("v2")
	w.image("v2")
	w.pods("0:v1 1:v1 2:v2?")
	w.Delete(pod("web-0"))
	w.pods("0:v1 1:v1 2:v2?")
	release()
	w.pods("0:v2 1:v2 2:v2")
}

func TestMaxUnavailableTakesDownAGroup(t *testing.T) {
	budget := `"updateStrategy":{"rollingUpdate":{"maxUnavailable":%s}}`
	t.Run("ordered", func(t *testing.T) {
		w := beside(t)
		w.Create(web(4))
		w.pods("0:v1 1:v1 2:v1 3:v1")
		w.forget()
		w.spec(budget, "2")
		release := w.ScriptPods(formationtest.Behavior{HoldTermination: true}, "web-3")
		w.image("v2")
		w.pods("0:v1 1:v1 2:v2 3:v1!")
		release()
		w.pods("0:v2 1:v2 2:v2 3:v2")
		w.did("-3 -2 +2 =2 +3 =3 {-1 -0} +0 =0 +1 =1")
	})
	t.Run("parallel, rounded down", func(t *testing.T) {
		w := beside(t)
		w.Create(web(5, parallel))
		w.pods("0:v1 1:v1 2:v1 3:v1 4:v1")
		w.forget()
		w.spec(budget, `"59%"`)
		release := w.Unready("v2")
		w.image("v2")
		w.pods("0:v1 1:v1 2:v1 3:v2? 4:v2?")
		w.didInAnyOrder("-4 -3 +3 +4")
		release()
		w.pods("0:v2 1:v2 2:v2 3:v2 4:v2")
	})
}

func TestOnDeleteReplacesNothingAndStillCompletes(t *testing.T) {
	w := beside(t)
	w.Create(web(2, func(set *appsv1.StatefulSet) { set.Spec.UpdateStrategy.Type = "OnDelete" }))
	w.pods("0:v1 1:v1")
	w.forget()
	w.image("v2")
	w.pods("0:v1 1:v1")
	w.Delete(pod("web-0"))
	w.pods("0:v2 1:v1")

	w.overlook = func(s *state) { s.Sets[0].Status.CurrentRevision, s.Sets[0].Status.CurrentReplicas = "", 0 } // 1.34 never advances them
	w.Delete(pod("web-1"))
	w.pods("0:v2 1:v2")
	w.did("-0 +0 =0 -1 +1 =1")
	if s := w.set().Status; s.CurrentRevision != s.UpdateRevision || s.CurrentReplicas != 2 {
		t.Errorf("the rollout has not completed: %+v", s)
	}
}

func TestStartOrdinalMovesTheRange(t *testing.T) {
	w := beside(t)
	w.Create(web(2))
	w.pods("0:v1 1:v1")
	w.forget()
	w.spec(`"ordinals":{"start":3}`)
	w.pods("3:v1 4:v1")
	w.did("+3 =3 +4 =4 -1 -0")
	w.spec(`"ordinals":{"start":2},"updateStrategy":{"rollingUpdate":{"partition":1}}`)
	w.pods("2:v1 3:v1")
	w.image("v2")
	w.pods("2:v1 3:v2")
	w.did("+2 =2 -4 -3 +3 =3")
	w.spec(`"ordinals":null`)
	w.pods("0:v1 1:v2")
	w.did("+0 =0 +1 =1 -3 -2")
}

func TestEndedPodsAreReplacedOnceTheyAreGone(t *testing.T) {
	w := beside(t)
	w.Create(web(3))
	w.pods("0:v1 1:v1 2:v1")
	w.forget()
	w.PatchStatus(pod("web-2"), `{"phase":"Succeeded"}`)
	w.pods("0:v1 1:v1 2:v1")
	w.Patch(pod("web-1"), `{"metadata":{"finalizers":["example.com/hold"]}}`)
	w.PatchStatus(pod("web-1"), `{"phase":"Failed"}`)
	w.pods("0:v1 1:v1! 2:v1")
	w.did("-2 +2 =2 -1")
	w.Patch(pod("web-1"), `{"metadata":{"finalizers":null}}`)
	w.pods("0:v1 1:v1 2:v1")
	w.did("+1 =1")
}

func TestLostPredecessorReturnsWhileItsSuccessorIsUnready(t *testing.T) {
	w := beside(t)
	w.Unready("web-1")
	w.Create(web(3))
	w.pods("0:v1 1:v1?")
	w.Delete(pod("web-0"))
	w.pods("0:v1 1:v1?")
	w.did("+0 =0 +1 -0 +0 =0")
}

func TestReadyIsNotYetAvailable(t *testing.T) {
	w := beside(t)
	w.Create(web(2, parallel, func(set *appsv1.StatefulSet) { set.Spec.MinReadySeconds = 3600 }))
	w.pods("0:v1 1:v1")
	available := func(n int32) func(state) error {
		return func(s state) error {
			return harness.Differ("available", fmt.Sprint(s.Sets[0].Status.AvailableReplicas), fmt.Sprint(n))
		}
	}
	w.await(available(0))
	w.spec(`"minReadySeconds":2`)
	w.await(available(2))
}

func quota(pods string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: harness.Named("pods"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse(pods)}}}
}

func (w *world) limitPods(pods string) {
	w.Create(quota(pods))
	for _, s := range w.Sites {
		w.Eventually(func() error {
			return harness.Differ("the quota in force", harness.Get(s, quota("0")).Status.Hard.Pods().String(), pods)
		})
	}
}

func TestStatusIsWrittenAlthoughPodsAreRefused(t *testing.T) {
	w := beside(t)
	w.limitPods("2")
	w.Create(web(4))
	w.pods("0:v1 1:v1")
	w.stuck("FailedCreate", "web-2", "exceeded quota")
	w.Delete(quota("2"))
	w.pods("0:v1 1:v1 2:v1 3:v1")
	w.did("+0 =0 +1 =1 +2 =2 +3 =3")
}

func TestOrphansAreAdoptedWithoutARestart(t *testing.T) {
	w := beside(t)
	w.Create(web(2, retention("Delete", "Delete")))
	w.pods("0:v1 1:v1")
	w.claims("data-web-0:web data-web-1:web")
	w.forget()
	w.DeleteWith(web(0), client.PropagationPolicy(metav1.DeletePropagationOrphan))
	w.await(func(s state) error {
		return errors.Join(harness.Differ("sets", fmt.Sprint(len(s.Sets)), "0"), harness.Differ("claims", s.describeClaims(), "data-web-0: data-web-1:"))
	})

	w.Create(web(1, retention("Delete", "Delete")))
	w.pods("0:v1")
	w.claims("data-web-0:web")
	w.history("1:v1*")
	w.did("-1")
}

func TestPodThatStopsMatchingIsReleasedAndBlocksItsName(t *testing.T) {
	w := beside(t)
	w.Create(web(2))
	w.pods("0:v1 1:v1")
	w.forget()
	owners := func(want string) func(state) error {
		return func(s state) error {
			return errors.Join(harness.Differ("web-1's owners", fmt.Sprint(len(s.Pods[1].OwnerReferences)), want), s.checkCounts())
		}
	}
	w.Patch(pod("web-1"), `{"metadata":{"labels":{"app":"quarantine"}}}`)
	w.await(owners("0"))
	w.stuck("NotOwned", "web-1", "remove it to free its name")
	w.Patch(pod("web-1"), `{"metadata":{"labels":{"app":"web"}}}`)
	w.await(owners("1"))
	w.did("")
}

func TestIdentityIsRepairedAndOthersConditionsStay(t *testing.T) {
	w := beside(t)
	w.Create(web(1))
	w.pods("0:v1")
	w.PatchStatus(web(0), `{"conditions":[{"type":"Theirs","status":"True"}]}`)
	w.overlook = func(s *state) { s.Sets[0].Status.Conditions = nil } // 1.34 drops them
	w.Patch(pod("web-0"), `{"metadata":{"labels":{%q:"wrong",%q:null}}}`, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel)
	w.spec(`"replicas":2`)
	w.pods("0:v1 1:v1")
	w.await(func(s state) error {
		labels := s.Pods[0].Labels
		return harness.Differ("identity", labels[appsv1.StatefulSetPodNameLabel]+" "+labels[appsv1.PodIndexLabel], "web-0 0")
	})
	if conditions := w.set().Status.Conditions; len(conditions) != 1 || conditions[0].Type != "Theirs" {
		t.Errorf("got the conditions %v", conditions)
	}
	w.did("+0 =0 +1 =1")
}

func TestHistoryIsTrimmedAroundWhatIsInUse(t *testing.T) {
	w := beside(t)
	w.Create(web(2, func(set *appsv1.StatefulSet) {
		set.Spec.RevisionHistoryLimit, set.Spec.UpdateStrategy.Type = new(int32(1)), "OnDelete"
		set.Annotations = map[string]string{"kubernetes.io/change-cause": "first"}
	}))
	w.pods("0:v1 1:v1")
	w.image("v2")
	w.pods("0:v1 1:v1")
	w.Delete(pod("web-1"))
	for _, image := range []string{"v3", "v4", "v5"} {
		w.pods("0:v1 1:v2")
		w.image(image)
	}
	w.history("1:v1*", "2:v2", "4:v4", "5:v5")
}

func TestTakenRevisionNameRaisesTheCollisionCount(t *testing.T) {
	w := beside(t)
	w.Create(web(1))
	w.pods("0:v1")
	taken := w.set().Status.UpdateRevision
	w.Delete(web(0))
	w.await(func(s state) error {
		return harness.Differ("what is left", fmt.Sprint(len(s.Pods)+len(s.Revisions)), "0")
	})

	w.Create(&appsv1.ControllerRevision{ObjectMeta: harness.Named(taken), Data: runtime.RawExtension{Raw: []byte(`{"other":true}`)}})
	w.overlook = func(s *state) { // the built-in one labels a revision with the hash that collided
		for _, r := range s.Revisions {
			delete(r.Labels, "controller.kubernetes.io/hash")
		}
	}
	w.Create(web(1))
	w.pods("0:v1")
	s := w.set().Status
	hash := harness.Get(w.Ours, &appsv1.ControllerRevision{ObjectMeta: harness.Named(s.UpdateRevision)}).Labels["controller.kubernetes.io/hash"]
	if *s.CollisionCount != 1 || s.UpdateRevision == taken || s.UpdateRevision != "web-"+hash {
		t.Errorf("got the count %d, and the revision %s with the hash %s", *s.CollisionCount, s.UpdateRevision, hash)
	}
}

func TestSetThatAFormationMadeKeepsItsRevisionsDespiteItsMark(t *testing.T) {
	w := beside(t)
	w.Create(web(2, withClaim, withClaim, func(set *appsv1.StatefulSet) { // and one claim template is there twice
		set.Labels = map[string]string{"formation/managed-by": "webapp"}
		set.Annotations = map[string]string{
			"formation/hash":  "v1:0",
			"formation/owner": `{"controller":"webapp","owner":"WebApp.example.com/shop/shop","uid":"1","child":"StatefulSet.apps/shop/web","lifetime":"reference","order":1}`,
		}
	}))
	w.pods("0:v1 1:v1")
	w.spec(`"updateStrategy":{"rollingUpdate":{"partition":1}}`)
	w.image("v2")
	w.history("1:v1*", "2:v2")
	w.Delete(pod("web-0"))
	w.pods("0:v1 1:v2")
}

func TestDeletedSetGetsOnlyStatus(t *testing.T) {
	w := beside(t)
	w.Create(web(2, func(set *appsv1.StatefulSet) { set.Finalizers = []string{"example.com/hold"} }))
	w.pods("0:v1 1:v1")
	w.forget()
	w.Delete(web(0))
	w.pods("0:v1 1:v1")
	w.Delete(pod("web-1"))
	w.pods("0:v1")
	w.did("-1")
}
