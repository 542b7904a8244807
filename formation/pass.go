package formation

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

// maxParallel bounds the writes that one group, or one Set, has in flight.
const maxParallel = 32

// pass is one look at one owner. It never waits: what is not ready is reported, and
// a watch or a timer starts the next pass.
type pass struct {
	*engine
	request
	owner    client.Object // shared with the cache
	self     identity
	memory   *memory
	number   uint64
	now      time.Time
	began    time.Time // by the real clock
	logger   logr.Logger
	origin   origin
	readOnly bool
	// rehearsal is set if the pass only makes a plan.
	rehearsal *rehearsal

	stored   map[identity]record // as the owner's status has them
	wanted   map[identity]*child
	drafts   drafts
	sets     map[identity]*setPass
	edits    map[identity]*editChain
	rosters  rosters
	strays   map[schema.GroupKind][]client.Object // that the owner controls, and no Set identifies
	reserved []identity                           // guarded by the reservations' lock
	events   []event
	awaits   []Health
	attached []any
	secrets  secrets

	confirmOnce func() error
	outdated    atomic.Bool // the owner has changed, and a pass for that is coming
	wrote       atomic.Bool
	ownVersion  atomic.Pointer[string] // of the owner, as this pass last wrote it
	undeclared  atomic.Pointer[error]  // of a read that the Definition does not allow
}

func (e *engine) newPass(ctx context.Context, owner client.Object, m *memory, req request) *pass {
	p := &pass{
		engine: e, request: req, owner: owner, self: e.identify(owner), memory: m,
		now: e.clock.Now(), logger: log.FromContext(ctx), readOnly: isPaused(owner),
		stored: storedRecords(owner), wanted: map[identity]*child{}, began: time.Now(),
	}
	if e.uses(useMember | useEdit) {
		p.sets, p.edits = map[identity]*setPass{}, map[identity]*editChain{}
		p.strays = map[schema.GroupKind][]client.Object{}
	}
	p.confirmOnce = sync.OnceValue(func() error { return p.confirmOwner(ctx) })
	if req.solo {
		p.number, p.origin = forGood, fromApply
	} else {
		m.passes++
		p.number = m.passes
	}
	return p
}

func (p *pass) run(ctx context.Context) (Report, error) {
	var report Report
	switch {
	case p.owner.GetDeletionTimestamp() == nil || p.outlasts:
		report = p.keep(ctx)
	case p.holdsOwner():
		report = p.letGo(ctx)
	case p.uses(useMember) && p.status != nil && !p.solo:
		report = p.watchMembersGo(ctx)
	default:
		return Report{Health: ownerTerminating()}, nil
	}
	if p.outdated.Load() {
		report.Health = ownerChanged()
		return report, nil
	}
	var err error
	report.attached = p.attached
	if !p.solo {
		report, err = p.writeStatus(ctx, report)
		p.tell(report)
		if report.reachedChildren() {
			p.sweep(p.memory)
		}
	}
	if err != nil || !report.reachedChildren() && !p.readOnly {
		p.wakeIn(backOff(p.memory.failures))
		p.memory.failures++
	} else {
		p.memory.failures = 0
	}
	return report, err
}

// keep is the pass for an owner that is not being deleted.
func (p *pass) keep(ctx context.Context) Report {
	groups, problem := p.ask(ctx, p.wants, "")
	if err := p.setFinalizers(ctx, problem == nil); err != nil {
		return Report{Health: p.explainOwner(err)}
	}
	switch {
	case problem != nil:
		return Report{Health: p.explain(problem)}
	case p.remove:
		return summarize(p.prune(ctx, "", nil, nil, func(o owned) bool { return p.wanted[o.id] != nil }))
	}
	steps, gate := p.convergeGroups(ctx, groups)
	if !p.solo {
		steps = append(steps, p.prune(ctx, gate, p.strays, p.wanted, func(o owned) bool { return o.mark.Origin != fromApply })...)
	}
	return p.summarize(steps)
}

// watchMembersGo keeps the counts in a deleted owner's status true, and writes nothing else.
func (p *pass) watchMembersGo(ctx context.Context) Report {
	p.readOnly = true
	groups, _ := p.ask(ctx, p.wants, "")
	steps, _ := p.convergeGroups(ctx, groups)
	return Report{Health: ownerTerminating(), Steps: steps}
}

