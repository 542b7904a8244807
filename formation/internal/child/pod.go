package child

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/status"
)

// pod replaces a Pod that is meant to keep running, and has ended all the same. The kubelet
// restarts no container after an eviction or a node's shutdown.
type pod struct{ plain }

func hasEnded(c *child, live client.Object) bool {
	converted, err := object.As(&corev1.Pod{}, live)
	p, ok := converted.(*corev1.Pod)
	if err != nil || !ok || c.policy.OnChange != replace || p.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		return false
	}
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

func (pod) inspect(_ context.Context, c *child, o *observation) error {
	o.ended = o.live != nil && hasEnded(c, o.live)
	return nil
}

func (pod) settles(*child, *observation) bool { return false } // its status says whether it has ended

func (pod) judge(_ context.Context, c *child, live client.Object, h health.Health) health.Health {
	if hasEnded(c, live) {
		return health.Waiting(status.ReasonPodEnded, "it has ended, and so did the one before it, so it is replaced after a pause")
	}
	return h
}

// restarts counts a new image too, for which the kubelet restarts the container.
func (pod) restarts(_ *child, _ *observation, replaced bool, changes []managed.Change) int {
	if replaced || slices.ContainsFunc(changes, func(change managed.Change) bool { return change.Path[len(change.Path)-1].Name == "image" }) {
		return 1
	}
	return 0
}
