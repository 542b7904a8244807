package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// maxDefinitionName leaves room for the finalizers' suffixes in 63 characters.
const maxDefinitionName = 50

// catalog is a Definition that has been checked, with its owner type erased.
type catalog struct {
	name     string
	scheme   *runtime.Scheme
	owner    *declaration
	declared []*declaration
	grants   []rbacv1.PolicyRule
	source   string // of events

	build, finalize buildFunc
	status          func(context.Context, client.Object, View, Report) error
	orderedTeardown bool
	outlasts        bool // Build goes on while the owner is being deleted
}

type buildFunc func(context.Context, client.Object, View) (*Formation, error)

// declaration is everything that a Definition says about one kind.
type declaration struct {
	gvk      schema.GroupVersionKind
	empty    client.Object
	uses     use
	indexes  []Index
	triggers []Trigger
	keep     func(client.Object) client.Object // of its projection
	// unlabelled is true if members of the kind do not get our label.
	unlabelled bool
	// memberStatus is true if Sets may write their members' status.
	memberStatus bool
}

type use uint16

const (
	useOwn use = 1 << iota
	useRead
	useRetire
	useTrigger
	useConsult // the engine reads it on occasion, and watches it only from then on
	useMember
	useNeed
	useEdit
	useEditStatus
	useDiscard
	useWhole

	readable = useOwn | useRead | useMember | useNeed | useEdit
)

func (d *declaration) is(uses use) bool { return d != nil && d.uses&uses != 0 }

func (d Definition[T]) check(scheme *runtime.Scheme) (*catalog, error) {
	c := &catalog{
		name: d.Name, scheme: scheme, grants: d.Grants, orderedTeardown: d.OrderedTeardown, outlasts: d.BuildWhileDeleting,
		build: erase(d.Build), finalize: erase(d.Finalize), source: cmp.Or(d.EventSource, fieldManager(d.Name)),
	}
	if d.Status != nil {
		c.status = func(ctx context.Context, obj client.Object, view View, report Report) error {
			owner, _ := obj.(T)
			return d.Status(ctx, owner, view, report)
		}
	}
	errs := []error{
		checkDefinitionName(d.Name),
		c.declareOwner(emptyOf(d.For)),
		c.declareAll("Owns", d.Owns, useOwn),
		c.declareAll("Reads", d.Reads, useRead),
		c.declareAll("Retired", d.Retired, useRetire),
		checkGrants(d.Grants),
	}
	if len(validation.IsQualifiedName(c.source)) > 0 && d.EventSource != "" {
		errs = append(errs, fmt.Errorf("EventSource: %q is not a qualified name", d.EventSource))
	}
	for i, kind := range d.Sets {
		errs = append(errs, within(fmt.Sprintf("Sets[%d]", i), c.declareSet(kind)))
	}
	for i, kind := range d.Edits {
		errs = append(errs, within(fmt.Sprintf("Edits[%d]", i), c.declareEdit(kind)))
	}
	if d.BuildWhileDeleting && (d.Finalize != nil || d.OrderedTeardown) {
		errs = append(errs, errors.New("BuildWhileDeleting goes with neither Finalize nor OrderedTeardown"))
	}
	for i, kind := range d.Cached {
		errs = append(errs, within(fmt.Sprintf("Cached[%d]", i), c.declareWhole(kind)))
	}
	for i, index := range d.Indexes {
		errs = append(errs, within(fmt.Sprintf("Indexes[%d]", i), c.declareIndex(index)))
	}
	for i, trigger := range d.Triggers {
		errs = append(errs, within(fmt.Sprintf("Triggers[%d]", i), c.declareTrigger(trigger)))
	}
	errs = append(errs, c.declareConsulted())
	for i, projection := range d.Projections {
		errs = append(errs, within(fmt.Sprintf("Projections[%d]", i), c.declareProjection(projection)))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("definition %q: %w", d.Name, err)
	}
	return c, nil
}

func erase[T client.Object](build func(context.Context, T, View) (*Formation, error)) buildFunc {
	if build == nil {
		return nil
	}
	return func(ctx context.Context, obj client.Object, view View) (*Formation, error) {
		owner, _ := obj.(T) // the owner cache holds nothing else
		return build(ctx, owner, view)
	}
}

// emptyOf returns given, or if that is nil an empty T.
func emptyOf[T client.Object](given T) client.Object {
	if t := reflect.TypeFor[T](); isNil(given) && t.Kind() == reflect.Pointer {
		empty, _ := reflect.New(t.Elem()).Interface().(client.Object)
		return empty
	}
	return given
}

