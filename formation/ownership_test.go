package formation_test

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

func isReady(w *testapi.Widget) bool {
	return len(w.Status.Conditions) > 0 && w.Status.Conditions[0].Type == status.ConditionReady && w.Status.Conditions[0].Status == metav1.ConditionTrue
}

func TestStrangersObjectIsReportedAndLeftAlone(t *testing.T) {
	r := newRig(t, &corev1.Secret{}, &corev1.ConfigMap{})
	r.create(secret("creds", "k", "theirs"))
	theirs := get(r, secret("creds"))
	r.wantFormation(formation.New().Group("all", res(secret("creds", "k", "ours")), res(configMap("beside"))))
	r.awaitStalled("NotOwned", "Secret "+r.ns+"/creds", "left alone")
	get(r, configMap("beside"))
	equal(r, "requests for the stranger's", r.requests(forResource("secrets")), nil)
	r.assertQuiet()

	r.delete(r.widget())
	r.awaitGone(r.widget(), configMap("beside"))
	equal(r, "version", get(r, theirs).ResourceVersion, theirs.ResourceVersion)
}

func TestStrangerThatTheCacheMissedIsLeftAlone(t *testing.T) {
	r := newRig(t, &corev1.Secret{})
	r.want()
	r.awaitReady()
	release := r.tap.HoldWatches("secrets")
	r.create(secret("creds", "k", "theirs"))
	theirs := get(r, secret("creds"))
	r.want(res(secret("creds", "k", "ours")))
	r.awaitStalled("NotOwned")
	equal(r, "version", get(r, theirs).ResourceVersion, theirs.ResourceVersion)

	release()
	r.delete(theirs)
	r.awaitReady()
	equal(r, "values once the name is free", valuesOf(get(r, theirs)), map[string]string{"k": "ours"})
}

func TestAdoptionIsExplicitAndNeverFromAnotherOwner(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	adopting := func(name string) formation.Resource {
		return with(configMap(name, "k", "ours"), formation.Policy{Adopt: formation.AdoptIfUnowned})
	}
	r.create(configMap("by-policy", "k", "theirs", "left", "over"))
	r.create(configMap("by-hand", "k", "theirs"))
	r.want(adopting("by-policy"), res(configMap("by-hand", "k", "ours")), with(configMap("kept"), formation.Policy{OnRemoval: formation.Retain}))
	owner := r.awaitStalled("NotOwned", "by-hand", formation.AdoptKey)
	r.tamper(configMap("by-hand"), `{"metadata":{"annotations":{%q:%q}}}`, formation.AdoptKey, owner.UID)
	r.awaitReady()
	for _, name := range []string{"by-policy", "by-hand"} {
		live := get(r, configMap(name))
		equal(r, name+"'s data", live.Data, map[string]string{"k": "ours"})
		equal(r, name+" is controlled", metav1.IsControlledBy(live, owner), true)
	}
	r.assertQuiet()

	r.mu.Lock()
	r.builds = append(r.builds, constant(formation.New().Group("all", adopting("by-policy"), adopting("kept"))))
	r.mu.Unlock()
	rival := edit(r.widget(), func(w *testapi.Widget) { w.Name, w.Spec.Revision = "rival", 1 })
	r.create(rival)
	await(r, rival, 2, func(w *testapi.Widget) (clashes int) {
		for _, resource := range w.Status.Resources {
			if resource.Reason == "NotOwned" && strings.Contains(resource.Message, "belongs to Widget") {
				clashes++
			}
		}
		return clashes
	})
	r.assertChildWrites()
}

func TestCopyOfAMarkIsWorthless(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.want(res(configMap("original")))
	r.awaitReady()
	original := get(r, configMap("original"))
	copied := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "copy", Labels: original.Labels, Annotations: original.Annotations}}
	r.create(copied)
	r.want(res(configMap("copy")))
	r.awaitStalled("NotOwned", "copy")
	r.want()
	r.awaitReady()
	equal(r, "deletes", r.deletes(), []string{"delete configmaps original"})
}

func TestChildrenInOtherScopesAreMarkedRepairedAndRemoved(t *testing.T) {
	r := newRig(t, &corev1.Secret{}, &rbacv1.ClusterRole{})
	r.acrossNamespaces()
	rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"get"}}
	r.definition.Grants = []rbacv1.PolicyRule{rule}
	elsewhere, twinNamespace := r.Cluster.Namespace(t), r.Cluster.Namespace(t)
	children := func(ownerNamespace string) (*corev1.Secret, *rbacv1.ClusterRole) {
		return edit(secret(ownerNamespace, "k", "v"), func(s *corev1.Secret) { s.Namespace = elsewhere }),
			&rbacv1.ClusterRole{ObjectMeta: named("role-" + ownerNamespace), Rules: []rbacv1.PolicyRule{rule}}
	}
	r.wantBuild(func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
		s, role := children(w.Namespace)
		return formation.New(res(s), res(role)), nil
	})
	twin := edit(r.widget(), func(w *testapi.Widget) { w.Namespace = twinNamespace })
	r.create(twin)
	await(r, twin, true, isReady)
	owner := r.awaitReady()
	equal(r, "finalizers", owner.Finalizers, []string{"formation/" + r.definition.Name + "-teardown"})

	s, role := children(r.ns)
	r.tamper(s, `{"data":null}`)
	r.tamper(role, `{"rules":null}`)
	await(r, s, s.StringData, valuesOf)
	await(r, role, role.Rules, func(c *rbacv1.ClusterRole) []rbacv1.PolicyRule { return c.Rules })
	for _, q := range r.tap.Requests() {
		if q.Verb == "apply" && strings.Contains(string(q.Body), "ownerReferences") {
			t.Errorf("%s has an owner reference: %s", q, q.Body)
		}
	}
	r.assertQuiet()

	r.delete(owner)
	r.awaitGone(owner)
	r.assertAbsent(s)
	r.assertAbsent(role)
	equal(r, "deletes", r.deletes(), []string{"delete clusterroles role-" + r.ns, "delete secrets " + elsewhere + "/" + r.ns})
}

func TestFinalizerGoesWithTheLastChildThatNeedsIt(t *testing.T) {
	r := newRig(t, &rbacv1.ClusterRole{})
	r.want(res(&rbacv1.ClusterRole{ObjectMeta: named("role-" + r.ns)}))
	equal(r, "finalizers", len(r.awaitReady().Finalizers), 1)
	equal(r, "the first writes", r.writes()[:2], []string{"patch widgets w", "apply clusterroles role-" + r.ns})
	r.want()
	await(r, r.widget(), nil, func(w *testapi.Widget) []string { return w.Finalizers })
	r.assertAbsent(&rbacv1.ClusterRole{ObjectMeta: named("role-" + r.ns)})
}

func TestNothingIsCreatedForADeletedOwnerThatTheCacheStillShows(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.want(res(configMap("a")))
	r.awaitReady()
	r.passes(1)
	defer r.tap.HoldWatches("widgets")()
	r.tap.Reset()
	r.delete(r.widget(), client.PropagationPolicy(metav1.DeletePropagationBackground))
	r.awaitGone(configMap("a"))
	r.awaitRequest("get widgets w")
	r.stop()
	equal(r, "writes", r.writes(), nil)
}
