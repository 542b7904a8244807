package rollout

import (
	"slices"

	"github.com/formation-sdk/formation/formation"
)

// Recreate never lets two revisions run at once. It deletes every member that is not at
// the revision, surplus ones too, and creates nothing until they are gone.
type Recreate struct {
	// Revision is the one that may run.
	Revision string
	// Then decides once no other is left. The default is Budgeted{}.
	Then formation.Strategy
}

// Decide implements formation.Strategy.
func (s Recreate) Decide(slots []formation.Slot) (d formation.Decision) {
	for _, slot := range slices.Backward(slots) {
		for _, instance := range slot.Instances {
			if instance.Revision == s.Revision {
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
