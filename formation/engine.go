package formation

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/recorder"
)

// engine runs one Definition against one cluster.
type engine struct {
	*catalog
	reader   client.Reader // uncached
	client   client.Client // nil while making a plan
	clock    clock.WithDelayedExecution
	log      logr.Logger
	recorder *recorder.Recorder
	metrics  *metrics
	// drives is true if the controller is the engine's own, so that every wake leads to a pass.
	drives bool

	owners       *cache.Kind
	caches       map[schema.GroupKind]*cache.Kind
	readers      readers
	reservations reservations
	running      atomic.Pointer[running]
	recent       *lru.Cache // of drafts, by an owner's memory; nil while making a plan

	mu       sync.Mutex
	memories map[client.ObjectKey]*memory
}

func newEngine(mgr manager.Manager, definition Controller, opts Options) (*engine, error) {
	c, err := definition.check(mgr.GetScheme())
	if err != nil {
		return nil, err
	}
	fail := func(err error) (*engine, error) { return nil, fmt.Errorf("definition %q: %w", c.name, err) }
	if opts.Workers < 0 {
		return fail(fmt.Errorf("the number of workers, %d, is negative", opts.Workers))
	}
	if _, err := mgr.GetRESTMapper().RESTMapping(c.owner.gvk.GroupKind(), c.owner.gvk.Version); err != nil {
		return fail(fmt.Errorf("the owner's kind is not served (is its CRD installed?): %w", err))
	}
	direct, err := client.NewWithWatch(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
	})
	if err != nil {
		return fail(err)
	}
	events, err := eventsclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fail(err)
	}
	e := &engine{
		catalog:  c,
		reader:   direct,
		client:   client.WithFieldOwner(direct, fieldManager(c.name)),
		clock:    opts.Clock,
		log:      mgr.GetLogger().WithValues("controller", c.name),
		recorder: recorder.New(events, c.source),
		memories: map[client.ObjectKey]*memory{},
		recent:   lru.New(recentOwners),
	}
	if e.clock == nil {
		e.clock = clock.RealClock{}
	}
	if e.metrics, err = newMetrics(c.name); err != nil {
		return fail(err)
	}
	e.makeCaches(cache.Cluster{Client: direct, Config: mgr.GetConfig(), HTTP: mgr.GetHTTPClient()}, opts)
	return e, nil
}

// reconcile never asks for a retry: the engine's own timers back off per child.
func (e *engine) reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	owner := e.owners.Peek(req.NamespacedName)
	if owner == nil {
		return reconcile.Result{}, nil
	}
	if left := e.restLeft(owner); left > 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	if _, err := e.run(ctx, owner, request{wants: e.build}); err != nil && ctx.Err() == nil {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}
	return reconcile.Result{}, nil
}

// request is what a pass is asked to do.
type request struct {
	wants  buildFunc
	solo   bool // the formation is only part of what the owner has
	remove bool // its resources are to go
}

func (e *engine) run(ctx context.Context, owner client.Object, req request) (Report, error) {
	defer e.metrics.timePass(time.Now())
	m := e.remember(owner)
	m.mu.Lock()
	defer m.mu.Unlock()
	defer func() {
		// The owner may have gone during the pass, after its memory was dropped.
		if current := e.owners.Peek(m.key); current == nil || current.GetUID() != m.uid {
			e.forget(m)
		}
	}()
	m.woken.Store(false)
	e.countPass(m, owner.GetGeneration())
	p := e.newPass(ctx, owner, m, req)
	if undecodable, ok := owner.(*cache.Undecodable); ok {
		return p.refuse(ctx, undecodable)
	}
	defer p.unreserve()
	defer p.earnRest()
	return p.run(ctx)
}

// identity is what makes two objects the same. The version is no part of it.
type identity struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

func (id identity) String() string {
	if id.key.Namespace == "" {
		return id.kind.Kind + " " + id.key.Name
	}
	return id.kind.Kind + " " + id.key.String()
}

func (e *engine) identify(owner client.Object) identity {
	return identity{e.owner.gvk.GroupKind(), client.ObjectKeyFromObject(owner)}
}
