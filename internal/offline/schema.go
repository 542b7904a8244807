package offline

import (
	"context"
	"fmt"
	"math"
	"slices"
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
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/formation-sdk/formation/internal/manifest"
)

// crdSchema is one version of a CRD, compiled by the API server's own code.
type crdSchema struct {
	structural *structuralschema.Structural
	validator  boundedValidator
	rules      *cel.Validator
	hasStatus  bool
	// parsesQuantities says that a rule calls quantity or isQuantity.
	parsesQuantities bool
	// replicas is the path that the scale subresource reads, if there is one.
	replicas []string
}

// Schema returns that of one version of a CRD.
func (a *API) Schema(gvk schema.GroupVersionKind) (_ apiextensionsv1.JSONSchemaProps, found bool) {
	if crd := a.crdOf(gvk.GroupKind()); crd != nil {
		for _, version := range crd.Spec.Versions {
			if version.Name == gvk.Version && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
				return *version.Schema.OpenAPIV3Schema, true
			}
		}
	}
	return apiextensionsv1.JSONSchemaProps{}, false
}

// schemaOf returns nil for a kind that none of the CRDs has.
func (a *API) schemaOf(gvk schema.GroupVersionKind) (*crdSchema, error) {
	if known := a.schemas[gvk]; known != nil {
		return known, nil
	}
	for _, file := range a.CRDs {
		for _, version := range file.CRD.Spec.Versions {
			if file.CRD.Spec.Group != gvk.Group || file.CRD.Spec.Names.Kind != gvk.Kind || version.Name != gvk.Version {
				continue
			}
			if !version.Served {
				return nil, fmt.Errorf("its CRD in %s does not serve version %s", file.Path, version.Name)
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
	if version.Subresources != nil && version.Subresources.Scale != nil {
		s.replicas = strings.Split(strings.TrimPrefix(version.Subresources.Scale.SpecReplicasPath, "."), ".")
	}
	if s.structural, err = structuralschema.NewStructural(&props); err != nil {
		return nil, err
	}
	if _, s.validator.schema, err = validation.NewSchemaValidator(&props); err != nil {
		return nil, err
	}
	visitor := structuralschema.Visitor{Structural: func(part *structuralschema.Structural) (changed bool) {
		for _, rule := range part.XValidations {
			s.parsesQuantities = s.parsesQuantities || strings.Contains(strings.ToLower(rule.Rule+rule.MessageExpression), "quantity")
		}
		return false
	}}
	visitor.Visit(s.structural)
	s.rules = cel.NewValidator(s.structural, true, celconfig.PerCallLimit)
	return s, nil
}

// admit does to obj what the API server does on a strict create, in the same order.
// Errs are those of its metadata.
func (s *crdSchema) admit(ctx context.Context, obj *unstructured.Unstructured, errs field.ErrorList) (problems []string) {
	unknown := pruning.PruneWithOptions(obj.Object, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(obj.Object, s.structural)
	malformed, embedded := objectmeta.CoerceWithOptions(nil, obj.Object, s.structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if malformed != nil {
		return describe(append(errs, malformed))
	}
	for _, path := range append(unknown, embedded...) {
		if !s.hasStatus || !strings.HasPrefix(path, "status.") {
			problems = append(problems, fmt.Sprintf("unknown field %q", path))
		}
	}
	defaulting.Default(obj.Object, s.structural)
	if status, ok := obj.Object["status"]; ok && s.hasStatus { // a create does not look at it
		delete(obj.Object, "status")
		defer func() { obj.Object["status"] = status }()
	}

	errs = append(errs, validation.ValidateCustomResource(nil, obj.Object, s.validator)...)
	errs = append(errs, objectmeta.Validate(ctx, nil, obj.Object, s.structural, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, obj.Object)...)
	if s.replicas != nil {
		if replicas, _, _ := unstructured.NestedInt64(obj.Object, s.replicas...); replicas < 0 || replicas > math.MaxInt32 {
			errs = append(errs, field.Invalid(field.NewPath(s.replicas[0], s.replicas[1:]...), replicas, "should be a non-negative 32-bit integer"))
		}
	}
	if !slices.ContainsFunc(errs, blocksRules) {
		errs = append(errs, s.brokenRules(ctx, obj.Object)...)
	}
	return append(problems, describe(errs)...)
}

func (s *crdSchema) brokenRules(ctx context.Context, content map[string]any) field.ErrorList {
	if s.parsesQuantities { // CEL's cost budget does not bound the quantity parser
		var err error
		if content, err = manifest.Object(content).Masked(); err != nil {
			return field.ErrorList{field.InternalError(nil, err)}
		}
	}
	broken, _ := s.rules.Validate(ctx, nil, s.structural, content, nil, celconfig.RuntimeCELCostBudget)
	return broken
}

// blocksRules is true of the mistakes after which a rule could not trust types and sizes.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}
