package formation_test

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// planOf returns the first step of a plan for the rig's owner, which need not exist.
func (r *rig) planOf(build buildFunc) formation.PlannedStep {
	r.Helper()
	definition := r.definition
	definition.Build = build
	owner, err := read(r, r.widget())
	if err != nil {
		owner = r.widget()
	}
	plan, err := definition.Plan(r.Context(), owner, formation.PlanOptions{Reader: r, Scheme: r.Scheme(), Mapper: r.RESTMapper()})
	r.must(err)
	return plan.Steps[0]
}

func (r *rig) planFor(resource formation.Resource) formation.PlannedStep {
	r.Helper()
	return r.planOf(constant(formation.New(resource)))
}

func TestPlanShowsWhatTheServerWouldStore(t *testing.T) {
	r := newRig(t, &corev1.Service{})
	r.want(res(service("dns", corev1.ServicePort{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP})))
	r.awaitReady()
	before := get(r, service("dns"))

	step := r.planFor(res(service("dns", corev1.ServicePort{Name: "dns", Port: 53})))
	equal(r, "changes", step.Changes, []formation.Change{{Path: "spec.ports[name=dns].protocol", From: `"UDP"`, To: `"TCP"`}})

	step = r.planFor(res(service("dns", corev1.ServicePort{Name: "Not_Valid", Port: 53})))
	equal(r, "a refused change", []any{step.Done, step.Reason}, []any{false, "Invalid"})
	equal(r, "the Service after the plans", get(r, service("dns")), before)
}

func TestPlanOfAnAdoptionShowsNoDefaultAsRemoved(t *testing.T) {
	r := newRig(t, &appsv1.StatefulSet{})
	adopting := func(db *appsv1.StatefulSet) formation.Resource {
		return with(db, formation.Policy{Adopt: formation.AdoptIfUnowned})
	}
	r.create(edit(sized("db:1", "1Gi", replicas(2)), func(s *appsv1.StatefulSet) { s.Spec.MinReadySeconds = 1 }))
	await(r, theDB(), 2, func(s *appsv1.StatefulSet) int32 { return s.Status.AvailableReplicas })

	step := r.planFor(adopting(sized("db:1", "1Gi", replicas(2))))
	equal(r, "action and restarts", []any{step.Action, step.Restarts}, []any{formation.ActionAdopt, 0})
	equal(r, "changes", step.Changes, []formation.Change{{Path: "spec.minReadySeconds", From: "1"}})

	equal(r, "restarts for a new image", r.planFor(adopting(sized("db:2", "1Gi", replicas(2)))).Restarts, 2)
	equal(r, "restarts above a partition", r.planFor(adopting(sized("db:2", "1Gi", replicas(2), partition(1)))).Restarts, 1)
}

func TestPlanHidesWhatBuildCopiesFromASecret(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Reads = []client.Object{&corev1.Secret{}}
	r.create(secret("login", "password", "new-password"))
	r.want(res(configMap("config", "uri", "db://old-password@db", "mode", "a")))
	r.awaitReady()
	step := r.planOf(func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
		var login corev1.Secret
		err := view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "login"}, &login)
		return formation.New(res(configMap("config", "uri", "db://"+string(login.Data["password"])+"@db", "mode", "b"))), err
	})
	equal(r, "changes", step.Changes, []formation.Change{{Path: "data.mode", From: `"a"`, To: `"b"`}, {Path: "data.uri", From: `"redacted"`, To: `"redacted"`}})
}
