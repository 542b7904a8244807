package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/deadline"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/status"
)

func (c *child) askHealth(ctx context.Context, live client.Object) health.Health {
	if c.hooks.Health == nil {
		return health.Ready()
	}
	var (
		h   health.Health
		err error
	)
	// A deadline costs a goroutine, so a version that the hook has already judged gets none.
	if version := live.GetResourceVersion(); version == c.memory.judged {
		h, err = fault.Try(func() (health.Health, error) { return c.hooks.Health(live) })
	} else {
		h, err = deadline.Call(ctx, c.env.Calls, deadline.Site{ID: c.ID, Name: "Health"}, func(context.Context) (health.Health, error) { return c.hooks.Health(live) })
	}
	if err != nil {
		return c.env.Explain.Hook("its Health hook: ", err)
	}
	c.memory.judged = live.GetResourceVersion()
	return c.env.Explain.Tidy(h)
}

// askConverged polls while the hook says no. Where the hook is not called, as in a plan, it
// counts as met if the child is untouched and the owner's status has it as ready.
func (c *child) askConverged(ctx context.Context, untouched bool) health.Health {
	if c.hooks.Converged == nil {
		c.memory.polls = 0
		return health.Ready()
	}
	namespace := cmp.Or(c.ID.Key.Namespace, c.env.Owner.GetNamespace())
	converged, err := c.callWithClient(ctx, "Converged", untouched && c.wasReady(), func(ctx context.Context, cl client.Client) (bool, error) {
		return c.hooks.Converged.Converged(ctx, cl, namespace)
	})
	if converged && err == nil {
		c.memory.polls = 0
		return health.Ready()
	}
	c.env.Wake.RetryIn(c.memory.polls.NextPoll())
	switch {
	case errors.As(err, &fault.Panic{}), errors.As(err, &fault.Timeout{}):
		return c.env.Explain.Hook("its Converged hook: ", err)
	case err != nil:
		return health.Waiting(status.ReasonRetrying, "its Converged hook: %s", c.env.Explain.Text(err.Error()))
	}
	return health.Waiting(status.ReasonProgressing, "waiting for it to converge")
}

// callWithClient runs a hook within its deadline. A dry run returns assumed.
func (c *child) callWithClient(ctx context.Context, name string, assumed bool, hook func(context.Context, client.Client) (bool, error)) (bool, error) {
	return c.env.Write.Call(func(cl client.Client) (bool, error) {
		return deadline.Call(ctx, c.env.Calls, deadline.Site{ID: c.ID, Name: name}, func(ctx context.Context) (bool, error) { return hook(ctx, cl) })
	}, assumed)
}

// callUpdate runs the Update hook within its deadline. After an error the hook may still be changing edited.
func (c *child) callUpdate(ctx context.Context, edited client.Object) error {
	_, err := deadline.Call(ctx, c.env.Calls, deadline.Site{ID: c.ID, Name: "Update"}, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, c.hooks.Update.Update(ctx, edited)
	})
	return err
}

// wasReady goes by the entry that counts the rest, for a child that status has no room to list.
func (c *child) wasReady() bool {
	holder, ok := c.env.Owner.Object.(status.FormationStatusInterface)
	if !ok {
		return false
	}
	entries := holder.GetStatus().Resources
	i := slices.IndexFunc(entries, func(r *status.ResourceStatus) bool {
		if r == nil {
			return false
		}
		return member.IDOf(r) == c.ID || r.Reason == status.ReasonNotListed
	})
	return i >= 0 && entries[i].State == status.Ready
}

// delegate is a child whose Reconcile hook takes over its whole life.
type delegate struct{ *child }

// Converge implements member.Member. Nobody can tell a change from a repair in the hook, so a
// closed gate holds back both.
func (c delegate) Converge(ctx context.Context, gate member.Gate) member.Result {
	env, r := c.env, member.Result{Info: c.Info, Action: member.Opaque, Health: gate.Hold(member.Opaque)}
	env.Wake.Watch(wake.ReadOf(c.ID), nil)
	if r.Health.IsSet() {
		return r
	}
	reconcile := func(ctx context.Context, cl client.Client) (bool, error) {
		return c.hooks.Reconcile.Reconcile(ctx, cl, cache.Copy(env.Defaulted))
	}
	attempt := member.Attempt{
		ID: c.ID, Kind: c.cache, Action: member.Opaque, Token: fmt.Sprint(env.Owner.GetGeneration()), Proof: write.NoProof(), Retry: &c.memory.retry,
	}
	err := env.Attempt(ctx, attempt, func() (err error) {
		r.Done, err = c.callWithClient(ctx, "Reconcile", false, reconcile)
		if err != nil {
			return env.Explain.Hook("its Reconcile hook: ", err).Err()
		}
		return nil
	})
	if err != nil {
		r.Health = env.Explain.Error(err)
		return r
	}
	if r.Done {
		env.Announce(c.ID, member.Opaque)
	}
	r.Health = c.askConverged(ctx, true)
	return r
}

// Describe implements member.Member. Only the hook knows what it wants.
func (c delegate) Describe(r member.Result) member.Description { return c.Info.Describe(r) }
