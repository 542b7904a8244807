package workload

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Selector parses a label selector. A nil selector selects nothing. An error names the field.
func Selector(field string, selector *metav1.LabelSelector) (labels.Selector, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return parsed, nil
}

// NodeSelector is [Selector], but nil selects everything.
func NodeSelector(field string, selector *metav1.LabelSelector) (labels.Selector, error) {
	return Selector(field, cmp.Or(selector, &metav1.LabelSelector{}))
}

// PodSelector parses a workload's spec.selector. It refuses an empty selector, which would adopt
// every pod, and one that does not match the template, which would release each new pod.
func PodSelector(selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) (labels.Selector, error) {
	parsed, err := Selector("spec.selector", selector)
	if err != nil {
		return nil, err
	}
	if parsed.Empty() || !parsed.Matches(labels.Set(template.Labels)) {
		return nil, fmt.Errorf("spec.selector: %q is empty, or does not match the labels of spec.template", parsed)
	}
	return parsed, nil
}
