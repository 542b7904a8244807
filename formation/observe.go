package formation

import (
	"bytes"
	"context"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/kinds"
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

	yielded   []manifest.Path // the rules', and a Secret's generated keys
	frozen    bool            // by someone else
	sealed    bool            // it keeps its content: by the policy CreateOnly, or frozen by the formation itself
	changed   bool            // live does not carry the wanted hash
	tampered  bool            // but it did, so this is drift and no change
	exposed   bool            // its owner's deletion would remove it, and should not
	immutable []string        // the immutable paths at which it has changed
	drift     []string
	misMarked bool
	releases  bool // the Job's TTL is due to be set
	generate  []string
	resizes   []resize // the sizes that want leaves as they are
	settled   bool     // the converge has ended with nothing left to write, and live is its result
	// lostFor is a claim that needs the values that a Secret has lost, and lostBy its workload.
	lostFor string
	lostBy  identity
	// edited is what an Update hook made of live, which it was given as unedited.
	unedited, edited manifest.Object
	// pretended is, in a plan, what the action would make of live.
	pretended client.Object
}

func (p *pass) observe(ctx context.Context, c *child) (o observation, err error) {
	o.record = p.recordOf(c.id, c.memory)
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
	leaving := o.live != nil && o.live.GetDeletionTimestamp() != nil
	if o.live != nil && !o.manageable() || leaving && c.ttl == nil {
		return o, nil
	}
	if err := p.want(ctx, c, &o); err != nil || leaving {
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
	m, marked := c.memory.markOf(c.id, live)
	o.standing, o.holder = p.standingBy(m, marked, live)
	if o.standing == unowned && o.record.uid != "" && o.record.uid == live.GetUID() {
		o.standing = ours // all its metadata was overwritten, as by kubectl replace
	}
	o.mayAdopt = c.adopt || live.GetAnnotations()[AdoptKey] == string(p.owner.GetUID())
	return o.manageable()
}

func (o *observation) manageable() bool {
	return o.standing == ours || o.standing == returning || o.standing == unowned && o.mayAdopt
}

// recordOf prefers memory, which is ahead of status after a pass that could not write it.
func (p *pass) recordOf(id identity, m *childMemory) record {
	if m.record.hash != "" {
		return m.record
	}
	return p.stored[id]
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
	if c.grows {
		if err := p.holdSizes(c, o); err != nil {
			return err
		}
	}
	// What a growing StatefulSet wants depends on the live one too.
	if d := c.draft; d.hash == "" || d.stamp != o.stamp || c.grows {
		hashed := o.want.Without(c.ignored)
		d.stamp, d.hash = o.stamp, hashed.Hash()
		if d.recordHash = d.hash; c.id.kind == kinds.Secret {
			d.recordHash = withoutValues(hashed).Hash()
		}
	}
	o.hash, o.recordHash = c.draft.hash, c.draft.recordHash
	o.mark, o.yielded = p.wantedMark(c, o.live), slices.Clip(c.yielded)
	if c.id.kind == kinds.Secret {
		for _, key := range c.generatedKeys(o.live) {
			o.yielded = append(o.yielded, manifest.Fields("data", key))
		}
	}
	return nil
}

func (p *pass) compare(ctx context.Context, c *child, o *observation) (err error) {
	o.changed = o.live.GetAnnotations()[HashKey] != o.hash
	o.misMarked = !p.marked(o.live, o.mark) && !rendered(o.live)
	// The record of a Secret has no values in it, so it cannot tell.
	o.tampered = o.changed && o.standing == ours && (c.memory.cleanHash == o.hash || o.record.hash == o.hash)
	if o.misMarked && o.standing == ours && o.mark.Lifetime != byReference {
		m, _ := c.memory.markOf(c.id, o.live)
		o.exposed = metav1.IsControlledBy(o.live, p.owner) || o.mark.Lifetime == retained && m.Lifetime != retained
	}
	if o.frozen, o.sealed, err = p.freezing(c, o.live); err != nil {
		return err
	}
	if stored := p.stored[c.id]; c.ttl != nil && stored.finished && stored.hash == o.recordHash {
		live, err := manifest.Decode(o.live)
		if err != nil {
			return err
		}
		o.releases = live.Get(ttlPath()) == nil && p.healthOf(c, o.live) == ready()
	}
	if o.frozen || o.sealed {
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

// freezing tells a freeze by hand from one that the formation asks for, and may take back.
func (p *pass) freezing(c *child, live client.Object) (byHand, sealed bool, err error) {
	if !frozen(live) {
		return false, c.onChange == CreateOnly, nil
	}
	if c.manifest.Get(annotationPath(UpdateKey)) == live.GetAnnotations()[UpdateKey] {
		return false, true, nil
	}
	owners, err := managed.Read(live, fieldManager(p.name))
	return err == nil && !owners.MustCarry(annotationPath(UpdateKey)), c.onChange == CreateOnly, err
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
	drift := owners.Drift(o.want.Without(o.yielded), live)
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
