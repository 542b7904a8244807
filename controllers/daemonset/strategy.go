package daemonset

import (
	"math"
	"slices"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/status"
)

// budget limits a rollout on the nodes that are not a canary's.
type budget struct {
	unavailable, surge int
	// starts is how many more pods may be starting now.
	starts int
}

const unlimited = math.MaxInt

// Decide sorts the nodes into three pools, each with a budget of its own, and clears the rest.
func (f *fleet) Decide(slots []formation.Slot) (d formation.Decision) {
	var canaries, urgent, spared []formation.Slot
	rest := make([]formation.Slot, 0, len(slots))
	for _, slot := range slots {
		p := f.byName[slot.Key]
		if p.contested {
			continue
		}
		if p.class == evict || p.class == gone {
			d.Delete = append(d.Delete, p.cleared(slot)...)
			continue
		}
		slot.Surplus, slot.Revision, slot.Instances = false, p.revision, ranked(slot.Instances)
		slot.Pinned = p.pinned || p.silent()
		if p.standing == fallen { // its pod may look well, and still be what has broken the node
			slot.Instances = slices.Clone(slot.Instances)
			for i := range slot.Instances {
				slot.Instances[i].Available = false
			}
		}
		switch {
		case p.canary:
			canaries = append(canaries, slot)
		case p.standing == aside || p.class == keep && f.surge > 0:
			spared = append(spared, slot)
		case p.urgent:
			urgent = append(urgent, slot)
		default:
			rest = append(rest, slot)
		}
	}
	rest = append(rest, urgent...) // Budgeted starts from the end
	for _, part := range []formation.Decision{
		rollout.Budgeted{MaxUnavailable: len(canaries)}.Decide(canaries),
		f.roll(rest),
		f.tend(spared),
		f.thinOut(spared, rest),
	} {
		d.Update = append(d.Update, part.Update...)
		// A delete on a silent node takes effect whenever it returns, which no budget could allow for.
		d.Delete = append(d.Delete, slices.DeleteFunc(part.Delete, func(i formation.Instance) bool {
			return f.byName[i.Key].silent() && i.State != status.Failed
		})...)
		d.Create = append(d.Create, slices.DeleteFunc(part.Create, func(key string) bool { return f.byName[key].class != run })...)
	}
	d.Update = slices.DeleteFunc(d.Update, func(stale formation.Instance) bool {
		return slices.ContainsFunc(d.Delete, func(i formation.Instance) bool { return i.Name == stale.Name })
	})
	if p := f.holdsUp(); p != nil && slices.ContainsFunc(slots, func(slot formation.Slot) bool { return slot.Key == p.name }) {
		d.Awaits = p.name
	}
	return d
}

// cleared returns the pods that go from a node that should have none. A native DaemonSet
// leaves to the pod garbage collector those that are bound to a node that is gone.
func (p *place) cleared(slot formation.Slot) []formation.Instance {
	return slices.DeleteFunc(slices.Clone(slot.Instances), func(i formation.Instance) bool {
		return i.Terminating || p.name == nowhere || p.class == gone && podOf(i).Spec.NodeName != "" && !p.want.extended()
	})
}

// roll is the rolling update.
func (f *fleet) roll(slots []formation.Slot) formation.Decision {
	limits := rollout.Budgeted{MaxUnavailable: f.unavailable, MaxSurge: f.surge}
	// A surge takes nothing down, so it would go on from one fallen node to the next.
	for _, p := range f.places {
		limits.MaxSurge -= one(p.standing == fallen && !p.canary && f.surge > 0)
	}
	spent := f.surge > 0 && limits.MaxSurge <= 0 && f.unavailable == 0
	if spent {
		limits.MaxSurge = 1
	}
	d := limits.Decide(slots)
	if !spent && f.starts == unlimited {
		return d
	}
	byKey := keyed(slots)
	d.Create = slices.DeleteFunc(d.Create, func(key string) bool {
		return f.byName[key].class != run || spent && occupied(byKey[key])
	})
	return f.pace(d, slots, byKey)
}

// pace cuts a decision down to the pods that may be starting. A pod that serves goes only
// if its successor could start too, after those of the nodes that are already waiting.
func (f *fleet) pace(d formation.Decision, slots []formation.Slot, byKey map[string]*formation.Slot) formation.Decision {
	room := f.starts
	for i := range slots {
		room -= one(f.byName[slots[i].Key].class == run && !occupied(&slots[i]) && slots[i].Refusals == 0)
	}
	slices.SortStableFunc(d.Create, func(a, b string) int { return byKey[a].Refusals - byKey[b].Refusals })
	d.Create = d.Create[:min(len(d.Create), f.starts)]
	for _, key := range d.Create {
		room -= one(occupied(byKey[key]))
	}
	for _, instance := range d.Delete {
		room -= one(instance.State == status.Waiting && len(byKey[instance.Key].Instances) == 1)
	}
	d.Delete = slices.DeleteFunc(d.Delete, func(instance formation.Instance) bool {
		costly := lastToServe(byKey[instance.Key], instance)
		room -= one(costly)
		return costly && room < 0
	})
	return d
}

// tend fills, and replaces what is broken, where no budget applies. It takes down nothing that serves.
func (f *fleet) tend(slots []formation.Slot) formation.Decision {
	d, byKey := rollout.Budgeted{MaxSurge: f.surge}.Decide(slots), keyed(slots)
	d.Create = slices.DeleteFunc(d.Create, func(key string) bool { return occupied(byKey[key]) })
	d.Delete = slices.DeleteFunc(d.Delete, func(i formation.Instance) bool { return lastToServe(byKey[i.Key], i) })
	return d
}

// thinOut is the surge's rule for nodes that get no new pod: they lose their outdated one
// only while more nodes have an available pod than should.
func (f *fleet) thinOut(spared, rest []formation.Slot) (d formation.Decision) {
	if f.surge == 0 || len(spared) == 0 {
		return d
	}
	excess := 0
	for _, slot := range slices.Concat(spared, rest) {
		p := f.byName[slot.Key]
		excess += one(slices.ContainsFunc(slot.Instances, formation.Instance.Healthy)) - one(p.class == run && p.standing != aside)
	}
	for _, slot := range spared {
		if excess > 0 && f.byName[slot.Key].class == keep && len(slot.Instances) == 1 && slot.Instances[0].Healthy() && slot.Outdated(slot.Instances[0]) {
			d.Delete, excess = append(d.Delete, slot.Instances[0]), excess-1
		}
	}
	return d
}

// holdsUp returns a fallen node, if others are still to be replaced.
func (f *fleet) holdsUp() *place {
	i := slices.IndexFunc(f.places, func(p *place) bool { return p.standing == fallen && !p.canary })
	if i < 0 || !slices.ContainsFunc(f.places, func(p *place) bool { return p.class == run && !p.canary && !p.pinned && !p.down() && f.outdated(p) }) {
		return nil
	}
	return f.places[i]
}

func keyed(slots []formation.Slot) map[string]*formation.Slot {
	byKey := make(map[string]*formation.Slot, len(slots))
	for i := range slots {
		byKey[slots[i].Key] = &slots[i]
	}
	return byKey
}

func occupied(slot *formation.Slot) bool {
	return slices.ContainsFunc(slot.Instances, func(i formation.Instance) bool { return !i.Terminating })
}

func lastToServe(slot *formation.Slot, instance formation.Instance) bool {
	return instance.State == status.Ready && !slices.ContainsFunc(slot.Instances, func(other formation.Instance) bool {
		return other.Name != instance.Name && other.State == status.Ready && !other.Terminating
	})
}
