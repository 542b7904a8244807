package formationtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/formation-sdk/formation/formation/internal/specs"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/offline"
)

// An explorer is an Exploration that has been checked.
type explorer struct {
	Exploration
	*subject
	ctx    context.Context
	schema apiextensionsv1.JSONSchemaProps
	goType reflect.Type
	// beside are the sample's other objects, with their defaults.
	beside []input.Document
}

func newExplorer(t *testing.T, x Exploration) *explorer {
	t.Helper()
	e := &explorer{Exploration: x, subject: newSubject(t, x.Options, x.Controller, x.Sample), ctx: t.Context()}
	e.Dir = cmp.Or(x.Dir, filepath.Join("testdata", "_explored", x.Controller.ControllerName()))
	kind := e.owner.GroupVersionKind()
	var found bool
	if e.schema, found = e.api.Schema(kind); !found {
		t.Fatalf("Exploration.Options.CRDs has no schema for %s of %s", kind.Kind, kind.GroupVersion())
	}
	if empty, err := e.api.Scheme.New(kind); err == nil {
		e.goType = reflect.TypeOf(empty)
	}
	if slices.Contains(x.Intended, "") {
		t.Fatal("Exploration.Intended has an empty text, which would hide every finding")
	}
	e.owner.SetGeneration(0) // findings show the owner as a user would write it
	e.beside = e.documents(e.others...)
	must(t, e.api.Admit(t.Context(), e.beside, e.namespace()))
	return e
}

// A round is the work of one seed.
type round struct {
	*explorer
	seed uint64
	rand *rand.Rand
	// base is the sample with the pins, and sample what comes of it.
	base   map[string]any
	sample *rendering
	fields []specs.Field
	// skipped counts the fields that the author has pinned or skipped.
	skipped int

	prepare func()
	// singles has a spec for each edit, and combinations some with several.
	singles, combinations []*variant
	changed               sets.Set[string]

	changedOnCluster sets.Set[string]
	trials           int
}

// A variant is the base with some edits.
type variant struct {
	edits []specs.Edit
	*rendering
}

func (e *explorer) newRound(t *testing.T, seed uint64) *round {
	t.Helper()
	r := &round{explorer: e, seed: seed, rand: seeded(seed, 0), base: e.owner.Object, changed: sets.New[string](), changedOnCluster: sets.New[string]()}
	source := specs.Source{Schema: e.schema, GoType: e.goType, Sample: r.base, Rand: seeded(seed, 1)}
	for _, path := range slices.Sorted(maps.Keys(e.Pin)) {
		r.base = specs.Apply(r.base, fieldAt(t, "Pin", source.Fields(), path).To(asJSON(t, path, e.Pin[path])))
	}
	r.sample = e.render(r.base, offline.Now())
	if why := cmp.Or(r.sample.refusal, r.sample.failure); why != nil && !r.sample.awaitsInput {
		t.Fatalf("the sample, with any pins, must be one that works: %v", why)
	}
	source.Sample = r.base
	for _, step := range r.sample.plan.Steps {
		if step.Wanted != nil {
			source.ClaimTemplates = append(source.ClaimTemplates, manifest.Object(step.Wanted.Object).ClaimTemplates()...)
		}
	}
	r.chooseFields(t, source.Fields())
	r.prepare = sync.OnceFunc(r.vary)
	return r
}

func fieldAt(t *testing.T, option string, fields []specs.Field, path string) specs.Field {
	t.Helper()
	var near []string
	for _, f := range fields {
		if f.Path == path {
			return f
		}
		if parent := path[:strings.LastIndexByte(path, '.')+1]; strings.HasPrefix(f.Path, parent) && !strings.Contains(f.Path[len(parent):], ".") {
			near = append(near, f.Path)
		}
	}
	t.Fatalf("Exploration.%s: %q is no field that Explore varies (beside it are: %s)", option, path, cmp.Or(strings.Join(near, ", "), "none"))
	return specs.Field{}
}

func asJSON(t *testing.T, path string, value any) (decoded any) {
	t.Helper()
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		t.Fatalf("the value for %s: %v", path, err)
	}
	return decoded
}