// within puts a place before each of the errors in err.
func within(place string, err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var errs []error
		for _, err := range joined.Unwrap() {
			errs = append(errs, within(place, err))
		}
		return errors.Join(errs...)
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}

func checkDefinitionName(name string) error {
	if len(name) > maxDefinitionName || len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("the Name must be 1 to %d lower-case letters, digits or inner dashes", maxDefinitionName)
	}
	return nil
}

func checkGrants(grants []rbacv1.PolicyRule) error {
	var errs []error
	for i, rule := range grants {
		onRoles := slices.Contains(rule.APIGroups, rbacv1.GroupName) || slices.Contains(rule.APIGroups, "*")
		switch {
		case len(rule.Verbs) == 0 || len(rule.NonResourceURLs) == 0 && (len(rule.APIGroups) == 0 || len(rule.Resources) == 0):
			errs = append(errs, fmt.Errorf("Grants[%d]: a rule needs verbs, and API groups with resources or else URLs", i))
		case slices.Contains(rule.Verbs, "escalate") || slices.Contains(rule.Verbs, "bind") || onRoles && slices.Contains(rule.Verbs, "*"):
			errs = append(errs, fmt.Errorf("Grants[%d]: an operator never gets escalate or bind: list the rules that it hands out instead", i))
		}
	}
	return errors.Join(errs...)
}

func (c *catalog) describe(obj client.Object) (*declaration, error) {
	if isNil(obj) {
		return nil, errors.New("the kind is nil")
	}
	if _, ok := obj.(*metav1.PartialObjectMetadata); ok {
		return nil, errors.New("give a typed or an unstructured object: the engine chooses what is cached as metadata")
	}
	gvk, err := c.kindOf(obj)
	if err != nil {
		return nil, err
	}
	if _, ok := obj.(*unstructured.Unstructured); ok {
		return &declaration{gvk: gvk, empty: emptyUnstructured(gvk)}, nil
	}
	if !c.scheme.Recognizes(gvk.GroupVersion().WithKind(gvk.Kind + "List")) {
		return nil, fmt.Errorf("%sList is not in the scheme", gvk.Kind)
	}
	empty, _ := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(client.Object)
	return &declaration{gvk: gvk, empty: empty}, nil
}

func emptyUnstructured(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(gvk)
	return empty
}

func (c *catalog) kindOf(obj runtime.Object) (schema.GroupVersionKind, error) {
	gvk, err := apiutil.GVKForObject(obj, c.scheme)
	switch {
	case runtime.IsNotRegisteredError(err):
		return gvk, fmt.Errorf("%T is not in the scheme: call its package's AddToScheme", obj)
	case runtime.IsMissingKind(err) || runtime.IsMissingVersion(err):
		return gvk, errors.New("an unstructured object needs its apiVersion and kind")
	}
	return gvk, err
}

func (c *catalog) declareOwner(empty client.Object) (err error) {
	c.owner, err = c.describe(empty)
	if err != nil {
		return within("For", err)
	}
	if owner, ok := c.owner.empty.DeepCopyObject().(status.FormationStatusInterface); ok {
		return within("For", guard(func() error {
			if first, second := owner.GetStatus(), owner.GetStatus(); first == nil || first != second {
				return fmt.Errorf("GetStatus must return a pointer into the %s, not nil or a copy", c.owner.gvk.Kind)
			}
			return nil
		}))
	}
	return nil
}

func (c *catalog) find(kind schema.GroupKind) *declaration {
	for _, d := range c.declared {
		if d.gvk.GroupKind() == kind {
			return d
		}
	}
	return nil
}

func (c *catalog) declare(obj client.Object, uses use) (*declaration, error) {
	d, err := c.describe(obj)
	if err != nil {
		return nil, err
	}
	const exclusive = useOwn | useRead | useRetire | useMember | useEdit
	switch known := c.find(d.gvk.GroupKind()); {
	case known == nil:
		c.declared = append(c.declared, d)
	case known.gvk != d.gvk:
		return nil, fmt.Errorf("%s is declared as both %s and %s: choose one version", d.gvk.Kind, known.gvk.Version, d.gvk.Version)
	case known.is(uses & exclusive):
		return nil, fmt.Errorf("%s is listed twice", d.gvk.Kind)
	case known.is(useOwn) && uses == useRetire:
		return nil, fmt.Errorf("%s is also in Owns", d.gvk.Kind)
	default:
		d = known
	}
	d.uses |= uses
	return d, nil
}

