package controller_test

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/examples/webapp/controller"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/status"
)

// BenchmarkApply reports the median time of an apply in a dry run, without the webhook and with it.
func BenchmarkApply(b *testing.B) {
	for _, name := range []string{"without", "with"} {
		c, definition := cluster(b), controller.Definition
		definition.Webhook = name == "with"
		shop, _ := formationtest.ReadFile(b, "../shop.yaml")[0].(*unstructured.Unstructured)
		shop.SetNamespace(c.Namespace(b))
		stop := c.Run(b, c.ConfigFor(b, definition), definition, formation.Options{Namespace: shop.GetNamespace()})
		apply := func(b *testing.B, obj *unstructured.Unstructured, opts ...client.ApplyOption) {
			if err := c.Client().Apply(b.Context(), client.ApplyConfigurationFromUnstructured(obj.DeepCopy()), append(opts, client.FieldOwner("kubectl"))...); err != nil {
				b.Fatal(err)
			}
		}
		apply(b, shop)
		c.AwaitCondition(b, shop.DeepCopy(), status.ConditionReady)

		for _, change := range []struct {
			name  string
			value any
			path  []string
		}{
			{"new", "other", []string{"metadata", "name"}},
			{"replicas", int64(3), []string{"spec", "replicas"}},
			{"image", "shop:2", []string{"spec", "image"}},
		} {
			changed := shop.DeepCopy()
			if err := unstructured.SetNestedField(changed.Object, change.value, change.path...); err != nil {
				b.Fatal(err)
			}
			b.Run(change.name+"/"+name, func(b *testing.B) {
				var took []time.Duration
				for b.Loop() {
					began := time.Now()
					apply(b, changed, client.DryRunAll)
					took = append(took, time.Since(began))
				}
				slices.Sort(took)
				b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
				b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
			})
		}
		stop()
	}
}
