package offline

import (
	"errors"
	"fmt"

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
func (a *API) Converted() (converted []*apiextensionsv1.CustomResourceDefinition, _ error) {
	var errs []error
	for _, file := range a.CRDs {
		if file.CRD.Spec.Conversion != nil {
			continue
		}
		inGo, err := convert.InGo(a.Scheme, file.CRD)
		if errs = append(errs, err); inGo {
			converted = append(converted, file.CRD)
		}
	}
	return converted, errors.Join(errs...)
}

// Convert changes obj as the API server would if it stored it, and then served it in the version.
func (a *API) Convert(obj *unstructured.Unstructured, version string) error {
	kind := obj.GroupVersionKind().GroupKind()
	crd := a.crdOf(kind)
	if crd == nil || len(crd.Spec.Versions) == 1 {
		if obj.GroupVersionKind().Version == version {
			return nil
		}
		return fmt.Errorf("only a cluster can convert it to version %s", version)
	}
	inGo, err := convert.InGo(a.Scheme, crd)
	if crd.Spec.Conversion != nil && (err != nil || !inGo) && convert.UsesWebhook(crd) {
		if obj.GroupVersionKind().Version == version {
			return nil
		}
		return fmt.Errorf("it must be given in version %s, as only its CRD's own webhook can convert it", version)
	}
	if err != nil {
		return err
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
