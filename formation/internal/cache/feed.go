package cache

import (
	"errors"
	"sync"

	toolscache "k8s.io/client-go/tools/cache"
)

// A feed is one watch, and the stores that it fills. They share its objects, and each has
// its own indexes and its own overlay of writes.
type feed struct {
	mu      sync.Mutex
	started bool
	stores  []*store // fixed once it has started
}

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
