package cache

import (
	"encoding/json"
	"errors"
	"fmt"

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
func mayMisfit(gvk schema.GroupVersionKind, empty runtime.Object) bool {
	switch empty.(type) {
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList, runtime.Unstructured:
		return false
	}
	return !kinds.BuiltIn(gvk.Group)
}

// Decode returns an object in the Go type of empty, or an Undecodable. It fails only
// if not even the metadata can be read.
func Decode(gvk schema.GroupVersionKind, empty client.Object, data []byte) (client.Object, error) {
	obj := Copy(empty)
	failure := manifest.Unmarshal(data, obj)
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
		return manifest.Unmarshal(data, into)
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
	return Decode(u.GroupVersionKind(), empty, data)
}
