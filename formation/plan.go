package formation

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/formation/internal/cache"
)

// A Plan is what the next pass over an owner would do. It is made by the code that
// makes a pass, with each write only pretended.
type Plan struct {
	// Health is where the pass would leave the formation.
	Health
	// Steps has one entry per resource, in order, and then one per child that would be removed.
	Steps []PlannedStep
	// Events are those that the formation carries.
	Events []Event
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

	// Blocked is true if the child cannot be written at all. Health says why.
	Blocked bool

	// Members has, for a Set, a step for each member, after one for each object that it
	// needs. The Changes of a member that is replaced name its revision. For a
	// StatefulSet it has the edits that grow its claims.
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
	// Reader, Scheme and Mapper are all needed. A client.Client has the three.
	Reader client.Reader
	Scheme *runtime.Scheme
	Mapper meta.RESTMapper
	// Now is the time that Build sees. The default is the present.
	Now time.Time
}

// Plan returns what a pass over the owner would do, and writes nothing. The owner
// is a T or unstructured, and need not exist. Converged and Reconcile hooks are not
// called: a Converged one counts as met if the owner's status says so.
//
// The error is that of a failed Build, or of a read.
func (d Definition[T]) Plan(ctx context.Context, owner client.Object, opts PlanOptions) (Plan, error) {
	if opts.Reader == nil || opts.Scheme == nil || opts.Mapper == nil || isNil(owner) {
		return Plan{}, fmt.Errorf("definition %q: a plan needs an owner, a Reader, a Scheme and a Mapper", d.Name)
	}
	c, err := d.check(opts.Scheme)
	if err != nil {
		return Plan{}, err
	}
	if c.build == nil {
		return Plan{}, fmt.Errorf("definition %q: Build is nil", d.Name)
	}
	if gvk, err := c.kindOf(owner); err != nil || gvk != c.owner.gvk {
		return Plan{}, fmt.Errorf("definition %q: %w: the owner is not a %s", d.Name, ErrWrongResourceType, c.owner.gvk.Kind)
	}
	typed, err := c.copyOwner(owner)
	if err != nil {
		return Plan{}, fmt.Errorf("%s %s: %w", c.owner.gvk.Kind, owner.GetName(), err)
	}
	typed.SetUID(cmp.Or(typed.GetUID(), placeholderUID))

	e := &engine{catalog: c, reader: opts.Reader, clock: clock.RealClock{}, log: logr.Discard(), caches: map[schema.GroupKind]*cache.Kind{}}
	r := &rehearsal{stills: map[schema.GroupKind]*cache.Still{}, notes: map[identity]*PlannedStep{}, made: map[identity]bool{}}
	for _, d := range c.declared {
		still := cache.NewStill(opts.Reader, opts.Scheme, opts.Mapper, cache.Spec{GVK: d.gvk, Empty: d.empty, Indexes: e.indexes(d), Orders: e.orders(d), Project: e.projector(d)})
		r.stills[d.gvk.GroupKind()], e.caches[d.gvk.GroupKind()] = still, still.Kind
	}
	ctx = log.IntoContext(ctx, logr.Discard())
	r.load = func(what read, selector labels.Selector) { r.fail(what.kind, r.read(ctx, what, selector)) }

	p := e.newPass(ctx, typed, &memory{children: map[identity]*childMemory{}}, request{wants: c.build})
	p.rehearsal, p.now = r, cmp.Or(opts.Now, p.now)
	return p.rehearse(ctx)
}

// copyOwner returns the owner in the Definition's Go type, decoded as the cache would.
func (c *catalog) copyOwner(owner client.Object) (client.Object, error) {
	if u, ok := owner.(*unstructured.Unstructured); ok && reflect.TypeOf(c.owner.empty) != reflect.TypeOf(owner) {
		typed, err := cache.Convert(u, c.owner.empty)
		return typed, cmp.Or(err, cache.DecodeErr(typed))
	}
	typed := cache.Copy(c.owner.empty)
	return typed, copyInto(typed, owner)
}

