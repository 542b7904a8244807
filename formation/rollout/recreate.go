package rollout

import (
	"slices"

	"github.com/formation-sdk/formation/formation"
)

// Recreate never lets two revisions run at once. It deletes every outdated member, and
// every surplus one at a revision that is not wanted, and creates nothing until they are gone.
type Recreate struct {
	// Then decides once no other is left. The default is Budgeted{}.
	Then formation.Strategy
}

// Decide implements formation.Strategy.
func (s Recreate) Decide(slots []formation.Slot) (d formation.Decision) {
	wanted := map[string]bool{}
	for _, slot := range slots {
		if !slot.Surplus {
			wanted[slot.Revision] = true
		}
	}
	for _, slot := range slices.Backward(slots) {
		for _, instance := range slot.Instances {
			if !slot.Outdated(instance) && (!slot.Surplus || len(wanted) == 0 || wanted[instance.Revision]) {
				continue
			}
			if d.Awaits = slot.Key; !instance.Terminating {
				d.Delete = append(d.Delete, instance)
			}
		}
	}
	switch {
	case d.Awaits != "":
		return d
	case s.Then == nil:
		return Budgeted{}.Decide(slots)
	}
	return s.Then.Decide(slots)
}
