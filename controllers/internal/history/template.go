package history

import (
	"encoding/json"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/formation-sdk/formation/resources"
)

// Encode returns a revision's data, with its keys sorted. The API server encodes it so for any
// patch, and refuses the patch if that changes a byte. The built-in controllers also compare it
// byte for byte.
func Encode[T any](content T) ([]byte, error) {
	typed, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	var generic map[string]any
	if err := json.Unmarshal(typed, &generic); err != nil {
		return nil, err
	}
	return json.Marshal(generic)
}

// TemplateData returns the data of a revision that holds a pod template: the patch that
// kubectl rollout undo sends.
func TemplateData(template *corev1.PodTemplateSpec) ([]byte, error) { return SpecData(template, nil) }

// SpecData is [TemplateData] with more fields of the spec.
func SpecData(template *corev1.PodTemplateSpec, more map[string]any) ([]byte, error) {
	type replacement struct {
		*corev1.PodTemplateSpec
		Patch string `json:"$patch"`
	}
	spec := map[string]any{"template": replacement{template, "replace"}}
	maps.Copy(spec, more)
	return Encode(map[string]any{"spec": spec})
}

// Template returns the pod template in a revision.
func Template(revision *appsv1.ControllerRevision) (*corev1.PodTemplateSpec, error) {
	template, err := decodeTemplate(revision.Data.Raw)
	if err != nil {
		return nil, fmt.Errorf("ControllerRevision %s/%s: data: %w", revision.Namespace, revision.Name, err)
	}
	return template, nil
}

func decodeTemplate(data []byte) (*corev1.PodTemplateSpec, error) {
	var patch struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	return &patch.Spec.Template, resources.Unmarshal(data, &patch)
}

// HoldsTemplate returns a [Wanted.Equivalent] for data that holds a pod template.
func HoldsTemplate(template *corev1.PodTemplateSpec) func(data []byte) bool {
	return func(data []byte) bool {
		stored, err := decodeTemplate(data)
		return err == nil && equality.Semantic.DeepEqual(stored, template)
	}
}
