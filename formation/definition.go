package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/lazylog"
)

// A Definition is a controller for owners of type T. It is the single source of
// watches, cache filters, indexes and RBAC.
//
// A kind is given as an empty object: a typed one, or an unstructured one with
// its apiVersion and kind set. Only the owner's kind has to be installed at the
// start. The others are picked up when their CRDs or APIServices arrive.
type Definition[T client.Object] struct {
	// Name names the controller, its field manager and its finalizers, and is a
	// label on every child. It is a DNS label of at most 50 characters, unique in
	// the cluster, and must not change once children exist.
	Name string

	// For is the owner's kind. It is needed only if T is *unstructured.Unstructured.
	For T

	// Owns lists the kinds that formations may hold. They can be read as well.
	Owns []client.Object

	// Reads lists the other kinds that Build and the hooks read.
	Reads []client.Object

	// Sets lists the kinds of the members of Sets. They can be read as well.
	Sets []SetKind

	// Edits lists the kinds that edits change. They can be read as well.
	Edits []EditKind

	// Externals lists the kinds of the external resources. Keep one here for as long as an owner may have a resource of it.
	Externals []ExternalKind

	// Exec allows [TaskContext.Exec], and adds the permission for it.
	Exec bool

	// Retired lists kinds that an earlier version made, and that must still be pruned.
	Retired []client.Object

	// Cached lists those of the kinds above that are cached whole, because most of their
	// objects are read. Reading them then costs no request. Secrets cannot be cached whole.
	Cached []client.Object

	// Projections lists the kinds in Reads of which Build needs only some fields.
	Projections []Projection

	// Indexes let Build list by key.
	Indexes []Index

	// Triggers wake owners for objects that they do not read.
	Triggers []Trigger

	// Grants lists the rules that the operator needs beyond those derived from its
	// kinds. Above all they are the rules that its own Roles hand out, since the
	// API server lets nobody grant more than they hold. The verbs escalate and bind are refused.
	Grants []rbacv1.PolicyRule

	// Default, if set, fills in what an owner leaves unset, where the CRD's own defaults cannot. It is
	// pure, and changes nothing when it is called again. The Definition's other functions are given the owner
	// with these defaults. Only a webhook stores them.
	Default func(owner T)

	// Validate, if set, returns what is unwise and what is wrong in an owner. It is pure. A webhook refuses an
	// owner with errors, and a pass stalls it with the reason InvalidSpec. It is not asked about a deleted owner.
	//
	// Old is nil for a new owner. Otherwise it has the spec that the operator last acted on, which for an
	// owner at rest is the present one. The annotation "formation/accepted.NAME" keeps that spec.
	Validate func(old, owner T) (warnings []string, errs field.ErrorList)

	// Webhook has the API server ask the operator about each new spec. Default and Validate then apply
	// before it is stored, and the change is planned: one that could only stall is refused, and one
	// that restarts pods, replaces a child or deletes one gets a warning.
	Webhook bool

	// Build returns what the owner should have. It must be pure: it learns about
	// the cluster and the time only from the view, and it writes nothing. An error
	// stalls the owner, and leaves its children as they are. The owner is a copy,
	// without managedFields.
	Build func(ctx context.Context, owner T, view View) (*Formation, error)

	// Finalize, if set, returns what has to be ready before a deleted owner may go,
	// such as a backup Job. Afterwards all but the retained children go, in reverse order.
	// In a foreground deletion the garbage collector does not wait for that, except
	// with children whose policy is [DeleteAfterFinalize].
	//
	// It is as pure as Build, and is called in every pass until its formation is ready, also in
	// an orphan deletion (see [View.Orphaned]). An error or a failed resource stalls the owner,
	// and a pause holds it up. Removing the finalizer "formation/NAME-finalize" skips it.
	Finalize func(ctx context.Context, owner T, view View) (*Formation, error)

	// SkipFinalizeInDeletedNamespace lets an owner go without Finalize once its namespace is being
	// deleted, since nothing can be created there any more. By default the owner and its namespace
	// wait until Finalize is ready, or a person removes the finalizer.
	SkipFinalizeInDeletedNamespace bool

	// Status, if set, fills in the owner's own status fields at the end of a pass.
	// They are written together with the engine's, and only when something changed.
	// An error or a panic discards its changes, and stalls the owner with the reason HookFailed.
	//
	// It is also called when Build has failed, and while Finalize or a teardown goes on. It is
	// not called in a plan, in a pass whose owner has changed meanwhile, or for a deleted owner
	// that has neither a finalizer of ours nor Sets. While only a Set's counts change, it is
	// called at most five times a second.
	Status func(ctx context.Context, owner T, view View, report Report) error

	// OrderedTeardown removes a deleted owner's children in reverse group order,
	// under a finalizer, instead of leaving them to the garbage collector. As for
	// Finalize, a foreground deletion comes first.
	OrderedTeardown bool

	// BuildWhileDeleting goes on with Build for an owner that is being deleted, for as long
	// as others' finalizers keep it. It is for an owner whose going waits on this controller's
	// work. There is no teardown: Build must drop the children that need a finalizer, such as
	// those in another namespace, and the owner stays until they are gone. If it got its first
	// such child only after it was deleted, they are removed after it. It does not go with Finalize or Externals.
	BuildWhileDeleting bool

	// StallAfter, if set, stalls an owner with the reason NoProgress once it has waited that long with no
	// change in the state or the content of any resource. The engine goes on as before. A wait that a pause
	// or a freeze causes does not count. The owner needs a FormationStatus.
	StallAfter time.Duration

	// EventSource is who events say they are from. The default is "formation/" and the Name.
	EventSource string
}

