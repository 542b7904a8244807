package cache

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/small"
)

// store holds what one watch has shown, overlaid with what our own requests have
// shown since. Stored objects are never changed, so readers share them.
type store struct {
	*table
	kind *Kind
	feed *feed
	// namespace is the one that its watch is limited to, or empty.
	namespace string
	strip     func(client.Object) client.Object // nil keeps objects whole
	changed   func(old, current client.Object)  // either may be nil
	listed    func()

	// The table's lock guards these too.
	seen        string // the version that the watch has reached
	lists       int    // how many have begun
	probes      []probe
	currentAsOf time.Time
}

// A table has the objects of one or more stores. No watch covers just some namespaces, so
// each of those has a store, and any of the stores can be read for all.
type table struct {
	stores   []*store
	indexers map[string]IndexFunc
	orders   map[string]OrderFunc

	mu      sync.RWMutex
	entries map[client.ObjectKey]entry
	index   map[indexKey]keySet
	sorted  map[indexKey][]client.Object
}

// in returns the store whose watch shows a namespace. The first has the objects that are in none.
func (s *store) in(namespace string) *store {
	if s == nil {
		return nil
	}
	return s.stores[max(0, slices.IndexFunc(s.stores, func(other *store) bool { return other.namespace == namespace }))]
}

func (s *store) isFirst() bool { return s == s.stores[0] }

type entry struct {
	obj   client.Object
	ahead bool // from a reply of ours, which the watch has yet to show
	gone  bool // a live read did not find it, and the watch has yet to show that
	// deletedAt is when we deleted it. Versions from before that may still arrive.
	deletedAt time.Time
	arrived   time.Time // when this version first came
	// noted is how many lists had begun when a request of ours set ahead, gone or deletedAt.
	noted int
}

func (e entry) overlaid() bool { return e.ahead || e.gone || !e.deletedAt.IsZero() }

type indexKey struct{ name, value string }

// A keySet usually has one key: most owners have one child of a kind.
type keySet = small.Map[client.ObjectKey, struct{}]

// Newer reports whether version a is known to be later than b. Versions that are
// not numbers, as some aggregated APIs have, leave the last word to the watch.
func Newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

