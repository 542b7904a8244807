package formation

import (
	"bytes"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// What a plan shows in place of what is secret, or is not known yet. They are in
// users' golden files, so none may change. Those for a Secret are valid base64.
const (
	placeholderUID       = "00000000-0000-0000-0000-000000000000"
	placeholderGenerated = "generated000"
	placeholderSecret    = "redacted"
	placeholderStamp     = "stamp"
)

func annotationPath(key string) manifest.Path { return manifest.Fields("metadata", "annotations", key) }

// rendered reports whether an object has never been in a cluster. A golden case has such.
func rendered(obj client.Object) bool { return obj.GetUID() == "" }

func (p *pass) render(c *child) *unstructured.Unstructured {
	if c.reconcile != nil {
		return nil
	}
	want := c.manifest.Clone()
	c.setStamp(want, placeholderStamp)
	hash := want.Without(c.ignored).Hash()
	want = want.Plain()
	if c.id.kind == kinds.Secret {
		hash = placeholderSecret
		for key := range mapAt(want, "data") {
			want.Map("data")[key] = placeholderSecret
		}
		for key := range c.generate {
			want.Map("data")[key] = placeholderGenerated
		}
	}
	want.Map("metadata", "annotations")[HashKey] = hash
	want.Map("metadata", "labels")[managedByLabel] = p.name
	return &unstructured.Unstructured{Object: want}
}

func mapAt(obj manifest.Object, fields ...string) map[string]any {
	found, _ := obj.Get(manifest.Fields(fields...)).(map[string]any)
	return found
}

func (c *child) stampPath() manifest.Path {
	template, _ := c.manifest.PodTemplate(c.id.kind)
	return append(manifest.Fields(template...), annotationPath(inputsKey)...)
}

// keepsPlaceholder reports whether a workload from a golden file would not roll.
func (r *rehearsal) keepsPlaceholder(c *child, live client.Object) bool {
	if r == nil || live == nil {
		return false
	}
	tree, err := manifest.Decode(live)
	return err == nil && tree.Get(c.stampPath()) == placeholderStamp && !slices.ContainsFunc(c.inputs, func(in input) bool {
		note := r.note(in.id)
		return in.rolls && (note.Action == ActionCreate || len(note.Changes) > 0)
	})
}

// changes returns what writing the child would change, apart from the engine's own metadata.
func (p *pass) changes(c *child, o observation) ([]managed.Change, error) {
	live, err := manifest.New(o.live, c.cache.GVK)
	if err != nil {
		return nil, err
	}
	holder, want, skipped := o.live, o.want, o.yielded
	if o.edited != nil {
		if want, err = manifest.New(&unstructured.Unstructured{Object: o.edited}, c.cache.GVK); err == nil {
			live, err = manifest.New(&unstructured.Unstructured{Object: o.unedited}, c.cache.GVK)
		}
		if err != nil {
			return nil, err
		}
	} else if entries, err := managed.TakeOver(o.live, fieldManager(p.name), want); err == nil && entries != nil {
		holder = cache.Copy(o.live)
		holder.SetManagedFields(entries)
	}
	owners, err := managed.Read(holder, fieldManager(p.name))
	if err != nil {
		return nil, err
	}
	skipped = append(slices.Clip(skipped),
		annotationPath(HashKey), annotationPath(markKey), annotationPath(immutableKey), annotationPath(generatedKey),
		annotationPath(corev1.LastAppliedConfigAnnotation),
		manifest.Fields("metadata", "labels", managedByLabel), manifest.Fields("metadata", "ownerReferences"))
	changes := owners.Changes(want.Without(skipped).Plain(), live.Without(skipped).Plain(), rendered(o.live) || o.edited != nil)
	return slices.DeleteFunc(changes, func(change managed.Change) bool {
		return c.id.kind == kinds.Secret && change.From == placeholderSecret && change.To != nil
	}), nil
}

// compareByValue stands in for the drift check on an object from a file that has no managedFields.
func (p *pass) compareByValue(c *child, o *observation) error {
	changes, err := p.changes(c, *o)
	for _, change := range changes {
		o.drift = append(o.drift, change.Path.String())
	}
	if rendered(o.live) && !manifest.Comparable(o.live.GetAnnotations()[HashKey]) {
		o.changed = len(changes) > 0
	}
	return err
}

// pretend notes a decision for the plan, and returns the object as the action would
// leave it. Later children see that object even if a gate holds the action back,
// so that a plan shows the rollout that a changed ConfigMap will cause.
func (p *pass) pretend(c *child, o observation, d decision) (client.Object, error) {
	note := p.rehearsal.note(c.id)
	note.Blocked = d.verdict.Reason == reasonNotOwned || d.verdict.Reason == reasonSecretLost
	if d.action == ActionNone {
		return o.live, nil
	}
	note.Action = d.action
	var changes []managed.Change
	next, generation := o.want.Plain(), int64(1)
	if o.live != nil && d.action != ActionMark && !o.sealed {
		var err error
		if changes, err = p.changes(c, o); err != nil {
			return nil, err
		}
	}
	if o.live != nil && d.action != ActionReplace {
		var err error
		if next, err = manifest.Decode(o.live); err != nil {
			return nil, err
		}
		generation = o.live.GetGeneration()
		for _, change := range changes {
			if !change.Reorders {
				next.Set(change.Path, change.To)
			}
			if change.Path[0].Name != "metadata" {
				generation = o.live.GetGeneration() + 1
			}
		}
	}
	if d.action == ActionMark {
		o.generate = nil
	} else if !o.sealed {
		next.Map("metadata", "annotations")[HashKey] = o.hash
	}
	for _, key := range o.generate {
		next.Map("data")[key] = placeholderGenerated
		if o.live != nil {
			changes = append(changes, managed.Change{Path: manifest.Fields("data", key), To: placeholderGenerated})
		}
	}
	note.Changes = c.discreet(changes)
	next.Map("metadata")["generation"] = generation
	p.setMark(next, o.mark)

	pretended := c.cache.New()
	if err := copyInto(pretended, &unstructured.Unstructured{Object: next}); err != nil {
		return nil, verdict{failed(reasonInvalid, "%s", p.words(err, maxMessage))}
	}
	p.rehearsal.stills[c.id.kind].Pretend(c.id.key, pretended)
	return pretended, nil
}

// rehearseWrite stands in for a write. Only the API server could refuse most of them.
func rehearseWrite(o observation, action Action) (client.Object, error) {
	if len(o.immutable) > 0 && action != ActionReplace && action != ActionMark {
		return nil, immutableChange(o)
	}
	return o.pretended, nil
}

// discreet returns the changes as a plan shows them.
func (c *child) discreet(changes []managed.Change) []Change {
	var shown []Change
	for _, change := range changes {
		// The stamp may be the changed value, or lie somewhere inside it.
		hide := func(value any, placeholder string) any {
			holder := manifest.Object{}
			if slices.ContainsFunc(change.Path, func(s manifest.Step) bool { return s.Item }) || value == nil {
				return value
			}
			holder.Set(change.Path, value)
			holder = holder.Plain()
			if holder.Get(c.stampPath()) != nil {
				holder.Set(c.stampPath(), placeholder)
			}
			for key, secret := range mapAt(holder, "data") {
				if c.id.kind == kinds.Secret && secret != placeholderGenerated {
					holder.Map("data")[key] = placeholderSecret
				}
			}
			if record := annotationPath(corev1.LastAppliedConfigAnnotation); c.id.kind == kinds.Secret && holder.Get(record) != nil {
				holder.Set(record, placeholderSecret) // kubectl keeps the values there
			}
			return holder.Get(change.Path)
		}
		shown = append(shown, Change{change.Path.String(), jsonText(hide(change.From, placeholderStamp)), jsonText(hide(change.To, "new "+placeholderStamp))})
	}
	return shown
}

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
