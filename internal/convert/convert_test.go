package convert

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

type content struct {
	metav1.TypeMeta `json:",inline"`

	Resources corev1.ResourceRequirements `json:"resources"`
	Waits     []metav1.Duration           `json:"waits,omitempty"`
	Count     int                         `json:"count,omitempty"`
}

func (*content) DeepCopyObject() runtime.Object { return nil }

type (
	hub      struct{ content }
	halved   struct{ content }
	doubting struct{ content }
)

func (*hub) Hub() {}

func (h *halved) ConvertTo(to conversion.Hub) error {
	to.(*hub).content = h.content
	to.(*hub).Count *= 2
	return nil
}

func (*halved) ConvertFrom(conversion.Hub) error { panic("oops") }
func (*doubting) ConvertTo(conversion.Hub) error { return nil }

func (d *doubting) ConvertFrom(from conversion.Hub) error {
	d.Count = -from.(*hub).Count
	return nil
}

func TestConversionChangesOnlyWhatTheAuthorsMethodsDo(t *testing.T) {
	scheme := runtime.NewScheme()
	for version, obj := range map[string]runtime.Object{"v1": &halved{}, "v2": &hub{}, "v3": &doubting{}} {
		scheme.AddKnownTypeWithName(schema.GroupVersionKind{Group: "a.b", Version: version, Kind: "K"}, obj)
	}
	for _, c := range []struct{ from, given, to, want string }{
		{"v1", `count: 2, resources: {limits: {cpu: "0.5", memory: 1024}}, waits: [1h]`, "v2", `count: 4, resources: {limits: {cpu: "0.5", memory: 1024}}, waits: [1h]`},
		{"v1", `count: 2`, "v3", `count: -4`},
		{"v2", `count: 2`, "v1", `converting from v2 to v1: panic: oops`},
		{"v1", `waits: [3days]`, "v2", `converting from v1 to v2: waits[0]: time: unknown unit "days" in duration "3days"`},
	} {
		parse := func(version, fields string) (*unstructured.Unstructured, error) {
			obj := &unstructured.Unstructured{}
			return obj, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: a.b/%s, kind: K, %s}", version, fields), obj)
		}
		given, err := parse(c.from, c.given)
		expect.NoError(t, err)
		got, err := Object(scheme, given, c.to)
		if err != nil {
			expect.Equal(t, c.given, err.Error(), c.want)
			continue
		}
		want, err := parse(c.to, c.want)
		expect.NoError(t, err)
		expect.Equal(t, c.given, got, want)
	}
}
