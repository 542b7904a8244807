package upkeep

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestNoMigrationWithoutAWebhookPrunesAField(t *testing.T) {
	const stored = `{type: object, properties: {ports: {type: array, items: {type: object, properties: {name: {type: string}}}}}}`
	for storage, lost := range map[string]string{
		stored: "",
		`{type: object, properties: {more: {type: string}, ports: {type: array, items: {type: object, additionalProperties: {type: string}}}}}`: "",
		`{type: object, x-kubernetes-preserve-unknown-fields: true}`:                                                                            "",
		`{type: object, properties: {port: {type: string}}}`:                                                                                    ".ports",
		`{type: object, properties: {ports: {type: string}}}`:                                                                                   ".ports",
		`{type: object, properties: {ports: {type: array, items: {type: object}}}}`:                                                             ".ports[*].name",
	} {
		var crd apiextensionsv1.CustomResourceDefinition
		expect.NoError(t, yaml.Unmarshal([]byte(`{status: {storedVersions: [v1beta1, v1]}, spec: {versions: [
			{name: v1beta1, schema: {openAPIV3Schema: `+stored+`}}, {name: v1, storage: true, schema: {openAPIV3Schema: `+storage+`}}]}}`), &crd))
		got, want := "", ""
		if err := checkLossless(&crd); err != nil {
			got = err.Error()
		}
		if lost != "" {
			want = "objects are left in version v1beta1, since v1 would lose their field " + lost + ": give the Go types a conversion"
		}
		expect.Equal(t, storage, got, want)
	}
}
