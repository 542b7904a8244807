package cache

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/formation-sdk/formation/internal/manifest"
)

// NewClient is client.NewWithWatch for a client that fails to decode a reply with a huge quantity,
// where the usual one would parse it for hours. The options must have an HTTPClient.
//
// A client's decoder cannot be replaced. So each call puts the object that it decodes into in its
// context, and the transport checks the reply against that object's Go type.
func NewClient(config *rest.Config, options client.Options) (client.WithWatch, error) {
	defusing := *options.HTTPClient
	defusing.Transport = defusingTransport{cmp.Or(defusing.Transport, http.DefaultTransport)}
	options.HTTPClient = &defusing
	plain, err := client.NewWithWatch(config, options)
	if err != nil {
		return nil, err
	}
	return interceptor.NewClient(plain, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			return c.Get(decodingInto(ctx, obj), key, obj, opts...)
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			return c.List(decodingInto(ctx, list), list, opts...)
		},
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			return c.Create(decodingInto(ctx, obj), obj, opts...)
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			return c.Update(decodingInto(ctx, obj), obj, opts...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return c.Patch(decodingInto(ctx, obj), obj, patch, opts...)
		},
		Apply: func(ctx context.Context, c client.WithWatch, obj runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
			return c.Apply(decodingInto(ctx, obj), obj, opts...)
		},
		SubResourceGet: func(ctx context.Context, c client.Client, name string, obj, part client.Object, opts ...client.SubResourceGetOption) error {
			return c.SubResource(name).Get(decodingInto(ctx, part), obj, part, opts...)
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			return c.SubResource(name).Update(decodingInto(ctx, obj), obj, opts...)
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
			return c.SubResource(name).Patch(decodingInto(ctx, obj), obj, patch, opts...)
		},
		SubResourceApply: func(ctx context.Context, c client.Client, name string, obj runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
			return c.SubResource(name).Apply(decodingInto(ctx, obj), obj, opts...)
		},
	}), nil
}

type targetKey struct{}

func decodingInto(ctx context.Context, target any) context.Context {
	if _, untyped := target.(runtime.Unstructured); untyped {
		return ctx
	}
	return context.WithValue(ctx, targetKey{}, target)
}

type defusingTransport struct{ next http.RoundTripper }

func (t defusingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	target := request.Context().Value(targetKey{})
	if err != nil || target == nil || !isObjectInJSON(response) {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	body, _ = manifest.Defuse(body, target) // the client's decoder then fails, as for any other misfit
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return response, nil
}

func isObjectInJSON(response *http.Response) bool {
	return response.StatusCode < http.StatusMultipleChoices && strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeJSON)
}

// NewReader gives someone else's reader the same protection as [NewClient]. It reads the
// objects of custom kinds unstructured, and decodes them itself.
func NewReader(reader client.Reader, scheme *runtime.Scheme) client.Reader {
	return defusingReader{reader, scheme}
}

type defusingReader struct {
	next   client.Reader
	scheme *runtime.Scheme
}

func (r defusingReader) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	gvk, err := apiutil.GVKForObject(obj, r.scheme)
	if err != nil || !mayMisfit(gvk, obj) {
		return r.next.Get(ctx, key, obj, opts...)
	}
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(gvk)
	if err := r.next.Get(ctx, key, u, opts...); err != nil {
		return err
	}
	return decodeInto(obj, u)
}

func (r defusingReader) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	gvk, err := apiutil.GVKForObject(list, r.scheme)
	if err != nil || !mayMisfit(gvk, list) {
		return r.next.List(ctx, list, opts...)
	}
	u := &unstructured.UnstructuredList{}
	u.SetGroupVersionKind(gvk)
	if err := r.next.List(ctx, u, opts...); err != nil {
		return err
	}
	return decodeInto(list, u)
}

func decodeInto(typed runtime.Object, from interface{ MarshalJSON() ([]byte, error) }) error {
	data, err := from.MarshalJSON()
	if err != nil {
		return err
	}
	reflect.ValueOf(typed).Elem().SetZero()
	return manifest.Unmarshal(data, typed)
}
