package offline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/internal/convert"
)

func (a *API) crdOf(kind schema.GroupKind) *apiextensionsv1.CustomResourceDefinition {
	for _, file := range a.CRDs {
		if convert.KindOf(file.CRD) == kind {
			return file.CRD
		}
	}
	return nil
}

// Converted returns the CRDs whose conversion webhook is ours to serve. That is not so if a CRD has settings of its own.
// A conversion that lacks a part is an error only for an owner's kind, as another project's is not ours to complete.
func (a *API) Converted() (converted []*apiextensionsv1.CustomResourceDefinition, _ error) {
	var errs []error
	for _, file := range a.CRDs {
		if file.CRD.Spec.Conversion != nil {
			continue
		}
		inGo, err := convert.InGo(a.Scheme, file.CRD)
		if inGo {
			converted = append(converted, file.CRD)
		} else if slices.Contains(a.owners, convert.KindOf(file.CRD)) {
			errs = append(errs, err)
		}
	}
	return converted, errors.Join(errs...)
}

// Convert changes obj as the API server would if it stored it, and then served it in the version.
func (a *API) Convert(obj *unstructured.Unstructured, version string) error {
	kind := obj.GroupVersionKind().GroupKind()
	crd := a.crdOf(kind)
	isInVersion := obj.GroupVersionKind().Version == version
	if isInVersion && (crd == nil || convert.StorageVersion(crd) == version) {
		return nil
	}
	if crd == nil {
		return fmt.Errorf("only a cluster can convert it to version %s", version)
	}
	inGo, err := convert.InGo(a.Scheme, crd)
	switch needsCluster := err != nil || !inGo && convert.UsesWebhook(crd); {
	case needsCluster && isInVersion:
		return nil
	case needsCluster:
		return cmp.Or(err, fmt.Errorf("it must be given in version %s, as only its CRD's own webhook can convert it", version))
	}
	for i, next := range [...]string{convert.StorageVersion(crd), version} {
		converted := obj
		if inGo {
			if converted, err = convert.Object(a.Scheme, obj, next); err != nil {
				return err
			}
		}
		obj.Object = converted.Object
		obj.SetGroupVersionKind(kind.WithVersion(next))
		target, err := a.schemaOf(obj.GroupVersionKind())
		if target == nil || err != nil { // a version may be stored without being served
			continue
		}
		pruning.Prune(obj.Object, target.structural, true)
		if isStorage := i == 0; isStorage {
			defaulting.Default(obj.Object, target.structural)
		}
	}
	return nil
}
