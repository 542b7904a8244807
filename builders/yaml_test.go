package builders_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

const webYAML = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: rendered, labels: {team: shop}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, tier: front}}
    spec:
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
      containers:
      - {name: web, image: "web:1", ports: [{name: http, containerPort: 80}], envFrom: [{configMapRef: {name: settings}}]}
`

func filesOf(texts ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, text := range texts {
		files[fmt.Sprintf("chart/%d.yaml", i+1)] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

func TestAWorkloadFromYAMLStaysAsWrittenUntilItIsChanged(t *testing.T) {
	var want appsv1.Deployment
	expect.NoError(t, yaml.UnmarshalStrict([]byte(webYAML), &want))
	m := builders.FromYAML(filesOf(webYAML))
	web := m.Deployment("web")
	got, err := web.Create()
	expect.NoError(t, err)
	expect.Equal(t, "the Deployment", got.(*appsv1.Deployment), &want)
	expect.Equal(t, "what it rolls on", web.Policy().RollOn.ConfigMaps, []string{"settings"})

	web.SetImage("web", "web:2")
	builders.Configure("shop", builders.Settings("spec.all", config.ResourceConfig{Replicas: new(int32(3))}, m.ReplaceNamespace("rendered", "prod").Workloads()...))
	want.Namespace, want.Spec.Replicas, want.Spec.Template.Spec.Containers[0].Image = "prod", new(int32(3)), "web:2"
	got, err = web.Create()
	expect.NoError(t, err)
	expect.Equal(t, "the changed Deployment", got.(*appsv1.Deployment), &want)
	service, err := web.Service().Create()
	expect.NoError(t, err)
	expect.Equal(t, "its Service's selector", service.(*corev1.Service).Spec.Selector, map[string]string{"app": "web"})
}

func TestAKeptSelectorIsThePodsOnlyLabels(t *testing.T) {
	kept := map[string]string{"app": "web"}
	web := builders.Deployment("web").WithSelector(kept).WithContainer(builders.Container("web", "web:1"))
	got, err := web.Create()
	expect.NoError(t, err)
	spec := got.(*appsv1.Deployment).Spec
	expect.Equal(t, "the selectors and the pods' labels", []map[string]string{spec.Selector.MatchLabels, web.Selector(), spec.Template.Labels}, []map[string]string{kept, kept, kept})
	expect.Equal(t, "a clone's selector", web.Clone("copy").Selector()["formation/workload"], "copy")
	for want, wrong := range map[string]*builders.DeploymentBuilder{
		"would select every pod": web.Clone("a").WithSelector(nil),
		`pod label app is "api"`: web.Clone("b").WithSelector(kept).WithPodLabels(map[string]string{"app": "api"}),
	} {
		if _, err := wrong.Create(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func TestMistakesInManifestsNameTheirPlace(t *testing.T) {
	const hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: pre-delete}}}"
	for want, m := range map[string]*builders.Manifests{
		`chart/2.yaml: document 2 (line 3): Service web: unknown field "spec.prots"`:                        builders.FromYAML(filesOf(webYAML, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {prots: []}}")),
		"chart/1.yaml: document 1 (line 1): Deployment web: spec.replicas: ":                                builders.FromYAML(filesOf(webYAML + "  replicas: many\n")),
		"chart/2.yaml: document 1 (line 1): Deployment.apps rendered/web is also in chart/1.yaml: document": builders.FromYAML(filesOf(webYAML, webYAML)),
		"chart/1.yaml: document 1 (line 1): ConfigMap: metadata.name is missing":                            builders.FromYAML(filesOf("{apiVersion: v1, kind: ConfigMap}")),
		"ConfigMap a is a Helm hook for pre-delete":                                                         builders.FromYAML(filesOf(hook)),
		`pattern "*.yaml": no file matches it`:                                                              builders.FromYAML(filesOf(webYAML), "*.yaml"),
		"the manifests have no object":                                                                      builders.FromYAML(filesOf("# nothing\n")),
		"file system is nil":                                                                                builders.FromYAML(nil),
		`the manifests have no Deployment "wbe" (they have: web)`:                                           builders.FromYAML(filesOf(webYAML)).Without("Deployment", "wbe"),
	} {
		if f, err := m.AddTo(formation.New()); f != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
	_, err := builders.FromYAML(filesOf(strings.Replace(webYAML, "name: web, image", "name: Web, image", 1))).Deployment("web").Create()
	expect.Equal(t, fmt.Sprint(err), strings.HasPrefix(fmt.Sprint(err), "chart/1.yaml: document 1 (line 1): "), true)
}

func TestRulesThatAreAddedToAWorkloadFromYAMLAreAboutItsPods(t *testing.T) {
	got, err := builders.FromYAML(filesOf(webYAML)).Deployment("web").
		WithTopologySpreadConstraints(corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: "rack", WhenUnsatisfiable: corev1.DoNotSchedule}).Create()
	expect.NoError(t, err)
	rules := got.(*appsv1.Deployment).Spec.Template.Spec.TopologySpreadConstraints
	expect.Equal(t, "the selectors", []*metav1.LabelSelector{rules[0].LabelSelector, rules[1].LabelSelector}, []*metav1.LabelSelector{nil, {MatchLabels: map[string]string{"app": "web"}}})
}

func TestAJobFromYAMLGetsNoLabelAndSoCannotBeSelected(t *testing.T) {
	job := builders.FromYAML(filesOf(`{apiVersion: batch/v1, kind: Job, metadata: {name: seed},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: seed, image: "seed:1"}]}}}}`)).Job("seed")
	got, err := job.Create()
	expect.NoError(t, err)
	expect.Equal(t, "its labels", len(got.GetLabels())+len(got.(*batchv1.Job).Spec.Template.Labels), 0)
	for _, policy := range []*builders.NetworkPolicyBuilder{job.NetworkPolicy(), builders.Deployment("db").NetworkPolicy().AllowFrom(job)} {
		_, err := policy.Create()
		expect.Equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "has no pod label to select by"), true)
	}
}

func TestAnExportedObjectLosesWhatTheClusterHasWrittenOnIt(t *testing.T) {
	exported := strings.Replace(webYAML, "labels: {team: shop}",
		"annotations: {deployment.kubernetes.io/revision: '3', meta.helm.sh/release-name: shop, kubectl.kubernetes.io/last-applied-configuration: '{}', mine: kept}", 1)
	got, err := builders.FromYAML(filesOf(exported)).Deployment("web").Create()
	expect.NoError(t, err)
	expect.Equal(t, "the annotations", got.GetAnnotations(), map[string]string{"mine": "kept"})
}
