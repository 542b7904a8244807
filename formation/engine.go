package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/deadline"
	"github.com/formation-sdk/formation/formation/internal/diagnose"
	"github.com/formation-sdk/formation/formation/internal/edit"
	"github.com/formation-sdk/formation/formation/internal/explain"
	"github.com/formation-sdk/formation/formation/internal/external"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/journal"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/ownerstatus"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/recorder"
	"github.com/formation-sdk/formation/formation/internal/telemetry"
	"github.com/formation-sdk/formation/formation/internal/view"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/formation/internal/watch"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/status"
)

// engine runs one Definition against one cluster. It is the source of its controller's events.
type engine struct {
	def      *checked
	watches  *watch.Watches
	hub      *wake.Hub
	shared   *cache.Hub // kept for the manager's later controllers
	api      client.Reader
	client   write.Client
	log      logr.Logger
	recorder *recorder.Recorder
	metrics  *telemetry.Metrics
	running  atomic.Pointer[running]
	schema   *ownerstatus.Schema
	causes   *diagnose.Source
	mapper   meta.RESTMapper
	dropped  sync.Map // whether an apiVersion of the owner's kind is no longer served

	callTimeout time.Duration
	stallAfter  time.Duration
	workers     deadline.Workers
	executor    write.Executor
	aroundCall  call.Around
	claims      call.Claims
	claimNames  child.ClaimNames

	mu       sync.Mutex
	memories map[client.ObjectKey]*memory
}

// running is what the engine has once its controller has started.
type running struct {
	ctx    context.Context
	since  time.Time
	record func(recorder.Event)
}

// memory is what the engine keeps about an owner between passes. It saves requests
// and paces retries. No guarantee rests on it, so a restart loses nothing.
type memory struct {
	uid      types.UID
	restores uint64 // of etcd, before it was made
	wake     wake.Owner
	orphaned atomic.Bool // the owner was seen being deleted without its children
	lastRead atomic.Pointer[time.Time]
	// signChecked is set once the owner is known to have been given its ownership.OrphanSign.
	signChecked atomic.Bool
	turn        turn
	calls       deadline.Memory
	slots       call.Slots

	mu          sync.Mutex // held for a whole pass
	passes      uint64
	lastBuild   *lastBuild
	failures    pace.Failures // of passes as a whole
	spacing     pace.Passes
	eventLimits pace.Events
	unconfirmed member.UnconfirmedWrites
	status      ownerstatus.Memory
	children    member.Memories[child.Memory]
	replaced    child.Predecessors
	edits       member.Memories[edit.Memory]
	sets        member.Memories[setMemory]
	externals   member.Memories[external.Memory]
	journal     journal.Memory
	// accepted is the record of the spec that last passed Validate.
	accepted string
	// versionsMended is how many dropped versions the owner's managedFields are known not to name.
	versionsMended   int
	referencesMended bool
	mendFailures     pace.Failures

	// These are about a deleted owner.
	sign            *ownership.OrphanSign // once it has been read
	cascades        bool                  // it has no sign, but was seen not to be orphaned
	finalizeSkipped bool
	namespacePolls  pace.Failures
}

