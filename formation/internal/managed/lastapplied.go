package managed

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/formation-sdk/formation/internal/manifest"
)

// LastApplied says which fields were last applied to an object, and with which values, as short
// digests. It is kept in an annotation, because managedFields forget a field that someone else
// has changed, and a backup loses them altogether. Nil means that it is not known.
type LastApplied map[place][]uint16

// A place is the digest of a path. A list item is known by its name, or if it has none by nothing.
type place uint32

const (
	root place = 2166136261 // the offset basis of FNV-1a

	entrySize = 6
	// maxEntries keeps the annotation at 32 KiB.
	maxEntries = 4096
)

func (p place) field(name string) place {
	const prime = 16777619
	for i := range len(name) {
		p = (p ^ place(name[i])) * prime
	}
	return p * prime // for a zero byte that ends the name
}

func (p place) item(item any) place {
	name, _ := fieldOf(item, "name").(string)
	return p.field("[" + name + "]")
}

// length is where a list has the number of its items.
func (p place) length() place { return p.field("#") }

func digestOf(value any) uint16 {
	var sum func(p place, value any) place
	sum = func(p place, value any) place {
		switch v := value.(type) {
		case map[string]any:
			names := make([]string, 0, 16) // on the stack
			for name := range v {
				names = append(names, name)
			}
			slices.Sort(names)
			for _, name := range names {
				p = sum(p.field(name), v[name])
			}
		case []any:
			for _, item := range v {
				p = sum(p.field(","), item)
			}
		case string:
			p = p.field(v)
		default:
			p = p.field(fmt.Sprint(v))
		}
		return p
	}
	p := sum(root, value)
	return uint16(p>>16 ^ p)
}

// NewLastApplied returns the record of applying want, which must have no secret value in it.
func NewLastApplied(want manifest.Object) LastApplied {
	applied := LastApplied{}
	var add func(p place, value any)
	add = func(p place, value any) {
		switch v := value.(type) {
		case map[string]any:
			for name, field := range v {
				at := p.field(name)
				applied[at] = append(applied[at], digestOf(field))
				add(at, field)
			}
		case []any:
			for _, item := range v {
				if _, isMap := item.(map[string]any); !isMap {
					applied[p.item(item)] = append(applied[p.item(item)], digestOf(item))
				}
				add(p.item(item), item)
			}
			applied.addAbsent(p, v)
			applied[p.length()] = append(applied[p.length()], uint16(len(v)))
		}
	}
	add(root, tracked(want))
	return applied
}

// addAbsent records the fields that some items without a name have, and others lack.
func (a LastApplied) addAbsent(list place, items []any) {
	unnamed, counts := 0, map[string]int{}
	for _, item := range items {
		if fields, _ := item.(map[string]any); list.item(item) == list.item(nil) {
			unnamed++
			for name := range fields {
				counts[name]++
			}
		}
	}
	for name, count := range counts {
		if p := list.item(nil).field(name); count < unnamed {
			a[p] = append(a[p], digestOf(nil))
		}
	}
}

// ParseLastApplied reads what String wrote, and returns nil for anything else.
func ParseLastApplied(text string) LastApplied {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(data) == 0 || len(data)%entrySize != 0 {
		return nil
	}
	applied := LastApplied{}
	for entry := range slices.Chunk(data, entrySize) {
		p := place(binary.BigEndian.Uint32(entry))
		applied[p] = append(applied[p], binary.BigEndian.Uint16(entry[4:]))
	}
	return applied
}

// String returns the annotation's value, or "" if the object has too many fields for one.
func (a LastApplied) String() string {
	var values []uint16
	data := make([]byte, 0, len(a)*entrySize)
	for _, p := range slices.Sorted(maps.Keys(a)) {
		values = append(values[:0], a[p]...)
		slices.Sort(values)
		for _, value := range slices.Compact(values) {
			data = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(data, uint32(p)), value)
		}
	}
	if len(data) > maxEntries*entrySize {
		return ""
	}
	return base64.StdEncoding.EncodeToString(data)
}

// maxDropped bounds what is remembered of earlier applies.
const maxDropped = 256

// DroppedSince returns what the earlier records have, and a has not. The first has priority if there is too much.
func (a LastApplied) DroppedSince(earlier ...LastApplied) LastApplied {
	dropped := LastApplied{}
	for _, record := range earlier {
		for _, p := range slices.Sorted(maps.Keys(record)) {
			gone := slices.DeleteFunc(slices.Clone(record[p]), func(value uint16) bool { return slices.Contains(a[p], value) })
			if len(gone) > 0 && !dropped.has(p) && len(dropped) < maxDropped {
				dropped[p] = gone[:min(len(gone), 4)]
			}
		}
	}
	return dropped
}

// hasAny reports whether the value at p, or any value inside it, is one that was applied.
func (a LastApplied) hasAny(p place, value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for name, field := range v {
			if a.hasAny(p.field(name), field) {
				return true
			}
		}
	case []any:
		if slices.ContainsFunc(v, func(item any) bool { return a.hasAny(p.item(item), item) }) {
			return true
		}
	}
	return a.hasValue(p, value)
}

// Had reports whether the value was applied to the nested field.
func (a LastApplied) Had(value any, fields ...string) bool {
	p := root
	for _, name := range fields {
		p = p.field(name)
	}
	return a.hasValue(p, value)
}

func (a LastApplied) has(p place) bool { return a[p] != nil }

func (a LastApplied) hasValue(p place, value any) bool {
	return a.has(p) && slices.Contains(a[p], digestOf(value))
}

// lengthOf returns how many items the list at p had, or 0 if that is not known.
func (a LastApplied) lengthOf(p place) int {
	if lengths := a[p.length()]; len(lengths) == 1 {
		return int(lengths[0])
	}
	return 0
}

// resembles reports whether fields has values of the item at p, and no others in their place, apart from the keys.
func (a LastApplied) resembles(p place, keys []string, fields map[string]any) bool {
	found := false
	for name, value := range fields {
		if slices.Contains(keys, name) || !a.has(p.field(name)) {
			continue
		}
		if !a.hasAny(p.field(name), value) {
			return false
		}
		found = true
	}
	return found
}

// hasItem reports whether an item with the same keys was in the list at p.
func (a LastApplied) hasItem(p place, keys []string, item any) bool {
	return a.matchingKeys(p, keys, item) > 0
}

// matchingKeys counts the keys that an item of the list at p shared with this one, or is 0 if one
// differed. A key that we did not set has been defaulted, and says nothing.
func (a LastApplied) matchingKeys(p place, keys []string, item any) (count int) {
	for _, key := range keys {
		switch at := p.item(item).field(key); {
		case a.hasValue(at, fieldOf(item, key)):
			count++
		case a.has(at) && !a.hasValue(at, nil):
			return 0
		}
	}
	return count
}
