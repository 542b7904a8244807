package child

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/diff"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// input is a ConfigMap or Secret that a child with a pod template waits for, or rolls on.
type input struct {
	id       object.ID
	required bool // the pods cannot start without it
	rolls    bool // its content is in the stamp
}

// linkInputs connects a child with a pod template to what its pods use.
func (c *child) linkInputs() error {
	if !c.hasPodTemplate {
		if c.rolls() {
			return errors.New("Policy.RollOn: the object has no pod template")
		}
		return nil
	}
	var errs []error
	uses := sets.New(c.uses...)
	rollOn := func(kind schema.GroupKind, names []string) {
		for _, name := range names {
			in := input{id: c.ID.Beside(kind, name), rolls: true, required: uses.Has(manifest.Use{Kind: kind, Name: name})}
			_, err := c.env.Caches.For(kind.WithVersion("v1"), catalog.Own|catalog.Read, "Reads")
			if err == nil {
				err = c.follow(c.all.wanted[in.id])
			}
			c.inputs = append(c.inputs, in)
			if err != nil {
				errs = append(errs, fault.Within("its input "+in.id.String(), err))
			}
		}
	}
	rollOn(kinds.ConfigMap, c.policy.RollOn.ConfigMaps)
	rollOn(kinds.Secret, c.policy.RollOn.Secrets)

	for _, use := range c.uses {
		source := c.all.wanted[c.ID.Beside(use.Kind, use.Name)]
		if source == nil || slices.Contains(c.sources, source) {
			continue
		}
		c.sources, source.usedBy = append(c.sources, source), append(source.usedBy, c)
		if source.fills() && !slices.ContainsFunc(c.inputs, func(in input) bool { return in.id == source.ID }) {
			c.inputs = append(c.inputs, input{id: source.ID, required: !use.Optional})
			errs = append(errs, fault.Within("its generated "+source.ID.String(), c.follow(source)))
		}
	}
	return errors.Join(errs...)
}

// follow has source, if it is a child, written before c.
func (c *child) follow(source *child) error { return follow(c.Info, c.position, source) }

func follow(m *member.Info, position int, source *child) error {
	switch {
	case source == nil || source.position < position:
	case source.position > position:
		return fmt.Errorf("it is in the later group %q: move it to group %q or before", source.Group, m.Group)
	case source.Follows(m):
		return errors.New("each of the two would wait for the other")
	case !slices.Contains(m.After, source.Info):
		m.After = append(m.After, source.Info)
	}
	return nil
}

// A follower is a member that is no child, and has inputs.
type follower struct {
	*member.Info
	position int
	inputs   []object.ID
}

// Precede has those of a member's inputs that are children written before it.
func (all *Children) Precede(m *member.Info, position int, inputs []object.ID) {
	all.followers = append(all.followers, follower{m, position, inputs})
}

func (all *Children) linkFollowers() error {
	var errs []error
	for _, f := range all.followers {
		for _, id := range f.inputs {
			errs = append(errs, fault.Within(f.ID.String()+": its input "+id.String(), follow(f.Info, f.position, all.wanted[id])))
		}
	}
	return errors.Join(errs...)
}

// InputsOf returns the objects in the owner's namespace that a policy's RollOn names.
func InputsOf(env *member.Env, p Policy) (ids []object.ID, _ error) {
	var errs []error
	for i, names := range [...][]string{p.RollOn.ConfigMaps, p.RollOn.Secrets} {
		kind := [...]schema.GroupKind{kinds.ConfigMap, kinds.Secret}[i]
		for _, name := range names {
			id := object.NewID(kind, env.Owner.GetNamespace(), name)
			_, err := env.Caches.For(kind.WithVersion("v1"), catalog.Own|catalog.Read, "Reads")
			ids, errs = append(ids, id), append(errs, fault.Within("its input "+id.String(), err))
		}
	}
	return ids, errors.Join(append(errs, fault.If(len(ids) > 0 && env.Owner.GetNamespace() == "", "Policy.RollOn needs an owner with a namespace"))...)
}

// DigestOfInput returns the digest of a ConfigMap or a Secret, or an error that waits for it to exist.
func DigestOfInput(ctx context.Context, env *member.Env, id object.ID) (string, error) {
	live, err := env.Read.Object(ctx, id)
	switch {
	case err != nil:
		return "", fault.Within(id.String(), err)
	case live == nil:
		return "", health.Waiting(status.ReasonInputMissing, "waiting for %s to exist", id).Err()
	}
	return (&draft{}).digestOf(id, live)
}

// stampInputs returns the digest of the inputs as they are in the cluster, which is what the
// pods would read. A missing input holds the child back: rolling would replace pods that work
// with pods that cannot start.
func (c *child) stampInputs(ctx context.Context) (string, error) {
	digests := map[string]any{}
	for _, in := range c.inputs {
		live, err := c.env.Read.Object(ctx, in.id)
		if err == nil && live != nil && in.rolls {
			digests[in.id.Kind.Kind+"/"+in.id.Key.Name], err = c.digestOf(in.id, live)
		}
		if err != nil {
			return "", fault.Within(in.id.String(), err)
		}
		isUsed := func(use manifest.Use) bool { return use.Kind == in.id.Kind && use.Name == in.id.Key.Name }
		switch takesTurns := c.all.Compare.takesTurns(); {
		case live != nil:
		case takesTurns && in.required:
			return "", health.Waiting(status.ReasonInputMissing, "waiting for %s, which its pods need, to exist", in.id).Err()
		case !takesTurns && in.id.Kind == kinds.Secret && !slices.ContainsFunc(c.uses, isUsed):
			digests[in.id.String()] = "" // or the warning of a restart would show whether the Secret exists
		}
	}
	if !c.rolls() {
		return "", nil
	}
	return manifest.Digest(digests), nil
}

func (c *child) setStamp(obj manifest.Object, stamp string) {
	if c.rolls() {
		obj.Set(diff.StampPath(c.ID.Kind), stamp)
	}
}

type inputDigest struct {
	input          object.ID
	version, value string
}

// dataOnly spares decoding the metadata, which is most of a small object.
func dataOnly(live client.Object) client.Object {
	switch typed := live.(type) {
	case *corev1.Secret:
		return &corev1.Secret{Data: typed.Data}
	case *corev1.ConfigMap:
		return &corev1.ConfigMap{Data: typed.Data, BinaryData: typed.BinaryData}
	}
	return live
}

func (d *draft) digestOf(id object.ID, live client.Object) (string, error) {
	i := slices.IndexFunc(d.digests, func(known inputDigest) bool { return known.input == id })
	if i >= 0 && d.digests[i].version == live.GetResourceVersion() && d.digests[i].version != "" {
		return d.digests[i].value, nil
	}
	tree, err := manifest.Decode(dataOnly(live))
	if err != nil {
		return "", err
	}
	digest := manifest.Digest([]any{tree.Map("data"), tree.Map("binaryData")})
	if id.Kind == kinds.Secret {
		// Whoever may read pods could test guesses against a plain digest.
		mac := hmac.New(sha256.New, []byte(cmp.Or(live.GetAnnotations()[ownership.StampKey], string(live.GetUID()))))
		mac.Write([]byte(digest))
		digest = hex.EncodeToString(mac.Sum(nil))
	}
	if i < 0 {
		i, d.digests = len(d.digests), append(d.digests, inputDigest{})
	}
	d.digests[i] = inputDigest{id, live.GetResourceVersion(), digest}
	return digest, nil
}
