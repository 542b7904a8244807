package formation

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// converge takes one child through observe, decide and act. If the gate before it
// is closed, gate names what it waits for.
func (p *pass) converge(ctx context.Context, c *child, gate string) Step {
	step := newStep(c.id, c.displayType, c.group)
	if c.task != nil {
		c.task.converge(ctx, gate, &step)
		return step
	}
	if c.reconcile != nil {
		p.delegate(ctx, c, gate, &step)
		return step
	}
	// A conflict or a replacement sends it round again, on what a live read showed.
	o, again := p.advance(ctx, c, gate, &step)
	for round := 1; again && round < maxRounds; round++ {
		o, again = p.advance(ctx, c, gate, &step)
	}
	if again {
		step.Health = p.keepsChanging()
	} else if c.grows {
		p.grow(ctx, c, o, gate, &step)
	}
	step.record = p.recordOf(c.id, c.memory)
	return step
}

func (p *pass) advance(ctx context.Context, c *child, gate string, step *Step) (o observation, again bool) {
	o, err := p.observe(ctx, c)
	if err != nil {
		step.Health = p.unobserved(c, o, gate, err)
		return o, false
	}
	d := decide(c.rules, o, p.owner.GetUID())
	if d.action != ActionNone && (!step.Done || step.Action == ActionMark) {
		step.Action, step.Done = d.action, false
	}
	if p.rehearsal != nil {
		if o.pretended, err = p.pretend(c, o, d); err != nil {
			step.Health = p.explain(err)
			return o, false
		}
	}
	switch {
	case d.verdict.State != "":
		step.Health = d.verdict
		return o, false
	case d.action == ActionNone:
		step.Health, o.settled = p.settle(ctx, c, o, o.live), true
		return o, false
	case d.fresh && gate != "":
		step.Health = unstarted(o, waiting(reasonGated, "waiting for %s", gate))
		if o.live == nil || o.standing != ours || !o.misMarked || p.readOnly {
			return o, false
		}
		// Its content waits. What keeps it from being lost cannot.
		_, again, _ = p.write(ctx, c, o, ActionMark)
		return o, again
	case p.readOnly:
		step.Health = unstarted(o, paused(d.action))
		return o, false
	}

	if !d.fresh && !p.mayRepair(c.memory) {
		step.Health = waiting(reasonContested, "someone keeps undoing the repair of %s, so repairs are being slowed", subject(o))
		return o, false
	}
	live, again, problem := p.write(ctx, c, o, d.action)
	switch {
	case again:
		return o, true
	case errors.Is(problem, errFutile):
		step.Action = ActionNone
	case problem != nil:
		step.Health = p.explain(problem)
		return o, false
	default:
		step.Done = true
		p.announce(c.id, d.action, o.drift)
		if !d.fresh {
			c.memory.repairs, c.memory.lastRepair = c.memory.repairs+1, p.now
		}
	}
	if d.action == ActionReplace && p.rehearsal == nil {
		c.memory.record.finished = false
		return o, true
	}
	if d.action == ActionMark && o.exposed && problem == nil {
		return o, true
	}
	o.changed = o.changed && d.action == ActionMark
	step.Health = p.settle(ctx, c, o, live)
	o.live, o.settled = live, true
	return o, false
}

func (p *pass) write(ctx context.Context, c *child, o observation, action Action) (live client.Object, again bool, problem error) {
	if p.rehearsal != nil {
		live, problem = rehearseWrite(o, action)
		return live, false, problem
	}
	again, problem = p.attempt(ctx, c.id, c.memory, o.live, action, o.hash, func() (err error) {
		live, err = p.act(ctx, c, o, action)
		if apierrors.IsInvalid(err) && len(o.immutable) > 0 && refusedAsImmutable(err) {
			// The API server does not always say which field it means.
			return immutableChange(o)
		}
		return err
	})
	return live, again, problem
}

func (p *pass) unobserved(c *child, o observation, gate string, err error) Health {
	health := p.explain(err)
	if p.rehearsal != nil {
		p.rehearsal.note(c.id).Blocked = true
	}
	switch {
	case meta.IsNoMatchError(err) && p.installs(c.id.kind.Group):
		health = waiting(reasonNotInstalled, "waiting for its CRD to be served")
	case health.Reason == reasonRetrying || health.Reason == reasonForbidden || health.Reason == reasonHookFailed:
		p.poll(c.memory)
		return health
	case health.Reason != reasonInputMissing:
		return health
	}
	if gate != "" {
		health = waiting(reasonGated, "waiting for %s", gate)
	}
	return unstarted(o, health)
}

// installs reports whether the formation itself has a CRD of the API group.
func (p *pass) installs(group string) bool {
	for id := range p.wanted {
		if id.kind == kinds.CRD && strings.HasSuffix(id.key.Name, "."+group) {
			return true
		}
	}
	return false
}

