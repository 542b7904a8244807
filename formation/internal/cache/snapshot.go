package cache

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Snapshot fills a Kind by reading instead of watching, for a plan that looks once.
// A dry run then makes its writes in the Snapshot.
type Snapshot struct {
	*Kind
	scheme *runtime.Scheme

	loading sync.Mutex
	known   sets.Set[client.ObjectKey] // read or set already, so that a later read must not replace it
	reads   map[client.ObjectKey]func() error
}

// NewSnapshot returns an empty Snapshot of what the reader has. Only the spec's GVK,
// Empty, Indexes, Orders and Project are used.
func NewSnapshot(reader client.Reader, scheme *runtime.Scheme, mapper meta.RESTMapper, spec Spec) *Snapshot {
	k := NewKind(Cluster{}, nil, Spec{
		GVK: spec.GVK, Empty: spec.Empty, Indexes: spec.Indexes, Orders: spec.Orders, Project: spec.Project,
		Whole: labels.Everything(), StateChanged: func() {},
	})
	k.Direct.reader = reader
	k.whole.feed.begin() // so that Start does nothing
	mapping, err := mapper.RESTMapping(spec.GVK.GroupKind(), spec.GVK.Version)
	if err == nil {
		k.namespaced = mapping.Scope.Name() == meta.RESTScopeNameNamespace
	}
	k.setErr(k.whole, err)
	return &Snapshot{Kind: k, scheme: scheme, known: sets.New[client.ObjectKey](), reads: map[client.ObjectKey]func() error{}}
}

// Load reads one object. Calls for different objects do not wait for each other.
func (s *Snapshot) Load(ctx context.Context, key client.ObjectKey) error {
	s.loading.Lock()
	if s.Err() != nil || s.known.Has(key) {
		s.loading.Unlock()
		return nil //nolint:nilerr // the kind's own error is reported by whoever needs it
	}
	read := s.reads[key]
	if read == nil {
		read = sync.OnceValue(func() error { return s.read(ctx, key) })
		s.reads[key] = read
	}
	s.loading.Unlock()
	return read()
}

func (s *Snapshot) read(ctx context.Context, key client.ObjectKey) error {
	obj, err := s.Direct.read(ctx, key)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	s.loading.Lock()
	defer s.loading.Unlock()
	if !s.known.Has(key) {
		s.set(key, obj)
	}
	return nil
}

// LoadAll reads a list.
func (s *Snapshot) LoadAll(ctx context.Context, options *client.ListOptions) error {
	s.loading.Lock()
	defer s.loading.Unlock()
	if s.Err() != nil {
		return nil // the kind's own error is reported by whoever needs it
	}
	list, err := newList(s.scheme, s.GVK, s.Empty)
	if err != nil {
		return err
	}
	if !s.Namespaced() {
		options.Namespace = ""
	}
	var objects []client.Object
	err = s.Direct.reader.List(ctx, list, options)
	if s.Direct.suspect(err) {
		objects, err = s.Direct.listUntyped(ctx, options)
	} else if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if obj, ok := item.(client.Object); ok {
				objects = append(objects, obj)
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	for _, obj := range objects {
		if key := client.ObjectKeyFromObject(obj); !s.known.Has(key) {
			s.set(key, obj)
		}
	}
	return nil
}

// Set makes the Snapshot show obj under the key, or with nil nothing.
func (s *Snapshot) Set(key client.ObjectKey, obj client.Object) {
	s.loading.Lock()
	defer s.loading.Unlock()
	s.set(key, obj)
}

func (s *Snapshot) set(key client.ObjectKey, obj client.Object) {
	s.known.Insert(key)
	if obj != nil {
		obj = s.whole.stripped(obj)
	}
	s.whole.mu.Lock()
	defer s.whole.mu.Unlock()
	s.whole.set(key, entry{obj: obj})
}
