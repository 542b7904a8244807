package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/internal/kinds"
)

const (
	// OwnerIndex finds an object by the key of each owner that it claims to have, as a string.
	OwnerIndex = "formation/owner"
	// UnownedIndex finds an object that has no controller by its namespace, and by "".
	UnownedIndex = "formation/unowned"
)

// Caches has a cache for the owners, and one for each declared kind.
type Caches struct {
	Catalog *Catalog
	Owners  *cache.Kind
	Kinds   map[schema.GroupKind]*cache.Kind
	// Sharded is set if other replicas serve some of the owners. Only the metadata of their children is kept.
	Sharded bool

	running atomic.Pointer[context.Context] // what the watches end with
}

// For returns the cache of a kind that is declared for one of the uses. If it is not, the error
// names the field of the Definition that should list it.
func (c *Caches) For(gvk schema.GroupVersionKind, uses Use, field string) (*cache.Kind, error) {
	k := c.Catalog.Find(gvk.GroupKind())
	if !k.Is(uses) {
		var names []string
		for _, other := range c.Catalog.Kinds {
			if other.Is(uses) {
				names = append(names, other.GVK.Kind)
			}
		}
		return nil, fmt.Errorf("the kind %s is not declared: add it to the Definition's %s (declared: %s)",
			gvk.GroupKind(), field, cmp.Or(strings.Join(names, ", "), "none"))
	}
	if k.GVK != gvk {
		return nil, fmt.Errorf("the kind %s is declared in version %s, not %s", gvk.GroupKind(), k.GVK.Version, gvk.Version)
	}
	return c.Kinds[gvk.GroupKind()], nil
}

// CheckType reports an obj that is not of the Go type in which k caches its kind.
func CheckType(k *cache.Kind, obj client.Object) error {
	if !object.SameType(k.Empty, obj) {
		return fmt.Errorf("%w: the kind is declared as %T, not %T", fault.ErrWrongType, k.Empty, obj)
	}
	return nil
}

// lazy reports whether a kind is watched only once it is read. The owners have a cache of
// their own, so a Definition that only edits its owner needs no second one.
func (c *Catalog) lazy(k *Kind) bool {
	onlyEditsOwner := k.GVK == c.Owner.GVK && k.uses&^(Edit|EditStatus|Discard) == 0 && len(k.indexes) == 0
	return k.uses == Consult || onlyEditsOwner
}

// Eager returns the caches that start with the controller.
func (c *Caches) Eager() []*cache.Kind {
	eager := []*cache.Kind{c.Owners}
	for _, k := range c.Catalog.Kinds {
		if !c.Catalog.lazy(k) {
			eager = append(eager, c.Kinds[k.GVK.GroupKind()])
		}
	}
	return eager
}

// Start starts the eager caches. They end with ctx, and so do those that start later.
func (c *Caches) Start(ctx context.Context) {
	c.running.Store(&ctx)
	start := func() {
		for _, k := range c.Eager() {
			k.Start(ctx)
		}
	}
	if !c.Sharded {
		start()
		return
	}
	c.Owners.Start(ctx)
	go func() { // a child that was listed before its owner would have to be read again
		_ = c.Owners.Wait(ctx) // the watches end with ctx too
		start()
	}()
}

// Fill comes before a pass. It reads the owner's children that were cached while the owner was in another shard, or did not exist.
func (c *Caches) Fill(ctx context.Context, owner client.ObjectKey) error {
	if !c.Sharded {
		return nil
	}
	for _, k := range c.Kinds {
		if err := k.Fill(ctx, OwnerIndex, owner.String()); err != nil {
			return fault.Within("reading its "+k.GVK.Kind+" children", err)
		}
	}
	return nil
}

// Need comes before a read. If the kind is watched only once it is read, Need starts the watch
// and waits for its first list.
func (c *Caches) Need(ctx context.Context, kind schema.GroupKind) error {
	if k := c.Catalog.Find(kind); k == nil || !c.Catalog.lazy(k) {
		return nil
	}
	if running := c.running.Load(); running != nil {
		c.Kinds[kind].Start(*running)
	}
	return c.Kinds[kind].Wait(ctx)
}

// Labelled selects the objects that have the controller's label, or with NotEquals all others.
func (c *Catalog) Labelled(operator selection.Operator) labels.Selector {
	requirement, _ := labels.NewRequirement(ownership.ManagedByLabel, operator, []string{c.Controller}) // the name is checked
	return labels.NewSelector().Add(*requirement)
}

