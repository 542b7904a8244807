package ownership

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An OrphanSign tells afterwards whether an owner was deleted without its children. The garbage
// collector removes its finalizer "orphan" within moments, and a child that can have no owner
// reference shows nothing of it.
//
// The sign is an entry in the owner's managedFields that holds the finalizer "orphan", which the
// owner does not have. A delete adds that finalizer without touching managedFields, and the patch
// that removes it takes it from every manager. The entry also holds a finalizer that never
// exists, so that it outlasts this, and a lost entry cannot be mistaken for an orphan deletion.
type OrphanSign uint8

// What the sign can say.
const (
	NoSign OrphanSign = iota
	NotOrphaned
	Orphaned
)

// The sign's entry has [OrphanKey] as its manager. It is shared by all the owner's controllers.
const (
	orphanField = `v:"` + metav1.FinalizerOrphanDependents + `"`
	anchorField = `v:"` + OrphanKey + `"`
)

type signFields struct {
	Metadata struct {
		Finalizers map[string]struct{} `json:"f:finalizers"`
	} `json:"f:metadata"`
}

func isSign(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == OrphanKey }

// OrphanSignIn reads the sign in an owner's managedFields.
func OrphanSignIn(entries []metav1.ManagedFieldsEntry) OrphanSign {
	var fields signFields
	i := slices.IndexFunc(entries, isSign)
	if i < 0 || entries[i].FieldsV1 == nil {
		return NoSign
	}
	if data, err := entries[i].FieldsV1.MarshalJSON(); err != nil || json.Unmarshal(data, &fields) != nil {
		return NoSign
	}
	_, anchored := fields.Metadata.Finalizers[anchorField]
	_, untouched := fields.Metadata.Finalizers[orphanField]
	switch {
	case !anchored:
		return NoSign
	case untouched:
		return NotOrphaned
	}
	return Orphaned
}

// WithOrphanSign returns the owner's managedFields with a sign that says [NotOrphaned].
func (o *Owner) WithOrphanSign(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	var fields signFields
	fields.Metadata.Finalizers = map[string]struct{}{orphanField: {}, anchorField: {}}
	data, _ := json.Marshal(fields) // it has only strings
	set := &metav1.FieldsV1{}
	_ = set.UnmarshalJSON(data) // it only copies
	// The API server merges the oldest Update entries once there are ten, and never an Apply.
	return append(slices.DeleteFunc(slices.Clone(entries), isSign), metav1.ManagedFieldsEntry{
		Manager: OrphanKey, Operation: metav1.ManagedFieldsOperationApply, APIVersion: o.GVK.GroupVersion().String(),
		FieldsType: "FieldsV1", FieldsV1: set,
	})
}