func (c *catalog) declareAll(field string, objs []client.Object, uses use) error {
	var errs []error
	for i, obj := range objs {
		_, err := c.declare(obj, uses)
		errs = append(errs, within(fmt.Sprintf("%s[%d]", field, i), err))
	}
	return errors.Join(errs...)
}

func (c *catalog) declareSet(kind SetKind) error {
	d, err := c.declare(kind.Kind, useMember)
	if err == nil {
		d.memberStatus = kind.Status
		if d.unlabelled = kind.Unlabelled; d.unlabelled && d.gvk.GroupKind() == kinds.Secret {
			err = errors.New("Unlabelled: every Secret's content would be cached")
		}
	}
	return errors.Join(err, c.declareAll("Needs", kind.Needs, useNeed))
}

func (c *catalog) declareEdit(kind EditKind) error {
	uses := useEdit
	if kind.Status {
		uses |= useEditStatus
	}
	if kind.Delete {
		uses |= useDiscard
	}
	_, err := c.declare(kind.Kind, uses)
	return err
}

func (c *catalog) declareWhole(kind client.Object) error {
	given, err := c.describe(kind)
	if err != nil {
		return err
	}
	switch d := c.find(given.gvk.GroupKind()); {
	case !d.is(readable):
		return fmt.Errorf("%s is in neither Owns nor Reads", given.gvk.Kind)
	case d.gvk.GroupKind() == kinds.Secret:
		return errors.New("every Secret's content would be cached")
	default:
		d.uses |= useWhole
		return nil
	}
}

// uses reports whether any kind is declared for one of the uses.
func (c *catalog) uses(uses use) bool {
	return slices.ContainsFunc(c.declared, func(d *declaration) bool { return d.is(uses) })
}

func (c *catalog) declareIndex(index Index) error {
	given, err := c.describe(index.Kind)
	if err != nil {
		return err
	}
	switch d := c.find(given.gvk.GroupKind()); {
	case index.Name == "" || index.Keys == nil:
		return errors.New("an index needs a Name and Keys")
	case strings.HasPrefix(index.Name, "formation/"):
		return fmt.Errorf("the name %q is reserved", index.Name)
	case !d.is(readable):
		return fmt.Errorf("%s is in neither Owns nor Reads", given.gvk.Kind)
	case d.gvk != given.gvk || reflect.TypeOf(d.empty) != reflect.TypeOf(given.empty):
		return fmt.Errorf("%s is declared as %T, so Keys would not get a %T", d.gvk.Kind, d.empty, given.empty)
	case d.gvk.GroupKind() == kinds.Secret:
		return errors.New("an index would cache every Secret's content: list Secrets by label")
	case slices.ContainsFunc(d.indexes, func(other Index) bool { return other.Name == index.Name }):
		return fmt.Errorf("%s has two indexes named %q", d.gvk.Kind, index.Name)
	default:
		d.indexes = append(d.indexes, index)
		return nil
	}
}

func (c *catalog) declareTrigger(trigger Trigger) error {
	if trigger.Owners == nil {
		return errors.New("a trigger needs Owners")
	}
	d, err := c.declare(trigger.Kind, useTrigger)
	if err == nil {
		d.triggers = append(d.triggers, trigger)
	}
	return err
}

// declareConsulted adds the kinds that the engine's own guarantees need.
func (c *catalog) declareConsulted() error {
	var consulted []client.Object
	if c.find(kinds.Secret).is(useOwn) && slices.ContainsFunc(c.declared, mayMountClaims) {
		consulted = append(consulted, &corev1.PersistentVolumeClaim{}) // has a lost password data to guard?
	}
	if c.find(kinds.Claim).is(useOwn) {
		consulted = append(consulted, &storagev1.StorageClass{}) // does a claim wait for its consumer?
	}
	return c.declareAll("built-in kinds", consulted, useConsult)
}

func mayMountClaims(d *declaration) bool {
	kind := d.gvk.GroupKind()
	return d.is(useOwn) && (kinds.MakesPods(kind) || kind == kinds.Pod || !kinds.BuiltIn(kind.Group))
}

// names lists the kinds of a use, for a message.
func (c *catalog) names(uses use) string {
	var names []string
	for _, d := range c.declared {
		if d.is(uses) {
			names = append(names, d.gvk.Kind)
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ", ")
}
