package child

import (
	"context"
	"errors"
	"fmt"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/status"
)

// trialMemory is what is kept about the dry runs for a child.
type trialMemory struct {
	retry member.Retry
	// passed identifies the adoption that last passed, so that one which waits is not tried in every pass.
	passed string
}

// tryAdoptions holds back every adoption unless all can be made. Objects that someone else has
// installed work together, and may stop working if only some of them change.
func (all *Children) tryAdoptions(ctx context.Context) {
	var adoptions []*child
	for _, c := range all.ordered {
		if c.isToBeAdopted() {
			adoptions = append(adoptions, c)
		}
	}
	pace.InParallel(len(adoptions), func(i int) { adoptions[i].waits.refusal = adoptions[i].tryAdoption(ctx) })
	for _, refused := range adoptions {
		if !refused.waits.refusal.IsSet() {
			continue
		}
		for _, c := range adoptions {
			c.waits.adoption = refused
		}
		return
	}
}

// isToBeAdopted goes by cached metadata. It includes an object that the policy would adopt if another owner did not have it.
func (c *child) isToBeAdopted() bool {
	if c.delegated() || c.unwatched != nil {
		return false
	}
	live := c.env.Read.Peek(c.ID)
	if live == nil || object.IsDeleting(live) {
		return false
	}
	o := observation{record: c.env.Latest(c.ID, c.memory.record)}
	o.setLive(c, live)
	strangers := o.relation == ownership.Unowned || o.relation == ownership.Foreign || o.relation == ownership.RetainedByOther
	return strangers && o.mayAdopt
}

// forTrial returns a copy of the child whose writes are dry runs, and that remembers nothing.
func (c *child) forTrial() *child {
	trial, env, draft := *c, *c.env, *c.draft
	env.Write, env.KeepsRecords = write.Trial{Writer: env.Write}, false
	draft.manifest, draft.digests = draft.manifest.Clone(), nil
	trial.env, trial.draft, trial.kind = &env, &draft, rulesFor(c.ID.Kind)
	trial.all = &Children{Env: &env, Compare: c.all.Compare, Preview: c.all.Preview, Replaced: &Predecessors{}, wanted: c.all.wanted}
	trial.memory = &Memory{record: c.memory.record, retry: c.memory.trial.retry}
	return &trial
}

// tryAdoption returns why the child cannot be adopted, or the zero Health.
func (c *child) tryAdoption(ctx context.Context) health.Health {
	trial := c.forTrial()
	defer func() { c.memory.trial.retry = trial.memory.retry }()
	for range maxRounds {
		o := &observation{}
		err := observe(ctx, trial, o)
		if err != nil && len(trial.inputs) > 0 && c.env.Explain.Error(err).Reason == status.ReasonInputMissing {
			trial.inputs = nil // an earlier group may make them, and only the stamp depends on them
			continue
		}
		if err != nil {
			return c.explainObserveError(o, member.Gate{}, err)
		}
		d := decide(o, c.policy.OnChange == replace, c.env.Owner.GetUID())
		if d.verdict.IsFailed() {
			return d.verdict
		}
		takesOver := d.action == member.Adopt || d.action == member.Replace
		if !takesOver {
			return health.Health{}
		}
		adoption := fmt.Sprint(o.hash, o.live.GetUID(), o.live.GetGeneration())
		if o.live.GetGeneration() == 0 {
			adoption += o.live.GetResourceVersion()
		}
		if adoption == c.memory.trial.passed {
			return health.Health{}
		}
		switch _, _, err := trial.act(ctx, o, d.action); {
		case err == nil:
			c.memory.trial.passed = adoption
			return health.Health{}
		case !errors.Is(err, member.ErrStale):
			return c.env.Explain.Error(err)
		}
	}
	return keepsChanging(c.env)
}
