package offline

import (
	"reflect"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// maxMistakes is how many mistakes in a list or a map are enough.
const maxMistakes = 500

// A boundedValidator is the API server's schema validator, but it leaves the rest of a list or a
// map unchecked after maxMistakes. The validator compares each mistake with all earlier ones, so
// a long list of wrong items would take hours. What is valid stays the same.
type boundedValidator struct{ schema *spec.Schema }

func (v boundedValidator) Validate(value any, _ ...validation.ValidationOption) *validate.Result {
	return validateBounded(v.schema, nil, "", value)
}

func validateBounded(schema *spec.Schema, root any, path string, value any) *validate.Result {
	mistakes := 0
	part := func(schema *spec.Schema, root any, path string) validate.ValueValidator {
		return &partValidator{schema: schema, root: root, path: path, mistakes: &mistakes}
	}
	return validate.NewSchemaValidator(schema, root, path, strfmt.Default, func(o *validate.SchemaValidatorOptions) {
		o.NewValidatorForIndex = func(_ int, schema *spec.Schema, root any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return part(schema, root, path)
		}
		o.NewValidatorForField = func(_ string, schema *spec.Schema, root any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
			return part(schema, root, path)
		}
	}).Validate(value)
}

// A partValidator checks an item or a field. It shares the count of mistakes with the other parts of the same value.
type partValidator struct {
	schema   *spec.Schema
	root     any
	path     string
	mistakes *int
}

func (v *partValidator) SetPath(path string) { v.path = path }

func (v *partValidator) Applies(source any, _ reflect.Kind) bool {
	_, ok := source.(*spec.Schema)
	return ok
}

func (v *partValidator) Validate(value any) *validate.Result {
	if *v.mistakes >= maxMistakes {
		return &validate.Result{}
	}
	result := validateBounded(v.schema, v.root, v.path, value)
	*v.mistakes += len(result.Errors)
	return result
}
