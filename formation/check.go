package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/external"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// maxDefinitionName leaves room for the finalizers' suffixes in 63 characters.
const maxDefinitionName = 50

// checked is a Definition without mistakes, and with its owner type erased.
type checked struct {
	catalog     *catalog.Catalog
	eventSource string
	stallAfter  time.Duration
	externals   map[string]external.Kind
	exec        bool

	setDefaults func(client.Object)
	validate    func(old, owner client.Object) ([]string, field.ErrorList)

	build, finalize     buildFunc
	status              func(context.Context, client.Object, View, Report) error
	orderedTeardown     bool
	buildsWhileDeleting bool
	skipsFinalize       bool // in a namespace that is being deleted
}

type buildFunc func(context.Context, client.Object, View) (*Formation, error)

func (d Definition[T]) check(scheme *runtime.Scheme) (*checked, error) {
	c := &catalog.Catalog{Controller: d.Name, Scheme: scheme, PlansLive: d.Webhook}
	def := &checked{
		catalog: c, eventSource: cmp.Or(d.EventSource, ownership.FieldManager(d.Name)),
		build: erase(d.Build), finalize: erase(d.Finalize), orderedTeardown: d.OrderedTeardown, buildsWhileDeleting: d.BuildWhileDeleting,
		skipsFinalize: d.SkipFinalizeInDeletedNamespace, externals: map[string]external.Kind{}, exec: d.Exec, stallAfter: d.StallAfter,
	}
	if d.Status != nil {
		def.status = func(ctx context.Context, obj client.Object, view View, report Report) error {
			owner, _ := obj.(T)
			return d.Status(ctx, owner, view, report)
		}
	}
	if d.Default != nil {
		def.setDefaults = func(obj client.Object) {
			owner, _ := obj.(T)
			d.Default(owner)
		}
	}
	if d.Validate != nil {
		def.validate = func(before, after client.Object) ([]string, field.ErrorList) {
			old, _ := before.(T)
			owner, _ := after.(T)
			return d.Validate(old, owner)
		}
	}
	err := errors.Join(
		fault.If(len(d.Name) > maxDefinitionName || len(validation.IsDNS1123Label(d.Name)) > 0,
			"the Name must be 1 to %d lower-case letters, digits or inner dashes", maxDefinitionName),
		fault.Within("For", declareOwner(c, emptyOf(d.For))),
		fault.If((d.Default != nil || d.Validate != nil || d.Webhook) && c.Owner != nil && kinds.BuiltIn(c.Owner.GVK.Group),
			"Default, Validate and Webhook are only for custom resources"),
		c.DeclareAll("Owns", d.Owns, catalog.Own),
		c.DeclareAll("Reads", d.Reads, catalog.Read),
		c.DeclareAll("Retired", d.Retired, catalog.Retire),
		catalog.Each("Grants", d.Grants, catalog.CheckGrant),
		fault.If(d.EventSource != "" && len(validation.IsQualifiedName(d.EventSource)) > 0, "EventSource: %q is not a qualified name", d.EventSource),
		catalog.Each("Sets", d.Sets, func(kind SetKind) error { return kind.declare(c) }),
		catalog.Each("Edits", d.Edits, func(kind EditKind) error { return kind.declare(c) }),
		fault.If(d.BuildWhileDeleting && def.needsTeardown(), "BuildWhileDeleting goes with neither Finalize nor OrderedTeardown"),
		catalog.Each("Externals", d.Externals, def.declareExternal),
		fault.If(d.BuildWhileDeleting && len(d.Externals) > 0, "BuildWhileDeleting does not go with Externals, which need a teardown"),
		fault.If(d.SkipFinalizeInDeletedNamespace && d.Finalize == nil, "SkipFinalizeInDeletedNamespace: there is no Finalize to skip"),
		fault.If(d.StallAfter < 0, "StallAfter: %s is negative", d.StallAfter),
		fault.If(d.StallAfter > 0 && c.Owner != nil && !def.keepsStatus(), "StallAfter needs an owner with a FormationStatus"),
		catalog.Each("Cached", d.Cached, c.DeclareWhole),
		catalog.Each("Indexes", d.Indexes, func(index Index) error { return c.DeclareIndex(catalog.Index(index)) }),
		catalog.Each("Triggers", d.Triggers, func(trigger Trigger) error { return trigger.declare(c) }),
		c.DeclareConsulted(),
		catalog.Each("Projections", d.Projections, func(p Projection) error { return c.DeclareProjection(p.Kind, p.Keep) }),
	)
	if err != nil {
		return nil, fmt.Errorf("definition %q: %w", d.Name, err)
	}
	return def, nil
}

