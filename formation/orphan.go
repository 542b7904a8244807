package formation

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/status"
)

// needsSignCheck reports whether to see to the ownership.OrphanSign of an owner that already has
// its finalizers. The cache does not show the sign, so a look costs a read, and a missing sign a
// write. An owner from a backup has none, and gets one with its first status. One from an earlier
// release gets it only if a child depends on that.
func (p *pass) needsSignCheck() bool {
	if p.memory.signChecked.Load() {
		return false
	}
	holder, ok := p.env.Owner.Object.(status.FormationStatusInterface)
	if ok && !p.req.partial && holder.GetStatus().ObservedGeneration == 0 {
		return true
	}
	return !p.def.buildsWhileDeleting && p.children.NeedFinalizer()
}

// withOrphanSign returns the managedFields that give the owner its sign, or nil if it has it.
func (p *pass) withOrphanSign(ctx context.Context) ([]metav1.ManagedFieldsEntry, error) {
	live, err := p.server.ownerMetadata(ctx, p.env.OwnerCheck)
	if err != nil || ownership.OrphanSignIn(live.GetManagedFields()) == ownership.NotOrphaned {
		return nil, err
	}
	// The patch replaces the whole list, and is locked to the cache's version.
	if object.Version(p.env.OwnerCheck.Latest()) != live.GetResourceVersion() {
		return nil, p.env.OwnerCheck.Abandon()
	}
	return p.env.Owner.WithOrphanSign(live.GetManagedFields()), nil
}

// wasOrphaned reports whether a deleted owner was deleted without its children.
func (p *pass) wasOrphaned(ctx context.Context) (bool, error) {
	owner, m := p.env.Owner, p.memory
	if write.IsOrphaning(owner.Object) || m.orphaned.Load() || owner.GetAnnotations()[ownership.OrphanKey] == "true" {
		return true, nil
	}
	if m.sign == nil && owner.HoldsFinalizer() { // from now on the watch shows an orphan deletion
		sign, err := p.readOrphanSign(ctx)
		if err != nil {
			return false, err
		}
		m.sign = &sign
	}
	if m.sign != nil && *m.sign != ownership.NoSign {
		return *m.sign == ownership.Orphaned, nil
	}
	return p.looksOrphaned(), nil
}

func (p *pass) readOrphanSign(ctx context.Context) (ownership.OrphanSign, error) {
	live, err := p.server.ownerMetadata(ctx, p.env.OwnerCheck)
	if err != nil {
		return ownership.NoSign, err
	}
	entries, version := live.GetManagedFields(), p.env.Owner.GVK.GroupVersion().String()
	sign := ownership.OrphanSignIn(entries)
	hasOtherVersion := slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.APIVersion != version })
	if sign != ownership.NotOrphaned || !hasOtherVersion {
		return sign, nil
	}
	// An untouched sign proves nothing if the API server has given up on the owner's managedFields.
	if tracks, err := p.server.tracksFields(ctx, live); !tracks {
		return ownership.NoSign, err
	}
	return sign, nil
}

// looksOrphaned is for an owner that has no sign. An orphan deletion leaves no reference to the
// owner. If nothing could have had one, the children that only the engine would delete stay.
func (p *pass) looksOrphaned() bool {
	if p.memory.cascades || p.isReferenced() || slices.Contains(p.env.Owner.GetFinalizers(), metav1.FinalizerDeleteDependents) {
		p.memory.cascades = true // the teardown is about to delete the evidence
		return false
	}
	children, _ := p.children.Inventory(child.All)
	if slices.ContainsFunc(children, func(c child.Existing) bool {
		return c.Mark.Lifetime == ownership.ByReference && !ownership.IsFrozen(c.Live) // a frozen child's reference is not repaired
	}) {
		return true
	}
	inDoubt := slices.IndexFunc(children, func(c child.Existing) bool {
		return c.Mark.Lifetime == ownership.ByFinalizer && c.Mark.Origin != ownership.FromFinalize
	})
	deletionHasBegun := slices.ContainsFunc(children, func(c child.Existing) bool { return object.IsDeleting(c.Live) })
	if inDoubt < 0 || deletionHasBegun || p.def.buildsWhileDeleting {
		return false
	}
	note := "Nothing shows whether the owner was deleted with --cascade=orphan, so its children stay, such as " + children[inDoubt].ID.String()
	if !p.paused && p.env.EventLimits.Allow("ChildrenKept", p.env.Wake.Now()) {
		p.env.Log.Info(note)
		p.env.Emit(member.Event{Type: corev1.EventTypeWarning, Reason: "ChildrenKept", Message: note})
	}
	return true
}

// isReferenced reports whether a child or a member of a Set has the owner's reference.
func (p *pass) isReferenced() bool {
	owner := p.env.Owner
	controlled := func(obj client.Object) bool { return metav1.IsControlledBy(obj, owner.Object) }
	return slices.ContainsFunc(p.def.catalog.Kinds, func(k *catalog.Kind) bool {
		return k.Is(catalog.Owned) &&
			slices.ContainsFunc(p.env.Caches.Kinds[k.GVK.GroupKind()].Objects(catalog.OwnerIndex, owner.ID.Key.String()), controlled)
	})
}
