// Package webhooks is how the API server comes to call an operator: the webhook configurations,
// the conversion handler, and a server for a cluster on the same machine.
package webhooks

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Hook is an entry of a webhook configuration, apart from where its server is.
type Hook struct {
	Name, Path     string
	Mutating       bool
	Rules          []admissionregistrationv1.RuleWithOperations
	BlocksWhenDown bool

	NamespaceSelector, ObjectSelector *metav1.LabelSelector
	MatchConditions                   []admissionregistrationv1.MatchCondition
}

// The API server itself passes over the requests that must work while the operator is down.
const (
	notDeleted  = `!has(object.metadata.deletionTimestamp)`
	changesSpec = `oldObject == null || ` +
		`object.exists(k, !(k in ["metadata", "status"]) && (!(k in oldObject) || object[k] != oldObject[k])) || ` +
		`oldObject.exists(k, k != "status" && !(k in object))`
)

// ForOwners returns the Hook of a controller's webhook.
func ForOwners(controller, path string, mutating bool, owners schema.GroupVersionResource) Hook {
	return Hook{
		Name: controller + "." + owners.Group, Path: path, Mutating: mutating, BlocksWhenDown: true,
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update},
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{owners.Group}, APIVersions: []string{owners.Version}, Resources: []string{owners.Resource}},
		}},
		MatchConditions: []admissionregistrationv1.MatchCondition{{Name: "not-deleted", Expression: notDeleted}, {Name: "changes-spec", Expression: changesSpec}},
	}
}

// LimitedTo returns the hook for only the objects that the options of a controller select.
func (h Hook) LimitedTo(namespaces []string, selector labels.Selector) Hook {
	if len(namespaces) > 0 {
		h.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: namespaces,
		}}}
	}
	if selector == nil {
		return h
	}
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	requirements, _ := selector.Requirements()
	h.ObjectSelector = &metav1.LabelSelector{}
	for _, r := range requirements {
		if operator, expressible := operators[r.Operator()]; expressible {
			h.ObjectSelector.MatchExpressions = append(h.ObjectSelector.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: r.ValuesUnsorted()})
		}
	}
	return h
}

// Configurations returns the mutating and the validating one. It returns an empty one too, since
// applying that removes the entries of an earlier release.
func Configurations(meta metav1.ObjectMeta, hooks []Hook, serverOf func(path string) admissionregistrationv1.WebhookClientConfig) []client.Object {
	mutating := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: *meta.DeepCopy()}
	validating := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: *meta.DeepCopy()}
	for _, h := range hooks {
		policy := admissionregistrationv1.Ignore
		if h.BlocksWhenDown {
			policy = admissionregistrationv1.Fail
		}
		versions, sideEffects, timeout := []string{"v1"}, new(admissionregistrationv1.SideEffectClassNone), new(int32(10))
		if h.Mutating {
			mutating.Webhooks = append(mutating.Webhooks, admissionregistrationv1.MutatingWebhook{
				Name: h.Name, ClientConfig: serverOf(h.Path), Rules: h.Rules, FailurePolicy: &policy, MatchConditions: h.MatchConditions,
				NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, AdmissionReviewVersions: versions, SideEffects: sideEffects, TimeoutSeconds: timeout,
			})
			continue
		}
		validating.Webhooks = append(validating.Webhooks, admissionregistrationv1.ValidatingWebhook{
			Name: h.Name, ClientConfig: serverOf(h.Path), Rules: h.Rules, FailurePolicy: &policy, MatchConditions: h.MatchConditions,
			NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, AdmissionReviewVersions: versions, SideEffects: sideEffects, TimeoutSeconds: timeout,
		})
	}
	return []client.Object{mutating, validating}
}
