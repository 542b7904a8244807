package child

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// Besides generating values, the engine computes some of a Secret's: certificates, the outputs of an
// external resource, and values that are derived from the others. None is in the manifest or the hash.

func dataPath(key string) manifest.Path { return manifest.Fields("data", key) }

// computedKeys are those of a certificate, and the derived ones.
func (d *draft) computedKeys() []string {
	return slices.Concat(d.policy.Certificate.keys(), d.policy.Derived)
}

// fills reports whether the Secret gets values from the engine, so that pods must wait for its first write.
func (c *child) fills() bool {
	return c.generates() || len(c.computedKeys()) > 0 || c.hooks.Outputs != nil
}

func checkComputedKeys(c *child) error {
	keys := c.computedKeys()
	errs := []error{fault.If(len(keys) > 0 && (c.policy.OnChange != apply || c.hooks.Update != nil), "a certificate or a derived value needs the policy Apply, and no Update hook")}
	for i, key := range keys {
		_, generated := c.policy.Generate[key]
		hasOtherValue := generated || c.manifest().Get(dataPath(key)) != nil || slices.Contains(keys[:i], key)
		errs = append(errs,
			fault.If(len(validation.IsConfigMapKey(key)) > 0, "the derived key %q may hold only letters, digits, '-', '_' and '.'", key),
			fault.If(hasOtherValue, "key %q is computed by the engine, and is also given another value", key))
	}
	return errors.Join(errs...)
}

// dataOf decodes the data of a Secret, which may be nil.
func dataOf(secret manifest.Object) map[string][]byte {
	encoded, _ := secret.Get(manifest.Fields("data")).(map[string]any)
	data := make(map[string][]byte, len(encoded))
	for key, value := range encoded {
		text, _ := value.(string)
		data[key], _ = base64.StdEncoding.DecodeString(text) // a Secret's JSON has nothing else
	}
	return data
}

// SecretData returns the data of a Secret that the pass may read, which is empty if that is missing.
func SecretData(ctx context.Context, env *member.Env, id object.ID) (map[string][]byte, error) {
	live, err := env.Read.Object(ctx, id)
	if err != nil || live == nil {
		return nil, fault.Within(id.String(), err)
	}
	tree, err := manifest.DecodeContent(live)
	return dataOf(tree), err
}

// isPlaceholder reports whether a value is what a plan shows in place of a real one.
func isPlaceholder(value []byte) bool {
	text := base64.StdEncoding.EncodeToString(value)
	return text == redact.Generated || text == redact.Hidden
}

// compute finds the computed values that the next write has to set.
func (s *secret) compute(ctx context.Context, c *child, o *observation) (err error) {
	if len(c.computedKeys()) == 0 && c.hooks.Outputs == nil {
		return nil
	}
	live := dataOf(o.tree())
	isRendering := o.live != nil && object.IsRendered(o.live) && slices.ContainsFunc(slices.Collect(maps.Values(live)), isPlaceholder)
	switch {
	case isRendering: // nothing can be computed from an earlier plan's placeholders
	case c.policy.Certificate != nil:
		s.computed, err = s.certify(ctx, c, live)
	case c.hooks.Outputs != nil:
		s.computed = outputsOf(c, o, live)
	}
	if err != nil {
		return err
	}
	generating := len(o.additions) > 0
	derived := map[string][]byte{}
	if !generating && !isRendering {
		if derived, err = derive(c, live, dataOf(c.manifest()), s.computed); err != nil {
			return err
		}
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(c.computedKeys(), maps.Keys(s.computed))))) {
		want, known := s.computed[key]
		if !known {
			want, known = derived[key]
		}
		have, exists := live[key]
		differs := known && !bytes.Equal(have, want)
		followsGenerated := generating && slices.Contains(c.policy.Derived, key)
		if !exists || differs || followsGenerated {
			o.additions, o.recomputed = append(o.additions, managed.Change{Path: dataPath(key), To: redact.Generated}), true
		}
	}
	return nil
}

// outputKeys returns the keys of an external resource's outputs. Those that the Secret has stay until an Apply brings new ones.
func outputKeys(c *child, o *observation) []string {
	if c.hooks.Outputs == nil {
		return nil
	}
	if fresh, _ := c.hooks.Outputs(); fresh != nil {
		return slices.Sorted(maps.Keys(fresh))
	}
	return slices.Sorted(maps.Keys(dataOf(o.tree())))
}

// outputsOf keeps a Secret from being created without the values that only another Apply can bring.
func outputsOf(c *child, o *observation, live map[string][]byte) map[string][]byte {
	fresh, kept := c.hooks.Outputs()
	values := map[string][]byte{}
	for key, value := range fresh {
		values[key] = []byte(value)
	}
	for _, key := range kept {
		if _, found := live[key]; !found {
			o.blocked = health.Waiting(status.ReasonInputMissing, "waiting for the outputs of its external resource")
		}
	}
	return values
}

// derive gives each function the Secret's own values that are not derived. Later layers win.
func derive(c *child, layers ...map[string][]byte) (derived map[string][]byte, err error) {
	values := map[string]string{}
	for _, layer := range layers {
		for key, value := range layer {
			_, generated := c.policy.Generate[key]
			if generated || c.manifest().Get(dataPath(key)) != nil || slices.Contains(c.policy.Certificate.keys(), key) {
				values[key] = string(value)
			}
		}
	}
	derived = map[string][]byte{}
	for _, key := range c.policy.Derived {
		value, err := fault.Try(func() (string, error) { return c.hooks.Derive[key](maps.Clone(values)), nil })
		if err != nil {
			return nil, c.env.Explain.Hook(fmt.Sprintf("deriving the key %q: ", key), err).Err()
		}
		derived[key] = []byte(value)
	}
	return derived, nil
}

// fillComputed comes after the body has got its generated values, so that the first write has the derived ones too.
func (s *secret) fillComputed(c *child, o *observation, body manifest.Object) error {
	if len(s.computed) == 0 && len(c.policy.Derived) == 0 {
		return nil
	}
	c.env.Secrets.NoteValues(c.ID.Kind, &unstructured.Unstructured{Object: body}) // a function that panics may quote a new value
	derived, err := derive(c, dataOf(o.tree()), dataOf(body), s.computed)
	for _, values := range [...]map[string][]byte{s.computed, derived} {
		for key, value := range values {
			body.Set(dataPath(key), base64.StdEncoding.EncodeToString(value))
		}
	}
	return err
}
