package child

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/internal/manifest"
)

// kept is the content of member.Record.Kept: a JSON object with values by path, and the
// predecessor under a key that is no path.
type kept struct {
	// values are those that growth leaves to others. Nil is a value that is absent, and must stay so.
	values map[string]any
	old    *keptObject
}

const predecessorKey = "$predecessor"

// keptObject is a child as it was before it was deleted to be replaced.
type keptObject struct {
	UID    types.UID       `json:"uid"`
	Object manifest.Object `json:"object"`
	// Copy names the object that has the kind's dataFields, which Object then lacks.
	Copy string `json:"copy,omitempty"`
	// Growth is set if the object was deleted without its pods.
	Growth *handOver `json:"growth,omitempty"`
}

func parseKept(text string) (k kept, err error) {
	if text == "" {
		return k, nil
	}
	var rest struct {
		Old *keptObject `json:"$predecessor"`
	}
	for _, into := range []any{&k.values, &rest} {
		if err := kjson.Unmarshal([]byte(text), into); err != nil {
			return kept{}, err
		}
	}
	delete(k.values, predecessorKey)
	k.old = rest.Old
	return k, nil
}

func (k kept) String() string {
	fields := map[string]any{}
	maps.Copy(fields, k.values)
	if k.old != nil {
		fields[predecessorKey] = k.old
	}
	text, _ := json.Marshal(fields) // it has only what was decoded from JSON
	return string(text)
}

// valuesIn returns a Kept without its predecessor, or "" if it is empty or malformed.
func valuesIn(text string) string {
	k, err := parseKept(text)
	if err != nil || text == "" {
		return ""
	}
	return kept{values: k.values}.String()
}

// maxKeptObject bounds one object in the owner's status.
const maxKeptObject = 64 << 10

// withheld stands for a string that a status must not have, or has no room for.
const withheld = "[withheld by formation]"

// setObject takes over tree, less what is secret, and less its longest strings if it is too large.
// It reports whether the rest fits.
func (k *keptObject) setObject(tree manifest.Object, blank func(string) string) bool {
	tree.Set(manifest.Fields("metadata", "managedFields"), nil)
	// These have a Secret's values, or digests to test guesses against.
	for _, key := range [...]string{corev1.LastAppliedConfigAnnotation, ownership.HashKey, ownership.ImmutableKey, ownership.AppliedKey, ownership.StampKey} {
		tree.Set(manifest.Annotation(key), nil)
	}
	mark := tree.Get(manifest.Annotation(ownership.MarkKey))
	if quotesSecret(map[string]any(tree), blank) {
		withhold(map[string]any(tree), func(text string) bool { return blank(text) != text })
	}
	k.Object = tree
	for _, longest := range [...]int{math.MaxInt, 16 << 10, 2 << 10, 256} {
		withhold(map[string]any(tree), func(text string) bool { return len(text) > longest })
		tree.Set(manifest.Annotation(ownership.MarkKey), mark) // it has only names
		if text, err := json.Marshal(tree); err == nil && len(text) <= maxKeptObject {
			return true
		}
	}
	return false
}

// withhold replaces, in place, the strings that the test picks and that identify nothing.
func withhold(tree any, picks func(string) bool) any {
	switch v := tree.(type) {
	case string:
		if picks(v) {
			return withheld
		}
	case []any:
		for i := range v {
			v[i] = withhold(v[i], picks)
		}
	case map[string]any:
		for field := range v {
			if !redact.Identifies(field) {
				v[field] = withhold(v[field], picks)
			}
		}
	}
	return tree
}

// textsIn returns the strings that withhold would look at. It leaves tree alone.
func textsIn(tree any) (texts []string) {
	withhold(map[string]any(manifest.Object{"": tree}.Plain()), func(text string) bool {
		texts = append(texts, text)
		return false
	})
	return texts
}

func hasWithheld(tree any) bool {
	return slices.ContainsFunc(textsIn(tree), func(text string) bool { return strings.Contains(text, withheld) })
}

func quotesSecret(tree any, blank func(string) string) bool {
	text := strings.Join(textsIn(tree), "\x00")
	return blank(text) != text
}

// configMap is special only in that its data can be far larger than a status.
type configMap struct{ plain }

func (configMap) dataFields() []string { return []string{"data", "binaryData"} }
func (secret) dataFields() []string    { return []string{"data"} }
