package child

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/diff"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Only a plan calls what is in this file.

// Describe implements member.Member.
func (c *child) Describe(r member.Result) member.Description {
	changes := plannedChanges(c)
	d := member.Description{Result: r, Wanted: render(c), Blocked: c.blocked, Changes: diff.Show(c.ID.Kind, changes)}
	if o := c.planned; o != nil && o.live != nil && !r.Health.IsFailed() {
		d.Restarts = c.kind.restarts(c, o, c.action == member.Replace, changes)
	}
	if c.followed != nil {
		c.followed.describe(&d)
	}
	return d
}

// Digest has a line for each child with its policy, and for each value of a Secret. The salt keeps those from being
// guessed. Plain counts the children whose whole effect that is, as they have no hook that a plan leaves out.
func (all *Children) Digest(salt string) (lines string, plain int) {
	for _, c := range all.ordered {
		policy, _ := json.Marshal(c.policy) // it has only strings and numbers
		lines += fmt.Sprintf("digest of %s with its policy: %.12s\n", c.ID, manifest.Digest([]any{salt, c.Group, c.manifest().Hash(), string(policy)}))
		if data, _ := c.manifest()["data"].(map[string]any); c.ID.Kind == kinds.Secret {
			for _, key := range slices.Sorted(maps.Keys(data)) {
				lines += fmt.Sprintf("digest of data.%s in %s: %.12s\n", key, c.ID, manifest.Digest([]any{salt, data[key]}))
			}
		}
		if h := c.hooks; h.Converged == nil && h.Update == nil && h.Reconcile == nil && h.Members == nil && len(h.Derive) == 0 {
			plain++
		}
	}
	return lines, plain
}

// render returns the wanted object, with placeholders.
func render(c *child) manifest.Object {
	want := c.manifest().Clone()
	c.setStamp(want, diff.Stamp)
	hash := want.Without(c.ignored).Hash()
	want = want.Plain()
	if redact.Hide(c.ID.Kind, want) {
		hash = redact.Hidden
	}
	for _, key := range slices.AppendSeq(c.computedKeys(), maps.Keys(c.policy.Generate)) {
		want.Map("data")[key] = redact.Generated
	}
	want.Map("metadata", "annotations")[ownership.HashKey] = hash
	want.Map("metadata", "labels")[ownership.ManagedByLabel] = c.env.Owner.Controller
	return want
}

// plannedChanges returns what the child's action changes in an object that exists.
func plannedChanges(c *child) (changes []managed.Change) {
	o := c.planned
	if o == nil || o.live == nil || c.action == member.Mark {
		return nil
	}
	if !o.sealed {
		o.want = o.stamped(c, o.want)     // the Create after a Replace has put its own on the same manifest
		changes, _ = contentChanges(c, o) // if that fails, so has the prediction, and the result says why
	}
	return append(changes, o.additions...)
}

// contentChanges returns what writing the child would change, apart from the engine's own metadata.
func contentChanges(c *child, o *observation) ([]managed.Change, error) {
	gvk, holder, want := c.cache.GVK, o.live, o.want
	live, liveErr := manifest.New(o.live, gvk)
	survey, wantErr := o.surveyed(c)
	if o.edited != nil {
		want, wantErr = manifest.New(&unstructured.Unstructured{Object: o.edited}, gvk)
		live, liveErr = manifest.New(&unstructured.Unstructured{Object: o.unedited}, gvk)
	} else if wantErr == nil && survey.Author >= 0 {
		holder = cache.Copy(o.live)
		holder.SetManagedFields(managed.Inherit(o.live.GetManagedFields(), survey.Author, c.env.Manager()))
	}
	owners, err := managed.Read(holder, c.env.Manager())
	if err := cmp.Or(liveErr, wantErr, err); err != nil {
		return nil, err
	}
	skipped := slices.Concat(o.yielded, enginePaths(), []manifest.Path{
		manifest.Fields("metadata", "ownerReferences"), manifest.Annotation(corev1.LastAppliedConfigAnnotation), manifest.Annotation(appsv1.DeprecatedTemplateGeneration),
		manifest.Annotation(ownership.BaselineKey), // it would show a digest of Secrets
	})
	if stored := o.previewed(c).stored; stored != nil {
		return managed.Between(live.Without(skipped).Plain(), stored.Without(skipped).Plain()), nil
	}
	changes := owners.Changes(want.Without(skipped).Plain(), live.Without(skipped).Plain(), object.IsRendered(o.live) || o.edited != nil)
	if o.edited == nil && survey.Author < 0 {
		for _, leftover := range survey.Leftovers {
			inside := func(change managed.Change) bool { return change.Path.HasPrefix(leftover.Path) }
			changes = append(slices.DeleteFunc(changes, inside), leftover)
		}
	}
	return slices.DeleteFunc(changes, func(change managed.Change) bool { return redact.IsHidden(c.ID.Kind, change.From) && change.To != nil }), nil
}

