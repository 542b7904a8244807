package check

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
)

func environment(p Problems, c *corev1.Container) {
	names := once[string]{}
	for _, variable := range c.Env {
		valid(p, "env name", variable.Name, validation.IsRelaxedEnvVarName)
		if names.repeats(variable.Name) {
			p.Addf("env %s is there twice, which server-side apply refuses", variable.Name)
		}
		if variable.ValueFrom != nil {
			valueFrom(p.In("env %s", variable.Name), variable)
		}
	}
	for _, source := range c.EnvFrom {
		if source.Prefix != "" {
			valid(p, "envFrom: prefix", source.Prefix, validation.IsRelaxedEnvVarName)
		}
		switch {
		case !exactlyOne(p, "envFrom", source, "configMapRef or secretRef"):
		case source.ConfigMapRef != nil:
			reference(p, "envFrom: configMapRef.name", source.ConfigMapRef.Name)
		case source.SecretRef != nil:
			reference(p, "envFrom: secretRef.name", source.SecretRef.Name)
		}
	}
}

func valueFrom(p Problems, variable corev1.EnvVar) {
	if variable.Value != "" {
		p.Addf("it has both value and valueFrom: keep one")
	}
	switch from := variable.ValueFrom; {
	case !exactlyOne(p, "valueFrom", *from, "configMapKeyRef, secretKeyRef or fieldRef"):
	case from.ConfigMapKeyRef != nil:
		reference(p, "configMapKeyRef.name", from.ConfigMapKeyRef.Name)
		valid(p, "key", from.ConfigMapKeyRef.Key, validation.IsConfigMapKey)
	case from.SecretKeyRef != nil:
		reference(p, "secretKeyRef.name", from.SecretKeyRef.Name)
		valid(p, "key", from.SecretKeyRef.Key, validation.IsConfigMapKey)
	case from.FieldRef != nil:
		fieldPath(p, from.FieldRef.FieldPath)
	case from.ResourceFieldRef != nil && !strings.Contains(from.ResourceFieldRef.Resource, "."+corev1.ResourceHugePagesPrefix):
		Required(p, "resourceFieldRef.resource", from.ResourceFieldRef.Resource,
			"limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage")
	}
}

func fieldPath(p Problems, path string) {
	field, rest, _ := strings.Cut(path, "['")
	if key, ok := strings.CutSuffix(rest, "']"); ok && (field == "metadata.labels" || field == "metadata.annotations") {
		valid(p, "fieldRef.fieldPath: the key", strings.ToLower(key), content.IsLabelKey)
		return
	}
	Required(p, "fieldRef.fieldPath", path,
		"metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels['<key>']", "metadata.annotations['<key>']",
		"spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
}
