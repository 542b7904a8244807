package formation_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

// createOwners makes the owners w-0, w-1 and so on.
func (r *rig) createOwners(n int) {
	r.Helper()
	for i := range n {
		r.create(edit(r.widget(), func(w *testapi.Widget) { w.Name = fmt.Sprint("w-", i) }))
	}
}

func (r *rig) awaitOwners(n int, condition string) {
	r.Helper()
	r.eventually(func() error {
		var all testapi.WidgetList
		r.must(r.List(r.Context(), &all, client.InNamespace(r.ns)))
		got := slices.DeleteFunc(all.Items, func(w testapi.Widget) bool { return !meta.IsStatusConditionTrue(w.Status.Conditions, condition) })
		if len(got) != n {
			return fmt.Errorf("%d owners are %s, want %d", len(got), condition, n)
		}
		return nil
	})
}

func TestChangedOwnerGoesAheadOfTheBacklog(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.options.Workers = 1
	r.createOwners(20)
	// A pass that waits in a request keeps its worker.
	requested, goOn := make(chan string), make(chan struct{})
	r.prepare = func(tap *formationtest.Tap) {
		tap.Intercept(func(q formationtest.Request) error {
			if q.Verb == "apply" {
				select {
				case requested <- q.Name:
					<-goOn
				case <-r.Context().Done():
				}
			}
			return nil
		})
	}
	r.definition.Build = func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
		return formation.New(res(configMap(w.Name))), nil
	}
	r.start()
	receive(r, requested)
	const last = "w-9" // by age and by name
	r.tamper(edit(r.widget(), func(w *testapi.Widget) { w.Name = last }), `{"spec":{"revision":1}}`)
	// The watch may show it only during a later pass.
	var served []string
	for !slices.Contains(served, last) {
		goOn <- struct{}{}
		served = append(served, receive(r, requested))
	}
	close(goOn)
	if len(served) > 10 {
		t.Errorf("the changed owner came after %v", served)
	}
}

func TestBacklogCostsNoStatusWriteForEachStep(t *testing.T) {
	const owners, steps = 60, 4
	r := newRig(t, &corev1.ConfigMap{})
	r.options.Workers = 1
	r.createOwners(owners)
	r.definition.Build = func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
		f := formation.New()
		for step := range steps { // one more child in each pass
			child := configMap(fmt.Sprint(w.Name, "-", step))
			f.Group("all", res(child))
			if apierrors.IsNotFound(view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: child.Name}, &corev1.ConfigMap{})) {
				return f.Await(formation.Waiting("Stepping", "step %d", step)), nil
			}
		}
		return f, nil
	}
	r.start()
	for i := range owners { // each gets its own time limit, because one worker is slow on a busy machine
		r.eventually(func() error {
			var w testapi.Widget
			r.must(r.Get(r.Context(), client.ObjectKey{Namespace: r.ns, Name: fmt.Sprint("w-", i)}, &w))
			if !meta.IsStatusConditionTrue(w.Status.Conditions, status.ConditionReady) {
				return fmt.Errorf("%s is not Ready", w.Name)
			}
			return nil
		})
	}
	r.awaitOwners(owners, status.ConditionReady)
	if writes := r.requests(func(q formationtest.Request) bool { return q.Subresource == "status" }); len(writes) > owners*steps {
		t.Errorf("%d owners took %d status writes, where one for each step would be %d", owners, len(writes), owners*(steps+1))
	}
}

func TestManyWritesShareEventsAndNoneIsLost(t *testing.T) {
	const children = 200
	r := newRig(t, &corev1.ConfigMap{})
	f := formation.New()
	for i := range children {
		f.Group("all", res(configMap(fmt.Sprint("c", i))))
	}
	r.wantFormation(f)
	r.awaitReady()
	var events eventsv1.EventList
	r.eventually(func() error {
		r.must(r.List(r.Context(), &events, client.InNamespace(r.ns)))
		named := 0
		for _, event := range events.Items {
			named += strings.Count(event.Note, "Created ConfigMap ")
		}
		if named != children {
			return fmt.Errorf("the events name %d writes", named)
		}
		return nil
	})
	if len(events.Items) > children*3/4 {
		t.Errorf("%d writes took %d events", children, len(events.Items))
	}
}

func TestNewPasswordsShareAListOfClaimsAndOneThatIsLostStillStalls(t *testing.T) {
	const owners = 12
	r := newRig(t, &corev1.Secret{}, &appsv1.StatefulSet{})
	r.options.Workers = 1
	r.create(claim("data-w-7-0"))
	r.createOwners(owners)
	r.definition.Build = func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
		db := edit(statefulSet(w.Name, "db:1"), func(s *appsv1.StatefulSet) { useSecret(&s.Spec.Template.Spec, w.Name) })
		return formation.New(generated(w.Name), res(db)), nil
	}
	r.start()
	r.awaitOwners(owners-1, status.ConditionReady)
	r.awaitOwners(1, status.ConditionStalled)
	r.assertAbsent(secret("w-7"))
	if lists := r.requests(func(q formationtest.Request) bool { return q.Verb == "list" && q.Resource == "persistentvolumeclaims" }); len(lists) >= owners {
		t.Errorf("%d owners took %d lists of claims", owners, len(lists))
	}
}

