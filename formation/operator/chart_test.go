package operator_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/formation-sdk/formation/formation/operator"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/input"
)

// awkward is text that YAML, Helm or the kubelet would each take for something else.
const awkward = `{{ .Values.x }} {{{ "a" 'b' }} $(HOME) #: ä`

type objects map[string]map[string]any

// objectsIn returns the documents by kind, namespace and name.
func objectsIn(t *testing.T, text string) objects {
	t.Helper()
	documents, err := input.Read("the output", strings.NewReader(text))
	expect.NoError(t, err)
	all := objects{}
	for _, d := range documents {
		unstructured.RemoveNestedField(d.Object.Object, "metadata", "annotations", "helm.sh/resource-policy")
		if len(d.Object.GetAnnotations()) == 0 {
			d.Object.SetAnnotations(nil)
		}
		all[d.Object.GetKind()+" "+strings.TrimPrefix(d.Object.GetNamespace()+"/"+d.Object.GetName(), "/")] = d.Object.Object
	}
	return all
}

func typed[T any](t *testing.T, obj map[string]any) (into T) {
	t.Helper()
	expect.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(obj, &into, true))
	return into
}

// awkwardOperator has webhooks, flags of its own, and a CRD with awkward text.
func awkwardOperator(t *testing.T) operator.Operator {
	o := withOwnWebhook(gadgetOperator(), nil)
	crd, err := fs.ReadFile(gadgetCRDs(t, "v1alpha1", "v1")[0], "crd.yaml")
	expect.NoError(t, err)
	quoted, _ := json.Marshal(awkward + "\n---\n")
	text := strings.Replace(string(crd), "openAPIV3Schema:\n", "openAPIV3Schema:\n        description: "+string(quoted)+"\n", 1)
	o.CRDs = []fs.FS{fstest.MapFS{"crd.yaml": {Data: []byte(text)}}}
	o.Extend = func(root *cobra.Command) {
		root.PersistentFlags().Bool("careful", false, "")
		run, _, _ := root.Find([]string{"run"})
		run.Flags().StringArray("greeting", nil, "")
	}
	return o
}

func manifestsOf(t *testing.T, o operator.Operator, flags ...string) string {
	t.Helper()
	got := call(t, o, "", append([]string{"manifests"}, flags...)...)
	if got.Code != 0 {
		t.Fatalf("manifests %v: %s", flags, got.Stderr)
	}
	return got.Stdout
}

func TestAChartHasWhatTheYAMLHas(t *testing.T) {
	for _, program := range []string{"helm", "helm3"} {
		helm := harness.Helm(t, expect.Program(t, program), os.DevNull, "123")
		for name, c := range map[string]struct {
			o     operator.Operator
			flags []string
		}{
			"plain":        {widgets(), nil},
			"no CRDs":      {widgets(), []string{"--no-crds", "--controllers=widget", "--image=localhost:5000/a@sha256:0f"}},
			"cert-manager": {gadgetOperator(), []string{"--cert-manager", "--image=a:v1.2.3@sha256:0f"}},
			"everything":   {awkwardOperator(t), []string{"--monitoring", "--watch-namespaces=no,1", "--careful", "--greeting", awkward, "--", "--workers=2"}},
		} {
			dir := t.TempDir()
			manifestsOf(t, c.o, append([]string{"--format=helm", "--output", dir}, c.flags...)...)
			helm.Run("lint", "--strict", dir)
			got, want := objectsIn(t, helm.Run("template", "any", dir)), objectsIn(t, manifestsOf(t, c.o, append([]string{"--namespace=123"}, c.flags...)...))
			delete(want, "Namespace 123")
			for _, all := range []objects{got, want} { // the chart has the namespaces' flags last, and always a number of replicas
				key := "Deployment 123/" + c.o.Name + "-operator"
				d := typed[appsv1.Deployment](t, all[key])
				d.Spec.Replicas = cmp.Or(d.Spec.Replicas, new(int32(1)))
				slices.Sort(d.Spec.Template.Spec.Containers[0].Args)
				all[key] = map[string]any{"typed": d}
			}
			expect.Equal(t, program+", "+name, got, want)
		}
	}
}

