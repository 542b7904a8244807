package formationtest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/specs"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/offline"
)

// CheckUpgrade says what an upgrade to today's code would do to the owners of an earlier release. Dir is a copy of that
// release's cases for [Golden], which -update leaves alone. It needs no cluster.
//
// It fails for each workload whose pods would restart or be deleted, each Job that would run, and each owner that
// would stall, unless accepted names it as the failure does, such as "Deployment default/shop-web". It also
// fails for a name in accepted that nothing would disturb. It cannot see a change to a Secret's values or to the
// list in Policy.RollOn, which golden files do not hold.
func CheckUpgrade(t *testing.T, dir string, controller formation.Controller, opts Options, accepted ...string) {
	t.Helper()
	api, err := opts.api()
	must(t, err)
	cases, err := caseNames(dir)
	must(t, err)
	needed, compared := sets.New[string](), 0
	for _, name := range cases {
		found, hasObjects, err := disturbancesIn(t, api, controller, filepath.Join(dir, name))
		if err != nil {
			t.Error(err)
		} else if hasObjects {
			compared++
		}
		for _, object := range slices.Sorted(maps.Keys(found)) {
			if needed.Insert(object); !slices.Contains(accepted, object) {
				t.Errorf("%s: %s: %s\nIf that is right, add %q to the arguments of CheckUpgrade.", filepath.Join(dir, name), object, found[object], object)
			}
		}
	}
	if compared == 0 {
		t.Errorf("%s has no case with an %s, so nothing was compared", dir, objectsFile)
	}
	for _, object := range sets.List(sets.New(accepted...).Difference(needed)) {
		t.Errorf("the upgrade does not disturb %q: take it out of the arguments of CheckUpgrade", object)
	}
}

