package collaset

import (
	"slices"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
)

// The labels of the pods beyond replicas.
const (
	surgeLabel    = "formation/surge"
	replacesLabel = "formation/replaces" // an ID
)

// replace ends the replacements that are done or called off, and begins those that there is room for.
func (c *collaSet) replace() {
	for _, in := range c.instances {
		if in.Replaces != nil {
			c.tendSuccessor(in, c.byID[*in.Replaces])
		}
	}
	room := max(c.surge, 1) - c.extra()
	for _, in := range c.order {
		if c.Spec.Paused || in.Role != v1alpha1.InstanceReplica || in.successor != nil || in.pod == nil || c.doomed(in.pod) {
			continue
		}
		switch labelled := has(in.pod, v1alpha1.ToReplaceKey) && !in.busy(); {
		case room <= 0:
			if labelled { // its label would not survive being recreated
				in.awaitSuccessor()
			}
			continue
		case in.change.how == byReplacing:
			in.successor = c.allocate(v1alpha1.InstanceUpdateSuccessor, in.goal)
		case labelled:
			in.successor = c.allocate(v1alpha1.InstanceSuccessor, in.from)
		default:
			continue
		}
		in.successor.Replaces, room = &in.ID, room-1
		c.tendSuccessor(in.successor, in)
	}
}

// busy is true of an instance whose update is past recall.
func (in *instance) busy() bool { return in.pod.Annotations[lastStatusKey] != "" }

func (c *collaSet) tendSuccessor(in, origin *instance) {
	if origin == nil || origin.successor != in {
		in.Role, in.Replaces = v1alpha1.InstanceRetired, nil
		return
	}
	forUpdate, outdated := in.Role == v1alpha1.InstanceUpdateSuccessor, !origin.goal.is(origin.from)
	labelled := origin.pod == nil || has(origin.pod, v1alpha1.ToReplaceKey)
	// One that a user asked for finishes at its origin's version, unless that is broken and has a fix.
	if outdated && (forUpdate || origin.pod == nil || !serves(origin.pod)) || c.template(in.goal) == nil {
		c.retarget(in, origin.goal)
	}
	switch available := in.pod != nil && has(in.pod, lifecycle.AvailableKey) && in.from.is(in.goal); {
	case c.Spec.Paused:
	case origin.leaving() || origin.excluded || forUpdate && origin.change.how != byReplacing && (origin.pod != nil || !outdated) || !forUpdate && !labelled && !available:
		in.Role, in.Replaces, origin.successor = v1alpha1.InstanceRetired, nil, nil
		return
	case available:
		in.Role, in.Replaces, origin.Role = v1alpha1.InstanceReplica, nil, v1alpha1.InstanceRetired
	}
	origin.awaitSuccessor()
}

// awaitSuccessor keeps any other update from a pod that is to be replaced.
func (in *instance) awaitSuccessor() {
	if in.change.how > byRelabelling {
		in.change.how = byReplacing
	}
}

// retarget updates a pod that is beyond replicas, which needs no successor of its own.
func (c *collaSet) retarget(in *instance, goal version) {
	if c.template(goal) == nil {
		goal = version{revision: c.updated}
	}
	if in.goal = goal; in.pod != nil {
		if in.change = c.changeBetween(in.from, goal); in.change.how > byRelabelling {
			in.change.how = byRecreating
		}
	}
}

// extra counts the instances that use up maxSurge.
func (c *collaSet) extra() (n int) {
	for _, in := range c.instances {
		n += when(in.Role != v1alpha1.InstanceReplica && in.Role != v1alpha1.InstanceScalingIn && (in.Role != v1alpha1.InstanceRetired || in.occupied), 1)
	}
	return n
}

// provideSpares adds pods while replicas wait to be drained, and dismisses them afterwards.
// Each that is available lets one more replica go down, so the replicas keep their IDs and claims.
func (c *collaSet) provideSpares() {
	var (
		due       []*instance
		available int
	)
	replicas, spares := c.withRole(v1alpha1.InstanceReplica), c.withRole(v1alpha1.InstanceSpare)
	if c.surge == 0 && len(spares) == 0 {
		return
	}
	for _, in := range replicas {
		available += when(in.available(), 1)
		if in.pod != nil && c.disturbs(in) && (serves(in.pod) || has(in.pod, lifecycle.DrainingKey)) {
			due = append(due, in)
		}
	}
	slices.SortStableFunc(spares, func(a, b *instance) int { return first(a, b, (*instance).available) })
	missing := len(replicas) - c.unavailable - available
	for i, in := range spares {
		switch {
		case i >= min(len(due), c.surge) && (!in.available() || i >= missing):
			in.Role = v1alpha1.InstanceRetired
		case !in.available() && len(due) > 0:
			c.retarget(in, due[0].goal)
		}
	}
	for range min(len(due)-len(c.withRole(v1alpha1.InstanceSpare)), c.surge-c.extra()) {
		c.retarget(c.allocate(v1alpha1.InstanceSpare, due[0].goal), due[0].goal)
	}
}

func (in *instance) available() bool {
	return in.pod != nil && has(in.pod, lifecycle.AvailableKey) && serves(in.pod)
}

// disturbs reports whether a replica's pod is to be drained, or is so.
func (c *collaSet) disturbs(in *instance) bool {
	return c.operationFor(c.members[in.pod.Name]) != operation{} || len(lifecycle.Operations(in.pod)) > 0
}
