package child

import (
	"bytes"
	"context"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/manifest"
)

// This file finds drift, and changes that the API server has accepted and then ignored.

// cleanState is the last version of a child that was known to have no drift.
type cleanState struct {
	hash   string
	object client.Object // the cache's own
}

func (c *child) setClean(o *observation, live client.Object) {
	c.memory.clean = cleanState{o.hash, live}
}

// contentVersion changes with the object's content, and where the kind allows not with its status.
func contentVersion(obj client.Object) string {
	if obj.GetGeneration() == 0 {
		return obj.GetResourceVersion()
	}
	return string(obj.GetUID()) + "/" + strconv.FormatInt(obj.GetGeneration(), 10)
}

func (s cleanState) covers(c *child, o *observation) bool {
	if s.hash != o.hash || contentVersion(s.object) != contentVersion(o.live) {
		return false
	}
	held := managed.Applied(s.object, c.env.Manager())
	return held != nil && bytes.Equal(held, managed.Applied(o.live, c.env.Manager()))
}

// surveyed compares the live object with what is wanted, once. It adds the placeholders that
// controllers have filled in to the yielded paths.
func (o *observation) surveyed(c *child) (*managed.Survey, error) {
	if o.survey != nil {
		return o.survey, nil
	}
	subject := managed.Subject{
		Manager: c.env.Manager(), Entries: o.live.GetManagedFields(), Live: o.tree(), Want: o.toWrite(),
		Yielded: append(slices.Clip(o.yielded), enginePaths()...), Allocated: c.kind.allocatedFields(),
		Marked: c.markOf(o.live).Exists() && o.live.GetAnnotations()[ownership.HashKey] != "",
	}
	earlier, wanted := c.earlierApplies(o), c.recordOf(o.want)
	subject.Applied, subject.Dropped = earlier[0], wanted.DroppedSince(earlier[1:]...)
	// The object has no record if an earlier release wrote it last, or an edit has removed our
	// annotations. What is wanted, or the record that we last saw on it, then stands in.
	stripped := o.live.GetAnnotations()[ownership.HashKey] == "" && managed.Applied(o.live, c.env.Manager()) != nil
	switch {
	case subject.Applied != nil:
	case o.content != contentOutdated:
		subject.Applied = wanted
	case len(earlier) > 2 && earlier[2] != nil:
		subject.Applied = earlier[2]
	case stripped:
		subject.Applied = wanted
	}
	if previous := c.memory.clean.object; previous != nil {
		subject.Previous, _ = manifest.DecodeContent(previous) // it was decoded before
	}
	survey, err := subject.Survey()
	if err != nil {
		return nil, err
	}
	o.survey, o.yielded = &survey, append(o.yielded, survey.Filled...)
	return o.survey, nil
}

// enginePaths are what the engine itself sets in a child's labels and annotations.
func enginePaths() []manifest.Path {
	paths := []manifest.Path{manifest.Fields("metadata", "labels", ownership.ManagedByLabel)}
	for _, key := range engineAnnotations() {
		paths = append(paths, manifest.Annotation(key))
	}
	return paths
}

// findDrift goes by managedFields where they can tell. Whoever changes or removes a field takes it
// out of our set, while defaulting and mutating webhooks do not, so those cause no loop.
func (InCluster) findDrift(ctx context.Context, c *child, o *observation) error {
	if o.content != contentCurrent {
		return nil
	}
	if c.memory.clean.covers(c, o) {
		c.memory.clean.object = o.live // so that an old version is not kept alive
		return nil
	}
	survey, err := o.surveyed(c)
	if err != nil {
		return err
	}
	owners, err := managed.Read(o.live, c.env.Manager())
	if err != nil {
		return err
	}
	if len(survey.Differences) > 0 || survey.Inexact || managed.Applied(o.live, c.env.Manager()) == nil {
		o.drift = owners.Drift(o.want.Without(o.yielded), o.tree())
	}
	untracked := slices.Clone(survey.Reordered)
	if len(o.drift) == 0 && len(untracked) > 0 && c.admissionReorders(ctx, o) {
		untracked = nil
	}
	for _, d := range survey.Differences {
		if survey.Untracked || d.To == nil {
			untracked = append(untracked, d.Path)
		}
	}
	for _, path := range untracked {
		if !slices.Contains(o.drift, path.String()) {
			o.drift = append(o.drift, path.String())
		}
	}
	if len(o.drift) == 0 {
		c.setClean(o, o.live)
	}
	return nil
}

// admissionReorders reports whether an apply would leave the lists in the order that they have.
func (c *child) admissionReorders(ctx context.Context, o *observation) bool {
	request := c.applyRequest(o, member.Repair)
	request.Predict = func() (client.Object, error) { return nil, nil }
	reply, err := c.env.Write.TryApply(ctx, request)
	if reply == nil || err != nil {
		return false // the repair reports the error
	}
	stored, _ := manifest.DecodeContent(reply) // it has just been decoded from JSON
	return !slices.ContainsFunc(o.survey.Reordered, func(path manifest.Path) bool { return !reflect.DeepEqual(stored.Get(path), o.tree().Get(path)) })
}

