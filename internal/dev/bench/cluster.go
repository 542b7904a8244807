package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/formation-sdk/formation/internal/controlplane"
)

const (
	namespace = metav1.NamespaceDefault
	workers   = 16
	// kubeletWrite is the one request of the stand-in for scheduler and kubelet.
	kubeletWrite = "PUT pods/status"
)

// A cluster is etcd and an API server, where pods turn ready at once. With no scheduler
// and no other controller, the time that is measured is the contender's and the server's.
type cluster struct {
	*kubernetes.Clientset
	config *rest.Config
	ctx    context.Context
	// byHand is true if there is no controller, and a scenario makes its writes itself.
	byHand bool
	ready  sync.Map // of chan struct{}, by a pod's name and image
	lag    lag
	fleet  *fleet
	// elapsed is set by a scenario that times only a part of its work.
	elapsed time.Duration
	// volumes are those that were last created.
	volumes []*corev1.PersistentVolume
}

func newCluster(ctx context.Context, plane *controlplane.Plane, byHand bool) (*cluster, error) {
	config := plane.Config()
	config.ContentType, config.WarningHandlerWithContext = runtime.ContentTypeProtobuf, rest.NoWarnings{}
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &cluster{Clientset: clients, config: plane.Config(), ctx: ctx, byHand: byHand}
	if _, err := c.CoreV1().ServiceAccounts(namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("default")}, create); err != nil {
		return nil, err
	}
	return c, c.startKubelet(ctx)
}

var (
	create = metav1.CreateOptions{}
	update = metav1.UpdateOptions{}
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, Namespace: namespace} }

func (c *cluster) startKubelet(ctx context.Context) error {
	fresh := make(chan *corev1.Pod, 100_000)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source(c.CoreV1().RESTClient(), "pods", namespace), ObjectType: &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(obj any) { fresh <- obj.(*corev1.Pod) },
			UpdateFunc: func(_, obj any) { // a watch that was dropped shows a pod's successor as an update
				if pod := obj.(*corev1.Pod); pod.Status.Phase == corev1.PodPending {
					fresh <- pod
				}
			},
		},
	})
	go informer.RunWithContext(ctx)
	for range workers {
		go func() {
			for {
				select {
				case <-ctx.Done():
					return
				case pod := <-fresh:
					c.run(ctx, pod.DeepCopy())
				}
			}
		}()
	}
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return context.Cause(ctx)
	}
	return nil
}

// run makes a pod ready. If that fails, the pod has changed or gone, and the watch says so.
func (c *cluster) run(ctx context.Context, pod *corev1.Pod) {
	pod.ManagedFields, pod.Status.Phase = nil, corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	if _, err := c.CoreV1().Pods(namespace).UpdateStatus(ctx, pod, update); err != nil {
		return
	}
	if c.lag.podIsReady(); c.byHand {
		c.readiness(pod) <- struct{}{}
	}
}

func (c *cluster) readiness(pod *corev1.Pod) chan struct{} {
	ready, _ := c.ready.LoadOrStore(pod.Name+pod.Spec.Containers[0].Image, make(chan struct{}, 1))
	return ready.(chan struct{})
}

func (c *cluster) awaitPod(pod *corev1.Pod) error {
	select {
	case <-c.readiness(pod):
		return nil
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
}

func source(client rest.Interface, resource, namespace string) *cache.ListWatch {
	return cache.NewFilteredListWatchFromClient(client, resource, namespace, func(*metav1.ListOptions) {})
}

// awaiting does something, and returns when n objects of a kind have met a condition.
func awaiting[T interface {
	runtime.Object
	metav1.Object
}](c *cluster, from *cache.ListWatch, kind T, n int, met func(T) bool, do func() error) error {
	group, ctx := errgroup.WithContext(c.ctx)
	group.Go(do)
	group.Go(func() error {
		done := map[string]bool{}
		_, err := watchtools.UntilWithSync(ctx, from, kind, nil, func(event watch.Event) (bool, error) {
			if obj := event.Object.(T); met(obj) {
				done[obj.GetName()] = true
			}
			return len(done) >= n, nil
		})
		return err
	})
	return group.Wait()
}

// parallel calls do with 0 to n-1, on so many workers.
func parallel(n, workers int, do func(i int) error) error {
	var (
		group errgroup.Group
		next  atomic.Int64
	)
	for range workers {
		group.Go(func() error {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				if err := do(i - 1); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *cluster) pause(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
}

func errOf[T any](_ T, err error) error { return err }

// then calls the steps in order, up to the first that fails.
func then(steps ...func(*cluster) error) func(*cluster) error {
	return func(c *cluster) error {
		for _, step := range steps {
			if err := step(c); err != nil {
				return err
			}
		}
		return nil
	}
}
