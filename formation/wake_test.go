package formation_test

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

func TestOwnerThatIsUnderWayGoesAheadOfThoseNotBegun(t *testing.T) {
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
	r.wantBuild(func(ctx context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
		if note(&built, w.Name); w.Name == "slow" {
			select {
			case busy <- struct{}{}:
			default:
			}
			select {
			case <-proceed:
			case <-ctx.Done():
			}
		}
		if w.Name != "w" {
			return formation.New(), nil
		}
		return formation.New(building(newShards("shard", 1, "a"), func(c *corev1.ConfigMap) { c.Data["hold"] = "yes" }).ToResource()), nil
	})
	r.awaitReconciling("Progressing")

	r.create(&testapi.Widget{ObjectMeta: named("slow")})
	receive(r, busy)
	r.create(&testapi.Widget{ObjectMeta: named("new")})
	for _, step := range []string{"1", "2"} { // the second shows that the first has woken its owner
		r.tamper(configMap("shard-0"), `{"metadata":{"labels":{"step":%q}}}`, step)
	}
	awaitNoted(&changed, "2")
	close(proceed)
	awaitNoted(&built, "new")
	r.stop()
	equal(r, "the pass after the slow one", built[slices.Index(built, "slow")+1], "w")
}
