package write

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// This file is the only place that looks at the text of the API server's errors.

// Cause returns the status reason for a failed request. Only ReasonRetrying will pass by itself.
func Cause(err error) string {
	switch {
	case errors.Is(err, cache.ErrUndecodable):
		return status.ReasonUndecodable
	case meta.IsNoMatchError(err):
		return status.ReasonKindNotInstalled
	case apierrors.IsForbidden(err) && says(err, "cannot find RESTMapping"): // admission learns of the owner's new CRD within 30 seconds
		return status.ReasonRetrying
	case apierrors.IsForbidden(err):
		return status.ReasonForbidden
	case apierrors.IsRequestEntityTooLargeError(err),
		says(err, "request is too large", "message larger than max"): // etcd's refusals reach us as internal errors
		return status.ReasonTooLarge
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsMethodNotSupported(err), lacksNamespace(err),
		says(err, "failed to create typed patch object"): // so does an apply that does not fit the schema
		return status.ReasonInvalid
	}
	return status.ReasonRetrying
}

// Invalid returns err as the API server would refuse an object that does not fit its kind.
func Invalid(err error) error { return apierrors.NewBadRequest(err.Error()) }

// IsImmutable reports whether a write may have been refused for changing an immutable field.
func IsImmutable(err error) bool {
	return apierrors.IsInvalid(err) && says(err, "immutable", "Forbidden", "not change")
}

// isRefusal reports whether the API server has looked at an object, and said no.
func isRefusal(err error) bool {
	return err != nil && Cause(err) != status.ReasonRetrying
}

// isUnservedVersion reports whether an apply failed on a managedFields entry in a version that the kind no longer has.
func isUnservedVersion(err error) bool { return err != nil && says(err, "invalid group/version") }

var errStuckInVersion = apierrors.NewBadRequest("its managedFields have an entry in a version that is no longer served, and something keeps that from being rewritten")

// onlyForLackOfRoom reports whether a create was refused only because of the object that it is to
// replace, which has its name and counts against its quota. Validation and admission come first.
func onlyForLackOfRoom(err error) bool {
	return isOverQuota(err) || apierrors.IsAlreadyExists(err)
}

func isOverQuota(err error) bool { return apierrors.IsForbidden(err) && says(err, "exceeded quota") }

var quotaMessage = regexp.MustCompile(`requested: (\S+), used: (\S+), limited: (\S+)`)

// quotaFigures returns none for a refusal in other words, such as a webhook's.
func quotaFigures(err error) overrun {
	match := quotaMessage.FindStringSubmatch(err.Error())
	if match == nil {
		return overrun{}
	}
	var lists [3]corev1.ResourceList
	for i := range lists {
		lists[i] = corev1.ResourceList{}
		for item := range strings.SplitSeq(match[i+1], ",") {
			name, text, _ := strings.Cut(item, "=")
			amount, err := manifest.ParseQuantity(text)
			if err != nil {
				return overrun{}
			}
			lists[i][corev1.ResourceName(name)] = amount
		}
	}
	return overrun{requested: lists[0], used: lists[1], limited: lists[2]}
}

// lacksDryRun reports whether a webhook with side effects has kept a dry run from being judged.
func lacksDryRun(err error) bool {
	return apierrors.IsBadRequest(err) && says(err, "does not support dry run")
}

// isAboutContent reports whether an object was refused for what it says, rather than for who sent it or for what is missing.
func isAboutContent(err error) bool {
	byPolicy := isRefusal(err) && says(err, "violates PodSecurity", "denied the request", "denied request", "exceeded quota", "failed quota")
	return byPolicy || apierrors.IsInvalid(err)
}

// MayPassLater reports whether the message of a refusal as invalid is about the cluster's present state: an
// address or a port that is taken, a claim that is not bound yet, or someone's policy.
func MayPassLater(message string) bool {
	return says(errors.New(message), "already allocated", "for bound claims", "denied the request", "denied request")
}

func lacksNamespace(err error) bool {
	var refusal apierrors.APIStatus
	return apierrors.IsNotFound(err) && errors.As(err, &refusal) && refusal.Status().Details != nil && refusal.Status().Details.Kind == "namespaces"
}

func says(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
