package formationtest

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/specs"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/status"
)

// A rendering is what comes of one spec with no cluster.
type rendering struct {
	// spec is as it was given, and owner has its defaults.
	spec  map[string]any
	owner *unstructured.Unstructured
	// refusal is the CRD's or Validate's, and failure is Build's.
	refusal, failure error
	// awaitsInput is set if Build has failed for want of something in the cluster.
	awaitsInput bool
	built
}

func (r *rendering) works() bool { return r.refusal == nil && r.failure == nil }

func (e *explorer) render(spec map[string]any, now time.Time) *rendering {
	documents := e.documents(&unstructured.Unstructured{Object: spec})
	r := &rendering{spec: spec, owner: documents[0].Object}
	r.owner.SetGeneration(1)
	if r.refusal = e.api.Admit(e.ctx, documents, e.namespace()); r.refusal == nil {
		r.built = build(e.ctx, e.controller, r.owner, e.api.PlanOptions(now, append(documents, e.beside...)))
		r.failure = r.err
	}
	if verdict := (health.Error{}); errors.As(r.failure, &verdict) && verdict.Reason == status.ReasonInvalidSpec {
		r.refusal, r.failure = r.failure, nil
	}
	r.awaitsInput = r.failure != nil && r.opaque && strings.Contains(r.failure.Error(), "not found")
	return r
}

// namesAField reports whether a message tells a user what to change.
func (e *explorer) namesAField(message string) bool {
	for top, schema := range e.schema.Properties {
		for name := range schema.Properties {
			if top != "metadata" && top != "status" && regexp.MustCompile(`(^|[^\w.])`+regexp.QuoteMeta(top+"."+name)+`\b`).MatchString(message) {
				return true
			}
		}
	}
	return false
}

// judge returns what is wrong with one rendering, or nil.
func (e *explorer) judge(r *rendering) *problem {
	switch {
	case r.refusal != nil, r.awaitsInput:
	case r.failure != nil && strings.Contains(r.failure.Error(), "panic: "):
		return e.unlessIntended(problemf(panics, "%v", r.failure))
	case r.failure != nil && !e.namesAField(r.failure.Error()):
		return e.unlessIntended(problemf(neverWorks, "%v\nRefuse it in the CRD or in Validate, or have the error name the field.", r.failure))
	case r.failure == nil:
		return e.checkInvariants(r.owner, wantedIn(r.plan.Steps))
	}
	return nil //nolint:nilerr // a refusal that names its field is right
}

func wantedIn(steps []formation.PlannedStep) (objects []*unstructured.Unstructured) {
	for _, step := range steps {
		if step.Wanted != nil {
			objects = append(objects, step.Wanted)
		}
		objects = append(objects, wantedIn(step.Members)...)
	}
	return objects
}

// typed returns a copy, in its Go type if the scheme has that.
func (e *explorer) typed(u *unstructured.Unstructured) client.Object {
	empty, _ := e.api.Scheme.New(u.GroupVersionKind())
	if obj, ok := empty.(client.Object); ok && manifest.FromUnstructured(u.Object, obj) == nil {
		return obj
	}
	return u.DeepCopy()
}

func (e *explorer) checkInvariants(owner *unstructured.Unstructured, children []*unstructured.Unstructured) *problem {
	for i, invariant := range e.Invariants {
		objects := make([]client.Object, len(children))
		for j, child := range children {
			objects[j] = e.typed(child)
		}
		if err := invariant(e.typed(owner), objects); err != nil {
			return e.unlessIntended(problemf(violates, "Invariants[%d]: %v", i, err))
		}
	}
	return nil
}

// rerender compares a rendering with more of the same spec.
func (e *explorer) rerender(first *rendering, times int, now time.Time, cause string) *problem {
	for range times {
		again := e.render(first.spec, now)
		want, got := first.text, again.text
		if !now.Equal(offline.Now()) {
			want, got = first.children, again.children
		}
		if got != want {
			return e.unlessIntended(problemf(impure, "%s (-first +later):\n%s", cause, lineDiff(want, got)))
		}
	}
	return nil
}

// checkPure is the whole check of one spec, which is too slow for all.
func (e *explorer) checkPure(t *testing.T, r *rendering) (p *problem) {
	if p = cmp.Or(e.rerender(r, renders, offline.Now(), "the same owner gives different objects. "+impurities),
		e.rerender(r, 1, otherTime(r.plan), "it puts the view's time into its objects")); p == nil {
		synctest.Test(t, func(*testing.T) {
			p = e.rerender(r, 1, offline.Now(), "it reads the time from package time: ask the view")
		})
	}
	return p
}

// shrink drops each edit that the problem does not need.
func shrink(edits []specs.Edit, p *problem, check func([]specs.Edit) *problem) ([]specs.Edit, *problem) {
	for i := len(edits) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(edits), i, i+1)
		if again := check(fewer); again != nil && again.sort == p.sort {
			edits, p = fewer, again
		}
	}
	return edits, p
}

// maxFindings ends a round, since one bug often shows in many specs.
const maxFindings = 3

func (r *round) checkOffline(t *testing.T) {
	all := slices.Concat([]*variant{{nil, r.sample}}, r.singles, r.combinations)
	// One more rendering of each, on other clocks, picks out those to look at closely.
	suspects := map[*variant]*problem{}
	synctest.Test(t, func(*testing.T) {
		for _, v := range all {
			if v.refusal == nil {
				suspects[v] = r.rerender(v.rendering, 1, otherTime(v.plan), "it gives other objects after it has been called for other owners. Does it change a variable that they share?")
			}
		}
	})
	blamed := map[string][]string{} // the paths, by the sort of their problem
	for _, v := range all {
		p := cmp.Or(r.judge(v.rendering), suspects[v])
		isKnown := func(e specs.Edit) bool { return slices.Contains(blamed[p.sort], e.Path) }
		if p == nil || slices.ContainsFunc(v.edits, isKnown) || slices.Contains(blamed[p.sort], "") || len(blamed[p.sort]) >= maxFindings {
			continue
		}
		check := func(edits []specs.Edit) *problem {
			if p.sort == impure {
				return r.checkPure(t, r.with(edits...).rendering)
			}
			return r.judge(r.with(edits...).rendering)
		}
		edits, p := shrink(v.edits, cmp.Or(check(v.edits), p), check)
		r.report(t, p, exploredCase{Check: checkSpec, First: r.base, Second: specs.Apply(r.base, edits...)})
		if len(edits) == 0 {
			edits = []specs.Edit{{}}
		}
		blamed[p.sort] = append(blamed[p.sort], edits[0].Path)
	}
	if !t.Failed() {
		r.checkFields(t)
	}
}
