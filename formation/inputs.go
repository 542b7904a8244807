package formation

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// input is a ConfigMap or Secret that a workload waits for, or rolls on.
type input struct {
	id       identity
	required bool // the pods cannot start without it
	rolls    bool // its content is in the stamp
}

// link connects a workload to its inputs, and to the generated Secrets that it uses.
func (p *pass) link(c *child) error {
	if _, ok := c.manifest.PodTemplate(c.id.kind); !ok {
		if c.rolls() {
			return errors.New("Policy.RollOn: the object has no pod template")
		}
		return nil
	}
	uses := c.draft.uses
	var errs []error
	addInputs := func(kind schema.GroupKind, names []string) {
		for _, name := range names {
			in := input{id: c.beside(kind, name), rolls: true, required: slices.Contains(uses, manifest.Use{Kind: kind, Name: name})}
			_, err := p.cacheOf(kind.WithVersion("v1"), useOwn|useRead, "Reads")
			if err == nil {
				err = c.need(p.wanted[in.id])
			}
			c.inputs = append(c.inputs, in)
			errs = append(errs, within(fmt.Sprintf("its input %s", in.id), err))
		}
	}
	addInputs(kinds.ConfigMap, c.rollOn.ConfigMaps)
	addInputs(kinds.Secret, c.rollOn.Secrets)

	for _, use := range uses {
		source := p.wanted[c.beside(use.Kind, use.Name)]
		if source == nil || len(source.generate) == 0 {
			continue
		}
		p.guardClaims(source, c, uses)
		if !slices.ContainsFunc(c.inputs, func(in input) bool { return in.id == source.id }) {
			c.inputs = append(c.inputs, input{id: source.id, required: !use.Optional})
			errs = append(errs, within(fmt.Sprintf("its generated %s", source.id), c.need(source)))
		}
	}
	return errors.Join(errs...)
}

// beside returns the identity of an object in the child's namespace.
func (c *child) beside(kind schema.GroupKind, name string) identity {
	return identity{kind, client.ObjectKey{Namespace: c.id.key.Namespace, Name: name}}
}

// need has source, if it is a child, written before c.
func (c *child) need(source *child) error {
	switch {
	case source == nil || source.order < c.order:
	case source.order > c.order:
		return fmt.Errorf("it is in the later group %q: move it to group %q or before", source.group, c.group)
	case !slices.Contains(c.needs, source):
		c.needs = append(c.needs, source)
	}
	return nil
}

// stamp returns the digest of a workload's inputs as they are in the cluster, which
// is what its pods would read. A missing input holds the workload back: rolling
// would replace pods that work with pods that cannot start.
func (p *pass) stamp(ctx context.Context, c *child) (string, error) {
	digests := map[string]any{}
	for _, in := range c.inputs {
		live, err := p.get(ctx, in.id)
		if err != nil {
			return "", within(in.id.String(), err)
		}
		if live == nil && in.required {
			return "", verdict{waiting(reasonInputMissing, "waiting for %s, which its pods need, to exist", in.id)}
		}
		if live == nil || !in.rolls {
			continue
		}
		digest, err := c.draft.digestOf(in.id, live)
		if err != nil {
			return "", within(in.id.String(), err)
		}
		digests[in.id.kind.Kind+"/"+in.id.key.Name] = digest
	}
	if !c.rolls() {
		return "", nil
	}
	return manifest.Digest(digests), nil
}

func (c *child) rolls() bool { return len(c.rollOn.ConfigMaps)+len(c.rollOn.Secrets) > 0 }

func contentDigest(kind schema.GroupKind, obj client.Object) (string, error) {
	tree, err := manifest.Decode(obj)
	if err != nil {
		return "", err
	}
	digest := manifest.Digest([]any{tree.Map("data"), tree.Map("binaryData")})
	if kind != kinds.Secret {
		return digest, nil
	}
	// Whoever may read pods could test guesses against a plain digest.
	mac := hmac.New(sha256.New, []byte(obj.GetUID()))
	mac.Write([]byte(digest))
	return hex.EncodeToString(mac.Sum(nil)), nil
}

func (c *child) setStamp(obj manifest.Object, stamp string) {
	if template, ok := c.manifest.PodTemplate(c.id.kind); ok && c.rolls() {
		obj.Map(append(template, "metadata", "annotations")...)[inputsKey] = stamp
	}
}
