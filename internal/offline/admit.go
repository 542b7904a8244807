// Package offline stands in for the API server where there is none: it admits
// objects from files as the server would, and lets a plan read them.
package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/crds"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// maxObjectBytes is what the API server takes in one request.
const maxObjectBytes = 3 << 20

// API is what an operator knows about kinds without a cluster.
type API struct {
	Scheme *runtime.Scheme
	Mapper *kinds.Mapper
	CRDs   []crds.File

	schemas  map[schema.GroupVersionKind]*crdSchema // compiled on first use
	declared []schema.GroupVersionKind
	owners   []schema.GroupKind
}

// NewAPI returns the built-in kinds, and those that addToScheme and the CRDs add.
func NewAPI(addToScheme func(*runtime.Scheme) error, files []crds.File) (*API, error) {
	a := &API{Scheme: kinds.NewScheme(), Mapper: kinds.NewMapper(), CRDs: files, schemas: map[schema.GroupVersionKind]*crdSchema{}}
	err := apiextensionsv1.AddToScheme(a.Scheme)
	if err == nil && addToScheme != nil {
		err = addToScheme(a.Scheme)
	}
	for _, file := range files {
		spec := file.CRD.Spec
		a.Mapper.Add(schema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind}, spec.Names.Plural, spec.Scope == apiextensionsv1.ClusterScoped)
	}
	return a, err
}

// Learn returns the kind of a controller's owners. It also makes known the kinds that
// the controller declares with neither a Go type nor a CRD, which are admitted as they are.
func (a *API) Learn(controller formation.Controller) (schema.GroupVersionKind, error) {
	if controller == nil {
		return schema.GroupVersionKind{}, errors.New("the controller is nil")
	}
	owner, others, err := controller.Kinds(a.Scheme)
	if err == nil {
		a.declared, a.owners = append(append(a.declared, owner), others...), append(a.owners, owner.GroupKind())
	}
	return owner, err
}

// Admit gives the documents a namespace and their CRD's defaults, checks them, and converts them
// to the version that a controller declares. It reports all the mistakes.
func (a *API) Admit(ctx context.Context, documents []input.Document, namespace string) error {
	var errs []error
	seen := map[string]string{}
	for _, d := range documents {
		problems := a.admit(ctx, d.Object, namespace)
		name := Describe(d.Object)
		key := d.Object.GroupVersionKind().Group + "/" + name
		if first, ok := seen[key]; !ok {
			seen[key] = d.Place
		} else if len(problems) == 0 {
			problems = append(problems, "it is also in "+first)
		}
		for _, problem := range problems {
			errs = append(errs, d.Errorf("%s: %s", name, problem))
		}
	}
	return errors.Join(errs...)
}

// Describe names an object as messages do.
func Describe(obj *unstructured.Unstructured) string {
	if obj.GetName() == "" {
		return obj.GetKind()
	}
	return obj.GetKind() + " " + strings.TrimPrefix(obj.GetNamespace()+"/"+obj.GetName(), "/")
}

