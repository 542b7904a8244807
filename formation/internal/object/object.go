// Package object identifies and copies Kubernetes objects, whatever their Go type.
package object

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/manifest"
)

// ID is what makes two objects the same. The API version is no part of it.
type ID struct {
	Kind schema.GroupKind
	Key  client.ObjectKey
}

// NewID returns the ID of the named object. The namespace is empty for a cluster-scoped one.
func NewID(kind schema.GroupKind, namespace, name string) ID {
	return ID{kind, client.ObjectKey{Namespace: namespace, Name: name}}
}

// IDOf returns the ID of obj, which is of the given kind.
func IDOf(kind schema.GroupKind, obj client.Object) ID {
	return ID{kind, client.ObjectKeyFromObject(obj)}
}

// Beside returns the ID of another object in the same namespace.
func (id ID) Beside(kind schema.GroupKind, name string) ID {
	return NewID(kind, id.Key.Namespace, name)
}

// String returns the ID as messages spell it, such as "Deployment shop/web".
func (id ID) String() string {
	if id.Key.Namespace == "" {
		return id.Kind.Kind + " " + id.Key.Name
	}
	return id.Kind.Kind + " " + id.Key.String()
}

// Ref returns the ID as marks store it, such as "Deployment.apps/shop/web".
func (id ID) Ref() string { return id.Kind.String() + "/" + id.Key.Namespace + "/" + id.Key.Name }

// Version returns the resourceVersion of obj, or "" if obj is nil.
func Version(obj client.Object) string {
	if obj == nil {
		return ""
	}
	return obj.GetResourceVersion()
}

// IsDeleting reports whether obj exists and has a deletionTimestamp.
func IsDeleting(obj client.Object) bool { return obj != nil && obj.GetDeletionTimestamp() != nil }

// IsNil also catches a nil pointer inside an interface, which is what an
// optional builder that was never assigned looks like.
func IsNil[T any](v T) bool {
	value := reflect.ValueOf(v)
	nilPointer := value.Kind() == reflect.Pointer && value.IsNil()
	return nilPointer || !value.IsValid()
}

// SameType reports whether a and b have the same Go type.
func SameType(a, b client.Object) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) }

// Unstructured returns an empty object of a kind.
func Unstructured(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(gvk)
	return empty
}

// CopyInto makes dst a deep copy of src, in whichever Go type dst has.
func CopyInto(dst, src client.Object) error {
	if SameType(dst, src) {
		reflect.ValueOf(dst).Elem().Set(reflect.ValueOf(src.DeepCopyObject()).Elem())
		return nil
	}
	tree, err := manifest.Decode(src)
	if err != nil {
		return err
	}
	gvk := dst.GetObjectKind().GroupVersionKind()
	defer dst.GetObjectKind().SetGroupVersionKind(gvk)
	if u, ok := dst.(runtime.Unstructured); ok {
		u.SetUnstructuredContent(tree)
		return nil
	}
	return manifest.FromUnstructured(tree, dst)
}

// As returns obj itself if it has the Go type of like, and otherwise a copy in that type.
func As(like, obj client.Object) (client.Object, error) {
	if SameType(like, obj) {
		return obj, nil
	}
	converted, _ := like.DeepCopyObject().(client.Object)
	return converted, CopyInto(converted, obj)
}

// IsRendered reports whether obj has never been in a cluster, like the objects in a golden file.
// Only the code behind plans asks.
func IsRendered(obj client.Object) bool { return obj.GetUID() == "" }
