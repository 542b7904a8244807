package formation

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
)

// droppedVersions returns the versions that some owner's managedFields name, and that are not served.
// The API server is asked once about each.
func (e *engine) droppedVersions() (dropped []string) {
	owners := e.watches.Caches.Owners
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
func (p *pass) mendManagedFields(ctx context.Context) error {
	dropped := p.server.droppedVersions()
	if len(dropped) == p.memory.versionsMended || p.paused || object.IsDeleting(p.env.Owner.Object) {
		return nil
	}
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
	if changed {
		// The patch replaces the whole list, and is locked to the cache's version.
		if object.Version(p.env.OwnerCheck.Latest()) != live.GetResourceVersion() {
			return p.env.OwnerCheck.Abandon()
		}
		if err := p.editOwner(ctx, func(owner client.Object) { owner.SetManagedFields(entries) }); err != nil {
			return err
		}
	}
	p.memory.versionsMended = len(dropped)
	return nil
}
