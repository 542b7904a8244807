package persistentvolume

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storage "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/formation"
)

// protect keeps a volume whose storage is to be deleted from going before that.
func protect(volume *corev1.PersistentVolume) {
	if volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		unprotect(volume)
	} else if volume.DeletionTimestamp == nil {
		controllerutil.AddFinalizer(volume, storage.PVDeletionProtectionFinalizer)
	}
}

func unprotect(volume *corev1.PersistentVolume) {
	controllerutil.RemoveFinalizer(volume, storage.PVDeletionProtectionFinalizer)
}

// dueForDeletion reports whether the volume's storage is to go, if no claim has it after all.
func dueForDeletion(volume *corev1.PersistentVolume) bool {
	return volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete &&
		controllerutil.ContainsFinalizer(volume, storage.PVDeletionProtectionFinalizer) &&
		(reclaimable(volume) && standingOf(volume, nil) != free || volume.DeletionTimestamp != nil && volume.Status.Phase != corev1.VolumeBound)
}

func (p Provisioner) buildVolume(ctx context.Context, volume *corev1.PersistentVolume, view formation.View) (*formation.Formation, error) {
	if volume.Annotations[storage.AnnDynamicallyProvisioned] != p.Provisioner {
		return formation.New(), nil
	}
	if !dueForDeletion(volume) {
		return formation.New(formation.Edit(volume, protect)), nil
	}
	live, err := confirmed(ctx, view, volume)
	if err != nil {
		return nil, err
	}
	if volume = live.volume; volume == nil || !dueForDeletion(volume) || !live.released() && live.standing() != free {
		return formation.New(), nil
	}
	if live.standing() == free {
		if named, err := namedByAClaim(ctx, view, volume); named || err != nil {
			return formation.New(), err
		}
	}

	work, err := p.Delete(ctx, volume, view)
	switch refusal, refused := asRefusal(err); {
	case refused && refusal.then != nil:
		return fail(volume, "VolumeFailedDelete", refusal.Message).Group("give up", refusal.then), nil
	case refused:
		return fail(volume, "VolumeFailedDelete", refusal.Message), nil
	case err != nil:
		return nil, err
	case volume.DeletionTimestamp == nil:
		// No binder gives out a volume that is being deleted. Its finalizer keeps it until its storage is gone.
		return formation.New(formation.Discard(volume)), nil
	}
	return work.before("VolumeFailedDelete", formation.Edit(volume, unprotect)), nil
}

// namedByAClaim is for a volume whose claimRef someone has cleared, which frees it from no claim.
func namedByAClaim(ctx context.Context, view formation.View, volume *corev1.PersistentVolume) (bool, error) {
	var claims corev1.PersistentVolumeClaimList
	err := view.Live().List(ctx, &claims)
	return slices.ContainsFunc(claims.Items, func(c corev1.PersistentVolumeClaim) bool { return c.Spec.VolumeName == volume.Name }), err
}
