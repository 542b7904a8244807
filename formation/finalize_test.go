package formation_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// hopelessFinalizes cannot end in a namespace that is being deleted.
var hopelessFinalizes = map[string]buildFunc{
	"a Job": constant(formation.New(res(job("backup", "backup")))),
	"a Job whose Secret is gone": constant(formation.New(
		with(edit(job("backup", "backup"), func(j *batchv1.Job) { useSecret(&j.Spec.Template.Spec, "login") }),
			formation.Policy{RollOn: formation.Inputs{Secrets: []string{"login"}}}))),
	"an error": func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
		return nil, errors.New("the login is gone")
	},
}

func (r *rig) namespace() *corev1.Namespace { return &corev1.Namespace{ObjectMeta: named(r.ns)} }

func TestOwnerSaysThatItsDeletedNamespaceWaitsForFinalize(t *testing.T) {
	t.Parallel()
	for name, finalize := range hopelessFinalizes {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &batchv1.Job{}, &corev1.Secret{})
			r.definition.Finalize = finalize
			r.want()
			r.awaitReady()
			r.delete(r.namespace())
			r.awaitStalled("NamespaceTerminating", "waits for Finalize, which is not skipped", "remove the finalizer")
		})
	}
}

func TestAuthorCanSkipFinalizeInADeletedNamespace(t *testing.T) {
	t.Parallel()
	for name, finalize := range hopelessFinalizes {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &batchv1.Job{}, &corev1.Secret{})
			r.definition.Finalize, r.definition.SkipFinalizeInDeletedNamespace = finalize, true
			r.want()
			r.awaitReady()
			r.tamper(r.widget(), `{"metadata":{"finalizers":["example.com/theirs"]}}`) // so that its last status can be read
			await(r, r.widget(), 3, func(w *testapi.Widget) int { return len(w.Finalizers) })
			r.delete(r.namespace())
			await(r, r.widget(), []string{"example.com/theirs"}, (*testapi.Widget).GetFinalizers)
			r.awaitReconciling("FinalizeSkipped", "the namespace is being deleted")
			r.releaseOwner()
		})
	}
}

func TestFinalizeIsSkippedOnlyOnceTheNamespaceIsDeleted(t *testing.T) {
	r := newRig(t)
	r.definition.Finalize, r.definition.SkipFinalizeInDeletedNamespace = constant(awaiting()), true
	r.want()
	r.awaitReady()
	r.delete(r.widget())
	r.awaitReconciling("NoSecret", "the Secret is missing")
	r.delete(r.namespace())
	r.awaitGone(r.widget())
}

func TestPlanOfADeletedOwnerHasOnlyWhatItsFinalizersLeaveToDo(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &batchv1.Job{})
	r.definition.Finalize = constant(formation.New(res(job("backup", "backup"))))
	r.want(res(configMap("config")))
	r.awaitReady()
	r.stop()
	finalize, teardown := "formation/"+r.definition.Name+"-finalize", "formation/"+r.definition.Name+"-teardown"
	r.tamper(r.widget(), `{"metadata":{"finalizers":[%q,%q,"example.com/theirs"]}}`, finalize, teardown)
	r.delete(r.widget(), client.PropagationPolicy("Background"))
	steps := func() (lines []string) {
		plan, err := r.definition.Plan(t.Context(), r.owner(), formation.PlanOptions{Reader: r, Scheme: r.Scheme(), Mapper: r.RESTMapper()})
		r.must(err)
		for _, step := range plan.Steps {
			lines = append(lines, fmt.Sprint(step.Action, " ", step.Name, " ", step.Done))
		}
		return lines
	}
	equal(r, "before Finalize", steps(), []string{"Create backup true", "Delete config false"})
	r.tamper(r.widget(), `{"metadata":{"finalizers":[%q,"example.com/theirs"]}}`, teardown)
	equal(r, "after Finalize", steps(), []string{"Delete config true"})
	r.tamper(r.widget(), `{"metadata":{"finalizers":["example.com/theirs"]}}`)
	equal(r, "after the teardown", steps(), nil)
}

func TestFinalizeCanTellItsChildFromAStrangersObjectOfThatName(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.create(configMap("taken"))
	r.definition.Finalize = func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
		var all corev1.ConfigMapList
		err := view.List(ctx, &all, client.InNamespace(w.Namespace))
		var own []string
		for i := range all.Items {
			if view.Owns(&all.Items[i]) {
				own = append(own, all.Items[i].Name)
			}
		}
		return formation.New().Await(formation.Waiting("Listed", "it owns %v", own)), err
	}
	retained := with(configMap("retained"), formation.Policy{OnRemoval: formation.Retain})
	r.wantFormation(formation.New().Group("all", res(configMap("plain")), retained, res(configMap("taken"))))
	r.awaitStalled("NotOwned")
	r.delete(r.widget())
	r.awaitReconciling("Listed", "it owns [plain retained]")
}
