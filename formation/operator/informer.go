package operator

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/formation/internal/cache"
)

// newInformer makes the informers of the manager's cache, which hand-written reconcilers use.
// A plain one resumes its watch after a restore of etcd, and then stays in the future.
func newInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	c := &checkedSource{source: toolscache.ToListerWatcherWithContext(source)}
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: c.list, WatchFuncWithContext: c.watch}, example, resync, indexers)
}

// A checkedSource has its informer list again if the API server may have been restored.
type checkedSource struct {
	source toolscache.ListerWatcherWithContext
	// watchEnds is when the server will end the last watch in good order. It is nil after a list.
	watchEnds atomic.Pointer[time.Time]
}

func (c *checkedSource) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	c.watchEnds.Store(nil)
	return c.source.ListWithContext(ctx, options)
}

func (c *checkedSource) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	sent, ends := time.Now(), c.watchEnds.Load()
	resumes, cutShort := !ptr.Deref(options.SendInitialEvents, false), ends != nil && sent.Before(*ends)
	if resumes && cutShort && !c.hasReached(ctx, options.ResourceVersion) {
		return nil, apierrors.NewResourceExpired("the API server may have been restored")
	}
	events, err := c.source.WatchWithContext(ctx, options)
	if resumes && utilnet.IsConnectionRefused(err) {
		return nil, apierrors.NewResourceExpired("the API server is away, and may come back restored")
	}
	if err == nil {
		c.watchEnds.Store(new(cache.WatchEnd(sent, options)))
	}
	return events, err
}

// hasReached reports whether the server answers, and is at the version or past it.
func (c *checkedSource) hasReached(ctx context.Context, version string) bool {
	page, err := c.source.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return false
	}
	list, err := meta.ListAccessor(page)
	return err == nil && !cache.Newer(version, list.GetResourceVersion())
}