func TestAChartsValuesReachThePodAsText(t *testing.T) {
	helm, dir := harness.Helm(t, expect.Program(t, "helm"), os.DevNull, "ops"), t.TempDir()
	manifestsOf(t, awkwardOperator(t), "--format=helm", "--output", dir, "--greeting", awkward)
	texts := map[string]string{"text": awkward}
	affinity := &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1}}}}
	values, err := json.Marshal(map[string]any{
		"image": map[string]any{"repository": "example.com/a", "tag": "1.10", "pullPolicy": "Always"}, "replicas": 0, "resources": nil,
		"imagePullSecrets": []any{map[string]any{"name": "no"}}, "nodeSelector": texts, "tolerations": []any{map[string]any{"key": "spot"}}, "affinity": affinity,
		"priorityClassName": "high", "podLabels": map[string]any{"app.kubernetes.io/name": "other", "team": "1"}, "podAnnotations": texts,
		"extraArgs": []any{awkward}, "extraEnv": []any{map[string]any{"name": "TEXT", "value": awkward}}, "serviceAccount": map[string]any{"annotations": texts},
		"monitoring": map[string]any{"enabled": true, "labels": map[string]any{"release": "true"}},
	})
	expect.NoError(t, err)
	file := filepath.Join(t.TempDir(), "values.json")
	expect.NoError(t, os.WriteFile(file, values, 0o600))
	all := objectsIn(t, helm.Run("template", "any", dir, "--values", file))
	d := typed[appsv1.Deployment](t, all["Deployment ops/gadgets-operator"])
	pod, c := d.Spec.Template, d.Spec.Template.Spec.Containers[0]
	expect.Equal(t, "the pod",
		[]any{*d.Spec.Replicas, pod.Labels["team"], pod.Labels["app.kubernetes.io/name"], pod.Annotations, pod.Spec.NodeSelector, pod.Spec.Tolerations[0].Key, pod.Spec.Affinity, pod.Spec.PriorityClassName, pod.Spec.ImagePullSecrets[0].Name},
		[]any{int32(0), "1", "gadgets", texts, texts, "spot", affinity, "high", "no"})
	expect.Equal(t, "the container", []any{c.Image, c.ImagePullPolicy, c.Env, c.Resources},
		[]any{"example.com/a:1.10", corev1.PullAlways, []corev1.EnvVar{{Name: "FORMATION_IMAGE", Value: "example.com/a:1.10"}, {Name: "TEXT", Value: awkward}}, corev1.ResourceRequirements{}})
	expect.Equal(t, "it has the flag", slices.Contains(c.Args, "--greeting="+strings.ReplaceAll(awkward, "$", "$$")), true)
	expect.Equal(t, "the last argument", c.Args[len(c.Args)-1], awkward)
	expect.Equal(t, "the account's annotations", typed[corev1.ServiceAccount](t, all["ServiceAccount ops/gadgets-operator"]).Annotations, texts)
	expect.Equal(t, "the rules' label", (&unstructured.Unstructured{Object: all["PrometheusRule ops/gadgets-operator"]}).GetLabels()["release"], "true")

	for _, wrong := range []string{"replica=2", "replicas=-1", "watchNamespaces={Prod}", "image.pullPolicy=always", "extraArgs=--workers=2"} {
		if _, err := helm.Try("template", "any", dir, "--set", wrong); err == nil || !strings.Contains(err.Error(), "schema") {
			t.Errorf("--set %s: got the error %v, want one from the schema", wrong, err)
		}
	}
}

func TestAChartUpgradesItsCRDsAndKeepsThem(t *testing.T) {
	program := expect.Program(t, "helm")
	in, dir := newInstallation(t), t.TempDir()
	helm, o := harness.Helm(t, program, in.Cluster.Kubeconfig(), "ops"), gadgetOperator()
	definition := gadgetDefinition
	definition.Webhook = false
	o.Controllers[0] = definition
	release := func(versions ...string) {
		o.CRDs = gadgetCRDs(t, versions...)
		manifestsOf(t, o, "--format=helm", "--output", dir)
		helm.Run("upgrade", "--install", "gadgets", dir, "--create-namespace", "--wait")
		expect.Equal(t, "the CRD's versions", strings.Fields(in.kubectl("", "get", "crd", gadgetCRD, "--output=jsonpath={.spec.versions[*].name}")), slices.Sorted(slices.Values(versions)))
	}
	release("v1")
	in.awaitApply("applied", gadget("v1", "shop", "replicas: 2"))
	release("v1alpha1", "v1")
	helm.Run("upgrade", "gadgets", dir, "--set=crds.install=false", "--set=watchNamespaces={default}")
	helm.Run("upgrade", "gadgets", dir, "--set=crds.install=true")
	helm.Run("uninstall", "gadgets")
	expect.Equal(t, "what is left", in.kubectl("", "get", "gadgets.v1.test.formation-sdk.io,clusterroles,roles", "--all-namespaces", "--output=name",
		"--selector=!kubernetes.io/bootstrapping"), "gadget.test.formation-sdk.io/shop")
}

