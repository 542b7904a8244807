package child

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// act makes the write for an action, and returns the object as it then is, or nil after a
// delete. Futile is set if nothing was sent, since the write is known to change nothing.
func (c *child) act(ctx context.Context, o *observation, action member.Action) (live client.Object, futile bool, err error) {
	attempt := member.Attempt{ID: c.ID, Kind: c.cache, Seen: o.live, Action: action, Token: o.hash, Retry: &c.memory.retry}
	if o.live != nil && o.mark.Lifetime == ownership.ByReference && !metav1.IsControlledBy(o.live, c.env.Owner.Object) {
		attempt.Proof = write.ReadFromNow()
	}
	prediction := func() (client.Object, error) {
		predicted, err := predict(c, o, action)
		isAccepted := o.preview != nil && o.preview.stored != nil
		if err == nil && len(o.immutable) > 0 && action != member.Mark && !isAccepted {
			err = cannotChange(o.immutable).Err()
		}
		return predicted, err
	}
	var refused []manifest.Path // drift that only a new object can be without
	err = c.env.Attempt(ctx, attempt, func() (err error) {
		switch {
		case action == member.Replace:
			if err := checkReplaceable(o); err != nil {
				return err
			}
			err = c.deleteForReplace(ctx, o, write.Delete{Kind: c.cache, Object: o.live, Propagation: metav1.DeletePropagationForeground})
		case o.keepsContent(action) || o.edited != nil:
			live, futile, err = c.patch(ctx, o, action, prediction)
		default:
			live, err = c.apply(ctx, o, action, prediction)
		}
		switch {
		case !write.IsImmutable(err):
		case len(o.immutable) > 0:
			return cannotChange(o.immutable).Err() // the API server does not always say which field it means
		case o.survey != nil:
			for _, d := range o.survey.Differences {
				refused = append(refused, d.Path)
			}
		}
		return err
	})
	if o.content != contentOutdated && c.mayReplaceFor(refused) {
		c.memory.unchangeable = unchangeable{uid: o.live.GetUID(), hash: o.hash, paths: refused}
		return nil, false, member.ErrStale
	}
	return live, futile, err
}

func cannotChange(paths []string) health.Health {
	return health.Failed(status.ReasonImmutableField, "%s cannot change in place: undo the change, delete the object, or give it the policy Replace",
		strings.Join(paths, ", "))
}

// finish adds what the engine itself puts on an object.
func (c *child) finish(o *observation, action member.Action, body manifest.Object) error {
	if err := c.kind.fill(c, o, action, body); err != nil {
		return err
	}
	if !o.keepsContent(action) {
		annotations := body.Map("metadata", "annotations")
		annotations[ownership.HashKey] = o.hash
		if o.edited == nil { // an Update hook's result is not applied, so it has no record
			if applied := c.appliedAnnotation(o); applied != "" {
				annotations[ownership.AppliedKey] = applied
			}
		}
		var digests []string
		for _, path := range c.immutable {
			digests = append(digests, immutableEntry(o.want.Without(c.ignored), path))
		}
		if digests != nil {
			annotations[ownership.ImmutableKey] = strings.Join(digests, " ")
		}
	}
	if action != member.Replace {
		o.noteAdoptedData(c, body)
	}
	c.env.Owner.SetMark(body, o.mark)
	c.env.Secrets.NoteValues(c.ID.Kind, &unstructured.Unstructured{Object: body})
	return nil
}

func (c *child) apply(ctx context.Context, o *observation, action member.Action, prediction write.Prediction) (client.Object, error) {
	if o.live != nil {
		if _, err := o.surveyed(c); err != nil {
			return nil, err
		}
	}
	request := c.applyRequest(o, action)
	request.Predict = prediction
	live, err := c.env.Write.Apply(ctx, request)
	if write.IsImmutable(err) && o.live != nil && len(o.immutable) == 0 && o.admitted == nil {
		found, askErr := c.findAdmitted(ctx, o)
		if found {
			o.survey = nil
			return c.apply(ctx, o, action, prediction)
		}
		err = cmp.Or(askErr, err)
	}
	if err == nil {
		// A field that we still do not own after an apply is not drift, or it would be applied for ever.
		c.setClean(o, live)
	}
	return live, err
}

func (c *child) applyRequest(o *observation, action member.Action) write.Apply {
	return write.Apply{
		Kind: c.cache, Key: c.ID.Key, Live: o.live, Want: o.toWrite(), Yielded: o.yielded, Survey: o.survey,
		Finish: func(body manifest.Object) error { return c.finish(o, action, body) },
	}
}

// patch writes the engine's own additions, with what an Update hook has made of the content.
// A webhook may undo that within the same request. That changes nothing and so starts no loop,
// but it would cost a request in every pass, so the same patch is not sent again.
func (c *child) patch(ctx context.Context, o *observation, action member.Action, prediction write.Prediction) (live client.Object, futile bool, err error) {
	before, err := manifest.Decode(o.live)
	if err != nil {
		return nil, false, err
	}
	after := o.edited
	if o.keepsContent(action) {
		after = before
	}
	after = after.Clone()
	if err := c.finish(o, action, after); err != nil {
		return nil, false, err
	}
	for _, unwritten := range [...]string{"apiVersion", "kind", "status"} {
		delete(before, unwritten)
		delete(after, unwritten)
	}
	volatile := []manifest.Path{manifest.Fields("metadata", "resourceVersion"), manifest.Fields("metadata", "managedFields")}
	digest := before.Without(volatile).Hash() + after.Without(volatile).Hash()
	if digest == c.memory.futilePatch {
		return o.live, true, nil
	}
	patch, err := write.NewPatch(c.cache, &unstructured.Unstructured{Object: before}, &unstructured.Unstructured{Object: after}, write.Merge)
	if err != nil {
		return nil, false, err
	}
	patch.Predict = prediction
	live, err = c.env.Write.Patch(ctx, patch)
	if err == nil && live.GetResourceVersion() == o.live.GetResourceVersion() {
		c.memory.futilePatch = digest
	}
	return live, false, err
}

// deleteForReplace deletes a child that is to be created again, once a dry run has shown that the new one can follow.
func (c *child) deleteForReplace(ctx context.Context, o *observation, del write.Delete) error {
	body := o.want.Plain()
	if err := c.finish(o, member.Replace, body); err != nil {
		return err
	}
	if err := c.env.Write.TryCreate(ctx, body); err != nil {
		return c.env.Explain.Error(err).Err() // it says nothing about the live object
	}
	if err := c.keepPredecessor(ctx, o); err != nil {
		return err
	}
	return c.env.Write.Delete(ctx, del)
}
