package managed

import (
	"fmt"
	"maps"
	"slices"

	"github.com/formation-sdk/formation/internal/manifest"
)

// Change is one difference that an apply would make. From or To is nil if the field is absent.
type Change struct {
	Path     manifest.Path
	From, To any
}

// Changes predicts what applying want would do to live, with no server to ask: it
// sets what differs, and removes what is ours and no longer wanted. With allOurs,
// every field of live counts as ours.
func (o Owners) Changes(want, live manifest.Object, allOurs bool) []Change {
	d := differ{allOurs: allOurs}
	d.fields(nil, want, live, node{set: o.ours}, node{set: o.others})
	return d.changes
}

type differ struct {
	allOurs bool
	changes []Change
}

func (d *differ) add(path manifest.Path, from, to any) {
	d.changes = append(d.changes, Change{slices.Clone(path), from, to})
}

func (d *differ) fields(path manifest.Path, want, live map[string]any, ours, others node) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(live))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		d.value(append(path, manifest.Step{Name: name}), want[name], live[name], ours.field(name), others.field(name))
	}
}

func (d *differ) value(path manifest.Path, want, live any, ours, others node) {
	wantFields, wantMap := want.(map[string]any)
	liveFields, liveMap := live.(map[string]any)
	wantItems, _ := want.([]any)
	liveItems, _ := live.([]any)
	whole := ours.whole() && others.set == nil || others.whole() && ours.set == nil
	switch keys := listKeys(slices.Concat(wantItems, liveItems), ours, others); {
	case want == nil && (live == nil || !ours.exists() && !d.allOurs):
	case want == nil && (ours.set == nil || !others.exists() && ours.member):
		d.add(path, live, nil)
	case liveMap && (want == nil || wantMap && (!whole || len(wantFields) == 0)):
		d.fields(path, wantFields, liveFields, ours, others)
	case live != nil && keys != nil && !whole:
		d.items(path, keys, wantItems, liveItems, ours, others)
	case !same(want, live):
		d.add(path, live, want)
	}
}

// listKeys returns the fields that identify the items of a list, or nil if it has none.
func listKeys(items []any, ours, others node) []string {
	for _, element := range slices.Concat(ours.elements(), others.elements()) {
		if key := keyOf(element); key != nil {
			return slices.Sorted(maps.Keys(key))
		}
	}
	if len(items) == 0 || slices.ContainsFunc(items, func(item any) bool { return fieldOf(item, "name") == nil }) {
		return nil
	}
	return []string{"name"} // there are no managedFields to say so, but it is the rule
}

func fieldOf(item any, name string) any {
	fields, _ := item.(map[string]any)
	return fields[name]
}

func (d *differ) items(path manifest.Path, keys []string, want, live []any, ours, others node) {
	compare := func(want, live any) {
		known := live
		if known == nil {
			known = want
		}
		step := manifest.Step{Item: true, Name: keys[0], Value: fmt.Sprint(fieldOf(known, keys[0]))}
		d.value(append(path, step), want, live, ours.item(live), others.item(live))
	}
	live = slices.Clone(live)
	for _, item := range want {
		// A key that the item leaves out has been defaulted.
		i := slices.IndexFunc(live, func(l any) bool {
			return !slices.ContainsFunc(keys, func(key string) bool { return !manifest.Contains(fieldOf(l, key), fieldOf(item, key)) })
		})
		if i < 0 {
			compare(item, nil)
			continue
		}
		compare(item, live[i])
		live = slices.Delete(live, i, i+1)
	}
	for _, item := range live {
		compare(nil, item)
	}
}

func (n node) item(item any) node {
	for _, element := range n.elements() {
		if identifies(element, item, true) {
			return n.child(element)
		}
	}
	return node{}
}

// same compares a value that is replaced whole. Nothing records which of its fields
// the API server has defaulted, so the few that it does are listed here.
func same(want, live any) bool {
	switch w := want.(type) {
	case map[string]any:
		l, ok := live.(map[string]any)
		for name, value := range w {
			ok = ok && same(value, l[name])
		}
		for name := range l {
			ok = ok && (w[name] != nil || slices.Contains([]string{
				"apiGroup", "apiVersion", "creationTimestamp", "divisor", "expirationSeconds", "kind", "protocol", "scope", "status", "volumeMode",
			}, name))
		}
		return ok
	case []any:
		l, _ := live.([]any)
		return slices.EqualFunc(w, l, same)
	}
	return want == live || live == nil && (want == "" || want == false || want == int64(0))
}
