package specs_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/formation/internal/specs"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

// variations returns, as JSON, each value that the required field x takes.
func variations(t *testing.T, schema string, seed uint64) (all []string) {
	t.Helper()
	var root apiextensionsv1.JSONSchemaProps
	expect.NoError(t, yaml.Unmarshal([]byte(`{required: [x], properties: {x: `+schema+`}}`), &root))
	for _, f := range (specs.Source{Schema: root, Rand: rand.New(rand.NewPCG(seed, 0))}).Fields() {
		for _, edit := range f.Edits {
			text, err := json.Marshal(specs.Apply(map[string]any{}, edit)["x"])
			expect.NoError(t, err)
			all = append(all, string(text))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func TestValuesFollowTheSchema(t *testing.T) {
	for schema, want := range map[string][]string{
		`{type: boolean}`:                                                 {`false`, `true`},
		`{type: string, enum: [a, b]}`:                                    {`"a"`, `"b"`},
		`{type: integer, minimum: 5, maximum: 9}`:                         {`5`, `6`, `7`, `9`},
		`{type: integer, minimum: 0, exclusiveMinimum: true, maximum: 2}`: {`1`, `2`},
		`{type: string, format: ipv4, minLength: 1}`:                      {`"192.0.2.1"`, `"192.0.2.2"`},
		`{type: string, minLength: 3, maxLength: 4}`:                      {`"aaa"`, `"bbb"`, `"cccc"`},
		`{type: object}`:                                                  {`{}`},
		`{type: array, items: {type: object}}`:                            {`[]`, `[{}]`},
		`{type: array, items: {type: boolean}}`:                           {`[]`, `[false,true]`, `[true,false]`, `[true]`},
		`{type: object, required: [a], properties: {a: {type: string, enum: [c]}, b: {type: boolean}}}`: {`{"a":"c","b":false}`, `{"a":"c","b":true}`, `{"a":"c"}`},
	} {
		expect.Equal(t, schema, variations(t, schema, 1), want)
	}
}

func TestTextsMatchTheirPattern(t *testing.T) {
	for _, pattern := range []string{`^v[0-9]+\.[0-9]+$`, `^(red|green)-[a-f]{3,5}$`, `^[A-Z]{2}(/\w+)?$`} {
		for seed := range uint64(20) {
			texts := variations(t, `{type: string, pattern: '`+pattern+`'}`, seed)
			mismatches := func(text string) bool { return !regexp.MustCompile(pattern).MatchString(text[1 : len(text)-1]) }
			if len(texts) == 0 || slices.ContainsFunc(texts, mismatches) {
				t.Errorf("%s with the seed %d: got %s", pattern, seed, texts)
			}
		}
	}
}
