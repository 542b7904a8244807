package formationtest

import (
	"context"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	kubeletWorkers = 8
	byNode         = "node"
)

// A Kubelet stands in for the kubelets of all nodes. Get it from [Cluster.Kubelet]. It runs
// no containers, but writes the status of each pod that is bound to an existing node. Unless
// a script says otherwise, a pod is Running and Ready at once, a pod with the restart policy
// Never or OnFailure succeeds at once, and a deleted pod is removed at once.
//
// It runs init containers in order, honors sidecars and readiness gates, and restarts a
// container whose image changes. It runs no probes and mounts no volumes, so a missing
// ConfigMap or Secret does not hold a pod back.
//
// It works in the background: after a change to a pod or a script, wait for the effect with
// [Eventually]. Its methods are safe for concurrent use.
type Kubelet struct {
	core        corev1client.CoreV1Interface
	pods, nodes cache.SharedIndexInformer
	queue       workqueue.TypedRateLimitingInterface[string]
	scripts     rules[script]

	// power is held for reading during a pod's whole sync, so that no write of a
	// live node lands after KillNode has returned.
	power sync.RWMutex
	dead  map[string]bool

	mu        sync.Mutex
	memories  map[string]*podMemory
	addresses uint16
}

func newKubelet(core corev1client.CoreV1Interface) (*Kubelet, error) {
	k := &Kubelet{
		core:  core,
		nodes: newInformer(core, "nodes", &corev1.Node{}, nil),
		pods: newInformer(core, "pods", &corev1.Pod{}, cache.Indexers{byNode: func(item any) ([]string, error) {
			if pod, ok := item.(*corev1.Pod); ok {
				return []string{pod.Spec.NodeName}, nil
			}
			return nil, nil
		}}),
		dead:     map[string]bool{},
		memories: map[string]*podMemory{},
	}
	if err := onChange(k.pods, func(pod *corev1.Pod) { k.queue.Add(cache.MetaObjectToName(pod).String()) }); err != nil {
		return nil, err
	}
	// A pod can be seen before its node is.
	if err := onChange(k.nodes, func(node *corev1.Node) { k.enqueueNode(node.Name) }); err != nil {
		return nil, err
	}
	k.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, time.Second))
	return k, nil
}

func (k *Kubelet) run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { k.pods.RunWithContext(ctx) })
	running.Go(func() { k.nodes.RunWithContext(ctx) })
	for range kubeletWorkers {
		running.Go(func() { k.work(ctx) })
	}
	<-ctx.Done()
	k.queue.ShutDown()
	running.Wait()
}

func (k *Kubelet) work(ctx context.Context) {
	for {
		key, shutDown := k.queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		// After a conflict or a deletion, the watch brings the pod back.
		if err := k.sync(ctx, key); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			k.queue.AddRateLimited(key)
		} else {
			k.queue.Forget(key)
		}
		k.queue.Done(key)
	}
}

func (k *Kubelet) enqueue(keys []string) {
	for _, key := range keys {
		k.queue.Add(key)
	}
}

func (k *Kubelet) enqueueNode(name string) {
	keys, _ := k.pods.GetIndexer().IndexKeys(byNode, name) // fails only for an unknown index
	k.enqueue(keys)
}

func (k *Kubelet) sync(ctx context.Context, key string) error {
	item, _, _ := k.pods.GetStore().GetByKey(key)
	pod, ok := item.(*corev1.Pod)
	if !ok {
		k.forget(key)
		return nil
	}
	if _, exists, _ := k.nodes.GetStore().GetByKey(pod.Spec.NodeName); !exists {
		return nil
	}
	role := k.roleOf(pod)
	k.power.RLock()
	defer k.power.RUnlock()
	if k.dead[pod.Spec.NodeName] {
		return nil
	}

	step := podStep{pod: pod, role: role, memory: k.memoryOf(key, pod), now: time.Now()}
	status, remove := step.next()
	if step.wake > 0 {
		k.queue.AddAfter(key, step.wake)
	}
	pods := k.core.Pods(pod.Namespace)
	if !equality.Semantic.DeepEqual(status, &pod.Status) {
		updated := *pod
		updated.Status = *status
		updated.ManagedFields = nil // the server keeps its own
		if _, err := pods.UpdateStatus(ctx, &updated, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	if !remove {
		return nil
	}
	// The UID keeps a stale cache from deleting a successor of the same name.
	return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
}

// memoryOf returns what is remembered of a pod. The queue gives a key to one
// worker at a time, so the result needs no lock.
func (k *Kubelet) memoryOf(key string, pod *corev1.Pod) *podMemory {
	k.mu.Lock()
	defer k.mu.Unlock()
	memory := k.memories[key]
	if memory == nil || memory.uid != pod.UID {
		k.addresses++
		// 198.18.0.0/16 is reserved for tests, so it names no real host.
		ip := netip.AddrFrom4([4]byte{198, 18, byte(k.addresses >> 8), byte(k.addresses)})
		memory = &podMemory{uid: pod.UID, ip: ip.String(), containers: map[string]*containerMemory{}}
		k.memories[key] = memory
	}
	return memory
}

func (k *Kubelet) forget(key string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.memories, key)
}
