// Package layer puts settings on top of each other, and on top of a pod. The upper
// layer wins where it says anything, even zero or false.
package layer

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"dario.cat/mergo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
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
	case reflect.TypeFor[[]corev1.EnvVar]():
		return rule(Env)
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
	return keyed(lower, upper, func(a, b T) bool { return equality.Semantic.DeepEqual(a, b) })
}

// Env merges variables by name.
func Env(lower, upper []corev1.EnvVar) []corev1.EnvVar {
	return keyed(lower, upper, func(a, b corev1.EnvVar) bool { return a.Name == b.Name })
}

func resourceClaims(lower, upper []corev1.ResourceClaim) []corev1.ResourceClaim {
	return keyed(lower, upper, func(a, b corev1.ResourceClaim) bool { return a.Name == b.Name })
}

func tolerations(lower, upper []corev1.Toleration) []corev1.Toleration {
	return keyed(lower, upper, func(a, b corev1.Toleration) bool {
		a.Operator, b.Operator = cmp.Or(a.Operator, corev1.TolerationOpEqual), cmp.Or(b.Operator, corev1.TolerationOpEqual)
		return a.MatchToleration(&b)
	})
}

func spreads(lower, upper []corev1.TopologySpreadConstraint) []corev1.TopologySpreadConstraint {
	return keyed(lower, upper, func(a, b corev1.TopologySpreadConstraint) bool {
		return a.TopologyKey == b.TopologyKey && a.WhenUnsatisfiable == b.WhenUnsatisfiable
	})
}

// keyed replaces an item where it stands, since $(VAR) expansion depends on the
// order. It replaces it whole: a variable cannot have both a value and a source.
func keyed[T any](lower, upper []T, sameKey func(a, b T) bool) []T {
	merged := slices.Clone(lower)
	for _, item := range upper {
		if i := slices.IndexFunc(merged, func(have T) bool { return sameKey(have, item) }); i >= 0 {
			merged[i] = item
		} else {
			merged = append(merged, item)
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
