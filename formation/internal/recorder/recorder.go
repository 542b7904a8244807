// Package recorder sends events, one at a time. Client-go's recorder sends each from a
// goroutine of its own, so that a burst of them crowds out the writes that they are about.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/tools/record/util"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// maxQueue bounds the memory while the API server is away.
	maxQueue = 1 << 14
	// remembered is how many of the latest events a repeat can be counted into.
	remembered = 1 << 10
	// maxInstance is the API server's limit on a reportingInstance.
	maxInstance = 128

	// MaxNote is the API server's limit on a note.
	MaxNote = 1024

	// Beyond so many, an event about a write waits for a moment, and its owner's next events of that reason are merged into it.
	unmergedBurst, unmergedPerSecond = 100, 5
	gathering                        = time.Second

	firstRetry = 250 * time.Millisecond
	// patience counts from when it happened, so that events which keep failing cannot add up their delays.
	patience = time.Minute
)

// An Event is something that happened. Equal ones are counted as a series.
type Event struct {
	// Related is optional.
	Regarding, Related         corev1.ObjectReference
	Type, Reason, Action, Note string
}

func (e Event) isAboutWrite() bool { return e.Type == corev1.EventTypeNormal && e.Related.Name != "" }

// A Recorder has a goroutine only while it has events to send.
type Recorder struct {
	client           eventsclient.EventsGetter
	source, instance string
	sent             *lru.Cache // of series, by Event

	mu    sync.Mutex
	queue []*occurrence
	// mergeable has the queued events into which others can still be merged.
	mergeable map[Event]*occurrence
	unmerged  *rate.Limiter
	sending   bool
	dropped   int
	latest    time.Time
}

type occurrence struct {
	Event
	at, due time.Time
}

// mergeKey is what the events that can be sent as one have in common.
func (e Event) mergeKey() Event {
	e.Related, e.Note = corev1.ObjectReference{}, ""
	return e
}

type series struct {
	name  string
	count int32
}

// New returns a recorder whose events say that they are from source.
func New(client eventsclient.EventsGetter, source string) *Recorder {
	host, _ := os.Hostname() // the source alone will do
	instance := source + "-" + host
	return &Recorder{
		client: client, source: source, instance: instance[:min(len(instance), maxInstance)], sent: lru.New(remembered),
		mergeable: map[Event]*occurrence{}, unmerged: rate.NewLimiter(unmergedPerSecond, unmergedBurst),
	}
}

// Record queues an event. What is still queued when ctx ends is not sent.
func (r *Recorder) Record(ctx context.Context, e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o := r.mergeable[e.mergeKey()]; o != nil && e.isAboutWrite() && len(o.Note)+len("; ")+len(e.Note) <= MaxNote {
		o.Note, o.Related = o.Note+"; "+e.Note, corev1.ObjectReference{}
		return
	}
	if len(r.queue) >= maxQueue {
		r.dropped++
		return
	}
	// The time is part of an event's name, so no two may have the same.
	r.latest = time.Unix(0, max(time.Now().UnixNano(), r.latest.UnixNano()+1))
	o := &occurrence{Event: e, at: r.latest}
	if e.isAboutWrite() && !r.unmerged.Allow() {
		o.due = time.Now().Add(gathering)
		r.mergeable[e.mergeKey()] = o
	}
	r.queue = append(r.queue, o)
	if !r.sending {
		r.sending = true
		go r.drain(ctx)
	}
}

func (r *Recorder) drain(ctx context.Context) {
	for {
		r.mu.Lock()
		batch, dropped := r.queue, r.dropped
		r.queue, r.dropped, r.sending = nil, 0, len(batch) > 0
		r.mu.Unlock()
		if dropped > 0 {
			log.FromContext(ctx).Error(errors.New("too many are waiting to be sent"), "Events were dropped", "count", dropped)
		}
		if len(batch) == 0 {
			return
		}
		for _, o := range batch {
			r.deliver(ctx, r.gathered(ctx, o))
		}
	}
}

// gathered returns an event once it is due, and ends the merging into it.
func (r *Recorder) gathered(ctx context.Context, o *occurrence) occurrence {
	if left := time.Until(o.due); left > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(left):
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.mergeable[o.mergeKey()] == o {
		delete(r.mergeable, o.mergeKey())
	}
	return *o
}

// deliver keeps trying, unless the API server refuses the event.
func (r *Recorder) deliver(ctx context.Context, o occurrence) {
	for delay := firstRetry; ctx.Err() == nil; delay *= 2 {
		err := r.send(ctx, o)
		if err == nil || ctx.Err() != nil || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return
		}
		if refused(err) || time.Since(o.at)+delay > patience {
			log.FromContext(ctx).Error(err, "Cannot send an event", "reason", o.Reason, "note", o.Note)
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
}

func refused(err error) bool {
	var reply apierrors.APIStatus
	return errors.As(err, &reply) && reply.Status().Code < 500 && !apierrors.IsTooManyRequests(err)
}

func (r *Recorder) send(ctx context.Context, o occurrence) error {
	events := r.client.Events(cmp.Or(o.Regarding.Namespace, metav1.NamespaceDefault))
	found, _ := r.sent.Get(o.Event)
	if s, repeated := found.(*series); repeated {
		patch := fmt.Appendf(nil, `{"series":{"count":%d,"lastObservedTime":%q}}`, s.count+1, o.at.UTC().Format(metav1.RFC3339Micro))
		_, err := events.Patch(ctx, s.name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err == nil {
			s.count++
		}
		if !apierrors.IsNotFound(err) { // otherwise it has expired
			return err
		}
	}
	event := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: util.GenerateEventName(o.Regarding.Name, o.at.UnixNano())},
		EventTime:  metav1.NewMicroTime(o.at), ReportingController: r.source, ReportingInstance: r.instance,
		Regarding: o.Regarding, Type: o.Type, Reason: o.Reason, Action: o.Action, Note: o.Note,
	}
	if o.Related.Name != "" {
		event.Related = &o.Related
	}
	// One that exists is from an earlier try, whose reply was lost.
	if _, err := events.Create(ctx, event, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	r.sent.Add(o.Event, &series{event.Name, 1})
	return nil
}
