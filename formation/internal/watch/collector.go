package watch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/write"
)

// A Collector stands in for the garbage collector, for children that neither a reference nor
// a finalizer ties to their owner. They arise under BuildWhileDeleting, since an owner that is
// being deleted takes no new finalizer. It has its own queue, because no pass runs without an
// owner. A nil Collector does nothing.
type Collector struct {
	Caches *catalog.Caches
	API    client.Reader
	Write  write.Client
	Log    logr.Logger

	started atomic.Bool // a shared watch may send events before that
	queue   workqueue.TypedRateLimitingInterface[object.ID]
}

func (c *Collector) start(ctx context.Context) {
	if c == nil {
		return
	}
	c.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[object.ID](pace.FirstBackOff, pace.LastBackOff))
	c.started.Store(true)
	context.AfterFunc(ctx, c.queue.ShutDown)
	go c.work(ctx)
}

func (c *Collector) work(ctx context.Context) {
	// Until the owners are listed, every child looks as if its owner were gone.
	for _, k := range c.Caches.Eager() {
		_ = k.Wait(ctx) // it fails only with ctx, which ends the queue
	}
	c.lookAt("", "")
	for {
		id, ended := c.queue.Get()
		if ended {
			return
		}
		done, err := c.collect(ctx, id)
		if err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			c.Log.Error(err, "Cannot remove a child whose owner is gone", "child", id.String())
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
func (c *Collector) ownerChanged(key client.ObjectKey) {
	if c != nil {
		c.lookAt(catalog.OwnerIndex, key.String())
	}
}

func (c *Collector) lookAt(index, value string) {
	for _, k := range c.Caches.Catalog.Kinds {
		if k.Is(catalog.Prunable) {
			for _, obj := range c.Caches.Kinds[k.GVK.GroupKind()].Objects(index, value) {
				c.childChanged(k, obj)
			}
		}
	}
}

// childChanged also catches a child whose creation was still on its way when the owner went.
func (c *Collector) childChanged(k *catalog.Kind, obj client.Object) {
	if c == nil || obj == nil || !k.Is(catalog.Prunable) || !c.started.Load() {
		return
	}
	if id := object.IDOf(k.GVK.GroupKind(), obj); c.hasLostOwner(id, obj) {
		c.queue.Add(id)
	}
}

// hasLostOwner reports whether obj is ours to collect, as far as the cache can tell.
func (c *Collector) hasLostOwner(id object.ID, obj client.Object) bool {
	if obj == nil || object.IsDeleting(obj) {
		return false
	}
	m := ownership.MarkOf(id, obj)
	owner := object.ID{Kind: c.Caches.Catalog.Owner.GVK.GroupKind(), Key: m.OwnerKey()}
	if m.Controller != c.Caches.Catalog.Controller || m.Lifetime != ownership.ByCollector || m.Owner != owner.Ref() || c.Caches.Owners.Outside(owner.Key.Namespace) {
		return false
	}
	cached := c.Caches.Owners.Peek(owner.Key)
	return cached == nil || cached.GetUID() != m.UID
}

func (c *Collector) collect(ctx context.Context, id object.ID) (done bool, err error) {
	k := c.Caches.Kinds[id.Kind]
	child := k.Peek(id.Key)
	if !c.hasLostOwner(id, child) {
		return true, nil
	}
	// The cache may be behind. It also shows no owner outside its selector, nor the deletion of one.
	m, owner := ownership.MarkOf(id, child), &metav1.PartialObjectMetadata{}
	owner.SetGroupVersionKind(c.Caches.Catalog.Owner.GVK)
	if err := c.API.Get(ctx, m.OwnerKey(), owner); client.IgnoreNotFound(err) != nil || owner.UID == m.UID {
		return false, err
	}
	err = client.IgnoreNotFound(c.Write.Delete(ctx, write.Delete{Kind: k, Object: child, Propagation: metav1.DeletePropagationBackground, At: time.Now()}))
	return err == nil, err
}
