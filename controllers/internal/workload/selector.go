package workload

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Selector parses the selector in a field, which the error names. Nil selects nothing.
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

// PodSelector parses spec.selector. It refuses one that would adopt every pod, or release each new one.
func PodSelector(selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) (labels.Selector, error) {
	parsed, err := Selector("spec.selector", selector)
	if err == nil && (parsed.Empty() || !parsed.Matches(labels.Set(template.Labels))) {
		return nil, fmt.Errorf("spec.selector: %q is empty, or does not match the labels of spec.template", parsed)
	}
	return parsed, err
}
