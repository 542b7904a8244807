package formation

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A collector stands in for the garbage collector, for children that neither a reference nor
// a finalizer ties to their owner. They arise under BuildWhileDeleting, since an owner that is
// being deleted takes no new finalizer. It has its own queue, because no pass runs without an owner.
type collector struct {
	*engine
	kinds []schema.GroupKind
	queue workqueue.TypedRateLimitingInterface[identity]
}

// newCollector returns nil if the Definition can have no such child. Nil ignores all news.
func (e *engine) newCollector(ctx context.Context) *collector {
	if !e.outlasts || !e.uses(useOwn|useRetire) {
		return nil
	}
	c := &collector{
		engine: e,
		queue:  workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[identity](firstBackOff, lastBackOff)),
	}
	context.AfterFunc(ctx, c.queue.ShutDown)
	for _, d := range e.declared {
		if d.is(useOwn | useRetire) {
			c.kinds = append(c.kinds, d.gvk.GroupKind())
		}
	}
	return c
}

// work collects until ctx ends.
func (c *collector) work(ctx context.Context) {
	// Until the owners are listed, every child looks forsaken.
	for _, k := range c.eagerCaches() {
		_ = k.Wait(ctx) // it fails only with ctx, which ends the queue
	}
	c.lookAt("", "") // a shared watch may have listed before the start
	for {
		id, ended := c.queue.Get()
		if ended {
			return
		}
		done, err := c.collect(ctx, id)
		if err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			c.log.Error(err, "Cannot remove a child whose owner is gone", "child", id.String())
		}
		if done {
			c.queue.Forget(id)
		} else {
			c.queue.AddRateLimited(id)
		}
		c.queue.Done(id)
	}
}

// ownerChanged takes every change: a relist may show a successor of the same name as a mere update.
func (c *collector) ownerChanged(key client.ObjectKey) {
	if c != nil {
		c.lookAt(ownerIndex, key.Namespace+"/"+key.Name)
	}
}

func (c *collector) lookAt(index, value string) {
	for _, kind := range c.kinds {
		for _, obj := range c.caches[kind].Objects(index, value) {
			c.childChanged(kind, obj)
		}
	}
}

// childChanged also catches a child whose creation was still on its way when the owner went.
func (c *collector) childChanged(kind schema.GroupKind, obj client.Object) {
	if c == nil || obj == nil || !slices.Contains(c.kinds, kind) {
		return
	}
	id := identity{kind, client.ObjectKeyFromObject(obj)}
	if _, ok := c.forsaken(id, obj); ok {
		c.queue.Add(id)
	}
}

// forsaken reports whether obj is ours to collect, as far as the cache can tell.
func (c *collector) forsaken(id identity, obj client.Object) (mark, bool) {
	if obj == nil || obj.GetDeletionTimestamp() != nil {
		return mark{}, false
	}
	m, marked := markOf(id, obj)
	if !marked || m.Controller != c.name || m.Lifetime != byCollector {
		return mark{}, false
	}
	key := m.ownerKey()
	if m.Owner != (identity{c.owner.gvk.GroupKind(), key}).ref() || c.owners.Outside(key.Namespace) {
		return mark{}, false
	}
	owner := c.owners.Peek(key)
	return m, owner == nil || owner.GetUID() != m.UID
}

func (c *collector) collect(ctx context.Context, id identity) (done bool, err error) {
	child := c.caches[id.kind].Peek(id.key)
	m, ok := c.forsaken(id, child)
	if !ok {
		return true, nil
	}
	// The cache may be behind. It also shows no owner outside its selector, nor that one's going.
	owner := &metav1.PartialObjectMetadata{}
	owner.SetGroupVersionKind(c.owner.gvk)
	if err := c.reader.Get(ctx, m.ownerKey(), owner); client.IgnoreNotFound(err) != nil || owner.UID == m.UID {
		return false, err
	}
	err = client.IgnoreNotFound(c.deleteExactly(ctx, c.caches[id.kind], child, metav1.DeletePropagationBackground))
	return err == nil, err
}
