package write

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/view"
)

// hookClient is what Converged and Reconcile hooks get. It reads through the View,
// which keeps a settled hook quiet, and brings the cache up to each of its writes.
type hookClient struct {
	client.Client
	view *view.Reader
}

func (c hookClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.view.Get(ctx, key, obj, opts...)
}

func (c hookClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.view.List(ctx, list, opts...)
}

func (c hookClient) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	defer c.writing(ctx, obj)()
	return c.Client.Create(ctx, obj, opts...)
}

func (c hookClient) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	defer c.writing(ctx, obj)()
	return c.Client.Update(ctx, obj, opts...)
}

func (c hookClient) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	defer c.writing(ctx, obj)()
	return c.Client.Patch(ctx, obj, patch, opts...)
}

func (c hookClient) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	defer c.writing(ctx, obj)()
	return c.Client.Delete(ctx, obj, opts...)
}

func (c hookClient) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	// An apply configuration has no accessors for what it names.
	target := &unstructured.Unstructured{}
	if data, err := json.Marshal(config); err == nil && target.UnmarshalJSON(data) == nil {
		defer c.writing(ctx, target)()
	}
	return c.Client.Apply(ctx, config, opts...)
}

// writing returns what to call after the write. That reads the object back, as a failed
// write may have landed too. If the read fails, the watch shows the write later.
func (c hookClient) writing(ctx context.Context, obj client.Object) (written func()) {
	if gvk, err := c.view.Caches.Catalog.KindOf(obj); err == nil {
		c.view.Secrets.NoteCopy(gvk.GroupKind(), obj) // a refusal may quote it
	}
	return func() {
		if k, id, err := c.view.Locate(client.ObjectKeyFromObject(obj), obj); err == nil {
			_, _ = k.Refresh(ctx, id.Key)
		}
	}
}
