package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/recorder"
	"github.com/formation-sdk/formation/internal/kinds"
)

const (
	// ownerIndex finds an object by the "namespace/name" of whoever it says owns it.
	ownerIndex = "formation/owner"
	// unownedIndex finds an object that has no controller by its namespace, and by "".
	unownedIndex = "formation/unowned"
)

// running is what the engine has once its controller has started.
type running struct {
	since  time.Time
	start  func(*cache.Kind)
	queue  workqueue.TypedRateLimitingInterface[reconcile.Request]
	record func(recorder.Event)

	collector *collector
}

// collector is nil before the start, and for most Definitions.
func (e *engine) collector() *collector {
	if r := e.running.Load(); r != nil {
		return r.collector
	}
	return nil
}

// makeCaches derives the watches. Each kind that we own has two: our children
// whole, and everything else as metadata. Between them they show every object, so
// a child that loses its label or a stranger that frees a name is not missed.
func (e *engine) makeCaches(c cache.Cluster, opts Options) {
	crds := cache.NewCRDs(c)
	if opts.Selector == nil {
		opts.Selector = labels.Everything()
	}
	e.owners = cache.NewKind(c, crds, cache.Spec{
		GVK: e.owner.gvk, Empty: e.owner.empty, Namespace: opts.Namespace, Whole: opts.Selector, Slim: true,
		Changed: e.ownerChanged, StateChanged: func() {},
	})
	e.caches = map[schema.GroupKind]*cache.Kind{}
	for _, d := range e.declared {
		spec := cache.Spec{
			GVK: d.gvk, Empty: d.empty, Namespace: opts.Namespace,
			Annotations:  []string{markKey, UpdateKey, AdoptKey},
			Indexes:      e.indexes(d),
			Orders:       e.orders(d),
			StateChanged: e.wakeAll,
			Slim:         !d.is(useOwn),
			Project:      e.projector(d),
		}
		spec.Changed = func(old, current client.Object) { e.objectChanged(d, spec.Indexes, old, current) }
		switch {
		case len(d.indexes) > 0 || d.unlabelled || d.is(useWhole) || d.is(useConsult) && d.gvk.GroupKind() == kinds.StorageClass:
			spec.Whole = labels.Everything()
		case d.is(useOwn | useMember):
			spec.Whole, spec.Stripped = e.managedBy(selection.Equals), e.managedBy(selection.NotEquals)
		default:
			spec.Stripped = labels.Everything()
		}
		e.caches[d.gvk.GroupKind()] = cache.NewKind(c, crds, spec)
	}
}

func (e *engine) managedBy(operator selection.Operator) labels.Selector {
	requirement, _ := labels.NewRequirement(managedByLabel, operator, []string{e.name}) // the name is checked
	return labels.NewSelector().Add(*requirement)
}

func (e *engine) indexes(d *declaration) map[string]cache.IndexFunc {
	indexes := map[string]cache.IndexFunc{}
	if d.is(useOwn | useRetire | useMember) {
		indexes[ownerIndex] = e.claimedOwners
	}
	if d.is(useMember) {
		indexes[unownedIndex] = func(obj client.Object) []string {
			if metav1.GetControllerOfNoCopy(obj) != nil {
				return nil
			}
			return []string{obj.GetNamespace(), ""}
		}
	}
	for _, index := range d.indexes {
		indexes[index.Name] = func(obj client.Object) []string {
			if cache.DecodeErr(obj) != nil {
				return []string{cache.AnyValue} // Keys may need any field
			}
			return callback(e, "index "+index.Name, obj, index.Keys)
		}
	}
	return indexes
}

func (e *engine) orders(d *declaration) map[string]cache.OrderFunc {
	orders := map[string]cache.OrderFunc{}
	for _, index := range d.indexes {
		if index.Order == nil {
			continue
		}
		orders[index.Name] = func(a, b client.Object) (order int) {
			if err := guard(func() error { order = index.Order(a, b); return nil }); err != nil {
				e.log.Error(err, "Callback failed", "callback", "order of index "+index.Name, "object", client.ObjectKeyFromObject(a))
			}
			return order
		}
	}
	return orders
}

// callback calls an author's function on a watch's goroutine, where a panic would end the process.
func callback[R any](e *engine, name string, obj client.Object, f func(client.Object) []R) (result []R) {
	if err := guard(func() error { result = f(obj); return nil }); err != nil {
		e.log.Error(err, "Callback failed", "callback", name, "object", client.ObjectKeyFromObject(obj))
	}
	return result
}

