// Package redact keeps the values of Secrets out of messages and plans.
package redact

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// What a plan shows in place of a Secret's values. They are in users' golden files, so
// neither may change. Both are valid base64.
const (
	Hidden    = "redacted"
	Generated = "generated000"
)

const (
	blank = "[redacted]"
	// shortestAnywhere is the length from which a value is blanked even inside a word. A shorter
	// one, like "5432", would blank parts of unrelated words, and give itself away by doing so.
	shortestAnywhere = 6
	// shortestInProgress spares the counts in "1 of 10 pods".
	shortestInProgress = 3
	// longestDumped bounds the values that are also looked for as numbers.
	longestDumped = 256
)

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

// NoteCopy is Note for an object that an author's code holds, and may overwrite.
func (s *Secrets) NoteCopy(kind schema.GroupKind, obj runtime.Object) {
	if kind == kinds.Secret && obj != nil {
		s.Note(kind, obj.DeepCopyObject())
	}
}

// NoteValues is Note for an object that the pass goes on to change, while another member or a task may call Redact.
func (s *Secrets) NoteValues(kind schema.GroupKind, obj runtime.Object) {
	if kind != kinds.Secret || obj == nil {
		return
	}
	values := map[string]string{}
	for i, value := range valuesOf(obj) {
		values[strconv.Itoa(i)] = value
	}
	s.Note(kind, &corev1.Secret{StringData: values})
}

// Redact returns text without the noted values, whether they are plain, quoted or encoded. A short
// value is blanked where it stands as a word of its own.
func (s *Secrets) Redact(text string) string { return s.redact(text, 1) }

// RedactProgress is Redact for the message of a readiness check, which keeps words of one or two bytes.
func (s *Secrets) RedactProgress(text string) string { return s.redact(text, shortestInProgress) }

// RedactLong is Redact for text that a program reads. It leaves the values that are short enough to be there by chance.
func (s *Secrets) RedactLong(text string) string { return s.redact(text, shortestAnywhere) }

// Digest returns a digest of text that whoever cannot read the Secrets that it quotes cannot test guesses against.
func (s *Secrets) Digest(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var keys []string
	for _, obj := range s.seen {
		secret, stored := obj.(metav1.Object)
		if !stored || secret.GetUID() == "" {
			continue
		}
		quoted := func(value string) bool {
			inJSON, _ := json.Marshal(value) // a string always can be
			forms := append(formsOf(value), string(inJSON[1:len(inJSON)-1]))
			return value != "" && slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) })
		}
		if slices.ContainsFunc(valuesOf(obj), quoted) {
			keys = append(keys, cmp.Or(secret.GetAnnotations()[ownership.StampKey], string(secret.GetUID())))
		}
	}
	mac := hmac.New(sha256.New, []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(keys))), " ")))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s *Secrets) redact(text string, shortest int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.seen) == 0 {
		return text
	}
	// All places are found before any is blanked, as values may overlap, or be part of the blank itself.
	secret := make([]bool, len(text))
	cover(secret, text, blank, true)
	for _, obj := range s.seen {
		for _, value := range valuesOf(obj) {
			if len(value) < shortest || len(value) > len(text) {
				continue
			}
			for _, form := range formsOf(value) {
				cover(secret, text, form, len(value) >= shortestAnywhere)
			}
		}
	}
	var redacted strings.Builder
	for i := range len(text) {
		switch {
		case !secret[i]:
			redacted.WriteByte(text[i])
		case i == 0 || !secret[i-1]:
			redacted.WriteString(blank)
		}
	}
	return redacted.String()
}

// formsOf returns the ways in which an error commonly prints a value.
func formsOf(value string) []string {
	quoted := strconv.Quote(value)
	forms := []string{value, quoted[1 : len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value)), url.QueryEscape(value)}
	if len(value) >= shortestInProgress && len(value) <= longestDumped {
		forms = append(forms, fmt.Sprintf("%d", []byte(value)), hex.EncodeToString([]byte(value)))
	}
	return slices.Compact(forms)
}

// cover sets secret for the bytes of text at which form stands.
func cover(secret []bool, text, form string, insideWords bool) {
	for start := 0; ; start++ {
		offset := strings.Index(text[start:], form)
		if offset < 0 {
			return
		}
		start += offset
		end := start + len(form)
		standsAlone := !splitsWord(text, start) && !splitsWord(text, end)
		if insideWords || standsAlone {
			for i := start; i < end; i++ {
				secret[i] = true
			}
		}
	}
}

// splitsWord reports whether there is a letter or a digit on both sides of a position. The letter of
// an escape like \n does not count, nor does a script that puts no space between its words.
func splitsWord(text string, at int) bool {
	inWord := func(r rune) bool { return unicode.IsDigit(r) || unicode.IsUpper(r) || unicode.IsLower(r) }
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	afterEscape := at >= 2 && text[at-2] == '\\'
	return inWord(before) && inWord(after) && !afterEscape
}

// From returns text without the values of obj, if that is a Secret. It is for what happens outside a pass.
func From(obj runtime.Object, text string) string {
	var s Secrets
	if _, typed := obj.(*corev1.Secret); typed {
		s.Note(kinds.Secret, obj)
	} else {
		s.Note(obj.GetObjectKind().GroupVersionKind().GroupKind(), obj)
	}
	return s.Redact(text)
}

func valuesOf(obj runtime.Object) (values []string) {
	if secret, typed := obj.(*corev1.Secret); typed { // decoding it for each message would be much of a pass
		for _, value := range secret.Data {
			values = append(values, string(value), strings.TrimSpace(string(value)))
		}
		for _, value := range secret.StringData {
			values = append(values, value, strings.TrimSpace(value))
		}
		return values
	}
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

// Identifies reports whether a field names things. A Secret's user name, such as "postgres", is
// often part of such a name, which is no secret for that.
func Identifies(field string) bool {
	names := []string{"apiVersion", "kind", "name", "namespace", "uid", "labels", "selector", "image", "key", "mountPath"}
	return slices.Contains(names, field) || strings.HasSuffix(field, "Name") || strings.HasSuffix(field, "Revision")
}
