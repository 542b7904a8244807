package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/deadline"
	"github.com/formation-sdk/formation/formation/internal/diagnose"
	"github.com/formation-sdk/formation/formation/internal/edit"
	"github.com/formation-sdk/formation/formation/internal/explain"
	"github.com/formation-sdk/formation/formation/internal/external"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/journal"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/ownerstatus"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/recorder"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/formation/internal/schedule"
	"github.com/formation-sdk/formation/formation/internal/task"
	"github.com/formation-sdk/formation/formation/internal/telemetry"
	"github.com/formation-sdk/formation/formation/internal/view"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/status"
)

// request is what a pass is asked to do.
type request struct {
	build   buildFunc
	partial bool // the formation is only part of what the owner has
	remove  bool // its resources are to go
	// keepsBuild is set if build is the same function in every pass.
	keepsBuild bool
	// stored, if set, is the owner as it is before the change that a plan is for.
	stored client.Object
	// afterBuild, if set, is given the groups once they have been checked, and may change their members.
	afterBuild func([]compiledGroup)
	// afterGroup, if set, sees the results of each group, and may change them.
	afterGroup func([]member.Result)
	// releaseWorker, if set, is called when the pass begins to wait for an author's code.
	releaseWorker func()
}

// cluster is what a pass runs against. engine.run gives it the real one, and Plan a snapshot.
type cluster struct {
	caches       *catalog.Caches
	api          client.Reader
	tracker      wake.Tracker
	clock        clock.PassiveClock
	watchedSince time.Time
	writer       func(*write.OwnerCheck, *view.Reader) write.Writer
	judge        func(*ownership.Owner) ownership.Judge
	compare      child.Comparer
	preview      func(write.Apply) (client.Object, error)
	keepsDrafts  bool
	claimNames   *child.ClaimNames
	// backlog, if set, reports whether other owners are waiting for a pass.
	backlog func() bool
	causes  *diagnose.Source
	server  server

	stallAfter  time.Duration
	callTimeout time.Duration
	workers     *deadline.Workers
	wakeOwner   func()
	runner      func(client.Object, explain.Explainer) call.Runner
	claims      *call.Claims

	log     logr.Logger
	metrics *telemetry.Metrics
	record  func(recorder.Event)
}

// pass is one look at one owner: it builds the formation, goes through the groups, prunes and
// reports. It never waits: what is not ready is reported, and a watch or a timer starts the next pass.
type pass struct {
	def    *checked
	req    request
	env    *member.Env
	memory *memory
	server server
	// stallAfter is as in the Definition.
	stallAfter time.Duration
	backlog    func() bool
	// runnerFor makes the env's Runner, whose calls are given the owner.
	runnerFor func(client.Object, explain.Explainer) call.Runner
	// tracker is the env's Wake.
	tracker  *deadline.Tracker
	paused   bool
	watching bool // it is paused because a deleted owner's members are left to the garbage collector
	orphaned bool // the owner is being deleted without its children

	children  *child.Children
	edits     *edit.Edits
	sets      *setList
	tasks     *task.Tasks
	externals *external.Externals
	schedules *schedule.Schedules

	defaultsProblem health.Health // if Default has failed
	warnings        []string      // of Validate

	built    Formation // what Build or Finalize returned, if that had no mistake
	buildErr error
	keepable *lastBuild
	// buildReturned is set if Build gave a formation, so that a buildErr is a mistake in that.
	buildReturned bool
	complete      bool // it has been through all that the owner wants
}

