package formation

import (
	"context"
	"encoding/json"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// act carries out an action, and returns the object as it then is, or nil after a
// delete. Every write is locked to the version that was observed, so none acts on
// the word of a stale cache.
func (p *pass) act(ctx context.Context, c *child, o observation, action Action) (client.Object, error) {
	confirm := p.confirmOnce
	if o.live != nil && o.mark.Lifetime == byReference && !metav1.IsControlledBy(o.live, p.owner) {
		// The reference may be missing because an orphan deletion began a moment ago.
		confirm = func() error { return p.confirmOwner(ctx) }
	}
	if err := confirm(); err != nil {
		return nil, err
	}
	switch {
	case action == ActionCreate:
		return p.create(ctx, c, o)
	case action == ActionReplace:
		return nil, p.makeRoom(ctx, c, o)
	case action == ActionMark || o.sealed:
		return p.patchMark(ctx, c, o, action)
	case o.edited != nil:
		return p.patchEdited(ctx, c, o)
	}
	return p.update(ctx, c, o)
}

// finish adds what the engine itself puts on an object whose content it writes.
func (p *pass) finish(c *child, o observation, obj manifest.Object) manifest.Object {
	annotations := obj.Map("metadata", "annotations")
	annotations[HashKey] = o.hash
	if len(c.immutable) > 0 {
		annotations[immutableKey] = c.immutableDigests(o.want.Without(c.ignored))
	}
	p.setMark(obj, o.mark)
	c.fillGenerated(obj, o)
	p.secrets.note(c.id.kind, &unstructured.Unstructured{Object: obj})
	return obj
}

// newBody returns the object to create.
func (p *pass) newBody(c *child, o observation) (manifest.Object, error) {
	body := o.want.Plain()
	if err := c.restoreKept(body, o.record.kept); err != nil {
		return nil, err
	}
	return p.finish(c, o, body), nil
}

func (p *pass) create(ctx context.Context, c *child, o observation) (client.Object, error) {
	body, err := p.newBody(c, o)
	if err != nil {
		return nil, err
	}
	if c.ttl != nil {
		body.Set(ttlPath(), nil)
	}
	// With this version an apply creates a missing object, and conflicts with an
	// existing one, which the cache may have missed and may be a stranger's.
	body.Map("metadata")["resourceVersion"] = "1"
	return p.apply(ctx, c, o, body)
}

func (p *pass) update(ctx context.Context, c *child, o observation) (client.Object, error) {
	current, err := p.claimFields(ctx, c, o)
	if err != nil {
		return nil, err
	}
	owners, err := managed.Read(current, fieldManager(p.name))
	if err != nil {
		return nil, err
	}
	live, err := manifest.Decode(current)
	if err != nil {
		return nil, err
	}
	body := o.want.Plain()
	for _, path := range o.yielded {
		var value any
		if owners.MustCarry(path) {
			value = live.Get(path)
		}
		body.Set(path, value)
	}
	metadata := body.Map("metadata")
	metadata["uid"], metadata["resourceVersion"] = string(current.GetUID()), current.GetResourceVersion()
	return p.apply(ctx, c, o, p.finish(c, o, body))
}

func (p *pass) apply(ctx context.Context, c *child, o observation, body manifest.Object) (client.Object, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	live, err := p.send(ctx, c.cache, c.id, client.RawPatch(types.ApplyPatchType, data), client.ForceOwnership)
	if err == nil {
		// Whatever is still not ours cannot be had, and must not be tried for ever.
		c.memory.cleanHash, c.memory.cleanFields = o.hash, managed.Applied(live, fieldManager(p.name))
	}
	return live, err
}

func (p *pass) send(ctx context.Context, k *cache.Kind, id identity, patch client.Patch, opts ...client.PatchOption) (client.Object, error) {
	live := k.New()
	live.SetNamespace(id.key.Namespace)
	live.SetName(id.key.Name)
	if err := p.client.Patch(ctx, live, patch, opts...); err != nil {
		return nil, err
	}
	p.takeReply(k, id, live)
	return live, nil
}

// claimFields makes ours the fields that the coming apply has to remove, since an
// apply removes no others: those of an earlier author, and the defaulted settings
// of a rolling update, beside which the API server refuses any other strategy.
func (p *pass) claimFields(ctx context.Context, c *child, o observation) (client.Object, error) {
	manager := fieldManager(p.name)
	entries, err := managed.TakeOver(o.live, manager, o.want)
	if err != nil {
		return nil, err
	}
	for _, field := range [...]string{"strategy", "updateStrategy"} {
		strategy := o.want.Get(manifest.Fields("spec", field, "type"))
		if !kinds.MakesPods(c.id.kind) || strategy == nil || strategy == "RollingUpdate" {
			continue
		}
		live, err := manifest.Decode(o.live)
		if err != nil {
			return nil, err
		}
		base := entries
		if base == nil {
			base = o.live.GetManagedFields()
		}
		claimed, err := managed.Claim(base, manager, live, "spec", field, "rollingUpdate")
		if err != nil {
			return nil, err
		}
		if claimed != nil {
			entries = claimed
		}
	}
	if entries == nil {
		return o.live, nil
	}
	claimed := cache.Copy(o.live)
	claimed.SetManagedFields(entries)
	patch, err := lockedPatch(o.live, claimed)
	if err != nil {
		return nil, err
	}
	return p.send(ctx, c.cache, c.id, patch)
}

func (p *pass) patchMark(ctx context.Context, c *child, o observation, action Action) (client.Object, error) {
	marked, err := manifest.Decode(o.live)
	if err != nil {
		return nil, err
	}
	p.setMark(marked, o.mark)
	if action != ActionMark { // all that there is to repair in a sealed object
		c.fillGenerated(marked, o)
		p.secrets.note(c.id.kind, &unstructured.Unstructured{Object: marked})
	}
	if o.releases {
		marked.Set(ttlPath(), c.ttl)
	}
	return p.patch(ctx, c, o.live, marked)
}

func (p *pass) patchEdited(ctx context.Context, c *child, o observation) (client.Object, error) {
	return p.patch(ctx, c, o.live, p.finish(c, o, o.edited))
}

// patch makes live into after. A webhook may undo that within the same request,
// which changes nothing and so starts no loop, but would cost a request in every pass.
func (p *pass) patch(ctx context.Context, c *child, live client.Object, after manifest.Object) (client.Object, error) {
	before, err := manifest.Decode(live)
	if err != nil {
		return nil, err
	}
	unwritten := []manifest.Path{manifest.Fields("apiVersion"), manifest.Fields("kind"), manifest.Fields("status")}
	for _, path := range unwritten {
		before.Set(path, nil)
		delete(after, path[0].Name)
	}
	volatile := []manifest.Path{manifest.Fields("metadata", "resourceVersion"), manifest.Fields("metadata", "managedFields")}
	digest := before.Without(volatile).Hash() + after.Without(volatile).Hash()
	if digest == c.memory.futilePatch {
		return live, errFutile
	}
	patch, err := lockedPatch(&unstructured.Unstructured{Object: before}, &unstructured.Unstructured{Object: after})
	if err != nil {
		return nil, err
	}
	patched, err := p.send(ctx, c.cache, c.id, patch)
	if err == nil && patched.GetResourceVersion() == live.GetResourceVersion() {
		c.memory.futilePatch = digest
	}
	return patched, err
}

// makeRoom deletes a child that is to be replaced, once it is sure that the new one can follow.
func (p *pass) makeRoom(ctx context.Context, c *child, o observation) error {
	live, err := manifest.Decode(o.live)
	if err != nil {
		return err
	}
	if live.Get(whenDeletedPath()) == "Delete" {
		return verdict{failed(reasonImmutable, "%s cannot change in place, and replacing the object would delete its claims: "+
			"first set spec.persistentVolumeClaimRetentionPolicy.whenDeleted to Retain", strings.Join(o.immutable, ", "))}
	}
	if err := p.tryCreate(ctx, c, o); err != nil {
		return err
	}
	return p.delete(ctx, c.cache, o.live, metav1.DeletePropagationForeground)
}

// tryCreate asks, in a dry run, whether the object could be created once the live one is gone.
func (p *pass) tryCreate(ctx context.Context, c *child, o observation) error {
	body, err := p.newBody(c, o)
	if err != nil {
		return err
	}
	// Validation and admission come before the name is found taken. A full quota
	// proves nothing, as the old object still counts against it.
	trial := &unstructured.Unstructured{Object: body}
	err = p.client.Create(ctx, trial, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
	overQuota := apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
	if err != nil && !apierrors.IsAlreadyExists(err) && !overQuota {
		return verdict{p.explain(err)}
	}
	return nil
}

// delete deletes exactly the object that was observed, and learns whether it is gone.
func (p *pass) delete(ctx context.Context, k *cache.Kind, live client.Object, propagation metav1.DeletionPropagation) error {
	if err := p.deleteExactly(ctx, k, live, propagation); err != nil {
		return err
	}
	p.wrote.Store(true)
	return refreshMetadata(ctx, k, client.ObjectKeyFromObject(live))
}

func (e *engine) deleteExactly(ctx context.Context, k *cache.Kind, live client.Object, propagation metav1.DeletionPropagation) error {
	target := k.New()
	target.SetNamespace(live.GetNamespace())
	target.SetName(live.GetName())
	return e.client.Delete(ctx, target, client.PropagationPolicy(propagation),
		client.Preconditions{UID: ptr.To(live.GetUID()), ResourceVersion: ptr.To(live.GetResourceVersion())})
}