func newEngine(mgr manager.Manager, definition Controller, opts Options) (*engine, error) {
	def, err := definition.check(mgr.GetScheme())
	if err != nil {
		return nil, err
	}
	name, owner := def.catalog.Controller, def.catalog.Owner.GVK
	fail := func(err error) (*engine, error) { return nil, fmt.Errorf("definition %q: %w", name, err) }
	if err := opts.check(); err != nil {
		return fail(err)
	}
	switch _, err := mgr.GetRESTMapper().RESTMapping(owner.GroupKind(), owner.Version); {
	case meta.IsNoMatchError(err):
		return fail(fmt.Errorf("the owner's kind is not served (is its CRD installed?): %w", err))
	case err != nil:
		return fail(fmt.Errorf("looking up the owner's kind: %w", err))
	}
	direct, err := cache.NewClient(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return fail(err)
	}
	events, err := eventsclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fail(err)
	}
	core, err := coreclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fail(err)
	}
	documents, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fail(err)
	}
	if opts.Clock == nil {
		opts.Clock = clock.RealClock{}
	}
	if opts.Selector == nil {
		opts.Selector = labels.Everything()
	}
	e := &engine{
		def: def, hub: &wake.Hub{Clock: opts.Clock}, api: direct, client: write.NewClient(direct, ownership.FieldManager(name)),
		log: mgr.GetLogger().WithValues("controller", name), recorder: recorder.New(events, def.eventSource), metrics: telemetry.NewMetrics(name),
		memories: map[client.ObjectKey]*memory{}, mapper: mgr.GetRESTMapper(),
		schema: &ownerstatus.Schema{API: documents.RESTClient(), GVK: owner}, callTimeout: cmp.Or(opts.CallTimeout, deadline.Default),
		executor: write.Executor{Config: mgr.GetConfig(), Core: core.RESTClient()}, aroundCall: opts.around(), stallAfter: cmp.Or(opts.StallAfter, def.stallAfter),
	}
	e.causes = diagnose.NewSource(
		func(ctx context.Context, namespace string, opts metav1.ListOptions) (*corev1.PodList, error) {
			return core.Pods(namespace).List(ctx, opts)
		},
		func(ctx context.Context, namespace string, opts metav1.ListOptions) (*eventsv1.EventList, error) {
			return events.Events(namespace).List(ctx, opts)
		},
		func(ctx context.Context, pod *corev1.Pod) error { // only as it was seen, since it may have started meanwhile
			return core.Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}})
		}, opts.Clock, e.log)
	if err := e.metrics.Register(metrics.Registry); err != nil {
		return fail(err)
	}
	e.watches = watch.New(watch.Config{
		Catalog: def.catalog, Cluster: cache.Cluster{Client: direct, Config: mgr.GetConfig(), HTTP: mgr.GetHTTPClient()},
		Namespaces: watch.Namespaces(opts.Namespace, opts.Namespaces), Selector: opts.Selector, Log: e.log, Hub: e.hub, OwnerChanged: e.ownerChanged, Hurry: e.hurry, Stalled: e.anyStalled,
	})
	if def.buildsWhileDeleting && def.catalog.Uses(catalog.Prunable) {
		e.watches.Collector = &watch.Collector{Caches: e.watches.Caches, API: direct, Write: e.client, Log: e.log}
	}
	return e, nil
}

// Start implements source.Source. The controller calls it on becoming the leader, so the first
// lists show everything that the last leader wrote.
func (e *engine) Start(ctx context.Context, queue wake.Queue) error {
	ctx = log.IntoContext(ctx, e.log)
	if !e.running.CompareAndSwap(nil, &running{ctx, time.Now(), func(event recorder.Event) { e.recorder.Record(ctx, event) }}) {
		return fmt.Errorf("definition %q: the engine is already the source of a controller", e.def.catalog.Controller)
	}
	context.AfterFunc(ctx, e.forgetAll)
	e.hub.Start(queue)
	e.watches.Start(ctx)
	return nil
}

// WaitForSync holds the controller's workers back until the caches are filled.
func (e *engine) WaitForSync(ctx context.Context) error { return e.watches.WaitForSync(ctx) }

// String names the source in the controller's log.
func (e *engine) String() string { return "formation " + e.def.catalog.Controller }

// run takes one pass over an owner, in the cluster.
func (e *engine) run(ctx context.Context, owner client.Object, m *memory, req request) (Report, error) {
	defer e.metrics.TimePass(time.Now())
	m.mu.Lock()
	defer m.mu.Unlock()
	defer func() {
		// The owner may have gone during the pass, after its memory was dropped.
		if current := e.watches.Caches.Owners.Peek(m.wake.Key); current == nil || current.GetUID() != m.uid {
			e.forget(m)
		}
	}()
	number := uint64(wake.ForGood)
	if !req.partial {
		m.passes++
		number = m.passes
	}
	tracker, running := e.hub.Begin(&m.wake, owner.GetGeneration(), number), e.running.Load()
	defer tracker.End()
	wakeOwner := func() { e.hub.Wake(m.wake.Key) }
	p := newPass(e.def, owner, m, number, req, cluster{
		caches: e.watches.Caches, api: e.api, tracker: tracker, clock: e.hub.Clock, watchedSince: running.since,
		writer:  func(check *write.OwnerCheck, reader *view.Reader) write.Writer { return e.client.Writer(check, reader) },
		judge:   func(owner *ownership.Owner) ownership.Judge { return owner },
		compare: child.InCluster{}, keepsDrafts: !req.partial, claimNames: &e.claimNames, backlog: e.hub.HasBacklog, causes: e.causes,
		log: log.FromContext(ctx), metrics: e.metrics, record: running.record,
		server: e, stallAfter: e.stallAfter, callTimeout: e.callTimeout, workers: &e.workers, wakeOwner: wakeOwner,
		runner: func(owner client.Object, explainer explain.Explainer) call.Runner {
			return e.runner(owner, explainer, wakeOwner)
		}, claims: &e.claims,
	})
	defer p.end()
	report, err := fault.Try(func() (Report, error) { return p.run(ctx) })
	if crash := (fault.Panic{}); errors.As(err, &crash) { // as in the owner's own methods. It may quote a Secret
		tracker.RetryIn(m.failures.Next())
		report.Health = Health(p.env.Explain.Hook(p.env.Owner.ID.String()+": ", crash))
		return report, errors.New(report.Message)
	}
	p.children.DropManifests()
	p.keepBuild(report)
	if p.env.Write.Wrote() {
		tracker.Progressed()
	}
	if report.State == status.Ready {
		e.hub.EndFavour(m.wake.Key, owner.GetGeneration())
	}
	m.spacing.After(p.sets.activity())
	if p.complete { // what it has not used is no longer needed
		now := e.hub.Clock.Now()
		e.dropContents(e.hub.DropReads(&m.wake, number-1))
		m.children.Sweep(number, nil)
		m.sets.Sweep(number, nil)
		m.externals.Sweep(number, nil)
		m.slots.Sweep(number)
		m.calls.Sweep()
		m.edits.Sweep(number, func(m *edit.Memory) bool { return m.Recovered(now) })
	}
	return report, err
}

