package cache

import (
	"cmp"
	"slices"
	"sort"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OrderFunc sorts the objects under each value of an index.
type OrderFunc func(a, b client.Object) int

// total breaks ties by name, so that every object has one place.
func (order OrderFunc) total(a, b client.Object) int {
	return cmp.Or(order(a, b), cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

// OlderFirst orders objects by their creation, and within a second by name.
func OlderFirst(a, b client.Object) int {
	return OrderFunc(func(a, b client.Object) int { return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time) }).total(a, b)
}

// place puts an object into an ordered index. The lock is held.
func (s *store) place(at indexKey, obj client.Object) {
	if order := s.orders[at.name]; order != nil && DecodeErr(obj) == nil {
		if i, found := slices.BinarySearchFunc(s.sorted[at], obj, order.total); !found {
			s.sorted[at] = slices.Insert(s.sorted[at], i, obj)
		}
	}
}

// displace takes it out again. The lock is held.
func (s *store) displace(at indexKey, obj client.Object) {
	order, objects := s.orders[at.name], s.sorted[at]
	if order == nil || DecodeErr(obj) != nil {
		return
	}
	i, found := slices.BinarySearchFunc(objects, obj, order.total)
	if !found { // the author's order contradicts itself
		i = slices.Index(objects, obj)
	}
	if i >= 0 {
		s.sorted[at] = slices.Delete(objects, i, i+1)
	}
	if len(s.sorted[at]) == 0 {
		delete(s.sorted, at)
	}
}

// Next returns the first object under a value of an ordered index that comes after
// previous, or with nil the first that from accepts. It returns nil at the end.
func (k *Kind) Next(index, value string, previous client.Object, from func(client.Object) bool) client.Object {
	s := k.whole
	s.mu.RLock()
	defer s.mu.RUnlock()
	objects := s.sorted[indexKey{index, value}]
	if previous != nil {
		from = func(obj client.Object) bool { return s.orders[index].total(obj, previous) > 0 }
	}
	for _, obj := range objects[sort.Search(len(objects), func(i int) bool { return from(objects[i]) }):] {
		if !s.entries[client.ObjectKeyFromObject(obj)].gone {
			return obj
		}
	}
	return nil
}
