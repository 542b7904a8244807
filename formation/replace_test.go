package formation_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
)

func (r *rig) awaitPod(image string) {
	r.Helper()
	r.eventually(func() error {
		var pods corev1.PodList
		r.must(r.List(r.Context(), &pods, client.InNamespace(r.ns)))
		for _, pod := range pods.Items {
			if pod.Spec.Containers[0].Image == image && pod.Status.Phase == corev1.PodRunning {
				return nil
			}
		}
		return fmt.Errorf("no pod runs %s", image)
	})
}

func TestChangedJobRunsAgainWithoutOverlap(t *testing.T) {
	r := newRig(t, &batchv1.Job{}, &corev1.ConfigMap{})
	pods, err := r.Watch(t.Context(), &corev1.PodList{}, client.InNamespace(r.ns))
	r.must(err)
	defer pods.Stop()
	want := func(version string) {
		r.want(res(job("migrate", version)), res(configMap("after", "version", version)))
	}
	after := func() string { return get(r, configMap("after")).Data["version"] }

	want("v1")
	r.awaitReady()

	stopV2 := r.script("v2", formationtest.Behavior{KeepRunning: true, HoldTermination: true})
	want("v2")
	r.awaitPod("v2")
	r.awaitReconciling("JobRunning")
	equal(r, "the later group, while the new run goes on", after(), "v1")

	want("v3")
	r.awaitReconciling("Terminating", "Job "+r.ns+"/migrate")
	r.passes(2)
	equal(r, "the later group, while the old run stops", after(), "v1")
	stopV2()
	r.awaitReady()
	equal(r, "the later group", after(), "v3")

	var history []string
	for event := range pods.ResultChan() {
		if pod, _ := event.Object.(*corev1.Pod); event.Type != watch.Modified {
			history = append(history, string(event.Type)+" "+pod.Spec.Containers[0].Image)
			if pod.Spec.Containers[0].Image == "v3" {
				break
			}
		}
	}
	equal(r, "pods", history, []string{"ADDED v1", "DELETED v1", "ADDED v2", "DELETED v2", "ADDED v3"})
	r.assertQuiet()
}

func TestJobRemovedByItsTTLDoesNotRunAgain(t *testing.T) {
	r := newRig(t, &batchv1.Job{})
	expiring := func(image string) *batchv1.Job {
		return edit(job("migrate", image), func(j *batchv1.Job) { j.Spec.TTLSecondsAfterFinished = ptr.To[int32](0) })
	}
	finish := r.script("v1", formationtest.Behavior{KeepRunning: true})
	r.want(res(expiring("v1")))
	r.awaitReconciling("JobRunning")

	// It ends while nobody is there to see it.
	r.stop()
	finish()
	await(r, expiring(""), true, func(j *batchv1.Job) bool { return j.Status.CompletionTime != nil })
	r.start()
	r.awaitGone(expiring(""))
	r.awaitReady()
	r.passes(2)
	equal(r, "accepted writes", r.acceptedChildWrites(), []string{"patch jobs migrate"})
	equal(r, "statuses that say Terminating", r.requests(func(q formationtest.Request) bool {
		return q.Subresource == "status" && bytes.Contains(q.Body, []byte("Terminating"))
	}), nil)
	r.assertQuiet()

	// A pass that fails must not lose the record.
	r.want(nil)
	r.awaitStalled("BuildFailed")
	r.start()
	r.want(res(expiring("v1")))
	r.awaitReady()
	r.assertChildWrites()

	r.script("v2", formationtest.Behavior{KeepRunning: true})
	r.want(res(expiring("v2")))
	r.awaitPod("v2")
}

