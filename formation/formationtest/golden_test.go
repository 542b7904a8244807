package formationtest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/offline"
)

type widgets = formation.Definition[*testapi.Widget]

func observedGolden(t *testing.T) {
	formationtest.Golden(t, "testdata", copier(), formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs}})
}

// copier copies the Secret "source", if there is one, and fails for revision 13.
func copier() widgets {
	return widgets{
		Name: "widget", Owns: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}},
		Build: func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			if w.Spec.Revision == 13 {
				return nil, errors.New("\x1b[31munlucky")
			}
			var source corev1.Secret
			if err := view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "source"}, &source); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			return formation.New().
				Group("config", builders.ConfigMap(w.Name).WithData(map[string]string{"revision": fmt.Sprint(w.Spec.Revision), "year": view.Now().Format("2006")})).
				Group("secret", builders.Secret(w.Name).WithBinaryData(source.Data).WithGenerated("password", 16)), nil
		},
	}
}

func widgetFile(spec string) string {
	return "apiVersion: test.formation-sdk.io/v1\nkind: Widget\nmetadata:\n  name: w\nspec: {" + spec + "}\n"
}

// project is a package's folder, with one case.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T, owner string) project {
	p := project{t, t.TempDir()}
	expect.NoError(t, os.CopyFS(p.dir, fstest.MapFS{"testdata/case/owner.yaml": {Data: []byte(owner)}}))
	return p
}

func (p project) path(name string) string { return filepath.Join(p.dir, "testdata", "case", name) }

func (p project) write(name, content string) {
	expect.NoError(p.t, os.WriteFile(p.path(name), []byte(content), 0o600))
}

// golden returns the content of the golden files, by name.
func (p project) golden() map[string]string {
	paths, err := filepath.Glob(p.path("*.golden.*"))
	expect.NoError(p.t, err)
	files := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		expect.NoError(p.t, err)
		files[filepath.Base(path)] = string(content)
	}
	return files
}

func (p project) passes(flags ...string) {
	p.t.Helper()
	if out, passed := observe(p.t, p.dir, "Golden", flags...); !passed || !strings.Contains(out, "--- PASS: Golden/case") {
		p.t.Fatalf("it should pass:\n%s", out)
	}
}

// fails also checks that the run wrote nothing. It ignores the indentation of go test.
func (p project) fails(want []string, flags ...string) {
	p.t.Helper()
	before := p.golden()
	out, passed := observe(p.t, p.dir, "Golden", flags...)
	for _, part := range want {
		if passed || !strings.Contains(strings.ReplaceAll(out, "\n        ", "\n"), part) {
			p.t.Errorf("it should fail with %q:\n%s", part, out)
		}
	}
	if diff := cmp.Diff(before, p.golden()); diff != "" {
		p.t.Errorf("a failed run changed the files (-before +after):\n%s", diff)
	}
}

