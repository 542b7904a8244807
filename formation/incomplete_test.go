package formation_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

func awaiting(resources ...formation.Resource) *formation.Formation {
	return formation.New(resources...).Await(formation.Waiting("NoSecret", "the Secret is missing"))
}

func TestNothingIsPrunedWhileTheFormationAwaitsSomething(t *testing.T) {
	r := newSetRig(t, &appsv1.Deployment{}, &corev1.Service{})
	r.want(res(deployment("web", "web:1")), res(service("web", corev1.ServicePort{Port: 80})), newShards("shard", 2, "a").ToResource())
	r.awaitReady()
	r.tap.Reset()
	r.wantFormation(awaiting(res(service("new", corev1.ServicePort{Port: 80}))))
	r.awaitReconciling("NoSecret", "Deployment "+r.ns+"/web", "nothing is pruned before that")
	r.assertChildWrites("apply services new")
	r.assertQuiet()

	r.want()
	r.awaitReady()
	r.assertAbsent(deployment("web", ""))
	equal(r, "members", r.shards(), nil)
}

func TestSetDoesNotReleaseTheMembersOfOneThatIsLeftOut(t *testing.T) {
	r := newSetRig(t)
	other := newShards("other", 1, "a")
	other.Release = true
	r.want(other.ToResource(), newShards("shard", 1, "a").ToResource())
	r.awaitReady()
	r.tap.Reset()
	r.wantFormation(awaiting(other.ToResource()))
	r.awaitReconciling("NoSecret")
	r.passes(2)
	r.assertChildWrites()
	r.assertQuiet()
}

func TestSetStillReleasesAFormerMemberWhileTheFormationAwaitsSomething(t *testing.T) {
	r := newSetRig(t)
	set := building(newShards("shard", 1, "a"), generateName)
	set.Release = true
	r.wantFormation(awaiting(set.ToResource()))
	r.awaitReconciling("NoSecret")
	var members corev1.ConfigMapList
	r.must(r.List(t.Context(), &members, client.InNamespace(r.ns), client.HasLabels{"shard"}))
	former := configMap(members.Items[0].Name)
	r.tamper(former, `{"metadata":{"labels":{"shard":null}}}`)
	await(r, former, 0, func(c *corev1.ConfigMap) int { return len(c.OwnerReferences) })
}

func expiringMigration() formation.Resource {
	return res(edit(job("migrate", "migrate"), func(j *batchv1.Job) { j.Spec.TTLSecondsAfterFinished = new(int32(0)) }))
}

func TestExpiredJobDoesNotRunAgainAfterItWasLeftOut(t *testing.T) {
	r := newRig(t, &batchv1.Job{})
	r.want(expiringMigration())
	r.awaitReady()
	r.awaitGone(job("migrate", ""))
	r.wantFormation(awaiting())
	r.awaitReconciling("NoSecret")
	r.assertQuiet()
	r.want(expiringMigration())
	r.awaitReady()
	r.assertChildWrites()
}
