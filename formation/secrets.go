package formation

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// secrets knows the Secrets that a pass has touched, to keep their values out of
// messages: an author's error or a webhook's refusal can quote anything.
type secrets struct {
	mu   sync.Mutex
	seen []runtime.Object
}

// minRedacted spares values like "true" and "5432", which would blank out parts of
// unrelated text, and give themselves away by doing so.
const minRedacted = 6

func (s *secrets) note(kind schema.GroupKind, obj runtime.Object) {
	if kind != kinds.Secret || obj == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, obj)
}

func (s *secrets) redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var forms []string
	for _, obj := range s.seen {
		for _, value := range secretValues(obj) {
			if len(value) >= minRedacted {
				quoted := strconv.Quote(value)
				forms = append(forms, value, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value)))
			}
		}
	}
	// One value may be part of another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		text = strings.ReplaceAll(text, form, "[redacted]")
	}
	return text
}

func secretValues(obj runtime.Object) (values []string) {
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

// withoutValues returns a Secret with its keys only, for a hash that status may show.
func withoutValues(secret manifest.Object) manifest.Object {
	blank := secret.Clone()
	data := blank.Map("data")
	for key := range data {
		data[key] = ""
	}
	return blank
}

// ungenerated returns the generated keys that live lacks, and whether one of them
// may have had a value before. Live is nil if there is no Secret.
func (c *child) ungenerated(live manifest.Object) (keys []string, lost bool) {
	earlier, _ := live.Get(manifest.Fields("metadata", "annotations", generatedKey)).(string)
	for _, key := range slices.Sorted(maps.Keys(c.generate)) {
		if live.Get(manifest.Fields("data", key)) == nil {
			keys = append(keys, key)
			lost = lost || live == nil || slices.Contains(strings.Split(earlier, ","), key)
		}
	}
	return keys, lost
}

// fillGenerated gives the keys fresh values.
func (c *child) fillGenerated(secret manifest.Object, keys []string) {
	for _, key := range keys {
		secret.Map("data")[key] = base64.StdEncoding.EncodeToString(randomText(c.generate[key]))
	}
}

// randomText returns letters and digits, which need no quoting in a URL or a shell.
func randomText(length int) []byte {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	text := make([]byte, 0, length)
	for len(text) < length {
		var b [1]byte
		_, _ = rand.Read(b[:]) // never fails
		if i := int(b[0] % 64); i < len(alphabet) {
			text = append(text, alphabet[i])
		}
	}
	return text
}
