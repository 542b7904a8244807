package formation_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

func TestStatusOfThousandsOfChildrenHasItsConditionsAndItsRecords(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &batchv1.Job{})
	r.want(expiringMigration())
	r.awaitReady()
	r.awaitGone(job("migrate", ""))

	never := res(configMap("gate")).WithHealth(func(*corev1.ConfigMap) formation.Health { return formation.Waiting("Closed", "not yet") })
	f := formation.New().Group("gate", never)
	for i := range 4000 {
		f.Group("many", res(configMap(fmt.Sprint(strings.Repeat("x", 240), i))))
	}
	r.wantFormation(f.Group("last", expiringMigration()))
	w := r.awaitReconciling("Closed")
	data, err := json.Marshal(w.Status)
	r.must(err)
	entries := w.Status.Resources
	if record, rest := entries[len(entries)-2], entries[len(entries)-1]; len(data) > 300<<10 || !record.Finished || rest.Reason != "NotListed" {
		t.Errorf("the status has %d bytes, and ends in %+v and %+v", len(data), record, rest)
	}
	r.start()
	r.passes(1)
	equal(r, "writes after a restart", r.writes(), nil)
}

func TestAwaitingThousandsOfThingsFitsACondition(t *testing.T) {
	r := newRig(t)
	f := formation.New()
	for i := range 5000 {
		f.Await(formation.Waiting("NoTenant", "the tenant %d is missing", i))
	}
	r.wantFormation(f.Await(formation.Failed("Lost", "the last one is lost")))
	r.awaitStalled("Lost", "the last one is lost", "and 4991 more")
}

func TestOwnerGetsItsConditionsIfTheRestOfItsStatusIsTooLarge(t *testing.T) {
	r := newRig(t)
	r.definition.Status = func(_ context.Context, w *testapi.Widget, _ formation.View, _ formation.Report) error {
		if w.Spec.Revision == 0 {
			w.Status.Note = strings.Repeat("x", 4<<20)
		}
		return nil
	}
	r.want()
	r.awaitStalled("TooLarge", "refuses the owner's status")
	r.want()
	r.awaitReady()
}

// newWidgetCluster is for a test that changes the Widget's CRD.
func newWidgetCluster(t *testing.T) *formationtest.Cluster {
	return harness.NewCluster(t, formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs}})
}

func newRigIn(t *testing.T, cluster *formationtest.Cluster, owns ...client.Object) *rig {
	r := newSerialRig(t, owns...)
	r.Site = harness.NewSite(t, cluster)
	r.ns, r.options.Namespace = r.Namespace, r.Namespace
	return r
}

func widgetCRD() *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{ObjectMeta: named("widgets.test.formation-sdk.io")}
}

func (r *rig) editWidgetCRD(change func(*apiextensionsv1.CustomResourceDefinitionSpec)) {
	r.Helper()
	r.eventually(func() error {
		crd := get(r, widgetCRD())
		change(&crd.Spec)
		return r.Update(r.Context(), crd)
	})
}

func TestOwnerSaysThatItsCRDIsOutdatedUntilThatIsRegenerated(t *testing.T) {
	t.Parallel()
	own := newWidgetCluster(t)
	for field, pointer := range map[string]string{
		"resources[].finished": "resources/items/properties/finished",
		"resources[].kind":     "resources/items/properties/kind",
		"resources":            "resources",
		"observedGeneration":   "observedGeneration",
	} {
		t.Run(field, func(t *testing.T) {
			r := newRigIn(t, own, &batchv1.Job{})
			crd := get(r, widgetCRD())
			r.must(r.Patch(t.Context(), crd.DeepCopy(), client.RawPatch("application/json-patch+json",
				fmt.Appendf(nil, `[{"op":"remove","path":"/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/%s"}]`, pointer))))
			r.awaitDropped(field)

			r.want(expiringMigration())
			r.awaitStalled("OutdatedCRD", "the CRD of Widget", "drops "+field+" from", "regenerate")
			if field == "observedGeneration" { // its success is recorded, so the Job expires
				r.awaitGone(job("migrate", ""))
			} else {
				await(r, job("migrate", ""), true, func(j *batchv1.Job) bool { return j.Status.CompletionTime != nil })
			}
			r.passes(3)
			r.tap.Reset()
			r.passes(2)
			equal(r, "writes at rest", r.writes(), nil)
			r.start()
			r.passes(3)
			equal(r, "writes after a restart", r.writes(), nil)
			r.awaitStalled("OutdatedCRD")

			r.editWidgetCRD(func(spec *apiextensionsv1.CustomResourceDefinitionSpec) { *spec = crd.Spec })
			r.awaitReady()
			r.awaitGone(job("migrate", ""))
		})
	}
}

// awaitDropped waits until the API server no longer stores a field of the Widget's status.
func (r *rig) awaitDropped(field string) {
	r.Helper()
	probe := rawWidget("probe")
	r.create(probe)
	r.eventually(func() error {
		reply := here(r, probe)
		r.must(r.Status().Patch(r.Context(), reply, mergePatch(
			`{"status":{"observedGeneration":1,"resources":[{"name":"a","type":"a","state":"Ready","kind":"A","finished":true}]}}`), client.DryRunAll))
		if name := field[strings.LastIndex(field, ".")+1:]; strings.Contains(fmt.Sprint(reply.Object["status"]), name+":") {
			return fmt.Errorf("it still stores %s", field)
		}
		return nil
	})
	r.delete(probe)
}