func TestShardReadsTheChildrenOfAnOwnerThatMovesInOnce(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.acrossNamespaces()
	r.want(res(configMap("a", "k", "1")))
	r.awaitReady()
	reads := func() []string {
		return r.requests(func(q formationtest.Request) bool { return q.Verb == "get" && q.Resource == "configmaps" })
	}
	r.start()
	r.passes(2)
	equal(r, "reads of the shard's own children", reads(), nil)

	r.stop()
	r.tamper(r.widget(), `{"metadata":{"labels":{"rig":"other"}}}`)
	var served atomic.Bool
	build := r.definition.Build
	r.definition.Build = func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
		if w.Name == "w" {
			return build(ctx, w, view)
		}
		served.Store(true)
		return formation.New(), nil
	}
	r.createOwners(1)
	r.start()
	r.eventually(func() error {
		if !served.Load() {
			return errors.New("the caches have yet to list")
		}
		return nil
	})
	r.tamper(r.widget(), `{"metadata":{"labels":{"rig":%q}}}`, r.definition.Name)
	r.passes(3)
	equal(r, "reads after the move", reads(), []string{"get configmaps a"})
	r.assertChildWrites()

	r.tamper(configMap("a"), `{"data":{"k":"x"}}`)
	await(r, configMap("a"), map[string]string{"k": "1"}, dataOf)
}

func TestBuildIsCalledAgainOnlyIfWhatItHasReadHasChanged(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.create(configMap("input", "k", "1"))
	var builds, judged atomic.Int64
	r.wantBuild(func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
		builds.Add(1)
		var input corev1.ConfigMap
		err := view.Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "input"}, &input)
		waiting := res(configMap("waiting")).WithHealth(func(live *corev1.ConfigMap) formation.Health {
			judged.Store(int64(len(live.Annotations["pokes"])))
			return formation.Waiting("Waiting", "for ever")
		})
		return formation.New().Group("all", res(configMap("copy", "k", input.Data["k"])), waiting), err
	})
	r.awaitReconciling("Waiting")
	poke := func(n int) {
		r.tamper(configMap("waiting"), `{"metadata":{"annotations":{"pokes":%q}}}`, strings.Repeat("x", n))
		r.eventually(func() error {
			if judged.Load() != int64(n) {
				return errors.New("no pass has seen the child's change")
			}
			return nil
		})
	}
	poke(1)
	poke(2)
	before := builds.Load()
	poke(3)
	poke(4)
	equal(r, "builds for a child's change", builds.Load()-before, 0)

	r.tamper(configMap("copy"), `{"data":{"k":"x"}}`)
	await(r, configMap("copy"), map[string]string{"k": "1"}, dataOf)
	r.tamper(configMap("input"), `{"data":{"k":"2"}}`)
	await(r, configMap("copy"), map[string]string{"k": "2"}, dataOf)
}

func TestSecretThatIsDeletedSoonAfterItsCreationRestartsNoPod(t *testing.T) {
	r := newRig(t, &corev1.Secret{}, &appsv1.Deployment{})
	web := with(deployment("web", "web:1"), formation.Policy{RollOn: formation.Inputs{Secrets: []string{"login"}}})
	r.want(res(secret("login", "user", "shop")), web)
	r.awaitReady()
	before := get(r, secret("login"))
	r.delete(before)
	await(r, secret("login"), true, func(s *corev1.Secret) bool { return s.UID != before.UID })
	r.passes(2)
	equal(r, "the Deployment's generation", get(r, deployment("web", "")).Generation, 1)
}

func TestClaimThatArrivesWhileItsPasswordIsGatedStalls(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &corev1.Secret{}, &appsv1.StatefulSet{})
	gate := res(configMap("gate")).WithHealth(func(live *corev1.ConfigMap) formation.Health {
		if live.Annotations["open"] == "" {
			return formation.Waiting("Closed", "the gate is closed")
		}
		return formation.Ready()
	})
	db := edit(statefulSet("db", "db:1"), func(s *appsv1.StatefulSet) { useSecret(&s.Spec.Template.Spec, "db") })
	r.want(gate, generated("db"), res(db))
	r.awaitReconciling("Closed")
	r.passes(1)
	r.create(claim("data-db-0"))
	r.tamper(configMap("gate"), `{"metadata":{"annotations":{"open":"yes"}}}`)
	r.awaitStalled("SecretLost")
}
