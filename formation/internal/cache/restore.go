package cache

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Versions only rise, unless etcd is restored to a snapshot. This file is how a store notices
// that, and how it lets go of what has been undone.

// A Baseline is what a cache knew of an object before a live read of it.
type Baseline struct {
	kind      *Kind
	sightings map[*store]sighting
}

// BeforeRead comes before a live read of the latest version of an object.
func (k *Kind) BeforeRead(key client.ObjectKey) Baseline {
	whole, stripped := k.whole.in(key.Namespace), k.stripped.in(key.Namespace)
	return Baseline{k, map[*store]sighting{whole: whole.sight(key), stripped: stripped.sight(key)}}
}

// Compare has the controller's caches list again if the object that was read shows a restore.
func (b Baseline) Compare(live client.Object) {
	k, version := b.kind, live.GetResourceVersion()
	home := k.storeFor(live)
	for s, before := range b.sightings {
		if s != nil && before.contradicts(version, s == home && !k.Outside(live.GetNamespace())) {
			s.feed.restored(fmt.Sprintf("%s %s was read at version %s, which its watch had passed", k.GVK.Kind, client.ObjectKeyFromObject(live), version))
		}
	}
}

// A sighting is what a store knew of one object at some time.
type sighting struct {
	obj     client.Object // nil if it had none
	reached string        // by its watch
}

func (s *store) sight(key client.ObjectKey) sighting {
	if s == nil {
		return sighting{}
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return sighting{s.entries[key].obj, s.seen}
}

// contradicts reports whether a live read that began after the sighting cannot have found this
// version, unless the server has gone back. Watched is whether the store's watch selects that version.
func (s sighting) contradicts(version string, watched bool) bool {
	if s.obj != nil && !Newer(version, s.obj.GetResourceVersion()) {
		return Newer(s.obj.GetResourceVersion(), version)
	}
	return watched && Newer(s.reached, version) // the watch has passed it without showing it
}

func (s *store) reached() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.seen
}

// beginList comes before a list of the current state is asked for.
func (s *store) beginList() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lists++
	s.probes = nil // after a restore their versions would be given to other writes
}

// dropOverlays forgets what our requests had shown before the latest list began, and returns of
// which objects. The list has the last word on those, whatever their versions. The lock is held.
func (s *store) dropOverlays() sets.Set[client.ObjectKey] {
	dropped := sets.New[client.ObjectKey]()
	for key, e := range s.entries {
		if e.overlaid() && e.noted < s.lists && s.in(key.Namespace) == s {
			e.ahead, e.gone, e.deletedAt = false, false, time.Time{}
			s.entries[key] = e
			dropped.Insert(key)
		}
	}
	return dropped
}
