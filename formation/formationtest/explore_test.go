package formationtest_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// A flaw makes an exploration of Widgets fail with a message that has all of want. With no want it passes.
type flaw struct {
	want []string
	// more is what the formation has beside a ConfigMap with the spec.
	more      func(testapi.WidgetSpec) (formation.Resource, error)
	adjust    func(*formationtest.Exploration)
	onCluster bool
	// ignoresSize leaves that field out of the ConfigMap, and rule is a CEL rule for spec.revision.
	ignoresSize bool
	rule        string
	// checksum adds a child whose name and content are made from the namespace.
	checksum bool
}

func atRevision(n int, then func() (formation.Resource, error)) func(testapi.WidgetSpec) (formation.Resource, error) {
	return func(spec testapi.WidgetSpec) (formation.Resource, error) {
		if spec.Revision != n {
			return configMap("other", "a"), nil
		}
		return then()
	}
}

func flaws() map[string]flaw {
	panics := atRevision(2, func() (formation.Resource, error) { panic("two") })
	return map[string]flaw{
		"none":     {onCluster: true},
		"checksum": {onCluster: true, checksum: true},
		"panics":   {more: panics, want: []string{"Build panics", "panic: two", "+   revision: 2", "-formation.seed=1"}},
		"panics-for-two-fields": {
			want: []string{"(-first +second):\n@@ line 2 @@\nkind: Widget\nmetadata:\nname: w\n+ spec:\n+ revision: 3\n+ size: "},
			more: func(spec testapi.WidgetSpec) (formation.Resource, error) {
				if spec.Revision == 3 && spec.Size != nil {
					panic("both")
				}
				return configMap("other", "a"), nil
			},
		},
		"intended": {more: panics, adjust: func(x *formationtest.Exploration) { x.Intended = []string{"panic: two"} }},
		"pinned":   {more: panics, adjust: func(x *formationtest.Exploration) { x.Pin = map[string]any{"spec.revision": 7} }},
		"suggested": {
			more: atRevision(77, func() (formation.Resource, error) { panic("rare") }), want: []string{"panic: rare"},
			adjust: func(x *formationtest.Exploration) { x.Suggest = map[string][]any{"spec.revision": {1, 77}} },
		},
		"refused-by-cel": {more: panics, rule: "self != 2"},
		"random": {
			more: atRevision(2, func() (formation.Resource, error) { return configMap("other", rand.Text()), nil }),
			want: []string{"Build is not pure", "+ revision: 2"},
		},
		"dead-field":   {ignoresSize: true, want: []string{"a field changes nothing: spec.size"}},
		"never-works":  {more: atRevision(2, func() (formation.Resource, error) { return configMap("Two!", "a"), nil }), want: []string{"can never work", "Two!"}},
		"says-why-not": {more: atRevision(2, func() (formation.Resource, error) { return nil, errors.New("spec.revision: not two") })},
		"invariant": {
			want: []string{"Invariants[0]: revision 2 has 2 children"},
			adjust: func(x *formationtest.Exploration) {
				x.Invariants = append(x.Invariants, func(owner client.Object, children []client.Object) error {
					if revision := owner.(*testapi.Widget).Spec.Revision; revision == len(children) {
						return fmt.Errorf("revision %d has %d children", revision, len(children))
					}
					return nil
				})
			},
		},
		"unsatisfiable": {rule: "self == 4711", want: []string{"spec.revision: no value that Explore has tried is valid"}},
		"unknown-path": {
			adjust: func(x *formationtest.Exploration) { x.Skip = []string{"spec.revison"} }, want: []string{`"spec.revison" is no field`, "spec.revision"},
		},
		"all-skipped": {adjust: func(x *formationtest.Exploration) { x.Skip = []string{"spec"} }, want: []string{"has tried nothing"}},
		"leaks": {
			onCluster: true, want: []string{"a child leaks", "ConfigMap NAMESPACE/kept", "+ revision: 2"},
			more: atRevision(2, func() (formation.Resource, error) {
				return configMap("kept", "a").WithPolicy(formation.Policy{OnRemoval: formation.Retain}), nil
			}),
		},
		"differs": {
			onCluster: true, want: []string{"the end state differs from a first install", "ConfigMap NAMESPACE/once: data.key"},
			more: func(spec testapi.WidgetSpec) (formation.Resource, error) {
				return configMap("once", fmt.Sprint(spec.Revision)).WithPolicy(formation.Policy{OnChange: formation.CreateOnly}), nil
			},
		},
		"loses": {
			onCluster: true, want: []string{"data is lost", "Secret NAMESPACE/password-"},
			more: func(spec testapi.WidgetSpec) (formation.Resource, error) {
				return builders.Secret(fmt.Sprint("password-", spec.Revision*spec.Revision)).WithGenerated("password", 16), nil
			},
		},
	}
}

const mendedVariable = "FORMATIONTEST_MENDED"

