package builders_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Not -update, so that rewriting the golden files of all packages leaves this one alone.
var update = flag.Bool("update-derived", false, "rewrite testdata/shop.yaml")

// shopWithoutSettings uses every builder, and everything that is derived.
func shopWithoutSettings() []formation.Resource {
	password := builders.Secret("shop-db").WithGenerated("password", 32).WithData(map[string]string{"user": "shop"})
	files := builders.ConfigMap("shop.config").WithData(map[string]string{"theme": "dark"})
	uploads := builders.PersistentVolumeClaim("shop-uploads", "10Gi").WithStorageClass("fast")
	account := builders.ServiceAccount("shop")
	role := account.Role().WithRules(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}})
	tool := builders.Container("tool", "registry.example.com:5000/tool@sha256:"+strings.Repeat("0", 64)).WithCommand("tool").WithEnvFrom(password)
	db := newDB().WithUser(70).WithSidecar(builders.Container("exporter", "exporter:1").WithPort("metrics", 9187).WithReadinessProbe(builders.ExecProbe("true")))
	web := webWith(webContainer().
		WithEnvFromKey("PASSWORD", password, "password").WithRequests("250m", "64Mi").WithLimits("", "1Gi").
		WithReadinessProbe(builders.HTTPProbe("/ready", "http")).
		WithMount("/etc/shop", files).WithMount("/etc/maybe", files, builders.Optional()).WithMount("/run/secrets", password).
		WithMount("/uploads", uploads, builders.ReadOnly()).WithMount("/var/Cache", builders.EmptyDir()).
		WithMount("/etc/pod", builders.VolumeFrom("", corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{}}))).
		WithServiceAccount(account).
		WithTopologySpreadConstraints(corev1.TopologySpreadConstraint{TopologyKey: "zone", MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway})
	return []formation.Resource{
		web, db, password, files, uploads, account, role, role.Binding(), db.HeadlessService(), db.Service(),
		web.Service(), web.DisruptionBudget(), web.Autoscaler(2, 5).WithUtilization(corev1.ResourceCPU, 70),
		builders.Ingress("shop").WithClass("edge").WithRoute("shop.example.com", "/", web.Service(), "http").WithTLS(builders.ExistingSecret("tls"), "shop.example.com"),
		builders.Job("shop-migrate").WithContainer(tool).WithBackoffLimit(0),
		builders.CronJob("shop-backup", "@daily").WithContainer(tool),
		builders.DaemonSet("shop-agent").WithContainer(tool).WithoutRestrictions(),
		builders.Pod("shop-debug").WithContainer(tool),
	}
}

func shop(t *testing.T) []formation.Resource {
	t.Helper()
	all := shopWithoutSettings()
	return append(all, builders.Configure("shop", settings(t, "spec.all", "storage: [{name: cache, size: 1Gi, mountPath: /cache}]",
		all[0].(builders.Workload), all[1].(builders.Workload)))...)
}

func manifestOf(r formation.Resource) manifest.Object {
	obj := created[client.Object](r)
	m, err := manifest.New(obj, corev1.SchemeGroupVersion.WithKind(r.Type()))
	utilruntime.Must(err)
	delete(m, "apiVersion")
	return m
}

// A difference here restarts every user's pods when they upgrade the SDK.
func TestWhatIsDerivedNeverChanges(t *testing.T) {
	const golden = "testdata/shop.yaml"
	var documents []string
	for _, r := range shop(t) {
		text, err := yaml.Marshal(manifestOf(r).Plain())
		expect.NoError(t, err)
		documents = append(documents, string(text))
	}
	got := strings.Join(documents, "---\n")
	if *update {
		expect.NoError(t, os.WriteFile(golden, []byte(got), 0o600))
	}
	want, err := os.ReadFile(golden)
	expect.NoError(t, err)
	expect.Equal(t, golden, got, string(want))
}

// renderOnly has the test binary print renderFromMaps, and nothing else.
const renderOnly = "BUILDERS_TEST_RENDER_ONLY"

func renderFromMaps() string {
	values := map[string]string{}
	for _, key := range strings.Fields("j i h g f e d c b a") {
		values[key] = key
	}
	m := manifestOf(webWith(webContainer().WithEnvMap(values)).WithLabels(values).WithNodeSelector(values))
	text, err := json.Marshal(m.Plain())
	utilruntime.Must(err)
	return m.Hash() + string(text)
}

func TestMapOrderNeverShowsInAnyProcess(t *testing.T) {
	t.Parallel()
	want := renderFromMaps()
	for range 100 {
		cmd := exec.CommandContext(t.Context(), os.Args[0])
		cmd.Env = append(os.Environ(), renderOnly+"=1", "GORACE=atexit_sleep_ms=0")
		got, err := cmd.Output()
		expect.NoError(t, err)
		expect.Equal(t, "hash and bytes", string(got), want)
	}
}

func TestEnvKeepsTheAuthorsOrder(t *testing.T) {
	web := webWith(webContainer().WithEnv("Z", "1").WithEnv("A", "$(Z)").WithEnvMap(map[string]string{"N": "", "M": ""}).WithEnv("Z", "2"))
	web.AddEnv("web", corev1.EnvVar{Name: "B"}, corev1.EnvVar{Name: "Z", Value: "3"})
	expect.Equal(t, "env", containerOf(t, web).Env, []corev1.EnvVar{{Name: "Z", Value: "3"}, {Name: "A", Value: "$(Z)"}, {Name: "M"}, {Name: "N"}, {Name: "B"}})
}

