// Package rollout has the usual strategies for a formation.Set: [Ordered], which keeps a
// strict sequence, and [Budgeted], which works in parallel within a budget. [Recreate]
// wraps either. All are pure functions of the slots, so one of your own can call them
// on slots that it has reordered, and can filter what they decide.
//
// They agree on upkeep, which no order or budget holds up: a member that has failed is
// deleted, one that is stale is updated in place, and of two that do the same job in
// one slot the less useful goes.
package rollout

import (
	"slices"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

// occupants is a slot after its upkeep.
type occupants struct {
	// current and outdated are the members that stay, if there are such.
	current, outdated *formation.Instance
	// leaving is true if some other member is terminating, or is now told to go.
	leaving bool
	// failed is true if one of those has failed, and is not yet terminating.
	failed bool
}

func (o occupants) empty() bool { return o.current == nil && o.outdated == nil }

func (o occupants) healthy() bool { return healthy(o.current) || healthy(o.outdated) }

func healthy(instance *formation.Instance) bool { return instance != nil && instance.Healthy() }

// serves is true even before a member counts as available. Only one that does not may be
// replaced out of turn: a raised minimum time would otherwise take all of them down at once.
func serves(instance *formation.Instance) bool { return instance.State == status.Ready }

// upkeep deletes a slot's failed members and its duplicates.
func upkeep(d *formation.Decision, slot formation.Slot) (o occupants) {
	for i := range slot.Instances {
		instance, kept := &slot.Instances[i], &o.current
		if slot.Outdated(*instance) {
			kept = &o.outdated
		}
		switch {
		case instance.Terminating:
			o.leaving = true
			continue
		case instance.State == status.Failed:
			o.failed = true
		case *kept == nil:
			*kept = instance
			continue
		case instance.Healthy() && !(*kept).Healthy():
			*kept, instance = instance, *kept
		}
		d.Delete, o.leaving = append(d.Delete, *instance), true
	}
	return o
}

// replace takes an outdated member to its slot's revision.
func replace(d *formation.Decision, instance *formation.Instance) {
	if instance.InPlace {
		d.Update = append(d.Update, *instance)
	} else {
		d.Delete = append(d.Delete, *instance)
	}
}

// mend updates the stale members that nothing else is decided about. One that could go to
// its revision in place waits for its turn, as the same update would take it there.
func mend(d *formation.Decision, slots []formation.Slot) {
	var decided map[[2]string]bool
	for _, slot := range slots {
		for _, instance := range slot.Instances {
			if !instance.Stale || instance.Terminating || slot.Surplus || instance.InPlace && slot.Outdated(instance) {
				continue
			}
			if decided == nil {
				decided = map[[2]string]bool{}
				for _, other := range slices.Concat(d.Update, d.Delete) {
					decided[[2]string{other.Key, other.Name}] = true
				}
			}
			if !decided[[2]string{instance.Key, instance.Name}] {
				d.Update = append(d.Update, instance)
			}
		}
	}
}
