package specs

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

type value struct {
	json        any
	onlyOffline bool
}

func usable[T any](values ...T) (all []value) {
	for _, v := range values {
		all = append(all, value{json: v})
	}
	return all
}

func offline[T any](values ...T) []value {
	all := usable(values...)
	for i := range all {
		all[i].onlyOffline = true
	}
	return all
}

// parse is for this package's own tables, and for a schema's values.
func parse(text string) (decoded any) {
	_ = json.Unmarshal([]byte(text), &decoded) // nil stands for no value
	return decoded
}

func (n node) isNamed(pattern string) bool {
	return regexp.MustCompile("(?i)" + pattern).MatchString(n.name)
}

// values returns distinct ones, the most ordinary first.
func (s Source) values(n node) (distinct []value) {
	for _, v := range s.propose(n) {
		if v.json != nil && !slices.ContainsFunc(distinct, func(other value) bool { return reflect.DeepEqual(other.json, v.json) }) {
			distinct = append(distinct, v)
		}
	}
	return distinct
}

func (s Source) propose(n node) (all []value) {
	schema := n.schema
	if len(schema.Enum) > 0 {
		for _, choice := range schema.Enum {
			all = append(all, value{json: parse(string(choice.Raw))})
		}
		return all
	}
	if known, ok := s.known(n); ok {
		return known.values(n)
	}
	switch _, hasElements := n.element(); {
	case schema.XIntOrString && strings.Contains(schema.Pattern, "KMGTPE"):
		return quantities(n)
	case schema.XIntOrString:
		return usable[any](int64(1), int64(2), int64(0), "50%", "100%")
	case schema.Type == "boolean":
		return usable(true, false)
	case schema.Type == "integer":
		return integers(n)
	case schema.Type == "number":
		return append(usable(1.5, 0.5), integers(n)...)
	case schema.Type == "string":
		return s.texts(n)
	case schema.Type == "array" && hasElements:
		return s.lists(n)
	case hasElements:
		return s.maps(n)
	case len(schema.Properties) == 0 && n.isNamed("podTemplate"):
		return usable(parse(`{"metadata": {"annotations": {"example.com/note": "a"}}}`))
	case len(schema.Properties) == 0 && ptr.Deref(schema.XPreserveUnknownFields, false):
		return nil // anything may be meant
	case n.sample != nil:
		return nil // its fields are varied one by one
	case len(schema.Properties) == 0:
		return usable(parse(`{}`))
	}
	return []value{{json: s.least(n, 0), onlyOffline: s.refers(n)}}
}

// refers reports whether the least value of a struct has something that only an offline check can use.
func (s Source) refers(n node) bool {
	if len(n.schema.Properties) == 0 {
		values := s.values(n)
		return len(values) > 0 && values[0].onlyOffline
	}
	if known, ok := s.known(n); ok {
		return known.refers
	}
	return isKubernetes(n.goType) || n.isNamed(references) ||
		slices.ContainsFunc(n.schema.Required, func(name string) bool { return s.refers(n.property(name, nil)) })
}

// least returns a value with only what is required. Each variant is another, where the schema allows that.
func (s Source) least(n node, variant int) any {
	if known, ok := s.known(n); ok && known.least != "" {
		return parse(strings.ReplaceAll(known.least, "#", fmt.Sprint(variant)))
	}
	if n.sample = nil; len(n.schema.Properties) > 0 {
		fields := map[string]any{}
		for _, name := range n.schema.Required {
			if property := n.property(name, nil); property.schema.Default == nil {
				fields[name] = s.least(property, variant)
			}
		}
		return fields
	}
	values := slices.DeleteFunc(s.values(n), func(v value) bool { return !fits(n, v.json) })
	if len(values) == 0 {
		return map[string]any{}
	}
	return values[variant%len(values)].json
}

