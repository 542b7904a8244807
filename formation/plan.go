package formation

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/call"
	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/deadline"
	"github.com/formation-sdk/formation/formation/internal/diff"
	"github.com/formation-sdk/formation/formation/internal/explain"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/probe"
	"github.com/formation-sdk/formation/formation/internal/recorder"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/formation/internal/scripted"
	"github.com/formation-sdk/formation/formation/internal/snapshot"
	"github.com/formation-sdk/formation/formation/internal/telemetry"
	"github.com/formation-sdk/formation/formation/internal/view"
	"github.com/formation-sdk/formation/formation/internal/write"
)

// A Plan is what the next pass over an owner would do. It is made by the code that
// makes a pass, with each write made in memory and not sent.
type Plan struct {
	// Health is where the pass would leave the formation.
	Health
	// Steps has one entry per resource, in order, and then one per child that would be removed.
	Steps []PlannedStep
	// After has, by group, what [Formation.After] was given.
	After map[string][]string
	// Events are those that the formation carries.
	Events []Event
	// Awaits has what [Formation.Await] was given. Steps may then lack what depends on that.
	Awaits []Health
	// Warnings are those of the Definition's Validate.
	Warnings []string
	// Timer is how soon the passing of time alone would start the next pass, or 0 if it would not.
	Timer time.Duration
}

// PlannedStep is a [Step] of a plan. Its Done means that the action would be carried
// out at once. No secret value is in it, and no digest of one.
type PlannedStep struct {
	Step

	// Wanted is the object that the formation asks for, whatever exists. It lacks the
	// mark and the owner reference, and has placeholders for a Secret's values and
	// for the stamp that rolls pods. It is nil for a removal, and for a Reconcile hook.
	Wanted *unstructured.Unstructured

	// Policy is the resource's, with the defaults filled in. Its OnChange is empty if
	// an Update hook does the merging.
	Policy Policy

	// Changes is what the action would change in an object that exists.
	Changes []Change

	// Restarts is how many running pods the action would replace or restart.
	Restarts int

	// Blocked is true if the child cannot be written at all. Health says why.
	Blocked bool

	// Members has, for a Set, a step for each member, after one for each object that it
	// needs. The Changes of a member that is replaced name its revision. For a
	// StatefulSet it has the edits that grow its claims, and the member hook that is next.
	Members []PlannedStep
}

// Event is what [Formation.Event] was given.
type Event struct {
	Type, Reason, Message string
}

// Change is one field that would change.
type Change struct {
	// Path is as in a [Policy].
	Path string
	// From and To are JSON, or empty where the field is absent. For a list that
	// changes its order they name the items, as in ["name=a","name=b"].
	From, To string
}

// PlanOptions gives a plan its cluster, which may be a real one or some files.
type PlanOptions struct {
	// Reader, Scheme and Mapper are all needed. A client.Client has the three. The Reader is
	// asked for custom resources as unstructured objects. If it is a whole client.Client, each
	// change to an existing child, and each new revision of a Set, is tried in a dry run, and the plan shows the API server's answer.
	Reader client.Reader
	Scheme *runtime.Scheme
	Mapper meta.RESTMapper
	// Now is the time that Build sees. The default is the present.
	Now time.Time
	// Stored is the owner as it is before the change, for the Definition's Validate. It is nil for a new one.
	Stored client.Object
}

// placeholderUID is the UID of an owner that has none. It is in users' golden files, so it may not change.
const placeholderUID = "00000000-0000-0000-0000-000000000000"

