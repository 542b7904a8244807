package formation_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
)

func adopted(obj client.Object) formation.Resource {
	return with(obj, formation.Policy{Adopt: formation.AdoptIfUnowned})
}

// selecting is a Service for the pods with the label app.
func selecting(name, app string) *corev1.Service {
	return edit(service(name, corev1.ServicePort{Name: "main", Port: 80}), func(s *corev1.Service) { s.Spec.Selector = selector(app).MatchLabels })
}

func selectedApp(s *corev1.Service) string { return s.Spec.Selector["app"] }

func (r *rig) dryRuns() []string {
	return r.requests(func(q formationtest.Request) bool { return q.DryRun })
}

func TestNothingIsAdoptedUntilEverythingCanBe(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		theirs, ours func(*appsv1.StatefulSet)
		reason, says string
	}{
		"another selector": {
			ours: func(s *appsv1.StatefulSet) {
				s.Spec.Selector, s.Spec.Template.Labels = selector("new"), selector("new").MatchLabels
			},
			reason: "ImmutableField", says: "spec.selector",
		},
		"an immutable field that only they set": {
			theirs: func(s *appsv1.StatefulSet) { s.Spec.PodManagementPolicy = appsv1.ParallelPodManagement },
			reason: "Invalid", says: `"db" is invalid: spec`, // only newer API servers name the field
		},
		"an invalid template": {
			ours:   func(s *appsv1.StatefulSet) { s.Spec.Template.Spec.Containers[0].Name = "Not_Valid" },
			reason: "Invalid", says: "Not_Valid",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &appsv1.StatefulSet{}, &corev1.Service{}, &corev1.ConfigMap{})
			theirs, ours := statefulSet("db", "db:1"), statefulSet("db", "db:1")
			if c.theirs != nil {
				c.theirs(theirs)
			}
			if c.ours != nil {
				c.ours(ours)
			}
			r.create(edit(theirs, func(*appsv1.StatefulSet) {}))
			r.create(selecting("db", "db"))
			r.create(configMap("config", "k", "theirs"))
			// Under the same name, the port is valid only once theirs has been removed.
			moved := edit(selecting("db", "db"), func(s *corev1.Service) { s.Spec.Ports[0].Port, s.Spec.Ports[0].TargetPort = 81, intstr.FromInt32(81) })
			want := func(db *appsv1.StatefulSet) {
				r.want(res(configMap("new")), adopted(configMap("config", "k", "ours")), adopted(moved),
					with(db, formation.Policy{Adopt: formation.AdoptIfUnowned, RollOn: formation.Inputs{ConfigMaps: []string{"new"}}}))
			}
			want(ours)
			r.awaitStalled(c.reason, "StatefulSet "+r.ns+"/db", c.says)
			r.passes(2)
			r.assertChildWrites("apply configmaps new")

			want(theirs)
			r.awaitReady()
			equal(r, "ports", len(get(r, moved).Spec.Ports), 1)
			equal(r, "data", get(r, configMap("config")).Data["k"], "ours")
			r.assertQuiet()
		})
	}
}

func TestAdoptionWhoseInputComesFromAHeldGroupGoesAhead(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &corev1.ConfigMap{}, &corev1.Secret{})
	r.create(configMap("config"))
	r.create(deployment("web", "web:1"))
	web := edit(deployment("web", "web:2"), func(d *appsv1.Deployment) { useSecret(&d.Spec.Template.Spec, "login") })
	r.want(adopted(configMap("config")), generated("login"), adopted(web))
	r.awaitReady()
	equal(r, "image", imageOf(get(r, web)), "web:2")
}

func TestSelectorChangesOnlyOnceItsWorkloadServes(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(service, workload formation.Resource) *formation.Formation{
		"Service first":  func(s, w formation.Resource) *formation.Formation { return formation.New(s, w) },
		"workload first": func(s, w formation.Resource) *formation.Formation { return formation.New(w, s) },
		"one group":      func(s, w formation.Resource) *formation.Formation { return formation.New().Group("all", s, w) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &appsv1.Deployment{}, &corev1.Service{})
			r.wantFormation(arrange(res(selecting("web", "blue")), res(deployment("blue", "web:1"))))
			r.awaitReady()

			r.wantFormation(arrange(res(selecting("web", "green")), res(edit(deployment("green", ""), func(d *appsv1.Deployment) { mainOf(d).Name = "Not_Valid" }))))
			r.awaitStalled("Invalid", "Not_Valid")
			equal(r, "selected beside a refused workload", selectedApp(get(r, service("web"))), "blue")

			start := r.script("web:2", formationtest.Behavior{Fault: formationtest.NeverReady})
			r.wantFormation(arrange(res(selecting("web", "green")), res(deployment("green", "web:2"))))
			r.awaitPod("web:2")
			r.passes(2)
			equal(r, "selected beside unready pods", selectedApp(get(r, service("web"))), "blue")

			r.tap.Reset()
			start()
			r.awaitReady()
			equal(r, "writes", r.acceptedChildWrites(), []string{"apply services web", "delete deployments blue"})
			equal(r, "dry runs, of which an update has one for its defaults", r.dryRuns(), []string{"patch services web (dry run)"})

			r.tamper(service("web"), `{"spec":{"selector":{"app":"wrong"}}}`)
			await(r, service("web"), "green", selectedApp)
			r.assertQuiet()
		})
	}
}

func TestSelectorWaitsForAWorkloadThatCannotTakeItsLabels(t *testing.T) {
	r := newRig(t, &appsv1.StatefulSet{}, &corev1.Service{})
	r.want(res(selecting("db", "db")), res(statefulSet("db", "db:1")))
	r.awaitReady()
	relabelled := edit(statefulSet("db", "db:2"), func(s *appsv1.StatefulSet) {
		s.Spec.Selector, s.Spec.Template.Labels = selector("new"), selector("new").MatchLabels
	})
	r.want(res(selecting("db", "new")), res(relabelled))
	r.awaitStalled("ImmutableField", "spec.selector")
	equal(r, "selected", selectedApp(get(r, service("db"))), "db")

	// Its pods may need their governing Service in order to become ready.
	r.script("db:2", formationtest.Behavior{Fault: formationtest.NeverReady})
	r.want(res(selecting("db", "new")), with(relabelled, formation.Policy{OnChange: formation.Replace}))
	await(r, service("db"), "new", selectedApp)
}

func TestSelectorWaitsForAWorkloadThatBuildLeavesOutWhileItAwaits(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &corev1.Service{})
	r.want(res(selecting("web", "blue")), res(deployment("blue", "web:1")))
	r.awaitReady()
	r.tamper(deployment("blue", ""), `{"metadata":{"finalizers":["example.com/hold"]}}`) // this is not about pruning
	r.wantFormation(formation.New(res(selecting("web", "green"))).Await(formation.Waiting("NoLicence", "the licence is missing")))
	r.awaitReconciling("NoLicence")
	r.passes(2)
	equal(r, "selected", selectedApp(get(r, service("web"))), "blue")
}