func newPass(def *checked, obj client.Object, m *memory, number uint64, req request, c cluster) *pass {
	gvk := def.catalog.Owner.GVK
	owner := &ownership.Owner{
		Object: obj, ID: object.IDOf(gvk.GroupKind(), obj), GVK: gvk,
		Controller: def.catalog.Controller, BuildsWhileDeleting: def.buildsWhileDeleting,
	}
	if req.partial {
		owner.Origin = ownership.FromApply
	}
	secrets, tracker := &redact.Secrets{}, &deadline.Tracker{Tracker: c.tracker}
	reader := &view.Reader{Caches: c.caches, API: c.api, Wake: tracker, Secrets: secrets, Owner: owner.ID}
	check := &write.OwnerCheck{Owner: owner, Owners: c.caches.Owners, Wake: c.tracker, LastRead: &m.lastRead}
	env := &member.Env{
		Owner: owner, Defaulted: obj, Pass: number, Stored: member.RecordsOf(obj), Finished: member.FinishedOf(obj),
		KeepsRecords: def.keepsStatus() && !req.partial, SentStatus: m.status.Sent,
		Caches: c.caches, Read: reader, Judge: c.judge(owner), Wake: tracker, Clock: c.clock,
		Write: c.writer(check, reader), OwnerCheck: check, Unconfirmed: &m.unconfirmed,
		Secrets: secrets, Explain: explain.Explainer{Secrets: secrets, Log: c.log},
		Log: c.log, Metrics: c.metrics, Record: c.record, EventLimits: &m.eventLimits,
	}
	env.Journal, env.Runner, env.Slots = journal.Open(check, env.Write, &m.journal), c.runner(obj, env.Explain), &m.slots
	env.Calls = &deadline.Caller{
		Limit: c.callTimeout, Owner: check, Memory: &m.calls, Workers: c.workers, Wake: tracker, Clock: c.clock,
		Release: req.releaseWorker, Returned: c.wakeOwner,
	}
	return &pass{
		def: def, req: req, env: env, memory: m, server: c.server, stallAfter: c.stallAfter, backlog: c.backlog, runnerFor: c.runner, tracker: tracker, paused: ownership.IsPaused(obj),
		children:  &child.Children{Env: env, Memories: &m.children, KeepsDrafts: c.keepsDrafts, ClaimNames: c.claimNames, Compare: c.compare, Preview: c.preview, Causes: c.causes, Replaced: &m.replaced},
		edits:     &edit.Edits{Env: env, Memories: &m.edits},
		tasks:     &task.Tasks{Env: env},
		externals: &external.Externals{Env: env, Kinds: def.externals, Memories: &m.externals, Claims: c.claims},
		schedules: &schedule.Schedules{Journal: env.Journal, Wake: tracker},
		sets: &setList{
			env: env, memories: &m.sets, watchedSince: c.watchedSince,
			roster: &view.Roster{Reader: reader, Judge: env.Judge, OwnerIsDeleting: object.IsDeleting(obj)},
		},
	}
}

// end cuts off the author's code that is still running.
func (p *pass) end() {
	p.env.Calls.End()
	p.tracker.Close()
}

// run is the top of every pass, and of every plan.
func (p *pass) run(ctx context.Context) (Report, error) {
	p.children.RecallPredecessors()
	if undecodable, ok := p.env.Owner.Object.(*cache.Undecodable); ok {
		return p.reportUndecodable(ctx, undecodable)
	}
	var s member.Summary
	err := p.env.Caches.Fill(ctx, p.env.Owner.ID.Key)
	p.setDefaults(ctx)
	deleting := object.IsDeleting(p.env.Owner.Object)
	if deleting && err == nil {
		p.orphaned, err = p.wasOrphaned(ctx)
	}
	switch err = cmp.Or(err, p.env.Journal.Err()); {
	case err != nil:
		s = p.ownerFailed(err)
	case !deleting || p.def.buildsWhileDeleting:
		s = p.converge(ctx)
		p.mendManagedFields(ctx)
		p.mendReferences(ctx)
	case p.env.Owner.HoldsFinalizer():
		s = p.finalizeAndTearDown(ctx)
	case p.def.catalog.Uses(catalog.Member) && p.def.status != nil && !p.req.partial:
		s = p.watchMembersGo(ctx)
	default:
		return Report{Health: Health(ownerTerminating())}, nil
	}
	report := newReport(s, p.built.attached)
	if p.env.OwnerCheck.Abandoned() {
		report.Health = Health(write.OwnerChanged())
		return report, nil
	}
	err = nil
	if !p.req.partial {
		p.children.RecordPredecessors(&s)
		reporter := p.reporter()
		if shown := report; p.def.status != nil {
			reporter.Hook = func(owner client.Object) error { return p.callStatus(ctx, owner, shown) }
		}
		err = reporter.Write(ctx, &s)
		if p.env.OwnerCheck.Abandoned() {
			report.Health = Health(write.OwnerChanged())
			return report, nil
		}
		reporter.Announce(&s, p.built.events, p.def.keepsStatus())
		report.Health, p.complete = Health(s.Health), s.ReachedMembers()
	}
	stuck := !s.ReachedMembers() && !p.paused
	if stuck || err != nil {
		p.env.Wake.RetryIn(p.memory.failures.Next())
	} else {
		p.memory.failures = 0
	}
	return report, err
}

