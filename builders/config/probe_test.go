package config_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/builders/config"
)

func TestEnableIsTrueUnlessItSaysFalseInEveryDecoder(t *testing.T) {
	decoders := map[string]func([]byte, *config.ContainerConfig) error{
		"JSON": func(text []byte, into *config.ContainerConfig) error { return json.Unmarshal(text, into) },
		"YAML": func(text []byte, into *config.ContainerConfig) error { return yaml.Unmarshal(text, into) },
		"unstructured": func(text []byte, into *config.ContainerConfig) error {
			var tree map[string]any
			if err := json.Unmarshal(text, &tree); err != nil {
				return err
			}
			return runtime.DefaultUnstructuredConverter.FromUnstructured(tree, into)
		},
	}
	for name, decode := range decoders {
		for text, want := range map[string]bool{`{}`: true, `{"periodSeconds": 5}`: true, `{"enable": null}`: true, `{"enable": false}`: false} {
			var got config.ContainerConfig
			if err := decode([]byte(`{"livenessProbe": `+text+`}`), &got); err != nil {
				t.Fatal(err)
			}
			if got.LivenessProbe.Enable != want {
				t.Errorf("%s %s: enable is %t", name, text, !want)
			}
		}
		if decode([]byte(`{"livenessProbe": {"enable": "no"}}`), &config.ContainerConfig{}) == nil {
			t.Errorf("%s: a string was taken for a boolean", name)
		}
	}
}

func ExampleProbeConfiguration() {
	var decoded config.ProbeConfiguration
	_ = yaml.Unmarshal([]byte("periodSeconds: 5"), &decoded)
	literal, _ := json.Marshal(config.ProbeConfiguration{})

	fmt.Println(decoded.Enable, string(literal))
	// Output: true {"enable":false}
}
