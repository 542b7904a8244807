package formationtest

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestOnlyAConditionOfTheLatestGenerationCounts(t *testing.T) {
	const stale = "its condition Ready is about generation 1, and the latest is 2"
	for status, want := range map[string]string{
		`{}`: "its condition Ready is not true",
		`{conditions: [{type: Ready, status: "False", reason: Gated, message: wait}]}`:                "its condition Ready is not true\nReady is False: Gated: wait",
		`{observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}`:                        stale,
		`{observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`: stale,
		`{observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`: "<nil>",
		`{conditions: [{type: Ready, status: "True"}]}`:                                               "<nil>",
	} {
		live := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: Widget, metadata: {generation: 2}, status: "+status+"}"), live); err != nil {
			t.Fatal(err)
		}
		if _, err := trueCondition(live, "Ready"); fmt.Sprint(err) != want {
			t.Errorf("%s: got %q, want %q", status, err, want)
		}
	}
}
