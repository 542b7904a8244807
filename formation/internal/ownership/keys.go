// Package ownership says who owns an object, from its metadata alone. It is pure.
//
// A child carries a [Mark], and a member of a Set a label and a controller reference. An
// [Owner] reads and writes both.
package ownership

import (
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The labels and annotations that the engine reads or sets. They are stored in clusters, so
// none may ever change. Package formation documents the first four.
const (
	HashKey   = "formation/hash"
	UpdateKey = "formation/update"
	PausedKey = "formation/paused"
	AdoptKey  = "formation/adopt"

	ManagedByLabel = "formation/managed-by" // child: the Definition's name; selects what is cached whole
	MarkKey        = "formation/owner"      // child: its Mark
	ImmutableKey   = "formation/immutable"  // child: a digest for each immutable path
	AppliedKey     = "formation/applied"    // child: digests of the fields that were last applied
	StampKey       = "formation/stamp-key"  // Secret: the key of its digest in stamps
	GeneratedKey   = "formation/generated"  // Secret: the keys that were generated
	MembersKey     = "formation/members"    // StatefulSet: the replicas that its member hooks have granted
	MemberOfKey    = "formation/member-of"  // member of a Set that neither adopts nor releases: its owner
	InputsKey      = "formation/inputs"     // pod template: the stamp of its ConfigMaps and Secrets
	BaselineKey    = "formation/baseline"   // adopted workload: the stamp that its pods run with, though their template has none
	AdoptedKey     = "formation/adopted"    // adopted ConfigMap or Secret: whether its data has changed since
	FinishedKey    = "formation/finished"   // owner: the hashes with which Jobs that expire have succeeded
	OrphanKey      = "formation/orphan"     // owner: it is being deleted without its children
	LifetimeKey    = "formation/lifetime"   // the Secret of an operator's webhooks: how long its certificate lasts
)

// JournalKey returns the annotation on an owner that has a controller's journal.
func JournalKey(controller string) string { return "formation/journal." + controller }

// AcceptedKey returns the annotation on an owner that has the spec which last passed a controller's Validate.
func AcceptedKey(controller string) string { return "formation/accepted." + controller }

// FieldManager returns the name under which a controller writes.
func FieldManager(controller string) string { return "formation/" + controller }

// Finalizers returns a controller's two finalizers, which record the phase that a deletion is
// in. With only one, a restart during the teardown would run Finalize again, against children
// that are already gone.
func Finalizers(controller string) (finalize, teardown string) {
	return "formation/" + controller + "-finalize", "formation/" + controller + "-teardown"
}

// IsFrozen reports whether a child has the annotation that stops writes to it.
func IsFrozen(child client.Object) bool {
	return strings.EqualFold(child.GetAnnotations()[UpdateKey], "disabled")
}

// IsPaused reports whether an owner has the annotation that stops all writes but status.
func IsPaused(owner client.Object) bool {
	return strings.EqualFold(owner.GetAnnotations()[PausedKey], "true")
}
