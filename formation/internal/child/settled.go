package child

import (
	"bytes"
	"context"
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
)

// A phase is what the last whole observation of a child has found, if that lets later passes skip theirs.
type phase uint8

const (
	unsettled phase = iota
	// A settled child needs nothing. That stays true while the wanted object, its inputs, and all of the
	// live object but its status stay the same. Until then a pass only judges the child's health.
	settled
	// A child that awaitsGate is missing and has no record. There is nothing to observe until it may be created.
	awaitsGate
)

// notePhase follows a whole observation and its decision.
func (c *child) notePhase(o *observation, d decision, gate member.Gate) {
	needsNothing := d.action == member.None && !d.verdict.IsSet() && o.relation == ownership.Ours && !o.frozen
	isNew := d.action == member.Create && o.record == member.Record{}
	switch {
	case isNew && gate.Awaits != "" && c.ID.Kind != kinds.Secret: // a Secret may have to report a lost value meanwhile
		c.phase = awaitsGate
	case needsNothing && o.sealed: // it is not checked for drift
		c.setClean(o, o.live)
		c.settle(o, o.live)
	case needsNothing:
		c.settle(o, o.live)
	}
}

// settleAfterCreate spares a new child its whole observation in the next pass. A Secret needs that one, to learn its stamp key.
func (c *child) settleAfterCreate(o *observation, live client.Object) {
	if c.ID.Kind != kinds.Secret && !ownership.IsFrozen(live) && c.env.Judge.HasMark(live, o.mark) {
		o.sealed = c.policy.IsCreateOnly()
		c.settle(o, live)
	}
}

func (c *child) settle(o *observation, live client.Object) {
	if c.memory.clean.object == live && c.hooks.Update == nil && c.kind.settles(c, o) {
		c.phase, c.sealed = settled, o.sealed
	}
}

// isStillSettled goes by the live object, which may be nil, and not by the inputs.
func (c *child) isStillSettled(live client.Object) bool {
	clean := c.memory.clean
	// An observation for Policy.Replaces may have moved the draft's hash on.
	if c.phase != settled || live == nil || clean.hash != c.hash {
		return false
	}
	return live == clean.object || differsOnlyInStatus(clean.object, live, c.env.Manager())
}

func differsOnlyInStatus(a, b client.Object, manager string) bool {
	return object.SameType(a, b) && contentVersion(a) == contentVersion(b) && !object.IsDeleting(b) &&
		maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) &&
		reflect.DeepEqual(a.GetOwnerReferences(), b.GetOwnerReferences()) && bytes.Equal(managed.Applied(a, manager), managed.Applied(b, manager))
}

// observeSettled returns the observation of a child that is still settled, and otherwise nil.
func (c *child) observeSettled(ctx context.Context) *observation {
	if c.phase != settled || c.unwatched != nil || c.cache.Check(c.ID.Key.Namespace) != nil {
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
	o := &observation{live: live, relation: ownership.Ours, stamp: c.stamp, hash: c.hash, recordHash: c.recordHash, record: c.memory.record, sealed: c.sealed}
	if !c.kind.resume(c, o) {
		return nil
	}
	c.memory.clean.object = live // so that an old version is not kept alive
	return o
}

func (c *child) stillAwaitsGate(gate member.Gate) bool {
	return c.phase == awaitsGate && gate.Awaits != "" && c.unwatched == nil && c.env.Read.Peek(c.ID) == nil
}

// IsQuick implements member.Quick.
func (s sequenced) IsQuick() bool {
	isAt := func(id object.ID, version string) bool {
		live := s.env.Caches.Kinds[id.Kind].Peek(id.Key)
		return live != nil && live.GetResourceVersion() == version
	}
	if s.phase != settled || s.hooks.Converged != nil || !isAt(s.ID, s.memory.judged) {
		return false
	}
	return !slices.ContainsFunc(s.digests, func(known inputDigest) bool { return !isAt(known.input, known.version) })
}