func (r *round) chooseFields(t *testing.T, all []specs.Field) {
	t.Helper()
	for _, path := range r.Skip {
		if !slices.ContainsFunc(all, func(f specs.Field) bool { return specs.Within(f.Path, path) }) {
			fieldAt(t, "Skip", all, path)
		}
	}
	for path := range r.Suggest {
		fieldAt(t, "Suggest", all, path)
	}
	fixed := slices.AppendSeq(slices.Clone(r.Skip), maps.Keys(r.Pin))
	for _, f := range all {
		if slices.ContainsFunc(fixed, func(path string) bool { return specs.Within(f.Path, path) }) {
			r.skipped++
			continue
		}
		if values, ok := r.Suggest[f.Path]; ok {
			f.Edits = nil
			for _, value := range values {
				f.Edits = append(f.Edits, f.To(asJSON(t, f.Path, value)))
			}
		}
		// Removing or replacing a struct would take along what is fixed in it.
		if slices.ContainsFunc(fixed, func(path string) bool { return specs.Within(path, f.Path) && hasField(r.base, path) }) {
			f.Edits = nil
		}
		r.fields = append(r.fields, f)
	}
}

func hasField(spec map[string]any, path string) bool {
	outside, _, _ := strings.Cut(path, "[]")
	return manifest.Object(spec).Get(manifest.Fields(strings.Split(outside, ".")...)) != nil
}

func (r *round) with(edits ...specs.Edit) *variant {
	return &variant{edits, r.render(specs.Apply(r.base, edits...), offline.Now())}
}

// differsFromSample is false for an edit that sets what the sample has, or its default.
func (r *round) differsFromSample(v *variant) bool {
	return v.refusal != nil || !reflect.DeepEqual(v.owner.Object, r.sample.owner.Object)
}

const (
	// specsWithSeveralEdits is how many are tried in a round, with up to maxEdits each.
	specsWithSeveralEdits, maxEdits = 200, 6
)

func (r *round) vary() {
	for _, f := range append(slices.Clone(r.fields), specs.Name()) {
		for _, edit := range f.Edits {
			r.singles = append(r.singles, r.with(edit))
		}
	}
	var edits []specs.Edit
	for _, v := range r.singles {
		if r.note(v); v.works() && r.differsFromSample(v) {
			edits = append(edits, v.edits...)
		}
	}
	seen := sets.New[string]()
	for range min(len(edits)*len(edits), specsWithSeveralEdits) {
		var chosen []specs.Edit
		for range 2 + r.rand.IntN(maxEdits-1) {
			if edit := edits[r.rand.IntN(len(edits))]; !slices.ContainsFunc(chosen, edit.Excludes) {
				chosen = append(chosen, edit)
			}
		}
		if key := fmt.Sprint(specs.Apply(r.base, chosen...)); len(chosen) > 1 && !seen.Has(key) {
			seen.Insert(key)
			r.combinations = append(r.combinations, r.with(chosen...))
		}
	}
}

// note counts the fields that a valid spec has changed, with the structs around them.
func (r *round) note(v *variant) {
	if v.refusal != nil || !r.differsFromSample(v) {
		return
	}
	for _, f := range r.fields {
		changes := func(e specs.Edit) bool {
			return specs.Within(e.Path, f.Path) && (e.Value != nil || hasField(r.base, e.Path))
		}
		if slices.ContainsFunc(v.edits, changes) {
			r.changed.Insert(f.Path)
		}
	}
}

func (r *round) coverage() string {
	valid := 0
	for _, v := range slices.Concat(r.singles, r.combinations) {
		if v.refusal == nil {
			valid++
		}
	}
	text := fmt.Sprintf("%d valid specs have changed %d of the schema's %d fields", valid, r.changed.Len(), len(r.fields)+r.skipped)
	if r.skipped > 0 {
		text += fmt.Sprintf(" (%d are pinned or skipped)", r.skipped)
	}
	return text + fmt.Sprintf("; on the cluster, %d changes of spec have covered %d of them", r.trials, r.changedOnCluster.Len())
}
