package child

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// secret generates values once, keeps them, and makes no new one in place of a lost one that
// data may depend on.
type secret struct {
	plain
	// computed has the values of a certificate, or an external resource's fresh outputs.
	computed map[string][]byte
	// rolledOut, of a CA, says that the workloads which use its certificates run with what those hold now.
	rolledOut bool
}

const (
	minGenerated = 8
	maxGenerated = 4096
)

func (*secret) compile(c *child) error {
	for _, key := range c.computedKeys() {
		c.yielded = append(c.yielded, dataPath(key))
	}
	return errors.Join(checkComputedKeys(c), compileGenerated(c))
}

func compileGenerated(c *child) error {
	if !c.generates() {
		return nil
	}
	var errs []error
	keys := slices.Sorted(maps.Keys(c.policy.Generate))
	for _, key := range keys {
		switch length := c.policy.Generate[key]; {
		case len(validation.IsConfigMapKey(key)) > 0:
			errs = append(errs, fmt.Errorf("key %q may hold only letters, digits, '-', '_' and '.'", key))
		case length < minGenerated || length > maxGenerated:
			errs = append(errs, fmt.Errorf("key %q: the length %d is not between %d and %d", key, length, minGenerated, maxGenerated))
		case c.manifest().Get(manifest.Fields("data", key)) != nil:
			errs = append(errs, fmt.Errorf("key %q is also given a value", key))
		}
	}
	c.manifest().Map("metadata", "annotations")[ownership.GeneratedKey] = strings.Join(keys, ",")
	return fault.Within("Policy.Generate", errors.Join(errs...))
}

// generatedBefore returns the keys that the live Secret, which may be nil, lists as generated.
func generatedBefore(live client.Object) []string {
	if live == nil {
		return nil
	}
	return strings.FieldsFunc(live.GetAnnotations()[ownership.GeneratedKey], func(r rune) bool { return r == ',' })
}

// everGenerated returns the keys that are generated now or were before, sorted.
func everGenerated(c *child, live client.Object) []string {
	keys := slices.AppendSeq(generatedBefore(live), maps.Keys(c.policy.Generate))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (*secret) mark(c *child, live client.Object, m *ownership.Mark) {
	if c.policy.OnRemoval == "" && len(generatedBefore(live)) > 0 {
		m.Lifetime = ownership.Retained
	}
}

// want leaves a generated value alone even after its key has left the policy, unless it is given one.
func (*secret) want(c *child, o *observation) error {
	if o.live != nil {
		c.memory.stampKey = cmp.Or(o.live.GetAnnotations()[ownership.StampKey], c.memory.stampKey)
	}
	for _, key := range slices.Concat(everGenerated(c, o.live), outputKeys(c, o)) {
		if path := manifest.Fields("data", key); c.manifest().Get(path) == nil {
			o.yielded = append(o.yielded, path)
		}
	}
	return nil
}

// withoutSecrets leaves only the keys: whoever may read the owner could test guesses against more.
func (*secret) withoutSecrets(obj manifest.Object) manifest.Object {
	blank := obj.Clone()
	data := blank.Map("data")
	for key := range data {
		data[key] = ""
	}
	return blank
}

func (s *secret) inspect(ctx context.Context, c *child, o *observation) error {
	if err := findUngenerated(ctx, c, o); err != nil {
		return err
	}
	return s.compute(ctx, c, o)
}

func (*secret) settles(c *child, _ *observation) bool {
	return c.policy.Certificate == nil && len(c.hooks.Derive) == 0 && c.hooks.Outputs == nil
}

func (s *secret) resume(c *child, o *observation) bool { return s.settles(c, o) } // Outputs can be set while the draft stays the same

// findUngenerated finds the generated keys that have no value, and whether data depends on a value that they had.
func findUngenerated(ctx context.Context, c *child, o *observation) error {
	if !c.generates() {
		return nil
	}
	before, recorded := generatedBefore(o.live), o.record.Hash == o.recordHash
	// Without the annotation, only a change in what is wanted says that a key is new.
	noSignOfNewKeys := o.live == nil || recorded
	anyKeyMayBeLost := len(before) == 0 && noSignOfNewKeys
	var missing []string
	lost := false
	for _, key := range slices.Sorted(maps.Keys(c.policy.Generate)) {
		if path := manifest.Fields("data", key); o.tree().Get(path) == nil {
			missing, o.drift = append(missing, key), append(o.drift, path.String())
			o.additions = append(o.additions, managed.Change{Path: path, To: redact.Generated})
			lost = lost || anyKeyMayBeLost || slices.Contains(before, key)
		}
	}
	if !lost {
		return nil
	}
	claim, user, err := guardedClaim(ctx, c, recorded, o.live == nil && o.record.Hash == "" && c.env.Pass == 1)
	if claim != "" {
		// The claims were read live, and the Secret from a cache that may not show yet that it is back.
		switch current, err := c.cache.Refresh(ctx, c.ID.Key); {
		case err != nil:
			return err
		case object.Version(current) != object.Version(o.live):
			o.blocked = keepsChanging(c.env)
			return nil
		}
		restore := "put the value back"
		if o.live == nil {
			restore = fmt.Sprintf("restore the Secret (one made by hand needs the annotation %s=%s)", ownership.AdoptKey, c.env.Owner.GetUID())
		}
		o.blocked = health.Failed(status.ReasonSecretLost,
			"the generated %s is lost, and a new one would not open the data in claim %s: %s, or to start over delete %s and then the claim",
			strings.Join(missing, ", "), claim, restore, user.ID)
	}
	return err
}

// guardedClaim names a claim that was in use with the Secret's earlier values, and the workload
// that uses both. A claim that merely exists proves nothing: it may be a user's empty one, or the
// Secret may be new to a workload that has run for years. Recorded says that the owner has had the Secret.
func guardedClaim(ctx context.Context, secret *child, recorded, isNew bool) (claim string, user *child, err error) {
	for _, user := range secret.usedBy {
		if err := user.manifestErr(); err != nil {
			return "", nil, fault.Within(user.ID.String(), err)
		}
	}
	users := slices.DeleteFunc(slices.Clone(secret.usedBy), func(user *child) bool {
		return len(user.manifest().ClaimTemplates()) == 0 && !slices.ContainsFunc(user.uses, func(u manifest.Use) bool { return u.Kind == kinds.Claim })
	})
	if len(users) == 0 {
		return "", nil, nil
	}
	env, namespace := secret.env, secret.ID.Key.Namespace
	env.Wake.Watch(wake.Read{Kind: kinds.Claim, Namespace: namespace}, nil)
	mayUse := func(name string) bool {
		return slices.ContainsFunc(users, func(user *child) bool { return user.mayUseClaim(name) })
	}
	// An owner's first pass could have run as soon as the owner arrived, so any list since then will do.
	// A later pass cannot go by that: an earlier group may have made the claim meanwhile.
	if names, found := secret.all.ClaimNames.listedAfter(namespace, env.Caches.Owners.Arrival(env.Owner.Object)); isNew && found && !slices.ContainsFunc(names, mayUse) {
		return "", nil, nil
	}
	began, claims := time.Now(), &metav1.PartialObjectMetadataList{}
	claims.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kinds.Claim.Kind + "List"))
	if err := env.Read.API.List(ctx, claims, client.InNamespace(namespace)); err != nil {
		return "", nil, err
	}
	names := make([]string, len(claims.Items))
	for i, claim := range claims.Items {
		names[i] = claim.Name
	}
	secret.all.ClaimNames.note(namespace, began, names)
	for _, user := range users {
		if !slices.ContainsFunc(names, user.mayUseClaim) {
			continue
		}
		running, err := user.cache.Refresh(ctx, user.ID.Key)
		if err != nil {
			return "", nil, err
		}
		inUse := recorded
		if running != nil {
			tree, err := manifest.Decode(running)
			if err != nil {
				return "", nil, err
			}
			inUse = inUse || refersTo(tree.Uses(user.ID.Kind), manifest.Use{Kind: kinds.Secret, Name: secret.ID.Key.Name})
		}
		for i, claim := range claims.Items {
			guards := strings.Fields(ownership.MarkOf(secret.ID.Beside(kinds.Claim, claim.Name), &claims.Items[i]).GuardedBy)
			// A mounted claim says in its mark what it was used with. One from a template has no
			// mark, but it was made by an earlier StatefulSet if none is running.
			usedWithSecret, leftBehind := inUse || slices.Contains(guards, secret.ID.Key.Name), inUse || running == nil
			mounted := usedWithSecret && refersTo(user.uses, manifest.Use{Kind: kinds.Claim, Name: claim.Name})
			templated := leftBehind && isFromTemplate(claim.Name, user)
			if mounted || templated {
				return claim.Name, user, env.Caches.Need(ctx, kinds.Claim) // to be woken if the claim is deleted
			}
		}
	}
	return "", nil, nil
}