// rehearsal is what a pass has in place of watches and writes while it makes a plan.
type rehearsal struct {
	stills map[schema.GroupKind]*cache.Still
	load   func(read, labels.Selector)

	mu    sync.Mutex
	err   error // the first read that failed
	notes map[identity]*PlannedStep
	made  map[identity]bool // the needs of members that would be created
	due   time.Time         // the first time that was not yet reached
}

func (r *rehearsal) wake(due time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.due.IsZero() || due.Before(r.due) {
		r.due = due
	}
}

func (r *rehearsal) noteMade(id identity) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.made[id] = true
}

func (r *rehearsal) wasMade(id identity) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.made[id]
}

func (r *rehearsal) read(ctx context.Context, what read, selector labels.Selector) error {
	if what.name != "" {
		return r.stills[what.kind].Load(ctx, client.ObjectKey{Namespace: what.namespace, Name: what.name})
	}
	return r.stills[what.kind].LoadAll(ctx, &client.ListOptions{Namespace: what.namespace, LabelSelector: selector})
}

func (r *rehearsal) fail(kind schema.GroupKind, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = within("reading "+kind.Kind, err)
	}
}

func (r *rehearsal) note(id identity) *PlannedStep {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.notes[id] == nil {
		r.notes[id] = &PlannedStep{}
	}
	return r.notes[id]
}

func (p *pass) rehearse(ctx context.Context) (Plan, error) {
	r, build, culprit := p.rehearsal, p.build, ""
	deleting := p.owner.GetDeletionTimestamp() != nil && !p.outlasts
	if deleting {
		p.origin, culprit = fromFinalize, "Finalize: "
		if build = p.finalize; build == nil {
			build = given(New())
		}
	}
	p.loadChildren(ctx)
	groups, problem := p.ask(ctx, build, culprit)
	if err := cmp.Or(r.err, problem); err != nil {
		return Plan{}, fmt.Errorf("%s: %w", p.self, err)
	}
	// Rendered first, as converging puts real stamps on the manifests.
	for id, c := range p.wanted {
		r.note(id).Wanted, r.note(id).Policy = p.render(c), c.effectivePolicy()
	}
	steps, gate := p.convergeGroups(ctx, groups)
	orphaned := deleting && p.orphaned()
	members := p.strays
	if orphaned {
		members = nil
	}
	steps = append(steps, p.prune(ctx, gate, members, p.wanted, func(o owned) bool {
		return deleting && !orphaned || !deleting && o.mark.Origin != fromApply
	})...)
	if r.err != nil {
		return Plan{}, fmt.Errorf("%s: %w", p.self, r.err)
	}

	plan := Plan{Health: p.summarize(steps).Health}
	for _, e := range p.events {
		plan.Events = append(plan.Events, Event{e.eventType, e.reason, p.secrets.redact(e.message)})
	}
	if !r.due.IsZero() {
		plan.Timer = r.due.Sub(p.now)
	}
	for _, step := range steps {
		planned := *r.note(step.identity())
		if step.passing {
			planned = PlannedStep{Changes: step.changes}
		}
		planned.Step = step
		plan.Steps = append(plan.Steps, planned)
	}
	return plan, nil
}

// loadChildren reads what may have to be pruned. Whoever asks for a plan may be
// allowed into the owner's namespace only, and then gets a plan for that.
func (p *pass) loadChildren(ctx context.Context) {
	for _, d := range p.declared {
		if !d.is(useOwn | useRetire) {
			continue
		}
		what := read{kind: d.gvk.GroupKind()}
		err := p.rehearsal.read(ctx, what, p.managedBy(selection.Equals))
		if what.namespace = p.owner.GetNamespace(); apierrors.IsForbidden(err) && what.namespace != "" {
			err = p.rehearsal.read(ctx, what, p.managedBy(selection.Equals))
		}
		if err == nil {
			err = p.caches[what.kind].Err()
		}
		if !meta.IsNoMatchError(err) {
			p.rehearsal.fail(what.kind, err)
		}
	}
}
