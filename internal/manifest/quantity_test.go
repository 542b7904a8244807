package manifest_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/manifest"
)

// wrapped hides a quantity from anything that looks at Go types.
type wrapped struct{ size resource.Quantity }

func (w *wrapped) UnmarshalJSON(data []byte) error { return w.size.UnmarshalJSON(data) }

type sized struct {
	corev1.ResourceRequirements `json:",inline"`

	Size    *resource.Quantity  `json:"size"`
	Sizes   []resource.Quantity `json:"sizes"`
	Wrapped wrapped             `json:"wrapped"`
	Text    string              `json:"text"`
	Labels  map[string]string   `json:"labels"`
	Bytes   []byte              `json:"bytes"`
}

func hugeQuantities() []string {
	return []string{
		"1e-999999999", "1E999999999", "-1.5e+1001", "+.5e-1001", "1.e-000999999999", "e999999999", "1e4294967295", "1e-9223372036854775808",
		" 1e-999999999 ", "\u00a01e-999999999", strings.Repeat("9", 1001), "0." + strings.Repeat("0", 1000) + "1Ki",
	}
}

func TestHugeQuantityIsRefusedWhereverTheGoTypeHasOne(t *testing.T) {
	for _, text := range hugeQuantities() {
		for _, shape := range []string{`{"size":"Q"}`, `{"sizes":["1","Q"]}`, `{"limits":{"cpu":"Q"}}`, `{"wrapped":"Q"}`, `{"text":"Q","size":"Q"}`} {
			data := []byte(strings.ReplaceAll(shape, "Q", text))
			var content map[string]any
			expect.NoError(t, json.Unmarshal(data, &content))
			for _, err := range []error{manifest.Unmarshal(data, &sized{}), manifest.FromUnstructured(content, &sized{})} {
				if !errors.Is(err, manifest.ErrHugeQuantity) {
					t.Errorf("%.60s: got %v, want it refused", data, err)
				}
			}
		}
		if _, err := manifest.ParseQuantity(text); err == nil {
			t.Errorf("ParseQuantity took %.30q", text)
		}
	}
	for _, data := range []string{`{"size":1e-999999999}`, `{"size":"1e-999999999","size":"1"}`, `{"size":"\u0031e-999999999"}`, `{"size":"1e-999999999\n"}`} {
		if err := manifest.Unmarshal([]byte(data), &sized{}); err == nil {
			t.Errorf("%s was decoded", data)
		}
	}
}

func TestTextThatOnlyLooksLikeAHugeQuantityIsKept(t *testing.T) {
	for _, text := range append(hugeQuantities(), `{"size":"1e-999999999"}`, "1e234567-1234-4e12-8000-1e2345678901", "a\n1e9999\\") {
		for _, encoded := range []string{"1e234567", "AA/1e23456A=", strings.Repeat("1", 1002) + "A="} {
			content := map[string]any{"text": text, "labels": map[string]any{text: text}, "bytes": encoded, "size": "1e3"}
			data, err := json.Marshal(content)
			expect.NoError(t, err)
			var want, decoded, converted sized
			expect.NoError(t, json.Unmarshal(data, &want))
			expect.NoError(t, manifest.Unmarshal(data, &decoded))
			expect.NoError(t, manifest.FromUnstructured(content, &converted))
			for _, got := range []sized{decoded, converted} {
				expect.Equal(t, "fields", []any{got.Text, got.Labels, got.Bytes, got.Size.Value()}, []any{text, want.Labels, want.Bytes, int64(1000)})
			}
		}
	}
}

func TestQuantityWithinTheLimitsIsParsedAsUsual(t *testing.T) {
	for _, text := range []string{"250m", "1Ei", "1E", "1e3", "1e1000", "1e-1000", "1e0000000003", strings.Repeat("9", 1000)} {
		var got sized
		expect.NoError(t, manifest.Unmarshal([]byte(`{"size":"`+text+`"}`), &got))
		expect.Equal(t, text, *got.Size, resource.MustParse(text))
	}
}

func TestUnstructuredChildOfABuiltInKindCannotCarryAHugeQuantity(t *testing.T) {
	compile := func(container map[string]any) error {
		pod := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"containers": []any{container}}}}
		_, err := manifest.New(pod, corev1.SchemeGroupVersion.WithKind("Pod"))
		return err
	}
	expect.NoError(t, compile(map[string]any{"args": []any{"1e-999999999"}}))
	err := compile(map[string]any{"args": []any{"1e-999999999"}, "resources": map[string]any{"limits": map[string]any{"cpu": "1e-999999999"}}})
	if want := "spec.containers[0].resources.limits.cpu: must be a quantity"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestOrdinaryJSONIsCheckedWithoutAllocating(t *testing.T) {
	data := []byte(`{"uid":"5e1f0c2a-1234-4e12-8000-1e2345678901","limits":{"cpu":"250m","memory":"1e9"},"text":"example.com/etcd:3.7"}`)
	into := &sized{}
	expect.Equal(t, "allocations", testing.AllocsPerRun(10, func() { _, _ = manifest.Defuse(data, into) }), 0)
}
