package cache

import (
	"context"
	"errors"
	"fmt"
	"net"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Direct reads one kind from the API server, and copes with objects that do not fit their Go type.
type Direct struct {
	reader client.Reader
	gvk    schema.GroupVersionKind
	empty  client.Object
}

// suspect reports whether a typed read may have failed in decoding, whose errors have no common type.
func (r Direct) suspect(failure error) bool {
	var (
		refusal apierrors.APIStatus
		network net.Error
	)
	return failure != nil && mayMisfit(r.gvk, r.empty) &&
		!errors.As(failure, &refusal) && !errors.As(failure, &network) && !meta.IsNoMatchError(failure)
}

// read returns a live object, which may be an Undecodable.
func (r Direct) read(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	obj := Copy(r.empty)
	if err := r.reader.Get(ctx, key, obj); !r.suspect(err) {
		return obj, err
	}
	return r.readUntyped(ctx, key)
}

func (r Direct) readUntyped(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(r.gvk)
	if err := r.reader.Get(ctx, key, u); err != nil {
		return nil, err
	}
	return Convert(u, r.empty)
}

func (r Direct) listUntyped(ctx context.Context, opts ...client.ListOption) ([]client.Object, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(r.gvk.GroupVersion().WithKind(r.gvk.Kind + "List"))
	err := r.reader.List(ctx, list, opts...)
	objects := make([]client.Object, len(list.Items))
	for i := 0; i < len(objects) && err == nil; i++ {
		objects[i], err = Convert(&list.Items[i], r.empty)
	}
	return objects, err
}

// ExplainGet returns the failure of someone else's typed read, or a better one if the object is undecodable.
func (r Direct) ExplainGet(ctx context.Context, failure error, key client.ObjectKey) error {
	if r.suspect(failure) {
		if obj, err := r.readUntyped(ctx, key); err == nil && DecodeErr(obj) != nil {
			return r.named(obj)
		}
	}
	return failure
}

// ExplainList is ExplainGet for a list.
func (r Direct) ExplainList(ctx context.Context, failure error, opts ...client.ListOption) error {
	if r.suspect(failure) {
		objects, _ := r.listUntyped(ctx, opts...)
		for _, obj := range objects {
			if DecodeErr(obj) != nil {
				return r.named(obj)
			}
		}
	}
	return failure
}

// named returns the error of an Undecodable, after its kind and name.
func (r Direct) named(obj client.Object) error {
	name := obj.GetName()
	if namespace := obj.GetNamespace(); namespace != "" {
		name = namespace + "/" + name
	}
	return fmt.Errorf("%s %s: %w", r.gvk.Kind, name, DecodeErr(obj))
}

func newList(scheme *runtime.Scheme, gvk schema.GroupVersionKind, empty client.Object) (client.ObjectList, error) {
	gvk.Kind += "List"
	var list client.ObjectList
	switch empty.(type) {
	case *metav1.PartialObjectMetadata:
		list = &metav1.PartialObjectMetadataList{}
	case *unstructured.Unstructured:
		list = &unstructured.UnstructuredList{}
	default:
		typed, err := scheme.New(gvk)
		list, _ = typed.(client.ObjectList)
		if list == nil {
			return nil, errors.Join(fmt.Errorf("%s is not a list type", gvk.Kind), err)
		}
		return list, nil
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	return list, nil
}
