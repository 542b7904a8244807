package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An attempt is one list of the current state, and the watches that follow it. It stands on both
// sides of a reflector, which by itself retries some failures for ever and in silence, and
// resumes a watch on a server that may have been restored meanwhile.
type attempt struct {
	*feed
	watcher *watcher
	source  *toolscache.ListWatch
	abort   context.CancelCauseFunc

	stream    streamState
	plainList atomic.Bool // the reflector makes one on another goroutine
	// watchEnds is when the server will end the open watch in good order.
	watchEnds time.Time
}

// streamState is how far a list has got that comes as the first events of a watch.
type streamState int

const (
	streamUntried streamState = iota
	streamOpen
	streamOver
)

// finalError hides its cause from the reflector, which then does not retry the request.
type finalError struct{ cause error }

func (e finalError) Error() string { return e.cause.Error() }

var errNoStream = errors.New("a plain list is to be used")

// run returns nil if the reflector only wants a new list.
func (a *attempt) run(ctx context.Context, expected any) error {
	for _, s := range a.stores {
		s.beginList()
	}
	source := &toolscache.ListWatch{ListWithContextFunc: a.list, WatchFuncWithContext: a.watch}
	err := toolscache.NewReflectorWithOptions(source, expected, a, toolscache.ReflectorOptions{
		Name: "formation", TypeDescription: a.watcher.kind.GVK.String(),
		Backoff: &wait.Backoff{Duration: 2 * firstRetry, Factor: 1.5, Jitter: 0.2, Steps: 20, Cap: lastRetry},
	}).ListAndWatchWithContext(ctx)
	// Some aggregated servers take a request for a stream as a plain watch, and never end the list.
	if a.stream == streamOpen && !a.plainList.Load() && errors.Is(context.Cause(ctx), errNoAnswer) {
		a.watcher.cannotStream = true
	}
	if final := (finalError{}); errors.As(err, &final) {
		return final.cause
	}
	return cmp.Or(errors.Unwrap(err), err)
}

func (a *attempt) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	a.plainList.Store(true)
	page, err := a.source.ListWithContext(ctx, options)
	if err == nil {
		a.watcher.outage.progress()
	}
	return page, err
}

func (a *attempt) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if ptr.Deref(options.SendInitialEvents, false) {
		return a.streamList(ctx, options)
	}
	w := a.watcher
	w.outage.begin(a.abort)
	var events watch.Interface
	err := a.checkResumption(ctx, options.ResourceVersion)
	if err == nil {
		events, err = a.open(ctx, options)
	}
	switch {
	case err == nil:
		w.watched = true
		a.working()
		a.setErr(nil)
		return events, nil
	case apierrors.IsTooManyRequests(err): // a new list would only add to the load
		w.outage.fail(err)
		return nil, err
	case !w.watched:
		a.working() // a kind that can only be listed is kept up by one list after another
	}
	return nil, finalError{err}
}

// streamList is tried once. After any failure the reflector falls back on a plain list, whose error we get to see.
func (a *attempt) streamList(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	tried := a.stream != streamUntried
	a.stream = streamOver
	if tried || a.watcher.cannotStream {
		return nil, errNoStream
	}
	events, err := a.open(ctx, options)
	if err != nil {
		return nil, finalError{err}
	}
	a.stream = streamOpen
	return events, nil
}

func (a *attempt) open(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	sent := time.Now()
	events, err := a.source.WatchWithContext(ctx, options)
	if err == nil {
		a.watchEnds = WatchEnd(sent, options)
	}
	return events, err
}

// WatchEnd returns a time just before the server ends a watch in good order. One that ends sooner was cut short.
func WatchEnd(sent time.Time, options metav1.ListOptions) time.Time {
	return sent.Add(time.Duration(ptr.Deref(options.TimeoutSeconds, 0)-1) * time.Second)
}

// checkResumption comes before a watch from the version. If the last watch was cut short, the
// server may be another one now, so it asks which version that has reached.
func (a *attempt) checkResumption(ctx context.Context, version string) error {
	if !time.Now().Before(a.watchEnds) {
		return nil
	}
	w, k := a.watcher, a.watcher.kind
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(k.GVK.GroupVersion().WithKind(k.GVK.Kind + "List"))
	// A server that was away for long may have been restored, and have passed the version again.
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := w.client.List(ctx, list, client.InNamespace(w.namespace()), client.Limit(1)); err != nil {
		return err
	}
	if Newer(version, list.ResourceVersion) {
		evidence := fmt.Sprintf("%s is at version %s, and its watch had reached %s", k.GVK.Kind, list.ResourceVersion, version)
		a.restored(evidence)
		return errors.New(evidence)
	}
	a.watchEnds = time.Time{}
	a.reconnected()
	return nil
}

func (a *attempt) working() {
	a.watcher.outage.end()
	a.workingSince.Store(new(time.Now()))
}

// Replace takes the list.
func (a *attempt) Replace(items []any, version string) error {
	w := a.watcher
	if seen := a.stores[0].reached(); Newer(seen, version) && a.relisting() == nil {
		a.restored(fmt.Sprintf("%s was listed at version %s, and its watch had reached %s", w.kind.GVK.Kind, version, seen))
	}
	if a.plainList.Load() {
		a.watchEnds = time.Time{} // no watch is open
	}
	a.stream = streamOver
	a.working()
	err := a.feed.Replace(items, version)
	a.settle(nil)
	if w.watched {
		a.reconnected()
	}
	w.watched = !a.plainList.Load()
	return err
}

// Transformer sees each object of a list that streams in.
func (a *attempt) Transformer() toolscache.TransformFunc {
	strip := a.feed.Transformer()
	return func(item any) (any, error) {
		a.watcher.outage.progress()
		return strip(item)
	}
}
