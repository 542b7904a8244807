package child

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// A draft is all that follows from a child's object and policy alone. Most of a settled
// pass would go into working that out again.
type draft struct {
	source [sha256.Size]byte

	// tree is nil unless the child is unsettled. Use [child.manifest].
	tree           manifest.Object
	uses           []manifest.Use
	hasPodTemplate bool
	// policy has its defaults, except that an empty OnRemoval is left to the kind's rules.
	policy    Policy
	immutable []manifest.Path
	// ignored is left out of the hash. Yielded has those paths and more: all at which the live value stands.
	ignored, yielded []manifest.Path

	// The kind's rules set these.
	runsOnce      bool        // once it has succeeded, it is not created again
	dependsOnLive bool        // what is wanted changes with the live object
	dropsClaims   bool        // the engine deletes the claims of a member that it has removed
	claimSizes    []claimSize // of a StatefulSet whose claims grow

	// hash and recordHash are those of the manifest with this stamp.
	stamp, hash, recordHash string
	digests                 []inputDigest

	phase  phase
	sealed bool // as in the observation that settled the child
}

// delegated reports whether the engine leaves the object to a Reconcile hook, or to nobody.
func (c *child) delegated() bool { return c.hooks.Reconcile != nil || c.keep }

func (c *child) compile(r Resource) error {
	if c.reuseDraft(r) {
		return nil
	}
	obj := r.Empty
	var createErr error
	if !c.delegated() {
		obj, createErr = r.Create()
	}
	if err := c.findCache(); err != nil {
		return errors.Join(createErr, err)
	}
	if createErr == nil && object.IsNil(obj) {
		createErr = errors.New("its Create returned nil")
	}
	if createErr != nil {
		c.ID.Key.Namespace, _ = c.env.Namespace(c.cache, "") // only for the message
		return createErr
	}
	var err error
	c.ID.Key.Namespace, err = c.env.Namespace(c.cache, obj.GetNamespace())
	if err := errors.Join(err, kinds.CheckName(c.ID.Kind, c.ID.Key.Name)); err != nil {
		return err
	}
	c.memory = c.all.Memories.Of(c.ID, c.env.Pass)
	if c.delegated() {
		c.draft, c.kind = &draft{}, plain{}
		return nil
	}
	c.env.Secrets.Note(c.ID.Kind, obj)
	if created, err := c.env.Caches.Catalog.KindOf(obj); err != nil || created != c.cache.GVK {
		return fmt.Errorf("%w: its Create returned a %T %s, and its Runtime a %s", fault.ErrWrongType, obj, created.Kind, c.cache.GVK.Kind)
	}
	c.kind = rulesFor(c.ID.Kind)
	return c.findDraft(obj, c.policyOf(r))
}

func (c *child) policyOf(r Resource) Policy {
	policy := r.Policy()
	policy.Derived, policy.HasMemberHooks = slices.Sorted(maps.Keys(c.hooks.Derive)), c.hooks.Members != nil
	return policy
}

func (c *child) findCache() error {
	if object.IsNil(c.empty) {
		return errors.New("its Runtime returned nil")
	}
	gvk, err := c.env.Caches.Catalog.KindOf(c.empty)
	if err != nil {
		return err
	}
	c.ID.Kind = gvk.GroupKind()
	if c.cache, err = c.env.Caches.For(gvk, catalog.Own, "Owns"); err != nil {
		return err
	}
	c.unwatched = c.cache.Err()
	return nil
}

// findDraft uses the last pass's draft if the object and the policy are the same.
func (c *child) findDraft(obj client.Object, policy Policy) error {
	source, ok := fingerprint(obj, policy)
	keepable := ok && c.all.KeepsDrafts && c.hooks.Update == nil
	if d := c.memory.draft; keepable && d != nil && d.source == source {
		c.useDraft(d, func() (client.Object, Policy, error) { return obj, policy, nil })
		return nil
	}
	err := c.makeDraft(obj, policy)
	if c.memory.draft = nil; keepable && err == nil {
		c.source, c.memory.draft = source, c.draft
	}
	return err
}

func (c *child) makeDraft(obj client.Object, policy Policy) error {
	tree, err := manifest.New(obj, c.cache.GVK)
	if err != nil {
		return err
	}
	metadata := tree.Map("metadata")
	metadata["name"], metadata["namespace"] = c.ID.Key.Name, c.ID.Key.Namespace
	if c.ID.Key.Namespace == "" {
		delete(metadata, "namespace")
	}
	c.draft = &draft{tree: tree, uses: tree.Uses(c.ID.Kind)}
	_, c.hasPodTemplate = tree.PodTemplate(c.ID.Kind)
	return errors.Join(checkMetadata(obj, c.ID.Key.Name), c.setPolicy(policy), c.kind.compile(c))
}

// fingerprint is quick for Kubernetes' own types, whose protobuf has sorted maps and every
// field. Any other type that has a Marshal may only have inherited its metadata's.
func fingerprint(obj client.Object, policy Policy) (sum [sha256.Size]byte, ok bool) {
	goType := reflect.Indirect(reflect.ValueOf(obj)).Type()
	group, builtIn := strings.CutPrefix(goType.PkgPath(), "k8s.io/api/")
	// These have a RawExtension, whose Object is in the manifest and not in the protobuf.
	if !builtIn || goType.Name() == "ControllerRevision" || strings.HasPrefix(group, "resource/") {
		return sum, false
	}
	// Marshal changes unset Quantities, so it is given a copy.
	message, ok := obj.DeepCopyObject().(interface{ Marshal() ([]byte, error) })
	if !ok {
		return sum, false
	}
	data, err := message.Marshal()
	rules, _ := json.Marshal(policy) // it has only strings and numbers
	content := sha256.Sum256(data)
	return sha256.Sum256(append(rules, content[:]...)), err == nil
}

// engineAnnotations are the annotations that the engine sets on a child.
func engineAnnotations() []string {
	return []string{
		ownership.HashKey, ownership.MarkKey, ownership.ImmutableKey, ownership.GeneratedKey, ownership.AppliedKey, ownership.StampKey,
		ownership.MembersKey, ownership.AdoptedKey,
	}
}

func checkMetadata(obj client.Object, name string) error {
	_, labelled := obj.GetLabels()[ownership.ManagedByLabel]
	reserved := slices.DeleteFunc(engineAnnotations(), func(key string) bool {
		_, set := obj.GetAnnotations()[key]
		return !set
	})
	return errors.Join(
		fault.If(cmp.Or(obj.GetName(), name) != name, "its Create returned an object named %q", obj.GetName()),
		fault.If(metav1.GetControllerOfNoCopy(obj) != nil, "metadata.ownerReferences names a controller: leave that to the engine"),
		fault.If(labelled, "the label %s is the engine's own", ownership.ManagedByLabel),
		fault.If(len(reserved) > 0, "these annotations are the engine's own: %s", strings.Join(reserved, ", ")),
	)
}
