package cache

import (
	"errors"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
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

// A Hub gives one watch to the Kinds that ask for the same objects. They must have the same
// credentials and Annotations, and start and end together. The zero value is ready for use.
type Hub struct {
	mu    sync.Mutex
	feeds map[subject]*feed
}

type subject struct {
	gvk                 schema.GroupVersionKind
	goType              reflect.Type // nil for metadata
	namespace, selector string
}

// Share must come before the kind's Start. Its callbacks may be called from then on.
func (h *Hub) Share(k *Kind) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.feeds == nil {
		h.feeds = map[subject]*feed{}
	}
	share := func(s *store, goType reflect.Type, selector labels.Selector) {
		about := subject{k.GVK, goType, k.Namespace, selector.String()}
		if f := h.feeds[about]; f == nil || !f.admit(s) {
			h.feeds[about] = s.feed
		}
	}
	if k.whole != nil && k.Slim && k.Project == nil {
		share(k.whole, reflect.TypeOf(k.Empty), k.Whole)
	}
	if k.stripped != nil {
		share(k.stripped, nil, k.Stripped)
	}
}
