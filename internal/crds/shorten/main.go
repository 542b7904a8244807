// Shorten drops the descriptions of deeply nested fields from CRD files. With all of a pod
// template's, a CRD is too large for the annotation that a plain kubectl apply writes.
package main

import (
	"log"
	"os"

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
	if text, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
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
