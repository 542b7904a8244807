// Package explain turns errors and authors' verdicts into a Health that is fit for status.
package explain

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/status"
)

// maxHookMessage is larger than other messages, since a failed Build reports all its mistakes at once.
const maxHookMessage = 8000

// An Explainer serves one pass. No message that it returns has a value of its Secrets.
type Explainer struct {
	Secrets *redact.Secrets
	Log     logr.Logger
	// Unabridged keeps every line of a message, as a terminal has room for them.
	Unabridged bool
}

// Error says whether a failed request will pass by itself, or needs a person.
func (e Explainer) Error(err error) health.Health {
	var explained health.Error
	if errors.As(err, &explained) {
		return explained.Health
	}
	message := e.Text(err.Error())
	switch reason := write.Cause(err); reason {
	case status.ReasonRetrying:
		return health.Waiting(reason, "%s", message)
	case status.ReasonKindNotInstalled:
		return health.Failed(reason, "%s: waiting for its CRD to be installed", message)
	case status.ReasonTooLarge:
		return health.Failed(reason, "the object is over the API server's size limit: %s", message)
	default:
		return health.Failed(reason, "%s", message)
	}
}

// Hook explains an error from an author's code, which prefix names. The error stalls the owner,
// unless the code only passed on trouble with the cluster.
func (e Explainer) Hook(prefix string, err error) health.Health {
	return e.blame(status.ReasonHookFailed, prefix, err)
}

// Build is Hook for Build and Finalize.
func (e Explainer) Build(prefix string, err error) health.Health {
	return e.blame(status.ReasonBuildFailed, prefix, err)
}

func (e Explainer) blame(reason, prefix string, err error) health.Health {
	var (
		refusal apierrors.APIStatus
		crash   fault.Panic
		late    fault.Timeout
		ended   health.Error
	)
	h := health.Health{State: status.Failed, Reason: reason}
	switch {
	case errors.As(err, &late):
		return health.Failed(status.ReasonTimedOut, "%s%s", cmp.Or(prefix, "Build: "), late.Error())
	case errors.As(err, &ended) && !ended.IsFailed(): // the call was cut short, and is not to blame
		h = ended.Health
	case errors.As(err, &crash):
		e.Log.Info("Recovered from a panic", "in", prefix, "stack", string(crash.Stack))
	case fault.IsRead(err), errors.As(err, &refusal) && !apierrors.IsNotFound(err):
		h = e.Error(err)
	}
	h.Message = prefix + e.oneLine(e.Secrets.Redact(err.Error()), maxHookMessage)
	return h
}

// Text returns a message as one short line.
func (e Explainer) Text(message string) string {
	return e.oneLine(e.Secrets.Redact(message), health.MaxMessage)
}

func (e Explainer) oneLine(message string, limit int) string {
	if e.Unabridged {
		return message
	}
	return health.Shorten(strings.ReplaceAll(message, "\n", "; "), limit)
}

var reasonPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,127}$`)

// ValidReason reports whether both a condition and an event accept the reason.
func ValidReason(reason string) bool { return reasonPattern.MatchString(reason) }

// Tidy completes an author's Health. A bad reason would have the API server refuse every status.
func (e Explainer) Tidy(h health.Health) health.Health {
	fallback := status.ReasonProgressing
	switch h.State {
	case status.Ready:
		return health.Ready()
	case status.Failed:
		fallback = status.ReasonFailed
	default:
		h.State = status.Waiting
	}
	if !ValidReason(h.Reason) {
		h.Message, h.Reason = strings.Trim(h.Reason+": "+h.Message, ": "), fallback
	}
	h.Message = e.oneLine(e.Secrets.RedactProgress(cmp.Or(h.Message, "not ready")), health.MaxMessage)
	return h
}
