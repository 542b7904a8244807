package managed

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/formation-sdk/formation/internal/manifest"
)

// Outcome returns what an apply of body would make of live, before the API server's defaults.
// The result shares parts of both.
func (o Owners) Outcome(live, body manifest.Object) manifest.Object {
	return mergeFields(live, body, node{set: o.ours}, node{set: o.others})
}

func merge(live, body any, ours, others node) any {
	liveFields, isMap := live.(map[string]any)
	liveItems, isList := live.([]any)
	fields, _ := body.(map[string]any)
	items, _ := body.([]any)
	switch {
	case body == nil && ours.member && !others.exists():
		return nil
	case body == nil && ours.set == nil:
		return live
	case body != nil && ours.whole(), body != nil && others.whole():
	case isMap:
		return mergeFields(liveFields, fields, ours, others)
	case isList && ours.set != nil, isList && others.set != nil:
		return mergeItems(liveItems, items, ours, others)
	}
	return body
}

func mergeFields(live, body map[string]any, ours, others node) map[string]any {
	merged := map[string]any{}
	for _, side := range [...]map[string]any{live, body} {
		for name := range side {
			if _, done := merged[name]; done {
				continue
			}
			if value := merge(live[name], body[name], ours.field(name), others.field(name)); value != nil {
				merged[name] = value
			}
		}
	}
	return merged
}

// mergeItems puts the applied items first, in their order.
func mergeItems(live, body []any, ours, others node) []any {
	elements, rest, merged := append(ours.elements(), others.elements()...), slices.Clone(live), []any{}
	elementOf := func(liveItem any) (e fieldpath.PathElement, held bool) {
		if i := slices.IndexFunc(elements, func(e fieldpath.PathElement) bool { return identifies(e, liveItem, true) }); i >= 0 {
			return elements[i], true
		}
		return e, false
	}
	mergeItem := func(liveItem, item any) {
		var ourItem, theirItem node
		if e, held := elementOf(liveItem); held {
			ourItem, theirItem = ours.child(e), others.child(e)
		}
		if item = merge(liveItem, item, ourItem, theirItem); item != nil {
			merged = append(merged, item)
		}
	}
	for _, item := range body {
		i := slices.IndexFunc(rest, func(liveItem any) bool {
			if e, held := elementOf(liveItem); held {
				return identifies(e, item, false)
			}
			return nameOf(item) != "" && nameOf(item) == nameOf(liveItem)
		})
		if i < 0 {
			merged = append(merged, item)
			continue
		}
		mergeItem(rest[i], item)
		rest = slices.Delete(rest, i, i+1)
	}
	for _, liveItem := range rest {
		mergeItem(liveItem, nil)
	}
	return merged
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
