package formation

import (
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

// maxMessage is what an event's note may hold, less room for the child's name.
const maxMessage = 700

// maxBuildMessage is larger, since a failed Build reports all its mistakes at once.
const maxBuildMessage = 8000

// panicError is a panic in an author's code.
type panicError struct {
	value string
	stack []byte
}

func (e panicError) Error() string { return "panic: " + e.value }

// guard calls an author's code. A panic there stops one owner, not the operator.
func guard(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError{value: fmt.Sprint(value), stack: debug.Stack()}
		}
	}()
	return call()
}

// verdict is an error that the engine has already put into words.
type verdict struct{ Health }

func (v verdict) Error() string { return v.Message }

// explain says whether a failed request will pass by itself, or needs a person.
func (p *pass) explain(err error) Health {
	var v verdict
	if errors.As(err, &v) {
		return v.Health
	}
	message := p.words(err, maxMessage)
	switch {
	case errors.Is(err, cache.ErrUndecodable):
		return failed(reasonUndecodable, "%s", message)
	case meta.IsNoMatchError(err):
		return failed(reasonNotInstalled, "%s: waiting for its CRD to be installed", message)
	case apierrors.IsForbidden(err):
		return failed(reasonForbidden, "%s", message)
	case tooLarge(err):
		return failed(reasonTooLarge, "the object is over the API server's size limit: %s", message)
	case apierrors.IsInvalid(err) || noNamespace(err) || apierrors.IsBadRequest(err) || apierrors.IsMethodNotSupported(err) || unfit(err):
		return failed(reasonInvalid, "%s", message)
	}
	return waiting(reasonRetrying, "%s", message)
}

// tooLarge also knows etcd's two refusals, which reach us as internal errors.
func tooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(err.Error(), "request is too large") ||
		strings.Contains(err.Error(), "message larger than max")
}

func noNamespace(err error) bool {
	var refusal apierrors.APIStatus
	return apierrors.IsNotFound(err) && errors.As(err, &refusal) && refusal.Status().Details != nil && refusal.Status().Details.Kind == "namespaces"
}

// unfit knows an apply that does not fit the schema, which is an internal error too.
func unfit(err error) bool {
	return strings.Contains(err.Error(), "failed to create typed patch object")
}

// blame explains an error from an author's code. It stalls the owner, unless the
// code only passed on trouble with the cluster.
func (p *pass) blame(reason, culprit string, err error) Health {
	var (
		read    readError
		refusal apierrors.APIStatus
		crash   panicError
	)
	health := Health{State: status.Failed, Reason: reason}
	switch {
	case errors.As(err, &crash):
		p.logger.Info("Recovered from a panic", "in", culprit, "stack", string(crash.stack))
	case errors.As(err, &read), errors.As(err, &refusal) && !apierrors.IsNotFound(err):
		health = p.explain(err)
	}
	health.Message = culprit + p.words(err, maxBuildMessage)
	return health
}

// words returns an error as one line without secrets, of at most limit bytes.
func (p *pass) words(err error, limit int) string {
	text := p.secrets.redact(err.Error())
	if p.rehearsal != nil {
		return text // a terminal has room
	}
	return shorten(strings.ReplaceAll(text, "\n", "; "), limit)
}

// shorten cuts the middle, since the API server quotes the value before it gives the cause.
func shorten(text string, limit int) string {
	const gap = " ... "
	if len(text) <= limit {
		return text
	}
	half := (limit - len(gap)) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}

var reasonPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,127}$`)

// validReason reports whether both a condition and an event accept the reason.
func validReason(reason string) bool { return reasonPattern.MatchString(reason) }

// tidy makes an author's Health fit for status, where a bad reason would have the
// API server refuse every write.
func (p *pass) tidy(h Health) Health {
	fallback := reasonProgressing
	switch h.State {
	case status.Ready:
		return ready()
	case status.Failed:
		fallback = reasonFailed
	default:
		h.State = status.Waiting
	}
	if !validReason(h.Reason) {
		h.Message, h.Reason = strings.Trim(h.Reason+": "+h.Message, ": "), fallback
	}
	if h.Message == "" {
		h.Message = "not ready"
	}
	h.Message = p.words(errors.New(h.Message), maxMessage)
	return h
}
