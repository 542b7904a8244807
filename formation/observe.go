package formation

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/manifest"
)

// observation is all that deciding about one child needs to know.
type observation struct {
	// live is nil if there is no such object. A stranger's may be only metadata.
	live     client.Object
	standing standing
	holder   string
	mayAdopt bool

	want   manifest.Object // with the stamp
	stamp  string
	hash   string
	mark   mark
	record record // what was last applied
	// recordHash is the hash as a record would have it.
	recordHash string

	changed   bool     // live was made from another hash
	immutable []string // the immutable paths at which it has changed
	drift     []string
	misMarked bool
	releases  bool // the Job's TTL is due to be set
	generate  []string
	// lostFor is a claim that needs the values that a Secret has lost.
	lostFor string
	// edited is what an Update hook made of live, which it was given as unedited.
	unedited, edited manifest.Object
	// pretended is, in a plan, what the action would make of live.
	pretended client.Object
}

func (p *pass) observe(ctx context.Context, c *child) (o observation, err error) {
	o.record = p.recordOf(c)
	p.watch(readOf(c.id), nil)
	if c.unavailable != nil {
		return o, c.unavailable
	}
	if err := c.cache.Check(c.id.key.Namespace); err != nil {
		return o, err
	}
	if p.meet(c, &o, c.cache.Peek(c.id.key)) {
		// Only now is the content ours to read.
		live, err := p.get(ctx, c.id)
		if err != nil {
			return o, err
		}
		if live != o.live {
			p.meet(c, &o, live)
		}
	}
	if o.live != nil && (!o.manageable() || o.live.GetDeletionTimestamp() != nil) {
		return o, nil
	}
	if err := p.want(ctx, c, &o); err != nil {
		return o, err
	}
	if o.live != nil {
		if err := p.compare(ctx, c, &o); err != nil {
			return o, err
		}
	}
	return o, p.observeGenerated(ctx, c, &o)
}

// meet notes the live object, and reports whether it is one that we may write.
func (p *pass) meet(c *child, o *observation, live client.Object) bool {
	o.live = live
	if live == nil {
		return false
	}
	o.standing, o.holder = p.standingOf(c.id, live)
	o.mayAdopt = c.adopt || live.GetAnnotations()[AdoptKey] == string(p.owner.GetUID())
	return o.manageable()
}

func (o *observation) manageable() bool {
	return o.standing == ours || o.standing == returning || o.standing == unowned && o.mayAdopt
}

// recordOf prefers memory, which is ahead of status after a pass that could not write it.
func (p *pass) recordOf(c *child) record {
	if c.memory.record.hash != "" {
		return c.memory.record
	}
	return p.stored[c.id]
}

func (p *pass) want(ctx context.Context, c *child, o *observation) (err error) {
	o.want = c.manifest
	if len(c.inputs) > 0 {
		if o.stamp, err = p.stamp(ctx, c); err != nil {
			return err
		}
		if p.rehearsal.keepsPlaceholder(c, o.live) {
			o.stamp = placeholderStamp
		}
		c.setStamp(o.want, o.stamp)
	}
	hashed := o.want.Without(c.ignored)
	o.hash = hashed.Hash()
	o.recordHash = o.hash
	if c.id.kind == kinds.Secret {
		o.recordHash = withoutValues(hashed).Hash()
	}
	o.mark = p.wantedMark(c, o.live)
	return nil
}

func (p *pass) compare(ctx context.Context, c *child, o *observation) (err error) {
	o.changed = o.live.GetAnnotations()[HashKey] != o.hash
	o.misMarked = !p.marked(o.live, o.mark) && !rendered(o.live)
	if c.ttl != nil && p.stored[c.id] == (record{o.recordHash, true}) {
		live, err := manifest.Decode(o.live)
		if err != nil {
			return err
		}
		o.releases = live.Get(ttlPath()) == nil && p.healthOf(c, o.live) == ready()
	}
	if frozen(o.live) || c.onChange == CreateOnly {
		return nil
	}
	if o.changed {
		if o.immutable, err = changedImmutable(c, o); err != nil {
			return err
		}
	}
	switch {
	case c.update != nil:
		return p.runUpdateHook(ctx, c, o)
	case p.rehearsal != nil && len(o.live.GetManagedFields()) == 0:
		return p.compareByValue(c, o)
	case !o.changed:
		o.drift, err = p.drift(c, o)
	}
	return err
}

