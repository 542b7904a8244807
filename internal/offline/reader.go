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
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Now is the time without a cluster. Users' golden files depend on it.
func Now() time.Time { return time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC) }

// Plan makes a plan as if the cluster held only the existing documents.
func (a *API) Plan(ctx context.Context, now time.Time, controller formation.Controller, owner client.Object, existing []input.Document) (formation.Plan, error) {
	return controller.Plan(ctx, owner, a.PlanOptions(now, existing))
}

// PlanOptions returns those of [API.Plan], for many plans over the same documents.
func (a *API) PlanOptions(now time.Time, existing []input.Document) formation.PlanOptions {
	r := reader{a, map[scope][]*unstructured.Unstructured{}}
	for _, d := range existing {
		gvk, namespace := d.Object.GroupVersionKind(), d.Object.GetNamespace()
		for s := range sets.New(scope{gvk, "", ""}, scope{gvk, namespace, ""}, scope{gvk, namespace, d.Object.GetName()}) {
			r.objects[s] = append(r.objects[s], d.Object)
		}
	}
	return formation.PlanOptions{Reader: r, Scheme: a.Scheme, Mapper: a.Mapper, Now: now}
}

// A scope is the objects of a kind, those in one namespace, or the one of a name. It may
// go by the version, as Admit has refused any other of a declared kind.
type scope struct {
	gvk             schema.GroupVersionKind
	namespace, name string
}

type reader struct {
	api     *API
	objects map[scope][]*unstructured.Unstructured
}

func (r reader) find(in scope, keep func(*unstructured.Unstructured) bool) (found []any) {
	for _, obj := range r.objects[in] {
		if keep(obj) {
			found = append(found, obj.DeepCopy().Object)
		}
	}
	return found
}

func (r reader) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	gvk, err := apiutil.GVKForObject(obj, r.api.Scheme)
	if err != nil {
		return err
	}
	found := r.find(scope{gvk, key.Namespace, key.Name}, func(u *unstructured.Unstructured) bool { return client.ObjectKeyFromObject(u) == key })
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
	in := scope{gvk: gvk.GroupVersion().WithKind(strings.TrimSuffix(gvk.Kind, "List")), namespace: options.Namespace}
	found := r.find(in, func(u *unstructured.Unstructured) bool {
		return options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(u.GetLabels()))
	})
	return fill(list, map[string]any{"apiVersion": gvk.GroupVersion().String(), "kind": gvk.Kind, "items": found})
}

func fill(obj runtime.Object, content map[string]any) error {
	if u, ok := obj.(runtime.Unstructured); ok {
		u.SetUnstructuredContent(content)
		return nil
	}
	if err := manifest.FromUnstructured(content, obj); err != nil {
		return fmt.Errorf("it does not fit %T: %w", obj, err)
	}
	return nil
}
