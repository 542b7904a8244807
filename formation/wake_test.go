package formation_test

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

func TestOwnerThatIsUnderWayGoesAheadOfTheRest(t *testing.T) {
	r := newSetRig(t)
	var (
		built, changed []string // guarded by r.mu
		busy, proceed  = make(chan struct{}, 1), make(chan struct{})
	)
	note := func(list *[]string, name string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		*list = append(*list, name)
	}
	awaitNoted := func(list *[]string, name string) {
		r.eventually(func() error {
			r.mu.Lock()
			defer r.mu.Unlock()
			if !slices.Contains(*list, name) {
				return harness.Differ("noted", "nothing", name)
			}
			return nil
		})
	}
	r.options.Workers = 1
	r.definition.Triggers = []formation.Trigger{{Kind: &corev1.ConfigMap{}, Owners: func(obj client.Object) []client.ObjectKey {
		note(&changed, obj.GetLabels()["step"])
		return nil
	}}}
	// A pass that waits in a request keeps its worker.
	r.prepare = func(tap *formationtest.Tap) {
		tap.Intercept(func(q formationtest.Request) error {
			if q.Verb == "apply" && q.Name == "slow" {
				select {
				case busy <- struct{}{}:
				default:
				}
				select {
				case <-proceed:
				case <-r.Context().Done():
				}
			}
			return nil
		})
	}
	r.definition.Owns = append(r.definition.Owns, &corev1.Secret{})
	r.wantBuild(func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
		switch note(&built, w.Name+w.Annotations["step"]); {
		case w.Name == "w":
			return formation.New(building(newShards("shard", 1, "a"), func(c *corev1.ConfigMap) { c.Data["hold"] = "yes" }).ToResource()), nil
		case w.Name == "slow" && w.Annotations["step"] != "":
			return formation.New(res(secret("slow"))), nil
		}
		return formation.New(), nil
	})
	r.awaitReconciling("Progressing")
	r.create(&testapi.Widget{ObjectMeta: named("slow")})
	r.create(&testapi.Widget{ObjectMeta: named("other")})
	r.awaitOwners(2, status.ConditionReady)

	// An annotation wakes an owner in its turn, where a new spec would put it first.
	r.tamper(&testapi.Widget{ObjectMeta: named("slow")}, `{"metadata":{"annotations":{"step":"-1"}}}`)
	receive(r, busy)
	r.tamper(&testapi.Widget{ObjectMeta: named("other")}, `{"metadata":{"annotations":{"step":"-1"}}}`)
	for _, step := range []string{"1", "2"} { // the second shows that the first has woken its owner
		r.tamper(configMap("shard-0"), `{"metadata":{"labels":{"step":%q}}}`, step)
	}
	awaitNoted(&changed, "2")
	close(proceed)
	awaitNoted(&built, "other-1")
	r.mu.Lock()
	defer r.mu.Unlock()
	equal(r, "the pass after the slow one", built[slices.Index(built, "slow-1")+1], "w")
}
