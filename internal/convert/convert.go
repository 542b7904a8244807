// Package convert turns a custom resource into another version of its kind, with the methods
// of controller-runtime's Hub and Convertible. The webhook and the offline commands share it.
package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	"github.com/formation-sdk/formation/internal/manifest"
)

// KindOf returns the kind that a CRD defines.
func KindOf(crd *apiextensionsv1.CustomResourceDefinition) schema.GroupKind {
	return schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
}

// StorageVersion returns the version in which a CRD has new writes stored.
func StorageVersion(crd *apiextensionsv1.CustomResourceDefinition) string {
	for _, version := range crd.Spec.Versions {
		if version.Storage {
			return version.Name
		}
	}
	return ""
}

// UsesWebhook reports whether the API server calls a webhook to convert the kind.
func UsesWebhook(crd *apiextensionsv1.CustomResourceDefinition) bool {
	return crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
}

// InGo reports whether the Go types convert between a CRD's versions. It is an error if only some do.
func InGo(scheme *runtime.Scheme, crd *apiextensionsv1.CustomResourceDefinition) (bool, error) {
	var hubs, spokes, neither []string
	for _, version := range crd.Spec.Versions {
		switch obj, _ := scheme.New(KindOf(crd).WithVersion(version.Name)); obj.(type) {
		case conversion.Hub:
			hubs = append(hubs, version.Name)
		case conversion.Convertible:
			spokes = append(spokes, version.Name)
		default:
			neither = append(neither, version.Name)
		}
	}
	switch kind := crd.Spec.Names.Kind; {
	case len(crd.Spec.Versions) < 2, len(hubs)+len(spokes) == 0:
		return false, nil
	case len(neither) > 0:
		return false, fmt.Errorf("%s of %s cannot be converted: add its Go type to the scheme, and give that ConvertTo and ConvertFrom, or Hub", kind, neither[0])
	case len(hubs) != 1:
		return false, fmt.Errorf("exactly one version of %s must have the method Hub, and these have: %v", kind, hubs)
	}
	return true, nil
}

// Object returns obj in another version. A panic in the author's methods is an error.
func Object(scheme *runtime.Scheme, obj *unstructured.Unstructured, version string) (_ *unstructured.Unstructured, err error) {
	from := obj.GroupVersionKind()
	to := from.GroupKind().WithVersion(version)
	if from == to {
		return obj, nil
	}
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
		}
		if err != nil {
			err = fmt.Errorf("converting from %s to %s: %w", from.Version, version, err)
		}
	}()
	source, sourceErr := scheme.New(from)
	target, targetErr := scheme.New(to)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return nil, err
	}
	if err := manifest.FromUnstructured(obj.Object, source); err != nil {
		return nil, errors.New(manifest.Misfit(obj.Object, err, func(part any) error {
			content, _ := part.(map[string]any)
			empty, _ := scheme.New(from) // it has just made one
			return manifest.FromUnstructured(content, empty)
		}))
	}
	plain, err := untyped(source, from)
	if err != nil {
		return nil, err
	}
	if err := throughHub(scheme, from.GroupKind(), source, target); err != nil {
		return nil, err
	}
	converted, err := untyped(target, to)
	if err != nil {
		return nil, err
	}
	respelled, _ := respell(converted.Object, plain.Object, obj.Object).(map[string]any)
	// The same path may have another Go type now, in which the spellings differ in meaning.
	check, _ := scheme.New(to)
	if manifest.FromUnstructured(respelled, check) == nil {
		if again, err := untyped(check, to); err == nil && reflect.DeepEqual(again, converted) {
			converted.Object = respelled
		}
	}
	return converted, nil
}

func untyped(obj runtime.Object, kind schema.GroupVersionKind) (*unstructured.Unstructured, error) {
	obj.GetObjectKind().SetGroupVersionKind(kind)
	data, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{}
	return u, u.UnmarshalJSON(data)
}

func throughHub(scheme *runtime.Scheme, kind schema.GroupKind, source, target runtime.Object) error {
	var hub conversion.Hub
	candidates := []runtime.Object{source, target}
	for _, version := range scheme.VersionsForGroupKind(kind) {
		obj, _ := scheme.New(version.WithKind(kind.Kind)) // the scheme has just named it
		candidates = append(candidates, obj)
	}
	for i := 0; hub == nil && i < len(candidates); i++ {
		hub, _ = candidates[i].(conversion.Hub)
	}
	from, fromIsSpoke := source.(conversion.Convertible)
	to, toIsSpoke := target.(conversion.Convertible)
	switch {
	case hub == source && toIsSpoke:
		return to.ConvertFrom(hub)
	case hub == target && fromIsSpoke:
		return from.ConvertTo(hub)
	case hub == nil || !fromIsSpoke || !toIsSpoke:
		return errors.New("the Go types have no conversion")
	}
	if err := from.ConvertTo(hub); err != nil {
		return err
	}
	return to.ConvertFrom(hub)
}
