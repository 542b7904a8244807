package rollout

import (
	"slices"

	"github.com/formation-sdk/formation/formation"
)

// Budgeted fills every empty slot and empties every surplus one at once. It replaces
// what is outdated from the last slot to the first, as far as its two budgets allow.
// An outdated member that is not ready costs no budget to replace, so a bad revision
// never blocks its own fix.
//
// If neither budget is above 0, MaxUnavailable is 1.
type Budgeted struct {
	// MaxUnavailable is how many wanted slots may be without a healthy member, for any
	// reason, before no healthy member is taken down.
	MaxUnavailable int
	// MaxSurge is how many slots may get their new member while the old one still serves.
	// It is used before MaxUnavailable, and needs members with generated names. With it,
	// an empty slot is filled without waiting for a terminating member to be gone.
	MaxSurge int
}

// Decide implements formation.Strategy.
func (s Budgeted) Decide(slots []formation.Slot) (d formation.Decision) {
	if s.MaxSurge <= 0 {
		s.MaxSurge, s.MaxUnavailable = 0, max(s.MaxUnavailable, 1)
	}
	var due []int // the slots whose only healthy member is outdated, last first
	all, left := make([]occupants, len(slots)), s
	for i, slot := range slices.Backward(slots) {
		o := upkeep(&d, slot)
		if all[i] = o; slot.Surplus {
			if o.current != nil {
				d.Delete = append(d.Delete, *o.current)
			}
			continue
		}
		if !o.healthy() {
			left.MaxUnavailable--
		}
		switch {
		case o.outdated == nil:
		case o.current != nil && (o.current.Healthy() || !serves(o.outdated)):
			d.Delete = append(d.Delete, *o.outdated)
		case o.current != nil && s.MaxSurge == 0 && o.outdated.Healthy():
			due = append(due, i) // left from a surge, and the new one may be waiting for its place
		case o.current != nil || o.leaving && serves(o.outdated):
			left.MaxSurge-- // the surge is under way, or its last try has yet to go
		case o.outdated.Healthy():
			due = append(due, i)
		case !serves(o.outdated):
			replace(&d, o.outdated)
		}
	}
	for i, o := range all {
		if !slots[i].Surplus && o.empty() && !o.failed && (!o.leaving || s.MaxSurge > 0) {
			d.Create = append(d.Create, slots[i].Key)
		}
	}
	for _, i := range due {
		// With no other budget, even what could be updated in place has to surge.
		switch outdated := all[i].outdated; {
		case left.MaxSurge > 0 && (!outdated.InPlace || s.MaxUnavailable <= 0):
			d.Create = append(d.Create, slots[i].Key)
			left.MaxSurge--
		case left.MaxUnavailable > 0:
			replace(&d, outdated)
			left.MaxUnavailable--
		}
	}
	mend(&d, slots)
	return d
}
