package member

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/deadline"
	"github.com/formation-sdk/formation/formation/internal/explain"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/journal"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/recorder"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/formation/internal/telemetry"
	"github.com/formation-sdk/formation/formation/internal/view"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/formation/internal/write"
)

// Env is all that the members of one pass may use. It is safe for concurrent use.
type Env struct {
	Owner *ownership.Owner
	// Defaulted is the owner as an author's code is to see it.
	Defaulted client.Object
	// Pass numbers the passes over the owner.
	Pass uint64
	// Stored has the records in the owner's status. KeepsRecords is false if this pass will write none.
	Stored       map[object.ID]Record
	KeepsRecords bool
	// Finished is what the owner's annotation has of those records.
	Finished map[string]string
	// SentStatus is the owner as it was last sent, if the API server stored less than that.
	SentStatus client.Object

	Caches      *catalog.Caches
	Read        *view.Reader
	Judge       ownership.Judge
	Write       write.Writer
	OwnerCheck  *write.OwnerCheck
	Unconfirmed *UnconfirmedWrites
	Wake        wake.Tracker
	Clock       clock.PassiveClock
	Calls       *deadline.Caller

	// These are for what is done outside the cluster.
	Journal *journal.Journal
	Runner  call.Runner
	Slots   *call.Slots

	Secrets     *redact.Secrets
	Explain     explain.Explainer
	Log         logr.Logger
	Metrics     *telemetry.Metrics
	Record      func(recorder.Event)
	EventLimits *pace.Events
}

// Manager returns the controller's field manager.
func (e *Env) Manager() string { return ownership.FieldManager(e.Owner.Controller) }

// Latest returns the record that a member remembers, and otherwise the stored one. Memory is
// ahead of status after a pass that could not write the status.
func (e *Env) Latest(id object.ID, remembered Record) Record {
	if remembered.Hash != "" {
		return remembered
	}
	stored := e.Stored[id]
	if len(e.Finished) > 0 && stored.Hash == "" { // as after a restore
		stored.Hash, stored.Finished = e.Finished[id.Ref()]
	}
	return stored
}

// Namespace returns the namespace for an object of kind k that asks for the given one, or for none.
func (e *Env) Namespace(k *cache.Kind, given string) (string, error) {
	if !k.Namespaced() {
		if given != "" {
			return "", fmt.Errorf("metadata.namespace is %q, but the kind is cluster-scoped", given)
		}
		return "", nil
	}
	namespace := cmp.Or(given, e.Owner.GetNamespace())
	switch {
	case namespace == "" && k.Err() == nil: // the scope of a kind that cannot be watched is only a guess
		return "", errors.New("metadata.namespace is needed, since the owner is cluster-scoped")
	case namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0:
		return namespace, fmt.Errorf("metadata.namespace %q is not a DNS label", namespace)
	}
	return namespace, nil
}

// Announce shows a write to a child in the log, the metrics and an event. Fields are those that it repaired.
func (e *Env) Announce(id object.ID, action Action, fields ...string) {
	note := action.Past() + " " + id.String()
	if action == Repair {
		note += ": " + strings.Join(fields, ", ")
	}
	e.Log.Info(note)
	e.Metrics.CountWrite(id.Kind, string(action))
	if action != Mark {
		e.EmitAbout(id, action, Event{corev1.EventTypeNormal, action.Past(), note})
	}
}

// Count is Announce for writes that come in numbers. It logs only when verbose, and emits no event.
func (e *Env) Count(id object.ID, action Action, note string) {
	e.Log.V(1).Info(note)
	e.Metrics.CountWrite(id.Kind, string(action))
}

// Event is what a Kubernetes event on the owner says.
type Event struct{ Type, Reason, Message string }

// Emit records an event on the owner.
func (e *Env) Emit(event Event) { e.emit(event, "Converge", corev1.ObjectReference{}) }

// EmitAbout records an event on the owner that is about a write to another object.
func (e *Env) EmitAbout(id object.ID, action Action, event Event) {
	related := corev1.ObjectReference{Namespace: id.Key.Namespace, Name: id.Key.Name}
	related.SetGroupVersionKind(e.Caches.Kinds[id.Kind].GVK)
	e.emit(event, action, related)
}

func (e *Env) emit(event Event, action Action, related corev1.ObjectReference) {
	regarding := corev1.ObjectReference{Namespace: e.Owner.GetNamespace(), Name: e.Owner.GetName(), UID: e.Owner.GetUID()}
	regarding.SetGroupVersionKind(e.Owner.GVK)
	e.Record(recorder.Event{
		Regarding: regarding, Related: related, Action: string(action),
		Type: event.Type, Reason: event.Reason, Note: health.Shorten(event.Message, recorder.MaxNote),
	})
}
