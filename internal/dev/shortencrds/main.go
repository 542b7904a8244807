// Shortencrds drops the descriptions of deeply nested fields from CRD files. With all of a pod
// template's, a CRD is too large for the annotation that a plain kubectl apply writes.
// It also bounds those fields of Kubernetes' own types that a CEL rule goes through: the
// API server refuses a rule whose cost it cannot bound, and no marker reaches them.
package main

import (
	"log"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// described is the deepest level that keeps its descriptions. It is that of spec.template.spec.containers.
const described = 4

func main() {
	for _, path := range os.Args[1:] {
		if err := shorten(path); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func shorten(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd map[string]any
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	walk(crd, 0, false)
	bound(crd)
	if text, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

func bound(crd map[string]any) {
	versions, _, _ := unstructured.NestedFieldNoCopy(crd, "spec", "versions")
	list, _ := versions.([]any)
	for _, version := range list {
		limit := func(path, key string, value int) {
			root, _ := version.(map[string]any)
			field, _, _ := unstructured.NestedFieldNoCopy(root, strings.Fields("schema openAPIV3Schema properties spec properties "+path)...)
			if schema, found := field.(map[string]any); found {
				schema[key] = value
			}
		}
		limit("selector properties matchLabels", "maxProperties", 64)
		limit("selector properties matchLabels additionalProperties", "maxLength", 63)
		limit("volumeClaimTemplates items properties metadata properties name", "maxLength", 63)
	}
}

// walk takes a node at a depth of fields, which may be inside a template.
func walk(node any, depth int, inTemplate bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			walk(item, depth, inTemplate)
		}
	case map[string]any:
		if inTemplate && depth > described {
			delete(node, "description")
		}
		for key, value := range node {
			properties, _ := value.(map[string]any)
			if key != "properties" {
				walk(value, depth, inTemplate)
				continue
			}
			for name, property := range properties {
				walk(property, depth+1, inTemplate || name == "template")
			}
		}
	}
}
