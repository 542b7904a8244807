package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/tree"
	"github.com/formation-sdk/formation/status"
)

// The tests that use this cluster run one at a time, as one stops its API server.
var cluster = formationtest.Shared(formationtest.Options{
	AddToScheme: new(runtime.NewSchemeBuilder(testapi.AddToScheme, v1alpha1.AddToScheme)).AddToScheme,
	CRDs:        []fs.FS{testapi.CRDs, v1alpha1.CRDs},
})

// shop creates a Widget of that name in a new namespace, and returns the flags that lead to it.
func shop(t *testing.T) (*testapi.Widget, []string) {
	t.Helper()
	w := &testapi.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: cluster(t).Namespace(t), Name: "shop"}}
	expect.NoError(t, cluster(t).Client().Create(t.Context(), w))
	return w, []string{"--kubeconfig", cluster(t).Kubeconfig(), "-n", w.Namespace}
}

func startStatus(t *testing.T, flags []string, line string) *invocation {
	return start(t, append(append([]string{"status"}, flags...), strings.Fields(line)...)...)
}

// stall writes the status that an operator would after a failure.
func stall(t *testing.T, w *testapi.Widget, message string) {
	t.Helper()
	w.Status.Conditions = nil
	for name, holds := range map[string]metav1.ConditionStatus{status.ConditionReady: "False", status.ConditionReconciling: "False", status.ConditionStalled: "True"} {
		w.Status.Conditions = append(w.Status.Conditions, metav1.Condition{
			Type: name, Status: holds, Reason: "Refused", Message: message, ObservedGeneration: w.Generation, LastTransitionTime: w.CreationTimestamp,
		})
	}
	w.Status.Resources = []*status.ResourceStatus{{ConvergeGroup: "migrate", Type: "job", Name: "schema", State: status.Failed, Message: message}}
	formationtest.Eventually(t, func() error { return cluster(t).Client().Status().Update(t.Context(), w) })
}

// plain drops alignment, and turns each age into AGE.
func plain(text string) string {
	text = regexp.MustCompile(` (\d+m)?\d+[sm]\b`).ReplaceAllString(text, " AGE")
	return regexp.MustCompile(`[ \t]+`).ReplaceAllString(text, " ")
}

