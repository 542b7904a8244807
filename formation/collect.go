package formation

import (
	"context"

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
func (e *engine) newCollector() *collector {
	if !e.outlasts || !e.uses(useOwn|useRetire) {
		return nil
	}
	c := &collector{
		engine: e,
		queue:  workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[identity](firstBackOff, lastBackOff)),
	}
	for _, d := range e.declared {
		if d.is(useOwn | useRetire) {
			c.kinds = append(c.kinds, d.gvk.GroupKind())
		}
	}
	return c
}

// work collects until ctx ends.
func (c *collector) work(ctx context.Context) {
	context.AfterFunc(ctx, c.queue.ShutDown)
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
		if err := c.collect(ctx, id); err != nil && ctx.Err() == nil {
			c.log.Error(err, "Cannot remove a child whose owner is gone", "child", id.String())
			c.queue.AddRateLimited(id)
		} else {
			c.queue.Forget(id)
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
	if c == nil || obj == nil {
		return
	}
	id := identity{kind, client.ObjectKeyFromObject(obj)}
	if _, ok := c.forsaken(id, obj); ok {
		c.queue.Add(id)
	}
}

// forsaken reports whether obj is ours to collect, as far as the cache can tell.
func (c *collector) forsaken(id identity, obj client.Object) (mark, bool) {
	if obj == nil || obj.GetDeletionTimestamp() != nil || obj.GetLabels()[managedByLabel] != c.name {
		return mark{}, false
	}
	m, marked := markOf(id, obj)
	if !marked || m.Controller != c.name || m.Lifetime != byCollector || c.owners.Outside(m.ownerKey().Namespace) {
		return mark{}, false
	}
	owner := c.owners.Peek(m.ownerKey())
	return m, owner == nil || owner.GetUID() != m.UID
}

func (c *collector) collect(ctx context.Context, id identity) error {
	child := c.caches[id.kind].Peek(id.key)
	m, ok := c.forsaken(id, child)
	if !ok {
		return nil
	}
	// The cache may be behind, and shows no owner outside its selector.
	owner := &metav1.PartialObjectMetadata{}
	owner.SetGroupVersionKind(c.owner.gvk)
	if err := c.reader.Get(ctx, m.ownerKey(), owner); client.IgnoreNotFound(err) != nil || owner.UID == m.UID {
		return err
	}
	return client.IgnoreNotFound(c.deleteExactly(ctx, c.caches[id.kind], child, metav1.DeletePropagationBackground))
}