// A SetKind declares the members of a [Set].
type SetKind struct {
	Kind client.Object
	// Needs lists the kinds that [Set.Needs] returns. They can be read as well.
	Needs []client.Object
	// Unlabelled leaves the engine's label off the members, so that they are exactly what
	// another controller would make. Every object of the kind is then cached whole.
	Unlabelled bool
	// Status lets [Set.Update] change a member's status, such as the condition of a readiness gate.
	Status bool
}

// An EditKind declares what may be done to a kind beyond an [Edit].
type EditKind struct {
	Kind client.Object
	// Status allows [EditStatus], and Delete allows [Discard].
	Status, Delete bool
}

// An Index finds the objects of a kind by key, so that a read, and what wakes the
// owner, stays narrow:
//
//	view.List(ctx, &pods, client.MatchingFields{index.Name: key})
//
// Keys needs the content, so an indexed kind is cached whole. For that reason
// Secrets cannot be indexed: list them by label.
type Index struct {
	// Kind is one that the Definition can read.
	Kind client.Object
	Name string
	// Keys is pure, and must not change the object.
	Keys func(client.Object) []string
	// Order, if set, keeps the objects under each key sorted, for [Ascend]. Ties go by name.
	Order func(a, b client.Object) int
}

// A Projection caches every object of a kind, but only the fields that Build needs. The
// [View] shows no other fields, and a change to them, such as a node's heartbeat, wakes nobody.
type Projection struct {
	// Kind must be in [Definition.Reads], and be declared for nothing else. It cannot be Secret.
	Kind client.Object
	// Keep returns a new object of the same Go type, with the fields that are needed. It may
	// share them with the given object, and must not change that. Keep must be pure and
	// idempotent. The engine adds the name, namespace, UID and resourceVersion. If Keep panics
	// or returns another type, the failure is logged and the whole object is cached.
	Keep func(client.Object) client.Object
}

// A Trigger wakes owners when an object changes. Most Definitions need none, since
// children and whatever was read through the [View] wake their owner anyway.
type Trigger struct {
	// Kind is watched, and need not be declared elsewhere.
	Kind client.Object
	// Owners returns whom to wake. It is called with the object before and after a
	// change, and can rely only on its name, namespace, labels and owner references.
	Owners func(client.Object) []client.ObjectKey
}

// Options says how a Definition is run. The zero value serves every owner in the cluster.
type Options struct {
	// Namespace limits owners, children and reads of namespaced kinds to one namespace.
	Namespace string
	// Namespaces does the same for several, in place of Namespace. Each has watches of its own.
	Namespaces []string
	// Selector limits owners by label, to shard them over replicas.
	Selector labels.Selector
	// Workers is how many owners converge at once. The default is 8.
	Workers int
	// CallTimeout is how long one call of Build, Finalize, Status or a Health, Converged, Update or
	// Reconcile hook may take. The default is 30 seconds. After that its context is cancelled, its result is
	// ignored, and the owner is stalled until a later try succeeds. A slow call does not count
	// against Workers, and is also cancelled when its owner changes or goes.
	CallTimeout time.Duration
	// StallAfter, if set, takes the place of [Definition.StallAfter].
	StallAfter time.Duration
	// Clock gives the time to [View] and to the engine's timers. The default is the real one.
	Clock clock.WithDelayedExecution
	// AroundCall, if set, wraps each call of a task, a member hook or a function of an external resource,
	// as for tracing. The contract check uses it to cut the operator off.
	AroundCall func(ctx context.Context, call Call, run func(context.Context) (Health, error)) (Health, error)
}

