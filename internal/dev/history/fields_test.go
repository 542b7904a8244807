package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type object = unstructured.Unstructured

// idOf names an object within its namespace, as in "Deployment web".
func idOf(obj *object) string { return obj.GetKind() + " " + obj.GetName() }

// listKeys has the keys of the lists that merge by key. The items of other lists go by position.
// The test keeps a table of its own, so that it shares no mistake with the engine.
var listKeys = map[string][]string{
	"containers": {"name"}, "initContainers": {"name"}, "env": {"name"}, "volumes": {"name"}, "imagePullSecrets": {"name"},
	"volumeMounts": {"mountPath"}, "ports": {"containerPort", "port", "protocol"},
	"users": {"name"}, "listeners": {"port", "protocol"},
}

// A field is one place in an object, at a path such as spec.containers[app].env[LEVEL].value.
type field struct {
	value any
	// holder[name] is the value, or for a list's item the list.
	holder map[string]any
	name   string
	// index is an item's position, or -1.
	index int
}

func (f field) list() []any {
	list, _ := f.holder[f.name].([]any)
	return list
}

func (f field) set(value any) {
	if f.index < 0 {
		f.holder[f.name] = value
	} else {
		f.list()[f.index] = value
	}
}

func (f field) remove() {
	if f.index < 0 {
		delete(f.holder, f.name)
	} else {
		f.holder[f.name] = slices.Delete(f.list(), f.index, f.index+1)
	}
}

// isLeaf reports whether the value is a scalar, an empty object or an empty list.
func (f field) isLeaf() bool {
	switch value := f.value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return true
}

// fieldsOf returns all of an object's fields and items by path.
func fieldsOf(obj *object) map[string]field {
	fields := map[string]field{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		holder, _ := value.(map[string]any)
		for name, value := range holder {
			path := fieldPath(path, name)
			fields[path] = field{value, holder, name, -1}
			walk(path, value)
			items, _ := value.([]any)
			for i, item := range items {
				itemPath := path + "[" + itemKey(name, i, item) + "]"
				for fields[itemPath].holder != nil { // the server lets some lists have a key twice
					itemPath = strings.TrimSuffix(itemPath, "]") + " again]"
				}
				fields[itemPath] = field{item, holder, name, i}
				walk(itemPath, item)
			}
		}
	}
	walk("", obj.Object)
	return fields
}

// leavesOf returns an object's leaves by path, as JSON.
func leavesOf(obj *object) map[string]string {
	leaves := map[string]string{}
	for path, f := range fieldsOf(obj) {
		if f.isLeaf() {
			leaves[path] = toJSON(f.value)
		}
	}
	return leaves
}

// valuesOf returns the leaves that a wanted object has a value for. A Go type also leaves nulls and empty objects behind.
func valuesOf(wanted *object) map[string]string {
	values := leavesOf(wanted)
	maps.DeleteFunc(values, func(_, value string) bool { return value == "null" || value == "{}" })
	return values
}

func fieldPath(parent, name string) string {
	if strings.ContainsAny(name, "./") {
		return fmt.Sprintf("%s[%q]", parent, name)
	}
	return strings.TrimPrefix(parent+"."+name, ".")
}

func itemKey(list string, index int, item any) string {
	content, _ := item.(map[string]any)
	var parts []string
	for _, key := range listKeys[list] {
		if value, found := content[key]; found && value != "TCP" { // the default must not change a port's key
			parts = append(parts, fmt.Sprint(value))
		}
	}
	return cmp.Or(strings.Join(parts, "/"), fmt.Sprint(index))
}

// isWithin reports whether path is outer, or leads through it.
func isWithin(path, outer string) bool {
	return path == outer || strings.HasPrefix(path, outer+".") || strings.HasPrefix(path, outer+"[")
}

// part returns the leaves within a path.
func part(leaves map[string]string, outer string) map[string]string {
	result := maps.Clone(leaves)
	maps.DeleteFunc(result, func(path, _ string) bool { return !isWithin(path, outer) })
	return result
}

var brackets = regexp.MustCompile(`\[[^\]]*\]`)

// shapeOf leaves the keys out of a path.
func shapeOf(path string) string { return brackets.ReplaceAllString(path, "[]") }

func toJSON(value any) string {
	text, _ := json.Marshal(value) // all values here came from JSON
	return string(text)
}
