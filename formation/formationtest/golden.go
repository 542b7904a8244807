package formationtest

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/scripted"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/internal/show"
)

// The files of a case. Users keep them, so none may be renamed.
const (
	ownerFile    = "owner.yaml"
	existingFile = "existing.yaml"
	outsideFile  = "outside.yaml"
	objectsFile  = "objects.golden.yaml"
	planFile     = "plan.golden.txt"
	errorFile    = "error.golden.txt"
)

// A flag has to exist before the tests start, and only test binaries should have this one.
func init() {
	if testing.Testing() && flag.Lookup("update") == nil {
		flag.Bool("update", false, "rewrite the golden files")
	}
}

func updating() bool {
	update := flag.Lookup("update")
	return update != nil && update.Value.String() == "true"
}

// Golden compares what the controller renders and plans with the files in dir. It needs no
// cluster, and of the options it uses only AddToScheme and CRDs. Each folder in dir is a case,
// which runs as a subtest. The folder "fuzz", and those that start with "_" or ".", are
// passed over. A dir with no case fails the test. You write a case's inputs:
//
//	owner.yaml           one owner in any served version, which gets its CRD's defaults and validation
//	existing.yaml        optionally, the objects that exist: children, what Build reads, and for
//	                     Validate the owner as it was before
//	outside.yaml         optionally, what tasks and external resources would report, the runs
//	                     that schedules have had, and the CRDs that are not installed
//
// "go test -update" writes the expected results, and removes those that no longer apply:
//
//	objects.golden.yaml  the objects that the owner should have
//	plan.golden.txt      what the next pass would do
//	error.golden.txt     in place of those two: why the CRD or Validate refuses the owner, or Build fails
//
// Without -update, a case fails if one of these differs, is missing or is left over. Line
// ends and a byte-order mark are ignored. With or without -update, a case fails if an input
// cannot be read, or if its folder has any other file but *.md and dot files.
//
// With no existing.yaml the owner counts as new, and loses its UID and status. The time is
// always 2030-01-01T00:00:00Z, the values of Secrets are replaced by placeholders, and no
// task, member hook, function of an external resource, or Converged or Reconcile hook is called.
//
// This package defines the flag -update. A test that wants it too calls [flag.Lookup], as
// defining it again would panic.
func Golden(t *testing.T, dir string, controller formation.Controller, opts Options) {
	t.Helper()
	api, err := opts.api()
	if err != nil {
		t.Fatal(err)
	}
	cases, err := caseNames(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range cases {
		t.Run(name, func(t *testing.T) {
			t.Helper()
			for _, err := range goldenCase(t, api, controller, filepath.Join(dir, name)) {
				t.Error(err)
			}
		})
	}
}

func caseNames(dir string) (names []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() || name == "fuzz" || strings.ContainsAny(name[:1], "_.") {
			continue
		}
		names = append(names, name)
	}
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s has no case: make a folder in it with an %s", dir, ownerFile)
	}
	return names, err
}

