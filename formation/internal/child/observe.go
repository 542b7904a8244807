package child

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/internal/manifest"
)

// observe fills in as much of o as the decision needs. It writes nothing.
func observe(ctx context.Context, c *child, o *observation) (err error) {
	defer func() { err = cmp.Or(o.decodeErr, err) }()
	o.record = c.env.Latest(c.ID, c.memory.record)
	cached := c.env.Read.Peek(c.ID)
	if err := cmp.Or(c.unwatched, c.cache.Check(c.ID.Key.Namespace)); err != nil {
		return err
	}
	o.setLive(c, cached)
	if err := o.releaseIfOwnerIsGone(ctx, c); err != nil {
		return err
	}
	if cached != nil && o.mayWrite() { // only now is the content ours to read
		live, err := c.env.Read.Object(ctx, c.ID)
		if err == nil && object.Version(live) != object.Version(cached) {
			o.setLive(c, live)
			err = o.releaseIfOwnerIsGone(ctx, c)
		}
		if err != nil {
			return err
		}
		o.live = live
	}
	deleting := object.IsDeleting(o.live)
	stranger, onlyAwaited := o.live != nil && !o.mayWrite(), deleting && !c.runsOnce
	if stranger || onlyAwaited {
		return nil
	}
	if err := o.setWanted(ctx, c); err != nil {
		return err
	}
	if o.live != nil && !deleting {
		if err := o.compare(ctx, c); err != nil {
			return err
		}
	}
	c.refuseWithheld(o)
	err = c.kind.inspect(ctx, c, o)
	if o.ended { // children that keep ending are replaced ever more slowly
		if c.memory.replacements.Expired(c.env.Wake.Now()) {
			c.memory.replacements = pace.Streak{}
		}
		o.ended = c.env.Wake.Reached(c.memory.replacements.ReplacementDue())
	}
	return err
}

// tree returns the live object as JSON without its managedFields, or nil if there is none. It must not be changed.
// A settled child is never decoded.
func (o *observation) tree() manifest.Object {
	if o.decoded == nil && o.live != nil {
		o.decoded, o.decodeErr = manifest.DecodeContent(o.live)
	}
	return o.decoded
}

func (o *observation) setLive(c *child, live client.Object) {
	o.live = live
	if live == nil {
		return
	}
	o.relation, o.holder = c.env.Judge.Relation(c.markOf(live), live)
	if o.relation == ownership.Unowned && o.record.UID != "" && o.record.UID == live.GetUID() {
		o.relation = ownership.Ours // all its metadata was overwritten, as by kubectl replace
	}
	o.mayAdopt = c.policy.Adopt == adoptIfUnowned || live.GetAnnotations()[ownership.AdoptKey] == string(c.env.Owner.GetUID())
}

// releaseIfOwnerIsGone lets an object be adopted that an owner which no longer exists has retained.
func (o *observation) releaseIfOwnerIsGone(ctx context.Context, c *child) error {
	if o.live == nil || o.relation != ownership.RetainedByOther || !o.mayAdopt {
		return nil
	}
	gone, err := c.isGone(ctx, c.markOf(o.live))
	if gone {
		o.relation = ownership.Unowned
	}
	return err
}

// isGone reports whether no owner of the mark's name exists. While one does, the child is polled.
func (c *child) isGone(ctx context.Context, m ownership.Mark) (bool, error) {
	owners, key := c.env.Caches.Owners, m.OwnerKey()
	gone := false
	if owners.Peek(key) == nil && !owners.Outside(key.Namespace) {
		// The cache may be behind, and shows no owner outside its selector.
		owner := &metav1.PartialObjectMetadata{}
		owner.SetGroupVersionKind(owners.GVK)
		err := c.env.Read.API.Get(ctx, key, owner)
		if client.IgnoreNotFound(err) != nil {
			return false, err
		}
		gone = err != nil
	}
	if !gone {
		c.env.Wake.RetryIn(c.memory.polls.NextPoll())
	}
	return gone, nil
}

func (o *observation) setWanted(ctx context.Context, c *child) error {
	if err := c.manifestErr(); err != nil {
		return err
	}
	o.want, o.yielded, o.mark = c.manifest(), slices.Clip(c.yielded), c.wantedMark(o.live)
	if len(c.inputs) > 0 {
		stamp, err := c.stampInputs(ctx)
		if err != nil {
			return err
		}
		o.stamp = c.all.Compare.stamp(c, o, stamp)
		c.setStamp(o.want, o.stamp)
	}
	if err := c.kind.want(c, o); err != nil {
		return err
	}
	if d := c.draft; d.hash == "" || d.stamp != o.stamp || d.dependsOnLive {
		hashed := o.want.Without(c.ignored)
		d.stamp, d.hash = o.stamp, hashed.Hash()
		d.recordHash = d.hash
		if public := c.kind.withoutSecrets(hashed); public != nil {
			d.recordHash = public.Hash()
		}
		if c.policy.OnChange == once {
			d.recordHash = once // it has run, whatever it looked like then
		}
	}
	o.hash, o.recordHash = c.hash, c.recordHash
	if o.hasBaseline = o.keepsBaseline(c); o.hasBaseline {
		o.want = o.stamped(c, o.want)
	}
	return nil
}