// ask asks the author what is wanted.
func (p *pass) ask(ctx context.Context, build buildFunc, culprit string) (groups [][]*child, problem error) {
	// A Set or an edit decides on what Build reads, so that must show every write of ours.
	if p.uses(useMember | useEdit) {
		if err := p.resolveDoubts(ctx); err != nil {
			return nil, err
		}
	}
	err := guard(func() error {
		f, err := build(ctx, cache.Copy(p.owner), View{p})
		if err != nil {
			return err
		}
		if err := p.undeclared.Load(); err != nil {
			return *err // a Build that takes any error for "not found" would never see the object
		}
		if groups, err = p.compile(ctx, f); err == nil {
			p.events, p.awaits, p.attached = f.events, f.awaits, f.attached
		}
		return err
	})
	if err != nil {
		return nil, verdict{p.blame(reasonBuildFailed, culprit, err)}
	}
	return groups, nil
}

// convergeGroups goes through all the groups, since what is behind a closed gate is
// still repaired. It returns what the first closed gate waits for.
func (p *pass) convergeGroups(ctx context.Context, groups [][]*child) (steps []Step, gate string) {
	for _, group := range groups {
		done := p.convergeGroup(ctx, group, gate)
		steps = append(steps, done...)
		if gate == "" && slices.ContainsFunc(done, func(s Step) bool { return s.State != status.Ready }) {
			gate = fmt.Sprintf("group %q", group[0].group)
		}
	}
	return steps, gate
}

// convergeGroup converges the members in parallel, in two waves: what needs a
// Secret or ConfigMap of the same group goes after it.
func (p *pass) convergeGroup(ctx context.Context, group []*child, gate string) []Step {
	steps := make([]Step, len(group))
	for _, second := range [...]bool{false, true} {
		inParallel(len(group), func(i int) {
			c, gate := group[i], gate
			if second != (len(c.needs) > 0) {
				return
			}
			for _, need := range c.needs {
				if gate == "" && steps[slices.Index(group, need)].State != status.Ready {
					gate = need.id.String()
				}
			}
			steps[i] = p.converge(ctx, c, gate)
		})
	}
	return steps
}

func inParallel(n int, do func(i int)) {
	var (
		next    atomic.Int64
		workers sync.WaitGroup
	)
	work := func() {
		for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
			do(i - 1)
		}
	}
	for range min(n, maxParallel) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

// watch has the owner woken when what it reads changes.
func (p *pass) watch(what read, selector labels.Selector) {
	if p.rehearsal != nil {
		p.rehearsal.load(what, selector)
		return
	}
	p.readers.add(p.memory, p.number, what, selector)
}

func (p *pass) wakeAt(due time.Time) {
	if p.rehearsal != nil {
		p.rehearsal.wake(due)
		return
	}
	p.schedule(p.memory, due)
}

// wakeIn is for retries and polls, which are no part of a plan.
func (p *pass) wakeIn(delay time.Duration) {
	if p.rehearsal == nil {
		p.wakeAt(p.clock.Now().Add(delay))
	}
}

func (p *pass) startIfLazy(ctx context.Context, kind schema.GroupKind) error {
	if p.lazy(p.find(kind)) {
		return p.consult(ctx, kind)
	}
	return nil
}

// takeReply takes in the reply to a write.
func (p *pass) takeReply(k *cache.Kind, id identity, reply client.Object) {
	if p.wrote.Store(true); id == p.self {
		p.ownVersion.Store(new(version(reply)))
	}
	k.Put(reply)
}

// cacheFor returns the cache that has an object first. For the owner that is its own.
func (p *pass) cacheFor(id identity) *cache.Kind {
	if id == p.self && p.owners != nil {
		return p.owners
	}
	return p.caches[id.kind]
}

// get returns a whole object, or nil if there is none, and watches it.
func (p *pass) get(ctx context.Context, id identity) (client.Object, error) {
	p.watch(readOf(id), nil)
	if err := p.startIfLazy(ctx, id.kind); err != nil {
		return nil, err
	}
	obj, err := p.caches[id.kind].Get(ctx, id.key)
	p.secrets.note(id.kind, obj)
	return obj, err
}
