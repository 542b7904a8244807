package cache

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A watch does not say how far behind it is. But once it has shown a write of ours, it has
// also shown all that had happened when that write was sent.

// probe is a write that the watch has yet to show.
type probe struct {
	sent    time.Time
	version string
}

// maxProbes bounds them while a watch is stuck.
const maxProbes = 64

// Probe notes a write that was sent at that time, and that made the version. The caller
// must know that it did: a write that changes nothing returns a version of any age.
func (k *Kind) Probe(namespace string, sent time.Time, version string) {
	if s := k.whole.in(namespace); s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.passProbes()
		if len(s.probes) < maxProbes {
			s.probes = append(s.probes, probe{sent, version})
		}
	}
}

// CurrentAsOf returns a time, before which the cache has missed no change to an object of the namespace that it holds whole.
func (k *Kind) CurrentAsOf(namespace string) time.Time {
	s := k.whole.in(namespace)
	if s == nil {
		return time.Time{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passProbes()
	return s.currentAsOf
}

// passProbes drops those that the watch has reached. The lock is held.
func (s *store) passProbes() {
	s.probes = slices.DeleteFunc(s.probes, func(p probe) bool {
		order, err := resourceversion.CompareResourceVersion(s.seen, p.version)
		if err == nil && order >= 0 && p.sent.After(s.currentAsOf) {
			s.currentAsOf = p.sent
		}
		return err == nil && order >= 0
	})
}

// Arrival returns a time at which the cache already had this version of an object. It is
// the earliest, for as long as the cache has no later version.
func (k *Kind) Arrival(obj client.Object) time.Time {
	if s := k.whole; s != nil {
		s.mu.RLock()
		defer s.mu.RUnlock()
		if e := s.entries[client.ObjectKeyFromObject(obj)]; e.obj != nil && e.obj.GetResourceVersion() == obj.GetResourceVersion() {
			return e.arrived
		}
	}
	return time.Now()
}
