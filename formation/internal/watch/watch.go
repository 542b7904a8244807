// Package watch runs a controller's watches, and works out which owners each event concerns.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/wake"
)

// Config says what to watch, and whom to tell.
type Config struct {
	Catalog *catalog.Catalog
	Cluster cache.Cluster
	// Namespaces limit all watches, and Selector that of the owners.
	Namespaces []string
	Selector   labels.Selector
	Log        logr.Logger
	Hub        *wake.Hub
	// OwnerChanged is called before the owner is woken. Either object may be nil.
	OwnerChanged func(old, current client.Object)
	// Hurry may wake an owner whose own child has changed, and reports whether it did.
	Hurry func(client.ObjectKey) bool
	// Stalled reports whether some owner is stalled.
	Stalled func() bool
}

// Namespaces returns the distinct ones that the two options of that name give, sorted. None means all.
func Namespaces(one string, several []string) []string {
	if one != "" {
		return []string{one}
	}
	return slices.Compact(slices.Sorted(slices.Values(several)))
}

// Watches fill a controller's caches.
type Watches struct {
	Caches  *catalog.Caches
	Monitor *cache.Monitor
	// Collector, if set before the start, is told of every change.
	Collector *Collector
	config    Config
}

// New returns watches that have not started.
func New(config Config) *Watches {
	c := config.Catalog
	w := &Watches{config: config, Caches: &catalog.Caches{Catalog: c, Kinds: map[schema.GroupKind]*cache.Kind{}}}
	w.Caches.Sharded = !config.Selector.Empty()
	w.Monitor = cache.NewMonitor(config.Cluster, cache.MonitorConfig{Log: config.Log, Restored: w.wakeAll, Stalled: config.Stalled})
	w.Caches.Owners = cache.NewKind(config.Cluster, w.Monitor, cache.Spec{
		GVK: c.Owner.GVK, Empty: c.Owner.Empty, Namespaces: config.Namespaces, Whole: config.Selector, Slim: true,
		Changed: w.ownerChanged, StateChanged: func() {},
	})
	for _, k := range c.Kinds {
		spec := c.CacheSpec(k, config.Log)
		if w.Caches.Sharded && k.Is(catalog.Own) && !k.Is(catalog.Member) && spec.Stripped != nil {
			spec.InOtherShard = w.isInOtherShard
		}
		spec.Namespaces, spec.StateChanged = config.Namespaces, w.wakeAll
		spec.Changed = func(old, current client.Object) { w.objectChanged(k, spec.Indexes, old, current) }
		w.Caches.Kinds[k.GVK.GroupKind()] = cache.NewKind(config.Cluster, w.Monitor, spec)
	}
	return w
}

// isInOtherShard reports whether a child is marked, and for no owner that this replica serves.
func (w *Watches) isInOtherShard(child client.Object) bool {
	c := w.config.Catalog
	owners := ownership.ClaimedOwners(child, c.Controller, c.Owner.GVK.Kind)
	return len(owners) > 0 && child.GetAnnotations()[ownership.MarkKey] != "" &&
		!slices.ContainsFunc(owners, func(key client.ObjectKey) bool { return w.Caches.Owners.Peek(key) != nil })
}

// Start starts the watches, which end with ctx.
func (w *Watches) Start(ctx context.Context) {
	w.Caches.Start(ctx)
	w.Collector.start(ctx)
	w.wakeAll() // a shared watch may have listed already
}

// WaitForSync returns once every watch has listed or failed. It is an error only if the owners
// are forbidden or not installed. Any other failure may pass, and must not stop the manager's
// other controllers: it is logged, and reported on the owners that need the kind.
func (w *Watches) WaitForSync(ctx context.Context) error {
	for _, k := range w.Caches.Eager() {
		if k.Wait(ctx) != nil && errors.Is(ctx.Err(), context.Canceled) {
			return nil
		}
	}
	if err := w.Caches.Owners.Err(); apierrors.IsForbidden(err) || meta.IsNoMatchError(err) {
		return fault.Within(fmt.Sprintf("definition %q", w.config.Catalog.Controller), err)
	}
	return nil
}

func (w *Watches) ownerChanged(old, current client.Object) {
	w.config.OwnerChanged(old, current)
	key := client.ObjectKeyFromObject(cmp.Or(current, old))
	w.Collector.ownerChanged(key)
	w.config.Hub.Wake(key)
}

func (w *Watches) objectChanged(k *catalog.Kind, indexes map[string]cache.IndexFunc, old, current client.Object) {
	c, kind := w.config.Catalog, k.GVK.GroupKind()
	if k.Hides(w.config.Log, old, current) {
		return
	}
	w.Collector.childChanged(k, current)
	var readers, parents []client.ObjectKey
	for _, obj := range [...]client.Object{old, current} {
		if obj == nil {
			continue
		}
		readers = append(readers, w.config.Hub.Readers(kind, obj, indexKeys(indexes, obj), obj == current)...)
		if k.Is(catalog.Owned) {
			parents = append(parents, ownership.ClaimedOwners(obj, c.Controller, c.Owner.GVK.Kind)...)
		}
		for _, trigger := range k.Triggers {
			readers = append(readers, catalog.Callback(w.config.Log, "trigger", obj, trigger)...)
		}
	}
	w.wakeOldestFirst(slices.DeleteFunc(append(readers, parents...), func(key client.ObjectKey) bool {
		return slices.Contains(parents, key) && w.config.Hurry(key)
	}))
}

// indexKeys returns the keys under which a pass may have listed obj.
func indexKeys(indexes map[string]cache.IndexFunc, obj client.Object) (keys []wake.IndexKey) {
	for index, values := range indexes {
		if index != catalog.OwnerIndex {
			for _, value := range values(obj) {
				keys = append(keys, wake.IndexKey{Index: index, Value: value})
			}
		}
	}
	return keys
}

func (w *Watches) wakeAll() { w.wakeOldestFirst(w.Caches.Owners.Keys("", "")) }

// wakeOldestFirst gives the owners that have waited longest the first go at what has turned up.
func (w *Watches) wakeOldestFirst(keys []client.ObjectKey) {
	var owners []client.Object
	for _, key := range keys {
		if owner := w.Caches.Owners.Peek(key); owner != nil {
			owners = append(owners, owner)
		}
	}
	slices.SortFunc(owners, cache.OlderFirst)
	owners = slices.Compact(owners)
	enqueue := w.config.Hub.Wake
	if len(owners) > 1 {
		enqueue = w.config.Hub.WakeInTurn
	}
	for _, owner := range owners {
		enqueue(client.ObjectKeyFromObject(owner))
	}
}
