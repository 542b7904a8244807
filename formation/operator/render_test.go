package operator_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/operator"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/resources"
)

type widgetDefinition = formation.Definition[*testapi.Widget]

func operatorOf(d widgetDefinition) operator.Operator {
	return operator.Operator{Name: d.Name, AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs}, Controllers: []formation.Controller{d}}
}

// outcome is what a user sees of a command.
type outcome struct {
	Code           int
	Stdout, Stderr string
}

// call also checks that nothing in the output can steer a terminal.
func call(t *testing.T, o operator.Operator, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := o.Command()
	cmd.SetArgs(args)
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	got := outcome{operator.Execute(t.Context(), cmd), stdout.String(), stderr.String()}
	if strings.ContainsFunc(got.Stdout+got.Stderr, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
		t.Errorf("%v printed a control character: %#v", args, got)
	}
	return got
}

func assertSame[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const (
	widgetHead = "apiVersion: test.formation-sdk.io/v1\nkind: Widget\n"
	oneWidget  = widgetHead + "metadata:\n  name: w\nspec:\n  revision: 1\n"
)

// copier puts a Widget's annotations in a ConfigMap, and copies the Secret "source".
func copier() operator.Operator {
	return operatorOf(widgetDefinition{
		Name: "copier", Owns: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}},
		Build: func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			var source corev1.Secret
			if err := view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "source"}, &source); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			return formation.New().
				Group("first", builders.Secret(w.Name).WithBinaryData(source.Data).WithGenerated("password", 16)).
				Group("second", builders.ConfigMap(w.Name).WithData(w.Annotations)), nil
		},
	})
}

func TestRenderPrintsObjectsInOrderWithSecretsMaskedAndNoCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "missing"))
	source := filepath.Join(t.TempDir(), "source.yaml")
	expect.NoError(t, os.WriteFile(source, []byte("{apiVersion: v1, kind: Secret, metadata: {name: source}, stringData: {token: hunter2}}"), 0o600))
	got := call(t, copier(), oneWidget, "render", "-f", "-", "-f", source, "-n", "shop")
	got.Stdout = regexp.MustCompile(`v1:[0-9a-f]{64}`).ReplaceAllString(got.Stdout, "HASH")
	assertSame(t, outcome{Stdout: `---
# group: first
apiVersion: v1
data:
  password: generated000
  token: redacted
kind: Secret
metadata:
  annotations:
    formation/generated: password
    formation/hash: redacted
  labels:
    formation/managed-by: copier
  name: w
  namespace: shop
---
# group: second
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    formation/hash: HASH
  labels:
    formation/managed-by: copier
  name: w
  namespace: shop
`}, got)
}

func TestCopyOfASecretLeavesKubectlsRecordOfItsValuesBehind(t *testing.T) {
	o := operatorOf(widgetDefinition{
		Name: "copier", Owns: []client.Object{&corev1.Secret{}},
		Build: func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			secret := &corev1.Secret{}
			err := view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "source"}, secret)
			secret.Name = "copy"
			return formation.New(resources.New(secret)), err
		},
	})
	got := call(t, o, oneWidget+`---
apiVersion: v1
kind: Secret
metadata:
  name: source
  annotations:
    kept: "true"
    kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"token":"hunter2"}}'
stringData: {token: hunter2}
`, "render", "-f", "-")
	assertSame(t, outcome{Stdout: `---
# group: 1
apiVersion: v1
data:
  token: redacted
kind: Secret
metadata:
  annotations:
    formation/hash: redacted
    kept: "true"
  labels:
    formation/managed-by: copier
  name: copy
  namespace: default
`}, got)
}

