// Package managed compares a live object with a wanted one: by their values, and by who holds
// which field according to managedFields. It is pure.
package managed

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/formation-sdk/formation/internal/manifest"
)

// Owners says which fields of one object are a manager's, and which are others'.
type Owners struct {
	ours, others *fieldpath.Set
}

// Read parses the managedFields of an object, from the side of a manager that applies.
func Read(obj metav1.Object, manager string) (Owners, error) {
	owners := Owners{ours: &fieldpath.Set{}, others: &fieldpath.Set{}}
	for _, entry := range obj.GetManagedFields() {
		set, err := parse(entry)
		switch {
		case err != nil:
			return Owners{}, err
		case isApply(entry, manager):
			owners.ours = set
		default:
			owners.others = owners.others.Union(set)
		}
	}
	return owners, nil
}

// Applied returns the raw set of fields that the manager holds by apply, or nil.
// While it stays the same, nobody has touched one of them.
func Applied(obj metav1.Object, manager string) []byte {
	for _, entry := range obj.GetManagedFields() {
		if isApply(entry, manager) && entry.FieldsV1 != nil {
			return entry.FieldsV1.GetRawBytes()
		}
	}
	return nil
}

func isApply(entry metav1.ManagedFieldsEntry, manager string) bool {
	return entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

func parse(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	set := &fieldpath.Set{}
	if entry.FieldsV1 == nil {
		return set, nil
	}
	if err := set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
		return nil, fmt.Errorf("managedFields of %q: %w", entry.Manager, err)
	}
	return set, nil
}

// MustCarry reports whether an apply has to repeat the live value at path to leave
// it as it is. That is so while part of it is ours, since omitting it would remove
// it, and when it lies inside a list or map that is only ever replaced whole.
func (o Owners) MustCarry(path manifest.Path) bool {
	ours, others := node{set: o.ours}, node{set: o.others}
	for _, step := range path {
		if ours.whole() || others.whole() {
			return true
		}
		ours, others = ours.step(step), others.step(step)
	}
	return ours.exists()
}

// Added names the fields below a path that only others hold, apart from those at,
// above or below one of the exceptions.
func (o Owners) Added(below manifest.Path, except []manifest.Path) (names []string) {
	for field := range o.others.Difference(o.ours).Leaves().All() {
		along := func(path manifest.Path) bool { return alongside(field, path) }
		if len(field) > len(below) && along(below) && !slices.ContainsFunc(except, along) {
			names = append(names, strings.TrimPrefix(field.String(), "."))
		}
	}
	return names
}

// alongside reports whether the shorter of the two is the start of the other.
func alongside(field fieldpath.Path, path manifest.Path) bool {
	for i, step := range path[:min(len(path), len(field))] {
		matches := field[i].FieldName != nil && *field[i].FieldName == step.Name
		if step.Item {
			matches = step.Picks(keyOf(field[i]))
		}
		if !matches {
			return false
		}
	}
	return true
}

// node is one place in a set of fields.
type node struct {
	member bool           // the place itself is in the set
	set    *fieldpath.Set // what is in the set below it, or nil
}

func (n node) exists() bool { return n.member || n.set != nil }
func (n node) whole() bool  { return n.member && n.set == nil }

func (n node) child(element fieldpath.PathElement) node {
	if n.set == nil {
		return node{}
	}
	below, _ := n.set.Children.Get(element)
	return node{member: n.set.Members.Has(element), set: below}
}

func (n node) field(name string) node {
	return n.child(fieldpath.PathElement{FieldName: &name})
}

func (n node) step(step manifest.Step) node {
	if !step.Item {
		return n.field(step.Name)
	}
	for _, element := range n.elements() {
		if step.Picks(keyOf(element)) {
			return n.child(element)
		}
	}
	return node{}
}

// elements lists what is directly below n.
func (n node) elements() []fieldpath.PathElement {
	if n.set == nil {
		return nil
	}
	var all []fieldpath.PathElement
	n.set.Members.Iterate(func(e fieldpath.PathElement) { all = append(all, e) })
	n.set.Children.Iterate(func(e fieldpath.PathElement) {
		if !n.set.Members.Has(e) {
			all = append(all, e)
		}
	})
	return all
}

// keyOf returns the fields that identify a list item, or nil for any other element.
func keyOf(element fieldpath.PathElement) map[string]any {
	if element.Key == nil {
		return nil
	}
	key := map[string]any{}
	for _, field := range *element.Key {
		key[field.Name] = field.Value.Unstructured()
	}
	return key
}
