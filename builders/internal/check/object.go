package check

import (
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/kinds"
)

// Object checks the fields that builders and users' settings can set.
func Object(p Problems, kind schema.GroupKind, obj client.Object) {
	if err := kinds.CheckName(kind, obj.GetName()); err != nil {
		p.Addf("%w", err)
	}
	switch o := obj.(type) {
	case *corev1.ConfigMap:
		data(p, o.Data, o.BinaryData)
	case *corev1.Secret:
		data(p, o.StringData, o.Data)
	}
}

// setFields lists, by their JSON names, the members that are set in one of the
// API's unions. Reflection also finds those that a later k8s.io/api adds.
func setFields[Union any](union Union) (names []string) {
	value := reflect.ValueOf(union)
	for i := range value.NumField() {
		if member := value.Field(i); member.Kind() == reflect.Pointer && !member.IsNil() {
			name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}
