package formation_test

import (
	"context"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

func TestFinalizeRunsOnceBeforeAnOrderedTeardown(t *testing.T) {
	for _, propagation := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		t.Run(string(propagation), func(t *testing.T) {
			r := newRig(t, &corev1.ConfigMap{}, &appsv1.Deployment{}, &batchv1.Job{})
			backup := job("backup", "backup")
			r.definition.Finalize = constant(formation.New(res(backup)))
			r.want(res(configMap("config")), res(configMap("lost")), res(deployment("web", "web:1")))
			r.awaitReady()
			r.assertAbsent(backup)

			finish := r.script("backup", formationtest.Behavior{KeepRunning: true})
			r.tap.Reset()
			r.delete(r.widget(), client.PropagationPolicy(propagation))
			r.awaitReconciling("JobRunning", "finalizing: Job "+r.ns+"/backup")
			r.must(client.IgnoreNotFound(r.Delete(t.Context(), here(r, configMap("lost")))))
			r.passes(2)
			r.assertChildWrites("apply jobs backup")

			finish()
			r.awaitGone(r.widget())
			for _, child := range []client.Object{backup, configMap("config"), deployment("web", "")} {
				r.assertAbsent(child)
			}
			if propagation == metav1.DeletePropagationBackground { // in the foreground the garbage collector comes first
				equal(r, "accepted writes", r.acceptedChildWrites(), []string{"apply jobs backup", "delete jobs backup", "delete deployments web", "delete configmaps config"})
			}
		})
	}
}

func TestFailingFinalizeKeepsTheOwnerAndItsChildren(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Finalize = func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
		panic("no bucket")
	}
	r.want(res(configMap("config")))
	r.awaitReady()
	r.delete(r.widget())
	r.awaitStalled("BuildFailed", "Finalize: panic: no bucket", "remove the finalizer formation/"+r.definition.Name+"-finalize")
	equal(r, "deletes", r.deletes(), nil)

	r.definition.Finalize = nil
	r.start()
	r.awaitGone(r.widget(), configMap("config"))
}

func TestOrderedTeardownWaitsForPods(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &appsv1.Deployment{})
	r.definition.OrderedTeardown = true
	stopPod := r.script("web:1", formationtest.Behavior{HoldTermination: true})
	r.want(res(configMap("config")), res(deployment("web", "web:1")))
	r.awaitReady()
	r.delete(r.widget())
	r.awaitReconciling("Terminating", "Deployment "+r.ns+"/web")
	r.passes(2)
	get(r, configMap("config"))
	stopPod()
	r.awaitGone(r.widget())
	r.assertAbsent(configMap("config"))
}

func TestOrphanDeletionIsRespected(t *testing.T) {
	for name, down := range map[string]bool{"while the operator runs": false, "while it is down": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &corev1.ConfigMap{}, &rbacv1.ClusterRole{})
			local, global := configMap("local"), &rbacv1.ClusterRole{ObjectMeta: named("role-" + r.ns)}
			r.want(res(local), res(global))
			r.awaitReady()
			if down {
				r.stop()
			}
			r.tap.Reset()
			r.delete(r.widget(), client.PropagationPolicy(metav1.DeletePropagationOrphan))
			if down {
				await(r, r.widget(), 1, func(w *testapi.Widget) int { return len(w.Finalizers) })
				r.start()
			}
			r.awaitGone(r.widget())
			r.assertChildWrites()
			equal(r, "the orphan's owners", get(r, local).OwnerReferences, nil)
			get(r, global)

			uid := get(r, local).UID
			r.want(res(local))
			heir := r.awaitReady()
			equal(r, "a new owner of the name has the orphan", metav1.IsControlledBy(get(r, local), heir) && get(r, local).UID == uid, true)
			get(r, global)
		})
	}
}

func TestChildThatFinalizeNeedsOutlivesAForegroundDeletion(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &batchv1.Job{})
	r.definition.Finalize = constant(formation.New(res(job("backup", "backup"))))
	finish := r.script("backup", formationtest.Behavior{KeepRunning: true})
	r.want(with(configMap("needed"), formation.Policy{OnRemoval: formation.DeleteAfterFinalize}), res(configMap("other")))
	r.awaitReady()
	r.delete(r.widget(), client.PropagationPolicy(metav1.DeletePropagationForeground))
	await(r, r.widget(), false, func(w *testapi.Widget) bool { return slices.Contains(w.Finalizers, metav1.FinalizerDeleteDependents) })
	r.assertAbsent(configMap("other"))
	get(r, configMap("needed"))
	finish()
	r.awaitGone(r.widget())
	r.assertAbsent(configMap("needed"))
}

func TestOneChildWithoutItsReferenceIsNoOrphanDeletion(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &rbacv1.ClusterRole{})
	global := &rbacv1.ClusterRole{ObjectMeta: named("role-" + r.ns)}
	r.want(res(configMap("stripped")), res(configMap("other")), res(global))
	r.awaitReady()
	r.stop()
	r.tamper(configMap("stripped"), `{"metadata":{"ownerReferences":null}}`)
	r.delete(r.widget())
	r.start()
	r.awaitGone(r.widget())
	r.assertAbsent(global)
}
