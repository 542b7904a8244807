package collaset

import (
	"cmp"
	"slices"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

const reasonInPlaceOnly = "InPlaceOnly"

func (c *collaSet) byLabel() bool {
	scope := c.Spec.UpdateStrategy.RollingUpdate
	return scope != nil && scope.ByLabel != nil
}

func (c *collaSet) partition() int {
	if scope := c.Spec.UpdateStrategy.RollingUpdate; scope != nil && scope.ByLabel == nil && scope.ByPartition != nil {
		return int(scope.ByPartition.Partition)
	}
	return 0
}

// limited reports whether an update may leave some pods out.
func (c *collaSet) limited() bool { return c.byLabel() || c.partition() > 0 }

// setGoals says what each replica should run, and how it gets there.
func (c *collaSet) setGoals() {
	c.order = c.withRole(v1alpha1.InstanceReplica)
	running := map[string]bool{}
	for _, in := range c.order {
		running[in.from.revision] = running[in.from.revision] || in.occupied
	}
	slices.SortFunc(c.order, c.compareForUpdate)
	held := false
	for i, in := range c.order {
		switch {
		case in.excluded:
		case in.pod == nil && c.blueprint(in.from.revision) == nil:
			in.goal.revision = c.updated
		case !c.inScope(i, in) && !c.neverStarted(in, running):
		case c.Spec.Paused:
			held = held || in.from.revision != c.updated
		default:
			in.goal.revision = c.updated
		}
	}
	if held {
		c.formation.Await(formation.Waiting(status.ReasonPaused, "spec.paused keeps the pods from being updated"))
	}
	c.chooseDecorations(c.order)
	c.chooseChanges()
}

// inScope lifts the partition after a rollback, which would otherwise strand the pods that were tried.
func (c *collaSet) inScope(rank int, in *instance) bool {
	if c.byLabel() {
		return in.pod != nil && has(in.pod, v1alpha1.UpdateIncludedKey)
	}
	return rank < len(c.order)-c.partition() || c.current == c.updated
}

// neverStarted is true of an ID that has waited in vain for a pod of its revision. It
// follows the template, as that may have been corrected.
func (c *collaSet) neverStarted(in *instance, running map[string]bool) bool {
	return !in.occupied && (in.New || in.Updating) && !in.allocated && (in.from.revision != c.current || !running[c.current])
}

// compareForUpdate puts first the replica that an update should take first.
func (c *collaSet) compareForUpdate(a, b *instance) int {
	if order := cmp.Or(
		first(a, b, func(in *instance) bool { return in.from.revision == c.updated }),
		first(a, b, func(in *instance) bool { return in.pod != nil && lifecycle.During(updating, in.pod) }),
		first(a, b, func(in *instance) bool {
			return in.successor != nil && in.successor.Role == v1alpha1.InstanceUpdateSuccessor
		}),
		first(a, b, func(in *instance) bool { return in.from.revision != c.current }), // left from an update that was given up
		first(a, b, func(in *instance) bool { return in.pod != nil }),
	); order != 0 || a.pod == nil {
		return cmp.Or(order, byID(b, a))
	}
	return cmp.Or(compareReadiness(a.pod, b.pod), b.pod.CreationTimestamp.Compare(a.pod.CreationTimestamp.Time), byID(b, a))
}

func (c *collaSet) chooseChanges() {
	var refused []*instance
	for _, in := range c.order {
		if in.pod == nil {
			continue
		}
		in.change = c.changeBetween(in.from, in.goal)
		switch policy := c.Spec.UpdateStrategy.PodUpgradePolicy; {
		case in.change.how <= byRelabelling:
		case policy == v1alpha1.UpgradeReplace:
			in.change.how = byReplacing
		case policy == v1alpha1.UpgradeRecreate:
			in.change.how = byRecreating
		case policy == v1alpha1.UpgradeInPlaceOnly && in.change.how == byRecreating:
			in.change.how, refused = notAtAll, append(refused, in)
		}
	}
	if len(refused) > 0 {
		in := slices.MinFunc(refused, byID)
		c.formation.Await(formation.Failed(reasonInPlaceOnly,
			"Pod %s/%s cannot be updated in place, as %s (%d in all): undo that, delete the pods, or choose another podUpgradePolicy",
			c.Namespace, in.pod.Name, in.change.why, len(refused)))
	}
}
