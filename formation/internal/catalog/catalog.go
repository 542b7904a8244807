// Package catalog has the kinds that a Definition declares, and what follows from them:
// which may be used for what, how each is cached, and the least RBAC.
package catalog

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
)

// A Catalog is filled while a Definition is checked, and does not change afterwards.
type Catalog struct {
	// Controller is the Definition's name.
	Controller string
	Scheme     *runtime.Scheme
	Owner      *Kind
	Kinds      []*Kind
	// PlansLive is set if a webhook makes plans, which get the objects that a pass finds in a cache.
	PlansLive bool
}

// Kind is everything that a Definition says about one kind.
type Kind struct {
	GVK schema.GroupVersionKind
	// Empty is an empty object, in the Go type that the kind is cached in.
	Empty client.Object
	// Unlabelled is set if members of Sets do not get the controller's label.
	Unlabelled bool
	// Triggers return the owners to wake when an object changes.
	Triggers []func(client.Object) []client.ObjectKey

	uses    Use
	indexes []Index
	keep    func(client.Object) client.Object // of its projection
}

// Index is formation.Index.
type Index struct {
	Kind  client.Object
	Name  string
	Keys  func(client.Object) []string
	Order func(a, b client.Object) int
}

// Use is a set of things that a kind is declared for.
type Use uint16

// The uses.
const (
	Own Use = 1 << iota
	Read
	Retire
	Trigger
	Consult // the engine reads it on occasion, and watches it only from then on
	Member
	MemberStatus
	Need
	Edit
	EditStatus
	Discard
	Whole

	Readable = Own | Read | Member | Need | Edit
	// Prunable kinds may have children, and Owned kinds children or members.
	Prunable = Own | Retire
	Owned    = Prunable | Member
)

// Is reports whether the kind is declared for one of the uses. A nil Kind is declared for none.
func (k *Kind) Is(uses Use) bool { return k != nil && k.uses&uses != 0 }

// Find returns the declaration of a kind, or nil.
func (c *Catalog) Find(kind schema.GroupKind) *Kind {
	for _, k := range c.Kinds {
		if k.GVK.GroupKind() == kind {
			return k
		}
	}
	return nil
}

// Uses reports whether any kind is declared for one of the uses.
func (c *Catalog) Uses(uses Use) bool {
	return slices.ContainsFunc(c.Kinds, func(k *Kind) bool { return k.Is(uses) })
}

// KindOf returns the kind of obj, or an error that says how to make it known.
func (c *Catalog) KindOf(obj runtime.Object) (schema.GroupVersionKind, error) {
	gvk, err := apiutil.GVKForObject(obj, c.Scheme)
	switch {
	case runtime.IsNotRegisteredError(err):
		return gvk, fmt.Errorf("%T is not in the scheme: call its package's AddToScheme", obj)
	case runtime.IsMissingKind(err) || runtime.IsMissingVersion(err):
		return gvk, errors.New("an unstructured object needs its apiVersion and kind")
	}
	return gvk, err
}

// Describe returns the Kind that an empty object stands for, without declaring it.
func (c *Catalog) Describe(obj client.Object) (*Kind, error) {
	if object.IsNil(obj) {
		return nil, errors.New("the kind is nil")
	}
	if _, ok := obj.(*metav1.PartialObjectMetadata); ok {
		return nil, errors.New("give a typed or an unstructured object: the engine chooses what is cached as metadata")
	}
	gvk, err := c.KindOf(obj)
	if err != nil {
		return nil, err
	}
	if _, ok := obj.(*unstructured.Unstructured); ok {
		return &Kind{GVK: gvk, Empty: object.Unstructured(gvk)}, nil
	}
	if !c.Scheme.Recognizes(gvk.GroupVersion().WithKind(gvk.Kind + "List")) {
		return nil, fmt.Errorf("%sList is not in the scheme", gvk.Kind)
	}
	empty, _ := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(client.Object)
	return &Kind{GVK: gvk, Empty: empty}, nil
}

// Declare adds uses to the kind of obj.
func (c *Catalog) Declare(obj client.Object, uses Use) (*Kind, error) {
	k, err := c.Describe(obj)
	if err != nil {
		return nil, err
	}
	const listedOnce = Own | Read | Retire | Member | Edit
	switch known := c.Find(k.GVK.GroupKind()); {
	case known == nil:
		c.Kinds = append(c.Kinds, k)
	case known.GVK != k.GVK:
		return nil, fmt.Errorf("%s is declared as both %s and %s: choose one version", k.GVK.Kind, known.GVK.Version, k.GVK.Version)
	case known.Is(uses & listedOnce):
		return nil, fmt.Errorf("%s is listed twice", k.GVK.Kind)
	case known.Is(Own) && uses == Retire:
		return nil, fmt.Errorf("%s is also in Owns", k.GVK.Kind)
	default:
		k = known
	}
	k.uses |= uses
	return k, nil
}