func TestKustomizeHasWhatTheYAMLHasWithTheCRDsApart(t *testing.T) {
	o, dir := awkwardOperator(t), t.TempDir()
	flags := []string{"--monitoring", "--image=example.com/a:1", "--greeting", awkward}
	manifestsOf(t, o, append(flags, "--format=kustomize", "--output", dir+"/base")...)
	expect.Equal(t, "the operator", objectsIn(t, kubectl(t, "", "kustomize", dir+"/base")), objectsIn(t, manifestsOf(t, o, append(flags, "--no-crds")...)))
	expect.Equal(t, "the CRDs", objectsIn(t, kubectl(t, "", "kustomize", dir+"/base/crds")), objectsIn(t, manifestsOf(t, o, "--crds")))

	expect.NoError(t, os.CopyFS(dir+"/prod", fstest.MapFS{"kustomization.yaml": {Data: []byte("{resources: [../base], images: [{name: example.com/a, newTag: '2'}]}")}}))
	expect.Equal(t, "uses of an overlay's image", strings.Count(kubectl(t, "", "kustomize", dir+"/prod"), "example.com/a:2"), 2)
}

func TestOutputReplacesOnlyItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	manifestsOf(t, gadgetOperator(), "--format=helm", "--output", dir)
	mine, webhooks := filepath.Join(dir, "templates", "mine.yaml"), filepath.Join(dir, "templates", "webhooks.yaml")
	expect.NoError(t, os.WriteFile(mine, nil, 0o600))
	manifestsOf(t, widgets(), "--format=helm", "--output", dir)
	_, mineErr := os.Stat(mine)
	_, staleErr := os.Stat(webhooks)
	expect.Equal(t, "the user's file is there, and the stale one gone", []bool{mineErr == nil, os.IsNotExist(staleErr)}, []bool{true, true})

	expect.NoError(t, os.WriteFile(filepath.Join(dir, "values.yaml"), []byte("mine: 1"), 0o600))
	got := call(t, gadgetOperator(), "", "manifests", "--format=helm", "--output", dir)
	_, staleErr = os.Stat(webhooks)
	expect.Equal(t, got.Stderr, strings.Contains(got.Stderr, "values.yaml was not written by this command") && os.IsNotExist(staleErr), true)
}

func TestWhatPeopleMayDeleteHasNoCRDAndNoNamespace(t *testing.T) {
	dir := t.TempDir()
	manifestsOf(t, widgets(), "--format=kustomize", "--output", dir)
	manifestsOf(t, widgets(), "--output", dir)
	left, err := fs.Glob(os.DirFS(dir), "*.yaml")
	expect.NoError(t, err)
	expect.Equal(t, "what kubectl -f reads", left, []string{"operator.yaml"})
	written, err := os.ReadFile(filepath.Join(dir, "operator.yaml"))
	expect.NoError(t, err)
	for _, text := range []string{string(written), manifestsOf(t, widgets(), "--no-crds")} {
		expect.Equal(t, "it has the Deployment", objectsIn(t, text)["Deployment widgets-system/widgets-operator"] != nil, true)
		expect.Equal(t, "it has a CRD or a Namespace", strings.Contains(text, "kind: CustomResourceDefinition") || strings.Contains(text, "kind: Namespace"), false)
	}
}

func TestEachAlertFiresAndRests(t *testing.T) {
	promtool, dir := expect.Program(t, "promtool"), t.TempDir()
	spec := objectsIn(t, manifestsOf(t, widgets(), "--monitoring"))["PrometheusRule widgets-system/widgets-operator"]["spec"]
	rules, err := json.Marshal(spec)
	expect.NoError(t, err)
	tests, err := os.ReadFile("testdata/alerts_test.yaml")
	expect.NoError(t, err)
	for _, alert := range regexp.MustCompile(`"alert":"(\w+)"`).FindAllStringSubmatch(string(rules), -1) {
		expect.Equal(t, "the tests of "+alert[1], strings.Count(string(tests), "alertname: "+alert[1]) >= 2, true)
	}
	// The dashboard's queries are checked as rules.
	var recorded []map[string]string
	for i, query := range dashboardQueries(t) {
		recorded = append(recorded, map[string]string{"record": fmt.Sprint("panel", i), "expr": query})
	}
	panels, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "panels", "rules": recorded}}})
	expect.NoError(t, err)
	expect.NoError(t, os.CopyFS(dir, fstest.MapFS{"rules.yaml": {Data: rules}, "panels.yaml": {Data: panels}, "tests.yaml": {Data: tests}}))
	for _, args := range [][]string{{"check", "rules", "rules.yaml", "panels.yaml"}, {"test", "rules", "tests.yaml"}} {
		cmd := exec.CommandContext(t.Context(), promtool, args...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}

func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	holder := typed[corev1.ConfigMap](t, objectsIn(t, manifestsOf(t, widgets(), "--monitoring"))["ConfigMap widgets-system/widgets-operator-dashboard"])
	var board struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	expect.NoError(t, json.Unmarshal([]byte(holder.Data["widgets-operator.json"]), &board))
	for _, panel := range board.Panels {
		queries = append(queries, panel.Targets[0].Expr)
	}
	expect.Equal(t, "it has panels", len(queries) > 0, true)
	return queries
}
