// Package specs makes variations of a custom resource from its CRD's schema. It is pure. It
// proposes values that are plausible, and leaves it to the caller to ask whether they are valid.
package specs

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A Field is one thing that a user can set.
type Field struct {
	// Path is such as "spec.users[].name". A list's or a map's items are "[]".
	Path  string
	Edits []Edit
	// HasFields is set for a struct, a list or a map whose content has Fields of its own.
	HasFields bool
	// IsKubernetes is set inside one of Kubernetes' types, or the SDK's. Only its common fields are listed.
	IsKubernetes bool

	place lens
	item  string
}

// An Edit gives a field a value, or with nil removes it. It first makes what is missing around the field.
type Edit struct {
	Path  string
	Value any
	// OnlyOffline is set for a value that would make many pods, take long, or refer to something that does not exist.
	OnlyOffline bool

	place lens
	item  string
}

// To returns the Edit that gives the field a value, which must be decoded JSON.
func (f Field) To(value any) Edit {
	return Edit{Path: f.Path, Value: value, place: f.place, item: f.item}
}

// Excludes reports whether two edits make no sense together: one would undo the other, or they set alternatives.
func (e Edit) Excludes(other Edit) bool {
	return Within(e.Path, other.Path) || Within(other.Path, e.Path) || e.item != "" && e.item == other.item
}

// Within reports whether a path is the outer one, or inside it.
func Within(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Apply returns a copy of the object with the edits.
func Apply(object map[string]any, edits ...Edit) map[string]any {
	object = runtime.DeepCopyJSON(object)
	for _, e := range edits {
		e.place(object, func(any) any { return runtime.DeepCopyJSONValue(e.Value) })
	}
	return object
}

// A lens changes one value in an object. The change is given nil if there is none, and returns nil to remove it.
type lens func(object map[string]any, change func(any) any)

// key leads into a map, which starts as empty if it is missing.
func (l lens) key(name string, empty any) lens {
	return func(object map[string]any, change func(any) any) {
		l(object, func(value any) any {
			fields, ok := value.(map[string]any)
			if !ok {
				fields, _ = runtime.DeepCopyJSONValue(empty).(map[string]any)
			}
			if fields[name] = change(fields[name]); fields[name] == nil {
				delete(fields, name)
			}
			return fields
		})
	}
}

// index leads to an item of a list, or to a new last one if the list is shorter.
func (l lens) index(i int) lens {
	return func(object map[string]any, change func(any) any) {
		l(object, func(value any) any {
			items, _ := value.([]any)
			if i >= len(items) {
				return append(items, change(nil))
			}
			items[i] = change(items[i])
			return items
		})
	}
}

// A node is a place in the schema.
type node struct {
	path, name string
	schema     apiextensionsv1.JSONSchemaProps
	goType     reflect.Type // nil if it is not known
	required   bool
	sample     any
	place      lens
}

func (n node) property(name string, empty any) node {
	fields, _ := n.sample.(map[string]any)
	return node{
		path: strings.TrimPrefix(n.path+"."+name, "."), name: name, schema: n.schema.Properties[name], goType: fieldType(n.goType, name),
		required: slices.Contains(n.schema.Required, name), sample: fields[name], place: n.place.key(name, empty),
	}
}

// element returns the node of a list's or a map's items, with neither a sample nor a place.
func (n node) element() (_ node, ok bool) {
	e := node{path: n.path + "[]", name: n.name, required: true}
	if n.goType != nil && (n.goType.Kind() == reflect.Slice || n.goType.Kind() == reflect.Map) {
		e.goType = indirect(n.goType.Elem())
	}
	switch s := n.schema; {
	case s.Items != nil && s.Items.Schema != nil:
		e.schema = *s.Items.Schema
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		e.schema = *s.AdditionalProperties.Schema
	default:
		return e, false
	}
	return e, true
}

func indirect(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func fieldType(t reflect.Type, name string) reflect.Type {
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if tag == name {
			return indirect(field.Type)
		}
		if tag == "" && field.Anonymous {
			if inner := fieldType(indirect(field.Type), name); inner != nil {
				return inner
			}
		}
	}
	return nil
}

// A Source says what to vary.
type Source struct {
	Schema apiextensionsv1.JSONSchemaProps
	// GoType is the object's. It shows which parts are Kubernetes' own types, and may be nil.
	GoType reflect.Type
	Sample map[string]any
	// ClaimTemplates names those that the sample's StatefulSets have, for settings that refer to them.
	ClaimTemplates []string
	Rand           *rand.Rand
}

// Fields returns all but the object's metadata and status, each before those inside it.
func (s Source) Fields() (all []Field) {
	root := node{schema: s.Schema, goType: indirect(s.GoType), sample: s.Sample, place: func(object map[string]any, change func(any) any) { change(object) }}
	for _, name := range slices.Sorted(maps.Keys(s.Schema.Properties)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, name) {
			all = append(all, s.fields(root.property(name, nil))...)
		}
	}
	return all
}

// Name is the field metadata.name, with the longest value that a DNS label can have.
func Name() Field {
	root := lens(func(object map[string]any, change func(any) any) { change(object) })
	f := Field{Path: "metadata.name", place: root.key("metadata", nil).key("name", map[string]any{}), IsKubernetes: true}
	f.Edits = []Edit{f.To(strings.Repeat("long-name", 7))}
	f.Edits[0].OnlyOffline = true
	return f
}

func (s Source) fields(n node) []Field {
	f := Field{Path: n.path, place: n.place}
	inner := s.inside(n)
	f.HasFields = len(inner) > 0
	if !n.required {
		f.Edits = append(f.Edits, f.To(nil))
	}
	for _, v := range s.values(n) {
		edit := f.To(v.json)
		edit.OnlyOffline = v.onlyOffline
		f.Edits = append(f.Edits, edit)
	}
	return append([]Field{f}, inner...)
}

func (s Source) inside(n node) (all []Field) {
	if known, ok := s.known(n); ok {
		return known.fields(n)
	}
	if isKubernetes(n.goType) {
		return nil
	}
	if e, ok := n.element(); ok {
		items, _ := n.sample.([]any)
		entries, _ := n.sample.(map[string]any)
		_, isKnown := s.known(e)
		switch keys := slices.Sorted(maps.Keys(entries)); {
		case len(e.schema.Properties) == 0:
			return nil
		case n.schema.Type == "array" && (isKnown || len(items) == 0): // a field that is added to an item of the sample's may exclude one that it has
			e.place = n.place.index(len(items))
		case n.schema.Type == "array":
			e.place, e.sample = n.place.index(0), items[0]
		case len(keys) == 0:
			e.place = n.place.key(mapKeys[0], map[string]any{})
		default:
			e.place, e.sample = n.place.key(keys[0], map[string]any{}), entries[keys[0]]
		}
		return s.inside(e)
	}
	empty := s.least(n, 0)
	for _, name := range slices.Sorted(maps.Keys(n.schema.Properties)) {
		all = append(all, s.fields(n.property(name, empty))...)
	}
	return all
}