func (p *pass) callStatus(ctx context.Context, owner client.Object, report Report) error {
	_, err := deadline.Call(ctx, p.env.Calls, deadline.Site{Name: "Status"}, func(ctx context.Context) (struct{}, error) {
		if p.def.setDefaults == nil || p.defaultsProblem.IsSet() {
			return struct{}{}, p.def.status(ctx, owner, View{pass: p}, report)
		}
		// The defaults themselves are no change to write.
		before := p.def.withDefaults(owner)
		after := cache.Copy(before)
		if err := p.def.status(ctx, after, View{pass: p}, report); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, copyChanges(owner, before, after)
	})
	return err
}

func (p *pass) reporter() ownerstatus.Reporter {
	return ownerstatus.Reporter{
		Env: p.env, Memory: &p.memory.status, CRDFields: p.server.statusFields, StallAfter: p.stallAfter, Backlog: p.backlog,
		Paused: p.paused, Deleting: p.watching, HasSets: len(p.sets.all) > 0,
	}
}

// converge is the pass for an owner that is not being deleted.
func (p *pass) converge(ctx context.Context) member.Summary {
	groups, problem := p.build(ctx, p.req.build, "")
	if err := p.setFinalizers(ctx, !problem.IsSet()); err != nil {
		return p.ownerFailed(err)
	}
	switch {
	case problem.IsSet():
		p.restoreAccepted(ctx)
		return member.Summary{Health: problem}
	case p.req.remove:
		return member.Summarize(p.prune(ctx, member.Gate{Paused: p.paused}, nil, child.Wanted))
	}
	if err := p.recordAccepted(ctx); err != nil {
		return p.ownerFailed(err)
	}
	// A formation that awaits something may have left out what depends on that.
	incomplete := len(p.built.awaits) > 0
	if incomplete {
		p.sets.keepMembersOfMissingSets()
	}
	if err := p.updateJournal(ctx, !incomplete); err != nil {
		return p.ownerFailed(err)
	}
	results, gate := p.convergeGroups(ctx, groups)
	if incomplete {
		gate = gate.Close("the formation to stop awaiting, as nothing is pruned before that")
	}
	if !p.req.partial {
		results = append(results, p.prune(ctx, gate, p.sets.strays, child.Dropped)...)
	}
	s := p.summarize(results)
	s.Incomplete = incomplete
	if p.env.KeepsRecords {
		if err := p.noteFinished(ctx, s); err != nil {
			return p.ownerFailed(err)
		}
	}
	return s
}

// updateJournal records the run times that Build was given, before anything is written for them.
// With forget, it also drops what the formation no longer has.
func (p *pass) updateJournal(ctx context.Context, forget bool) error {
	if p.paused || p.req.partial || p.env.Journal.IsUnused() && !p.schedules.Any() {
		return nil
	}
	return p.env.Journal.Update(ctx, func(e journal.Entries) {
		p.schedules.Record(e, forget)
		if forget {
			p.tasks.Forget(e)
			p.externals.Forget(e)
			p.children.ForgetStatefulSets(e)
		}
	})
}

// noteFinished copies to the owner's annotation which children have run, before its status says
// so and thereby lets them expire.
func (p *pass) noteFinished(ctx context.Context, s member.Summary) error {
	text := member.FinishedAnnotation(p.env.Owner.Object, s)
	if text == p.env.Owner.GetAnnotations()[ownership.FinishedKey] {
		return nil
	}
	return p.annotateOwner(ctx, ownership.FinishedKey, text)
}

// watchMembersGo keeps the counts in a deleted owner's status true, and writes nothing else.
func (p *pass) watchMembersGo(ctx context.Context) member.Summary {
	p.paused, p.watching = true, true
	groups, _ := p.build(ctx, p.req.build, "")
	results, _ := p.convergeGroups(ctx, groups)
	return member.Summary{Health: ownerTerminating(), Results: results}
}

func ownerTerminating() health.Health {
	return health.Waiting(status.ReasonTerminating, "the owner is being deleted")
}

