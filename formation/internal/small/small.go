// Package small has a map for when there are very many maps, and nearly all have one entry.
package small

import "iter"

// A Map keeps one entry in itself, where a Go map would allocate room for eight. The zero value
// is empty. As with append, use the Map that With and Without return in place of the old one.
type Map[K comparable, V any] struct {
	key    K
	value  V
	hasKey bool
	others map[K]V
}

// Get returns the value of a key, and whether there is one.
func (m Map[K, V]) Get(key K) (V, bool) {
	if m.hasKey && m.key == key {
		return m.value, true
	}
	value, ok := m.others[key]
	return value, ok
}

// With returns the map with the key set to the value.
func (m Map[K, V]) With(key K, value V) Map[K, V] {
	if !m.hasKey || m.key == key {
		delete(m.others, key)
		return Map[K, V]{key, value, true, m.others}
	}
	if m.others == nil {
		m.others = map[K]V{}
	}
	m.others[key] = value
	return m
}

// Without returns the map without the key.
func (m Map[K, V]) Without(key K) Map[K, V] {
	if m.hasKey && m.key == key {
		return Map[K, V]{others: m.others}
	}
	delete(m.others, key)
	return m
}

// Len returns the number of entries.
func (m Map[K, V]) Len() int {
	if m.hasKey {
		return 1 + len(m.others)
	}
	return len(m.others)
}

// All returns the entries, in no order.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.hasKey && !yield(m.key, m.value) {
			return
		}
		for key, value := range m.others {
			if !yield(key, value) {
				return
			}
		}
	}
}
