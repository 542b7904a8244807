package child

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// job withholds a Job's TTL until the owner's status records its success. Otherwise a Job that
// ended and expired unseen would run again.
type job struct {
	plain
	ttlIsDue bool
}

func ttlPath() manifest.Path { return manifest.Fields("spec", "ttlSecondsAfterFinished") }

func (*job) compile(c *child) error {
	if c.policy.OnChange == once {
		c.runsOnce = true
		if !c.env.KeepsRecords {
			return errors.New("the policy Once: nothing would record that the Job has run, as only Converge does that, for an owner with a FormationStatus")
		}
	}
	if c.manifest().Get(ttlPath()) == nil {
		return nil
	}
	c.runsOnce, c.yielded = true, append(c.yielded, ttlPath())
	return fault.If(!c.env.KeepsRecords, "spec.ttlSecondsAfterFinished: the Job would run again each time it expired, "+
		"as only a whole formation of an owner with a FormationStatus records that it has run")
}

func (c *child) hasRunOnce(o *observation) bool {
	return c.policy.OnChange == once && o.record.Finished
}

func (j *job) inspect(ctx context.Context, c *child, o *observation) error {
	if c.runsOnce && o.record.Finished && o.record.Hash == o.recordHash {
		o.ifGone = health.Health{State: status.Ready, Reason: status.ReasonFinished, Message: "it succeeded, and its TTL has run out"}
	}
	if c.hasRunOnce(o) {
		o.ifGone = health.Health{State: status.Ready, Reason: status.ReasonFinished, Message: "it has succeeded, and does not run again"}
	}
	stored := c.env.Stored[c.ID]
	successIsStored := c.manifest().Get(ttlPath()) != nil && stored.Finished && stored.Hash == o.recordHash
	if len(c.env.Finished) > 0 && c.env.Finished[c.ID.Ref()] != o.recordHash {
		successIsStored = false // the owner's annotation is full, and a restore would lose the status
	}
	j.ttlIsDue = successIsStored && o.live != nil && !object.IsDeleting(o.live) && o.tree().Get(ttlPath()) == nil && c.askHealth(ctx, o.live).IsReady()
	if j.ttlIsDue {
		o.marking = max(o.marking, markOutdated)
	}
	return nil
}

func (*job) settles(c *child, _ *observation) bool { return !c.runsOnce }

func (*job) judge(ctx context.Context, c *child, live client.Object, h health.Health) health.Health {
	return workload{}.judge(ctx, c, live, h)
}

func (j *job) fill(c *child, o *observation, action member.Action, body manifest.Object) error {
	switch {
	case action == member.Create:
		body.Set(ttlPath(), nil)
	case j.ttlIsDue && o.keepsContent(action):
		body.Set(ttlPath(), c.manifest().Get(ttlPath()))
	}
	return nil
}
