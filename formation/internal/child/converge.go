package child

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// maxRounds bounds how often one pass goes back to one child.
const maxRounds = 4

// Converge implements member.Member. A conflict or a replacement makes it observe the child again.
func (c *child) Converge(ctx context.Context, gate member.Gate) member.Result {
	r := member.Result{Info: c.Info}
	again := true
	for round := 0; again && round < maxRounds; round++ {
		again = c.round(ctx, gate, &r)
	}
	if again {
		r.Health = keepsChanging(c.env)
	}
	r.Record = c.env.Latest(c.ID, c.memory.record)
	return r
}

func keepsChanging(env *member.Env) health.Health {
	env.Wake.Repeat(pace.BackOff(2))
	return health.Waiting(status.ReasonRetrying, "it keeps changing between our read and our write")
}

// round observes, decides and acts once.
func (c *child) round(ctx context.Context, gate member.Gate, r *member.Result) (again bool) {
	if c.stillAwaitsGate(gate) {
		r.Action, r.Health = member.Create, gate.Hold(member.Create).In(status.Creating)
		return false
	}
	o := c.observeSettled(ctx)
	if o == nil {
		o, c.phase = &observation{}, unsettled
		if err := observe(ctx, c, o); err != nil {
			r.Health, c.blocked = c.explainObserveError(o, gate, err), true
			return false
		}
	}
	d := decide(o, c.policy.OnChange == replace, c.env.Owner.GetUID())
	if c.phase == unsettled {
		c.notePhase(o, d, gate)
	}
	c.blocked = d.verdict.IsFailed()
	if d.verdict.IsSet() {
		r.Health = d.verdict
		return false
	}
	// The result keeps an action of an earlier round, such as the Replace before this Create.
	wroteContent := r.Done && r.Action != member.Mark
	if d.action != member.None && !wroteContent {
		r.Action, r.Done, c.action, c.planned = d.action, false, d.action, o
	}
	live, err := c.carryOut(ctx, gate, o, d, r)
	if c.all.Causes != nil {
		c.all.Causes.Unstick(ctx, c.env, &c.memory.cause, d.action == member.None && !o.frozen && !gate.Hold(member.Delete).IsSet())
	}
	switch {
	case errors.Is(err, member.ErrStale):
		return true
	case err != nil:
		r.Health = c.env.Explain.Error(err)
	case d.then != nil && live != nil:
		c.followed = d.then
		*r = withFollowUp(*r, d.then.run(ctx, gate, live, r.Done))
	}
	return false
}

// carryOut takes the decided action if the gate allows it, and sets the result's Health. It
// returns the object as it then is, or member.ErrStale if the child has to be observed again.
func (c *child) carryOut(ctx context.Context, gate member.Gate, o *observation, d decision, r *member.Result) (client.Object, error) {
	if d.action == member.None {
		r.Health = c.judgeAndRecord(ctx, o, o.live, r.Action)
		return o.live, nil
	}
	if !d.isChange {
		gate = gate.ForRepairs()
	}
	if hold := gate.Hold(d.action); hold.IsSet() {
		r.Health = creatingIfMissing(o, hold)
		return o.live, c.holdBack(ctx, gate, o, d.action)
	}
	now := c.env.Wake.Now()
	if !d.isChange && !c.env.Wake.Reached(c.memory.repairs.RepairDue(now)) {
		fields := health.Shorten(cmp.Or(strings.Join(o.drift, ", "), "this object"), health.MaxMessage/2)
		return nil, health.Waiting(status.ReasonContested, "someone keeps undoing the repair of %s, so repairs are being slowed", fields).Err()
	}
	live, futile, err := c.act(ctx, o, d.action)
	switch {
	case err != nil:
		return nil, err
	case futile:
		r.Action = member.None
	default:
		r.Done = true
		c.env.Announce(c.ID, d.action, o.drift...)
		if !d.isChange {
			c.memory.repairs.Count(now)
		}
	}
	switch {
	case d.action == member.Replace:
		if o.ended {
			c.memory.replacements.Count(now)
		}
		c.memory.record.Finished = false
		return nil, member.ErrStale
	case o.marking == markUnsafe && !futile: // its content has yet to be decided on
		return nil, member.ErrStale
	case d.action != member.Mark && c.suspectIgnored(o, live):
		return nil, member.ErrStale
	case d.action != member.Mark:
		o.content = contentCurrent
	}
	if d.action == member.Create {
		c.settleAfterCreate(o, live)
	}
	r.Health = c.judgeAndRecord(ctx, o, live, r.Action)
	return live, nil
}

