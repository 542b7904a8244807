// Package layer puts settings on top of each other, and on top of a pod. The upper
// layer wins where it says anything, even zero or false.
package layer

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"dario.cat/mergo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/formation-sdk/formation/builders/config"
)

type settings interface {
	config.PodConfig | config.ContainerConfig | config.ProbeConfiguration | config.StorageConfig
}

// merge puts upper on top of lower, which may keep parts of it.
func merge[T settings](lower, upper *T) {
	// Merge fails only for arguments that are not two structs of one type.
	_ = mergo.Merge(lower, upper, mergo.WithOverride, mergo.WithoutDereference, mergo.WithTransformers(kubernetesRules{}))
}

// kubernetesRules tells mergo about lists, which it would replace whole, and about
// pointers to structs, which WithoutDereference has it leave as they are.
type kubernetesRules struct{}

func (kubernetesRules) Transformer(t reflect.Type) func(lower, upper reflect.Value) error {
	switch t {
	case reflect.TypeFor[[]corev1.EnvFromSource]():
		return rule(Union[corev1.EnvFromSource])
	case reflect.TypeFor[[]corev1.LocalObjectReference]():
		return rule(Union[corev1.LocalObjectReference])
	case reflect.TypeFor[[]corev1.ResourceClaim]():
		return rule(resourceClaims)
	case reflect.TypeFor[[]corev1.Toleration]():
		return rule(tolerations)
	case reflect.TypeFor[[]corev1.TopologySpreadConstraint]():
		return rule(spreads)
	case reflect.TypeFor[corev1.ResourceList]():
		return rule(Map[corev1.ResourceList])
	case reflect.TypeFor[*corev1.Affinity]():
		return rule(affinity)
	case reflect.TypeFor[*config.ProbeConfiguration]():
		return rule(probe)
	case reflect.TypeFor[*resource.Quantity]():
		return rule(whole[resource.Quantity])
	case reflect.TypeFor[*config.StorageSource]():
		return rule(whole[config.StorageSource])
	}
	return nil
}

func rule[T any](combine func(lower, upper T) T) func(lower, upper reflect.Value) error {
	return func(lower, upper reflect.Value) error {
		l, _ := reflect.TypeAssert[T](lower)
		u, _ := reflect.TypeAssert[T](upper)
		lower.Set(reflect.ValueOf(combine(l, u)))
		return nil
	}
}

func whole[T any](lower, upper *T) *T { return cmp.Or(upper, lower) }

// Map returns a new map with the entries of both, or nil if there are none.
func Map[M ~map[K]V, K comparable, V any](lower, upper M) M {
	if len(lower)+len(upper) == 0 {
		return nil
	}
	merged := make(M, len(lower)+len(upper))
	maps.Copy(merged, lower)
	maps.Copy(merged, upper)
	return merged
}

// Union returns a new list with the items of lower, and then the others of upper.
func Union[T any](lower, upper []T) []T {
	if len(lower)+len(upper) <= 1 {
		return slices.Concat(lower, upper)
	}
	return keyed(lower, upper, func(item T) string {
		encoded, _ := json.Marshal(item) // API types always encode, and an empty list as a missing one
		return string(encoded)
	})
}

// Env merges variables by name.
func Env(lower, upper []corev1.EnvVar) []corev1.EnvVar {
	return keyed(lower, upper, func(v corev1.EnvVar) string { return v.Name })
}

func resourceClaims(lower, upper []corev1.ResourceClaim) []corev1.ResourceClaim {
	return keyed(lower, upper, func(c corev1.ResourceClaim) string { return c.Name })
}

func tolerations(lower, upper []corev1.Toleration) []corev1.Toleration {
	return keyed(lower, upper, func(t corev1.Toleration) corev1.Toleration {
		return corev1.Toleration{Key: t.Key, Operator: cmp.Or(t.Operator, corev1.TolerationOpEqual), Value: t.Value, Effect: t.Effect}
	})
}

func spreads(lower, upper []corev1.TopologySpreadConstraint) []corev1.TopologySpreadConstraint {
	return keyed(lower, upper, func(c corev1.TopologySpreadConstraint) [2]string {
		return [2]string{c.TopologyKey, string(c.WhenUnsatisfiable)}
	})
}

// keyed replaces an item where it stands, since $(VAR) expansion depends on the
// order. It replaces it whole: a variable cannot have both a value and a source.
func keyed[T any, K comparable](lower, upper []T, keyOf func(T) K) []T {
	merged := slices.Clone(lower)
	if len(upper) == 0 {
		return merged
	}
	positions := make(map[K]int, len(lower)+len(upper))
	for i, item := range slices.Backward(lower) { // the first of a repeated key is the one to replace
		positions[keyOf(item)] = i
	}
	for _, item := range upper {
		key := keyOf(item)
		if i, ok := positions[key]; ok {
			merged[i] = item
		} else {
			positions[key], merged = len(merged), append(merged, item)
		}
	}
	return merged
}

func probe(lower, upper *config.ProbeConfiguration) *config.ProbeConfiguration {
	if upper != nil {
		merge(lower, upper)
		lower.Enable = upper.Enable // to mergo, false is unset
	}
	return lower
}
