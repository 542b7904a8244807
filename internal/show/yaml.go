package show

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v2"
)

// YAML returns decoded JSON as kubectl would print it, with the keys in byte order.
// sigs.k8s.io/yaml will not do: on its way through JSON text it refuses or changes some
// control characters, and its order of keys such as 10, 1a and 9a varies between runs.
func YAML(content map[string]any) ([]byte, error) {
	return yaml.Marshal(ordered(content))
}

func ordered(value any) any {
	switch v := value.(type) {
	case map[string]any:
		fields := make(yaml.MapSlice, 0, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			fields = append(fields, yaml.MapItem{Key: key, Value: ordered(v[key])})
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = ordered(item)
		}
		return items
	}
	return value
}