func (a *API) admit(ctx context.Context, obj *unstructured.Unstructured, namespace string) []string {
	if encoded, err := obj.MarshalJSON(); err == nil && len(encoded) > maxObjectBytes {
		return []string{fmt.Sprintf("it is over the API server's limit of %d MiB", maxObjectBytes>>20)}
	}
	gvk := obj.GroupVersionKind()
	crd, err := a.schemaOf(gvk)
	if err != nil {
		return []string{err.Error()}
	}
	declared := gvk
	if i := slices.IndexFunc(a.declared, func(d schema.GroupVersionKind) bool { return d.GroupKind() == gvk.GroupKind() }); i >= 0 && !slices.Contains(a.declared, gvk) {
		declared = a.declared[i]
	}
	if declared != gvk && crd == nil && a.crdOf(gvk.GroupKind()) == nil {
		return []string{fmt.Sprintf("it must be given in version %s, as only a cluster can convert it", declared.Version)}
	}
	typed, _ := a.Scheme.New(gvk)
	isUnknown := typed == nil && !slices.Contains(a.declared, gvk)
	if crd == nil && (isUnknown || declared != gvk) {
		return []string{fmt.Sprintf("the kind %q of %q is unknown%s", obj.GetKind(), obj.GetAPIVersion(), a.suggest(gvk))}
	}

	var holder struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	if problems := manifest.DecodeStrictly(map[string]any{"metadata": obj.Object["metadata"]}, &holder); problems != nil {
		return problems
	}
	mapping, _ := a.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	namespaced := mapping.Scope == meta.RESTScopeNamespace
	if holder.Metadata.Namespace = cmp.Or(holder.Metadata.Namespace, namespace); !namespaced {
		holder.Metadata.Namespace = ""
	}
	obj.Object["metadata"] = manifest.Object(obj.Object).Map("metadata")
	obj.SetNamespace(holder.Metadata.Namespace)
	invalid := validation.ValidateObjectMeta(&holder.Metadata, namespaced, nameRule(gvk.GroupKind()), field.NewPath("metadata"))

	if crd != nil {
		problems := crd.admit(ctx, obj, invalid)
		if problems == nil {
			if err := a.Convert(obj, declared.Version); err != nil {
				problems = []string{err.Error()}
			}
		}
		return problems
	}
	problems := describe(invalid)
	if typed != nil {
		problems = append(problems, manifest.DecodeStrictly(obj.Object, typed)...)
	}
	if secret, ok := typed.(*corev1.Secret); ok && problems == nil && len(secret.StringData) > 0 {
		folded, _ := manifest.New(secret, gvk) // it has just been decoded
		obj.Object["data"] = folded["data"]
		delete(obj.Object, "stringData")
	}
	return problems
}

func nameRule(kind schema.GroupKind) validation.ValidateNameFunc {
	return func(name string, prefix bool) []string {
		if err := kinds.CheckName(kind, name); err != nil && !prefix {
			return []string{strings.TrimPrefix(err.Error(), "invalid name: ")}
		}
		return nil
	}
}

func describe(errs field.ErrorList) []string {
	var problems []string
	for _, err := range errs {
		problems = append(problems, strings.TrimPrefix(err.Error(), "<nil>: "))
	}
	slices.Sort(problems) // the validators go through maps
	return problems
}

// suggest names the operator's own kinds, or the version in which the kind is known.
func (a *API) suggest(gvk schema.GroupVersionKind) string {
	var own, alike []string
	for _, file := range a.CRDs {
		for _, version := range file.CRD.Spec.Versions {
			if version.Served {
				own = append(own, fmt.Sprintf("%s of %s/%s", file.CRD.Spec.Names.Kind, file.CRD.Spec.Group, version.Name))
			}
		}
	}
	for known := range a.Scheme.AllKnownTypes() {
		if strings.EqualFold(known.Kind, gvk.Kind) && (known.Version == "v1" || !kinds.BuiltIn(known.Group)) {
			alike = append(alike, known.Kind+" of "+known.GroupVersion().String())
		}
	}
	if slices.Sort(alike); alike == nil {
		alike = own
	}
	if alike == nil {
		return ""
	}
	return " (there is: " + strings.Join(alike, ", ") + ")"
}

// AsNew takes from an owner what only a cluster can have given it, so that the
// output of kubectl get means the same as the file that was applied. It leaves
// unknown fields, for Admit to find.
func AsNew(owner *unstructured.Unstructured) {
	delete(owner.Object, "status")
	metadata, ok := owner.Object["metadata"].(map[string]any)
	if !ok {
		return
	}
	for _, name := range [...]string{
		"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "finalizers", "managedFields", "resourceVersion", "selfLink", "uid",
	} {
		delete(metadata, name)
	}
	metadata["generation"] = int64(1)
	if annotations, ok := metadata["annotations"].(map[string]any); ok {
		if delete(annotations, corev1.LastAppliedConfigAnnotation); len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
}