func goldenCase(t *testing.T, api *offline.API, controller formation.Controller, dir string) (errs []error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return []error{err}
	}
	for _, entry := range entries {
		name := entry.Name()
		if !slices.Contains([]string{ownerFile, existingFile, outsideFile, objectsFile, planFile, errorFile}, name) && name[0] != '.' && filepath.Ext(name) != ".md" {
			errs = append(errs, fmt.Errorf("%s is no part of a case, which reads %s, %s and %s: remove or rename it", filepath.Join(dir, name), ownerFile, existingFile, outsideFile))
		}
	}
	got, err := outcome(t, api, controller, dir)
	if err != nil {
		errs = append(errs, err)
	}
	if errs != nil {
		return errs
	}
	for _, name := range [...]string{objectsFile, planFile, errorFile} {
		content, wanted := got[name]
		if err := compareGolden(filepath.Join(dir, name), content, wanted); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

// A plannedCase has a plan, or why the CRD, Validate or Build refuses its owner.
type plannedCase struct {
	owner   *unstructured.Unstructured
	plan    formation.Plan
	refusal error
}

// planCase returns an error for a mistake in the case itself, which -update must not pin as if it were the point.
func planCase(t *testing.T, api *offline.API, controller formation.Controller, dir string) (plannedCase, error) {
	kind, err := api.Learn(controller)
	if err != nil {
		return plannedCase{}, err
	}
	owners, err := input.ReadFile(filepath.Join(dir, ownerFile))
	if err != nil {
		return plannedCase{}, err
	}
	if len(owners) != 1 || owners[0].Object.GroupVersionKind().GroupKind() != kind.GroupKind() {
		return plannedCase{}, fmt.Errorf("%s must hold one %s of %s and nothing else: other objects go in %s", filepath.Join(dir, ownerFile), kind.Kind, kind.GroupVersion(), existingFile)
	}
	owner := owners[0].Object
	existing, err := input.ReadFile(filepath.Join(dir, existingFile))
	if errors.Is(err, fs.ErrNotExist) {
		offline.AsNew(owner) // its UID and status would speak of children that the case lacks
	} else if err != nil {
		return plannedCase{}, err
	}

	owners[0].Place = ownerFile // no line, which a comment above would change
	refusal := api.Admit(t.Context(), owners, metav1.NamespaceDefault)
	if err := api.Admit(t.Context(), existing, cmp.Or(owner.GetNamespace(), metav1.NamespaceDefault)); err != nil {
		return plannedCase{}, err
	}
	isStored := func(d input.Document) bool {
		return d.Object.GroupVersionKind() == kind && client.ObjectKeyFromObject(d.Object) == client.ObjectKeyFromObject(owner)
	}
	var stored client.Object
	if i := slices.IndexFunc(existing, isStored); i >= 0 {
		stored = existing[i].Object
	}
	opts := api.PlanOptions(offline.Now(), append(existing, owners[0]))
	opts.Stored = stored
	_, others, _ := controller.Kinds(api.Scheme) // Learn has had its error
	outside, err := readOutside(filepath.Join(dir, outsideFile), others)
	if err != nil {
		return plannedCase{}, err
	}
	opts.Mapper = withoutKinds{opts.Mapper, outside.AbsentKinds}
	var plan formation.Plan
	if refusal == nil {
		plan, refusal = controller.Plan(scripted.Into(t.Context(), outside.Script), owner, opts)
	}
	if errors.Is(refusal, scripted.ErrMistake) {
		return plannedCase{}, fmt.Errorf("%s: %w", filepath.Join(dir, outsideFile), refusal)
	}
	return plannedCase{owner, plan, refusal}, nil
}

// outcome returns the content of the case's golden files.
func outcome(t *testing.T, api *offline.API, controller formation.Controller, dir string) (map[string]string, error) {
	c, err := planCase(t, api, controller, dir)
	if err != nil {
		return nil, err
	}
	if c.refusal != nil {
		return map[string]string{errorFile: show.Error(c.refusal)}, nil //nolint:nilerr // a refusal is an outcome
	}
	objects, err := show.Objects(c.plan)
	return map[string]string{objectsFile: objects, planFile: show.Summary(c.plan)}, err
}

func compareGolden(path, got string, wanted bool) error {
	stored, err := os.ReadFile(path)
	exists := !errors.Is(err, fs.ErrNotExist)
	if exists && err == nil {
		stored, err = input.Text(stored) // a checkout or an editor may have changed line ends and encoding
	}
	switch {
	case !exists && !wanted, exists && wanted && err == nil && strings.TrimRight(string(stored), "\n") == strings.TrimRight(got, "\n"):
		return nil
	case updating() && wanted:
		return os.WriteFile(path, []byte(got), 0o644)
	case updating():
		return os.Remove(path)
	case !wanted:
		return fmt.Errorf("%s is stale: the case has another outcome now. If that is right, run go test -update", path)
	case !exists:
		return fmt.Errorf("%s is missing. If this is right, run go test -update:\n%s", path, got)
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	}
	return fmt.Errorf("%s differs. If that is right, run go test -update (-golden +got):\n%s", path, lineDiff(string(stored), got))
}

// ReadFile returns the objects in a YAML or JSON file, in their order there, each as an
// *unstructured.Unstructured. The file may hold several documents, and a List is replaced by
// its items. The objects get no defaults, and are not checked against a schema. A file that
// cannot be read or parsed ends the test.
func ReadFile(t testing.TB, path string) []client.Object {
	t.Helper()
	documents, err := input.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	objs := make([]client.Object, len(documents))
	for i, d := range documents {
		objs[i] = d.Object
	}
	return objs
}
