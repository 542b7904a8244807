package formation_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientfeatures "k8s.io/client-go/features"
	featuretesting "k8s.io/client-go/features/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

const (
	hugeQuantity = "1e-999999999"
	hugeSize     = "spec.size: must be a quantity with at most 1000 digits"
)

// inflate gives a Widget a size that takes hours to parse, until the test ends. The test must
// run alone, since others watch every Widget through a manager's cache.
func (r *rig) inflate(name string) {
	r.Helper()
	r.Cleanup(func() {
		r.must(client.IgnoreNotFound(r.Patch(context.Background(), here(r, rawWidget(name)), mergePatch(`{"spec":{"size":null}}`))))
	})
	r.tamper(rawWidget(name), `{"spec":{"size":"`+hugeQuantity+`"}}`)
}

func TestOwnerWithAHugeQuantityStallsOnlyItself(t *testing.T) {
	for name, streamed := range map[string]bool{"streamed list": true, "plain list": false} {
		t.Run(name, func(t *testing.T) {
			featuretesting.SetFeatureDuringTest(t, clientfeatures.WatchListClient, streamed)
			r := newSerialRig(t, &corev1.ConfigMap{})
			r.want()
			r.awaitReady()
			servesLookalike := func(name string) {
				r.create(&testapi.Widget{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"note": hugeQuantity}}})
				await(r, &testapi.Widget{ObjectMeta: named(name)}, true, func(w *testapi.Widget) bool {
					return meta.IsStatusConditionTrue(w.Status.Conditions, status.ConditionReady) && w.Annotations["note"] == hugeQuantity
				})
			}

			r.inflate("w")
			r.eventually(func() error {
				if stall := stallOf(get(r, rawWidget("w"))); !strings.HasPrefix(stall, "Undecodable: ") || !strings.Contains(stall, hugeSize) {
					return fmt.Errorf("the stall is %q", stall)
				}
				return nil
			})
			servesLookalike("watched")
			r.start()
			servesLookalike("listed")
			r.tamper(rawWidget("w"), `{"spec":{"size":"1Gi"}}`)
			r.awaitReady()
		})
	}
}

func TestReadOfAHugeQuantityNamesTheObjectAndTheField(t *testing.T) {
	r := newSerialRig(t, &corev1.ConfigMap{})
	r.onlyOwnerW()
	r.definition.Reads = []client.Object{&testapi.Widget{}}
	r.create(rawWidget("bad"))
	r.inflate("bad")
	key, in := client.ObjectKey{Namespace: r.ns, Name: "bad"}, client.InNamespace(r.ns)
	reads := []func(context.Context, formation.View) error{
		func(ctx context.Context, v formation.View) error { return v.Get(ctx, key, &testapi.Widget{}) },
		func(ctx context.Context, v formation.View) error { return v.List(ctx, &testapi.WidgetList{}, in) },
		func(ctx context.Context, v formation.View) error { return v.Live().Get(ctx, key, &testapi.Widget{}) },
		func(ctx context.Context, v formation.View) error {
			return v.Live().List(ctx, &testapi.WidgetList{}, in)
		},
	}
	explains := func(err error) bool {
		return err != nil && strings.Contains(err.Error(), "bad: ") && strings.Contains(err.Error(), hugeSize)
	}
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		for i, read := range reads {
			if err := read(ctx, view); !explains(err) {
				return fmt.Sprint("read ", i, " gave ", err), nil
			}
		}
		return "all explained", nil
	})
	r.awaitSeen("all explained")

	plan := func(owner client.Object, read func(context.Context, formation.View) error) {
		definition := r.definition
		definition.Build = func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
			return formation.New(), read(ctx, view)
		}
		if _, err := definition.Plan(t.Context(), owner, formation.PlanOptions{Reader: r, Scheme: r.Scheme(), Mapper: r.RESTMapper()}); !explains(err) {
			t.Errorf("a plan gave %v, want the object and %q", err, hugeSize)
		}
	}
	plan(get(r, rawWidget("bad")), func(context.Context, formation.View) error { return nil })
	for _, read := range reads {
		plan(r.widget(), read)
	}
}

func TestChildWhoseReplyHasAHugeQuantityStallsItsOwner(t *testing.T) {
	r := newSerialRig(t, &testapi.Widget{})
	r.onlyOwnerW()
	t.Cleanup(func() {
		r.stop()
		r.must(client.IgnoreNotFound(r.Delete(context.Background(), here(r, rawWidget("child")))))
	})
	child := rawWidget("child")
	child.Object["spec"] = map[string]any{"size": hugeQuantity}
	r.want(res(child))
	r.awaitStalled("Undecodable", "Widget "+r.ns+"/child", hugeSize)
	r.want()
	r.awaitGone(rawWidget("child"))
	r.awaitReady()
}
