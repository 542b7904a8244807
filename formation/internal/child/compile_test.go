package child

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func holdsRawExtension(t reflect.Type, seen map[reflect.Type]bool) bool {
	if t == reflect.TypeFor[runtime.RawExtension]() || seen[t] {
		return !seen[t]
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return holdsRawExtension(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if holdsRawExtension(field.Type, seen) {
				return true
			}
		}
	default:
	}
	return false
}

func TestNoDraftIsKeptOfAKindWhoseProtobufLeavesSomethingOut(t *testing.T) {
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		if obj, ok := reflect.New(goType).Interface().(client.Object); ok && holdsRawExtension(goType, map[reflect.Type]bool{}) {
			if _, kept := fingerprint(obj, Policy{}); kept {
				t.Errorf("%s has a fingerprint, which a change in a RawExtension's Object would not move", gvk)
			}
		}
	}
	if _, kept := fingerprint(&corev1.Pod{}, Policy{}); !kept {
		t.Error("not even a Pod has a fingerprint")
	}
}