// Plan returns what a pass over the owner would do, and writes nothing. The owner is a T or
// unstructured, and need not exist. For one that is being deleted, the plan has what its
// finalizers leave to do: what Finalize wants, and then the teardown. With no finalizer at all, as
// in a file, it has both.
//
// Tasks, member hooks and the functions of external resources are not called. Nor are Status,
// Converged and Reconcile hooks: a Converged one counts as met if the
// child needs no write, and the owner's status has it as ready. Without a dry run, which
// needs a client that may patch the child, the API server may still refuse a write that the plan shows as done.
//
// The error is that of a mistake in the Definition, of Validate, of a failed Build, or of a failed read.
func (d Definition[T]) Plan(ctx context.Context, owner client.Object, opts PlanOptions) (Plan, error) {
	if opts.Reader == nil || opts.Scheme == nil || opts.Mapper == nil || object.IsNil(owner) {
		return Plan{}, fmt.Errorf("definition %q: a plan needs an owner, a Reader, a Scheme and a Mapper", d.Name)
	}
	def, err := d.check(opts.Scheme)
	if err != nil {
		return Plan{}, err
	}
	if def.build == nil {
		return Plan{}, fmt.Errorf("definition %q: Build is nil", d.Name)
	}
	if err := scripted.From(ctx).Check(def.externals); err != nil {
		return Plan{}, err
	}
	kind := def.catalog.Owner
	if gvk, err := def.catalog.KindOf(owner); err != nil || gvk != kind.GVK {
		return Plan{}, fmt.Errorf("definition %q: %w: the owner is not a %s", d.Name, ErrWrongResourceType, kind.GVK.Kind)
	}
	typed, err := copyOwner(kind.Empty, owner)
	if err != nil {
		return Plan{}, fmt.Errorf("%s %s: %w", kind.GVK.Kind, owner.GetName(), err)
	}
	typed.SetUID(cmp.Or(typed.GetUID(), placeholderUID))
	stored := opts.Stored
	opts.Stored = nil
	if !object.IsNil(stored) {
		if stored, err := copyOwner(kind.Empty, stored); err == nil { // otherwise the change may be what mends it
			opts.Stored = stored
		}
	}
	result, _, err := plan(log.IntoContext(ctx, logr.Discard()), def, typed, opts, nil)
	return result, err
}

// copyOwner returns the owner in the Go type of empty, decoded as the cache would.
func copyOwner(empty, owner client.Object) (client.Object, error) {
	if u, ok := owner.(*unstructured.Unstructured); ok && !object.SameType(empty, owner) {
		typed, err := cache.Convert(u, empty)
		return typed, cmp.Or(err, cache.DecodeErr(typed))
	}
	typed := cache.Copy(empty)
	return typed, object.CopyInto(typed, owner)
}

