package offline

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// crdSchema is one version of a CRD, compiled by the API server's own code.
type crdSchema struct {
	structural *structuralschema.Structural
	validator  validation.SchemaValidator
	rules      *cel.Validator
	hasStatus  bool
}

// schemaOf returns nil for a kind that none of the CRDs serves.
func (a *API) schemaOf(gvk schema.GroupVersionKind) (*crdSchema, error) {
	if known := a.schemas[gvk]; known != nil {
		return known, nil
	}
	for _, file := range a.CRDs {
		for _, version := range file.CRD.Spec.Versions {
			if file.CRD.Spec.Group != gvk.Group || file.CRD.Spec.Names.Kind != gvk.Kind || version.Name != gvk.Version || !version.Served {
				continue
			}
			compiled, err := compile(version)
			if err != nil {
				return nil, fmt.Errorf("its CRD in %s is unusable: %w", file.Path, err)
			}
			a.schemas[gvk] = compiled
			return compiled, nil
		}
	}
	return nil, nil
}

func compile(version apiextensionsv1.CustomResourceDefinitionVersion) (*crdSchema, error) {
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return nil, fmt.Errorf("version %s has no schema", version.Name)
	}
	var props apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &props, nil)
	if err != nil {
		return nil, err
	}
	s := &crdSchema{hasStatus: version.Subresources != nil && version.Subresources.Status != nil}
	if s.structural, err = structuralschema.NewStructural(&props); err != nil {
		return nil, err
	}
	if s.validator, _, err = validation.NewSchemaValidator(&props); err != nil {
		return nil, err
	}
	s.rules = cel.NewValidator(s.structural, true, celconfig.PerCallLimit)
	return s, nil
}

// admit does to obj what the API server does on a strict create, in the same order.
func (s *crdSchema) admit(ctx context.Context, obj *unstructured.Unstructured) (problems []string) {
	for _, path := range pruning.PruneWithOptions(obj.Object, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		if !s.hasStatus || !strings.HasPrefix(path, "status.") {
			problems = append(problems, fmt.Sprintf("unknown field %q", path))
		}
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(obj.Object, s.structural)
	defaulting.Default(obj.Object, s.structural)
	if status, ok := obj.Object["status"]; ok && s.hasStatus { // a create does not look at it
		delete(obj.Object, "status")
		defer func() { obj.Object["status"] = status }()
	}

	errs := validation.ValidateCustomResource(nil, obj.Object, s.validator)
	errs = append(errs, objectmeta.Validate(ctx, nil, obj.Object, s.structural, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, obj.Object)...)
	if len(errs) == 0 { // rules assume the right types
		errs, _ = s.rules.Validate(ctx, nil, s.structural, obj.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	return append(problems, describe(errs)...)
}