// claimedOwners only decides whom to wake and what to look at. Ownership is by UID.
func (e *engine) claimedOwners(obj client.Object) (keys []string) {
	if m, ok := parseMark(obj); ok && m.Controller == e.name {
		_, key, _ := strings.Cut(m.Owner, "/")
		keys = append(keys, key)
	}
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil && ref.Kind == e.owner.gvk.Kind {
		// A reference does not say whether its owner is namespaced.
		keys = append(keys, obj.GetNamespace()+"/"+ref.Name, "/"+ref.Name)
	}
	return keys
}

func (e *engine) ownerChanged(old, current client.Object) {
	if old != nil && (current == nil || current.GetUID() != old.GetUID()) {
		e.forgetOwner(old)
	}
	// The garbage collector can drop this finalizer before a pass gets to see it.
	if current != nil && current.GetDeletionTimestamp() != nil && controllerutil.ContainsFinalizer(current, metav1.FinalizerOrphanDependents) {
		e.remember(current).orphaned.Store(true)
	}
	key := client.ObjectKeyFromObject(cmp.Or(current, old))
	e.collector().ownerChanged(key)
	e.wake(key)
}

func (e *engine) objectChanged(d *declaration, indexes map[string]cache.IndexFunc, old, current client.Object) {
	if e.unseenChange(d, old, current) {
		return
	}
	e.collector().childChanged(d.gvk.GroupKind(), current)
	var keys, parents []client.ObjectKey
	for _, obj := range [...]client.Object{old, current} {
		if obj == nil {
			continue
		}
		keys = append(keys, e.readers.of(d.gvk.GroupKind(), obj, obj == current, indexes, e.drives)...)
		if d.is(useOwn | useRetire | useMember) {
			for _, owner := range e.claimedOwners(obj) {
				namespace, name, _ := strings.Cut(owner, "/")
				parents = append(parents, client.ObjectKey{Namespace: namespace, Name: name})
			}
		}
		for _, trigger := range d.triggers {
			keys = append(keys, callback(e, "trigger", obj, trigger.Owners)...)
		}
	}
	e.wakeOldestFirst(slices.DeleteFunc(append(keys, parents...), func(key client.ObjectKey) bool {
		return slices.Contains(parents, key) && e.hurry(key)
	}))
}

// Start makes the engine a source.Source. Its controller calls it on becoming the
// leader, so the first lists show everything that the last leader wrote.
func (e *engine) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	ctx = log.IntoContext(ctx, e.log)
	r := &running{
		since:  time.Now(),
		start:  func(k *cache.Kind) { k.Start(ctx) },
		queue:  queue,
		record: func(event recorder.Event) { e.recorder.Record(ctx, event) },

		collector: e.newCollector(ctx),
	}
	if !e.running.CompareAndSwap(nil, r) {
		return fmt.Errorf("definition %q: the engine is already the source of a controller", e.name)
	}
	context.AfterFunc(ctx, e.forgetAll)
	for _, k := range e.eagerCaches() {
		r.start(k)
	}
	if r.collector != nil {
		go r.collector.work(ctx)
	}
	e.wakeAll() // a shared watch may have listed already
	return nil
}

// WaitForSync holds the controller's workers back until every watch has listed or
// failed. A child kind that failed is reported on the owners that need it.
func (e *engine) WaitForSync(ctx context.Context) error {
	for _, k := range e.eagerCaches() {
		if k.Wait(ctx) != nil && errors.Is(ctx.Err(), context.Canceled) {
			return nil
		}
	}
	return within(fmt.Sprintf("definition %q", e.name), e.owners.Err())
}

// String names the source in the controller's log.
func (e *engine) String() string { return "formation " + e.name }

func (e *engine) eagerCaches() []*cache.Kind {
	eager := []*cache.Kind{e.owners}
	for _, d := range e.declared {
		if !e.lazy(d) {
			eager = append(eager, e.caches[d.gvk.GroupKind()])
		}
	}
	return eager
}

// lazy reports whether a kind is watched only once it is read. The owner has a cache of
// its own, so a Definition that only edits its owner needs no second one.
func (c *catalog) lazy(d *declaration) bool {
	return d.uses == useConsult || d.gvk == c.owner.gvk && d.uses&^(useEdit|useEditStatus|useDiscard) == 0 && len(d.indexes) == 0
}

// consult starts the watch of a kind that is watched only once it is needed.
func (e *engine) consult(ctx context.Context, kind schema.GroupKind) error {
	k := e.caches[kind]
	if r := e.running.Load(); r != nil {
		r.start(k)
	}
	return k.Wait(ctx)
}
