package resources_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

func TestObjectSharesNothingWithItsInputOrOutput(t *testing.T) {
	for _, input := range forms(t, "v1/ConfigMap", "data: {k: v}") {
		want := input.DeepCopyObject()
		resource := resources.New(input)
		input.SetName("changed")
		first, _ := resource.Create()
		first.SetName("changed")
		second, err := resource.Create()
		if diff := cmp.Diff(want, second); err != nil || diff != "" {
			t.Errorf("%T: %v (-want +got):\n%s", input, err, diff)
		}
		if empty := resource.Runtime(); empty.GetName() != "" || resource.Type() != "configmap" {
			t.Errorf("%T: Runtime is %v, and Type %q", input, empty, resource.Type())
		}
	}
}

func TestKindsGetSafeDefaults(t *testing.T) {
	for _, c := range []struct {
		kind, fields string
		given, want  formation.Policy
	}{
		{"v1/Pod", "spec: {}", formation.Policy{}, formation.Policy{OnChange: formation.Replace}},
		{"batch/v1/Job", "spec: {}", formation.Policy{OnRemoval: formation.Retain}, formation.Policy{OnChange: formation.Replace, OnRemoval: formation.Retain}},
		{"apps/v1/Deployment", "spec: {}", formation.Policy{}, formation.Policy{Immutable: []string{"spec.selector"}}},
		{"apps/v1/Deployment", "spec: {}", formation.Policy{Immutable: []string{"spec"}}, formation.Policy{Immutable: []string{"spec"}}},
		{"v1/ConfigMap", "data: {}", formation.Policy{}, formation.Policy{}},
		{"v1/ConfigMap", "immutable: true", formation.Policy{}, formation.Policy{Immutable: []string{"data", "binaryData"}}},
		{"rbac.authorization.k8s.io/v1/RoleBinding", "subjects: []", formation.Policy{}, formation.Policy{OnChange: formation.Replace, Immutable: []string{"roleRef"}}},
		{"example.com/v1/Job", "spec: {}", formation.Policy{}, formation.Policy{}},
	} {
		for _, obj := range forms(t, c.kind, c.fields) {
			if diff := cmp.Diff(c.want, resources.New(obj).WithPolicy(c.given).Policy()); diff != "" {
				t.Errorf("%T %s (-want +got):\n%s", obj, c.kind, diff)
			}
		}
	}
}

func TestSecondPolicyAddsToTheFirst(t *testing.T) {
	first := formation.Policy{OnRemoval: formation.Retain, Adopt: formation.AdoptNever, Ignore: []string{"data.a"}}
	resource := resources.New(&corev1.ConfigMap{}).WithPolicy(first).
		WithPolicy(formation.Policy{Adopt: formation.AdoptIfUnowned, Ignore: []string{"data.a", "data.b"}})
	first.Ignore[0] = "changed"
	want := formation.Policy{OnRemoval: formation.Retain, Adopt: formation.AdoptIfUnowned, Ignore: []string{"data.a", "data.b"}}
	if diff := cmp.Diff(want, resource.Policy()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMisuseIsAnErrorAndNoPanic(t *testing.T) {
	for _, resource := range []formation.Resource{resources.New[client.Object](nil), resources.New((*corev1.Pod)(nil)), &resources.Object[*corev1.Pod]{}} {
		if _, err := resource.Create(); err == nil || resource.Name() != "" || resource.Type() != "object" || resource.Runtime() != nil {
			t.Errorf("%T: Create returned %v", resource, err)
		}
	}
	if got := resources.New(&corev1.Pod{}).Health(&corev1.Secret{}); got.State != status.Failed {
		t.Errorf("the health of another kind is %+v", got)
	}
}
