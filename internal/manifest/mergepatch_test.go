package manifest_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/manifest"
)

func TestMergePatchIsThatOfControllerRuntime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var tree func(depth int) map[string]any
	tree = func(depth int) map[string]any {
		fields := map[string]any{}
		for range random.IntN(4) {
			values := []any{nil, "", "x", int64(0), int64(7), true, []any{}, []any{"x"}, []any{map[string]any{"a": "x"}}}
			value := values[random.IntN(len(values))]
			if depth > 0 && random.IntN(2) == 0 {
				value = tree(depth - 1)
			}
			fields[string(rune('a'+random.IntN(3)))] = value
		}
		return fields
	}
	for range 2000 {
		before, after := tree(3), tree(3)
		want, err := client.MergeFrom(&unstructured.Unstructured{Object: before}).Data(&unstructured.Unstructured{Object: after})
		expect.NoError(t, err)
		got, err := json.Marshal(manifest.Object(before).MergePatch(after))
		expect.NoError(t, err)
		if string(got) != string(want) {
			t.Fatalf("from %v to %v: got %s, want %s", before, after, got, want)
		}
	}
}