func TestMissingGoldenFilesFailUntilUpdateWritesThem(t *testing.T) {
	p := newProject(t, widgetFile("revision: 1"))
	p.fails([]string{"testdata/case/objects.golden.yaml is missing", "kind: ConfigMap", "testdata/case/plan.golden.txt is missing", "go test -update"})
	p.passes("-update")
	p.passes("-test.count=20")
	if diff := cmp.Diff(`group config:
  + create  ConfigMap default/w (Ready)
group secret:
  + create  Secret default/w (Ready)
result: Ready
`, p.golden()["plan.golden.txt"]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMismatchShowsTheChangedLinesAmongTheirNeighbours(t *testing.T) {
	p := newProject(t, widgetFile("revision: 1"))
	p.passes("-update")
	p.write("owner.yaml", widgetFile("revision: 2"))
	p.fails([]string{`objects.golden.yaml differs. If that is right, run go test -update (-golden +got):
@@ line 2 @@
  # group: config
  apiVersion: v1
  data:
-   revision: "1"
+   revision: "2"
    year: "2030"
  kind: ConfigMap
`})
	p.passes("-update")
	p.write("plan.golden.txt", p.golden()["plan.golden.txt"]+"more\n")
	p.fails([]string{"@@ line 3 @@\n  group secret:\n    + create  Secret default/w (Ready)\n  result: Ready\n- more\n"})
}

func TestGoldenFilesOfAnotherOutcomeAreStale(t *testing.T) {
	p := newProject(t, widgetFile("revision: 1"))
	p.passes("-update")
	for spec, want := range map[string]string{
		"revision: 13": `Widget default/w: \x1b[31munlucky` + "\n",
		"revison: 1":   `owner.yaml: Widget default/w: unknown field "spec.revison"` + "\n",
	} {
		p.write("owner.yaml", widgetFile(spec))
		p.fails([]string{"objects.golden.yaml is stale", "plan.golden.txt is stale", "error.golden.txt is missing"})
		p.passes("-update")
		p.passes()
		if diff := cmp.Diff(map[string]string{"error.golden.txt": want}, p.golden()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		p.write("owner.yaml", widgetFile("revision: 1"))
		p.fails([]string{"error.golden.txt is stale"})
		p.passes("-update")
	}
}

func TestMisspeltMetadataIsNotDroppedFromAnOwner(t *testing.T) {
	p := newProject(t, strings.Replace(widgetFile(""), "  name:", "  lables: {a: b}\n  name:", 1))
	p.fails([]string{`unknown field "metadata.lables"`})
}

func TestGoldenFilesSurviveAWindowsCheckout(t *testing.T) {
	p := newProject(t, "\ufeff"+strings.ReplaceAll(widgetFile("revision: 1"), "\n", "\r\n"))
	p.passes("-update")
	for name, content := range p.golden() {
		p.write(name, "\ufeff"+strings.ReplaceAll(content, "\n", "\r\n"))
	}
	checkedOut := p.golden()
	p.passes()
	p.passes("-update")
	if !maps.Equal(checkedOut, p.golden()) {
		t.Error("-update rewrote files that were right")
	}
}

func TestRenderedObjectsServeAsTheExistingOnes(t *testing.T) {
	p := newProject(t, widgetFile("revision: 1"))
	p.passes("-update")
	p.write("existing.yaml", p.golden()["objects.golden.yaml"]+
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: old, labels: {formation/managed-by: widget}}}\n"+
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: strangers}}\n")
	p.write("owner.yaml", widgetFile("revision: 2"))
	p.passes("-update")
	if diff := cmp.Diff(`group config:
  ~ update  ConfigMap default/w (Ready)
      ~ data.revision: "1" -> "2"
group secret:
  = keep    Secret default/w (Ready)
no longer wanted:
  - prune   ConfigMap default/old
result: Ready
`, p.golden()["plan.golden.txt"]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCaseCanBeSavedFromACluster(t *testing.T) {
	w := sampleWidget()
	w.Namespace = cluster(t).Namespace(t)
	stop := cluster(t).Run(t, cluster(t).Config(), copier(), formation.Options{Namespace: w.Namespace, Clock: clocktesting.NewFakeClock(offline.Now())})
	await(t, create(t, w), "Ready", func() bool { return meta.IsStatusConditionTrue(w.Status.Conditions, "Ready") })
	stop()
	save := func(what string) string {
		out, err := cluster(t).Kubectl(t.Context(), "get", what, "-n", w.Namespace, "-o", "yaml", "--show-managed-fields").Output()
		expect.NoError(t, err)
		return string(out)
	}
	owner := save("widget/w")
	p := newProject(t, owner)
	p.write("existing.yaml", save("configmaps,secrets"))
	for owner, want := range map[string]string{
		owner: "group config:\n  = keep    ConfigMap NS/w (Ready)\ngroup secret:\n  = keep    Secret NS/w (Ready)\nresult: Ready\n",
		strings.Replace(owner, "\nmetadata:\n", "\nmetadata:\n  deletionTimestamp: 2030-01-01T00:00:00Z\n", 1): "no longer wanted:\n  - prune   ConfigMap NS/w\nresult: Ready\n",
	} {
		p.write("owner.yaml", owner)
		p.passes("-update")
		if diff := cmp.Diff(want, strings.ReplaceAll(p.golden()["plan.golden.txt"], w.Namespace, "NS")); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestGoldenFilesDoNotDependOnSecretValues(t *testing.T) {
	var all []map[string]string
	for _, value := range []string{"hunter2", "swordfish"} {
		p := newProject(t, widgetFile(""))
		p.write("existing.yaml", fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: source}, stringData: {changed: new-%[1]s, added: %[1]s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: w, labels: {formation/managed-by: widget}}, stringData: {changed: %[1]s, removed: %[1]s, password: %[1]s}}
`, value))
		p.passes("-update")
		all = append(all, p.golden())
	}
	if diff := cmp.Diff(all[0], all[1]); diff != "" {
		t.Errorf("(-one +other):\n%s", diff)
	}
	if want := `
      + data.added: "redacted"
      ~ data.changed: "redacted" -> "redacted"
      - data.removed: "redacted"
`; !strings.Contains(all[0]["plan.golden.txt"], want) {
		t.Errorf("the plan lacks %s\n%s", want, all[0]["plan.golden.txt"])
	}
}

func TestUpdateDoesNotPinAMistakeInTheCaseItself(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"owner.yaml", "a:\n\tb: 1\n", "owner.yaml: document 1: line 2: it is indented with a tab"},
		{"owner.yaml", "", "owner.yaml must hold one Widget of test.formation-sdk.io/v1"},
		{"owner.yaml", widgetFile("") + "---\n" + widgetFile(""), "other objects go in existing.yaml"},
		{"existing.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, date: {}}", `existing.yaml: document 1 (line 1): ConfigMap default/a: unknown field "date"`},
		{"existing.yml", "", "existing.yml is no part of a case"},
	} {
		p := newProject(t, widgetFile(""))
		p.write(c.file, c.content)
		p.fails([]string{c.want}, "-update")
	}
}

func TestOnlyCaseFoldersAreCasesAndThereMustBeOne(t *testing.T) {
	p := newProject(t, widgetFile(""))
	p.write("README.md", "why")
	expect.NoError(t, os.CopyFS(filepath.Join(p.dir, "testdata"), fstest.MapFS{"fuzz/a": {}, "_other/a": {}, ".hidden/a": {}, "file.yaml": {}}))
	p.passes("-update")
	if got := slices.Sorted(maps.Keys(p.golden())); !slices.Equal(got, []string{"objects.golden.yaml", "plan.golden.txt"}) {
		t.Errorf("the golden files are %v", got)
	}
	expect.NoError(t, os.Remove(p.path("owner.yaml")))
	p.fails([]string{"owner.yaml: no such file"})
	expect.NoError(t, os.RemoveAll(p.path("")))
	p.fails([]string{"testdata has no case"})
}
