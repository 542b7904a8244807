package operator_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// release changes in every way from revision 1 to 2, and fails at 13.
func release() widgetDefinition {
	return widgetDefinition{
		Name: "release",
		Owns: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}, &batchv1.Job{}, &appsv1.Deployment{}, &corev1.Service{}, &corev1.ServiceAccount{}},
		Build: func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
			revision := w.Spec.Revision
			if revision == 13 {
				return nil, errors.New("\x1b[31munlucky")
			}
			secret := builders.Secret(w.Name).WithGenerated("password", 16).WithData(map[string]string{"token": fmt.Sprint("hunter", revision)})
			config := builders.ConfigMap(w.Name).WithData(map[string]string{"motd": fmt.Sprint("\x1b[1m", revision)})
			web := builders.Deployment(w.Name).WithContainer(builders.Container("web", "web").
				WithPort("http", 8080).WithEnv("REVISION", fmt.Sprint(revision)).WithEnvFrom(secret).WithMount("/etc/web", config))
			return formation.New().
				Group("config", secret, config).
				Group("migrate", builders.Job(w.Name).WithContainer(builders.Container("migrate", "migrate").WithArgs(fmt.Sprint(revision)))).
				Group("serve", web, web.Service(), builders.ServiceAccount(strings.Repeat(w.Name, revision))), nil
		},
	}
}

// viewer diffs in a namespace of its own, as someone who may only read there.
type viewer struct {
	t                     *testing.T
	namespace, kubeconfig string
}

func newViewer(t *testing.T, resources string) viewer {
	v := viewer{t, cluster(t).Namespace(t), filepath.Join(t.TempDir(), "kubeconfig")}
	v.kubectl("create", "role", "viewer", "--verb=get,list", "--resource="+resources)
	v.kubectl("create", "rolebinding", "viewer", "--role=viewer", "--user=viewer")
	formationtest.Eventually(t, func() error {
		return cluster(t).Kubectl(t.Context(), "get", "widgets", "-n", v.namespace, "--as=viewer").Run()
	})
	config, err := clientcmd.LoadFromFile(cluster(t).Kubeconfig())
	expect.NoError(t, err)
	current := config.Contexts[config.CurrentContext]
	current.Namespace, config.AuthInfos[current.AuthInfo].Impersonate = v.namespace, "viewer"
	expect.NoError(t, clientcmd.WriteToFile(*config, v.kubeconfig))
	return v
}

const allOfARelease = "widgets,secrets,configmaps,jobs,deployments,services,serviceaccounts"

func (v viewer) kubectl(args ...string) string {
	v.t.Helper()
	return kubectl(v.t, "", append(args, "-n", v.namespace)...)
}

func (v viewer) diff(file string) outcome {
	v.t.Helper()
	got := call(v.t, operatorOf(release()), file, "diff", "-f", "-", "--kubeconfig", v.kubeconfig)
	got.Stdout, got.Stderr = strings.ReplaceAll(got.Stdout, v.namespace, "shop"), strings.ReplaceAll(got.Stderr, v.namespace, "shop")
	return got
}

// converge applies the file, and runs the operator until it is Ready.
func (v viewer) converge(file string) {
	v.t.Helper()
	kubectl(v.t, file, "apply", "-n", v.namespace, "-f", "-")
	defer cluster(v.t).Run(v.t, cluster(v.t).Config(), release(), formation.Options{Namespace: v.namespace})()
	w := &testapi.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: v.namespace, Name: "w"}}
	formationtest.Eventually(v.t, func() error {
		if err := ready(v.t, w); err != nil || w.Status.ObservedGeneration == w.Generation {
			return err
		}
		return errors.New("its status is of an earlier generation")
	})
}

func atRevision(revision string) string {
	return strings.Replace(oneWidget, "revision: 1", "revision: "+revision, 1)
}

func TestDiffForetellsARelease(t *testing.T) {
	t.Parallel()
	v := newViewer(t, allOfARelease)
	assertSame(t, outcome{Code: 1, Stdout: `Widget shop/w
group config:
  + create  Secret shop/w
  + create  ConfigMap shop/w
group migrate:
  + create  Job shop/w
group serve:
  + create  Deployment shop/w (waiting for group "migrate")
  + create  Service shop/w (waiting for group "migrate")
  + create  ServiceAccount shop/w (waiting for group "migrate")
No pod would restart.
`}, v.diff(oneWidget))
	v.converge(oneWidget)
	assertSame(t, outcome{}, v.diff(oneWidget))
	assertSame(t, outcome{}, v.diff(v.kubectl("get", "widgets", "-o", "yaml", "--show-managed-fields")))
	assertSame(t, outcome{Code: 1, Stdout: `Widget shop/w
group config:
  ~ update  Secret shop/w
      ~ data.token: "redacted" -> "redacted"
  ~ update  ConfigMap shop/w
      ~ data.motd: "\u001b[1m1" -> "\u001b[1m2"
group migrate:
  * replace Job shop/w
      ~ spec.template.spec.containers[name=migrate].args: ["1"] -> ["2"]
group serve:
  ~ update  Deployment shop/w (waiting for group "migrate"; then restarts 1 pod)
      ~ spec.template.metadata.annotations.formation/inputs: "stamp" -> "new stamp"
      ~ spec.template.spec.containers[name=web].env[name=REVISION].value: "1" -> "2"
  + create  ServiceAccount shop/ww (waiting for group "migrate")
no longer wanted:
  - prune   ServiceAccount shop/w (waiting for group "migrate")
In all, this restarts 1 pod.
`}, v.diff(atRevision("2")))

	// Nor does it write for someone who could.
	versions := func() string {
		return v.kubectl("get", "widgets,secrets,configmaps,jobs,serviceaccounts", "-o", "custom-columns=:.kind,:.metadata.resourceVersion")
	}
	before := versions()
	assertSame(t, 1, call(t, operatorOf(release()), atRevision("2"), "diff", "-f", "-", "-n", v.namespace, "--kubeconfig", cluster(t).Kubeconfig()).Code)
	assertSame(t, before, versions())

	v.converge(atRevision("2"))
	assertSame(t, outcome{}, v.diff(atRevision("2")))
}