// A preview is what the API server has made of an apply in a dry run. It is empty if there is no
// server, or if the server would not say, as to a user who may only read.
type preview struct {
	stored  manifest.Object
	refusal error
}

// previewed comes after surveyed.
func (o *observation) previewed(c *child) *preview {
	if o.preview != nil {
		return o.preview
	}
	o.preview = &preview{}
	// An immutable field may be given the value that it has by default, which only the API server can tell.
	isSpared := c.all.Compare.sparesDryRun(c.ID.Kind)
	if len(o.immutable) > 0 {
		isSpared = c.policy.OnChange == replace
	}
	if c.all.Preview == nil || o.edited != nil || isSpared || object.IsRendered(o.live) {
		return o.preview
	}
	switch reply, err := c.all.Preview(c.applyRequest(o, member.Update)); {
	case apierrors.IsInvalid(err) && len(o.immutable) == 0:
		o.preview.refusal = err
	case err == nil && reply.GetUID() == o.live.GetUID(): // a fake client sends no object back
		o.preview.stored, _ = manifest.New(reply, c.cache.GVK) // it has just been decoded
	}
	return o.preview
}

// predict returns the object as the API server would store it after the action.
func predict(c *child, o *observation, action member.Action) (_ client.Object, err error) {
	next, generation := o.want.Plain(), int64(1)
	var changes []managed.Change
	if o.live != nil && !o.keepsContent(action) {
		if changes, err = contentChanges(c, o); err != nil {
			return nil, err
		}
	}
	if o.live != nil && action != member.Replace {
		if next, err = manifest.Decode(o.live); err != nil { // with its managedFields, which later steps of the plan read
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
	if !o.keepsContent(action) {
		next.Map("metadata", "annotations")[ownership.HashKey] = o.hash
	}
	if action != member.Mark {
		for _, added := range o.additions {
			next.Set(added.Path, added.To)
		}
		o.noteAdoptedData(c, next)
	}
	next.Map("metadata")["generation"] = generation
	c.env.Owner.SetMark(next, o.mark)

	predicted := c.cache.New()
	if err := object.CopyInto(predicted, &unstructured.Unstructured{Object: next}); err != nil {
		return nil, write.Invalid(err)
	}
	if o.preview != nil && !o.keepsContent(action) {
		return predicted, o.preview.refusal
	}
	return predicted, nil
}

// FromFiles compares objects that may come from files, such as an earlier plan's rendering.
// Those have no managedFields, and have placeholders for hashes and stamps.
type FromFiles struct{ InCluster }

// stamp keeps the placeholder, unless the plan changes an input.
func (FromFiles) stamp(c *child, o *observation, stamp string) string {
	if o.tree().Get(diff.StampPath(c.ID.Kind)) != diff.Stamp {
		return stamp
	}
	for _, in := range c.inputs {
		source := c.all.wanted[in.id]
		if !in.rolls || source == nil {
			continue
		}
		if source.action == member.Create || len(plannedChanges(source)) > 0 {
			return stamp
		}
	}
	return diff.Stamp
}

func (FromFiles) findDrift(ctx context.Context, c *child, o *observation) error {
	if len(o.live.GetManagedFields()) > 0 {
		return InCluster{}.findDrift(ctx, c, o)
	}
	changes, err := contentChanges(c, o)
	for _, change := range changes {
		o.drift = append(o.drift, change.Path.String())
	}
	hasNoRealHash := object.IsRendered(o.live) && !manifest.Comparable(o.live.GetAnnotations()[ownership.HashKey])
	if hasNoRealHash && len(changes) == 0 && o.content == contentOutdated {
		o.content = contentCurrent
	}
	return err
}
