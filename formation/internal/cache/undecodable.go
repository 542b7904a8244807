package cache

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// ErrUndecodable is in the error for an object that does not fit its Go type.
var ErrUndecodable = errors.New("the operator cannot decode it")

// AnyValue is the index value of an object whose real ones cannot be known.
// [Kind.Objects] finds such an object under every value of that index.
const AnyValue = "\x00any"

// Undecodable stands in for a custom resource that its CRD accepts and its Go type does
// not. Left out it would look deleted, and decoded in part it would look changed.
type Undecodable struct {
	metav1.PartialObjectMetadata

	// Err names the field and the cause.
	Err error
	// Specless has only the metadata and the status, in the kind's Go type. It is nil
	// if the status does not fit.
	Specless client.Object
}

// DeepCopyObject shares Specless, which is never changed.
func (u *Undecodable) DeepCopyObject() runtime.Object {
	return &Undecodable{PartialObjectMetadata: *u.DeepCopy(), Err: u.Err, Specless: u.Specless}
}

// DecodeErr returns why obj is an [Undecodable], or nil if it is none.
func DecodeErr(obj client.Object) error {
	if u, ok := obj.(*Undecodable); ok {
		return u.Err
	}
	return nil
}

// mayMisfit reports whether the API server can hold objects that the Go type of empty cannot.
func mayMisfit(gvk schema.GroupVersionKind, empty client.Object) bool {
	switch empty.(type) {
	case *metav1.PartialObjectMetadata, *unstructured.Unstructured:
		return false
	}
	return !kinds.BuiltIn(gvk.Group)
}

// decode returns an object in the Go type of empty, or an Undecodable. It fails only
// if not even the metadata can be read.
func decode(gvk schema.GroupVersionKind, empty client.Object, data []byte) (client.Object, error) {
	obj := Copy(empty)
	failure := utiljson.Unmarshal(data, obj)
	if failure == nil {
		obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{}) // as a typed client leaves it
		return obj, nil
	}
	var (
		u       Undecodable
		content map[string]any
	)
	if utiljson.Unmarshal(data, &u.PartialObjectMetadata) != nil || utiljson.Unmarshal(data, &content) != nil {
		return nil, failure
	}
	u.SetGroupVersionKind(gvk)
	u.ManagedFields = nil
	fill := func(into client.Object, part any) error {
		data, err := json.Marshal(part)
		if err != nil {
			return err
		}
		return utiljson.Unmarshal(data, into)
	}
	problem := manifest.Misfit(content, failure, func(part any) error { return fill(Copy(empty), part) })
	u.Err = fmt.Errorf("%w until this is corrected: %s", ErrUndecodable, problem)
	if specless := Copy(empty); fill(specless, map[string]any{"metadata": &u.ObjectMeta, "status": content["status"]}) == nil {
		u.Specless = specless
	}
	return &u, nil
}

// Convert returns u in the Go type of empty, or an [Undecodable]. It goes by way of JSON,
// since the unstructured converter lets an integer overflow in silence.
func Convert(u *unstructured.Unstructured, empty client.Object) (client.Object, error) {
	data, err := u.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return decode(u.GroupVersionKind(), empty, data)
}

// suspect reports whether a typed read may have failed in decoding, whose errors have no common type.
func (k *Kind) suspect(failure error) bool {
	var (
		refusal apierrors.APIStatus
		network net.Error
	)
	return failure != nil && mayMisfit(k.GVK, k.Empty) &&
		!errors.As(failure, &refusal) && !errors.As(failure, &network) && !meta.IsNoMatchError(failure)
}

// read returns a live object, which may be an Undecodable.
func (k *Kind) read(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	obj := k.New()
	if err := k.reader.Get(ctx, key, obj); !k.suspect(err) {
		return obj, err
	}
	return k.readUntyped(ctx, key)
}

func (k *Kind) readUntyped(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(k.GVK)
	if err := k.reader.Get(ctx, key, u); err != nil {
		return nil, err
	}
	return Convert(u, k.Empty)
}

func (k *Kind) listUntyped(ctx context.Context, opts ...client.ListOption) ([]client.Object, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(k.GVK.GroupVersion().WithKind(k.GVK.Kind + "List"))
	err := k.reader.List(ctx, list, opts...)
	objects := make([]client.Object, len(list.Items))
	for i := 0; i < len(objects) && err == nil; i++ {
		objects[i], err = Convert(&list.Items[i], k.Empty)
	}
	return objects, err
}

// ExplainGet returns the failure of someone else's typed read, or a better one if the object is undecodable.
func (k *Kind) ExplainGet(ctx context.Context, failure error, key client.ObjectKey) error {
	if k.suspect(failure) {
		if obj, err := k.readUntyped(ctx, key); err == nil && DecodeErr(obj) != nil {
			return k.named(obj)
		}
	}
	return failure
}

// ExplainList is ExplainGet for a list.
func (k *Kind) ExplainList(ctx context.Context, failure error, opts ...client.ListOption) error {
	if k.suspect(failure) {
		objects, _ := k.listUntyped(ctx, opts...)
		for _, obj := range objects {
			if DecodeErr(obj) != nil {
				return k.named(obj)
			}
		}
	}
	return failure
}

// named returns the error of an Undecodable, after its kind and name.
func (k *Kind) named(obj client.Object) error {
	name := obj.GetName()
	if namespace := obj.GetNamespace(); namespace != "" {
		name = namespace + "/" + name
	}
	return fmt.Errorf("%s %s: %w", k.GVK.Kind, name, DecodeErr(obj))
}