func TestRenderIsByteStableAndKeepsAnyText(t *testing.T) {
	// A natural sort has no order for the first three keys.
	const owner = widgetHead + `metadata:
  name: w
  annotations: {"10": "\e[2J", 1a: "\x7f\x9b", 9a: "a\x85b", "yes": "no", crlf: "a\r\nb\r\n", doc: "a\n---\nkind: B\n", quoted: "\"']} #", tab: "\ta\n\tb"}
`
	first := call(t, copier(), owner, "render", "-f", "-")
	for range 30 {
		if again := call(t, copier(), owner, "render", "-f", "-"); again != first {
			t.Fatal(cmp.Diff(first, again))
		}
	}
	documents, err := input.Read("both", strings.NewReader(owner+first.Stdout))
	if err != nil || len(documents) != 3 {
		t.Fatalf("%v: %+v", err, first)
	}
	data, _ := documents[2].Object.Object["data"].(map[string]any)
	got := map[string]string{}
	for key, value := range data {
		got[key], _ = value.(string)
	}
	assertSame(t, documents[0].Object.GetAnnotations(), got)
}

func TestOutputOfKubectlGetRendersAsTheFileThatWasApplied(t *testing.T) {
	namespace := cluster(t).Namespace(t)
	kubectl(t, oneWidget, "apply", "-n", namespace, "-f", "-")
	kubectl(t, "", "patch", "-n", namespace, "widget/w", "--subresource=status", "--type=merge", `--patch={"status":{"note":"hello"}}`)
	want := call(t, copier(), oneWidget, "render", "-n", namespace, "-f", "-")
	if want.Code != 0 {
		t.Fatal(want.Stderr)
	}
	for _, what := range []string{"widget/w -o yaml", "widgets -o yaml", "widgets,serviceaccounts -o json"} {
		saved := kubectl(t, "", append(strings.Fields("get "+what), "-n", namespace, "--show-managed-fields")...)
		assertSame(t, want, call(t, copier(), saved, "render", "-f", "-"))
	}
}

func TestBadInputPrintsNothingButItsPlace(t *testing.T) {
	const place = "standard input: document 2 (line 8): "
	for text, want := range map[string]string{
		widgetHead + "metadata: {name: x}\nspec: {revison: 1}":       place + `Widget default/x: unknown field "spec.revison"`,
		widgetHead + "metadata: {name: x, lables: {}}":               place + `Widget x: unknown field "metadata.lables"`,
		widgetHead + "metadata: {name: x}\nspec: {revision: one}":    place + "Widget default/x: spec.revision: Invalid value",
		widgetHead + "metadata: {name: x}\nmetadata: {}":             `standard input: document 2: line 11: the field "metadata" is repeated`,
		widgetHead + "metadata: {name: \"\\e[2J\"}":                  place + `Widget default/\x1b[2J: metadata.name: Invalid value`,
		widgetHead + "metadata: {name: x, annotations: {a.io/b: c}}": place + "Widget default/x: ConfigMap default/x: ",
		"{apiVersion: v1, kind: Wigdet}":                             place + `Wigdet: the kind "Wigdet" of "v1" is unknown (there is: Widget of test.formation-sdk.io/v1)`,
	} {
		for _, command := range []string{"render", "graph"} {
			if got := call(t, copier(), oneWidget+"---\n"+text, command, "-f", "-"); got.Code != 1 || got.Stdout != "" || !strings.HasPrefix(got.Stderr, "Error: "+want) {
				t.Errorf("%s of %s:\n got %+v\nwant %s", command, text, got, want)
			}
		}
	}
	assertSame(t, outcome{Code: 1, Stderr: "Error: standard input: found no Widget of test.formation-sdk.io/v1\n"}, call(t, copier(), "# nothing", "render", "-f", "-"))
}

