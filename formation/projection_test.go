package formation_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

func keepKey(obj client.Object) client.Object {
	c, _ := obj.(*corev1.ConfigMap)
	if c.Data["kept"] == "panic" {
		panic("oops")
	}
	return &corev1.ConfigMap{Data: map[string]string{"kept": c.Data["kept"]}}
}

func TestProjectionShowsAndWakesForOnlyWhatItKeeps(t *testing.T) {
	r := newRig(t)
	r.definition.Reads = []client.Object{&corev1.ConfigMap{}}
	r.definition.Projections = []formation.Projection{{Kind: &corev1.ConfigMap{}, Keep: keepKey}}
	r.create(configMap("source", "kept", "1", "noise", "0"))
	var builds atomic.Int32
	r.wantBuild(func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
		builds.Add(1)
		source := &corev1.ConfigMap{}
		err := view.Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "source"}, source)
		return formation.New().Await(formation.Health{State: "Waiting", Reason: "Seen", Message: fmt.Sprint(source.Name, source.Data)}), err
	})
	r.awaitReconciling("Seen", "sourcemap[kept:1]")

	before := builds.Load()
	const changes = 30
	for i := range changes {
		r.tamper(configMap("source"), `{"data":{"noise":"%d"}}`, i+1)
	}
	r.tamper(configMap("source"), `{"data":{"kept":"2"}}`)
	r.awaitReconciling("Seen", "sourcemap[kept:2]")
	if passes := builds.Load() - before; passes > 3 { // the change, and the writes of status before and after
		t.Errorf("%d changes that are not kept, and one that is, have cost %d passes", changes, passes)
	}
	equal(r, "reads", r.requests(func(q formationtest.Request) bool { return q.Verb == "get" && q.Resource == "configmaps" }), nil)

	r.tamper(configMap("source"), `{"data":{"kept":"panic"}}`)
	r.awaitReconciling("Seen", "sourcemap[kept:panic noise:30]")
	equal(r, "the panic is logged", strings.Contains(r.logged(), "projection of ConfigMap"), true)
}

func TestMistakeInAProjectionFailsAtSetUp(t *testing.T) {
	t.Parallel()
	maps, secrets := &corev1.ConfigMap{}, &corev1.Secret{}
	kept := formation.Projection{Kind: maps, Keep: keepKey}
	for want, d := range map[string]formation.Definition[*testapi.Widget]{
		"a projection needs Keep":       {Reads: []client.Object{maps}, Projections: []formation.Projection{{Kind: maps}}},
		"ConfigMap must be in Reads":    {Projections: []formation.Projection{kept}},
		"be used for nothing else":      {Reads: []client.Object{maps}, Owns: []client.Object{maps}, Projections: []formation.Projection{kept}},
		"ConfigMap has two projections": {Reads: []client.Object{maps}, Projections: []formation.Projection{kept, kept}},
		"every Secret's content":        {Reads: []client.Object{secrets}, Projections: []formation.Projection{{Kind: secrets, Keep: keepKey}}},
		"so Keep would not get a": {Reads: []client.Object{maps}, Projections: []formation.Projection{{
			Kind: &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}, Keep: keepKey,
		}}},
	} {
		d.Name, d.Build = "projected", constant(formation.New())
		if _, _, err := d.Kinds(newScheme(t)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
