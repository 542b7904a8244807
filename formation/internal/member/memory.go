package member

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/status"
)

// A Record is what was last applied to a member. It is kept in the owner's status, and so outlives a child.
type Record struct {
	Hash string
	UID  types.UID
	// Finished is set once a child that runs only once has succeeded with that Hash.
	Finished bool
	// Kept has what others had set on a child that is being deleted in order to be created again.
	Kept string
}

// RecordsOf returns the records in an owner's status. The owner may be nil.
func RecordsOf(owner client.Object) map[object.ID]Record {
	holder, ok := owner.(status.FormationStatusInterface)
	if !ok {
		return nil
	}
	records := map[object.ID]Record{}
	for _, r := range holder.GetStatus().Resources {
		if r != nil {
			records[IDOf(r)] = Record{r.Hash, r.UID, r.Finished, r.Kept}
		}
	}
	return records
}

// IDOf returns the ID of an entry in an owner's status.
func IDOf(r *status.ResourceStatus) object.ID {
	return object.NewID(schema.GroupKind{Group: r.Group, Kind: r.Kind}, r.Namespace, r.Name)
}

// Memories keeps a T for each member of one owner, from pass to pass. The zero value is empty.
// It is not safe for concurrent use, so each member gets its T before its group converges.
type Memories[T any] struct{ entries map[object.ID]*entry[T] }

type entry[T any] struct {
	pass   uint64 // the last that used it
	memory T
}

// Of returns a member's memory, and notes that the pass uses it.
func (m *Memories[T]) Of(id object.ID, pass uint64) *T {
	if m.entries == nil {
		m.entries = map[object.ID]*entry[T]{}
	}
	e := m.entries[id]
	if e == nil {
		e = &entry[T]{}
		m.entries[id] = e
	}
	e.pass = max(e.pass, pass)
	return &e.memory
}

// Sweep drops the memories that the pass has not used. If droppable is not nil, it must agree.
func (m *Memories[T]) Sweep(pass uint64, droppable func(*T) bool) {
	maps.DeleteFunc(m.entries, func(_ object.ID, e *entry[T]) bool {
		if e.pass >= pass {
			return false
		}
		return droppable == nil || droppable(&e.memory)
	})
}
