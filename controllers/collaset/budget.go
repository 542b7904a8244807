package collaset

import (
	"slices"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/status"
)

// A budget is the slots as [rollout.Budgeted] is to see them: a pod that waits to be drained
// is outdated, whether it is for an update, a deletion or someone else's operation.
type budget struct {
	slots     []formation.Slot
	allowance int
	members   map[string]*member
}

// dueRevision is that of such a pod. The slots want none.
const dueRevision = "due"

func (c *collaSet) budgetOf(slots []formation.Slot) budget {
	b := budget{allowance: c.unavailable, members: c.members}
	for _, slot := range slots {
		switch in := c.instanceOf(slot); {
		case slot.Surplus || in.Replaces != nil:
		case in.New && slot.Refusals > 0: // a scale-out that is refused holds up no update
		default:
			b.allowance += when(in.Role == v1alpha1.InstanceSpare, 1)
			pods := slices.Clone(slot.Instances)
			for i := range pods {
				pods[i].Revision, pods[i].InPlace, pods[i].Stale = when(b.queued(pods[i]), dueRevision), false, false
			}
			b.slots = append(b.slots, formation.Slot{Key: slot.Key, Instances: pods})
		}
	}
	rank := make(map[*instance]int, len(c.order))
	for i, in := range c.order {
		rank[in] = i + 1
	}
	// Budgeted starts from the end.
	slices.SortStableFunc(b.slots, func(x, y formation.Slot) int { return rank[c.instanceOf(y)] - rank[c.instanceOf(x)] })
	return b
}

func (b budget) queued(pod formation.Instance) bool { return b.members[pod.Name].step == queue }

// admit returns the pods that may be drained now.
//
// A pod that waits for a traffic controller is not available, but other traffic may reach it.
// It is not free to drain. Nor may it wait for ever, as the update may be what it lacks.
func (b budget) admit() []formation.Instance {
	var unrouted []*formation.Instance
	for _, slot := range b.slots {
		for i := range slot.Instances {
			if pod := &slot.Instances[i]; b.queued(*pod) && pod.State != status.Ready && lifecycle.Routable(b.members[pod.Name].Pod) {
				pod.State, unrouted = status.Ready, append(unrouted, pod)
			}
		}
	}
	if admitted := b.spend(); len(admitted) > 0 || len(unrouted) == 0 {
		return admitted
	}
	for _, slot := range b.slots {
		for i := range slot.Instances {
			slot.Instances[i].Revision = ""
		}
	}
	for _, pod := range unrouted {
		pod.Revision, pod.Available = dueRevision, true
	}
	return b.spend()
}

func (b budget) spend() []formation.Instance {
	return slices.DeleteFunc(rollout.Budgeted{MaxUnavailable: b.allowance}.Decide(b.slots).Delete, func(pod formation.Instance) bool {
		return !b.queued(pod) || b.allowance == 0 && pod.Healthy()
	})
}