// plan runs a pass against a snapshot, and has each member describe its result. It may change def and owner.
// For a webhook it is given a foresight.
func plan(ctx context.Context, def *checked, owner client.Object, opts PlanOptions, ahead *foresight) (Plan, *pass, error) {
	var result Plan
	var results []member.Result
	describe := func(group []member.Result) {
		for i, r := range group {
			d := r.Member.Describe(r)
			group[i].Health, results, result.Steps = d.Health, append(results, d.Result), append(result.Steps, newPlannedStep(d))
		}
	}
	var preview func(write.Apply) (client.Object, error)
	writer := func(d write.DryRun) write.Writer { return d }
	if c, ok := opts.Reader.(client.Client); ok {
		server := write.NewClient(c, ownership.FieldManager(def.catalog.Controller))
		writer = func(d write.DryRun) write.Writer { return write.Previewed{DryRun: d, Server: server} }
		preview = func(apply write.Apply) (client.Object, error) { return server.TryApply(ctx, apply) }
	}
	opts.Reader = cache.NewReader(opts.Reader, opts.Scheme)
	def.status = nil
	deleting := object.IsDeleting(owner) && !def.buildsWhileDeleting
	finalize, teardown := ownership.Finalizers(def.catalog.Controller)
	if deleting && len(owner.GetFinalizers()) == 0 { // no cluster holds such an owner, so its deletion has yet to begin
		owner.SetFinalizers([]string{finalize, teardown})
	}
	finalizes := deleting && controllerutil.ContainsFinalizer(owner, finalize)
	tearsDown := deleting && controllerutil.ContainsFinalizer(owner, teardown)
	if finalizes { // the pass goes through Finalize, and then stops
		setFinalizer(owner, teardown, false)
		if def.finalize == nil {
			def.finalize = given(New())
		}
	}
	outside := scripted.From(ctx)
	snap := snapshot.New(ctx, def.catalog, opts.Reader, opts.Mapper, owner, cmp.Or(opts.Now, time.Now()))
	p := newPass(def, owner, &memory{}, 1, request{build: def.build, stored: opts.Stored, afterGroup: describe}, cluster{
		caches: snap.Caches, api: opts.Reader, tracker: snap, clock: snap, compare: child.FromFiles{}, preview: preview,
		writer: func(*write.OwnerCheck, *view.Reader) write.Writer { return writer(snap.Writer) },
		judge:  func(owner *ownership.Owner) ownership.Judge { return snapshot.Judge{Owner: owner} },
		log:    logr.Discard(), metrics: telemetry.NewMetrics(def.catalog.Controller), record: func(recorder.Event) {},
		server: planServer{opts.Reader}, callTimeout: deadline.Default, workers: &deadline.Workers{}, wakeOwner: func() {},
		runner: func(client.Object, explain.Explainer) call.Runner { return call.Scripted(outside.Outcome) }, claims: &call.Claims{},
	})
	defer p.end()
	p.env.Journal.Assume(outside.Assume)
	if r := probe.From(ctx); r != nil {
		p.fillProbe(r)
	}
	if ahead != nil {
		ahead.run(ctx, p, snap)
	} else {
		snap.LoadChildren("", owner.GetNamespace())
		p.env.Explain.Unabridged = true
		_, _ = p.run(ctx) // its error is about the owner's status, which is no part of a plan
	}
	if finalizes && tearsDown && p.buildErr == nil && !p.orphaned {
		// The teardown belongs to later passes. It is shown behind the gate that Finalize has left.
		gate := member.Gate{Paused: p.paused}
		if unready := member.FirstUnready(results); unready != nil {
			gate = gate.Close("group %q", unready.Group)
		}
		if len(p.built.awaits) > 0 {
			gate = gate.Close("Finalize")
		}
		members := p.sets.strays
		if p.memory.finalizeSkipped {
			members = p.sets.allMembers(ctx)
		}
		p.prune(ctx, gate, members, child.NotWanted)
	}
	if err := cmp.Or(snap.Err(), p.env.Journal.Err(), p.buildErr); err != nil {
		return Plan{}, p, fmt.Errorf("%s: %w", p.env.Owner.ID, err)
	}
	result.Health, result.Timer, result.After = Health(p.summarize(results).Health), snap.Timer(), p.built.after
	result.Warnings = p.warnings
	for _, awaited := range p.built.awaits {
		result.Awaits = append(result.Awaits, Health(p.env.Explain.Tidy(health.Health(awaited))))
	}
	if deleting && !finalizes && !tearsDown {
		result.Health = Health(ownerTerminating())
	}
	if preview != nil { // only a cluster has Secrets that the user has not handed in
		hideCopies(result.Steps, p.env.Secrets)
	}
	for _, e := range p.built.events {
		result.Events = append(result.Events, Event{e.Type, e.Reason, p.env.Secrets.Redact(e.Message)})
	}
	return result, p, nil
}

func hideCopies(steps []PlannedStep, secrets *redact.Secrets) {
	for _, step := range steps {
		for i, change := range step.Changes {
			step.Changes[i] = Change(diff.Change(change).HideCopies(secrets))
		}
		hideCopies(step.Members, secrets)
	}
}

func newPlannedStep(d member.Description) PlannedStep {
	step := PlannedStep{Step: newStep(d.Result), Restarts: d.Restarts, Blocked: d.Blocked}
	if d.Wanted != nil {
		step.Wanted = &unstructured.Unstructured{Object: d.Wanted}
	}
	if c, ok := d.Member.(interface{ EffectivePolicy() child.Policy }); ok {
		step.Policy = publicPolicy(c.EffectivePolicy())
	}
	for _, change := range d.Changes {
		step.Changes = append(step.Changes, Change(change))
	}
	for _, m := range d.Members {
		step.Members = append(step.Members, newPlannedStep(m))
	}
	return step
}
