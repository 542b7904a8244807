package child

import (
	"bytes"
	"context"
	"maps"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
)

// A child has settled when a whole observation has found that it needs nothing. That stays true
// while the wanted object, its inputs, and all of the live object but its status stay the same.
// So most passes only judge a child's health, and the engine need not keep its manifest.

// noteSettled follows a whole observation and its decision.
func (c *child) noteSettled(o *observation, d decision, gate member.Gate) {
	// A Secret is left out, as it may have to report a lost value while it waits.
	c.awaitsGate = d.action == member.Create && gate.Awaits != "" && o.record == (member.Record{}) && c.ID.Kind != kinds.Secret
	needsNothing := d.action == member.None && !d.verdict.IsSet() && o.relation == ownership.Ours
	c.settled = needsNothing && !o.frozen && c.hooks.Update == nil && c.kind.settles(c, o)
	if c.settled && o.sealed { // it is not checked for drift
		c.setClean(o, o.live)
	}
	c.settled, c.sealed = c.settled && c.memory.clean.object == o.live, o.sealed
}

// isStillSettled goes by the live object alone, which may be nil.
func (c *child) isStillSettled(live client.Object) bool {
	if !c.settled || live == nil {
		return false
	}
	was := c.memory.clean.object
	return live == was || differsOnlyInStatus(was, live, c.env.Manager())
}

func differsOnlyInStatus(a, b client.Object, manager string) bool {
	return object.SameType(a, b) && contentVersion(a) == contentVersion(b) && !object.IsDeleting(b) &&
		maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) &&
		reflect.DeepEqual(a.GetOwnerReferences(), b.GetOwnerReferences()) && bytes.Equal(managed.Applied(a, manager), managed.Applied(b, manager))
}

// observeSettled returns the observation of a child that is still settled, and otherwise nil.
func (c *child) observeSettled(ctx context.Context) *observation {
	if !c.settled || c.unwatched != nil || c.cache.Check(c.ID.Key.Namespace) != nil {
		return nil
	}
	live := c.env.Read.Peek(c.ID)
	if !c.isStillSettled(live) || c.wantedMark(live) != c.markOf(live) {
		return nil
	}
	c.env.Secrets.Note(c.ID.Kind, live)
	if len(c.inputs) > 0 {
		if stamp, err := c.stampInputs(ctx); err != nil || stamp != c.stamp {
			return nil
		}
	}
	o := &observation{live: live, stamp: c.stamp, hash: c.hash, recordHash: c.recordHash, record: c.memory.record, sealed: c.sealed}
	if !c.kind.resume(c, o) {
		return nil
	}
	c.memory.clean.object = live // so that an old version is not kept alive
	return o
}

// IsQuick implements member.Quick.
func (s sequenced) IsQuick() bool {
	if !s.settled || s.hooks.Converged != nil {
		return false
	}
	live := s.cache.Peek(s.ID.Key)
	return live != nil && live.GetResourceVersion() == s.memory.judged
}

// settleAfterWrite spares a child that has just been created the whole observation in the next pass.
func (c *child) settleAfterWrite(o *observation, action member.Action, live client.Object) {
	c.settled = action == member.Create && !c.generates() && c.hooks.Update == nil && !ownership.IsFrozen(live) &&
		c.memory.clean.object == live && c.env.Judge.HasMark(live, o.mark) && c.kind.settles(c, o)
	c.sealed = c.policy.IsCreateOnly()
}

// stillAwaitsGate is for a child that has never existed. There is nothing to observe until it may be created.
func (c *child) stillAwaitsGate(gate member.Gate) bool {
	return c.awaitsGate && gate.Awaits != "" && c.unwatched == nil && c.env.Read.Peek(c.ID) == nil
}
