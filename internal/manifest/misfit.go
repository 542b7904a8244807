package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Misfit names the field for which content failed to decode with err, and the cause.
// Try decodes a part of the content into a new object.
func Misfit(content map[string]any, err error, try func(part any) error) string {
	path, err := blame(content, err, try)
	return strings.TrimPrefix(path, ".") + ": " + plainly(err)
}

// blame returns the path of the first value that fails by itself. The decoder's own errors
// lack map keys and list indexes, and for a quantity or base64 they name no field at all.
func blame(value any, err error, try func(any) error) (string, error) {
	switch v := value.(type) {
	case map[string]any:
		if try(map[string]any{}) != nil {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			tryField := func(part any) error { return try(map[string]any{key: part}) }
			if err := tryField(v[key]); err != nil {
				path, err := blame(v[key], err, tryField)
				step := Fields("_", key).String()[1:]
				return step + path, err
			}
		}
	case []any:
		if try([]any{}) != nil {
			break
		}
		tryItem := func(part any) error { return try([]any{part}) }
		for i, item := range v {
			if err := tryItem(item); err != nil {
				path, err := blame(item, err, tryItem)
				return fmt.Sprintf("[%d]%s", i, path), err
			}
		}
	}
	return "", err
}

func plainly(err error) string {
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return err.Error()
	}
	got, _, _ := strings.Cut(mismatch.Value, " ") // the rest is the value, which may be secret
	want := mismatch.Type.Kind().String()
	switch kind := mismatch.Type.Kind(); {
	case got == "number" && kind >= reflect.Int && kind <= reflect.Uint64:
		return "must be a whole number in the range of " + want
	case kind == reflect.Map || kind == reflect.Struct:
		want = "object"
	case mismatch.Type == reflect.TypeFor[[]byte]():
		want = "string"
	case kind == reflect.Slice:
		want = "array"
	}
	return fmt.Sprintf("must be of type %s, not %s", want, got)
}
