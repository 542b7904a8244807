package statefulset_test

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

func TestClaimsFollowTheRetentionPolicy(t *testing.T) {
	for _, c := range []struct {
		whenDeleted, whenScaled          appsv1.PersistentVolumeClaimRetentionPolicyType
		running, leaving, scaled, atLast string
	}{
		{"Retain", "Retain", "data-web-0: data-web-1:", "data-web-0: data-web-1:", "data-web-0: data-web-1:", "data-web-0: data-web-1:"},
		{"Delete", "Retain", "data-web-0:web data-web-1:web", "data-web-0:web data-web-1:web", "data-web-0:web data-web-1:web", ""},
		{"Retain", "Delete", "data-web-0: data-web-1:", "data-web-0: data-web-1:web-1", "data-web-0:", "data-web-0:"},
		{"Delete", "Delete", "data-web-0:web data-web-1:web", "data-web-0:web data-web-1:web-1", "data-web-0:web", ""},
	} {
		t.Run(string(c.whenDeleted+" "+c.whenScaled), func(t *testing.T) {
			w := beside(t)
			w.Create(web(2, retention(c.whenDeleted, c.whenScaled)))
			w.pods("0:v1 1:v1")
			w.claims(c.running)
			release := w.ScriptPods(formationtest.Behavior{HoldTermination: true}, "web-1")
			w.spec(`"replicas":1`)
			w.pods("0:v1 1:v1!")
			w.claims(c.leaving)
			release()
			w.pods("0:v1")
			w.claims(c.scaled)
			w.Delete(web(0))
			w.claims(c.atLast)
		})
	}
}

func TestClaimOwnersFollowAChangeOfPolicyAndYieldToAnotherController(t *testing.T) {
	w := beside(t)
	w.Create(&corev1.ConfigMap{ObjectMeta: harness.Named("other")})
	for _, s := range w.Sites {
		other := harness.Get(s, &corev1.ConfigMap{ObjectMeta: harness.Named("other")})
		for name, controls := range map[string]bool{"data-web-0": false, "data-web-1": true} {
			existing := harness.At(s, claim(name))
			existing.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: other.Name, UID: other.UID, Controller: &controls}}
			expect.NoError(t, s.Create(t.Context(), existing))
		}
	}
	w.Create(web(2, withClaim))
	w.pods("0:v1 1:v1")
	w.spec(`"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Delete"}`)
	w.claims("data-web-0:other,web data-web-1:other")
	w.ourEvent("Warning", "ConflictingController", "data-web-1", "ConfigMap other")
	w.spec(`"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain"}`)
	w.claims("data-web-0:other data-web-1:other")
}

func TestRefusedClaimHoldsItsPodBack(t *testing.T) {
	w := alone(t)
	allow := w.refuse("create", "data-web-0")
	w.Create(web(2, parallel, withClaim))
	w.pods("1:v1")
	w.stuck("FailedCreate", "web-0: it needs PersistentVolumeClaim", "data-web-0", "not today")
	allow()
	w.pods("0:v1 1:v1")
}

func TestClaimsWakeTheSet(t *testing.T) {
	w := alone(t)
	w.Create(web(1, retention("Retain", "Delete"), func(set *appsv1.StatefulSet) {
		set.Spec.Template.Spec.NodeSelector = map[string]string{"no": "node"}
	}))
	w.pods("0:v1?")
	w.did("+data-web-0 +0")
	w.Delete(claim("data-web-0"))
	w.await(func(s state) error {
		if len(s.Claims) != 1 || s.Claims[0].DeletionTimestamp != nil {
			return errors.New("the pending pod's claim has not been made again")
		}
		return nil
	})
	w.did("+data-web-0")

	// The claim goes with its pod, but slowly. The next pod waits for that, and no longer.
	w.Patch(claim("data-web-0"), `{"metadata":{"finalizers":["example.com/hold"]}}`)
	w.spec(`"replicas":0`)
	w.pods("")
	w.spec(`"replicas":1`)
	w.stuck("ClaimStale", "web-0", "data-web-0")
	w.did("-0")
	w.Patch(claim("data-web-0"), `{"metadata":{"finalizers":null}}`)
	w.pods("0:v1?")
	w.did("+data-web-0 +0")
}

func TestTerminatingClaimHoldsItsPodBack(t *testing.T) {
	w := alone(t)
	going := claim("data-web-0")
	going.Finalizers = []string{"example.com/hold"}
	w.Create(going)
	w.Delete(going)
	w.Create(web(1, withClaim))
	w.stuck("NeedTerminating", "data-web-0", "example.com/hold")
	w.Patch(going, `{"metadata":{"finalizers":null}}`)
	w.pods("0:v1")
	w.did("+data-web-0 +data-web-0 +0 =0")
}

func TestSurplusPodStaysUntilItsClaimHasItsOwner(t *testing.T) {
	w := alone(t)
	w.Create(web(2, retention("Retain", "Delete")))
	w.pods("0:v1 1:v1")
	allow := w.refuse("patch", "data-web-1")
	w.spec(`"replicas":1`)
	w.stuck("Forbidden", "data-web-1")
	w.pass()
	w.pods("0:v1 1:v1")
	allow()
	w.pods("0:v1")
	w.claims("data-web-0:")
}

func TestScalingBackUpSavesTheClaimOfAPodThatIsStillThere(t *testing.T) {
	w := alone(t)
	w.Create(web(2, retention("Retain", "Delete")))
	w.pods("0:v1 1:v1")
	w.forget()
	release := w.ScriptPods(formationtest.Behavior{HoldTermination: true}, "web-1")
	w.spec(`"replicas":1`)
	w.pods("0:v1 1:v1!")
	w.spec(`"replicas":2`)
	w.claims("data-web-0: data-web-1:")
	release()
	w.pods("0:v1 1:v1")
	w.did("-1 +1 =1")
}

func TestClaimsWithoutAPodAreSparedByALaterPolicyAndNeverDoomedByOne(t *testing.T) {
	w := alone(t)
	restored := claim("data-web-7")
	restored.Labels = map[string]string{"app": "web"}
	w.Create(restored)
	w.Create(web(2, retention("Delete", "Retain")))
	w.pods("0:v1 1:v1")
	w.spec(`"replicas":1`)
	w.pods("0:v1")
	w.spec(`"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain"}`)
	w.claims("data-web-0: data-web-1: data-web-7:")
	w.spec(`"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Delete","whenScaled":"Delete"}`)
	w.pass()
	w.claims("data-web-0:web data-web-1: data-web-7:")
}
