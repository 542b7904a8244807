package child

import (
	"reflect"
	"slices"

	"github.com/formation-sdk/formation/formation/internal/diff"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Stamping the pod template of a workload that is taken over would restart its pods for nothing. So the
// stamp goes on the workload itself, as its baseline, until the inputs change. The hash is the same either way.

// The values of ownership.AdoptedKey.
const (
	dataUnchanged = "unchanged"
	dataChanged   = "changed"
)

// isNewToEngine reports whether the live object was never written as a child.
func (o *observation) isNewToEngine() bool {
	hasRecord := o.record.UID != "" && o.record.UID == o.live.GetUID()
	return o.live.GetAnnotations()[ownership.HashKey] == "" && !hasRecord
}

// keepsBaseline reports whether the workload's pods run with the inputs as they are, and have no stamp.
func (o *observation) keepsBaseline(c *child) bool {
	if !c.rolls() {
		return false
	}
	if o.live == nil { // the successor of a StatefulSet that grows adopts its pods
		old := c.all.Replaced.get(c.ID)
		return old != nil && c.policy.GrowClaims && old.baseline() == o.stamp
	}
	baseline := o.live.GetAnnotations()[ownership.BaselineKey]
	isNew := baseline == "" && o.isNewToEngine()
	matches := baseline == o.stamp || isNew && c.hasInputsAsFound()
	return matches && o.tree().Get(diff.StampPath(c.ID.Kind)) == nil
}

func (p *predecessor) baseline() any {
	if p.exact != nil {
		return p.exact.GetAnnotations()[ownership.BaselineKey]
	}
	return p.Object.Get(manifest.Annotation(ownership.BaselineKey))
}

// hasInputsAsFound is false if the engine has made or changed an input, which the running pods then lack.
func (c *child) hasInputsAsFound() bool {
	return !slices.ContainsFunc(c.inputs, func(in input) bool {
		live := c.env.Read.Peek(in.id)
		isOurs := live != nil && ownership.MarkOf(in.id, live).Controller == c.env.Owner.Controller
		return in.rolls && isOurs && live.GetAnnotations()[ownership.AdoptedKey] != dataUnchanged
	})
}

// stamped returns obj with the stamp in its place. It may change obj, unless that is the baseline.
func (o *observation) stamped(c *child, obj manifest.Object) manifest.Object {
	if !o.hasBaseline {
		c.setStamp(obj, o.stamp)
		return obj
	}
	obj = obj.Without([]manifest.Path{diff.StampPath(c.ID.Kind)}).Clone()
	obj.Set(manifest.Annotation(ownership.BaselineKey), o.stamp)
	return obj
}

// noteAdoptedData says on an adopted ConfigMap or Secret whether any write has changed its data.
// That is stored, as its workloads may be adopted much later, or after a crash.
func (o *observation) noteAdoptedData(c *child, body manifest.Object) {
	fields := c.kind.dataFields()
	if o.live == nil || len(fields) == 0 {
		return
	}
	note := o.live.GetAnnotations()[ownership.AdoptedKey]
	if note == "" && o.isNewToEngine() {
		note = dataUnchanged
	}
	if note == dataUnchanged && slices.ContainsFunc(fields, func(field string) bool { return o.changesData(field, body) }) {
		note = dataChanged
	}
	if note != "" {
		body.Set(manifest.Annotation(ownership.AdoptedKey), note)
	}
}

// changesData is given the body of a write, which for an apply lacks the keys that others hold.
func (o *observation) changesData(field string, body manifest.Object) bool {
	live, _ := o.tree()[field].(map[string]any)
	written, _ := body[field].(map[string]any)
	for key, value := range written {
		if !reflect.DeepEqual(live[key], value) {
			return true
		}
	}
	if o.edited != nil {
		return len(written) != len(live)
	}
	isRemoval := func(d managed.Difference) bool { return d.To == nil && d.Path.HasPrefix(manifest.Fields(field)) }
	return !o.sealed && o.survey != nil && slices.ContainsFunc(o.survey.Differences, isRemoval)
}