func (o *observation) compare(ctx context.Context, c *child) error {
	isOurs := o.relation == ownership.Ours
	hadHash := c.memory.clean.hash == o.hash || o.record.Hash == o.hash
	switch {
	case o.live.GetAnnotations()[ownership.HashKey] == o.hash:
	case isOurs && hadHash:
		o.content = contentTampered
	default:
		o.content = contentOutdated
	}
	if !c.env.Judge.HasMark(o.live, o.mark) {
		o.marking = markOutdated
		collectable := o.mark.Lifetime != ownership.ByReference && metav1.IsControlledBy(o.live, c.env.Owner.Object)
		lessRetained := c.markOf(o.live).Lifetime != ownership.Retained || c.markOf(o.live).Pruned && !o.mark.Pruned
		prunable := o.mark.Lifetime == ownership.Retained && lessRetained
		wouldBeLost := collectable || prunable || c.env.Owner.HasOutdatedReference(o.live)
		if isOurs && wouldBeLost {
			o.marking = markUnsafe
		}
	}
	if err := o.setFreeze(c); err != nil || o.frozen || o.sealed {
		return err
	}
	if o.content != contentCurrent {
		o.immutable = changedImmutable(c, o)
	}
	if c.hooks.Update != nil {
		return o.runUpdateHook(ctx, c)
	}
	if err := c.all.Compare.findDrift(ctx, c, o); err != nil {
		return err
	}
	return findUnchangeable(ctx, c, o)
}

// setFreeze tells a freeze by hand from one that the formation asks for, and may take back.
func (o *observation) setFreeze(c *child) error {
	o.sealed = c.policy.IsCreateOnly()
	if !ownership.IsFrozen(o.live) {
		return nil
	}
	path := manifest.Annotation(ownership.UpdateKey)
	if c.manifest().Get(path) == o.live.GetAnnotations()[ownership.UpdateKey] {
		o.sealed = true
		return nil
	}
	owners, err := managed.Read(o.live, c.env.Manager())
	o.frozen = err == nil && !owners.MustCarry(path)
	return err
}

func (o *observation) runUpdateHook(ctx context.Context, c *child) (err error) {
	edited := cache.Copy(c.empty)
	if err := object.CopyInto(edited, o.live); err != nil {
		return err
	}
	if o.unedited, err = manifest.Decode(edited); err != nil {
		return err
	}
	if err := c.callUpdate(ctx, edited); err != nil {
		return c.env.Explain.Hook("its Update hook: ", err).Err()
	}
	c.env.Secrets.NoteValues(c.ID.Kind, edited)
	if o.edited, err = manifest.Decode(edited); err != nil {
		return err
	}
	o.edited = o.stamped(c, o.edited)
	o.edited["status"], o.unedited["status"] = nil, nil // not written through the object
	if !reflect.DeepEqual(o.unedited, o.edited) {
		o.drift = []string{"what its Update hook sets"}
	}
	return nil
}

// A Comparer knows what to expect of the live objects: [InCluster] or [FromFiles].
type Comparer interface {
	// stamp returns the stamp that a child should have, given the one that its inputs yield.
	stamp(c *child, o *observation, stamp string) string
	findDrift(ctx context.Context, c *child, o *observation) error
	// takesTurns reports whether children wait for their inputs, and for each other.
	takesTurns() bool
	// sparesDryRun reports whether a plan works out an ordinary change to the kind without the API server.
	sparesDryRun(kind schema.GroupKind) bool
}

// InCluster compares objects that an API server has stored.
type InCluster struct{}

func (InCluster) stamp(_ *child, _ *observation, stamp string) string { return stamp }

func (InCluster) sparesDryRun(schema.GroupKind) bool { return false }

func (InCluster) takesTurns() bool { return true }

// immutableEntry has a short digest, which only has to tell two wanted values apart.
func immutableEntry(want manifest.Object, path manifest.Path) string {
	return path.String() + "=" + manifest.Digest([]any{path.String(), want.Get(path)})[:12]
}

// changedImmutable compares what is wanted now with what was wanted then, by their
// digests. The live values would mislead, as defaults and webhooks have changed them.
// They are used only where there is no digest, as on an object that is being adopted.
func changedImmutable(c *child, o *observation) (changed []string) {
	live, annotations, want := o.tree(), o.live.GetAnnotations(), o.want.Without(c.ignored)
	if len(c.immutable) == 0 && c.policy.OnChange == replace {
		same := !manifest.Comparable(annotations[ownership.HashKey]) &&
			manifest.Contains(live["spec"], want.Without(c.yielded)["spec"]) && manifest.Contains(live["data"], want["data"])
		if !same {
			return []string{"the object"}
		}
	}
	stored := strings.Fields(annotations[ownership.ImmutableKey])
	for _, path := range c.immutable {
		same := slices.Contains(stored, immutableEntry(want, path))
		if !slices.ContainsFunc(stored, func(entry string) bool { return strings.HasPrefix(entry, path.String()+"=") }) {
			same = manifest.Contains(live.Get(path), want.Get(path))
		}
		if !same {
			changed = append(changed, path.String())
		}
	}
	return changed
}