func unstarted(o observation, health Health) Health {
	if o.live == nil {
		health.State = status.Creating
	}
	return health
}

func paused(action Action) Health {
	return waiting(reasonPaused, "%s is held back by the annotation %s", action, PausedKey)
}

func subject(o observation) string {
	if len(o.drift) == 0 {
		return "this object"
	}
	return shorten(strings.Join(o.drift, ", "), maxMessage/2)
}

const (
	// freeRepairs is how often in a row a child is repaired at once. After that the
	// other side is taken to be a controller, and racing it would only load the server.
	freeRepairs = 10
	// truce is the time without a repair that ends a row.
	truce = 2 * lastBackOff
)

func (p *pass) mayRepair(m *childMemory) bool {
	if p.now.Sub(m.lastRepair) > truce {
		m.repairs = 0
	}
	return m.repairs < freeRepairs || View{p}.Reached(m.lastRepair.Add(backOff(m.repairs-freeRepairs)))
}

// settle judges a child that needs no more writing, and records what it was made from.
func (p *pass) settle(ctx context.Context, c *child, o observation, live client.Object) Health {
	health := p.healthOf(c, live)
	if c.id.kind == kinds.Claim && health.State == status.Waiting {
		switch awaits, err := p.awaitsConsumer(ctx, live); {
		case err != nil:
			health = p.explain(err)
		case awaits:
			health = ready()
		}
	}
	if health.State == status.Ready {
		health = p.askConverged(ctx, c)
	}
	if (!o.changed || o.sealed) && (!o.frozen || o.standing == ours) {
		c.memory.record = record{hash: o.recordHash, uid: live.GetUID(), finished: c.ttl != nil && health.State == status.Ready}
	}
	if o.frozen && health.State == status.Ready {
		health.Reason, health.Message = reasonFrozen, "it is frozen by the annotation "+UpdateKey
	}
	return health
}

func (p *pass) healthOf(c *child, live client.Object) (health Health) {
	if c.health == nil {
		return ready()
	}
	err := guard(func() error {
		if reflect.TypeOf(live) != reflect.TypeOf(c.empty) {
			converted := cache.Copy(c.empty)
			if err := copyInto(converted, live); err != nil {
				return err
			}
			live = converted
		}
		health = c.health.Health(live)
		return nil
	})
	if err != nil {
		return p.blame(reasonHookFailed, "its Health hook: ", err)
	}
	return p.tidy(health)
}

func (p *pass) askConverged(ctx context.Context, c *child) Health {
	var (
		converged = c.converged == nil
		err       error
	)
	if p.rehearsal != nil {
		converged = converged || p.wasReady(c.id) && p.rehearsal.note(c.id).Action == ActionNone
	} else if !converged {
		namespace := c.id.key.Namespace
		if namespace == "" {
			namespace = p.owner.GetNamespace()
		}
		err = guard(func() (err error) {
			converged, err = c.converged.Converged(ctx, p.hookClient(), namespace)
			return err
		})
	}
	if converged && err == nil {
		c.memory.polls = 0
		return ready()
	}
	p.poll(c.memory)
	var crash panicError
	switch {
	case errors.As(err, &crash):
		return p.blame(reasonHookFailed, "its Converged hook: ", err)
	case err != nil:
		return waiting(reasonRetrying, "its Converged hook: %s", p.words(err, maxMessage))
	}
	return waiting(reasonProgressing, "waiting for it to converge")
}

const slowestPoll = 10 * time.Second

// poll wakes the owner for something that no watch will show.
func (p *pass) poll(m *childMemory) {
	p.wakeIn(min(backOff(m.polls), slowestPoll))
	m.polls++
}

// delegate hands a child to its Reconcile hook. Nobody can tell a change from a
// repair in there, so a closed gate holds back both.
func (p *pass) delegate(ctx context.Context, c *child, gate string, step *Step) {
	step.Action = ActionOpaque
	p.watch(readOf(c.id), nil)
	switch {
	case gate != "":
		step.Health = waiting(reasonGated, "waiting for %s", gate)
		return
	case p.readOnly:
		step.Health = paused(ActionOpaque)
		return
	case p.rehearsal != nil:
		step.Health = p.askConverged(ctx, c)
		return
	}
	_, problem := p.attempt(ctx, c.id, c.memory, nil, ActionOpaque, fmt.Sprint(p.owner.GetGeneration()), func() error {
		err := guard(func() (err error) {
			step.Done, err = c.reconcile.Reconcile(ctx, p.hookClient(), cache.Copy(p.owner))
			return err
		})
		if err != nil {
			return verdict{p.blame(reasonHookFailed, "its Reconcile hook: ", err)}
		}
		return nil
	})
	if problem != nil {
		step.Health = p.explain(problem)
		return
	}
	if step.Done {
		p.announce(c.id, ActionOpaque, nil)
	}
	step.Health = p.askConverged(ctx, c)
}