// fits checks only what a text's own schema says, which is enough to choose among proposals.
func fits(n node, proposed any) bool {
	text, isText := proposed.(string)
	if !isText {
		return true
	}
	matches, _ := regexp.MatchString(n.schema.Pattern, text)
	return matches && int64(len(text)) >= ptr.Deref(n.schema.MinLength, 0) && int64(len(text)) <= ptr.Deref(n.schema.MaxLength, math.MaxInt64)
}

const (
	// maxPods is the largest count that is tried on a cluster, and maxBound the largest bound that is tried at all.
	maxPods, maxBound = 3, 1000
	maxPort           = 65535
)

func integers(n node) (all []value) {
	low, high := int64(ptr.Deref(n.schema.Minimum, math.MinInt32)), int64(min(ptr.Deref(n.schema.Maximum, math.MaxInt32), math.MaxInt32))
	if n.schema.ExclusiveMinimum {
		low++
	}
	if n.schema.ExclusiveMaximum {
		high--
	}
	step := max(int64(ptr.Deref(n.schema.MultipleOf, 1)), 1)
	first := (max(low, 1) + step - 1) / step * step
	numbers := []int64{first, first + step, first + 2*step, 0, max(low, -1)}
	isPort := regexp.MustCompile(`^ports?$|Ports?$`).MatchString(n.name)
	if isPort {
		numbers = append([]int64{8081, 9000, maxPort, maxPort + 1}, numbers...)
	}
	if sample, ok := n.sample.(int64); ok {
		numbers = append(numbers, sample+step, sample-step)
	}
	if high <= maxBound {
		numbers = append(numbers, high)
	}
	for _, number := range numbers {
		if number >= low && number <= high {
			all = append(all, value{number, number < 0 || number > max(maxPods, low) && !isPort})
		}
	}
	return all
}

func quantities(n node) []value {
	if n.isNamed("cpu") {
		return usable[any]("100m", "250m", int64(1))
	}
	return usable("2Gi", "1Gi", "512Mi", "20Gi")
}

func (s Source) lists(n node) []value {
	e, _ := n.element()
	sample, _ := n.sample.([]any)
	var more []any
	for variant := range max(2, int(ptr.Deref(n.schema.MinItems, 0))) {
		more = append(more, s.least(e, variant))
	}
	if reflect.DeepEqual(more[0], more[1]) { // the same item twice is a mistake in most lists
		more = more[:1]
	}
	reversed := slices.Concat(sample, more)
	slices.Reverse(reversed)
	proposals := usable[any]
	if s.refers(e) {
		proposals = offline[any]
	}
	return append(proposals(slices.Concat(sample, more[:1]), slices.Concat(sample, more), reversed), usable([]any{}, append([]any{}, sample[min(1, len(sample)):]...))...)
}

// mapKeys are valid as labels, as keys of a ConfigMap and as variables. With eight, a range over the map seldom has the same order twice.
var mapKeys = []string{"alpha", "app.conf", "Upper_Case", "delta", "epsilon", "gamma", "kappa", "omega"}

func (s Source) maps(n node) []value {
	if n.isNamed("nodeSelector") {
		return usable(parse(`{"kubernetes.io/os": "linux"}`), parse(`{}`))
	}
	e, _ := n.element()
	e.name = "" // the values of "images" are images, but those of "paths" are not paths
	if n.isNamed("images") {
		e.name = "image"
	}
	sample, _ := n.sample.(map[string]any)
	with := func(variant int, keys ...string) any {
		entries := map[string]any{}
		maps.Copy(entries, sample)
		for i, key := range keys {
			entries[key] = s.least(e, (variant+i)%2)
		}
		return entries
	}
	proposals := usable[any]
	if s.refers(e) {
		proposals = offline[any]
	}
	return append(proposals(with(0, mapKeys[0]), with(1, mapKeys[0]), with(0, mapKeys...), with(1, slices.Sorted(maps.Keys(sample))...)), usable(parse(`{}`))...)
}
