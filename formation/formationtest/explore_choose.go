package formationtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/specs"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/offline"
)

// A history takes seconds, so a round has few, each with several edits. They mostly wait, so some run at once.
const (
	histories, editsPerHistory  = 10, 5
	badHistories, pairHistories = 3, 3
	historiesAtOnce             = 5
)

type history struct {
	check caseCheck
	// from leads to the first spec, and edits to the second. Where from is set, each has an edit of the same field.
	from, edits []specs.Edit
	fault       trouble
	// touched has the children's fields that the edits change.
	touched sets.Set[string]
}

func (r *round) caseOf(h history) exploredCase {
	return exploredCase{Check: h.check, Fault: h.fault, First: specs.Apply(r.base, h.from...), Second: specs.Apply(r.base, h.edits...)}
}

// objects returns the wanted children by name.
func (r *rendering) objects() map[string]manifest.Object {
	objects := map[string]manifest.Object{}
	for _, obj := range wantedIn(r.plan.Steps) {
		objects[offline.Describe(obj)] = manifest.Object(obj.Object).Without([]manifest.Path{manifest.Annotation(formation.HashKey)})
	}
	return objects
}

// touchedBetween names the children that only one rendering has, and the fields that differ in the others.
func touchedBetween(a, b *rendering) sets.Set[string] {
	before, after, touched := a.objects(), b.objects(), sets.New[string]()
	for name := range sets.KeySet(before).Union(sets.KeySet(after)) {
		if before[name] == nil || after[name] == nil {
			touched.Insert(name)
			continue
		}
		for _, change := range managed.Between(before[name], after[name]) {
			touched.Insert(name + " " + change.Path.String())
		}
	}
	return touched
}

// chooseChanges takes one edit for each way in which the children change, the operator's own fields first. It spreads
// them over the histories, so that no edit hides another that changes the same field.
func (r *round) chooseChanges() (all []history) {
	candidates := slices.DeleteFunc(slices.Clone(r.singles), func(v *variant) bool { return !v.works() || v.edits[0].OnlyOffline || !r.differsFromSample(v) })
	r.rand.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	touched := map[*variant]sets.Set[string]{}
	for _, v := range candidates {
		touched[v] = touchedBetween(r.sample, v.rendering)
	}
	slices.SortStableFunc(candidates, func(a, b *variant) int { return cmp.Compare(r.rank(a, touched[a]), r.rank(b, touched[b])) })
	seen := sets.New[string]()
	for _, v := range candidates {
		edit := v.edits[0]
		sort := fmt.Sprint(edit.Path, sets.List(touched[v]), edit.Value == nil, edit.Value == int64(0))
		if hasNoEffect := v.text == r.sample.text && !v.opaque; seen.Has(sort) || hasNoEffect {
			continue
		}
		seen.Insert(sort)
		if len(all) < histories {
			all = append(all, history{check: checkChange, edits: v.edits, touched: touched[v], fault: r.chooseFault()})
			continue
		}
		slices.SortStableFunc(all, func(a, b history) int { return cmp.Compare(len(a.edits), len(b.edits)) })
		for i, h := range all {
			clashes := slices.ContainsFunc(h.edits, edit.Excludes) || h.touched.HasAny(touched[v].UnsortedList()...) || touchesStorage(h.touched) || touchesStorage(touched[v])
			if more := append(slices.Clip(h.edits), edit); !clashes && len(more) <= editsPerHistory && r.with(more...).works() {
				all[i].edits, all[i].touched = more, h.touched.Union(touched[v])
				break
			}
		}
	}
	return all
}

// choosePairs goes from one value of a field to a similar one, where neither is the sample's. It prefers those
// that give children of other names, and then those that touch storage, which is where data gets lost.
func (r *round) choosePairs() (all []history) {
	candidates := slices.DeleteFunc(slices.Clone(r.singles), func(v *variant) bool {
		return !v.works() || v.edits[0].OnlyOffline || v.edits[0].Value == nil || v.text == r.sample.text
	})
	r.rand.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	var byRank [3][]history
	seen := sets.New[string]()
	for i, a := range candidates {
		for _, b := range candidates[:i] {
			path := a.edits[0].Path
			if path != b.edits[0].Path || seen.Has(path) || a.text == b.text || len(managed.Between(a.spec, b.spec)) != 1 {
				continue
			}
			seen.Insert(path)
			rank, touched := 2, touchedBetween(a.rendering, b.rendering)
			if addsOrRemoves(touched) {
				rank = 0
			} else if touchesStorage(touched) {
				rank = 1
			}
			byRank[rank] = append(byRank[rank], history{check: checkChange, from: a.edits, edits: b.edits})
		}
	}
	all = slices.Concat(byRank[:]...)
	return all[:min(len(all), pairHistories)]
}

func addsOrRemoves(touched sets.Set[string]) bool {
	return slices.ContainsFunc(touched.UnsortedList(), func(name string) bool { return strings.Count(name, " ") == 1 })
}

// touchesStorage is true of a change that may be refused in one direction, and so gets a history of its own.
func touchesStorage(touched sets.Set[string]) bool {
	return slices.ContainsFunc(touched.UnsortedList(), func(name string) bool {
		return strings.Contains(name, "volumeClaimTemplates") || strings.HasPrefix(name, kinds.Claim.Kind)
	})
}

// rank is lower for the edits that are likelier to show a bug of the operator's own.
func (r *round) rank(v *variant, touched sets.Set[string]) int {
	isKubernetes := slices.ContainsFunc(r.fields, func(f specs.Field) bool { return f.Path == v.edits[0].Path && f.IsKubernetes })
	switch {
	case touchesStorage(touched), addsOrRemoves(touched):
		return 0
	case !isKubernetes:
		return 1
	}
	return 2
}

func (r *round) chooseFault() trouble {
	switch r.rand.IntN(3) {
	case 0:
		return trouble{CrashAfterWrites: 1 + r.rand.IntN(4)}
	case 1:
		return trouble{CacheLags: true}
	}
	return trouble{}
}

// chooseBad breaks each image, and takes one spec that Build refuses.
func (r *round) chooseBad() (all []history) {
	for _, f := range r.fields {
		if specs.IsImage(f.Path) && r.changed.Has(f.Path) {
			if v := r.with(f.To(specs.BrokenImage)); v.works() && strings.Contains(v.text, specs.BrokenImage) {
				all = append(all, history{check: checkBad, edits: v.edits})
			}
		}
	}
	r.rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	all = all[:min(len(all), badHistories)]
	if refused := slices.DeleteFunc(slices.Clone(r.singles), func(v *variant) bool { return v.failure == nil || v.edits[0].Path == "metadata.name" }); len(refused) > 0 {
		all = append(all, history{check: checkBad, edits: refused[r.rand.IntN(len(refused))].edits})
	}
	return all
}
