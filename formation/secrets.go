package formation

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// generatedKeys returns the keys that are generated, now or earlier, and have no given value.
func (c *child) generatedKeys(live client.Object) []string {
	keys := slices.Collect(maps.Keys(c.generate))
	for _, key := range earlierKeys(live) {
		if c.manifest.Get(manifest.Fields("data", key)) == nil {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func earlierKeys(live client.Object) []string {
	if live == nil {
		return nil
	}
	return strings.FieldsFunc(live.GetAnnotations()[generatedKey], func(r rune) bool { return r == ',' })
}

// observeGenerated finds the generated keys that have no value, and whether data depends on one that they had.
func (p *pass) observeGenerated(ctx context.Context, c *child, o *observation) (err error) {
	if len(c.generate) == 0 {
		return nil
	}
	var live manifest.Object
	if o.live != nil {
		if live, err = manifest.Decode(o.live); err != nil {
			return err
		}
	}
	lost := false
	for _, key := range slices.Sorted(maps.Keys(c.generate)) {
		if path := manifest.Fields("data", key); live.Get(path) == nil {
			o.generate, o.drift = append(o.generate, key), append(o.drift, path.String())
			// Without the annotation, nothing says that the key is new.
			earlier := earlierKeys(o.live)
			lost = lost || slices.Contains(earlier, key) || len(earlier) == 0 && (o.live == nil || o.record.hash == o.recordHash)
		}
	}
	if lost {
		o.lostFor, o.lostBy, err = p.guardedData(ctx, c, o.record.hash == o.recordHash)
	}
	return err
}

// fillGenerated gives fresh values to the keys that lack one, and lists all that were ever generated.
func (c *child) fillGenerated(secret manifest.Object, o observation) {
	for _, key := range o.generate {
		secret.Map("data")[key] = base64.StdEncoding.EncodeToString(randomText(c.generate[key]))
	}
	if keys := slices.AppendSeq(earlierKeys(o.live), maps.Keys(c.generate)); len(keys) > 0 && c.id.kind == kinds.Secret {
		slices.Sort(keys)
		secret.Map("metadata", "annotations")[generatedKey] = strings.Join(slices.Compact(keys), ",")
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
