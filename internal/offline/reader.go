package offline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/input"
)

// Now is the time without a cluster. Users' golden files depend on it.
func Now() time.Time { return time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC) }

// Plan makes a plan as if the cluster held only the existing documents.
func (a *API) Plan(ctx context.Context, now time.Time, controller formation.Controller, owner client.Object, existing []input.Document) (formation.Plan, error) {
	return controller.Plan(ctx, owner, formation.PlanOptions{Reader: reader{a, existing}, Scheme: a.Scheme, Mapper: a.Mapper, Now: now})
}

type reader struct {
	api       *API
	documents []input.Document
}

// find may go by the version, as Admit has refused any other of a declared kind.
func (r reader) find(gvk schema.GroupVersionKind, keep func(*unstructured.Unstructured) bool) (found []any) {
	for _, d := range r.documents {
		if d.Object.GroupVersionKind() == gvk && keep(d.Object) {
			found = append(found, d.Object.DeepCopy().Object)
		}
	}
	return found
}

func (r reader) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	gvk, err := apiutil.GVKForObject(obj, r.api.Scheme)
	if err != nil {
		return err
	}
	found := r.find(gvk, func(u *unstructured.Unstructured) bool { return client.ObjectKeyFromObject(u) == key })
	if len(found) == 0 {
		mapping, _ := r.api.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
		return apierrors.NewNotFound(mapping.Resource.GroupResource(), key.Name)
	}
	content, _ := found[0].(map[string]any)
	return fill(obj, content)
}

func (r reader) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	if options.FieldSelector != nil && !options.FieldSelector.Empty() {
		return errors.New("only a cluster can answer a live read by field")
	}
	gvk, err := apiutil.GVKForObject(list, r.api.Scheme)
	if err != nil {
		return err
	}
	found := r.find(gvk.GroupVersion().WithKind(strings.TrimSuffix(gvk.Kind, "List")), func(u *unstructured.Unstructured) bool {
		return (options.Namespace == "" || options.Namespace == u.GetNamespace()) &&
			(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(u.GetLabels())))
	})
	return fill(list, map[string]any{"apiVersion": gvk.GroupVersion().String(), "kind": gvk.Kind, "items": found})
}

func fill(obj runtime.Object, content map[string]any) error {
	if u, ok := obj.(runtime.Unstructured); ok {
		u.SetUnstructuredContent(content)
		return nil
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, obj); err != nil {
		return fmt.Errorf("it does not fit %T: %w", obj, err)
	}
	return nil
}
