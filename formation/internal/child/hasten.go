package child

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/diff"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Only a webhook's plan calls what is in this file.

// OnlyChanges compares for what a new spec brings in the end. It looks for no drift, and takes every missing input to have arrived.
type OnlyChanges struct{ InCluster }

func (OnlyChanges) findDrift(context.Context, *child, *observation) error { return nil }

func (OnlyChanges) takesTurns() bool { return false }

// sparesDryRun is true of the kinds whose content the builders check. Their dry runs would be most of a webhook's time.
func (OnlyChanges) sparesDryRun(kind schema.GroupKind) bool {
	return slices.Contains([]schema.GroupKind{kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet, kinds.ConfigMap, kinds.Secret}, kind)
}

// Hasten returns a member that goes by the records of what was last written, where those say enough. The owner's
// status must be current. It also reports whether the member is a child whose live object is likely to be needed.
func Hasten(ctx context.Context, m member.Member) (_ member.Member, mayChange bool) {
	s, isChild := m.(sequenced)
	// A Secret's record covers no value, and an Update hook's none of what the hook sets.
	if !isChild || s.ID.Kind == kinds.Secret || s.hooks.Update != nil {
		return m, false
	}
	h := &hastened{sequenced: s}
	mayChange = !h.isAsRecorded(ctx)
	h.digests = nil // they go by resourceVersion, which a planned change to an input leaves as it is
	return h, mayChange
}

type hastened struct {
	sequenced
	// short is set if the child was not converged.
	short *member.Description
}

// isAsRecorded has to be asked again once the inputs have had their turn.
func (h *hastened) isAsRecorded(ctx context.Context) bool {
	stamp, err := h.stampInputs(ctx)
	if err != nil {
		return false
	}
	if h.hash == "" || h.stamp != stamp {
		h.setStamp(h.manifest(), stamp)
		h.stamp, h.hash = stamp, h.manifest().Without(h.ignored).Hash()
		h.recordHash = h.hash
	}
	return h.hash == h.env.Stored[h.ID].Hash
}

// Converge implements member.Member.
func (h *hastened) Converge(ctx context.Context, gate member.Gate) member.Result {
	h.short = &member.Description{Result: member.Result{Info: h.Info, Health: health.Ready()}}
	if h.isAsRecorded(ctx) {
		return h.short.Result
	}
	h.hash = "" // a kind's rules may want another
	if !h.describeRollout(ctx, h.short) {
		h.short = nil
		return h.sequenced.Converge(ctx, gate)
	}
	return h.short.Result
}

// Describe implements member.Member.
func (h *hastened) Describe(r member.Result) member.Description {
	if h.short != nil {
		return *h.short
	}
	return h.sequenced.Describe(r)
}

// describeRollout reports whether the change is a plain update of a Deployment or a DaemonSet, or a Job's next run.
// The record of the last apply then says all that matters.
func (h *hastened) describeRollout(ctx context.Context, d *member.Description) bool {
	c, o, template := h.child, &observation{}, manifest.Fields("spec", "template")
	isStateless := slices.Contains([]schema.GroupKind{kinds.Deployment, kinds.DaemonSet, kinds.Job}, c.ID.Kind)
	yieldsInTemplate := slices.ContainsFunc(c.yielded, func(path manifest.Path) bool { return path.HasPrefix(template) || template.HasPrefix(path) })
	if !isStateless || yieldsInTemplate || observe(ctx, c, o) != nil || o.live == nil {
		return false
	}
	applied, _ := readApplied(o.live)
	action := decide(o, c.policy.OnChange == replace, c.env.Owner.GetUID()).action
	isPlain := action == member.Update && len(o.immutable) == 0 && applied != nil && o.tree().Get(manifest.Fields("spec", "paused")) != true
	if c.ID.Kind == kinds.Job {
		isPlain = action == member.Replace
	}
	if !isPlain {
		return false
	}
	var wanted []managed.Change
	for name, value := range o.want.Without(o.yielded).Map("spec") {
		wanted = append(wanted, managed.Change{Path: manifest.Fields("spec", name), To: value})
	}
	d.Action, d.Done, d.Changes, d.Restarts = action, true, []diff.Change{{Path: "spec"}}, c.kind.restarts(c, o, action == member.Replace, wanted)
	return true
}
