package child

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// This file implements Policy.Replaces.

// checkReplaces needs all children to be known.
func (c *child) checkReplaces() error {
	if len(c.policy.Replaces) == 0 {
		return nil
	}
	errs := []error{fault.If(kinds.HoldsData(c.ID.Kind) || c.generates(), "it would put an empty object in place of one that holds data")}
	for _, name := range c.policy.Replaces {
		id := c.ID.Beside(c.ID.Kind, name)
		errs = append(errs, fault.Within(fmt.Sprintf("%q", name), kinds.CheckName(id.Kind, name)), fault.If(c.all.Has(id), "%s is in the formation too", id))
		for _, other := range c.all.ordered[:slices.Index(c.all.ordered, c)] {
			rival := other.ID.Beside(other.ID.Kind, name) == id && slices.Contains(other.policy.Replaces, name)
			errs = append(errs, fault.If(rival, "%s is already replaced by %s", id, other.ID))
		}
	}
	return fault.Within(c.ID.String()+": Policy.Replaces", errors.Join(errs...))
}

// findReplaced finds those of the named children that a prune would delete.
func (c *child) findReplaced() {
	var existing []Existing
	for _, name := range slices.Compact(slices.Sorted(slices.Values(c.policy.Replaces))) {
		id := c.ID.Beside(c.ID.Kind, name)
		c.env.Read.Peek(id) // to be woken once it is gone
		if old, ok := removable(c.env, id); ok && old.Mark.Origin == c.env.Owner.Origin {
			existing = append(existing, old)
		}
	}
	c.waits.replaced = slices.Concat(c.all.Removals(existing)...)
}

// removeReplaced deletes the children that this one replaces, once nothing else holds back its
// own change and that has passed a dry run. It returns the child's gate, and any failure that has closed it.
func (c *child) removeReplaced(ctx context.Context, gate member.Gate) (member.Gate, health.Health) {
	if len(c.waits.replaced) == 0 || gate.Hold(member.Delete).IsSet() {
		return gate, health.Health{}
	}
	closed := gate.Close("%s, which it replaces, to be gone", c.waits.replaced[0].About().ID)
	o := &observation{}
	if err := observe(ctx, c, o); err != nil {
		return closed, c.env.Explain.Error(err)
	}
	if d := decide(o, c.policy.OnChange == replace, c.env.Owner.GetUID()); !d.isChange {
		return closed, health.Health{} // the old ones are in nothing's way, and are left to the prune
	}
	if err := c.tryInPlaceOfReplaced(ctx, o); err != nil {
		return closed, c.env.Explain.Error(err)
	}
	c.waits.removed = member.ConvergeGroup(ctx, c.waits.replaced, gate)
	if unready := member.FirstUnready(c.waits.removed); unready != nil {
		return gate.Close("%s, which it replaces, to be gone", unready.ID), health.Health{} // the prune reports on that one
	}
	return gate, health.Health{}
}

func (c *child) tryInPlaceOfReplaced(ctx context.Context, o *observation) error {
	body, anyToDelete := o.want.Plain(), false
	if err := c.finish(o, member.Replace, body); err != nil {
		return err
	}
	for _, removal := range c.waits.replaced {
		id := removal.About().ID
		live, err := c.env.Read.Object(ctx, id)
		if err != nil {
			return fault.Within(id.String(), err)
		}
		old := &observation{live: live}
		if deletesClaims(old.tree()) {
			return health.Failed(status.ReasonInvalid, "Policy.Replaces: deleting %s first would delete its claims: set its %s to Retain", id, whenDeletedPath()).Err()
		}
		if err := c.kind.fill(c, old, member.Replace, body); err != nil {
			return err
		}
		if live != nil && !object.IsDeleting(live) {
			anyToDelete = true
		}
	}
	if !anyToDelete {
		return nil
	}
	attempt := member.Attempt{ID: c.ID, Kind: c.cache, Seen: o.live, Action: member.Create, Token: o.hash, Retry: &c.memory.trial.retry}
	return c.env.Attempt(ctx, attempt, func() error { return c.env.Write.TryCreate(ctx, body) })
}
