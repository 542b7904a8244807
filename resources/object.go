// Package resources turns any Kubernetes object into a formation.Resource, with the
// readiness and the safe default policy of its kind. It is for the kinds that package
// builders lacks, and for objects that you build already:
//
//	quota := resources.New(&corev1.ResourceQuota{
//		ObjectMeta: metav1.ObjectMeta{Name: "quota"},
//		Spec:       corev1.ResourceQuotaSpec{Hard: tenant.Spec.Quota},
//	})
//	return formation.New(quota), nil
//
// [Health] is the readiness of each kind, which [Object.WithHealth] replaces. The default
// policy replaces a Job or a Pod that has changed and a binding whose role has, and knows the common kinds' immutable fields.
package resources

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/policies"
	"github.com/formation-sdk/formation/status"
)

// Object is a [formation.Resource] made from a Kubernetes object, typed or unstructured.
// Make one with [New]. Its With methods change the receiver, and return it for chaining.
type Object[T client.Object] struct {
	formation.ConvergedGroup
	object T
	err    error
	policy formation.Policy
	health func(T) formation.Health
}

// New returns a Resource for a deep copy of obj, so later changes to obj have no effect. An
// unstructured object needs its apiVersion and kind. An empty namespace stands for the owner's.
// The object's status is not sent, nor is the metadata that the API server sets.
//
// If obj is nil, or is unstructured and cannot be encoded as JSON, [Object.Create] returns
// the error, and the engine stalls the owner with it.
func New[T client.Object](obj T) *Object[T] {
	o := &Object[T]{}
	if value := reflect.ValueOf(obj); value.Kind() != reflect.Pointer || value.IsNil() {
		o.err = errors.New("the object is nil")
		return o
	}
	o.object = emptyLike(obj)
	u, ok := any(o.object).(runtime.Unstructured)
	if !ok {
		o.object, _ = obj.DeepCopyObject().(T)
		return o
	}
	content, err := manifest.Decode(obj)
	if err != nil {
		o.err = err
		o.object.SetName(obj.GetName()) // so that the error can name the object
		return o
	}
	u.SetUnstructuredContent(content)
	return o
}

func emptyLike[T client.Object](obj T) T {
	empty, _ := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(T)
	if _, ok := any(obj).(runtime.Unstructured); ok {
		empty.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	}
	return empty
}

// WithPolicy merges policy into the object's policy. Lists and maps are added to, and other
// fields are replaced if they are set. What no call sets has the kind's default. A non-nil
// Immutable, even an empty one, takes the place of the kind's default list.
func (o *Object[T]) WithPolicy(policy formation.Policy) *Object[T] {
	o.policy = policies.Merge(o.policy, policy)
	return o
}

// WithHealth replaces the kind's readiness check, and nil restores it. The check is given the
// live object. It must be pure, and must not change the object.
func (o *Object[T]) WithHealth(check func(live T) formation.Health) *Object[T] {
	o.health = check
	return o
}

func (o *Object[T]) isEmpty() bool {
	value := reflect.ValueOf(o.object)
	return value.Kind() != reflect.Pointer || value.IsNil()
}

// Type returns the kind in lower case, or "object" if there is no object.
func (o *Object[T]) Type() string {
	if o.isEmpty() {
		return "object"
	}
	return strings.ToLower(kindOf(o.object).Kind)
}

// Name returns the object's name, or "" if there is no object.
func (o *Object[T]) Name() string {
	if o.isEmpty() {
		return ""
	}
	return o.object.GetName()
}

// Runtime returns a new, empty object of the same kind and Go type, or nil if there is no object.
func (o *Object[T]) Runtime() client.Object {
	if o.isEmpty() {
		return nil
	}
	return emptyLike(o.object)
}

// Create returns a deep copy of the wanted object, which the caller may change. It fails if
// [New] was given an object that it could not use, or if the Object is not from New.
func (o *Object[T]) Create() (client.Object, error) {
	if o.err != nil {
		return nil, o.err
	}
	if o.isEmpty() {
		return nil, errors.New("the resource is not from resources.New")
	}
	obj, _ := o.object.DeepCopyObject().(client.Object)
	return obj, nil
}

// Policy returns what [Object.WithPolicy] has set, with the kind's defaults for the rest. By
// default a Job or a Pod is replaced after any change, an RBAC binding for a new role, and the other common kinds list their
// immutable fields. OnRemoval is left as it is, since the engine applies that default.
func (o *Object[T]) Policy() formation.Policy {
	if o.isEmpty() {
		return o.policy
	}
	return withDefaults(o.policy, o.object)
}

// Health judges the live object by the check given to [Object.WithHealth], or else by [Health].
// The result is a failure if live is not of the type T.
func (o *Object[T]) Health(live client.Object) formation.Health {
	typed, ok := live.(T)
	switch {
	case !ok:
		return formation.Health{State: status.Failed, Message: fmt.Sprintf("%v: %T", formation.ErrWrongResourceType, live)}
	case o.health != nil:
		return o.health(typed)
	}
	return Health(live)
}
