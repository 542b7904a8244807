package formation_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// refuse has the API server seem to forbid the requests of a verb on a name.
func (r *rig) refuse(verb, name string) (allow func()) {
	return r.tap.Intercept(func(q formationtest.Request) error {
		if q.Verb == verb && q.Name == name {
			return apierrors.NewForbidden(schema.GroupResource{Resource: q.Resource}, name, errors.New("denied by policy"))
		}
		return nil
	})
}

func TestPruneGoesInReverseAndLosesNothing(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &corev1.Secret{})
	x, y := secret("x"), configMap("y")
	r.want(res(x), res(y))
	r.awaitReady()

	r.refuse("delete", "y")
	r.want()
	r.awaitStalled("Forbidden", "ConfigMap "+r.ns+"/y", "denied by policy")
	r.passes(2)
	equal(r, "deletes", slices.Compact(r.deletes()), []string{"delete configmaps y"})

	// The next version no longer makes Secrets, and finds status and a label wiped.
	r.stop()
	r.must(r.Status().Patch(t.Context(), r.widget(), mergePatch(`{"status":null}`)))
	r.tamper(x, `{"metadata":{"labels":null}}`)
	r.definition.Owns, r.definition.Retired = []client.Object{y}, []client.Object{x}
	r.start()
	w := r.awaitReady()
	equal(r, "deletes", r.deletes(), []string{"delete configmaps y", "delete secrets x"})
	equal(r, "resources in status", w.Status.Resources, nil)
	r.assertAbsent(x)
	r.assertAbsent(y)
}

func TestPruneWaitsForEachGroupToBeGone(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	first, second := configMap("first"), configMap("second")
	r.want(res(second), res(first))
	r.awaitReady()
	r.want(res(first), res(second)) // the latest order counts
	r.awaitReady()
	r.tamper(second, `{"metadata":{"finalizers":["example.com/hold"]}}`)

	r.want()
	r.awaitReconciling("Terminating", "ConfigMap "+r.ns+"/second", "example.com/hold")
	r.passes(2)
	get(r, first)
	r.tamper(second, `{"metadata":{"finalizers":null}}`)
	r.awaitReady()
	r.assertAbsent(first)
}

func TestChildOfAWriteWithoutAReplyIsPruned(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.want()
	r.awaitReady()
	cut := r.tap.CutOffAfter(1)
	r.want(res(configMap("half")), res(configMap("never")))
	<-cut
	r.stop()
	get(r, configMap("half"))
	r.want()
	r.start()
	r.awaitReady()
	r.assertAbsent(configMap("half"))
}

func TestFailedBuildWritesNoChildAndPrunesNothing(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.want(res(configMap("a", "k", "v")))
	before := r.awaitReady()
	r.tap.Reset()
	r.wantBuild(func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
		return formation.New(res(configMap("b"))), errors.New("no such tier")
	})
	after := r.awaitStalled("BuildFailed", "no such tier")
	r.passes(2)
	r.assertChildWrites()
	equal(r, "resources in status", after.Status.Resources, before.Status.Resources)
}

func TestDeleteSparesAStrangerThatTookTheName(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.want(res(configMap("a")))
	r.awaitReady()
	ours := get(r, configMap("a"))
	r.passes(1)
	defer r.tap.HoldWatches("configmaps")()
	r.delete(ours)
	r.create(configMap("a", "k", "theirs"))

	r.want()
	r.awaitReady()
	equal(r, "the stranger's data", get(r, ours).Data["k"], "theirs")
	deletes := slices.DeleteFunc(r.tap.Requests(), func(q formationtest.Request) bool { return q.Verb != "delete" })
	if len(deletes) != 1 || !strings.Contains(string(deletes[0].Body), string(ours.UID)) {
		t.Errorf("want one delete with a UID precondition, got %v", deletes)
	}
}

func TestClaimsAreRetainedUnlessTheAuthorOptsIn(t *testing.T) {
	r := newRig(t, &corev1.PersistentVolumeClaim{}, &corev1.ConfigMap{})
	r.wantFormation(formation.New().Group("all",
		bare{claim("kept")}, with(claim("scratch"), formation.Policy{OnRemoval: formation.Delete}), res(configMap("notes"))))
	r.awaitReady()
	r.want(bare{claim("kept")}, with(configMap("notes"), formation.Policy{OnRemoval: formation.Retain}))
	r.awaitReady()
	r.want()
	owner := r.awaitReady()
	equal(r, "deletes", r.deletes(), []string{"delete persistentvolumeclaims scratch"})
	equal(r, "the owner's finalizers", owner.Finalizers, nil)
	equal(r, "the claim's owners", get(r, claim("kept")).OwnerReferences, nil)
	equal(r, "the ConfigMap's owners", get(r, configMap("notes")).OwnerReferences, nil)
}

func TestRetainTakesEffectWhileAChangeIsRefused(t *testing.T) {
	r := newRig(t, &corev1.PersistentVolumeClaim{})
	r.want(with(claim("data"), formation.Policy{OnRemoval: formation.Delete}))
	r.awaitReady()
	r.want(res(edit(claim("data"), func(c *corev1.PersistentVolumeClaim) { c.Spec.StorageClassName = new("fast") })))
	r.awaitStalled("ImmutableField", "spec.storageClassName")
	equal(r, "the claim's owners", get(r, claim("data")).OwnerReferences, nil)
}

func TestInsertedGroupsRewriteNoOtherChild(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	want := func(names ...string) {
		var all []formation.Resource
		for _, name := range names {
			all = append(all, res(configMap(name)))
		}
		r.want(all...)
		r.awaitReady()
	}
	want("c", "e")
	r.tap.Reset()
	want("a", "b", "c", "d", "e", "f")
	r.passes(1)
	r.assertChildWrites("apply configmaps a", "apply configmaps b", "apply configmaps d", "apply configmaps f")
	want()
	equal(r, "deletes", strings.ReplaceAll(strings.Join(r.deletes(), ""), "delete configmaps ", ""), "fedcba")
}
