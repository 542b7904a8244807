package formationtest_test

import (
	"context"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

func TestAwaitConditionLeavesTheObjectAsItWasRead(t *testing.T) {
	t.Parallel()
	w := sampleWidget()
	w.Namespace = cluster(t).Namespace(t)
	cluster(t).Run(t, cluster(t).Config(), widgets{
		Name: "awaited",
		Build: func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
			return nil, fmt.Errorf("revision %d", w.Spec.Revision)
		},
	}, formation.Options{Namespace: w.Namespace})
	create(t, w).Labels = map[string]string{"never": "saved"}
	if got := cluster(t).AwaitCondition(t, w, status.ConditionStalled); got.Message != "revision 0" || w.Labels != nil || w.Status.ObservedGeneration != 1 {
		t.Errorf("got %+v of %+v", got, w)
	}

	untyped := &unstructured.Unstructured{}
	untyped.SetAPIVersion("test.formation-sdk.io/v1")
	untyped.SetKind("Widget")
	untyped.SetNamespace(w.Namespace)
	untyped.SetName(w.Name)
	expect.NoError(t, cluster(t).Client().Patch(t.Context(), w, client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"revision":7}}`))))
	if got := cluster(t).AwaitCondition(t, untyped, status.ConditionStalled); got.Message != "revision 7" || untyped.GetGeneration() != 2 {
		t.Errorf("got %+v of %+v", got, untyped)
	}
}