func TestImmutableChangeIsNamedAndReplacedOnlyOnRequest(t *testing.T) {
	r := newRig(t, &appsv1.StatefulSet{})
	replace := formation.Policy{OnChange: formation.Replace}
	db := statefulSet("db", "db:1")
	renamed := edit(db, func(s *appsv1.StatefulSet) { s.Spec.ServiceName = "other" })
	r.want(res(db))
	r.awaitReady()
	first, data := get(r, db), get(r, claim("data-db-0"))

	r.want(res(renamed))
	r.awaitStalled("ImmutableField", "StatefulSet "+r.ns+"/db: spec.serviceName cannot change")
	r.want(with(statefulSet("db", "db:2"), replace))
	r.awaitReady()
	r.want(with(edit(renamed, func(s *appsv1.StatefulSet) { s.Spec.Template.Spec.Containers[0].Name = "Not_Valid" }), replace))
	r.awaitStalled("Invalid", "Not_Valid")
	equal(r, "deletes", r.deletes(), nil)
	equal(r, "UID", get(r, db).UID, first.UID)

	r.tap.Reset()
	stopPod := r.script("db:2", formationtest.Behavior{HoldTermination: true})
	r.want(with(renamed, replace))
	r.awaitReconciling("Terminating")
	r.passes(2)
	equal(r, "accepted writes", r.acceptedChildWrites(), []string{"delete statefulsets db"})
	stopPod()
	r.awaitReady()
	equal(r, "accepted writes", r.acceptedChildWrites(), []string{"delete statefulsets db", "apply statefulsets db"})
	equal(r, "service name", get(r, db).Spec.ServiceName, "other")
	equal(r, "the claim's UID", get(r, data).UID, data.UID)
}

func TestReplaceNeverTakesClaimsWithIt(t *testing.T) {
	r := newRig(t, &appsv1.StatefulSet{})
	db := edit(statefulSet("db", "db:1"), func(s *appsv1.StatefulSet) {
		s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"}
	})
	r.want(res(db))
	r.awaitReady()
	r.want(with(edit(db, func(s *appsv1.StatefulSet) { s.Spec.ServiceName = "other" }), formation.Policy{OnChange: formation.Replace}))
	r.awaitStalled("ImmutableField", "would delete its claims")
	equal(r, "deletes", r.deletes(), nil)
}

func TestUnknownHashSchemeRewritesMetadataOnly(t *testing.T) {
	r := newRig(t, &batchv1.Job{}, &appsv1.Deployment{})
	migrate, web := job("migrate", "v1"), deployment("web", "web:1")
	r.want(res(migrate), res(web))
	r.awaitReady()
	firstJob, firstWeb := get(r, migrate), get(r, web)
	for _, obj := range []client.Object{firstJob, firstWeb} {
		r.tamper(obj, `{"metadata":{"annotations":{%q:"v0:abc"}}}`, formation.HashKey)
		r.eventually(func() error {
			if get(r, obj).GetAnnotations()[formation.HashKey] != obj.GetAnnotations()[formation.HashKey] {
				return errors.New("the hash is not rewritten")
			}
			return nil
		})
	}
	equal(r, "the Job's UID", get(r, migrate).UID, firstJob.UID)
	equal(r, "the pod template", get(r, web).Spec.Template, firstWeb.Spec.Template)
}

func TestCreateOnlyChildKeepsItsContentAndComesBack(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	seed := func(value string) formation.Resource {
		return with(configMap("seed", "k", value), formation.Policy{OnChange: formation.CreateOnly})
	}
	r.want(seed("1"))
	r.awaitReady()
	r.tamper(configMap("seed"), `{"data":{"k":"theirs"}}`)
	r.want(seed("2"))
	r.awaitReady()
	r.assertChildWrites("apply configmaps seed")
	r.assertQuiet()
	r.delete(configMap("seed"))
	await(r, configMap("seed"), map[string]string{"k": "2"}, dataOf)
}

func TestBindingThatGetsAnotherRoleIsReplaced(t *testing.T) {
	r := newRig(t, &rbacv1.Role{}, &rbacv1.RoleBinding{})
	binding := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "bob"}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: "bob"}}}
	roles := []formation.Resource{res(&rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: "admin"}}), res(&rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: "guest"}})}
	for _, role := range []string{"admin", "guest"} {
		binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role}
		r.wantFormation(formation.New().Group("roles", roles...).Group("access", res(binding)))
		r.awaitReady()
		equal(r, "the role", get(r, binding).RoleRef.Name, role)
	}
}
