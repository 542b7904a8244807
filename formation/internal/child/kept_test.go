package child

import (
	"strconv"
	"strings"
	"testing"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/manifest"
)

func TestKeptObjectHasNoSecretValueAndABoundedSize(t *testing.T) {
	type fields = map[string]any
	redact := func(text string) string { return strings.ReplaceAll(text, "postgres", "[redacted]") }
	many := fields{}
	for i := range maxKeptObject {
		many[strconv.Itoa(i)] = "v"
	}
	for name, c := range map[string]struct{ spec, want fields }{
		"plain":                   {fields{"replicas": int64(3), "args": []any{"a"}}, fields{"replicas": int64(3), "args": []any{"a"}}},
		"a quoted value":          {fields{"args": []any{"a", "--user=postgres"}}, fields{"args": []any{"a", withheld}}},
		"a name like the value":   {fields{"image": "postgres:17", "serviceName": "postgres"}, fields{"image": "postgres:17", "serviceName": "postgres"}},
		"a long string that fits": {fields{"a": strings.Repeat("x", 30<<10)}, fields{"a": strings.Repeat("x", 30<<10)}},
		"too long a string":       {fields{"a": strings.Repeat("x", maxKeptObject), "b": "short"}, fields{"a": withheld, "b": "short"}},
		"too many fields":         {many, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var old keptObject
			fits := old.setObject(manifest.Object{"spec": c.spec}, redact)
			if expect.Equal(t, "it fits", fits, c.want != nil); !fits {
				return
			}
			text := kept{values: fields{"spec.replicas": int64(2)}, old: &old}.String()
			parsed, err := parseKept(text)
			expect.NoError(t, err)
			expect.Equal(t, "the object", parsed.old.Object, manifest.Object{"spec": c.want})
			expect.Equal(t, "the values", valuesIn(text), `{"spec.replicas":2}`)
		})
	}
}
