package write

import (
	"context"
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/status"
)

var pods = schema.GroupResource{Resource: "pods"}

func invalid(err *field.Error) error {
	return apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "web", field.ErrorList{err})
}

func TestOnlyWhatPassesByItselfIsRetrying(t *testing.T) {
	internal := func(text string) error { return apierrors.NewInternalError(errors.New(text)) }
	for want, errs := range map[string][]error{
		status.ReasonUndecodable:      {cache.ErrUndecodable},
		status.ReasonKindNotInstalled: {&meta.NoKindMatchError{}, &meta.NoResourceMatchError{}},
		status.ReasonForbidden:        {apierrors.NewForbidden(pods, "web", errors.New("exceeded quota"))},
		status.ReasonTooLarge: {
			apierrors.NewRequestEntityTooLargeError("limit is 3145728"),
			internal("etcdserver: request is too large"),
			internal("trying to send message larger than max (2500000 vs. 2097152)"),
		},
		status.ReasonInvalid: {
			invalid(field.Required(field.NewPath("spec"), "")),
			Invalid(errors.New("no such field")),
			apierrors.NewMethodNotSupported(pods, "patch"),
			apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "shop"),
			internal("failed to create typed patch object: .spec.typo: field not declared in schema"),
		},
		status.ReasonRetrying: {
			apierrors.NewNotFound(pods, "web"),
			apierrors.NewGenericServerResponse(404, "get", schema.GroupResource{}, "", "", 0, false), // it has no details
			apierrors.NewConflict(pods, "web", errors.New("modified")),
			apierrors.NewTooManyRequests("slow down", 1),
			internal("failed calling webhook"),
			context.DeadlineExceeded,
		},
	} {
		for _, err := range errs {
			expect.Equal(t, err.Error(), Cause(err), want)
			expect.Equal(t, "wrapped: "+err.Error(), Cause(fmt.Errorf("apply: %w", err)), want)
		}
	}
}

func TestImmutableFieldIsToldFromOtherRefusals(t *testing.T) {
	spec := field.NewPath("spec")
	for err, want := range map[error]bool{
		invalid(field.Invalid(spec, "x", "field is immutable")):           true,
		invalid(field.Forbidden(spec, "updates to other fields")):         true,
		invalid(field.Invalid(spec, "x", "may not change once set")):      true,
		invalid(field.Required(spec, "")):                                 false,
		apierrors.NewForbidden(pods, "web", errors.New("it's immutable")): false,
	} {
		expect.Equal(t, err.Error(), IsImmutable(err), want)
	}
	expect.Equal(t, "no error", IsImmutable(nil), false)
}

func TestRefusalBecauseTheOwnersCRDIsNewPassesByItself(t *testing.T) {
	for message, want := range map[string]string{
		"cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion example.com/v1 Kind Site": status.ReasonRetrying,
		"cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on":                status.ReasonForbidden,
	} {
		expect.Equal(t, message, Cause(apierrors.NewForbidden(pods, "a", errors.New(message))), want)
	}
}