// reportUndecodable is the pass for an owner that does not fit its Go type. It only says so:
// without the spec, none of the author's code may run, and no child can be called unwanted.
func (p *pass) reportUndecodable(ctx context.Context, owner *cache.Undecodable) (Report, error) {
	s := p.ownerFailed(owner.Err)
	if object.IsDeleting(owner) && p.env.Owner.HoldsFinalizer() {
		s.Message += "; its deletion waits for that"
	}
	shown, err := p.reporter().WriteUndecodable(ctx, owner, &s)
	if apierrors.IsConflict(err) {
		return newReport(s, nil), nil // the change that we missed wakes the owner
	}
	p.reporter().Announce(&s, nil, shown)
	if client.IgnoreNotFound(err) == nil {
		return newReport(s, nil), nil
	}
	p.env.Wake.RetryIn(p.memory.failures.Next())
	return newReport(s, nil), fmt.Errorf("%s: writing status: %s", p.env.Owner.ID, p.env.Explain.Text(err.Error()))
}

// ownerFailed is the outcome of a pass that could not read or write the owner itself.
func (p *pass) ownerFailed(err error) member.Summary {
	h := p.env.Explain.Error(err)
	if !errors.As(err, &health.Error{}) {
		h = h.About(p.env.Owner.ID)
	}
	return member.Summary{Health: h}
}

// convergeGroups goes through all the groups, since what is behind a closed gate is still
// repaired. It returns the gate for what comes after them all.
func (p *pass) convergeGroups(ctx context.Context, groups []compiledGroup) (results []member.Result, _ member.Gate) {
	g := gates{all: member.Gate{Paused: p.paused, Deleting: p.watching}}
	p.children.LookAhead(ctx, g.all, len(p.built.awaits) > 0)
	for _, group := range groups {
		gate := g.of(group)
		done := p.convergeGroup(ctx, group.members, gate)
		g.note(group, gate, done)
		if p.env.OwnerCheck.Abandoned() { // the owner may have changed since the pass confirmed it, while a hook was slow
			g.all.Paused = true
		}
		results = append(results, done...)
	}
	return results, g.all
}

func (p *pass) convergeGroup(ctx context.Context, group []member.Member, gate member.Gate) []member.Result {
	results := member.ConvergeGroup(ctx, group, gate)
	if p.req.afterGroup != nil {
		p.req.afterGroup(results)
	}
	return results
}

// prune deletes the selected external resources, the given members of Sets, and the selected children,
// group by group in reverse, each group once the one before is gone. Deleting an external resource may
// need any of the rest. The members come next, since what there is many of usually uses the children.
func (p *pass) prune(ctx context.Context, gate member.Gate, members map[schema.GroupKind][]client.Object, which child.Selection) []member.Result {
	if err := p.env.Unconfirmed.ReadBack(ctx); err != nil {
		p.env.Wake.Repeat(pace.BackOff(3))
		if gate.Awaits != "" {
			return nil // the member whose write is unconfirmed has said so itself
		}
		return []member.Result{{Info: member.NewInfo(p.env.Owner.ID, ""), Health: p.env.Explain.Error(err)}}
	}
	unreplaced, gate := p.children.Unreplace(ctx, gate, which)
	children, results := p.children.Inventory(which)
	if len(results) > 0 {
		gate = gate.Close("every kind to be listed")
	}
	results = append(results, unreplaced...)
	remove := func(groups [][]member.Member) {
		for _, group := range groups {
			done := p.convergeGroup(ctx, group, gate)
			if unready := member.FirstUnready(done); unready != nil {
				gate = gate.Close("%s to be gone", unready.ID)
			}
			results = append(results, done...)
		}
	}
	remove(p.externals.Removals(which))
	strays := p.sets.removals(members)
	for i := range strays {
		results = append(results, p.convergeGroup(ctx, strays[i:i+1], gate)...)
	}
	if len(strays) > 0 {
		gate = gate.Close("the unwanted %s members to be gone", strays[0].About().ID.Kind.Kind)
	}
	remove(p.children.Removals(children))
	return results
}

// summarize adds what the formation itself awaits to the results of its members.
func (p *pass) summarize(results []member.Result) member.Summary {
	var awaits []health.Health
	for _, h := range p.built.awaits {
		awaits = append(awaits, p.env.Explain.Tidy(health.Health(h)))
	}
	return member.Summarize(results).Awaiting(awaits)
}
