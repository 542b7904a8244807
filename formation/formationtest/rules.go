package formationtest

import (
	"slices"
	"sync"
)

// rules is a list that tests add to and remove from while the kit reads it.
type rules[T any] struct {
	mu    sync.Mutex
	items []*T // replaced, never changed, so that readers need no lock
}

// add appends a rule. Calling remove more than once is harmless.
func (r *rules[T]) add(rule T) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(slices.Clip(r.items), &rule)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.items = slices.DeleteFunc(slices.Clone(r.items), func(item *T) bool { return item == &rule })
	}
}

// all returns the rules, oldest first.
func (r *rules[T]) all() []*T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.items
}
