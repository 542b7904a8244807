package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
)

// A feed is one watch, and the stores that it fills. They share its objects, and each has
// its own indexes and its own overlay of writes.
type feed struct {
	mu      sync.Mutex
	started bool
	stores  []*store // fixed once it has started
	failed  bool
	abort   context.CancelCauseFunc // of the latest attempt
	// relisted is set from a restore until the feed has listed again or has failed to, and is then closed.
	relisted chan struct{}

	// invalidated ends the pause before the next attempt.
	invalidated chan struct{}
	// workingSince is nil while the feed waits for a list or a watch.
	workingSince atomic.Pointer[time.Time]
	// otherVersions has as its keys what [Kind.OtherVersions] returns.
	otherVersions sync.Map
}

func newFeed(s *store) *feed { return &feed{stores: []*store{s}, invalidated: make(chan struct{}, 1)} }

// begin reports whether the caller is the one to run the watch.
func (f *feed) begin() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	first := !f.started
	f.started = true
	return first
}

// admit refuses once the watch has started: the store would miss what it has shown.
func (f *feed) admit(s *store) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.started {
		f.stores, s.feed = append(f.stores, s), f
	}
	return !f.started
}

func (f *feed) setErr(err error) {
	for _, s := range f.stores {
		s.kind.setErr(s, err)
	}
	if err != nil {
		f.settle(err)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failed = false
}

// attach begins an attempt, which abort ends.
func (f *feed) attach(abort context.CancelCauseFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.abort = abort
	select {
	case <-f.invalidated: // this attempt is the answer to it
	default:
	}
}

// retire ends a feed that has nothing to show.
func (f *feed) retire() {
	f.attach(nil)
	f.settle(nil)
	f.setErr(nil)
}

// invalidate makes the feed list again at once.
func (f *feed) invalidate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.abort == nil {
		return // its first list is still to come
	}
	if f.relisted == nil && !f.failed {
		f.relisted = make(chan struct{})
	}
	f.abort(nil)
	select {
	case f.invalidated <- struct{}{}:
	default:
	}
}

// settle notes that the feed has listed, or with an error that it cannot.
func (f *feed) settle(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failed = err != nil
	if f.relisted != nil {
		close(f.relisted)
		f.relisted = nil
	}
}

// relisting returns what to wait for if the feed shows the time before a restore, and otherwise nil.
func (f *feed) relisting() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.relisted
}

// restored tells each controller that shares the feed.
func (f *feed) restored(evidence string) {
	for _, s := range f.stores {
		s.kind.monitor.restored(evidence)
	}
}

// reconnected follows a break in the watch. The API server may be a new one, with more kinds.
func (f *feed) reconnected() {
	for _, s := range f.stores {
		s.kind.monitor.arrivals.announceAll()
	}
}

func (f *feed) setNamespaced(namespaced bool) {
	for _, s := range f.stores {
		s.kind.mu.Lock()
		s.kind.namespaced = namespaced
		s.kind.mu.Unlock()
	}
}

func (f *feed) each(do func(*store) error) (err error) {
	for _, s := range f.stores {
		err = errors.Join(err, do(s))
	}
	return err
}

// The reflector's side: toolscache.TransformingStore.

func (f *feed) Add(item any) error { return f.Update(item) }

func (f *feed) Update(item any) error {
	return f.each(func(s *store) error { return s.Update(item) })
}

func (f *feed) Delete(item any) error {
	return f.each(func(s *store) error { return s.Delete(item) })
}

func (f *feed) Replace(items []any, version string) error {
	return f.each(func(s *store) error { return s.Replace(items, version) })
}

func (f *feed) Resync() error { return nil }

// Transformer strips objects while a list streams in, so they are never all held whole.
func (f *feed) Transformer() toolscache.TransformFunc {
	return func(item any) (any, error) { return f.stores[0].object(item) }
}
