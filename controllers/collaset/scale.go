package collaset

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

// scale leaves as many replicas as the spec has, by marking victims or taking new IDs.
func (c *collaSet) scale() {
	counted := slices.Concat(c.withRole(v1alpha1.InstanceReplica), c.withRole(v1alpha1.InstanceScalingIn))
	excess := len(counted) - int(c.Spec.Replicas)
	if c.Spec.Paused && excess != 0 {
		c.formation.Await(formation.Waiting(status.ReasonPaused, "spec.paused keeps the set from scaling to %d", c.Spec.Replicas))
	}
	if excess > 0 {
		slices.SortFunc(counted, c.compareVictims)
	}
	for i, in := range counted {
		refused := i < excess && in.spared && !in.excluded
		if refused { // neither it nor another is deleted in its stead
			c.formation.Await(formation.Waiting("ExcludeNotAllowed", "the scale-in waits for Pod %s/%s, which cannot be excluded", c.Namespace, in.pod.Name))
		}
		in.Role = when(i < excess && !refused && (!c.Spec.Paused || departed(in)), v1alpha1.InstanceScalingIn)
	}
	if !c.Spec.Paused {
		c.scaleOut(-excess - c.incoming)
	}
}

func departed(in *instance) bool { return in.Role == v1alpha1.InstanceScalingIn && in.pod == nil }

// scaleOut gives the updated revision to the highest new IDs, as far as the partition has room.
func (c *collaSet) scaleOut(n int) {
	room := when(!c.byLabel(), int(c.Spec.Replicas)-c.partition())
	for _, in := range c.withRole(v1alpha1.InstanceReplica) {
		room -= when(in.Revision == c.updated || in.successor != nil && in.successor.Revision == c.updated, 1)
	}
	for left := n; left > 0; left-- {
		c.allocate(v1alpha1.InstanceReplica, version{revision: cmp.Or(when(left <= room, c.updated), c.current)})
	}
}

// first orders what has a property before what lacks it.
func first[T any](a, b T, property func(T) bool) int {
	return when(property(b), 1) - when(property(a), 1)
}

// compareVictims puts first the instance that a scale-in should take first.
func (c *collaSet) compareVictims(a, b *instance) int {
	if order := cmp.Or(
		first(a, b, departed),
		first(a, b, func(in *instance) bool { return in.pod != nil && c.named(in.pod, true) }),
		first(a, b, func(in *instance) bool { return in.spared }),
		first(a, b, (*instance).leaving),
		first(a, b, func(in *instance) bool { return in.pod == nil }),
		first(a, b, func(in *instance) bool { return in.New }),
	); order != 0 || a.pod == nil {
		return cmp.Or(order, byID(b, a))
	}
	return cmp.Or(comparePods(a.pod, b.pod), byID(b, a))
}

// named reports whether podToDelete means this very pod. A name is bound to a pod in the
// record, so that it is not obeyed again for a successor of the same name. Unbound is the
// answer for a name that the record does not have yet.
func (c *collaSet) named(pod *corev1.Pod, unbound bool) bool {
	uid, bound := c.stored.Deletions[pod.Name]
	return slices.Contains(c.Spec.ScaleStrategy.PodToDelete, pod.Name) && (bound && uid == pod.UID || !bound && unbound)
}

// comparePods puts first the pod whose loss costs less.
func comparePods(a, b *corev1.Pod) int {
	progress := func(pod *corev1.Pod) int {
		return slices.Index([]corev1.PodPhase{corev1.PodUnknown, corev1.PodRunning}, pod.Status.Phase)
	}
	newest := func(pod *corev1.Pod) bool { return pod.CreationTimestamp.IsZero() }
	return cmp.Or(
		first(a, b, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }),
		progress(a)-progress(b),
		compareReadiness(a, b),
		cmp.Compare(restarts(b), restarts(a)),
		first(a, b, newest),
		b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
	)
}

// compareReadiness puts first a pod that is not ready, and then the one that has been so for less long.
func compareReadiness(a, b *corev1.Pod) int {
	x, y := resources.PodInstance(a, "", ""), resources.PodInstance(b, "", "")
	if x.State != status.Ready || y.State != status.Ready {
		return when(x.State == status.Ready, 1) - when(y.State == status.Ready, 1)
	}
	return cmp.Or(when(y.Since.IsZero(), 1)-when(x.Since.IsZero(), 1), y.Since.Compare(x.Since))
}

func restarts(pod *corev1.Pod) (most int32) {
	for i := range pod.Status.ContainerStatuses {
		most = max(most, pod.Status.ContainerStatuses[i].RestartCount)
	}
	return most
}