func TestDiffShowsDriftButNotWhatOthersAdded(t *testing.T) {
	t.Parallel()
	v := newViewer(t, allOfARelease)
	v.converge(oneWidget)
	v.kubectl("scale", "deployment/w", "--replicas=3")
	v.kubectl("set", "env", "deployment/w", "THEIRS=1")
	v.kubectl("label", "configmap/w", "theirs=1")
	assertSame(t, outcome{}, v.diff(oneWidget))

	v.kubectl("set", "env", "deployment/w", "REVISION=\x1b[2J\u009b")
	v.kubectl("patch", "secret/w", `--patch={"data":{"token":"c3dvcmRmaXNo"}}`)
	v.kubectl("delete", "serviceaccount/w")
	assertSame(t, outcome{Code: 1, Stdout: `Widget shop/w
group config:
  ~ repair  Secret shop/w
      ~ data.token: "redacted" -> "redacted"
group serve:
  ~ repair  Deployment shop/w (restarts 3 pods)
      ~ spec.template.spec.containers[name=web].env[name=REVISION].value: "\u001b[2J\x9b" -> "1"
  + create  ServiceAccount shop/w
In all, this restarts 3 pods.
`}, v.diff(oneWidget))
}

func TestDiffShowsAStrangersObjectAsBlocked(t *testing.T) {
	t.Parallel()
	v := newViewer(t, allOfARelease)
	v.kubectl("create", "secret", "generic", "w", "--from-literal=token=swordfish")
	got := v.diff(oneWidget + "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: \"\\e[2J\"}}")
	if got.Code != 1 || !strings.Contains(got.Stdout, "  ! blocked Secret shop/w (it exists and was not made for this owner") || strings.Contains(got.Stdout, "token") {
		t.Errorf("%+v", got)
	}
	assertSame(t, `standard input: document 2 (line 8): Role shop/\x1b[2J is not this operator's to diff: the one in the cluster is read instead`+"\n", got.Stderr)
}

func TestDiffExitsTwoOnAnyError(t *testing.T) {
	t.Parallel()
	v := newViewer(t, strings.Replace(allOfARelease, "secrets,", "", 1))
	for file, want := range map[string]string{
		oneWidget:         "Widget shop/w: reading Secret: secrets is forbidden",
		atRevision("one"): "spec.revision: Invalid value",
		"":                "found no Widget",
	} {
		if got := v.diff(file); got.Code != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, want) {
			t.Errorf("got %+v, want an error with %s", got, want)
		}
	}
	admin := "--kubeconfig=" + cluster(t).Kubeconfig()
	for want, args := range map[string][]string{
		`Widget default/w: \x1b[31munlucky`: {"-f", "-", admin},
		"missing.yaml: no such file":        {"-f", "missing.yaml", admin},
		`context "other" does not exist`:    {"-f", "-", admin, "--context=other"},
		"unknown flag: --nope":              {"--nope"},
		`"filename" not set`:                nil,
	} {
		if got := call(t, operatorOf(release()), atRevision("13"), append([]string{"diff"}, args...)...); got.Code != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("got %+v, want an error with %s", got, want)
		}
	}
}

// Their input may be slow to arrive, and only run sets a logger.
func TestCommandsOtherThanRunLeaveTheGlobalLoggerAlone(t *testing.T) {
	harness.LeavesGlobalLoggerAlone(t, func(t *testing.T) {
		empty := httptest.NewServer(http.NotFoundHandler())
		defer empty.Close()
		kubeconfig, owner := filepath.Join(t.TempDir(), "kubeconfig"), filepath.Join(t.TempDir(), "owner.yaml")
		config := "{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: '" + empty.URL + "'}}]}"
		expect.NoError(t, os.WriteFile(kubeconfig, []byte(config), 0o600))
		expect.NoError(t, os.WriteFile(owner, []byte("{apiVersion: test.formation-sdk.io/v1, kind: Widget, metadata: {name: w}, spec: {}}"), 0o600))
		for _, args := range [][]string{{"render", "-f", owner}, {"graph", "-f", owner}, {"manifests", "--image", "widgets:1"}} {
			_, err := execute(t.Context(), widgets(), args...)
			expect.NoError(t, err)
		}
		if _, err := execute(t.Context(), widgets(), "diff", "-f", owner, "--kubeconfig", kubeconfig); !strings.Contains(fmt.Sprint(err), "ConfigMap") {
			t.Fatalf("got %v, want diff to get as far as the child, whose kind the server lacks", err)
		}
	})
}