func (c *child) mayUseClaim(name string) bool {
	isTemplated := strings.Contains(name, c.ID.Key.Name) && isFromTemplate(name, c) // the first test spares thousands the second
	return isTemplated || refersTo(c.uses, manifest.Use{Kind: kinds.Claim, Name: name})
}

// refersTo reports whether uses has the object, optional or not.
func refersTo(uses []manifest.Use, use manifest.Use) bool {
	return slices.ContainsFunc(uses, func(u manifest.Use) bool { return u.Kind == use.Kind && u.Name == use.Name })
}

func isFromTemplate(claim string, set *child) bool {
	return slices.ContainsFunc(set.manifest().ClaimTemplates(), func(template string) bool {
		ordinal, ok := strings.CutPrefix(claim, template+"-"+set.ID.Key.Name+"-")
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return ok && err == nil
	})
}

// fill gives fresh values to the keys that lack one, and lists all that were ever generated.
func (s *secret) fill(c *child, o *observation, action member.Action, body manifest.Object) error {
	if action == member.Mark {
		return nil
	}
	for _, added := range o.additions {
		if length, generated := c.policy.Generate[added.Path[1].Name]; generated {
			body.Set(added.Path, base64.StdEncoding.EncodeToString(randomText(length)))
		}
	}
	body.Map("metadata", "annotations")[ownership.StampKey] = stampKeyFor(c, o)
	if keys := everGenerated(c, o.live); len(keys) > 0 {
		body.Map("metadata", "annotations")[ownership.GeneratedKey] = strings.Join(keys, ",")
	}
	return s.fillComputed(c, o, body)
}

// stampKeyFor returns the key of the Secret's digest in stamps, which must stay the same for as
// long as the Secret does, through a restore too. Otherwise every pod that uses it would restart.
func stampKeyFor(c *child, o *observation) string {
	switch {
	case o.live != nil && o.live.GetAnnotations()[ownership.StampKey] != "":
		return o.live.GetAnnotations()[ownership.StampKey]
	case c.memory.stampKey != "": // it was deleted, or replaced by hand
		return c.memory.stampKey
	case o.live == nil, o.relation == ownership.Unowned:
		return rand.Text()
	}
	// A Secret without the annotation is keyed by its UID, which the record has from before a restore.
	return string(cmp.Or(o.record.UID, o.live.GetUID()))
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
