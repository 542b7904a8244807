package controller_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/examples/webapp/controller"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/status"
)

var (
	options = formationtest.Options{AddToScheme: v1alpha1.AddToScheme, CRDs: []fs.FS{v1alpha1.CRDs}}
	cluster = formationtest.Shared(options)
)

func TestGolden(t *testing.T) {
	formationtest.Golden(t, "testdata", controller.Definition, options)
}

func TestUpgrade(t *testing.T) {
	formationtest.CheckUpgrade(t, "testdata/_released", controller.Definition, options,
		"Deployment default/shop-web") // its pods now drain before they stop
}

func TestContract(t *testing.T) {
	cluster(t).CheckContract(t, controller.Definition, formationtest.ReadFile(t, "../shop.yaml")...)
}

func TestExplore(t *testing.T) {
	formationtest.Explore(t, formationtest.Exploration{
		Controller: controller.Definition, Options: options, Cluster: cluster, Sample: formationtest.ReadFile(t, "../shop.yaml"),
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample returns the shop, in a fresh namespace that admits only restricted pods.
func sample(t *testing.T) *v1alpha1.WebApp {
	t.Helper()
	text, err := os.ReadFile("../shop.yaml")
	must(t, err)
	shop := &v1alpha1.WebApp{}
	must(t, yaml.UnmarshalStrict(text, shop))
	shop.Namespace = cluster(t).Namespace(t)
	namespace := &corev1.Namespace{}
	namespace.Name = shop.Namespace
	patch(t, namespace, `{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)
	return shop
}

func patch(t *testing.T, obj client.Object, text string) {
	t.Helper()
	must(t, cluster(t).Client().Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(text))))
}

func run(t *testing.T, shop *v1alpha1.WebApp) (tap *formationtest.Tap, stop func()) {
	tap = formationtest.NewTap(cluster(t).ConfigFor(t, controller.Definition))
	return tap, cluster(t).Run(t, tap.Config(), controller.Definition, formation.Options{Namespace: shop.Namespace})
}

// pass returns once the operator has taken a whole pass over the shop, as its metrics show.
func pass(t *testing.T, shop *v1alpha1.WebApp) {
	t.Helper()
	before := passes(t)
	patch(t, shop, fmt.Sprintf(`{"metadata":{"annotations":{"poke":"%d"}}}`, before))
	formationtest.Eventually(t, func() error {
		if passes(t) == before {
			return fmt.Errorf("still %d passes", before)
		}
		return nil
	})
}

func passes(t *testing.T) uint64 {
	families, err := metrics.Registry.Gather()
	must(t, err)
	for _, family := range families {
		if family.GetName() == "formation_pass_duration_seconds" {
			return family.GetMetric()[0].GetHistogram().GetSampleCount()
		}
	}
	return 0
}

func TestShopCostsEightWritesAndThenNothing(t *testing.T) {
	shop := sample(t)
	tap, stop := run(t, shop)
	must(t, cluster(t).Client().Create(t.Context(), shop))
	cluster(t).AwaitCondition(t, shop, status.ConditionReady)
	formationtest.Eventually(t, func() error { // events are sent in the background
		var events eventsv1.EventList
		must(t, cluster(t).Client().List(t.Context(), &events, client.InNamespace(shop.Namespace), client.MatchingFields{"regarding.kind": "WebApp"}))
		if len(events.Items) != 8 {
			return fmt.Errorf("%d events", len(events.Items))
		}
		return nil
	})

	var children []string
	statusWrites := 0
	for _, request := range tap.Requests() {
		switch {
		case !request.IsWrite() || request.Resource == "events":
		case request.Subresource == "status":
			statusWrites++
		default:
			children = append(children, request.Resource+"/"+request.Name)
		}
	}
	t.Logf("%d child writes, %d status writes", len(children), statusWrites)
	var got [][]string
	for _, size := range []int{2, 2, 1, len(children) - 5} {
		got, children = append(got, slices.Sorted(slices.Values(children[:size]))), children[size:]
	}
	if diff := cmp.Diff([][]string{
		{"configmaps/shop-config", "secrets/shop-db"},
		{"services/shop-db", "statefulsets/shop-db"},
		{"jobs/shop-migrate"},
		{"deployments/shop-web", "deployments/shop-worker", "services/shop-web"},
	}, got); diff != "" {
		t.Errorf("child writes, by group (-want +got):\n%s", diff)
	}
	if statusWrites > 6 {
		t.Errorf("%d status writes, want at most 6", statusWrites)
	}

	tap.Reset()
	for range 5 {
		pass(t, shop)
	}
	if requests := tap.Requests(); len(requests) > 0 {
		t.Errorf("requests at rest: %v", requests)
	}

	stop()
	tap, _ = run(t, shop)
	for range 3 {
		pass(t, shop)
	}
	if writes := slices.DeleteFunc(tap.Requests(), func(r formationtest.Request) bool { return !r.IsWrite() }); len(writes) > 0 {
		t.Errorf("writes after a restart: %v", writes)
	}

	table, err := cluster(t).Kubectl(t.Context(), "get", "webapp", "-n", shop.Namespace).Output()
	must(t, err)
	if got := strings.Fields(string(table))[:7]; !slices.Equal(got, []string{"NAME", "READY", "REASON", "AGE", "shop", "True", "Ready"}) {
		t.Errorf("kubectl get webapp:\n%s", table)
	}
}

func TestWorkerComesAndGoesWithItsSwitch(t *testing.T) {
	c, shop := cluster(t), sample(t)
	c.Run(t, c.ConfigFor(t, controller.Definition), controller.Definition, formation.Options{Namespace: shop.Namespace})
	must(t, c.Client().Create(t.Context(), shop))
	c.AwaitCondition(t, shop, status.ConditionReady)

	for _, wanted := range []bool{false, true} {
		patch(t, shop, fmt.Sprintf(`{"spec":{"worker":%t}}`, wanted))
		c.AwaitCondition(t, shop, status.ConditionReady)
		err := c.Client().Get(t.Context(), client.ObjectKey{Namespace: shop.Namespace, Name: "shop-worker"}, &appsv1.Deployment{})
		must(t, client.IgnoreNotFound(err))
		if exists := err == nil; exists != wanted {
			t.Errorf("spec.worker is %t, and the worker's existence is %t", wanted, exists)
		}
	}
}

func TestLongNamesThatDifferAtTheEndBothWork(t *testing.T) {
	first := sample(t)
	run(t, first)
	second := first.DeepCopy()
	first.Name, second.Name = strings.Repeat("shop", 60)+"-one", strings.Repeat("shop", 60)+"-two"
	for _, shop := range []*v1alpha1.WebApp{first, second} {
		must(t, cluster(t).Client().Create(t.Context(), shop))
	}
	cluster(t).AwaitCondition(t, first, status.ConditionReady)
	cluster(t).AwaitCondition(t, second, status.ConditionReady)
}

func TestUsersCustomiseTheShopAndReadTheirMistakes(t *testing.T) {
	shop := sample(t)
	run(t, shop)
	must(t, yaml.UnmarshalStrict([]byte(`
web:
  replicas: 1
  containers:
    - name: web
      readinessProbe: {periodSeconds: 3}
  storage:
    - name: uploads
      type: create
      size: 2Gi
      mountPath: /uploads
database:
  storage:
    - name: data
      size: 5Gi
`), &shop.Spec))
	must(t, cluster(t).Client().Create(t.Context(), shop))
	cluster(t).AwaitCondition(t, shop, status.ConditionReady)

	var (
		web    appsv1.Deployment
		claims corev1.PersistentVolumeClaimList
	)
	must(t, cluster(t).Client().Get(t.Context(), client.ObjectKey{Namespace: shop.Namespace, Name: "shop-web"}, &web))
	must(t, cluster(t).Client().List(t.Context(), &claims, client.InNamespace(shop.Namespace)))
	got := []string{fmt.Sprint(*web.Spec.Replicas), fmt.Sprint(web.Spec.Template.Spec.Containers[0].ReadinessProbe.PeriodSeconds)}
	for _, claim := range claims.Items {
		got = append(got, claim.Spec.Resources.Requests.Storage().String())
	}
	if diff := cmp.Diff([]string{"1", "3", "5Gi", "2Gi"}, got); diff != "" {
		t.Errorf("replicas, probe period and claim sizes (-want +got):\n%s", diff)
	}

	patch(t, shop, `{"spec":{"database":{"storage":[{"name":"data","size":"8Gi"}]}}}`)
	cluster(t).AwaitCondition(t, shop, status.ConditionReady)
	data := &claims.Items[0]
	must(t, cluster(t).Client().Get(t.Context(), client.ObjectKeyFromObject(data), data))
	if got := data.Spec.Resources.Requests.Storage().String(); got != "8Gi" {
		t.Errorf("claim %s asks for %s, want it grown to 8Gi", data.Name, got)
	}

	patch(t, shop, `{"spec":{"web":{"containers":[{"name":"wbe","image":"x"}]},"database":{"replicas":3}}}`)
	message := cluster(t).AwaitCondition(t, shop, status.ConditionStalled).Message
	for _, part := range []string{"spec.web", `"wbe"`, "shop-web", "spec.database.replicas"} {
		if !strings.Contains(message, part) {
			t.Errorf("Stalled does not name %s: %s", part, message)
		}
	}
}
