package history

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// A ledger has what the history has done to one child, as far as that bears on how the child may end.
type ledger struct {
	// required are the additions that must still be there.
	required []requiredAddition
	// open are the paths where any value will do, unless the last formation has one.
	open []string
	// edited has, for each path that a hand edit wrote, the path of what it displaced.
	edited map[string]string
}

type requiredAddition struct {
	path   string
	uid    types.UID // an addition goes with the object that it was made to
	leaves map[string]string
}

func (a requiredAddition) isIn(obj *object) bool {
	return maps.Equal(part(leavesOf(obj), a.path), a.leaves)
}

func (l *ledger) isOpen(path string) bool {
	return slices.ContainsFunc(l.open, func(open string) bool { return isWithin(path, open) })
}

func (l *ledger) noteWanted(wanted *object) {
	if leavesOf(wanted)[replicasPath] != "" {
		l.releaseAdditions(replicasPath)
		l.open = append(l.open, replicasPath) // a workload keeps its pods when the formation stops setting a count
	}
}

func (l *ledger) noteAddition(path string, before, after *object) {
	if after.GetResourceVersion() == before.GetResourceVersion() {
		return // it was there already, perhaps from an undo
	}
	l.releaseAdditions(path)
	l.open = append(l.open, path)
	// Once the managed fields are cleared, the server records no writer until the next apply.
	if len(before.GetManagedFields()) > 0 {
		l.required = append(l.required, requiredAddition{path, after.GetUID(), part(leavesOf(after), path)})
	}
}

// releaseAdditions lets the additions at a path go or stay. The empty path stands for all.
func (l *ledger) releaseAdditions(path string) {
	l.required = slices.DeleteFunc(l.required, func(a requiredAddition) bool { return path == "" || a.path == path })
}

// noteEdit records a write that has displaced the formation's value at a path.
func (l *ledger) noteEdit(before, after *object, displaced string) {
	l.releaseRemoved(before, after)
	if l.edited == nil {
		l.edited = map[string]string{}
	}
	for _, path := range written(before, after) {
		l.edited[path] = displaced
	}
}

// noteUndo records a rollout undo. One that displaces anything is a hand edit as a whole. Any
// other only brings back what the formation has dropped, which may pass for an addition.
func (l *ledger) noteUndo(wanted, before, after *object) {
	was, is := leavesOf(before), leavesOf(after)
	ours := part(valuesOf(wanted), templatePath)
	for _, path := range slices.Sorted(maps.Keys(ours)) {
		if was[path] == ours[path] && is[path] != ours[path] {
			l.noteEdit(before, after, path)
			return
		}
	}
	l.releaseRemoved(before, after)
	l.open = append(l.open, slices.DeleteFunc(written(before, after), isEngineAnnotation)...)
}

// releaseRemoved excuses the operator for what a write has removed, but not for what was gone before.
func (l *ledger) releaseRemoved(before, after *object) {
	l.required = slices.DeleteFunc(l.required, func(a requiredAddition) bool { return a.isIn(before) && !a.isIn(after) })
}

// written returns the leaves that a write has added or changed.
func written(before, after *object) (paths []string) {
	was := leavesOf(normalized(before))
	for path, value := range leavesOf(normalized(after)) {
		if was[path] != value {
			paths = append(paths, path)
		}
	}
	return paths
}
