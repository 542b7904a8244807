package managed

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/formation-sdk/formation/internal/manifest"
)

// An Addition is a value that someone else has put on an object. It is stored in owners' statuses.
type Addition struct {
	Path  manifest.Path `json:"path"`
	Value any           `json:"value"`
	// Manager is empty if nobody holds the field, as after a webhook has set it.
	Manager   string                            `json:"manager,omitempty"`
	Operation metav1.ManagedFieldsOperationType `json:"operation,omitempty"`
}

// Additions returns what live, the content of obj, has and want lacks: labels, annotations, references
// to further owners, and the fields of the spec that another manager holds outside any list.
func Additions(obj metav1.Object, manager string, live, want manifest.Object) (added []Addition, err error) {
	var paths []manifest.Path
	for _, field := range [...]string{"labels", "annotations"} {
		values, _ := live.Get(manifest.Fields("metadata", field)).(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			paths = append(paths, manifest.Fields("metadata", field, key))
		}
	}
	for _, ref := range obj.GetOwnerReferences() {
		if ref.Controller == nil || !*ref.Controller {
			paths = append(paths, append(manifest.Fields("metadata", "ownerReferences"), manifest.Step{Item: true, Name: "uid", Value: string(ref.UID)}))
		}
	}
	entries := obj.GetManagedFields()
	sets := make([]*fieldpath.Set, len(entries))
	for i, entry := range entries {
		if sets[i], err = parse(entry); err != nil {
			return nil, err
		}
	}
	for _, path := range append(paths, leaves(manifest.Fields("spec"), live["spec"])...) {
		a := Addition{Path: path, Value: live.Get(path)}
		if a.Value == nil || want.Get(path) != nil {
			continue
		}
		for i, entry := range entries {
			if !isApply(entry, manager) && sets[i].Has(fieldPath(path)) {
				a.Manager, a.Operation = entry.Manager, entry.Operation
			}
		}
		isDefault := path[0].Name == "spec" && a.Manager == ""
		if !isDefault {
			added = append(added, a)
		}
	}
	return added, nil
}

// Surplus names the fields below a path that live has, and other lacks or has another value in.
func Surplus(below manifest.Path, live, other manifest.Object) (names []string) {
	for _, change := range Between(live, other) {
		if change.From == nil || !change.Path.HasPrefix(below) {
			continue
		}
		for _, path := range leaves(change.Path, change.From) {
			names = append(names, path.String())
		}
	}
	return names
}

func leaves(path manifest.Path, tree any) (paths []manifest.Path) {
	fields, isMap := tree.(map[string]any)
	if !isMap {
		return []manifest.Path{path}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		paths = append(paths, leaves(append(slices.Clip(path), manifest.Step{Name: name}), fields[name])...)
	}
	return paths
}

func fieldPath(path manifest.Path) fieldpath.Path {
	elements := make(fieldpath.Path, len(path))
	for i, step := range path {
		if step.Item {
			elements[i].Key = fieldpath.KeyByFields(step.Name, step.Value)
		} else {
			elements[i].FieldName = &step.Name
		}
	}
	return elements
}

// GiveBack returns the managedFields of obj with the additions that the manager has applied
// moved to those who made them. It returns nil if the manager holds none.
func GiveBack(obj metav1.Object, manager string, added []Addition) ([]metav1.ManagedFieldsEntry, error) {
	entries, changed := slices.Clone(obj.GetManagedFields()), false
	ours := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return isApply(entry, manager) })
	if ours < 0 {
		return nil, nil
	}
	for _, a := range added {
		field := fieldpath.NewSet(fieldPath(a.Path))
		held, err := parse(entries[ours])
		if err != nil {
			return nil, err
		}
		if held.Intersection(field).Empty() {
			continue
		}
		changed = true
		if err := setFields(&entries[ours], held.RecursiveDifference(field)); err != nil {
			return nil, err
		}
		if a.Manager == "" {
			continue
		}
		i := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == a.Manager && entry.Operation == a.Operation && entry.Subresource == ""
		})
		if i < 0 {
			entry := entries[ours]
			entry.Manager, entry.Operation, entry.FieldsV1 = a.Manager, a.Operation, nil
			i, entries = len(entries), append(entries, entry)
		}
		theirs, err := parse(entries[i])
		if err == nil {
			err = setFields(&entries[i], theirs.Union(field))
		}
		if err != nil {
			return nil, err
		}
	}
	if !changed {
		return nil, nil
	}
	return entries, nil
}

func setFields(entry *metav1.ManagedFieldsEntry, set *fieldpath.Set) error {
	raw, err := set.ToJSON()
	if err != nil {
		return fmt.Errorf("managedFields of %q: %w", entry.Manager, err)
	}
	entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
	return nil
}
