package managed

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/formation-sdk/formation/internal/manifest"
)

// TakeOver returns managedFields in which the manager holds the fields of the
// object's author, or nil if there is nothing to take. An apply removes only what
// its own manager applied, so without this the author's leftovers would stay for good.
//
// The author is whoever holds most of what is wanted. Taking every manager's fields
// would also remove restart stamps, injected sidecars and controllers' annotations.
func TakeOver(obj metav1.Object, manager string, want manifest.Object) ([]metav1.ManagedFieldsEntry, error) {
	if Applied(obj, manager) != nil {
		return nil, nil
	}
	entries := slices.Clone(obj.GetManagedFields())
	wanted := tracked(want)
	author, most := -1, 0
	for i, entry := range entries {
		if entry.Subresource != "" {
			continue
		}
		set, err := parse(entry)
		if err != nil {
			return nil, err
		}
		var w walk
		w.fields(nil, wanted, wanted, node{set: set}, node{})
		if w.held > most {
			author, most = i, w.held
		}
	}
	if author < 0 {
		return nil, nil
	}
	entries[author].Manager, entries[author].Operation = manager, metav1.ManagedFieldsOperationApply
	return entries, nil
}

// Claim returns the entries with the live value under fields moved to the manager,
// so that its next apply removes it. It returns nil if that needs no change.
func Claim(entries []metav1.ManagedFieldsEntry, manager string, live manifest.Object, fields ...string) ([]metav1.ManagedFieldsEntry, error) {
	claimed := &fieldpath.Set{}
	insert(claimed, fields, live.Get(manifest.Fields(fields...)))
	if claimed.Empty() {
		return nil, nil
	}
	entries = slices.Clone(entries)
	for i, entry := range entries {
		set, err := parse(entry)
		if err != nil {
			return nil, err
		}
		if isApply(entry, manager) {
			set = set.Union(claimed)
		} else {
			set = set.Difference(claimed)
		}
		raw, err := set.ToJSON()
		if err != nil {
			return nil, err
		}
		entries[i].FieldsV1 = metav1.NewFieldsV1(string(raw))
	}
	return entries, nil
}

func insert(set *fieldpath.Set, fields []string, tree any) {
	if tree == nil {
		return
	}
	path := make(fieldpath.Path, len(fields))
	for i, name := range fields {
		path[i].FieldName = &name
	}
	set.Insert(path)
	below, _ := tree.(map[string]any)
	for name, sub := range below {
		insert(set, append(slices.Clip(fields), name), sub)
	}
}
