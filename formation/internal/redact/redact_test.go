package redact

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

var configMapKind = schema.GroupKind{Kind: "ConfigMap"}

func secret(value string) runtime.Object {
	return &corev1.Secret{Data: map[string][]byte{"key": []byte(value)}}
}

func TestNotedValuesAreRedactedInEveryForm(t *testing.T) {
	type noted = []runtime.Object
	untyped := &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"key": "aHVudGVyMg=="}}}
	for name, c := range map[string]struct {
		secrets    noted
		text, want string
	}{
		"plain, twice":               {noted{secret("hunter2")}, "hunter2 is not hunter2", "[redacted] is not [redacted]"},
		"base64":                     {noted{secret("hunter2")}, "got aHVudGVyMg==", "got [redacted]"},
		"quoted":                     {noted{secret("a\"b\ncd")}, `got "a\"b\ncd"`, `got "[redacted]"`},
		"trimmed":                    {noted{secret("hunter2\n")}, "got hunter2.", "got [redacted]."},
		"stringData, if like base64": {noted{&corev1.Secret{StringData: map[string]string{"key": "password"}}}, "password cGFzc3dvcmQ=", "[redacted] [redacted]"},
		"unstructured":               {noted{untyped}, "got hunter2", "got [redacted]"},
		"one value inside another":   {noted{secret("hunter2"), secret("hunter2-and-more")}, "got hunter2-and-more", "got [redacted]"},
		"in a word from six bytes":   {noted{secret("12345"), secret("abcdef")}, "x12345 xabcdef", "x12345 x[redacted]"},
		"no object and no value":     {noted{nil, secret("")}, "text", "text"},
	} {
		t.Run(name, func(t *testing.T) {
			var s Secrets
			for _, obj := range c.secrets {
				s.Note(kinds.Secret, obj)
			}
			expect.Equal(t, "text", s.Redact(c.text), c.want)
		})
	}
}

func TestRedactLeavesTheNotedObjectAsItIs(t *testing.T) {
	cached := &unstructured.Unstructured{Object: map[string]any{"kind": "Secret"}}
	var s Secrets
	s.Note(kinds.Secret, cached)
	s.Redact("text")
	expect.Equal(t, "the object", cached.Object, map[string]any{"kind": "Secret"})
}

func withValues(password, token, lastApplied string) manifest.Object {
	return manifest.Object{
		"metadata": map[string]any{"annotations": map[string]any{corev1.LastAppliedConfigAnnotation: lastApplied, "note": "stays"}},
		"data":     map[string]any{"password": password, "token": token},
	}
}

func TestHideLeavesOnlyTheKeysOfASecretsData(t *testing.T) {
	obj := withValues("aHVudGVyMg==", Generated, "{}")
	expect.Equal(t, "is a Secret", Hide(kinds.Secret, obj), true)
	expect.Equal(t, "data", obj.Map("data"), map[string]any{"password": "redacted", "token": "redacted"})
	expect.Equal(t, "hidden", []bool{IsHidden(kinds.Secret, Hidden), IsHidden(kinds.Secret, Generated)}, []bool{true, false})
}

func TestHideChangeShowsWhatIsGeneratedAndHidesKubectlsCopy(t *testing.T) {
	part, empty := withValues("aHVudGVyMg==", Generated, "{}"), manifest.Object{}
	HideChange(kinds.Secret, part)
	expect.Equal(t, "the change", part, withValues("redacted", "generated000", "redacted"))
	HideChange(kinds.Secret, empty)
	expect.Equal(t, "a change with neither", empty, nil)
}

func TestOtherKindsAreNotRedacted(t *testing.T) {
	var s Secrets
	s.Note(configMapKind, &corev1.ConfigMap{Data: map[string]string{"key": "hunter2"}})
	expect.Equal(t, "text", s.Redact("hunter2"), "hunter2")

	obj := withValues("a", "b", "{}")
	expect.Equal(t, "is a Secret", Hide(configMapKind, obj), false)
	HideChange(configMapKind, obj)
	expect.Equal(t, "the object", obj, withValues("a", "b", "{}"))
	expect.Equal(t, "hidden", IsHidden(configMapKind, Hidden), false)
}