// disturbancesIn returns what would happen, by the object's name. A case that the earlier release refused has no objects.
func disturbancesIn(t *testing.T, api *offline.API, controller formation.Controller, dir string) (found map[string]string, hasObjects bool, _ error) {
	documents, err := input.ReadFile(filepath.Join(dir, objectsFile))
	if _, wasRefused := os.Stat(filepath.Join(dir, errorFile)); errors.Is(err, fs.ErrNotExist) && wasRefused == nil {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	today, err := planCase(t, api, controller, dir)
	if err != nil {
		return nil, false, err
	}
	if today.refusal != nil {
		return map[string]string{offline.Describe(today.owner): "it would stall: " + today.refusal.Error()}, true, nil //nolint:nilerr // a refusal is an outcome
	}
	earlier := map[string]*unstructured.Unstructured{}
	for _, d := range documents {
		earlier[nameAmong(earlier, d.Object)] = d.Object
	}
	return disturbances(earlier, today.plan), true, nil
}

// nameAmong numbers the members of a Set, whose names the API server makes up.
func nameAmong[V any](others map[string]V, obj *unstructured.Unstructured) string {
	if obj.GetName() != "" {
		return offline.Describe(obj)
	}
	for i := 1; ; i++ {
		name := fmt.Sprintf("%s %s/%s#%d", obj.GetKind(), obj.GetNamespace(), obj.GetGenerateName(), i)
		if _, taken := others[name]; !taken {
			return name
		}
	}
}

func disturbances(earlier map[string]*unstructured.Unstructured, plan formation.Plan) map[string]string {
	found, steps := map[string]string{}, map[string]formation.PlannedStep{}
	for _, step := range plan.Steps {
		for _, step := range append([]formation.PlannedStep{step}, step.Members...) {
			if step.Wanted != nil {
				steps[nameAmong(steps, step.Wanted)] = step
			}
		}
	}
	changes := func(name string) []managed.Change {
		step, isWanted := steps[name]
		if !isWanted || earlier[name] == nil || step.Policy.OnChange == formation.CreateOnly || step.Policy.OnChange == formation.Once {
			return nil
		}
		skipped := []manifest.Path{manifest.Annotation(formation.HashKey)}
		for _, text := range step.Policy.Ignore {
			path, _ := manifest.ParsePath(text) // the plan has checked it
			skipped = append(skipped, path)
		}
		return managed.Between(manifest.Object(earlier[name].Object).Without(skipped), manifest.Object(step.Wanted.Object).Without(skipped))
	}
	for name, step := range steps {
		if why := whyRestarted(step, changes(name), changes); why != "" && earlier[name] != nil {
			found[name] = why
		} else if step.Kind == kinds.Job && earlier[name] == nil {
			found[name] = "it is new, and would run"
		}
	}
	for name, obj := range earlier {
		kind := obj.GroupVersionKind().GroupKind()
		if _, isWanted := steps[name]; !isWanted && keepsPods(kind) {
			found[name] = "it is no longer wanted, and its pods would be deleted"
		}
	}
	return found
}

func keepsPods(kind schema.GroupKind) bool {
	return kind == kinds.Pod || kinds.MakesPods(kind) && kind != kinds.Job && kind.Kind != "CronJob"
}

// growsClaims reports whether a change only makes claim templates larger.
func growsClaims(change managed.Change) bool {
	sizePath := manifest.Fields("spec", "resources", "requests", "storage")
	isLarger := func(from, to any) bool {
		before, beforeErr := manifest.ParseQuantity(fmt.Sprint(from))
		after, afterErr := manifest.ParseQuantity(fmt.Sprint(to))
		return beforeErr == nil && afterErr == nil && after.Cmp(before) >= 0
	}
	before, _ := change.From.([]any)
	after, _ := change.To.([]any)
	return change.Path.String() == "spec.volumeClaimTemplates" && slices.EqualFunc(before, after, func(a, b any) bool {
		from, _ := a.(map[string]any)
		to, _ := b.(map[string]any)
		rest := []manifest.Path{sizePath}
		return isLarger(manifest.Object(from).Get(sizePath), manifest.Object(to).Get(sizePath)) && manifest.Object(from).Without(rest).Hash() == manifest.Object(to).Without(rest).Hash()
	})
}

// whyRestarted returns "" if the changes leave the step's pods alone.
func whyRestarted(step formation.PlannedStep, own []managed.Change, changesOf func(name string) []managed.Change) string {
	effect := "its pods would restart"
	if step.Kind == kinds.Job {
		effect = "it would run again"
	}
	isReplaced := step.Policy.OnChange == formation.Replace && len(step.Policy.Immutable) == 0
	var paths []string
	for _, change := range own {
		path := change.Path.String()
		isImmutable := slices.ContainsFunc(step.Policy.Immutable, func(immutable string) bool { return specs.Within(path, immutable) })
		isGrowth := step.Policy.GrowClaims && growsClaims(change)
		switch {
		case isImmutable && !isGrowth && step.Policy.OnChange != formation.Replace:
			return "the owner would stall, as " + path + " cannot change in place"
		case !keepsPods(step.Kind) && step.Kind != kinds.Job:
		case isReplaced, isImmutable && !isGrowth, specs.Within(path, "spec.template"), step.Kind == kinds.Pod && specs.Within(path, "spec"):
			paths = append(paths, path)
		}
	}
	if paths != nil {
		return effect + ", as this changes: " + strings.Join(paths, ", ")
	}
	for kind, names := range map[string][]string{"ConfigMap": step.Policy.RollOn.ConfigMaps, "Secret": step.Policy.RollOn.Secrets} {
		for _, name := range names {
			source := kind + " " + step.Wanted.GetNamespace() + "/" + name
			if slices.ContainsFunc(changesOf(source), func(c managed.Change) bool { return strings.HasSuffix(strings.ToLower(c.Path[0].Name), "data") }) {
				return fmt.Sprintf("%s, as the content of %s changes", effect, source)
			}
		}
	}
	return ""
}
