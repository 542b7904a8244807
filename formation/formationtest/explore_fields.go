package formationtest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/specs"
	"github.com/formation-sdk/formation/internal/manifest"
)

// checkFields looks for those that it cannot change, and those that change nothing.
func (r *round) checkFields(t *testing.T) {
	isOpaque := slices.ContainsFunc(r.singles, func(v *variant) bool { return v.opaque })
	var unseen, dead []string
	for _, f := range r.fields {
		if slices.ContainsFunc(dead, func(outer string) bool { return specs.Within(f.Path, outer) }) {
			continue
		}
		pair, refusal := r.compareValues(f, isOpaque)
		switch {
		case refusal != nil && !f.IsKubernetes:
			dead = append(dead, f.Path)
			t.Errorf("%s: no value that Explore has tried is valid, so name it in Suggest, Pin or Skip. The last refusal: %v", f.Path, refusal)
		case !f.IsKubernetes && !f.HasFields && !r.changed.Has(f.Path) && !slices.ContainsFunc(f.Edits, func(e specs.Edit) bool { return e.Value != nil }):
			t.Errorf("%s: Explore can make up no value for it, so name it in Suggest, Pin or Skip", f.Path)
		case pair[0] == nil:
			r.checkZero(t, f)
		case isOpaque:
			unseen = append(unseen, f.Path)
		default:
			dead = append(dead, f.Path)
			if p := r.unlessIntended(problemf(ineffective, "%s: these two specs give the same objects, and so does every other value. If only a Status or a Health hook reads it, name it in Skip", f.Path)); p != nil {
				r.report(t, p, exploredCase{Check: checkEffect, First: pair[0].spec, Second: pair[1].spec})
			}
		}
	}
	if len(unseen) > 0 {
		t.Logf("These fields change no plan of a new owner. They may matter to a task, a hook, a Set, Finalize or what Build reads: %s", strings.Join(unseen, ", "))
	}
	if r.changed.Len() == 0 && len(r.fields) > 0 && !t.Failed() || len(r.fields) == 0 && r.skipped > 0 {
		t.Error("Explore has changed no field, and so has tried nothing: give it values in Suggest, or skip fewer fields")
	}
}

// compareValues returns two specs that differ in the field if all its values give the same objects, or
// why it has no valid value but the sample's. A field may need another, so it is also tried beside each of those.
func (r *round) compareValues(f specs.Field, anyEffect bool) (same [2]*variant, refusal error) {
	var edits []specs.Edit
	for _, inner := range r.fields {
		if specs.Within(inner.Path, f.Path) {
			edits = append(edits, inner.Edits...)
		}
	}
	for _, context := range r.contexts(f) {
		distinct := map[string]*variant{}
		for _, edit := range edits {
			v := r.cached(context, edit)
			if r.note(v); v.refusal != nil {
				refusal = cmp.Or(refusal, v.refusal)
			} else {
				distinct[fmt.Sprint(v.owner.Object)] = v
			}
		}
		if around := r.cached(context); hasField(around.spec, f.Path) || !strings.Contains(f.Path, "[]") && r.hasParent(around.spec, f.Path) {
			distinct[fmt.Sprint(around.owner.Object)] = around
		}
		keys := slices.Sorted(maps.Keys(distinct))
		if slices.ContainsFunc(keys, func(key string) bool {
			return distinct[key].failure != nil || distinct[key].text != distinct[keys[0]].text
		}) {
			return [2]*variant{}, nil
		}
		if len(keys) > 1 && same[0] == nil {
			same = [2]*variant{distinct[keys[0]], distinct[keys[1]]}
		}
		if anyEffect && r.changed.Has(f.Path) {
			break
		}
	}
	if r.changed.Has(f.Path) {
		refusal = nil
	}
	return same, refusal
}

// checkZero looks at a number that is passed on to a child, where 0 is not the same as none.
func (r *round) checkZero(t *testing.T, f specs.Field) {
	with := func(n int64) *variant { return r.cached(nil, f.To(n)) }
	if !slices.ContainsFunc(f.Edits, func(e specs.Edit) bool { return e.Value == int64(0) }) || !with(0).works() || !with(2).works() || !with(3).works() {
		return
	}
	zero, unset, two, three := with(0), r.cached(nil, f.To(nil)), with(2).objects(), with(3).objects()
	if zero.text != unset.text {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(two)) {
		for _, change := range managed.Between(two[name], three[name]) {
			wanted := two[name].Clone()
			wanted.Set(change.Path, int64(0))
			kept, _ := manifest.Decode(r.typed(&unstructured.Unstructured{Object: wanted})) // without the 0, if that is the same as none
			if change.From != int64(2) || change.To != int64(3) || kept.Get(change.Path) != int64(0) || zero.objects()[name].Get(change.Path) == int64(0) {
				continue
			}
			if p := r.unlessIntended(problemf(ineffective, "%s: 0 is taken for unset, while other values go to %s of %s", f.Path, change.Path, name)); p != nil {
				r.report(t, p, exploredCase{Check: checkEffect, First: unset.spec, Second: zero.spec})
			}
			return
		}
	}
}

func (r *round) hasParent(spec map[string]any, path string) bool {
	i := strings.LastIndexByte(path, '.')
	return i < 0 || hasField(spec, path[:i])
}

const valuesPerContext = 4

// contexts returns no edit, and then the first few values of each other field that make a difference.
func (r *round) contexts(f specs.Field) [][]specs.Edit {
	all, count := [][]specs.Edit{nil}, map[string]int{}
	for _, v := range r.singles {
		edit := v.edits[0]
		_, isSwitch := edit.Value.(bool)
		matters := v.works() && r.differsFromSample(v) && (isSwitch || v.text != r.sample.text || v.opaque)
		if matters && !edit.Excludes(f.To(nil)) && count[edit.Path] < valuesPerContext {
			all, count[edit.Path] = append(all, v.edits), count[edit.Path]+1
		}
	}
	return all
}

// cached is with, and renders no single edit again.
func (r *round) cached(context []specs.Edit, more ...specs.Edit) *variant {
	edits := slices.Concat(context, more)
	if len(edits) == 0 {
		return &variant{nil, r.sample}
	}
	isSame := func(v *variant) bool {
		return v.edits[0].Path == edits[0].Path && reflect.DeepEqual(v.edits[0].Value, edits[0].Value)
	}
	if i := slices.IndexFunc(r.singles, isSame); i >= 0 && len(edits) == 1 {
		return r.singles[i]
	}
	return r.with(edits...)
}
