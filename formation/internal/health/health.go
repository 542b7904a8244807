// Package health has the engine's own form of formation.Health, which converts to and from it.
package health

import (
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/status"
)

// MaxMessage is what an event's note may hold, less room for the child's name.
const MaxMessage = 700

// Health says where something stands, and why. The zero value says nothing.
type Health struct {
	State   status.ResourceState
	Reason  string
	Message string
}

// Ready is the Health of something that is as wanted, and works.
func Ready() Health { return Health{State: status.Ready} }

// Waiting is the Health of something that can become ready without anyone's help.
func Waiting(reason, format string, args ...any) Health {
	return Health{State: status.Waiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Failed is the Health of something that needs a person.
func Failed(reason, format string, args ...any) Health {
	return Health{State: status.Failed, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Terminating is the Health of an object that has a deletionTimestamp.
func Terminating(live client.Object) Health {
	h := Waiting(status.ReasonTerminating, "waiting for it to be gone")
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 {
		h.Message += " (finalizers: " + strings.Join(finalizers, ", ") + ")"
	}
	return h.In(status.Deleting)
}

// IsSet reports whether h says anything.
func (h Health) IsSet() bool { return h.State != "" }

// IsReady reports whether the state is Ready.
func (h Health) IsReady() bool { return h.State == status.Ready }

// IsFailed reports whether the state is Failed.
func (h Health) IsFailed() bool { return h.State == status.Failed }

// In returns h with another state.
func (h Health) In(state status.ResourceState) Health {
	h.State = state
	return h
}

// About returns h with the name of its subject before the message.
func (h Health) About(subject fmt.Stringer) Health {
	h.Message = subject.String() + ": " + h.Message
	return h
}

// Err returns h as an error, for a cause that has already been put into words.
func (h Health) Err() error { return Error{h} }

// Error is what [Health.Err] returns.
type Error struct{ Health }

func (e Error) Error() string { return e.Message }

// Shorten cuts text to at most limit bytes. It cuts the middle, since the API server quotes
// a refused value before it gives the cause.
func Shorten(text string, limit int) string {
	const gap = " ... "
	if len(text) <= limit {
		return text
	}
	half := (limit - len(gap)) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}
