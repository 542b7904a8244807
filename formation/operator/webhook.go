package operator

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/upkeep"
	"github.com/formation-sdk/formation/formation/internal/webhooks"
)

// Webhook describes an admission webhook of the author's own, whose handler [Operator.Setup] registers.
// It must have no side effects. It is never asked about the namespace that the operator is deployed in.
type Webhook struct {
	// Path is where the handler is registered, such as "/pods". Its parts are DNS names.
	Path string
	// Mutating is true if the handler changes objects.
	Mutating bool
	// Rules say which requests it is asked about.
	Rules []admissionregistrationv1.RuleWithOperations
	// ObjectSelector, if set, limits those by the object's labels.
	ObjectSelector *metav1.LabelSelector
	// BlocksWhenDown has those requests fail while the operator does not answer. By default they go through.
	BlocksWhenDown bool
}

func (w Webhook) hook(operator string) (webhooks.Hook, error) {
	path, isAbsolute := strings.CutPrefix(w.Path, "/")
	name := strings.ReplaceAll(path, "/", ".") + "." + operator + ".formation-sdk.io"
	return webhooks.Hook{Name: name, Path: w.Path, Mutating: w.Mutating, Rules: w.Rules, ObjectSelector: w.ObjectSelector, BlocksWhenDown: w.BlocksWhenDown}, errors.Join(
		fault.If(!isAbsolute || len(validation.IsDNS1123Subdomain(name)) > 0, `the Path %q must be like "/pods": lower-case letters, digits and inner dashes after each slash`, w.Path),
		fault.If(len(w.Rules) == 0, "it has no Rules"))
}

// webhookSet is all that the API server calls an operator for.
type webhookSet struct {
	ofOwners, ofAuthor []webhooks.Hook
	converted          []*apiextensionsv1.CustomResourceDefinition
}

func (s webhookSet) isEmpty() bool { return len(s.ofOwners)+len(s.ofAuthor)+len(s.converted) == 0 }

func (s webhookSet) newCertificate(service client.ObjectKey) *upkeep.Certificate {
	c := &upkeep.Certificate{Service: service}
	for _, h := range slices.Concat(s.ofOwners, s.ofAuthor) {
		c.Mutates, c.Validates = c.Mutates || h.Mutating, c.Validates || !h.Mutating
	}
	for _, crd := range s.converted {
		c.CRDs = append(c.CRDs, crd.Name)
	}
	return c
}

// webhookSet has the webhooks of the chosen controllers.
func (p *program) webhookSet() (s webhookSet, err error) {
	s.converted, err = p.api.Converted()
	errs := []error{err}
	for _, c := range p.controllers {
		for _, w := range c.Webhooks() {
			s.ofOwners = append(s.ofOwners, webhooks.ForOwners(c.ControllerName(), w.Path, w.Mutating, p.ownerOf(c).Resource))
		}
	}
	for i, w := range p.webhooks {
		hook, err := w.hook(p.name)
		isRepeated := slices.ContainsFunc(slices.Concat(s.ofOwners, s.ofAuthor), func(other webhooks.Hook) bool { return other.Path == w.Path })
		err = errors.Join(err, fault.If(isRepeated || w.Path == webhooks.ConversionPath, "the Path %q is taken", w.Path))
		s.ofAuthor, errs = append(s.ofAuthor, hook), append(errs, fault.Within(fmt.Sprintf("Operator.Webhooks[%d]", i), err))
	}
	return s, errors.Join(errs...)
}