// DeclareAll declares the kinds in one of a Definition's fields.
func (c *Catalog) DeclareAll(field string, objs []client.Object, uses Use) error {
	return Each(field, objs, func(obj client.Object) error {
		_, err := c.Declare(obj, uses)
		return err
	})
}

// Each checks every item of a field, and names the item in each error.
func Each[T any](field string, items []T, check func(T) error) error {
	var errs []error
	for i, item := range items {
		errs = append(errs, fault.Within(fmt.Sprintf("%s[%d]", field, i), check(item)))
	}
	return errors.Join(errs...)
}

// DeclareWhole has a readable kind cached whole.
func (c *Catalog) DeclareWhole(obj client.Object) error {
	given, err := c.Describe(obj)
	if err != nil {
		return err
	}
	k := c.Find(given.GVK.GroupKind())
	switch {
	case !k.Is(Readable):
		return fmt.Errorf("%s is in neither Owns nor Reads", given.GVK.Kind)
	case k.GVK.GroupKind() == kinds.Secret:
		return errors.New("every Secret's content would be cached")
	}
	k.uses |= Whole
	return nil
}

// DeclareIndex adds an index to a readable kind.
func (c *Catalog) DeclareIndex(index Index) error {
	given, err := c.Describe(index.Kind)
	if err != nil {
		return err
	}
	k := c.Find(given.GVK.GroupKind())
	switch {
	case index.Name == "" || index.Keys == nil:
		return errors.New("an index needs a Name and Keys")
	case strings.HasPrefix(index.Name, "formation/"):
		return fmt.Errorf("the name %q is reserved", index.Name)
	case !k.Is(Readable):
		return fmt.Errorf("%s is in neither Owns nor Reads", given.GVK.Kind)
	case k.GVK != given.GVK || !object.SameType(k.Empty, given.Empty):
		return fmt.Errorf("%s is declared as %T, so Keys would not get a %T", k.GVK.Kind, k.Empty, given.Empty)
	case k.GVK.GroupKind() == kinds.Secret:
		return errors.New("an index would cache every Secret's content: list Secrets by label")
	case slices.ContainsFunc(k.indexes, func(other Index) bool { return other.Name == index.Name }):
		return fmt.Errorf("%s has two indexes named %q", k.GVK.Kind, index.Name)
	}
	k.indexes = append(k.indexes, index)
	return nil
}

// DeclareProjection has a kind that is only read cached as keep returns it. It comes after all other uses.
func (c *Catalog) DeclareProjection(obj client.Object, keep func(client.Object) client.Object) error {
	given, err := c.Describe(obj)
	if err != nil {
		return err
	}
	k := c.Find(given.GVK.GroupKind())
	switch {
	case keep == nil:
		return errors.New("a projection needs Keep")
	case !k.Is(Read) || k.Is(Readable&^Read|Retire|Consult):
		return fmt.Errorf("%s must be in Reads, and be used for nothing else", given.GVK.Kind)
	case k.GVK != given.GVK || !object.SameType(k.Empty, given.Empty):
		return fmt.Errorf("%s is declared as %T, so Keep would not get a %T", k.GVK.Kind, k.Empty, given.Empty)
	case k.GVK.GroupKind() == kinds.Secret:
		return errors.New("every Secret's content would be sent to the operator")
	case k.keep != nil:
		return fmt.Errorf("%s has two projections", k.GVK.Kind)
	}
	k.keep, k.uses = keep, k.uses|Whole
	return nil
}

// DeclareConsulted adds the kinds that the rules for Secrets and claims look at.
func (c *Catalog) DeclareConsulted() error {
	var consulted []client.Object
	if c.Find(kinds.Secret).Is(Own) && slices.ContainsFunc(c.Kinds, mayMountClaims) {
		consulted = append(consulted, &corev1.PersistentVolumeClaim{}) // does data depend on a lost password?
	}
	if c.Find(kinds.Claim).Is(Own) {
		consulted = append(consulted, &storagev1.StorageClass{}) // does a claim wait for its first consumer?
	}
	return c.DeclareAll("built-in kinds", consulted, Consult)
}

func mayMountClaims(k *Kind) bool {
	kind := k.GVK.GroupKind()
	mayRunPods := kinds.MakesPods(kind) || kind == kinds.Pod || !kinds.BuiltIn(kind.Group)
	return k.Is(Own) && mayRunPods
}
