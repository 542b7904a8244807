package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/helm"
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
	isRefused := func(c *child) bool { return c.waits.refusal.IsSet() }
	if !slices.ContainsFunc(adoptions, isRefused) {
		leaveHelm(ctx, adoptions)
	}
	if i := slices.IndexFunc(adoptions, isRefused); i >= 0 {
		for _, c := range adoptions {
			c.waits.adoption = adoptions[i]
		}
	}
}

// leaveHelm takes the objects out of their Helm releases, whose uninstall would delete them whatever they
// say themselves. No gate holds it back, so a release may be uninstalled while an adoption waits.
func leaveHelm(ctx context.Context, adoptions []*child) {
	members, first := map[helm.Release][]write.Installed{}, map[helm.Release]*child{}
	for _, c := range adoptions {
		live, err := c.env.Read.Object(ctx, c.ID)
		if err != nil {
			c.waits.refusal = c.env.Explain.Error(err)
			c.env.Wake.RetryIn(c.memory.polls.NextPoll())
			return
		}
		if release, ok := helm.ReleaseOf(live); ok {
			members[release], first[release] = append(members[release], write.Installed{Kind: c.cache, Object: live}), cmp.Or(first[release], c)
		}
	}
	for release, c := range first {
		err := c.env.Write.Confirm(ctx, write.ReadFromNow())
		if err == nil {
			err = c.env.Write.LeaveRelease(ctx, release, members[release])
		}
		if err == nil {
			continue
		}
		refusal := c.env.Explain.Error(err)
		refusal.Message = fmt.Sprintf("it is not adopted while uninstalling the Helm release %s would delete it: %s", release, refusal.Message)
		if apierrors.IsForbidden(err) {
			refusal.Message += "; let the operator list and patch the Secrets there, or delete the release's own and remove the annotation " + helm.NameKey
		}
		c.waits.refusal = refusal
		c.env.Wake.RetryIn(c.memory.polls.NextPoll())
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
	draft.tree, draft.digests = c.manifest().Clone(), nil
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
