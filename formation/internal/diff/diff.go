// Package diff shows objects and their changes as a plan does: with placeholders for what is
// secret, and for what is not known yet.
package diff

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Stamp stands for the digest of a workload's inputs. It is in users' golden files, so it may not change.
const Stamp = "stamp"

// Change is formation.Change.
type Change struct{ Path, From, To string }

// NewChange returns the change between two decoded values. Nil is an absent field.
func NewChange(path string, from, to any) Change { return Change{path, jsonText(from), jsonText(to)} }

func jsonText(value any) string {
	if value == nil {
		return ""
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return string(bytes.TrimSpace(text.Bytes()))
}

// StampPath returns where a workload of the kind has the digest of its inputs.
func StampPath(kind schema.GroupKind) manifest.Path {
	template, _ := manifest.Object{}.PodTemplate(kind)
	return append(manifest.Fields(template...), manifest.Annotation(ownership.InputsKey)...)
}

// Object returns what obj asks for, without a Secret's values.
func Object(gvk schema.GroupVersionKind, obj client.Object) (manifest.Object, error) {
	tree, err := manifest.New(obj, gvk)
	if err != nil {
		return nil, err
	}
	tree = tree.Plain()
	redact.Hide(gvk.GroupKind(), tree)
	return tree, nil
}

// Between returns the changes from one version of an object to another.
func Between(kind schema.GroupKind, before, after client.Object) []Change {
	// Neither can fail to decode: both are copies of what the cache has decoded.
	from, _ := manifest.Decode(before)
	to, _ := manifest.Decode(after)
	return Show(kind, managed.Between(from, to))
}

// Show returns changes to an object of the kind, without a Secret's values and without stamps.
func Show(kind schema.GroupKind, changes []managed.Change) (shown []Change) {
	for _, c := range changes {
		shown = append(shown, NewChange(c.Path.String(), hide(kind, c.Path, c.From, Stamp), hide(kind, c.Path, c.To, "new "+Stamp)))
	}
	return shown
}

// HideCopies returns the change without its values if either quotes a Secret. The other is likely
// to be an earlier value of the same Secret.
func (c Change) HideCopies(secrets *redact.Secrets) Change {
	field := c.Path[strings.LastIndexByte(c.Path, '.')+1:]
	if values := c.From + "\x00" + c.To; redact.Identifies(field) || secrets.Redact(values) == values {
		return c
	}
	for _, value := range []*string{&c.From, &c.To} {
		if *value != "" {
			*value = jsonText(redact.Hidden)
		}
	}
	return c
}

// hide puts the value into an empty object, since what has to be hidden may be the value itself
// or lie somewhere inside it.
func hide(kind schema.GroupKind, path manifest.Path, value any, stamp string) any {
	if value == nil || slices.ContainsFunc(path, func(s manifest.Step) bool { return s.Item }) {
		return value
	}
	part := manifest.Object{}
	part.Set(path, value)
	part = part.Plain()
	if part.Get(StampPath(kind)) != nil {
		part.Set(StampPath(kind), stamp)
	}
	redact.HideChange(kind, part)
	return part.Get(path)
}
