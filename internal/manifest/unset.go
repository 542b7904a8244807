package manifest

import (
	"reflect"
	"strings"
)

// requiredZero is the zero value of a field that has no omitempty. It is sent,
// since a schema may require it and false may differ from the default. It is not
// hashed, since a newer Go type may add such a field without the author knowing.
type requiredZero struct {
	value any
}

// dropUnset removes from tree, the JSON form of v, what the author never set.
// Only the Go type can tell: "strategy: {}" is a struct that nobody touched,
// while "emptyDir: {}" and "replicas: 0" are pointers that somebody set.
func dropUnset(v reflect.Value, tree any) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch t := tree.(type) {
	case []any:
		if v.Kind() == reflect.Slice && v.Len() == len(t) {
			for i, item := range t {
				dropUnset(v.Index(i), item)
			}
		}
	case map[string]any:
		switch {
		case v.Kind() == reflect.Struct:
			dropUnsetFields(v, t)
		case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String && v.Type().Elem().Kind() != reflect.String:
			for iter := v.MapRange(); iter.Next(); {
				dropUnset(iter.Value(), t[iter.Key().String()])
			}
		}
	}
}

func dropUnsetFields(v reflect.Value, tree map[string]any) {
	for i := range v.NumField() {
		field, value := v.Type().Field(i), v.Field(i)
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			dropUnset(value, tree)
			continue
		}
		if name == "" {
			name = field.Name
		}
		sub, present := tree[name]
		if !present || !field.IsExported() {
			continue
		}
		dropUnset(value, sub)
		optional := strings.Contains(options, "omitempty") || strings.Contains(options, "omitzero")
		switch {
		case sub == nil:
			delete(tree, name)
		case value.Kind() == reflect.Pointer || !value.IsZero() && !isEmpty(sub):
		case optional:
			delete(tree, name)
		default:
			tree[name] = requiredZero{sub}
		}
	}
}

func isEmpty(tree any) bool {
	switch t := tree.(type) {
	case map[string]any:
		return len(t) == 0
	case []any:
		return len(t) == 0
	}
	return false
}

// dropNulls removes null fields, which say nothing in an apply.
func dropNulls(tree any) {
	switch t := tree.(type) {
	case map[string]any:
		for key, value := range t {
			if value == nil {
				delete(t, key)
			}
			dropNulls(value)
		}
	case []any:
		for _, item := range t {
			dropNulls(item)
		}
	}
}
