package child

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/status"
)

// canDoWithout reports whether a prune may pass over a kind that cannot be listed for now. It may
// if the owner's status has no child of the kind: the kind's return wakes every owner, so a child
// that the status has missed is only pruned later. A teardown has no later, and waits.
func (all *Children) canDoWithout(kind schema.GroupKind, which Selection, listErr error) bool {
	if which != Dropped || !all.Env.KeepsRecords || write.Cause(listErr) != status.ReasonRetrying {
		return false
	}
	for id := range all.Env.Stored {
		if id.Kind == kind {
			return false
		}
	}
	return true
}