func (e *engine) ownerChanged(old, current client.Object) {
	if old != nil {
		if m := e.lookUp(client.ObjectKeyFromObject(old)); m != nil && m.uid == old.GetUID() {
			m.calls.OwnerChanged()
			if current == nil || current.GetUID() != old.GetUID() {
				e.forget(m)
			} else if write.IsOrphaning(old) { // whoever removes that finalizer from a living owner spoils the sign
				m.signChecked.Store(false)
			}
		}
	}
	// The garbage collector can drop its finalizer before a pass gets to see it.
	if object.IsDeleting(current) && write.IsOrphaning(current) {
		e.remember(current).orphaned.Store(true)
	}
	e.favour(old, current)
}

// favour puts an owner that someone has just created, changed or deleted ahead of all others.
func (e *engine) favour(old, current client.Object) {
	running := e.running.Load()
	if current == nil || running == nil {
		return
	}
	isNew := old == nil && current.GetCreationTimestamp().After(running.since)
	hasNewSpec := old != nil && old.GetGeneration() != current.GetGeneration()
	if isNew || hasNewSpec {
		e.hub.Favour(e.remember(current).wake.Key, current.GetGeneration()) // the favour is forgotten with the memory
	}
}

// hurry puts an owner that is under way ahead of those that have had no pass yet.
func (e *engine) hurry(key client.ObjectKey) bool {
	m := e.lookUp(key)
	return m != nil && m.status.State.Get() != status.Ready && e.hub.Hurry(&m.wake)
}

func (e *engine) anyStalled() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, m := range e.memories {
		if m.status.State.Get() == status.Failed {
			return true
		}
	}
	return false
}

func (e *engine) lookUp(key client.ObjectKey) *memory {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.memories[key]
}

// remember returns the owner's memory, and forgets that of an earlier owner of the same name,
// or one from before a restore of etcd.
func (e *engine) remember(owner client.Object) *memory {
	key := client.ObjectKeyFromObject(owner)
	e.mu.Lock()
	m := e.memories[key]
	previous := m
	if restores := e.watches.Monitor.Restores(); m == nil || m.uid != owner.GetUID() || m.restores != restores {
		m = &memory{uid: owner.GetUID(), restores: restores, wake: wake.Owner{Key: key}}
		e.memories[key] = m
	}
	e.mu.Unlock()
	if previous != nil && previous != m {
		e.forget(previous)
	}
	return m
}

func (e *engine) forget(m *memory) {
	m.slots.Sweep(math.MaxUint64)
	m.calls.OwnerChanged()
	e.dropContents(e.hub.Forget(&m.wake))
	e.metrics.Move(&m.status.State, m.wake.Key, "", "")
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.memories[m.wake.Key] == m {
		delete(e.memories, m.wake.Key)
	}
}

func (e *engine) forgetAll() {
	e.mu.Lock()
	all := slices.Collect(maps.Values(e.memories))
	e.mu.Unlock()
	for _, m := range all {
		e.forget(m)
	}
}

// dropContents frees what the caches have fetched for reads that interest nobody any more.
func (e *engine) dropContents(unread []wake.Read) {
	for _, what := range unread {
		e.watches.Caches.Kinds[what.Kind].Forget(client.ObjectKey{Namespace: what.Namespace, Name: what.Name})
	}
}
