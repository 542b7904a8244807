// Package redact keeps the values of Secrets out of messages and plans.
package redact

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// What a plan shows in place of a Secret's values. They are in users' golden files, so
// neither may change. Both are valid base64.
const (
	Hidden    = "redacted"
	Generated = "generated000"
)

// minRedacted spares values like "true" and "5432", which would blank out parts of
// unrelated text, and give themselves away by doing so.
const minRedacted = 6

// Secrets are those that one pass has read or written. An author's error or a webhook's
// refusal can quote any of them. The zero value is ready, and safe for concurrent use.
type Secrets struct {
	mu   sync.Mutex
	seen []runtime.Object
}

// Note remembers obj if it is a Secret. Its values are looked at only when Redact is called.
func (s *Secrets) Note(kind schema.GroupKind, obj runtime.Object) {
	if kind != kinds.Secret || obj == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, obj)
}

// Redact returns text without the noted values, whether they are plain, quoted or in base64.
func (s *Secrets) Redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var forms []string
	for _, obj := range s.seen {
		for _, value := range valuesOf(obj) {
			if len(value) >= minRedacted {
				quoted := strconv.Quote(value)
				forms = append(forms, value, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value)))
			}
		}
	}
	// The longest goes first, as one value may be part of another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		text = strings.ReplaceAll(text, form, "[redacted]")
	}
	return text
}

func valuesOf(obj runtime.Object) (values []string) {
	tree, err := manifest.Decode(obj)
	if err != nil {
		return nil
	}
	for _, field := range [...]string{"data", "stringData"} {
		for _, value := range tree.Map(field) {
			text, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(decoded)
			}
			values = append(values, text, strings.TrimSpace(text))
		}
	}
	return values
}

// Hide replaces a Secret's values with [Hidden], in place, and reports whether obj is a Secret.
func Hide(kind schema.GroupKind, obj manifest.Object) bool {
	if kind != kinds.Secret {
		return false
	}
	data, _ := obj.Get(manifest.Fields("data")).(map[string]any)
	for key := range data {
		data[key] = Hidden
	}
	return true
}

// HideChange is [Hide] for the part of an object that a change is about. It leaves [Generated]
// alone, and also hides the copy of the values that kubectl keeps in an annotation.
func HideChange(kind schema.GroupKind, part manifest.Object) {
	if kind != kinds.Secret {
		return
	}
	data, _ := part.Get(manifest.Fields("data")).(map[string]any)
	for key, value := range data {
		if value != Generated {
			data[key] = Hidden
		}
	}
	if lastApplied := manifest.Annotation(corev1.LastAppliedConfigAnnotation); part.Get(lastApplied) != nil {
		part.Set(lastApplied, Hidden)
	}
}

// IsHidden reports whether a value in an object of the kind is what [Hide] left of a real one.
func IsHidden(kind schema.GroupKind, value any) bool { return kind == kinds.Secret && value == Hidden }
