package operator_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/operator"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/resources"
)

var cluster = formationtest.Shared(formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs}})

// widgets has a controller that gives each Widget a ConfigMap, and one that is only there to be left out.
func widgets() operator.Operator {
	return operator.Operator{
		Name: "widgets", AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs},
		Controllers: []formation.Controller{
			formation.Definition[*testapi.Widget]{
				Name: "widget", Owns: []client.Object{&corev1.ConfigMap{}},
				Build: func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
					return formation.New(resources.New(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: w.Name}})), nil
				},
			},
			formation.Definition[*corev1.LimitRange]{
				Name: "spare",
				Build: func(context.Context, *corev1.LimitRange, formation.View) (*formation.Formation, error) {
					return formation.New(), nil
				},
			},
		},
	}
}

func execute(ctx context.Context, o operator.Operator, args ...string) (string, error) {
	var out bytes.Buffer
	cmd := o.Command()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(ctx)
	return out.String(), err
}

func kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	cmd := cluster(t).Kubectl(t.Context(), args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func start(t *testing.T, args ...string) (stop func()) { return startOperator(t, widgets(), args...) }

func startOperator(t *testing.T, o operator.Operator, args ...string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		_, err := execute(ctx, o, args...)
		done <- err
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("%v: %v", args, err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func createWidget(t *testing.T, namespace, name, shard string) *testapi.Widget {
	t.Helper()
	w := &testapi.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"shard": shard}}}
	expect.NoError(t, cluster(t).Client().Create(t.Context(), w))
	return w
}

func ready(t *testing.T, w *testapi.Widget) error {
	expect.NoError(t, cluster(t).Client().Get(t.Context(), client.ObjectKeyFromObject(w), w))
	if !meta.IsStatusConditionTrue(w.Status.Conditions, "Ready") {
		return fmt.Errorf("%s has the conditions %v", w.Name, w.Status.Conditions)
	}
	return nil
}

func freeAddress(t *testing.T) string {
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	expect.NoError(t, listener.Close())
	return listener.Addr().String()
}

func awaitPage(t *testing.T, url, want string) {
	t.Helper()
	awaitAnswer(t, url, "", http.StatusOK, want)
}

