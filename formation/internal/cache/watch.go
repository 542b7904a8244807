package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

var errNotListed = errors.New("its watch has not started yet")

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 30 * time.Second
	// discoveryLag is for how long after a CRD event the kind is looked for: the
	// API server announces a CRD a moment before it serves it.
	discoveryLag = 5 * time.Second
)

// Start starts the watches, once. They end with ctx.
func (k *Kind) Start(ctx context.Context) {
	if k.whole != nil && k.whole.feed.begin() {
		go watcher{k, k.whole.feed, k.Whole, k.Empty}.run(ctx)
	}
	if k.stripped != nil && k.stripped.feed.begin() {
		go watcher{k, k.stripped.feed, k.Stripped, k.strip(k.Empty)}.run(ctx)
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
	return cmp.Or(k.errs[k.whole], k.errs[k.stripped])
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
	return errors.Is(k.errs[k.whole], errNotListed) || errors.Is(k.errs[k.stripped], errNotListed)
}

// A watcher fills a feed with the objects that the selector matches, in the Go type of empty.
type watcher struct {
	kind     *Kind
	feed     *feed
	selector labels.Selector
	empty    client.Object
}

// run keeps the watch going. A reflector's own loop would hide why it fails, and
// would poll for a kind that is not installed.
func (w watcher) run(ctx context.Context) {
	k, f := w.kind, w.feed
	var (
		reflector *toolscache.Reflector
		lookUntil time.Time
		listed    bool
	)
	for delay := firstRetry; ctx.Err() == nil; delay = min(2*delay, lastRetry) {
		crdChanged, began := k.crds.changed(k.GVK.Group), time.Now()
		var err error
		if reflector == nil {
			reflector, err = w.newReflector()
		}
		if err == nil {
			err = reflector.ListAndWatchWithContext(ctx)
			listed = listed || reflector.LastSyncResourceVersion() != ""
		}
		if time.Since(began) > lastRetry {
			delay = firstRetry
		}

		switch {
		case err == nil || ctx.Err() != nil:
		case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
			reflector, listed = nil, false
			f.setErr(&meta.NoKindMatchError{GroupKind: k.GVK.GroupKind(), SearchedVersions: []string{k.GVK.Version}})
			if time.Now().After(lookUntil) && k.crds.await(ctx, k.GVK.Group, crdChanged) {
				delay, lookUntil = firstRetry/2, time.Now().Add(discoveryLag)
				continue
			}
		default:
			log.FromContext(ctx).Error(err, "Watch failed", "kind", k.GVK.Kind)
			// What was listed stays of use while the API server is away.
			if !listed || apierrors.IsForbidden(err) {
				f.setErr(fmt.Errorf("cannot watch %s: %w", k.GVK.Kind, cmp.Or(errors.Unwrap(err), err)))
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(delay, 0.2)):
		}
	}
}

func (w watcher) newReflector() (*toolscache.Reflector, error) {
	k, f, empty := w.kind, w.feed, w.empty
	mapping, err := k.cluster.Client.RESTMapper().RESTMapping(k.GVK.GroupKind(), k.GVK.Version)
	if err != nil {
		return nil, err
	}
	namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace
	f.setNamespaced(namespaced)

	var (
		source   *toolscache.ListWatch
		expected any // none, where an Undecodable may come
	)
	if mayMisfit(k.GVK, empty) {
		source, err = w.itemwise(mapping)
	} else {
		expected = empty
		source, err = w.listWatch(namespaced)
	}
	if err != nil {
		return nil, err
	}
	return toolscache.NewReflectorWithOptions(source, expected, f, toolscache.ReflectorOptions{
		Name: "formation", TypeDescription: k.GVK.String(),
		Backoff: &wait.Backoff{Duration: 2 * firstRetry, Factor: 1.5, Jitter: 0.2, Steps: 20, Cap: lastRetry},
	}), nil
}

// current rules out version "0", which allows a list from before the last leader's writes.
func current(options metav1.ListOptions) metav1.ListOptions {
	if options.ResourceVersion == "0" {
		options.ResourceVersion = ""
	}
	return options
}

func (w watcher) listWatch(namespaced bool) (*toolscache.ListWatch, error) {
	k := w.kind
	emptyList, err := newList(k.cluster.Client.Scheme(), k.GVK, w.empty)
	if err != nil {
		return nil, err
	}
	request := func(raw metav1.ListOptions) (client.ObjectList, *client.ListOptions) {
		options := &client.ListOptions{Raw: &raw, LabelSelector: w.selector, Limit: raw.Limit, Continue: raw.Continue}
		if namespaced {
			options.Namespace = k.Namespace
		}
		list, _ := emptyList.DeepCopyObject().(client.ObjectList)
		return list, options
	}
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			list, options := request(current(raw))
			return list, k.cluster.Client.List(ctx, list, options)
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			list, options := request(raw)
			return k.cluster.Client.Watch(ctx, list, options)
		},
	}, nil
}
