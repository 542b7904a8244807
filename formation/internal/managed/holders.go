package managed

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/formation-sdk/formation/internal/manifest"
)

// at is one place in an object, with what each manager holds there.
type at struct {
	path   manifest.Path
	place  place
	ours   node
	others []node // one for each of the other managers
}

// managers is a set of positions in at.others.
type managers uint64

func (a at) step(step manifest.Step, p place, down func(node) node) at {
	next := at{path: append(slices.Clip(a.path), step), place: p, ours: down(a.ours), others: make([]node, len(a.others))}
	for i, other := range a.others {
		next.others[i] = down(other)
	}
	return next
}

func (a at) field(name string) at {
	return a.step(manifest.Step{Name: name}, a.place.field(name), func(n node) node { return n.field(name) })
}

// item takes the wanted item for its place, and the live one for its holders. Either may be nil.
func (a at) item(step manifest.Step, want, live any) at {
	if want == nil {
		want = live
	}
	return a.step(step, a.place.item(want), func(n node) node { return n.item(live) })
}

// holders returns the other managers that hold the place, or something below it.
func (a at) holders() (found managers) {
	for i, other := range a.others {
		if other.exists() {
			found |= 1 << min(i, 63)
		}
	}
	return found
}

func (a at) nodes() []node { return append(slices.Clip(a.others), a.ours) }

// heldWhole reports whether managers hold the place, and none holds a part of it.
func (a at) heldWhole() bool {
	nodes := a.nodes()
	return slices.ContainsFunc(nodes, node.whole) && !slices.ContainsFunc(nodes, func(n node) bool { return n.set != nil })
}

// keys returns the fields that identify the items of the list, or nil if it is replaced whole.
// The API server has put its schema's list keys into managedFields.
func (a at) keys(items []any) []string {
	if a.heldWhole() {
		return nil
	}
	for _, n := range a.nodes() {
		if n.set != nil {
			return listKeys(nil, n, node{})
		}
	}
	return listKeys(items, node{}, node{})
}

func (a at) isSet() bool {
	return slices.ContainsFunc(a.nodes(), func(n node) bool { return isSet(n, node{}) })
}

func (a at) inMetadata() bool {
	return slices.ContainsFunc(a.path, func(s manifest.Step) bool { return s == manifest.Step{Name: "metadata"} })
}

// Author returns the position of the entry that holds most of what is wanted, or -1. It is for
// an object that we have never applied.
func Author(entries []metav1.ManagedFieldsEntry, want manifest.Object) (int, error) {
	wanted := tracked(want)
	author, most := -1, 0
	for i, entry := range entries {
		if entry.Subresource != "" {
			continue
		}
		set, err := parse(entry)
		if err != nil {
			return -1, err
		}
		var w walk
		w.fields(nil, wanted, wanted, node{set: set}, node{})
		// The API server gives an object without managedFields this one manager, at its first apply.
		holdsAll := len(entries) == 1 && entry.Manager == "before-first-apply"
		if w.held > most || holdsAll {
			author, most = i, w.held
		}
	}
	return author, nil
}

// Inherit returns managedFields in which the manager has applied the fields of the object's author.
func Inherit(entries []metav1.ManagedFieldsEntry, author int, manager string) []metav1.ManagedFieldsEntry {
	entries = slices.Clone(entries)
	entries[author].Manager, entries[author].Operation = manager, metav1.ManagedFieldsOperationApply
	return entries
}

// holdsAbsentField reports whether a manager holds a top-level field that the object lacks. The
// API server has then moved its value elsewhere, as from a Secret's stringData, and not said where.
func holdsAbsentField(n node, live manifest.Object) bool {
	return slices.ContainsFunc(n.elements(), func(e fieldpath.PathElement) bool {
		return e.FieldName != nil && *e.FieldName != "status" && live[*e.FieldName] == nil
	})
}
