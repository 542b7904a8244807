package resources_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

func TestObservedGenerationIsANumberHoweverItIsWritten(t *testing.T) {
	for _, c := range []struct {
		observed any
		want     status.ResourceState
	}{
		{"3", status.Ready}, {3.0, status.Ready}, {int64(3), status.Ready}, {nil, status.Ready},
		{"2", status.Waiting}, {2.0, status.Waiting}, {"", status.Waiting},
		{"5d8f7c", status.Failed}, {2.5, status.Failed}, {true, status.Failed},
	} {
		for _, field := range []string{"status.observedGeneration", "status.conditions[0].observedGeneration"} {
			condition := map[string]any{"type": "Ready", "status": "True"}
			fields := map[string]any{"conditions": []any{condition}}
			if field == "status.observedGeneration" {
				fields["observedGeneration"] = c.observed
			} else {
				condition["observedGeneration"] = c.observed
			}
			rollout := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "status": fields}}
			rollout.SetGeneration(3)
			for check, got := range map[string]formation.Health{
				"Health": resources.Health(rollout), "Condition": resources.Condition[*unstructured.Unstructured]("Ready")(rollout),
			} {
				unexplained := got.State == status.Failed && !strings.Contains(got.Message, field)
				if got.State != c.want || unexplained {
					t.Errorf("%s with %s %#v: got %v, want %s", check, field, c.observed, got, c.want)
				}
			}
		}
	}
}