func TestOtherDocumentsStandInForTheCluster(t *testing.T) {
	index := func() *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "other.io/v1", "kind": "Index"}}
	}
	o := operatorOf(widgetDefinition{
		Name: "lister", Owns: []client.Object{index()}, Reads: []client.Object{&testapi.Widget{}},
		Build: func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			var peers testapi.WidgetList
			err := view.List(ctx, &peers, client.InNamespace(w.Namespace), client.MatchingLabels{"peer": "true"})
			child := index()
			child.SetName(fmt.Sprintf("%s-sees-%d", w.Name, len(peers.Items)))
			return formation.New(resources.New(child)), err
		},
	})
	o.ForeignKinds = []operator.ForeignKind{{Group: "other.io", Kind: "Index", Plural: "indices", ClusterScoped: true}}
	got := call(t, o, oneWidget+
		"---\n"+widgetHead+"metadata: {name: x, labels: {peer: 'true'}}\n"+
		"---\n"+widgetHead+"metadata: {name: z, namespace: empty}\n", "render", "-f", "-")
	assertSame(t, []string{"name: w-sees-1", "name: x-sees-1", "name: z-sees-0"}, regexp.MustCompile(`name.*`).FindAllString(got.Stdout+got.Stderr, -1))

	if got := call(t, o, "", "manifests"); !strings.Contains(got.Stdout, "- indices\n") {
		t.Errorf("the RBAC lacks the given plural: %+v", got)
	}
	assertSame(t, "Error: standard input: document 2 (line 8): Index i: it must be given in version v1, as only a cluster can convert it\n",
		call(t, o, oneWidget+"---\n{apiVersion: other.io/v2, kind: Index, metadata: {name: i}}", "render", "-f", "-").Stderr)
}

func TestRenderSaysWhatTheFormationAwaits(t *testing.T) {
	got := call(t, operatorOf(widgetDefinition{
		Name: "waiter",
		Build: func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
			return formation.New().Await(formation.Waiting("NoLicence", "create the Secret licence")), nil
		},
	}), oneWidget, "render", "-f", "-")
	assertSame(t, "Warning: Widget default/w: objects may be left out, as its formation awaits NoLicence: create the Secret licence\n", got.Stderr)
}

func TestGraphShowsGroupsAndLinks(t *testing.T) {
	assertSame(t, outcome{Stdout: `flowchart LR
  n1{{"Widget default/w"}}
  subgraph n2["config"]
    n3["Secret w"]
    n4["ConfigMap w"]
  end
  n1 ==> n2
  subgraph n5["migrate"]
    n6["Job w"]
  end
  n2 ==> n5
  subgraph n7["serve"]
    n8["Deployment w"]
    n9["Service w"]
    n10["ServiceAccount w"]
  end
  n5 ==> n7
  n8 -. uses .-> n4
  n8 -. uses .-> n3
  n9 -. selects .-> n8
`}, call(t, operatorOf(release()), oneWidget, "graph", "-f", "-"))
}

func TestNoNameCanBreakTheGraphOrTheYAML(t *testing.T) {
	const nasty = "end\"] --> x[(`a`)] {{#1;}} <b>|\\\x1b[2J\n--- a"
	o := operatorOf(widgetDefinition{
		Name: "nasty", Owns: []client.Object{&rbacv1.RoleBinding{}},
		Build: func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
			return formation.New().Group(nasty, resources.New(&rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: nasty},
				RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: nasty},
				Subjects:   []rbacv1.Subject{{Kind: "User", Name: "%%{init}%%"}},
			})), nil
		},
	})
	const label = `"(?:[\w ./-]|#\d+;)+"`
	statement := regexp.MustCompile(`^ *(?:flowchart LR|end|n\d+ (?:==>|-\. \w+ \.->) n\d+|(?:subgraph )?n\d+[\[{(]+` + label + `[\]})]+)$`)
	graph := call(t, o, oneWidget, "graph", "-f", "-")
	lines := strings.Split(strings.TrimSpace(graph.Stdout), "\n")
	if len(lines) != 10 || slices.ContainsFunc(lines, func(line string) bool { return !statement.MatchString(line) }) {
		t.Errorf("%+v", graph)
	}

	documents, err := input.Read("render", strings.NewReader(call(t, o, oneWidget, "render", "-f", "-").Stdout))
	if err != nil || len(documents) != 1 || documents[0].Object.GetName() != nasty {
		t.Errorf("render gave %v, %v", documents, err)
	}
}