func (s *store) get(key client.ObjectKey) client.Object {
	if s == nil {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if e := s.entries[key]; !e.gone {
		return e.obj
	}
	return nil
}

func (s *store) collect(into sets.Set[client.ObjectKey], key indexKey) {
	if s == nil {
		return
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if key == (indexKey{}) {
		for name := range s.entries {
			into.Insert(name)
		}
	}
	for name := range s.index[key].All() {
		into.Insert(name)
	}
}

func (s *store) objects(key indexKey) []client.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	objects := make([]client.Object, 0, s.index[key].Len())
	add := func(e entry) {
		if !e.gone {
			objects = append(objects, e.obj)
		}
	}
	if key == (indexKey{}) {
		for _, e := range s.entries {
			add(e)
		}
	}
	for name := range s.index[key].All() {
		add(s.entries[name])
	}
	// Under the same lock, or an object that is being corrected could be in neither place.
	if key.value != AnyValue {
		for name := range s.index[indexKey{key.name, AnyValue}].All() {
			add(s.entries[name])
		}
	}
	return objects
}

// markDeleting records that the object with the UID is terminating, or gone.
func (s *store) markDeleting(key client.ObjectKey, uid types.UID, at time.Time, finalizers []string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if e, ok := s.entries[key]; ok && e.obj.GetUID() == uid {
		if e.obj.GetDeletionTimestamp() == nil {
			e.obj = Deleting(e.obj, at)
			e.obj.SetFinalizers(append(e.obj.GetFinalizers(), finalizers...))
		}
		e.deletedAt, e.noted = at, s.lists
		s.set(key, e)
	}
}

// put records an object from a reply. If the watch is already past it, the store
// has it or knows better: it may have been deleted before the reply arrived.
func (s *store) put(obj client.Object) {
	obj = s.stripped(obj)
	key, version := client.ObjectKeyFromObject(obj), obj.GetResourceVersion()
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.entries[key].obj
	newerThanStored := old == nil || Newer(version, old.GetResourceVersion())
	if newerThanStored && Newer(version, s.seen) {
		s.set(key, entry{obj: obj, ahead: true, noted: s.lists})
	}
}

// markGone records that the object with the UID no longer exists.
func (s *store) markGone(key client.ObjectKey, uid types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e, ok := s.entries[key]; ok && e.obj.GetUID() == uid {
		e.gone, e.noted = true, s.lists
		s.entries[key] = e
	}
}

// set replaces an entry, or with the zero entry removes it. The lock is held.
func (s *store) set(key client.ObjectKey, e entry) {
	e.arrived = time.Now()
	if old := s.entries[key]; old.obj != nil {
		if e.obj != nil && e.obj.GetResourceVersion() == old.obj.GetResourceVersion() {
			e.arrived = old.arrived
		}
		for _, at := range s.indexKeys(old.obj) {
			s.displace(at, old.obj)
			s.index[at] = s.index[at].Without(key)
			if s.index[at].Len() == 0 {
				delete(s.index, at)
			}
		}
		if !old.deletedAt.IsZero() && e.obj != nil && e.obj.GetUID() == old.obj.GetUID() {
			e.obj, e.deletedAt = Deleting(e.obj, old.deletedAt), old.deletedAt
		}
	}
	if e.obj == nil {
		delete(s.entries, key)
		return
	}
	s.entries[key] = e
	for _, at := range s.indexKeys(e.obj) {
		s.index[at] = s.index[at].With(key, struct{}{})
		s.place(at, e.obj)
	}
}

func (s *store) indexKeys(obj client.Object) (keys []indexKey) {
	for name, values := range s.indexers {
		for _, value := range values(obj) {
			keys = append(keys, indexKey{name, value})
		}
	}
	return keys
}

// show applies what the watch says about a key as of a version: that it is obj,
// or with nil that it is absent. It returns what was there. The lock is held.
func (s *store) show(key client.ObjectKey, obj client.Object, version string) client.Object {
	old := s.entries[key]
	if !old.ahead || !Newer(old.obj.GetResourceVersion(), version) {
		s.set(key, entry{obj: obj, noted: old.noted, gone: old.gone && obj != nil && obj.GetUID() == old.obj.GetUID()})
	}
	return old.obj
}

func (s *store) stripped(obj client.Object) client.Object {
	if s.strip == nil {
		return obj
	}
	return s.strip(obj)
}

func (s *store) object(item any) (client.Object, error) {
	obj, ok := item.(client.Object)
	if !ok {
		return nil, fmt.Errorf("the watch sent a %T, which is not an object", item)
	}
	return s.stripped(obj), nil
}

// The rest is the feed's side.

func (s *store) Update(item any) error {
	obj, err := s.object(item)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.seen = obj.GetResourceVersion()
	old := s.show(client.ObjectKeyFromObject(obj), obj, s.seen)
	s.mu.Unlock()
	s.changed(old, obj)
	return nil
}

func (s *store) Delete(item any) error {
	obj, err := s.object(item)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.seen = obj.GetResourceVersion()
	s.show(client.ObjectKeyFromObject(obj), nil, s.seen)
	s.mu.Unlock()
	s.changed(obj, nil)
	return nil
}

func (s *store) Replace(items []any, version string) error {
	listed := make(map[client.ObjectKey]client.Object, len(items))
	for _, item := range items {
		obj, err := s.object(item)
		if err != nil {
			return err
		}
		listed[client.ObjectKeyFromObject(obj)] = obj
	}
	var changes [][2]client.Object
	s.mu.Lock()
	s.seen = version
	overruled := s.dropOverlays()
	for key := range s.entries {
		if listed[key] == nil && s.in(key.Namespace) == s {
			changes = append(changes, [2]client.Object{s.show(key, nil, version), nil})
		}
	}
	for key, obj := range listed {
		// What a reply put here has woken nobody yet, and no event for it will come.
		unannounced := s.entries[key].ahead || overruled.Has(key)
		if old := s.show(key, obj, version); old == nil || unannounced || old.GetResourceVersion() != obj.GetResourceVersion() {
			changes = append(changes, [2]client.Object{old, obj})
		}
	}
	s.mu.Unlock()
	s.listed()
	slices.SortFunc(changes, func(a, b [2]client.Object) int { return OlderFirst(cmp.Or(a[1], a[0]), cmp.Or(b[1], b[0])) })
	for _, change := range changes {
		s.changed(change[0], change[1])
	}
	return nil
}
