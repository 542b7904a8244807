package lifecycle_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
)

type balancer interface {
	Add(pod *corev1.Pod) error
	Drain(pod *corev1.Pod) error
}

func route(ctx context.Context, c client.Client, lb balancer, pod *corev1.Pod) error {
	const finalizer = lifecycle.ProtectionPrefix + "balancer"
	if !lifecycle.Routable(pod) {
		if err := lb.Drain(pod); err != nil || !controllerutil.RemoveFinalizer(pod, finalizer) {
			return err
		}
		return c.Update(ctx, pod)
	}
	if controllerutil.AddFinalizer(pod, finalizer) {
		if err := c.Update(ctx, pod); err != nil { // a conflict, if its drain has begun
			return err
		}
	}
	return lb.Add(pod)
}

// A traffic controller calls route for each change to a pod.
func ExampleRoutable() {
	pod := &corev1.Pod{}
	fmt.Println(lifecycle.Routable(pod), route(context.Background(), nil, printer{}, pod))
	// Output:
	// drained
	// false <nil>
}

type printer struct{}

func (printer) Add(*corev1.Pod) error   { _, err := fmt.Println("added"); return err }
func (printer) Drain(*corev1.Pod) error { _, err := fmt.Println("drained"); return err }

const requested = "example.com/compact"

type compaction struct{}

func (compaction) ID() string                  { return "compactor" }
func (compaction) Type() string                { return "compact" }
func (compaction) AllowsMultiple() bool        { return false }
func (compaction) WhenBegin(*corev1.Pod) error { return nil }

func (compaction) WhenFinish(pod *corev1.Pod) error {
	delete(pod.Labels, requested)
	return nil
}

// step is called for each change to a pod that has asked for a compaction. Its caller writes the pod.
func step(pod *corev1.Pod) error {
	if _, permitted := lifecycle.Permitted(compaction{}, pod); !permitted {
		return lifecycle.Begin(compaction{}, pod)
	}
	fmt.Println("compacting")
	return lifecycle.Finish(compaction{}, pod)
}

func ExampleAdapter() {
	pod := &corev1.Pod{}
	pod.Labels = map[string]string{requested: "true"}
	fmt.Println(step(pod), pod.Labels)

	pod.Labels[lifecycle.OperateKey] = "1" // the set, once it has drained the pod
	fmt.Println(step(pod), pod.Labels)
	// Output:
	// <nil> map[example.com/compact:true formation/operating.compactor:compact]
	// compacting
	// <nil> map[formation/operate:1]
}
