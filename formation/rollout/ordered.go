package rollout

import (
	"slices"

	"github.com/formation-sdk/formation/formation"
)

// Ordered takes one step at a time, as a StatefulSet does under OrderedReady. It fills
// the slots from the first, each once all before it are healthy. Then it empties the
// surplus ones from the last. Only then does it replace what is outdated, from the last.
type Ordered struct {
	// MaxUnavailable is how many members one step of an update takes down. They come back
	// one by one, and then the next step is taken. Less than 1 means 1.
	MaxUnavailable int
	// Recover replaces an outdated member that holds everything up by not being ready, so
	// that reverting or fixing a bad revision is enough. Without it someone must delete
	// that member. It is not done while a member of the new revision is unhealthy too.
	Recover bool
}

// Decide implements formation.Strategy.
func (s Ordered) Decide(slots []formation.Slot) (d formation.Decision) {
	surplus := func(slot formation.Slot) bool { return slot.Surplus }
	if first := slices.IndexFunc(slots, surplus); first >= 0 { // a caller's own order may have mixed them
		slots = slices.Concat(slices.DeleteFunc(slices.Clone(slots), surplus),
			slices.DeleteFunc(slices.Clone(slots[first:]), func(slot formation.Slot) bool { return !slot.Surplus }))
	}
	all := make([]occupants, len(slots))
	wanted := len(slots)
	for i, slot := range slices.Backward(slots) {
		if all[i] = upkeep(&d, slot); slot.Surplus {
			wanted = i
		}
	}
	if s.fill(&d, slots[:wanted], all[:wanted]) && drain(&d, slots[wanted:], all[wanted:]) {
		s.update(&d, slots[:wanted], all[:wanted])
	}
	mend(&d, slots)
	return d
}

// fill deals with the first slot that is not healthy, and reports whether there is none.
func (s Ordered) fill(d *formation.Decision, slots []formation.Slot, all []occupants) bool {
	for i, o := range all {
		switch {
		case o.leaving:
		case o.empty():
			d.Create = append(d.Create, slots[i].Key)
		case o.current != nil && o.outdated != nil: // left by a strategy that surges
			extra := o.outdated
			if serves(o.outdated) && !o.current.Healthy() {
				extra = o.current
			}
			d.Delete = append(d.Delete, *extra)
		case o.healthy():
			continue
		case s.Recover && o.outdated != nil && !serves(o.outdated) && !suspect(slots, all, slots[i].Revision):
			replace(d, o.outdated)
		}
		d.Awaits = slots[i].Key
		return false
	}
	return true
}

// suspect reports whether a member of the revision is unhealthy. An older one that is
// down for a moment must not then be traded for another of those.
func suspect(slots []formation.Slot, all []occupants, revision string) bool {
	for i, o := range all {
		for _, instance := range slots[i].Instances {
			if !o.healthy() && instance.Revision == revision && !instance.Terminating {
				return true
			}
		}
	}
	return false
}

// drain deals with the last surplus slot, and reports whether there is none. An unhealthy
// member waits for the unhealthy ones before it, which may be holding the quorum that it needs.
func drain(d *formation.Decision, slots []formation.Slot, all []occupants) bool {
	if len(slots) == 0 {
		return true
	}
	last := len(slots) - 1
	d.Awaits = slots[last].Key
	switch first := slices.IndexFunc(all, func(o occupants) bool { return !o.healthy() }); {
	case all[last].leaving:
	case all[last].healthy() || first == last:
		d.Delete = append(d.Delete, *all[last].current)
	default:
		d.Awaits = slots[first].Key
	}
	return false
}

func (s Ordered) update(d *formation.Decision, slots []formation.Slot, all []occupants) {
	budget := max(s.MaxUnavailable, 1)
	for i, o := range slices.Backward(all) {
		if o.outdated != nil && budget > 0 {
			replace(d, o.outdated)
			d.Awaits = slots[i].Key
			budget--
		}
	}
}