func (p *pass) drift(c *child, o *observation) ([]string, error) {
	fields := managed.Applied(o.live, fieldManager(p.name))
	if m := c.memory; m.cleanHash == o.hash && fields != nil && bytes.Equal(m.cleanFields, fields) {
		return nil, nil
	}
	owners, err := managed.Read(o.live, fieldManager(p.name))
	if err != nil {
		return nil, err
	}
	live, err := manifest.Decode(o.live)
	if err != nil {
		return nil, err
	}
	drift := owners.Drift(o.want.Without(c.yielded), live)
	if len(drift) == 0 {
		c.memory.cleanHash, c.memory.cleanFields = o.hash, fields
	}
	return drift, nil
}

func (p *pass) runUpdateHook(ctx context.Context, c *child, o *observation) (err error) {
	edited := cache.Copy(c.empty)
	if err := copyInto(edited, o.live); err != nil {
		return err
	}
	if o.unedited, err = manifest.Decode(edited); err != nil {
		return err
	}
	if err := guard(func() error { return c.update.Update(ctx, edited) }); err != nil {
		return verdict{p.blame(reasonHookFailed, "its Update hook: ", err)}
	}
	p.secrets.note(c.id.kind, edited)
	if o.edited, err = manifest.Decode(edited); err != nil {
		return err
	}
	c.setStamp(o.edited, o.stamp)
	o.edited["status"], o.unedited["status"] = nil, nil // not written through the object
	if !reflect.DeepEqual(o.unedited, o.edited) {
		o.drift = []string{"what its Update hook sets"}
	}
	return nil
}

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
	var lost bool
	o.generate, lost = c.ungenerated(live)
	for _, key := range o.generate {
		o.drift = append(o.drift, manifest.Fields("data", key).String())
	}
	if lost {
		o.lostFor, err = p.guardedClaim(ctx, c)
	}
	return err
}

// immutableDigest is short: it tells two wanted values apart, and guards nothing.
func immutableDigest(want manifest.Object, path manifest.Path) string {
	return manifest.Digest([]any{path.String(), want.Get(path)})[:12]
}

// immutableDigests returns the value of the annotation that changedImmutable reads.
func (c *child) immutableDigests(want manifest.Object) string {
	var entries []string
	for _, path := range c.immutable {
		entries = append(entries, fmt.Sprintf("%s=%s", path, immutableDigest(want, path)))
	}
	return strings.Join(entries, " ")
}

// changedImmutable compares what is wanted now with what was wanted then, by their
// digests. The live values would mislead, as defaults and webhooks have been at them;
// they are used only where there is no digest, as on an object that is being adopted.
func changedImmutable(c *child, o *observation) ([]string, error) {
	live, err := manifest.Decode(o.live)
	if err != nil {
		return nil, err
	}
	annotations := o.live.GetAnnotations()
	want := o.want.Without(c.ignored)
	if len(c.immutable) == 0 {
		same := !manifest.Comparable(annotations[HashKey]) && manifest.Contains(live["spec"], want.Without(c.yielded)["spec"]) &&
			manifest.Contains(live["data"], want["data"])
		if c.onChange != Replace || same {
			return nil, nil
		}
		return []string{"the object"}, nil
	}
	stored := strings.Fields(annotations[immutableKey])
	var changed []string
	for _, path := range c.immutable {
		prefix := path.String() + "="
		same := slices.Contains(stored, prefix+immutableDigest(want, path))
		if !slices.ContainsFunc(stored, func(entry string) bool { return strings.HasPrefix(entry, prefix) }) {
			same = manifest.Contains(live.Get(path), want.Get(path))
		}
		if !same {
			changed = append(changed, path.String())
		}
	}
	return changed, nil
}
