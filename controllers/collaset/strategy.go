package collaset

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

// podSet has a slot for each ID that stays.
func (c *collaSet) podSet() formation.Resource {
	slots := make([]formation.Slot, 0, len(c.instances))
	for _, in := range c.instances {
		if !in.leaving() {
			c.load(in.next()) // Build runs in parallel, and must find them read
			slots = append(slots, formation.Slot{Key: in.key, Revision: in.next().String(), Pinned: in.change.how == notAtAll, Hold: in.hold})
		}
	}
	return formation.Set[*corev1.Pod]{
		Name: workload.PodSet, Slots: slots, Strategy: c, MinReady: seconds(c.Spec.MinReadySeconds), Release: true,
		Identify: c.identify,
		Build:    func(slot formation.Slot) (*corev1.Pod, error) { return c.newPod(c.instanceOf(slot)) },
		Needs: func(slot formation.Slot) (missing []client.Object, _ error) {
			// An update may yet be undone, so a pod that is still there gets no new claim.
			if in := c.instanceOf(slot); in.pod == nil {
				for _, claim := range in.claims {
					missing = append(missing, when(c.claims.byName[claim.Name] == nil, []client.Object{claim})...)
				}
			}
			return missing, nil
		},
		Update: func(_ formation.Slot, pod *corev1.Pod) error {
			next := c.members[pod.Name].next.DeepCopy()
			pod.Labels, pod.Annotations, pod.Spec, pod.Status = next.Labels, next.Annotations, next.Spec, next.Status
			return nil
		},
	}.ToResource()
}

// instanceOf returns nil for the slot of a pod that has no ID of its own.
func (c *collaSet) instanceOf(slot formation.Slot) *instance {
	id, err := strconv.ParseInt(slot.Key, 10, 32)
	return when(err == nil, c.byID[int32(id)])
}

// identify is also asked about a pod as a write has left it.
func (c *collaSet) identify(pod *corev1.Pod) (formation.Instance, bool) {
	instance, m := assess(pod), c.members[pod.Name]
	id, _ := idOf(pod)
	instance.Key, instance.Revision = strconv.Itoa(int(id)), versionOf(pod).String()
	// The label is what others go by, so the next pod is not drained before this one has it.
	instance.Updating = !has(pod, lifecycle.AvailableKey) && c.available(pod)
	switch {
	case m == nil || m.UID != pod.UID:
	case m.in == nil:
		instance.Key = "pod " + pod.Name
		fallthrough
	default:
		instance.InPlace = m.in != nil && (m.in.change.how == inPlace || m.in.change.how == byRelabelling)
		instance.Stale = m.step == mend || m.step == queue
	}
	return instance, c.selects(pod)
}

// Decide takes each pod's step, fills the IDs that have no pod, and lets the budget choose whom to drain.
func (c *collaSet) Decide(slots []formation.Slot) (d formation.Decision) {
	var returning, fresh []formation.Slot
	underway := false // an ID that has had a pod is waiting for its next
	for _, slot := range slots {
		for _, pod := range slot.Instances {
			switch c.members[pod.Name].step {
			case mend, apply:
				d.Update = append(d.Update, pod)
			case destroy:
				d.Delete = append(d.Delete, pod)
			}
		}
		if slot.Surplus {
			continue
		}
		switch in := c.instanceOf(slot); {
		case in.New:
			fresh = append(fresh, slot)
		case c.vacant(slot):
			returning = append(returning, slot)
			fallthrough
		default:
			underway = underway || in.pod == nil
		}
	}
	// Under a quota, a new ID must not take the room that an old one's pod has just left.
	fresh = slices.DeleteFunc(fresh, func(slot formation.Slot) bool { return underway && slot.Refusals > 0 })
	for _, slot := range slices.Concat(returning, fresh) {
		d.Create = append(d.Create, slot.Key)
	}
	d.Update = append(d.Update, c.budgetOf(slots).admit()...)
	return d
}

// vacant is true once nothing of the ID runs any more, and the name is free.
func (c *collaSet) vacant(slot formation.Slot) bool {
	return !slices.ContainsFunc(slot.Instances, func(pod formation.Instance) bool {
		return !pod.Terminating || !workload.Ended(c.members[pod.Name].Pod) || c.Spec.NamingStrategy.PodNamingSuffixPolicy == v1alpha1.NamingPersistentSequence
	})
}