func TestStatusFollowsARealRollout(t *testing.T) {
	c := cluster(t)
	w, flags := shop(t)
	text, documents := startStatus(t, flags, "widget/shop --watch"), startStatus(t, flags, "widget shop -w -o json")
	awaitWatches := func(state tree.State) {
		t.Helper()
		formationtest.Eventually(t, func() error {
			if got := plain(text.stdout.String()); !strings.Contains(got, "/shop "+string(state)) {
				return fmt.Errorf("the owner is never %s in:\n%s", state, got)
			}
			return nil
		})
		documents.stdout.await(t, "\n  \"state\": \""+string(state))
	}
	awaitWatches(tree.Unknown)

	release := c.Kubelet().ScriptImage("db:slow", formationtest.Behavior{Fault: formationtest.NeverReady})
	defer release()
	definition := formation.Definition[*testapi.Widget]{
		Name: "widget",
		Owns: []client.Object{&corev1.ConfigMap{}, &appsv1.Deployment{}, &corev1.Service{}},
		Build: func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
			db := builders.Deployment("db").WithContainer(builders.Container("db", "db:slow").WithPort("sql", 5432))
			return formation.New().Group("database", builders.ConfigMap("settings"), db).Group("serve", db.Service()), nil
		},
	}
	c.Run(t, c.ConfigFor(t, definition), definition, formation.Options{})
	awaitTree := func(want string) {
		t.Helper()
		formationtest.Eventually(t, func() error {
			if diff := cmp.Diff(want, plain(startStatus(t, flags, "widget/shop").succeeds(t))); diff != "" {
				return fmt.Errorf("(-want +got):\n%s", diff)
			}
			return nil
		})
	}
	awaitTree(`Widget ` + w.Namespace + `/shop Reconciling AGE Deployment ` + w.Namespace + `/db: waiting for 1 pod to be up to date and available
├─ database
│ ├─ configmap/settings Ready AGE
│ └─ deployment/db Waiting AGE waiting for 1 pod to be up to date and available
└─ serve
 └─ service/db Creating AGE waiting for group "database"
`)
	awaitWatches(tree.Reconciling)
	release()
	awaitTree(`Widget ` + w.Namespace + `/shop Ready AGE all resources are ready
├─ database
│ ├─ configmap/settings Ready AGE
│ └─ deployment/db Ready AGE
└─ serve
 └─ service/db Ready AGE
`)
	awaitWatches(tree.Ready)
	expect.NoError(t, c.Client().Delete(t.Context(), w))

	wantIn(t, plain(text.succeeds(t)), "is its operator running?", "\n\nWidget "+w.Namespace+"/shop Deleted\n")
	var states []tree.State
	for decoder := json.NewDecoder(strings.NewReader(documents.succeeds(t))); decoder.More(); {
		var document tree.Tree
		expect.NoError(t, decoder.Decode(&document))
		if len(states) == 0 || states[len(states)-1] != document.State {
			states = append(states, document.State)
		}
		if document.State == tree.Ready && (len(document.Groups) != 2 || document.Groups[1].Resources[0].Kind != "Service") {
			t.Errorf("the groups of the ready owner are %+v", document.Groups)
		}
	}
	if diff := cmp.Diff([]tree.State{tree.Unknown, tree.Reconciling, tree.Ready, tree.Deleted}, states); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStatusNamesOwnersAsKubectlDoes(t *testing.T) {
	w, flags := shop(t)
	for _, owner := range []string{"widget/shop", "Widget shop", "widgets/shop", "widgets.test.formation-sdk.io/shop", "Widget.v1.test.formation-sdk.io/shop"} {
		wantIn(t, startStatus(t, flags, owner).succeeds(t), "Widget "+w.Namespace+"/shop")
	}
	for line, want := range map[string]string{
		"gadget/shop":             `the cluster has no kind "gadget"`,
		"widget/shoe":             `"shoe" not found in namespace "` + w.Namespace,
		"deploy/shop":             "the built-in kind Deployment.apps",
		"widget/shop --as nobody": `User "nobody" cannot get resource "widgets"`,
		"widget/shop --context x": `context "x" does not exist`,
	} {
		startStatus(t, flags, line).fails(t, want)
	}
}

func TestStatusTakesItsNamespaceFromTheContext(t *testing.T) {
	w, _ := shop(t)
	config, err := clientcmd.LoadFromFile(cluster(t).Kubeconfig())
	expect.NoError(t, err)
	expect.NoError(t, clientcmd.ResolveLocalPaths(config))
	config.Contexts["shop"] = config.Contexts[config.CurrentContext].DeepCopy()
	config.Contexts["shop"].Namespace = w.Namespace
	path := filepath.Join(t.TempDir(), "config")
	expect.NoError(t, clientcmd.WriteToFile(*config, path))
	t.Setenv("KUBECONFIG", path)

	startStatus(t, nil, "widget/shop").fails(t, `not found in namespace "default"`)
	wantIn(t, startStatus(t, nil, "widget/shop --context shop --request-timeout 30s").succeeds(t), w.Namespace+"/shop")
	for want, words := range map[string][]string{
		"shop":                          {"--context", "sh"},
		w.Namespace:                     {"-n", w.Namespace},
		"widgets.test.formation-sdk.io": {"w"},
		"widget/shop":                   {"--context", "shop", "widget/"},
	} {
		if got := start(t, append([]string{"__complete", "status"}, words...)...).succeeds(t); got != want+"\n:4\n" {
			t.Errorf("%q completes to %q, want %q", words, got, want)
		}
	}
}

