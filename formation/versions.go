package formation

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/internal/kinds"
)

// droppedVersions returns the versions that some owner's managedFields name, and that are not served.
// The API server is asked once about each.
func (e *engine) droppedVersions() (dropped []string) {
	owners := e.watches.Caches.Owners
	if kinds.BuiltIn(owners.GVK.Group) { // the API server drops such entries itself
		return nil
	}
	for _, apiVersion := range owners.OtherVersions() {
		isDropped, known := e.dropped.Load(apiVersion)
		if !known {
			_, err := e.mapper.RESTMapping(owners.GVK.GroupKind(), schema.FromAPIVersionAndKind(apiVersion, "").Version)
			if isDropped = meta.IsNoMatchError(err); err == nil || isDropped == true {
				e.dropped.Store(apiVersion, isDropped)
			}
		}
		if isDropped == true {
			dropped = append(dropped, apiVersion)
		}
	}
	return dropped
}

// mendManagedFields moves the owner's entries from a version that has been dropped to the Definition's. Until
// then, every server-side apply of the owner fails. It cannot be done while the version is served: a
// manager that still used it would lose its hold on the fields that have been renamed.
func (p *pass) mendManagedFields(ctx context.Context) {
	dropped := p.server.droppedVersions()
	mayPatch := p.def.editsOwners() || p.def.catalog.Uses(catalog.Prunable)
	if len(dropped) == p.memory.versionsMended || !mayPatch || p.paused || object.IsDeleting(p.env.Owner.Object) {
		return
	}
	if p.succeeded("Mending the owner's managedFields", p.moveEntriesFrom(ctx, dropped)) {
		p.memory.versionsMended = len(dropped)
	}
}

func (p *pass) moveEntriesFrom(ctx context.Context, dropped []string) error {
	live, err := p.server.ownerMetadata(ctx, p.env.OwnerCheck)
	if err != nil {
		return err
	}
	entries, changed := live.GetManagedFields(), false
	for i := range entries {
		if slices.Contains(dropped, entries[i].APIVersion) {
			entries[i].APIVersion, changed = p.env.Owner.GVK.GroupVersion().String(), true
		}
	}
	if !changed {
		return nil
	}
	// The patch replaces the whole list, and is locked to the cache's version.
	if object.Version(p.env.OwnerCheck.Latest()) != live.GetResourceVersion() {
		return p.env.OwnerCheck.Abandon()
	}
	return p.editOwner(ctx, func(owner client.Object) { owner.SetManagedFields(entries) })
}

// mendReferences is for the children and members that a pass has no other reason to write, as when the owner is
// stalled. Once the version in their reference is dropped, the garbage collector would never delete them.
func (p *pass) mendReferences(ctx context.Context) {
	owner := p.env.Owner
	if p.memory.referencesMended || p.paused || p.req.partial || kinds.BuiltIn(owner.GVK.Group) {
		return
	}
	var errs []error
	for _, declared := range p.def.catalog.Kinds {
		if !declared.Is(catalog.Own | catalog.Member) {
			continue
		}
		k := p.env.Caches.Kinds[declared.GVK.GroupKind()]
		for _, obj := range k.Objects(catalog.OwnerIndex, owner.ID.Key.String()) {
			if !owner.HasOutdatedReference(obj) || ownership.IsFrozen(obj) || cache.DecodeErr(obj) != nil {
				continue
			}
			mended := cache.Copy(obj)
			references := mended.GetOwnerReferences()
			references[slices.IndexFunc(references, func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })].APIVersion = owner.GVK.GroupVersion().String()
			mended.SetOwnerReferences(references)
			patch, err := write.NewPatch(k, obj, mended, write.Merge)
			if err == nil {
				_, err = p.env.Write.Patch(ctx, patch)
			}
			errs = append(errs, client.IgnoreNotFound(err))
		}
	}
	p.memory.referencesMended = p.succeeded("Mending the references to the owner", errors.Join(errs...))
}

// succeeded has a repair that nothing waits for tried again, without stalling the owner.
func (p *pass) succeeded(repair string, err error) bool {
	if err != nil && !p.env.OwnerCheck.Abandoned() {
		p.env.Log.Info(repair+" has failed", "cause", p.env.Explain.Text(err.Error()))
		p.env.Wake.RetryIn(p.memory.mendFailures.Next())
	}
	return err == nil
}
