package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path names a place in an object.
type Path []Step

// Step is a field or map key, or with Item set, the list item whose field Name has Value.
type Step struct {
	Name  string
	Item  bool
	Value string
}

var (
	fieldStep  = regexp.MustCompile(`^\.([^.\[\]"=\s*]+)`)
	quotedStep = regexp.MustCompile(`^\[("(?:[^"\\]|\\.)+")\]`)
	itemStep   = regexp.MustCompile(`^\[([^.\[\]"=\s*]+)=([^\[\]"]+)\]`)
)

// Fields returns the path through the given fields.
func Fields(names ...string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i].Name = name
	}
	return path
}

// Annotation returns the path of an object's annotation.
func Annotation(key string) Path { return Fields("metadata", "annotations", key) }

// ParsePath reads a path such as a.b["c.d"].e[name=f].
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := "." + text; rest != ""; {
		step, length := parseStep(rest)
		if length == 0 {
			at := rest
			if path == nil {
				at = text
			}
			return nil, fmt.Errorf(`path %q is malformed at %q: write field.field, field["key"] or list[field=value]`, text, at)
		}
		path, rest = append(path, step), rest[length:]
	}
	return path, nil
}

func parseStep(text string) (step Step, length int) {
	if m := fieldStep.FindStringSubmatch(text); m != nil {
		return Step{Name: m[1]}, len(m[0])
	}
	if m := itemStep.FindStringSubmatch(text); m != nil {
		return Step{Name: m[1], Item: true, Value: m[2]}, len(m[0])
	}
	if m := quotedStep.FindStringSubmatch(text); m != nil {
		if key, err := strconv.Unquote(m[1]); err == nil {
			return Step{Name: key}, len(m[0])
		}
	}
	return Step{}, 0
}

// HasPrefix reports whether p is at or below prefix.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// String returns the text that ParsePath reads.
func (p Path) String() string {
	var b strings.Builder
	for _, step := range p {
		switch {
		case step.Item:
			fmt.Fprintf(&b, "[%s=%s]", step.Name, step.Value)
		case fieldStep.FindString("."+step.Name) == "."+step.Name:
			b.WriteString("." + step.Name)
		default:
			fmt.Fprintf(&b, "[%q]", step.Name)
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

// Check reports a path that no value of the Go type can have, which is a typo.
func (p Path) Check(t reflect.Type) error {
	for i, step := range p {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		switch {
		case t.Kind() == reflect.Interface || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
			return nil // the type does not tell what its JSON holds
		case step.Item && t.Kind() == reflect.Slice:
			t = t.Elem()
			if err := Fields(step.Name).Check(t); err != nil {
				return fmt.Errorf("path %q: the items of %s have no field %q", p, p[:i], step.Name)
			}
		case step.Item:
			return fmt.Errorf("path %q: %s is not a list", p, p[:i])
		case t.Kind() == reflect.Slice:
			return fmt.Errorf("path %q: %s is a list: pick an item, as in %[2]s[name=value]", p, p[:i])
		case t.Kind() == reflect.Map:
			t = t.Elem()
		default:
			next, names := jsonField(t, step.Name)
			if next == nil {
				return fmt.Errorf("path %q: there is no field %q (there are: %s)", p, step.Name, strings.Join(names, ", "))
			}
			t = next
		}
	}
	return nil
}

// jsonField returns the type of the named field, or else the names that there are.
func jsonField(t reflect.Type, name string) (reflect.Type, []string) {
	if t.Kind() != reflect.Struct {
		return nil, nil
	}
	var names []string
	for field := range t.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case tag == name:
			return field.Type, nil
		case tag == "" && field.Anonymous:
			found, more := jsonField(field.Type, name)
			if found != nil {
				return found, nil
			}
			names = append(names, more...)
		case tag != "" && tag != "-":
			names = append(names, tag)
		}
	}
	return nil, names
}

// Picks reports whether the step, an Item, picks the list item.
func (s Step) Picks(item any) bool {
	fields, _ := item.(map[string]any)
	value, ok := fields[s.Name]
	return ok && fmt.Sprint(value) == s.Value
}

// Get returns the value at the path, or nil.
func (o Object) Get(path Path) any {
	var current any = map[string]any(o)
	for _, step := range path {
		current = step.into(current)
	}
	return current
}

func (s Step) into(tree any) any {
	if !s.Item {
		fields, _ := tree.(map[string]any)
		return fields[s.Name]
	}
	items, _ := tree.([]any)
	if i := slices.IndexFunc(items, s.Picks); i >= 0 {
		return items[i]
	}
	return nil
}

// Set puts value at the path, or with nil removes what is there. It creates the
// maps on the way, but no list item that the path only passes through.
func (o Object) Set(path Path, value any) {
	set(map[string]any(o), path, value)
}

func set(tree any, path Path, value any) any {
	if len(path) == 0 {
		return value
	}
	step := path[0]
	old := step.into(tree)
	if old == nil && (value == nil || step.Item && len(path) > 1) {
		return tree
	}
	sub := set(old, path[1:], value)
	if step.Item {
		items, _ := tree.([]any)
		switch i := slices.IndexFunc(items, step.Picks); {
		case i < 0:
			return append(items, sub)
		case sub == nil:
			return slices.Delete(items, i, i+1)
		default:
			items[i] = sub
			return items
		}
	}
	fields, _ := tree.(map[string]any)
	switch {
	case sub == nil:
		delete(fields, step.Name)
		return tree
	case fields == nil:
		return map[string]any{step.Name: sub}
	}
	fields[step.Name] = sub
	return fields
}

// Without returns o less the paths, and less the maps and lists that held nothing
// else. With nothing to remove it returns o itself.
func (o Object) Without(paths []Path) Object {
	if !slices.ContainsFunc(paths, func(p Path) bool { return o.Get(p) != nil }) {
		return o
	}
	out := o.Clone()
	for _, path := range paths {
		if out.Get(path) == nil {
			continue
		}
		out.Set(path, nil)
		for n := len(path) - 1; n > 0 && isEmpty(out.Get(path[:n])); n-- {
			out.Set(path[:n], nil)
		}
	}
	return out
}