func TestStatusIsAKubectlPlugin(t *testing.T) {
	w, flags := shop(t)
	env := environ(t, pathWith(installed(t)), "KUBECONFIG="+cluster(t).Kubeconfig())
	kubectl := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), cluster(t).Kubectl(t.Context()).Path, args...)
		cmd.Env = env
		return succeed(t, cmd)
	}
	wantIn(t, kubectl(append([]string{"formation", "status", "widget/shop"}, flags...)...), "Widget "+w.Namespace+"/shop")
	wantIn(t, kubectl("formation", "status", "--help"), "Usage:\n  kubectl formation status", "kubectl formation status webapp/shop")
	wantIn(t, kubectl("__complete", "formation", "status", "-n", w.Namespace, "widget", ""), "shop\n")
}

func TestStatusMessageCannotControlTheTerminal(t *testing.T) {
	w, flags := shop(t)
	stall(t, w, "denied\x1b[2J\u009b\r\a")
	for line, want := range map[string]string{"widget/shop": `denied\x1b[2J\x9b\x0d\x07`, "widget/shop -o json": `denied\u001b[2J\u009b\r\u0007`} {
		if got := startStatus(t, flags, line).succeeds(t); strings.Count(got, want) != 2 || strings.ContainsAny(got, "\x1b\u009b\r\a") {
			t.Errorf("%s: want %s twice and no control character, got %q", line, want, got)
		}
	}
}

func TestWatchWithoutPermissionFails(t *testing.T) {
	w, flags := shop(t)
	for _, line := range []string{"create role get --verb get --resource widgets", "create rolebinding get --role get --user reader"} {
		succeed(t, cluster(t).Kubectl(t.Context(), append(strings.Fields(line), "-n", w.Namespace)...))
	}
	formationtest.Eventually(t, func() error { // the authorizer has a cache
		if run(t.Context(), append([]string{"formation", "status", "widget/shop", "--as=reader"}, flags...), io.Discard, io.Discard) != 0 {
			return fmt.Errorf("reader cannot get the Widget in %s", w.Namespace)
		}
		return nil
	})
	startStatus(t, flags, "widget/shop --as reader --watch").fails(t, `cannot list resource "widgets"`)
}

func TestWatchOutlivesAnOutage(t *testing.T) {
	w, flags := shop(t)
	watch := startStatus(t, flags, "widget/shop --watch")
	watch.stdout.await(t, "Unknown")
	stall(t, w, "before")
	watch.stdout.await(t, "before")

	expect.NoError(t, cluster(t).StopAPIServer())
	watch.stderr.await(t, "Lost the watch")
	expect.NoError(t, cluster(t).StartAPIServer(t.Context()))
	stall(t, w, "after")
	watch.stdout.await(t, "after")

	watch.interrupt()
	if got := watch.succeeds(t); strings.Count(got, "/shop") != 3 {
		t.Errorf("want one tree for each of the three states, got:\n%s", got)
	}
	wantIn(t, watch.stderr.String(), "Watching again.")
}

func TestStatusListsAKind(t *testing.T) {
	w, flags := shop(t)
	stall(t, w, "no \x1b[2J room")
	other, _ := shop(t)
	expect.Equal(t, "the list", plain(startStatus(t, flags, "widgets").succeeds(t)), "NAME STATE FOR WHY\nshop Stalled AGE Refused: no \\x1b[2J room\n")
	wantIn(t, plain(startStatus(t, flags, "widgets -A").succeeds(t)), w.Namespace+"/shop Stalled", other.Namespace+"/shop Unknown it has no status yet")
	var list tree.List
	expect.NoError(t, json.Unmarshal([]byte(startStatus(t, flags, "widget -o json").succeeds(t)), &list))
	expect.Equal(t, "the item", []string{list.Items[0].Name, list.Items[0].Reason}, []string{"shop", "Refused"})
	expect.Equal(t, "an empty list", startStatus(t, flags, "collasets -o json").succeeds(t), "{\n  \"items\": []\n}\n")
}
