package child

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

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
	// leftHelm is the object that its Helm release is known to list no more.
	leftHelm types.UID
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

// leaveHelm takes the objects out of their Helm releases, whose uninstall would delete them whatever
// they say themselves. It comes before the adoptions, as those remove the annotations that name the release.
func leaveHelm(ctx context.Context, adoptions []*child) {
	members := map[helm.Release][]*child{}
	for _, c := range adoptions {
		live, _ := c.env.Read.Object(ctx, c.ID) // its trial has just read it
		if release, ok := helm.ReleaseOf(live); ok && c.memory.trial.leftHelm != live.GetUID() {
			members[release] = append(members[release], c)
		}
	}
	for release, children := range members {
		env, first := children[0].env, children[0]
		ids := make([]object.ID, len(children))
		for i, c := range children {
			ids[i] = c.ID
		}
		err := env.Write.Confirm(ctx, write.ReadFromNow())
		if err == nil {
			err = env.Write.LeaveRelease(ctx, release, ids)
		}
		if err != nil {
			first.waits.refusal = env.Explain.Error(err)
			first.waits.refusal.Message = fmt.Sprintf("it is not adopted while uninstalling the Helm release %s would delete it: %s", release, first.waits.refusal.Message)
			if apierrors.IsForbidden(err) {
				first.waits.refusal.Message += "; let the operator list and patch the Secrets there, or delete the release's own and remove the annotation " + helm.NameKey
			}
			env.Wake.RetryIn(first.memory.polls.NextPoll())
			return
		}
		for _, c := range children {
			if live := c.env.Read.Peek(c.ID); live != nil {
				c.memory.trial.leftHelm = live.GetUID()
			}
		}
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
