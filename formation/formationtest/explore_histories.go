package formationtest

import (
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/specs"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

func (r *round) checkOnCluster(t *testing.T, c *Cluster) {
	l := r.newLab(t, c)
	if r.checkWithServer(t, l); t.Failed() {
		return
	}
	if p := l.try(t, r.caseOf(history{check: checkChange})); p != nil {
		r.report(t, p, r.caseOf(history{check: checkChange}))
		return
	}
	if _, wasReady := l.installs.Load(manifest.Digest(r.base)); !wasReady {
		t.Fatal("the sample has not become Ready, so no change can be tried: give Sample the objects that its owner needs")
	}
	all := slices.Concat(r.chooseBad(), r.choosePairs(), r.chooseChanges()) // the bad ones wait longest
	found := l.tryAll(t, len(all), func(i int) exploredCase { return r.caseOf(all[i]) })
	reported, shrinkUntil := sets.New[string](), time.Now().Add(shrinkTime)
	for i, h := range all {
		if _, wasReady := l.installs.Load(manifest.Digest(r.caseOf(h).Second)); wasReady || h.check == checkBad {
			r.trials++
			for _, edit := range h.edits {
				r.changedOnCluster.Insert(edit.Path)
			}
		}
		if p := found[i]; p != nil && !reported.Has(p.sort) {
			reported.Insert(p.sort)
			h, p = r.shrinkHistory(t, l, h, p, shrinkUntil)
			r.report(t, p, r.caseOf(h))
		}
	}
}

// shrinkTime bounds the shrinking of all of a round's findings. An owner that never settles costs half a minute a try.
const shrinkTime = 2 * time.Minute

// shrinkHistory tries the smaller histories at once: with no fault, and with only one of the edits, or else without one.
func (r *round) shrinkHistory(t *testing.T, l *lab, h history, p *problem, until time.Time) (history, *problem) {
	t.Logf("found, and being shrunk: %s", p.sort)
	for time.Now().Before(until) {
		var smaller []history
		for _, edit := range h.edits {
			if len(h.edits) > 1 || h.fault != (trouble{}) {
				smaller = append(smaller, history{check: h.check, from: h.from, edits: []specs.Edit{edit}})
			}
		}
		for _, step := range [][]history{smaller, slices.DeleteFunc(lessOne(h), func(less history) bool { return !r.with(less.edits...).works() })} {
			found := l.tryAll(t, len(step), func(i int) exploredCase { return r.caseOf(step[i]) })
			i := slices.IndexFunc(found, func(again *problem) bool { return again != nil && again.sort == p.sort })
			if smaller = nil; i >= 0 {
				h, p, smaller = step[i], found[i], step
				break
			}
		}
		if smaller == nil {
			break
		}
	}
	return h, p
}

func lessOne(h history) (smaller []history) {
	if len(h.edits) < 2 {
		return nil
	}
	for i := range h.edits {
		smaller = append(smaller, history{check: h.check, fault: h.fault, edits: slices.Delete(slices.Clone(h.edits), i, i+1)})
	}
	if h.fault != (trouble{}) {
		smaller = append(smaller, history{check: h.check, edits: h.edits})
	}
	return smaller
}

// tryAll runs each case as a subtest, which ends its controller.
func (l *lab) tryAll(t *testing.T, n int, caseAt func(int) exploredCase) []*problem {
	found, turns := make([]*problem, n), make(chan struct{}, historiesAtOnce)
	cases := make([]exploredCase, n)
	for i := range cases {
		if cases[i] = caseAt(i); !l.staysInNamespace(cases[i].First) || !l.staysInNamespace(cases[i].Second) { // two owners would want the same names
			turns = make(chan struct{}, 1)
		}
	}
	var running sync.WaitGroup
	for i, c := range cases {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(string(c.Check), func(t *testing.T) { found[i] = l.try(t, c) })
		})
	}
	running.Wait()
	return found
}

// checkWithServer has the API server try each distinct child that a single edit gives.
func (r *round) checkWithServer(t *testing.T, l *lab) {
	blamed := map[string]bool{}
	for _, v := range r.singles {
		if path := v.edits[0].Path; v.works() && !blamed[path] && len(blamed) < maxFindings {
			if p := l.dryRun(v.rendering); p != nil {
				blamed[path] = true
				r.report(t, p, exploredCase{Check: checkChange, First: v.spec, Second: v.spec})
			}
		}
	}
}

// dryRun leaves out Secrets, whose values are placeholders, and the members of Sets, whose names are.
func (l *lab) dryRun(r *rendering) *problem {
	for _, step := range r.plan.Steps {
		if step.Wanted == nil || step.Kind == kinds.Secret {
			continue
		}
		obj, key := step.Wanted.DeepCopy(), manifest.Digest(step.Wanted.Object)
		if _, tried := l.tried.LoadOrStore(key, true); tried {
			continue
		}
		if obj.GetNamespace() != "" {
			obj.SetNamespace(l.scratch)
		}
		if err := l.cluster.client.Create(l.ctx, obj, client.DryRunAll); apierrors.IsInvalid(err) {
			l.tried.Delete(key)
			return l.unlessIntended(problemf(neverWorks, "the API server refuses a child: %v", err))
		}
	}
	return nil
}