// holdBack is for an action that has to wait. The child's mark does not wait for a gate, since
// it is what keeps the child from being lost.
func (c *child) holdBack(ctx context.Context, gate member.Gate, o *observation, action member.Action) error {
	markIsDue := o.live != nil && o.relation == ownership.Ours && o.marking != markCurrent
	if markIsDue && !gate.ForRepairs().Hold(member.Mark).IsSet() {
		if _, _, err := c.act(ctx, o, member.Mark); errors.Is(err, member.ErrStale) {
			return err
		}
	}
	return c.env.Write.Skip(c.cache, c.ID.Key, func() (client.Object, error) { return predict(c, o, action) })
}

// withFollowUp combines the results of an action and of its follow-up. The worse Health wins.
func withFollowUp(r, then member.Result) member.Result {
	if then.Action != member.None {
		r.Action, r.Done = then.Action, then.Done
	}
	saysLess := then.Health.Reason == status.ReasonRollingOut && !r.Health.IsReady() // the workload's own verdict has its pods' problem
	waitsToo := !then.Health.IsReady() && !r.Health.IsFailed() && !saysLess
	if then.Health.IsFailed() || waitsToo {
		r.Health = then.Health
	}
	return r
}

// explainObserveError explains why a child could not be observed.
func (c *child) explainObserveError(o *observation, gate member.Gate, err error) health.Health {
	h := c.env.Explain.Error(err)
	switch {
	case meta.IsNoMatchError(err) && c.all.installs(c.ID.Kind.Group):
		h = health.Waiting(status.ReasonKindNotInstalled, "waiting for its CRD to be served")
	case h.Reason == status.ReasonRetrying || h.Reason == status.ReasonForbidden || h.Reason == status.ReasonHookFailed:
		c.env.Wake.RetryIn(c.memory.polls.NextPoll())
		return h
	case h.Reason != status.ReasonInputMissing:
		return h
	}
	// An earlier group may be about to provide what is missing.
	if hold := gate.Hold(member.Create); hold.Reason == status.ReasonGated {
		h = hold
	}
	return creatingIfMissing(o, h)
}

// installs reports whether the formation itself has a CRD of the API group.
func (all *Children) installs(group string) bool {
	for id := range all.wanted {
		if id.Kind == kinds.CRD && strings.HasSuffix(id.Key.Name, "."+group) {
			return true
		}
	}
	return false
}

func creatingIfMissing(o *observation, h health.Health) health.Health {
	if o.live == nil {
		return h.In(status.Creating)
	}
	return h
}

// judgeAndRecord judges a child that needs no more writing, and records what it was made from.
func (c *child) judgeAndRecord(ctx context.Context, o *observation, live client.Object, action member.Action) health.Health {
	h := c.kind.judge(ctx, c, live, c.askHealth(ctx, live))
	if h.IsReady() {
		h = c.askConverged(ctx, action == member.None)
	}
	hasWantedContent := o.content == contentCurrent || o.sealed
	frozenByStranger := o.frozen && o.relation != ownership.Ours
	if hasWantedContent && !frozenByStranger {
		c.memory.record = member.Record{Hash: o.recordHash, UID: live.GetUID(), Finished: c.runsOnce && h.IsReady() || c.hasRunOnce(o)}
	}
	if o.frozen && h.IsReady() {
		h.Reason, h.Message = status.ReasonFrozen, "it is frozen by the annotation "+ownership.UpdateKey
	}
	return h
}
