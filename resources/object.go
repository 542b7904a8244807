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
// policy replaces a Job or a Pod that has changed, and knows the common kinds' immutable fields.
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

// Object is a Resource made from an object, typed or unstructured.
type Object[T client.Object] struct {
	formation.ConvergedGroup
	object T
	err    error
	policy formation.Policy
	health func(T) formation.Health
}

// New returns a Resource for a copy of obj. An empty namespace stands for the owner's.
// Its status is not sent, nor is the metadata that the API server sets.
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
	if o.err = err; err == nil {
		u.SetUnstructuredContent(content)
	} else {
		o.object.SetName(obj.GetName())
	}
	return o
}

func emptyLike[T client.Object](obj T) T {
	empty, _ := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(T)
	if _, ok := any(obj).(runtime.Unstructured); ok {
		empty.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	}
	return empty
}

// WithPolicy adds to the policy. What it leaves unset stays as it was, or at the kind's default.
func (o *Object[T]) WithPolicy(policy formation.Policy) *Object[T] {
	o.policy = policies.Merge(o.policy, policy)
	return o
}

// WithHealth replaces the kind's readiness check. The check must not change the object.
func (o *Object[T]) WithHealth(check func(live T) formation.Health) *Object[T] {
	o.health = check
	return o
}

func (o *Object[T]) missing() bool {
	value := reflect.ValueOf(o.object)
	return value.Kind() != reflect.Pointer || value.IsNil()
}

// Type returns the kind in lower case.
func (o *Object[T]) Type() string {
	if o.missing() {
		return "object"
	}
	return strings.ToLower(kindOf(o.object).Kind)
}

// Name returns the object's name.
func (o *Object[T]) Name() string {
	if o.missing() {
		return ""
	}
	return o.object.GetName()
}

// Runtime returns an empty object of the kind.
func (o *Object[T]) Runtime() client.Object {
	if o.missing() {
		return nil
	}
	return emptyLike(o.object)
}

// Create returns a fresh copy of the object.
func (o *Object[T]) Create() (client.Object, error) {
	if o.err != nil {
		return nil, o.err
	}
	if o.missing() {
		return nil, errors.New("the resource is not from resources.New")
	}
	obj, _ := o.object.DeepCopyObject().(client.Object)
	return obj, nil
}

// Policy returns the policy, with the kind's defaults for what it leaves unset.
func (o *Object[T]) Policy() formation.Policy {
	if o.missing() {
		return o.policy
	}
	return withDefaults(o.policy, o.object)
}

// Health judges the live object by the check given to WithHealth, or else by [Health].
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