// toWrite is what is wanted, with the values that admission has settled.
func (o *observation) toWrite() manifest.Object {
	if len(o.admitted) == 0 {
		return o.want
	}
	want := o.want.Clone()
	for _, change := range o.admitted {
		want.Set(change.Path, change.From)
	}
	return want
}

// firstInstall returns what the API server would store if the child were new, or nil if that cannot be learnt.
func (c *child) firstInstall(ctx context.Context, o *observation) (manifest.Object, error) {
	body := o.want.Plain()
	c.env.Owner.SetMark(body, o.mark) // a webhook may select by the label
	return c.env.Write.FirstInstall(ctx, body)
}

// findAdmitted is for a write that was refused as immutable. A webhook that acts only on creation
// may have changed a value, and every later apply would try to change it back.
func (c *child) findAdmitted(ctx context.Context, o *observation) (found bool, err error) {
	first, err := c.firstInstall(ctx, o)
	for _, d := range o.survey.Differences {
		if d.From != nil && d.To != nil && reflect.DeepEqual(first.Get(d.Path), d.From) {
			o.admitted = append(o.admitted, d.Change)
		}
	}
	return len(o.admitted) > 0, err
}

// unchangeable is what the API server would not change in one object, when it was given one hash.
type unchangeable struct {
	uid  types.UID
	hash string
	// suspected are changes that are missing from a reply. Once a first install has shown that
	// admission is not the cause, they become paths.
	suspected []managed.Change
	paths     []manifest.Path
}

// suspectIgnored notes the new values that the reply to a write still lacks, and reports whether there are any.
func (c *child) suspectIgnored(o *observation, reply client.Object) bool {
	if o.survey == nil || len(o.survey.Differences) == 0 {
		return false
	}
	stored, _ := manifest.DecodeContent(reply) // it has just been decoded from JSON
	// What was applied before has been verified, unless that is what the owner is stalled on.
	verified := o.record.Hash == "" || o.record.Hash == o.live.GetAnnotations()[ownership.HashKey] || o.recordHash != o.hash
	u := unchangeable{uid: reply.GetUID(), hash: o.hash}
	for _, d := range o.survey.Differences {
		changedByAuthor := d.New && !d.Admitted
		matters := changedByAuthor || !verified
		if matters && reflect.DeepEqual(stored.Get(d.Path), d.From) {
			u.suspected = append(u.suspected, d.Change)
		}
	}
	c.memory.unchangeable = u
	return len(u.suspected) > 0
}

// findUnchangeable finds the fields whose change the API server ignores or refuses, and has the
// child replaced or stalled for them.
func findUnchangeable(ctx context.Context, c *child, o *observation) error {
	u := &c.memory.unchangeable
	if u.uid != o.live.GetUID() || u.hash != o.hash {
		*u = unchangeable{uid: o.live.GetUID(), hash: o.hash}
		// The record is made only once a write has been verified, so this outlasts a restart.
		if o.content == contentCurrent && o.record.Hash != "" && o.record.Hash != o.recordHash {
			survey, err := o.surveyed(c)
			if err != nil {
				return err
			}
			for _, d := range survey.Differences {
				u.suspected = append(u.suspected, d.Change)
			}
		}
	}
	if len(u.suspected) > 0 && len(o.drift) == 0 {
		first, err := c.firstInstall(ctx, o)
		if err != nil {
			return err
		}
		for _, change := range u.suspected {
			got := first.Get(change.Path)
			asWanted := (got == nil) == (change.To == nil) && manifest.Contains(got, change.To)
			if first != nil && asWanted && !reflect.DeepEqual(o.tree().Get(change.Path), got) {
				u.paths = append(u.paths, change.Path)
			}
		}
		u.suspected = nil
	}
	if len(u.paths) == 0 {
		return nil
	}
	var names []string
	for _, path := range u.paths {
		names = append(names, path.String())
	}
	switch {
	case c.mayReplaceFor(u.paths):
		o.immutable = names
	case len(o.drift) == 0:
		o.blocked = cannotChange(names)
	}
	return nil
}

// mayReplaceFor reports whether the policy has the child replaced if the paths cannot be changed.
func (c *child) mayReplaceFor(paths []manifest.Path) bool {
	listed := slices.ContainsFunc(paths, func(path manifest.Path) bool {
		return slices.ContainsFunc(c.immutable, func(immutable manifest.Path) bool {
			return path.HasPrefix(immutable) || immutable.HasPrefix(path)
		})
	})
	anyChange := len(c.immutable) == 0 && len(paths) > 0
	covered := listed || anyChange
	return covered && c.policy.OnChange == replace
}