// needsTeardown reports whether every owner gets a finalizer, whatever its children are.
func (def *checked) needsTeardown() bool { return def.finalize != nil || def.orderedTeardown }

// editsOwners reports whether the engine may write an owner's finalizers or journal, even if that has no children.
// A task needs no declaration, so any owner with a FormationStatus may get a journal, and so may any with Exec.
func (def *checked) editsOwners() bool {
	return def.needsTeardown() || len(def.externals) > 0 || def.exec || def.validate != nil || def.keepsStatus()
}

// keepsStatus reports whether the owners have a FormationStatus.
func (def *checked) keepsStatus() bool {
	_, ok := def.catalog.Owner.Empty.(status.FormationStatusInterface)
	return ok
}

func erase[T client.Object](build func(context.Context, T, View) (*Formation, error)) buildFunc {
	if build == nil {
		return nil
	}
	return func(ctx context.Context, obj client.Object, view View) (*Formation, error) {
		owner, _ := obj.(T) // the owners' cache holds nothing else
		return build(ctx, owner, view)
	}
}

// emptyOf returns given, or if that is nil an empty T.
func emptyOf[T client.Object](given T) client.Object {
	if t := reflect.TypeFor[T](); object.IsNil(given) && t.Kind() == reflect.Pointer {
		empty, _ := reflect.New(t.Elem()).Interface().(client.Object)
		return empty
	}
	return given
}

func declareOwner(c *catalog.Catalog, empty client.Object) (err error) {
	if c.Owner, err = c.Describe(empty); err != nil {
		return err
	}
	owner, ok := c.Owner.Empty.DeepCopyObject().(status.FormationStatusInterface)
	if !ok {
		return nil
	}
	return fault.Guard(func() error {
		first, second := owner.GetStatus(), owner.GetStatus()
		return fault.If(first == nil || first != second, "GetStatus must return a pointer into the %s, not nil or a copy", c.Owner.GVK.Kind)
	})
}

func (kind SetKind) declare(c *catalog.Catalog) error {
	uses := catalog.Member
	if kind.Status {
		uses |= catalog.MemberStatus
	}
	k, err := c.Declare(kind.Kind, uses)
	if err == nil {
		k.Unlabelled = kind.Unlabelled
		err = fault.If(k.Unlabelled && k.GVK.GroupKind() == kinds.Secret, "Unlabelled: every Secret's content would be cached")
	}
	return errors.Join(err, c.DeclareAll("Needs", kind.Needs, catalog.Need))
}

func (kind EditKind) declare(c *catalog.Catalog) error {
	uses := catalog.Edit
	if kind.Status {
		uses |= catalog.EditStatus
	}
	if kind.Delete {
		uses |= catalog.Discard
	}
	_, err := c.Declare(kind.Kind, uses)
	return err
}

func (t Trigger) declare(c *catalog.Catalog) error {
	if t.Owners == nil {
		return errors.New("a trigger needs Owners")
	}
	k, err := c.Declare(t.Kind, catalog.Trigger)
	if err == nil {
		k.Triggers = append(k.Triggers, t.Owners)
	}
	return err
}
