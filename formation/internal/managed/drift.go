package managed

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/formation-sdk/formation/internal/manifest"
)

// Drift returns the paths of want that are no longer ours. Whoever changes or
// removes a field takes it out of our set, while defaulting and mutating webhooks
// do not: so this is drift, with no values compared and no memory needed.
func (o Owners) Drift(want, live manifest.Object) []string {
	var w walk
	w.fields(nil, tracked(want), live, node{set: o.ours}, node{set: o.others})
	return w.missing
}

// tracked returns want less the fields that managedFields never lists.
func tracked(want manifest.Object) map[string]any {
	fields := want.Plain()
	metadata := fields.Map("metadata")
	delete(fields, "apiVersion")
	delete(fields, "kind")
	delete(metadata, "name")
	delete(metadata, "namespace")
	if len(metadata) == 0 {
		delete(fields, "metadata")
	}
	return fields
}

// walk compares a wanted object with a set of fields. It has no schema: the set
// itself shows which lists have keys, and what is only ever owned whole.
type walk struct {
	missing []string
	held    int
}

func (w *walk) fields(path manifest.Path, want, live map[string]any, ours, others node) {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		w.value(append(path, manifest.Step{Name: name}), want[name], live[name], ours.field(name), others.field(name))
	}
}

func (w *walk) value(path manifest.Path, want, live any, ours, others node) {
	fields, _ := want.(map[string]any)
	liveFields, _ := live.(map[string]any)
	items, isList := want.([]any)
	switch {
	case isList && len(items) == 0 && !others.whole():
		// An empty list with keys has no entry to hold.
	case len(fields) > 0 && !ours.whole(), len(fields) > 0 && stripped(fields, liveFields, others):
		w.fields(path, fields, liveFields, ours, others)
	case len(items) > 0 && ours.set != nil:
		w.items(path, items, live, ours, others)
	case ours.exists():
		w.held++
	default:
		w.missing = append(w.missing, path.String())
	}
}

// stripped tells a map whose every field has been taken from us from one that we
// hold whole. In a custom resource without a schema the two look alike in our set.
func stripped(want, live map[string]any, others node) bool {
	for name := range want {
		if _, ok := live[name]; !ok {
			return true
		}
	}
	return others.set != nil
}

func (w *walk) items(path manifest.Path, want []any, live any, ours, others node) {
	free := ours.elements()
	liveItems, _ := live.([]any)

	// A key may have a defaulted part, so port 53 fits both 53/TCP and 53/UDP.
	// The items that spell their key out choose first.
	for _, exact := range []bool{true, false} {
		var rest []any
		for _, item := range want {
			i := slices.IndexFunc(free, func(e fieldpath.PathElement) bool { return identifies(e, item, exact) })
			if i < 0 {
				rest = append(rest, item)
				continue
			}
			element := free[i]
			free = slices.Delete(free, i, i+1)
			var liveItem any
			if j := slices.IndexFunc(liveItems, func(l any) bool { return identifies(element, l, true) }); j >= 0 {
				liveItem = liveItems[j]
			}
			w.value(append(path, itemStep(element)), item, liveItem, ours.child(element), others.child(element))
		}
		want = rest
	}
	if len(want) > 0 {
		w.missing = append(w.missing, path.String())
	}
}

func identifies(element fieldpath.PathElement, item any, exact bool) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, ok := item.(map[string]any)
	if !ok || element.Key == nil {
		return false
	}
	for _, part := range *element.Key {
		given, ok := fields[part.Name]
		missing, differs := !ok && exact, ok && !value.Equals(part.Value, value.NewValueInterface(given))
		if missing || differs {
			return false
		}
	}
	return true
}

func itemStep(element fieldpath.PathElement) manifest.Step {
	if element.Key == nil || len(*element.Key) == 0 {
		return manifest.Step{Item: true, Name: "value"}
	}
	first := (*element.Key)[0]
	return manifest.Step{Item: true, Name: first.Name, Value: fmt.Sprint(first.Value.Unstructured())}
}
