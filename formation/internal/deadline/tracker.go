package deadline

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/wake"
)

// A Tracker is that of a pass, until Close. A call that was left behind may go on reading through
// its View, and would reserve objects that nobody frees, and watch for an owner that has gone.
type Tracker struct {
	wake.Tracker

	mu     sync.RWMutex
	closed bool
}

// Close makes the Tracker ignore what it is told from now on.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
}

// Watch implements wake.Tracker.
func (t *Tracker) Watch(what wake.Read, selector labels.Selector) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if !t.closed {
		t.Tracker.Watch(what, selector)
	}
}

// Reached implements wake.Tracker.
func (t *Tracker) Reached(due time.Time) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.closed {
		return !due.After(t.Now())
	}
	return t.Tracker.Reached(due)
}

// Reserve implements wake.Tracker.
func (t *Tracker) Reserve(id object.ID, stale func() bool) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return !t.closed && t.Tracker.Reserve(id, stale)
}