const defaultWorkers = 8

func (opts Options) check() error {
	return errors.Join(
		fault.If(opts.Workers < 0, "the number of workers, %d, is negative", opts.Workers),
		fault.If(opts.CallTimeout < 0, "the CallTimeout, %s, is negative", opts.CallTimeout),
		fault.If(opts.StallAfter < 0, "the options' StallAfter, %s, is negative", opts.StallAfter),
		fault.If(opts.Namespace != "" && len(opts.Namespaces) > 0, "the options have both a Namespace and Namespaces: set one"),
		fault.If(slices.Contains(opts.Namespaces, ""), "one of the options' Namespaces is empty"),
	)
}

// Controller is a [Definition] of any owner type. To run a hand-written reconciler
// as one, embed a Definition in a struct and override SetupWithManager.
type Controller interface {
	// ControllerName returns the Definition's name.
	ControllerName() string
	// SetupWithManager checks the Definition, and adds its controller to the manager.
	SetupWithManager(mgr manager.Manager, opts Options) error
	// Rules returns the least permissions with which the controller runs.
	Rules(scheme *runtime.Scheme, mapper meta.RESTMapper) ([]rbacv1.PolicyRule, error)
	// Kinds returns the kind of its owners, and the others that it watches.
	Kinds(scheme *runtime.Scheme) (owner schema.GroupVersionKind, others []schema.GroupVersionKind, err error)
	// Webhooks returns the admission webhooks for its owners, if it has any.
	Webhooks() []Webhook
	// Plan returns what a pass over the owner would do, and writes nothing.
	Plan(ctx context.Context, owner client.Object, opts PlanOptions) (Plan, error)

	check(scheme *runtime.Scheme) (*checked, error)
}

// ControllerName returns d.Name.
func (d Definition[T]) ControllerName() string { return d.Name }

// Kinds returns the kind of T, and the other kinds that the controller watches. The error
// lists every mistake in the Definition.
func (d Definition[T]) Kinds(scheme *runtime.Scheme) (owner schema.GroupVersionKind, others []schema.GroupVersionKind, err error) {
	def, err := d.check(scheme)
	if err != nil {
		return owner, nil, err
	}
	for _, k := range def.catalog.Kinds {
		others = append(others, k.GVK)
	}
	return def.catalog.Owner.GVK, others, nil
}

// Rules returns the least permissions with which the controller runs, followed by its Grants.
// The mapper gives the resource of each kind. It is an error if the mapper does not know one,
// or if the Definition has a mistake.
func (d Definition[T]) Rules(scheme *runtime.Scheme, mapper meta.RESTMapper) ([]rbacv1.PolicyRule, error) {
	def, err := d.check(scheme)
	if err != nil {
		return nil, err
	}
	rules, err := def.catalog.Rules(mapper, def.editsOwners(), def.keepsStatus() || def.status != nil, def.exec)
	if err != nil {
		return nil, fmt.Errorf("definition %q: %w", d.Name, err)
	}
	return append(rules, d.Grants...), nil
}

// SetupWithManager adds the Definition's controller to the manager, to start with it. It fails
// if the Definition has a mistake, or if the owner's kind is not installed.
//
// The controller has a cache of its own, and adds nothing to the manager's. Controllers that
// are added to one manager before it starts share the watches that they have in common.
func (d Definition[T]) SetupWithManager(mgr manager.Manager, opts Options) error {
	if d.Build == nil {
		return fmt.Errorf("definition %q: Build is nil", d.Name)
	}
	e, err := newEngine(mgr, d, opts)
	if err != nil {
		return err
	}
	c, err := controller.New(d.Name, mgr, controller.Options{
		MaxConcurrentReconciles: cmp.Or(opts.Workers, defaultWorkers),
		Reconciler:              reconcile.Func(e.reconcile),
		Logger:                  lazylog.New(mgr.GetControllerOptions().Logger),
	})
	if err != nil {
		return fmt.Errorf("definition %q: %w", d.Name, err)
	}
	e.hub.Coalesce, e.shared = true, cache.HubOf(mgr.Elected(), mgr.GetHTTPClient())
	for _, k := range e.watches.Caches.Eager() {
		e.shared.Share(k)
	}
	return c.Watch(e)
}