// CacheSpec says how a kind is cached. An owned kind has two watches: our children whole, and
// everything else as metadata. Between them they show every object, so a child that loses its
// label or a stranger that frees a name is not missed. Log gets the failures of authors' callbacks.
func (c *Catalog) CacheSpec(k *Kind, log logr.Logger) cache.Spec {
	spec := cache.Spec{
		GVK: k.GVK, Empty: k.Empty, Slim: !k.Is(Own),
		Annotations: []string{ownership.MarkKey, ownership.UpdateKey, ownership.AdoptKey},
		Indexes:     c.indexes(k, log),
		Orders:      map[string]cache.OrderFunc{},
	}
	for _, index := range k.indexes {
		if index.Order != nil {
			spec.Orders[index.Name] = func(a, b client.Object) int {
				return Callback(log, "order of index "+index.Name, a, func(a client.Object) int { return index.Order(a, b) })
			}
		}
	}
	if k.keep != nil {
		spec.Project = func(obj client.Object) client.Object {
			kept := k.project(log, obj)
			kept.SetResourceVersion(obj.GetResourceVersion())
			return kept
		}
	}
	consultedClasses := k.Is(Consult) && k.GVK.GroupKind() == kinds.StorageClass
	switch {
	case len(k.indexes) > 0 || k.Unlabelled || k.Is(Whole) || consultedClasses:
		spec.Whole = labels.Everything()
	case k.Is(Own | Member):
		spec.Whole, spec.Stripped = c.Labelled(selection.Equals), c.Labelled(selection.NotEquals)
	default:
		spec.Stripped = labels.Everything()
	}
	return spec
}

func (c *Catalog) indexes(k *Kind, log logr.Logger) map[string]cache.IndexFunc {
	indexes := map[string]cache.IndexFunc{}
	if k.Is(Owned) {
		indexes[OwnerIndex] = func(obj client.Object) (keys []string) {
			for _, key := range ownership.ClaimedOwners(obj, c.Controller, c.Owner.GVK.Kind) {
				keys = append(keys, key.String())
			}
			return keys
		}
	}
	if k.Is(Member) {
		indexes[UnownedIndex] = func(obj client.Object) []string {
			if metav1.GetControllerOfNoCopy(obj) != nil {
				return nil
			}
			return []string{obj.GetNamespace(), ""}
		}
	}
	for _, index := range k.indexes {
		indexes[index.Name] = func(obj client.Object) []string {
			if cache.DecodeErr(obj) != nil {
				return []string{cache.AnyValue} // Keys may need any field
			}
			return Callback(log, "index "+index.Name, obj, index.Keys)
		}
	}
	return indexes
}

// Callback calls an author's function on a watch's goroutine, where a panic would end the
// process. It logs a panic, and then returns the zero value.
func Callback[R any](log logr.Logger, name string, obj client.Object, f func(client.Object) R) R {
	result, err := fault.Try(func() (R, error) { return f(obj), nil })
	if err != nil {
		log.Error(errors.New(redact.From(obj, err.Error())), "Callback failed", "callback", name, "object", client.ObjectKeyFromObject(obj))
	}
	return result
}

// project returns a new object with no version. If the author's Keep fails, nothing is dropped.
func (k *Kind) project(log logr.Logger, obj client.Object) (kept client.Object) {
	err := fault.Guard(func() error {
		kept = k.keep(obj)
		if object.IsNil(kept) || !object.SameType(kept, obj) {
			return fmt.Errorf("%w: it returned a %T", fault.ErrWrongType, kept)
		}
		return nil
	})
	if err != nil {
		log.Error(err, "Callback failed", "callback", "projection of "+k.GVK.Kind, "object", client.ObjectKeyFromObject(obj))
	}
	if err != nil || kept == obj {
		kept = cache.Copy(obj)
	}
	kept.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	kept.SetName(obj.GetName())
	kept.SetNamespace(obj.GetNamespace())
	kept.SetUID(obj.GetUID())
	kept.SetResourceVersion("")
	return kept
}

// Hides reports whether a change is to none of the fields that the kind's projection keeps.
func (k *Kind) Hides(log logr.Logger, old, current client.Object) bool {
	return k.keep != nil && old != nil && current != nil && cache.DecodeErr(old) == nil && cache.DecodeErr(current) == nil &&
		equality.Semantic.DeepEqual(k.project(log, old), k.project(log, current))
}
