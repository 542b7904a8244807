package formation_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

func TestAnOperatorOfSeveralNamespacesHasChildrenAndReadsInEachAndAsksForNoOther(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	second, outside := r.Cluster.Namespace(t), r.Cluster.Namespace(t)
	r.options = formation.Options{Namespaces: []string{second, r.ns, second}}
	r.definition.Reads = []client.Object{&corev1.Secret{}, &storagev1.StorageClass{}}
	in := func(namespace string, obj client.Object) client.Object {
		obj.SetNamespace(namespace)
		return obj
	}
	r.wantBuild(func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
		var (
			secrets corev1.SecretList
			classes storagev1.StorageClassList
		)
		if err := view.List(ctx, &secrets); err != nil {
			return nil, err
		}
		err := view.List(ctx, &classes, client.MatchingLabels{"rig": r.ns})
		counts := fmt.Sprint(len(secrets.Items), len(classes.Items))
		return formation.New(res(configMap("near", "counts", counts)), res(in(second, configMap("far")))), err
	})
	r.awaitReady()
	for _, namespace := range []string{outside, r.ns, second} {
		r.must(r.Create(t.Context(), in(namespace, secret("read"))))
	}
	r.must(r.Create(t.Context(), &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: r.ns, Labels: map[string]string{"rig": r.ns}}, Provisioner: "none"}))
	await(r, configMap("near"), map[string]string{"counts": "2 1"}, dataOf)

	far := in(second, configMap("far"))
	r.must(r.Delete(t.Context(), far))
	r.eventually(func() error { return r.Get(t.Context(), client.ObjectKeyFromObject(far), configMap("")) })
	equal(r, "requests outside its namespaces", r.requests(func(q formationtest.Request) bool {
		return q.Resource != "storageclasses" && q.Resource != "" && q.Namespace != r.ns && q.Namespace != second
	}), nil)
	r.assertQuiet()

	r.want(res(in(outside, configMap("beyond"))))
	r.awaitStalled(status.ReasonInvalid, "the operator is limited to namespace")
	r.delete(r.widget())
	r.awaitGone(r.widget(), far)
}

func TestAWaitWithNoProgressStallsAfterItsDeadline(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &corev1.Secret{}, &corev1.ConfigMap{})
	clock := clocktesting.NewFakeClock(time.Now())
	r.options.Clock, r.definition.StallAfter = clock, time.Hour
	want := func(color string) {
		r.wantFormation(formation.New().Group("all", res(configMap("settings", "color", color)),
			builders.Deployment("web").WithContainer(builders.Container("main", "web:1").WithEnvFrom(builders.ExistingSecret("login")))))
	}
	stillWaitsAfter := func(d time.Duration) {
		t.Helper()
		clock.Step(d)
		r.passes(2)
		r.awaitReconciling(status.ReasonInputMissing)
	}
	want("red")
	r.awaitReconciling(status.ReasonInputMissing)
	stillWaitsAfter(50 * time.Minute)
	want("blue")
	await(r, configMap("settings"), map[string]string{"color": "blue"}, dataOf)
	stillWaitsAfter(0)
	stillWaitsAfter(50 * time.Minute)
	r.start()
	stillWaitsAfter(0)
	clock.Step(11 * time.Minute)
	r.awaitStalled(status.ReasonNoProgress, "no progress for 1h0m0s: Deployment "+r.ns+"/web: waiting for Secret")

	r.start()
	r.passes(2)
	r.awaitStalled(status.ReasonNoProgress)
	want("green")
	r.awaitReconciling(status.ReasonInputMissing)
	r.create(secret("login"))
	r.eventually(func() error {
		clock.Step(time.Second)
		return ready(r.owner())
	})
}

func ready(w *testapi.Widget) error {
	for _, c := range w.Status.Conditions {
		if c.Type == status.ConditionReady && c.Status == metav1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("it has the conditions %v", w.Status.Conditions)
}
