package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/operator"
)

var cluster = formationtest.Shared(formationtest.Options{DisableControllers: []string{"statefulset-controller"}})

const web = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: v1}]}
`

func execute(ctx context.Context, stdin string, args ...string) (out string, code int) {
	var text strings.Builder
	root := program().Command()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&text)
	root.SetErr(&text)
	code = operator.Execute(ctx, root)
	return text.String(), code
}

func TestReplacementOfABuiltInControllerRunsOnlyWhenNamed(t *testing.T) {
	if out, code := execute(t.Context(), "", "manifests"); code != 0 || !strings.Contains(out, "- extendeddaemonsets/status\n") ||
		regexp.MustCompile(`- (statefulsets|daemonsets|persistentvolumes)/status`).MatchString(out) {
		t.Errorf("got %d and %s", code, out)
	}
	if out, code := execute(t.Context(), "", "manifests", "--controllers=statefulset"); code != 0 || !strings.Contains(out, "- --controllers=statefulset\n") {
		t.Errorf("got %d and %s", code, out)
	}
	if out, code := execute(t.Context(), web, "render", "-f", "-"); code != 0 || !strings.Contains(out, "hostname: web-1\n") {
		t.Errorf("got %d and %s", code, out)
	}
}

func TestANameMeansAllOfItsPartsAndFlagsReachThem(t *testing.T) {
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x, annotations: {
  volume.kubernetes.io/storage-provisioner: formation-sdk.io/local-path}}, spec: {storageClassName: local}, status: {phase: Pending}}`
	for names, want := range map[string]int{"persistentvolume": 2, "localpath": 1} {
		if out, code := execute(t.Context(), claim, "graph", "-f", "-", "--controllers", names); code != 0 || strings.Count(out, "{{") != want {
			t.Errorf("%s: want %d controllers of claims, got %d and %s", names, want, code, out)
		}
	}
	const released = "../../controllers/persistentvolume/testdata/localpath/released"
	if out, code := execute(t.Context(), "", "render", "-f", released+"/owner.yaml", "--local-path-root=/srv/.."); code != 1 || !strings.Contains(out, `"/srv/.." is empty, relative or the root`) {
		t.Errorf("got %d and %s", code, out)
	}
	if out, code := execute(t.Context(), "", "run", "--controllers=localpath", "--namespace=a"); code != 1 || !strings.Contains(out, "--namespace does not go with") {
		t.Errorf("got %d and %s", code, out)
	}
	if out, code := execute(t.Context(), "", "run", "--controllers=localpath-claims"); code != 1 || !strings.Contains(out, "there are: statefulset, daemonset, extendeddaemonset, collaset, persistentvolume, localpath") {
		t.Errorf("got %d and %s", code, out)
	}
}

func TestRunConvergesASetAndDiffForeseesItsRollout(t *testing.T) {
	c := cluster(t)
	namespace := c.Namespace(t)
	flags := []string{"--kubeconfig", c.Kubeconfig(), "--namespace", namespace}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan int)
	go func() {
		root := program().Command()
		root.SetArgs(append([]string{"run", "--controllers=statefulset", "--zap-log-level=error"}, flags...))
		ended <- operator.Execute(ctx, root)
	}()
	defer func() {
		if stop(); <-ended != 0 {
			t.Error("run has failed")
		}
	}()
	kubectl := func(stdin string, args ...string) string {
		t.Helper()
		cmd := c.Kubectl(t.Context(), append(args, "--namespace", namespace)...)
		cmd.Stdin = strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("kubectl %s: %v\n%s", args, err, out)
		}
		return string(out)
	}
	kubectl(web, "apply", "-f", "-")
	kubectl("", "rollout", "status", "statefulset/web", "--timeout=1m")
	before := kubectl("", "get", "statefulsets,pods,controllerrevisions", "-o", "yaml")
	first := kubectl("", "get", "statefulset/web", "-o", "jsonpath={.status.updateRevision}")

	diff := append([]string{"diff", "-f", "-"}, flags...)
	if out, code := execute(t.Context(), web, diff...); code != 0 || out != "" {
		t.Errorf("for the file that was applied, got %d and:\n%s", code, out)
	}
	next := strings.Replace(web, "image: v1", "image: v2", 1)
	out, code := execute(t.Context(), next, diff...)
	if after := kubectl("", "get", "statefulsets,pods,controllerrevisions", "-o", "yaml"); after != before {
		t.Errorf("diff has written:\n%s", cmp.Diff(before, after))
	}
	kubectl(next, "apply", "-f", "-")
	kubectl("", "rollout", "status", "statefulset/web", "--timeout=1m")
	want := fmt.Sprintf(`StatefulSet %[1]s/web
group revision:
  + create  ControllerRevision %[1]s/%[3]s
group pods:
  * replace Pod %[1]s/web-0 (waiting for its turn)
      ~ revision: %[2]q -> %[3]q
  * replace Pod %[1]s/web-1
      ~ revision: %[2]q -> %[3]q
In all, this restarts 2 pods.
`, namespace, first, kubectl("", "get", "statefulset/web", "-o", "jsonpath={.status.updateRevision}"))
	if code != 1 || out != want {
		t.Errorf("got %d and (-want +got):\n%s", code, cmp.Diff(want, out))
	}
}

func TestOnlySupportedServersAreServed(t *testing.T) {
	for _, c := range []struct {
		server     string
		allowNewer bool
		want       string
	}{
		{server: "v1.34.0"},
		{server: "v1.37.9-eks-1a2b3c"},
		{server: "v1.38.0-alpha.1", want: "pass --allow-newer-server"},
		{server: "v1.38.0", allowNewer: true},
		{server: "v1.33.9", allowNewer: true, want: "the oldest supported is 1.34"},
		{server: "unknown", want: "the API server's version"},
	} {
		if err := checkVersion(c.server, c.allowNewer); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.server, err, c.want)
		}
	}
}

func TestNewestSupportedServerIsThatOfTheGoTypes(t *testing.T) {
	module, err := os.ReadFile("../../go.mod")
	if want := fmt.Sprintf("k8s.io/api v0.%d.", newest.Minor()); err != nil || !strings.Contains(string(module), want) {
		t.Errorf("go.mod has no %q: %v", want, err)
	}
}

func TestNewerServerIsRefusedAtTheStart(t *testing.T) {
	defer func(was *version.Version) { newest = was }(newest)
	newest = version.MajorMinor(1, 33)
	out, code := execute(t.Context(), "", "run", "--controllers=statefulset", "--kubeconfig", cluster(t).Kubeconfig())
	if code != 1 || !strings.Contains(out, "would lose the fields that came after 1.33") {
		t.Errorf("got %d and %s", code, out)
	}
}
