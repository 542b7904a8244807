package child

import (
	"context"
	"slices"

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
		h.setStamp(h.manifest, stamp)
		h.stamp, h.hash = stamp, h.manifest.Without(h.ignored).Hash()
		h.recordHash = h.hash
	}
	return h.hash == h.env.Stored[h.ID].Hash
}

// Converge implements member.Member.
func (h *hastened) Converge(ctx context.Context, gate member.Gate) member.Result {
	r := member.Result{Info: h.Info, Health: health.Ready()}
	if h.isAsRecorded(ctx) {
		h.short = &member.Description{Result: r}
	} else if changes, restarts, ok := h.rollout(ctx); ok {
		r.Action, r.Done = member.Update, true
		h.short = &member.Description{Result: r, Restarts: restarts, Changes: changes}
	} else {
		h.hash = "" // a kind's rules may want another
		return h.sequenced.Converge(ctx, gate)
	}
	return r
}

// Describe implements member.Member.
func (h *hastened) Describe(r member.Result) member.Description {
	if h.short != nil {
		return *h.short
	}
	return h.sequenced.Describe(r)
}

// rollout knows a plain update of a Deployment or a DaemonSet from the record of its last apply.
func (h *hastened) rollout(ctx context.Context) (changes []diff.Change, restarts int, ok bool) {
	c, o, template := h.child, &observation{}, manifest.Fields("spec", "template")
	yieldsInTemplate := slices.ContainsFunc(c.yielded, func(path manifest.Path) bool { return path.HasPrefix(template) || template.HasPrefix(path) })
	if c.ID.Kind != kinds.Deployment && c.ID.Kind != kinds.DaemonSet || yieldsInTemplate || observe(ctx, c, o) != nil || o.live == nil {
		return nil, 0, false
	}
	applied, _ := readApplied(o.live)
	isPaused := o.tree().Get(manifest.Fields("spec", "paused")) == true
	if d := decide(o, c.policy.OnChange == replace, c.env.Owner.GetUID()); d.action != member.Update || len(o.immutable) > 0 || applied == nil || isPaused {
		return nil, 0, false
	}
	var wanted []managed.Change
	for name, value := range o.want.Without(o.yielded).Map("spec") {
		if name != "template" || !hadTemplate(applied, o.want) {
			wanted = append(wanted, managed.Change{Path: manifest.Fields("spec", name), To: value})
		}
	}
	return []diff.Change{{Path: "spec"}}, c.kind.restarts(c, o, false, wanted), true
}