func TestOperatorRunsAsItsManifestsDeployIt(t *testing.T) {
	home := cluster(t).Namespace(t)
	manifests, err := execute(t.Context(), widgets(), "manifests", "--image=example.com/widgets:1", "--namespace", home, "--controllers=widget")
	expect.NoError(t, err)
	kubectl(t, "", "label", "namespace", home, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	if out := kubectl(t, manifests, "apply", "--server-side", "-f", "-"); strings.Contains(out, "Warning") || strings.Contains(manifests, "limitranges") {
		t.Errorf("kubectl apply said:\n%s\nabout:\n%s", out, manifests)
	}
	kubectl(t, "", "rollout", "status", "-n", home, "deployment/widgets-operator", "--timeout=1m")

	// The pod is simulated, so its command line runs here, with its service account's token.
	var deployment appsv1.Deployment
	expect.NoError(t, cluster(t).Client().Get(t.Context(), client.ObjectKey{Namespace: home, Name: "widgets-operator"}, &deployment))
	pod := deployment.Spec.Template.Spec
	config, err := clientcmd.LoadFromFile(cluster(t).Kubeconfig())
	expect.NoError(t, err)
	user := config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
	user.ClientCertificateData, user.ClientKeyData = nil, nil
	user.Token = strings.TrimSpace(kubectl(t, "", "create", "token", "-n", home, pod.ServiceAccountName))
	config.Contexts[config.CurrentContext].Namespace = home
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	expect.NoError(t, clientcmd.WriteToFile(*config, kubeconfig))
	t.Setenv("KUBECONFIG", kubeconfig)
	replica := func() (metrics, probes string, stop func()) {
		metrics, probes = freeAddress(t), freeAddress(t)
		return metrics, probes, start(t, append(pod.Containers[0].Args[:len(pod.Containers[0].Args):len(pod.Containers[0].Args)],
			"--metrics-bind-address="+metrics, "--health-probe-bind-address="+probes)...)
	}

	metrics, _, stopLeader := replica()
	first := createWidget(t, home, "first", "")
	formationtest.Eventually(t, func() error { return ready(t, first) })
	kubectl(t, "", "create", "clusterrolebinding", home, "--clusterrole=widgets-operator-metrics-reader", "--serviceaccount", home+":"+pod.ServiceAccountName)
	awaitAnswer(t, "https://"+metrics+"/metrics", user.Token, http.StatusOK, `formation_writes_total{action="Create",controller="widget",kind="ConfigMap"}`)

	_, probes, _ := replica()
	awaitPage(t, "http://"+probes+pod.Containers[0].LivenessProbe.HTTPGet.Path, "ok")
	awaitPage(t, "http://"+probes+pod.Containers[0].ReadinessProbe.HTTPGet.Path, "ok")
	stopLeader()
	second := createWidget(t, home, "second", "")
	formationtest.Eventually(t, func() error { return ready(t, second) })
}

func TestShardsServeOnlyTheirOwnersUnderLeasesOfTheirOwn(t *testing.T) {
	namespace, elsewhere := cluster(t).Namespace(t), cluster(t).Namespace(t)
	unserved := []*testapi.Widget{createWidget(t, namespace, "c", "c"), createWidget(t, elsewhere, "a", "a")}
	for _, shard := range []string{"a", "b"} {
		start(t, "run", "--kubeconfig", cluster(t).Kubeconfig(), "--namespace", namespace, "--selector=shard="+shard, "--workers=1",
			"--leader-elect", "--leader-election-namespace", namespace, "--zap-log-level=debug")
		w := createWidget(t, namespace, shard, shard)
		formationtest.Eventually(t, func() error { return ready(t, w) })
	}
	for _, w := range unserved {
		if ready(t, w) == nil {
			t.Errorf("%s/%s was served", w.Namespace, w.Name)
		}
	}
	var leases coordinationv1.LeaseList
	expect.NoError(t, cluster(t).Client().List(t.Context(), &leases, client.InNamespace(namespace)))
	if len(leases.Items) != 2 {
		t.Errorf("%d leases, want one per shard", len(leases.Items))
	}
}

func TestRunLogsAsAskedAndByDefaultTakesNoLease(t *testing.T) {
	namespace := cluster(t).Namespace(t)
	logs, err := os.Create(filepath.Join(t.TempDir(), "log"))
	expect.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := widgets().Command()
	cmd.SetArgs([]string{"run", "--kubeconfig", cluster(t).Kubeconfig(), "--namespace", namespace, "--controllers=widget", "--workers=3", "--zap-encoder=console"})
	cmd.SetErr(logs)
	code := make(chan int, 1)
	go func() { code <- operator.Execute(ctx, cmd) }()
	w := createWidget(t, namespace, "w", "")
	formationtest.Eventually(t, func() error { return ready(t, w) })
	cancel()
	assertSame(t, 0, <-code)

	expect.NoError(t, logs.Close())
	text, err := os.ReadFile(logs.Name())
	expect.NoError(t, err)
	assertSame(t, []string{"INFO\tStarting workers\t" + `{"controller": "widget", "worker count": 3}`},
		regexp.MustCompile(`(?i)\w+\t(?:starting workers|starting server|.*metrics server).*`).FindAllString(string(text), -1))
	assertSame(t, "", kubectl(t, "", "get", "leases", "--namespace=default", "--output=name"))
}

func TestManifestsOfOnlyTheCRDs(t *testing.T) {
	out, err := execute(t.Context(), widgets(), "manifests", "--crds")
	expect.NoError(t, err)
	var got []string
	for line := range strings.Lines(out) {
		if strings.HasPrefix(line, "kind:") || strings.HasPrefix(line, "status:") {
			got = append(got, line)
		}
	}
	if diff := cmp.Diff([]string{"kind: CustomResourceDefinition\n"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	expect.NoError(t, os.WriteFile(empty, nil, 0o600))
	t.Setenv("KUBECONFIG", empty)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, c := range []struct {
		args, want string
		change     func(*operator.Operator)
	}{
		{args: "run", want: "pass --kubeconfig, or set KUBECONFIG"},
		{args: "run --kubeconfig=missing", want: "kubeconfig: stat missing"},
		{args: "run --controllers=wigdet", want: `no controller "wigdet" (there are: widget, spare)`},
		{args: "run --selector=a==b=c --workers=0", want: "--workers: 0 is less than 1\n--selector:"},
		{args: "run --namespace=Not_Valid", want: `--namespace: "Not_Valid"`},
		{args: "run --leader-election-namespace=a", want: "needs --leader-elect"},
		{args: "run extra", want: "extra"},
		{args: "manifests --namespace=a.b", want: `--namespace: "a.b"`},
		{args: "run --namespace=a,", want: `--namespace: ""`},
		{args: "run --stall-after=-1s", want: "--stall-after: -1s is negative"},
		{args: "manifests --watch-namespaces=a,B", want: `--watch-namespaces: "B"`},
		{args: "manifests --format=chart", want: "none of yaml, helm and kustomize"},
		{args: "manifests --format=helm --namespace=a", want: "needs --output, a folder to write into\n--namespace: a chart goes into the namespace of its release"},
		{args: "manifests --crds --no-crds", want: "leave nothing to print"},
		{args: "manifests extra", want: `"extra" is no flag`},
		{args: "manifests -- --wrokers=2", want: `the flags for "run": unknown flag: --wrokers`},
		{args: "manifests -- --namespace=a", want: "pass --watch-namespaces to manifests itself"},
		{args: "manifests -- --workers=0", want: `the flags for "run": --workers: 0 is less than 1`},
		{args: "manifests --watch-namespaces=", want: "--watch-namespaces is empty"},
		{args: "manifests --monitoring -- --metrics-secure=false", want: "does not go with --metrics-secure=false"},
		{args: "uninstall", want: "pass --kubeconfig, or set KUBECONFIG"},
		{args: "manifests --image=", want: "--image"},
		{"manifests", `Operator.Name ""`, func(o *operator.Operator) { o.Name = "" }},
		{"manifests", "Controllers is empty", func(o *operator.Operator) { o.Controllers = nil }},
		{"manifests", `two named "widget"`, func(o *operator.Operator) { o.Controllers[1] = o.Controllers[0] }},
		{"manifests", "would both keep the status of a Widget", func(o *operator.Operator) {
			o.Controllers[1] = formation.Definition[*testapi.Widget]{Name: "second"}
		}},
		{"manifests", "Widget is not in the scheme", func(o *operator.Operator) { o.AddToScheme = nil }},
	} {
		o := widgets()
		if c.change != nil {
			c.change(&o)
		}
		if out, err := execute(t.Context(), o, strings.Fields(c.args)...); err == nil || !strings.Contains(err.Error(), c.want) || out != "" {
			t.Errorf("%s: got %v and %q, want only an error with %q", c.args, err, out, c.want)
		}
	}
}
