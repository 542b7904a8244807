package resources

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// Condition returns a check for [Object.WithHealth] that is ready when the entry of that type
// in status.conditions is True. Until then it waits, with that entry's reason and message. It
// fails while the object has a Stalled condition that is True.
//
// A condition is ignored if its own observedGeneration, or that of the status, is lower than
// the object's generation. Without either field, it counts as current. The number may be
// written as a string, as an Argo Rollout's is. The check fails on any other text.
func Condition[T client.Object](conditionType string) func(live T) formation.Health {
	return func(live T) formation.Health {
		tree, err := decodeStatus(live)
		if err != nil {
			return unreadable(err)
		}
		conditions := currentConditions(tree, live.GetGeneration())
		if c := meta.FindStatusCondition(conditions, status.ConditionStalled); c != nil && c.Status == metav1.ConditionTrue {
			return formation.Failed(c.Reason, "%s", c.Message)
		}
		switch c := meta.FindStatusCondition(conditions, conditionType); {
		case c == nil:
			return formation.Waiting("", "waiting for its condition %s", conditionType)
		case c.Status != metav1.ConditionTrue:
			return formation.Waiting(c.Reason, "%s", cmp.Or(c.Message, "waiting for its condition "+conditionType))
		}
		return formation.Ready()
	}
}

// decodeStatus returns a copy of live in which the status's observedGeneration, and each condition's, is an int64 or absent.
func decodeStatus(live client.Object) (manifest.Object, error) {
	tree, err := manifest.Decode(live)
	if err != nil {
		return nil, err
	}
	fields, _ := tree["status"].(map[string]any)
	if err := normalizeGeneration(fields); err != nil {
		return nil, fmt.Errorf("status.%w", err)
	}
	conditions, _ := fields["conditions"].([]any)
	for i, item := range conditions {
		condition, _ := item.(map[string]any)
		if err := normalizeGeneration(condition); err != nil {
			return nil, fmt.Errorf("status.conditions[%d].%w", i, err)
		}
	}
	return tree, nil
}

func normalizeGeneration(fields map[string]any) error {
	const key = "observedGeneration"
	switch value := fields[key].(type) {
	case nil:
		delete(fields, key)
	case int64:
	default:
		text := cmp.Or(fmt.Sprint(value), "0") // a string that was never set has observed nothing
		generation, err := strconv.ParseInt(text, 10, 64)
		if fraction, ok := value.(float64); ok && fraction == math.Trunc(fraction) {
			generation, err = int64(fraction), nil
		}
		if err != nil {
			return fmt.Errorf("%s is %.40q, which is not a whole number", key, text)
		}
		fields[key] = generation
	}
	return nil
}

// currentConditions leaves out the conditions that say they are about an earlier generation.
func currentConditions(obj manifest.Object, generation int64) []metav1.Condition {
	stale := func(fields map[string]any) bool {
		observed, ok := fields["observedGeneration"].(int64)
		return ok && observed < generation
	}
	if stale(obj.Map("status")) {
		return nil
	}
	var conditions []metav1.Condition
	items, _ := obj.Map("status")["conditions"].([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		text := func(name string) string { s, _ := fields[name].(string); return s }
		if !stale(fields) {
			conditions = append(conditions, metav1.Condition{
				Type: text("type"), Status: metav1.ConditionStatus(text("status")), Reason: text("reason"), Message: text("message"),
			})
		}
	}
	return conditions
}

// genericHealth is the check for the kinds that have none of their own.
func genericHealth(live client.Object) formation.Health {
	tree, err := decodeStatus(live)
	if err != nil {
		return unreadable(err)
	}
	u := &unstructured.Unstructured{Object: tree}
	u.SetGroupVersionKind(kindOf(live).WithVersion("v1")) // kstatus chooses by group and kind

	// kstatus reads only the observedGeneration at the top of the status.
	all := currentConditions(tree, 0)
	current := currentConditions(tree, live.GetGeneration())
	for _, conditionType := range [...]string{status.ConditionReady, status.ConditionStalled} {
		if meta.FindStatusCondition(all, conditionType) != nil && meta.FindStatusCondition(current, conditionType) == nil {
			return formation.Waiting("", "waiting for its controller to see the latest change")
		}
	}

	result, err := kstatus.Compute(u)
	if err != nil {
		return unreadable(err)
	}
	var reason string
	if len(result.Conditions) > 0 {
		reason = result.Conditions[0].Reason
	}
	switch result.Status {
	case kstatus.CurrentStatus:
		return formation.Ready()
	case kstatus.FailedStatus:
		return formation.Failed(reason, "%s", result.Message)
	default:
		return formation.Waiting(reason, "%s", result.Message)
	}
}
