// Package chart writes Kubernetes objects as a Helm chart's templates. An object is first given
// placeholders where the chart's values go, so everything else in it is text, and is escaped as text.
package chart

import (
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// Namespace stands for the release's. It is a DNS label, and may be part of a longer string.
	Namespace = "formation-chart-release-namespace"
	// Item stands for the item of the range that a document is in.
	Item = "formation-chart-item"

	prefix = "formation-chart-"
)

func placeholder(sort, pipeline string) string {
	return prefix + sort + "-" + hex.EncodeToString([]byte(pipeline))
}

// Value stands for the result of a pipeline, as the value of a field.
func Value(pipeline string) string { return placeholder("value", pipeline) }

// Optional is [Value] for a field that is left out if the result is empty. The field must not be the first of a list's item.
func Optional(pipeline string) string { return placeholder("optional", pipeline) }

// Items stands for the items of a pipeline's list, as an item of another list.
func Items(pipeline string) string { return placeholder("items", pipeline) }

// Merged is [Value] for a map of a pipeline's, with fixed entries that win over those.
func Merged(fixed map[string]string, pipeline string) string {
	words := []string{"dict"}
	for _, key := range slices.Sorted(maps.Keys(fixed)) {
		words = append(words, strconv.Quote(key), strconv.Quote(fixed[key]))
	}
	return Value("merge (" + strings.Join(words, " ") + ") (default (dict) " + pipeline + ")")
}

// Template turns YAML with placeholders into a template. Values go in as JSON, which needs no indentation and stays text.
func Template(yaml string) string {
	text := strings.ReplaceAll(yaml, "{{", `{{"{{"}}`)
	line := regexp.MustCompile(`(?m)^( *)(.*)` + prefix + `(value|optional|items)-([0-9a-f]+)$`)
	text = line.ReplaceAllStringFunc(text, func(found string) string {
		parts := line.FindStringSubmatch(found)
		indent, start := parts[1], parts[2]
		pipeline, _ := hex.DecodeString(parts[4]) // at worst Helm reports the template
		if parts[3] == "value" {
			return indent + start + "{{ " + string(pipeline) + " | toJson }}"
		}
		action := map[string]string{"optional": "with", "items": "range"}[parts[3]]
		return indent + "{{- " + action + " " + string(pipeline) + " }}\n" + indent + start + "{{ toJson . }}\n" + indent + "{{- end }}"
	})
	// A namespace such as 123 or no needs quotes where it stands alone.
	return strings.NewReplacer(" "+Namespace+"\n", " {{ quote $.Release.Namespace }}\n", Namespace, "{{ $.Release.Namespace }}", Item, "{{ quote . }}").Replace(text)
}

// Block puts a template into an action, such as "if $.Values.enabled".
func Block(action, template string) string {
	return "{{- " + action + " }}\n" + template + "{{- end }}\n"
}