func TestSelectorMatchesOnlyItsOwnPods(t *testing.T) {
	all := append(everyKind(webContainer()), builders.Deployment("other").WithContainer(webContainer()))
	for _, w := range all {
		served, ok := w.(interface {
			Service() *builders.ServiceBuilder
		})
		if !ok {
			continue
		}
		selector := build[*corev1.Service](t, served.Service()).Spec.Selector
		if own := partsOf(t, w).Selector; own != nil {
			expect.Equal(t, "the workload's selector", (*own).MatchLabels, selector)
		}
		for _, other := range all {
			matches := labels.SelectorFromSet(selector).Matches(labels.Set(partsOf(t, other).Pod.Labels))
			expect.Equal(t, fmt.Sprintf("%s %s selects %s %s", w.Type(), w.Name(), other.Type(), other.Name()), matches, w == other)
		}
	}
}

func TestSchedulingRuleWithoutASelectorIsAboutItsOwnPods(t *testing.T) {
	web, db := newWeb(), newDB()
	nearDB := corev1.PodAffinityTerm{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{MatchLabels: db.Selector()}}
	web.WithAffinity(corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{nearDB}}})
	builders.Configure("shop", settings(t, "spec.web", `pod: {affinity: {podAntiAffinity: {
  requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: host}],
  preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: rack}}]}}}`, web))

	got := partsOf(t, web)
	near, apart := got.Spec.Affinity.PodAffinity, got.Spec.Affinity.PodAntiAffinity
	expect.Equal(t, "the author's term", near.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector, *partsOf(t, db).Selector)
	expect.Equal(t, "the required term", apart.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector, *got.Selector)
	expect.Equal(t, "the preferred term", apart.PreferredDuringSchedulingIgnoredDuringExecution[0].PodAffinityTerm.LabelSelector, *got.Selector)
}

func TestShortenedNamesNeverChange(t *testing.T) {
	long := strings.Repeat("a", 40) + "." + strings.Repeat("b", 300)
	expect.Equal(t, "at the limit", builders.StatefulSet(strings.Repeat("a", 52)).Name(), strings.Repeat("a", 52))
	expect.Equal(t, "StatefulSet", builders.StatefulSet(long).Name(), strings.Repeat("a", 40)+"-4a86e5be99")
	expect.Equal(t, "ConfigMap", builders.ConfigMap(long).Name(), long[:242]+"-4a86e5be99")
}

func TestLongNamesStayDistinctAndValidAndReferencesFollow(t *testing.T) {
	t.Parallel()
	namespace, seen := restrictedNamespace(t), map[string]bool{}
	for _, end := range []string{"a", "b"} {
		owner := strings.Repeat("x", 252) + end
		files, account := builders.ConfigMap(owner+"-config"), builders.ServiceAccount(owner+"-account")
		c := webContainer().WithMount("/etc/app", files).WithMount("/"+owner, builders.EmptyDir())
		web := builders.Deployment(owner + "-web").WithContainer(c).WithServiceAccount(account)
		db := builders.StatefulSet(owner + "-db").WithContainer(c)
		autoscaler, ingress := web.Autoscaler(1, 2), builders.Ingress(owner).WithRoute("", "/", web.Service(), "http")
		claims := builders.Configure(owner, settings(t, "spec.web", "storage: [{name: data, size: 1Gi, mountPath: /data, visibility: [web.web]}]", web))

		for _, r := range append(claims, files, account, account.Role(), account.Role().Binding(), web, db, web.Service(), db.Service(), db.HeadlessService(),
			web.DisruptionBudget(), autoscaler, ingress, builders.Job(owner).WithContainer(c), builders.CronJob(owner, "@daily").WithContainer(c)) {
			expect.NoError(t, dryRun(t, namespace, build[client.Object](t, r)))
			if key := r.Type() + "/" + r.Name(); seen[key] {
				t.Errorf("two objects are %s", key)
			} else {
				seen[key] = true
			}
		}
		pod := partsOf(t, web)
		if value := pod.Pod.Labels["formation/workload"]; seen[value] {
			t.Errorf("two workloads select %s", value)
		} else {
			seen[value] = true
		}
		expect.Equal(t, "length of the StatefulSet's name", len(db.Name()), 52)
		expect.Equal(t, "serviceName", build[*appsv1.StatefulSet](t, db).Spec.ServiceName, db.HeadlessService().Name())
		expect.Equal(t, "ConfigMap", pod.Spec.Volumes[0].ConfigMap.Name, files.Name())
		expect.Equal(t, "claim", pod.Spec.Volumes[2].PersistentVolumeClaim.ClaimName, claims[0].Name())
		expect.Equal(t, "account", pod.Spec.ServiceAccountName, account.Name())
		expect.Equal(t, "input", web.Policy().RollOn.ConfigMaps, []string{files.Name()})
		expect.Equal(t, "scale target", build[*autoscalingv2.HorizontalPodAutoscaler](t, autoscaler).Spec.ScaleTargetRef.Name, web.Name())
		expect.Equal(t, "backend", build[*networkingv1.Ingress](t, ingress).Spec.Rules[0].HTTP.Paths[0].Backend.Service.Name, web.Service().Name())
	}
}