func observedExplore(t *testing.T) {
	crd, err := testapi.CRDs.ReadFile("test.formation-sdk.io_widgets.yaml")
	expect.NoError(t, err)
	optionsWith := func(crd []byte) formationtest.Options {
		return formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{fstest.MapFS{"crd.yaml": {Data: crd}}}}
	}
	cluster := formationtest.Shared(optionsWith(crd))
	for name, f := range flaws() {
		if f.more == nil || os.Getenv(mendedVariable) != "" {
			f.more = func(testapi.WidgetSpec) (formation.Resource, error) { return configMap("other", "a"), nil }
		}
		t.Run(name, func(t *testing.T) {
			x := formationtest.Exploration{Options: optionsWith(crd), Sample: []client.Object{sampleWidget()}, Controller: widgets{
				Name: name, Owns: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}},
				Build: func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
					more, err := f.more(w.Spec)
					text := fmt.Sprint(w.Spec.Revision, w.Spec.Port)
					if !f.ignoresSize {
						text += fmt.Sprint(w.Spec.Size)
					}
					if sum := fmt.Sprintf("%.4x", sha256.Sum256([]byte(w.Namespace))); f.checksum {
						text, more = text+sum, configMap("sum-"+sum, "a")
					}
					return formation.New(configMap("spec", text), more), err
				},
			}}
			if field := "revision:\n                type: integer\n"; f.rule != "" {
				x.Options = optionsWith(bytes.Replace(crd, []byte(field), fmt.Appendf(nil, "%s                x-kubernetes-validations: [{rule: %q}]\n", field, f.rule), 1))
			}
			if f.onCluster {
				x.Cluster, x.Skip = cluster, []string{"spec.port", "spec.size"}
			}
			if f.adjust != nil {
				f.adjust(&x)
			}
			formationtest.Explore(t, x)
		})
	}
}

// saidBy returns the output of one observed subtest and of those in it, with no indentation and single spaces.
func saidBy(out, test string) (said string) {
	for _, part := range regexp.MustCompile(`=== (?:RUN|NAME|CONT) +`+test+`(?:/.*)?\n((?: .*\n)*)`).FindAllStringSubmatch(out, -1) {
		said += part[1]
	}
	return regexp.MustCompile(`(?m)^ `).ReplaceAllString(squeezed(said), "")
}

func squeezed(text string) string { return regexp.MustCompile(` +`).ReplaceAllString(text, " ") }

func TestExploreNamesEachFlaw(t *testing.T) {
	expect.FullRun(t, "its process starts a cluster")
	t.Parallel()
	out, _ := observe(t, t.TempDir(), "Explore")
	for name, f := range flaws() {
		said := saidBy(out, "Explore/"+name)
		for i := range f.want {
			f.want[i] = squeezed(f.want[i])
		}
		if passed := strings.Contains(out, "--- PASS: Explore/"+name+" "); passed != (f.want == nil) || !harness.ContainsAll(said, f.want...) {
			t.Errorf("%s should say %q, and says:\n%s", name, f.want, said)
		}
	}
	if said := saidBy(out, "Explore/none"); !strings.Contains(said, "have changed 2 of the schema's 4 fields (2 are pinned or skipped); on the cluster, ") {
		t.Errorf("it should say what it has changed, and says:\n%s", said)
	}
}

func TestExploreRepeatsByItsSeed(t *testing.T) {
	t.Parallel()
	run := func(seed string) string {
		out, _ := observe(t, t.TempDir(), "Explore/panics-for-two-fields", "-formation.seed="+seed)
		return regexp.MustCompile(`[0-9.]+m?s\b|goroutine.*|0x\w+`).ReplaceAllString(out, "")
	}
	expect.Equal(t, "the second run", run("7"), run("7"))
	if out := run("8"); !strings.Contains(out, "-formation.seed=8") {
		t.Errorf("it should name its seed:\n%s", out)
	}
}

func TestSavedFindingFailsUntilItIsMended(t *testing.T) {
	dir := t.TempDir()
	observe(t, dir, "Explore/^panics$", "-update")
	saved, err := filepath.Glob(filepath.Join(dir, "testdata", "_explored", "panics", "*.yaml"))
	expect.NoError(t, err)
	expect.Equal(t, "saved cases", len(saved), 1)

	replay := "Explore/^panics$/yaml"
	if out, passed := observe(t, dir, replay); passed || !harness.ContainsAll(out, filepath.Base(saved[0]), "panic: two") {
		t.Errorf("the case should fail:\n%s", out)
	}
	t.Setenv(mendedVariable, "true")
	if out, passed := observe(t, dir, replay); !passed || !strings.Contains(out, "--- PASS: Explore/panics/"+filepath.Base(saved[0])) {
		t.Errorf("the case should pass:\n%s", out)
	}
	expect.NoError(t, os.WriteFile(saved[0], []byte("check: spec\nfrist: {}\n"), 0o666))
	if out, passed := observe(t, dir, replay); passed || !harness.ContainsAll(out, filepath.Base(saved[0]), `"frist"`) {
		t.Errorf("a misspelt field should be named:\n%s", out)
	}
}
