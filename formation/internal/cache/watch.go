package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/internal/kinds"
)

var (
	errNotListed = errors.New("its watch has not started yet")
	errNotNeeded = errors.New("the kind has no namespaces, so the first one's watch shows it")
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 30 * time.Second
	// discoveryLag is for how long after an announcement a kind is looked for: the
	// API server announces a CRD or an APIService a moment before it serves it.
	discoveryLag = 5 * time.Second
)

// Start starts the watches, once. They end with ctx.
func (k *Kind) Start(ctx context.Context) {
	for _, s := range k.stores {
		if !s.feed.begin() {
			continue
		}
		w := &watcher{kind: k, store: s, feed: s.feed, selector: k.Whole, empty: k.Empty}
		if s.stores[0] == k.stripped {
			w.selector, w.empty = k.Stripped, k.strip(k.Empty)
		}
		go w.run(ctx)
	}
}

// Wait returns once each watch has listed, or has failed to.
func (k *Kind) Wait(ctx context.Context) error {
	select {
	case <-k.settled:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for the watch of %s: %w", k.GVK.Kind, context.Cause(ctx))
	}
}

// Err reports why the cache cannot be trusted to be complete. For a kind that is
// not installed, meta.IsNoMatchError is true of it.
func (k *Kind) Err() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.err()
}

func (k *Kind) err() error {
	for _, s := range k.stores {
		if err := k.errs[s]; err != nil {
			return err
		}
	}
	return nil
}

func (k *Kind) setErr(s *store, err error) {
	k.mu.Lock()
	before := k.err()
	pending := k.pending()
	k.errs[s] = err
	if pending && !k.pending() {
		close(k.settled)
	}
	changed := fmt.Sprint(before) != fmt.Sprint(k.err())
	k.mu.Unlock()
	if changed {
		k.StateChanged()
	}
}

func (k *Kind) pending() bool {
	return slices.ContainsFunc(k.stores, func(s *store) bool { return errors.Is(k.errs[s], errNotListed) })
}

// A watcher fills a feed with the objects that the selector matches, in the Go type of empty.
type watcher struct {
	kind     *Kind
	store    *store
	feed     *feed
	selector labels.Selector
	empty    client.Object

	outage       outage
	client       client.WithWatch // nil until the kind is known to be served
	mapping      *meta.RESTMapping
	watched      bool // since the last list
	cannotStream bool
}

// run keeps the watch going. A reflector's own loop would hide why it fails, and
// would poll for a kind that is not installed.
func (w *watcher) run(ctx context.Context) {
	k, f := w.kind, w.feed
	w.outage.kind, w.outage.feed, w.outage.log = k, f, log.FromContext(ctx)
	defer w.outage.end()
	var lookUntil time.Time
	for delay := firstRetry; ctx.Err() == nil; delay = min(2*delay, lastRetry) {
		announced, began := k.monitor.arrivals.changed(k.GVK.Group), time.Now()
		err := w.listAndWatch(ctx)
		if time.Since(began) > lastRetry {
			delay = firstRetry
		}

		pause, mayPoll := wait.Jitter(delay, 0.2), func() bool { return true }
		switch {
		case errors.Is(err, errNotNeeded):
			w.outage.end()
			f.retire()
			return
		case err == nil || ctx.Err() != nil:
			announced = nil
		case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
			w.mapping = nil
			w.outage.end()
			f.setErr(&meta.NoKindMatchError{GroupKind: k.GVK.GroupKind(), SearchedVersions: []string{k.GVK.Version}})
			if time.Now().After(lookUntil) {
				mayPoll = w.pollsForKind(ctx)
			}
		case apierrors.IsForbidden(err):
			w.outage.fail(err)
			w.outage.end()
			f.setErr(k.cannotWatch(err))
			announced = nil
		default:
			w.outage.fail(err)
			if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
				pause = max(pause, min(time.Duration(seconds)*time.Second, lastRetry))
			}
			if w.mapping != nil {
				announced = nil
			}
		}
		if w.rest(ctx, pause, mayPoll, announced) {
			delay, lookUntil = firstRetry/2, time.Now().Add(discoveryLag)
		}
	}
}

// pollsForKind returns what decides whether to look for a missing kind that nothing has announced.
func (w *watcher) pollsForKind(ctx context.Context) func() bool {
	k := w.kind
	if kinds.BuiltIn(k.GVK.Group) {
		// It comes with a new API server, which breaks the watches. In case it comes in
		// another way, it is looked for while an owner may be stalled on it.
		return func() bool {
			return slices.ContainsFunc(w.feed.stores, func(s *store) bool { return s.kind.monitor.config.Stalled() })
		}
	}
	announced := k.monitor.arrivals.announces(ctx, k.GVK.GroupVersion())
	return func() bool { return !announced }
}

// rest waits for the next attempt: for the end of a pause at which mayPoll agrees, for a restore,
// or for an announcement. It reports whether it was the last.
func (w *watcher) rest(ctx context.Context, pause time.Duration, mayPoll func() bool, announced <-chan struct{}) bool {
	for {
		select {
		case <-announced:
			return true
		case <-ctx.Done():
		case <-w.feed.invalidated:
		case <-time.After(pause):
			if !mayPoll() {
				pause = max(pause, discoveryLag)
				continue
			}
		}
		return false
	}
}

// listAndWatch makes one attempt.
func (w *watcher) listAndWatch(ctx context.Context) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	w.feed.attach(abort)
	w.outage.begin(abort)
	source, expected, err := w.source(ctx)
	if err == nil && w.namespace() == "" && !w.store.isFirst() {
		return errNotNeeded
	}
	if err == nil {
		err = (&attempt{feed: w.feed, watcher: w, source: source, abort: abort}).run(ctx, expected)
	}
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errNoAnswer):
		return cause
	case cause != nil:
		return nil
	}
	return err
}
