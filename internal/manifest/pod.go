package manifest

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/internal/kinds"
)

// PodTemplate returns the fields under which o describes its pods, and whether it does.
// Another operator's workload is recognised by its shape.
func (o Object) PodTemplate(kind schema.GroupKind) (fields []string, ok bool) {
	switch kind {
	case kinds.Pod:
	case kinds.CronJob:
		fields = []string{"spec", "jobTemplate", "spec", "template"}
	default:
		fields = []string{"spec", "template"}
	}
	return fields, o.Get(append(Fields(fields...), Fields("spec", "containers")...)) != nil
}

// Use is a pod's reference to a ConfigMap, a Secret or a claim.
type Use struct {
	Kind     schema.GroupKind
	Name     string
	Optional bool
}

// Uses lists what the pods of o mount, or take their environment from.
func (o Object) Uses(kind schema.GroupKind) []Use {
	fields, ok := o.PodTemplate(kind)
	if !ok {
		return nil
	}
	spec := o.Get(Fields(append(fields, "spec")...))

	var uses []Use
	add := func(kind schema.GroupKind, source any, nameField string) {
		if name, ok := at(source, nameField).(string); ok {
			uses = append(uses, Use{Kind: kind, Name: name, Optional: at(source, "optional") == true})
		}
	}
	for _, volume := range items(spec, "volumes") {
		add(kinds.ConfigMap, at(volume, "configMap"), "name")
		add(kinds.Secret, at(volume, "secret"), "secretName")
		add(kinds.Claim, at(volume, "persistentVolumeClaim"), "claimName")
		for _, source := range items(volume, "projected", "sources") {
			add(kinds.ConfigMap, at(source, "configMap"), "name")
			add(kinds.Secret, at(source, "secret"), "name")
		}
	}
	for _, list := range [...]string{"initContainers", "containers"} {
		for _, container := range items(spec, list) {
			for _, source := range items(container, "envFrom") {
				add(kinds.ConfigMap, at(source, "configMapRef"), "name")
				add(kinds.Secret, at(source, "secretRef"), "name")
			}
			for _, env := range items(container, "env") {
				add(kinds.ConfigMap, at(env, "valueFrom", "configMapKeyRef"), "name")
				add(kinds.Secret, at(env, "valueFrom", "secretKeyRef"), "name")
			}
		}
	}
	return uses
}

// ClaimTemplates returns the names of a StatefulSet's claim templates.
func (o Object) ClaimTemplates() []string {
	var names []string
	for _, template := range items(map[string]any(o), "spec", "volumeClaimTemplates") {
		if name, ok := at(template, "metadata", "name").(string); ok {
			names = append(names, name)
		}
	}
	return names
}

func at(tree any, fields ...string) any {
	for _, field := range fields {
		tree = Step{Name: field}.into(tree)
	}
	return tree
}

func items(tree any, fields ...string) []any {
	list, _ := at(tree, fields...).([]any)
	return list
}
