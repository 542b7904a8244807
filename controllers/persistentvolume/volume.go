package persistentvolume

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storage "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/formation"
)

// standing is how a volume relates to the claim that it names.
type standing int

const (
	free       standing = iota // it names none, or one that it is only reserved for
	binding                    // the claim names no volume yet
	held                       // the two name each other
	abandoned                  // the claim is gone
	passedOver                 // the claim names another volume
)

func standingOf(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) standing {
	switch ref := volume.Spec.ClaimRef; {
	case ref == nil || ref.UID == "":
		return free
	case claim == nil || claim.UID != ref.UID:
		return abandoned
	case claim.Spec.VolumeName == "":
		return binding
	case claim.Spec.VolumeName == volume.Name:
		return held
	}
	return passedOver
}

// pair is a volume and the claim of the name that it has, which may be nil.
type pair struct {
	volume *corev1.PersistentVolume
	claim  *corev1.PersistentVolumeClaim
}

func (p pair) standing() standing { return standingOf(p.volume, p.claim) }

// released reports whether the volume's data belongs to no claim that exists.
func (p pair) released() bool {
	return p.standing() == abandoned || p.standing() == passedOver && provisionedToBeDeleted(p.volume)
}

func provisionedToBeDeleted(volume *corev1.PersistentVolume) bool {
	return annotated(volume, storage.AnnDynamicallyProvisioned) && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

func pairOf(ctx context.Context, from client.Reader, volume *corev1.PersistentVolume) (p pair, err error) {
	p.volume = volume
	if ref := volume.Spec.ClaimRef; ref != nil && ref.UID != "" && ref.Namespace != "" && ref.Name != "" {
		p.claim, err = find[corev1.PersistentVolumeClaim](ctx, from, ref.Namespace, ref.Name)
	}
	return p, err
}

// confirmed reads both sides from the API server. Its volume is nil if that one is gone.
func confirmed(ctx context.Context, view formation.View, cached *corev1.PersistentVolume) (pair, error) {
	volume, err := find[corev1.PersistentVolume](ctx, view.Live(), "", cached.Name)
	if volume == nil || volume.UID != "" && volume.UID != cached.UID {
		return pair{}, err
	}
	return pairOf(ctx, view.Live(), volume)
}

func (b Binder) buildVolume(ctx context.Context, volume *corev1.PersistentVolume, view formation.View) (*formation.Formation, error) {
	if edit := inTreeFinalizers(volume); edit != nil {
		return formation.New(edit), nil
	}
	p, err := pairOf(ctx, view, volume)
	// A claim that the cache lacks may only be new. The edits that follow are locked to the volume's version.
	if err == nil && p.standing() == abandoned && !reclaimable(volume) {
		p, err = pairOf(ctx, view.Live(), volume)
	}
	if err != nil {
		return nil, err
	}
	if annotated(volume, attemptKey) && (!p.released() || volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRecycle) && !beingRemoved(volume) {
		return b.callOffScrub(ctx, volume, view)
	}

	switch standing := p.standing(); {
	case standing == free:
		return formation.New(setPhase(volume, corev1.VolumeAvailable, "")), nil
	case neverBound(p):
		return unbind(formation.New(), volume), nil
	case standing == binding && storage.CheckVolumeModeMismatches(&p.claim.Spec, &volume.Spec):
		return warn(formation.New(), "VolumeMismatch", fmt.Sprintf("cannot bind to claim %s/%s, whose volumeMode is another", p.claim.Namespace, p.claim.Name)), nil
	case standing == held && p.claim.DeletionTimestamp != nil:
		return formation.New(setPhase(volume, corev1.VolumeBound, "")), nil
	case standing == binding || standing == held:
		return formation.New(), nil // the claim's formation makes these writes, and two would race
	case !p.released():
		return unbind(formation.New(), volume), nil
	case !reclaimable(volume):
		return formation.New(setPhase(volume, corev1.VolumeReleased, "")), nil
	}
	return b.reclaim(ctx, volume, view)
}

// beingRemoved reports whether a volume's attempts are its provisioner's.
func beingRemoved(volume *corev1.PersistentVolume) bool {
	return provisionedToBeDeleted(volume) && volume.DeletionTimestamp != nil
}

func reclaimable(volume *corev1.PersistentVolume) bool {
	return volume.Status.Phase == corev1.VolumeReleased || volume.Status.Phase == corev1.VolumeFailed
}

// neverBound reports whether a claim went after a free volume was chosen for it, and before
// the binding went any further. It has never had the volume, so there is nothing to reclaim.
func neverBound(p pair) bool {
	return p.standing() == abandoned && p.volume.Status.Phase == corev1.VolumeAvailable &&
		annotated(p.volume, storage.AnnBoundByController) && !annotated(p.volume, storage.AnnDynamicallyProvisioned)
}

func (b Binder) reclaim(ctx context.Context, volume *corev1.PersistentVolume, view formation.View) (*formation.Formation, error) {
	provisioner := volume.Annotations[storage.AnnDynamicallyProvisioned]
	switch policy := volume.Spec.PersistentVolumeReclaimPolicy; {
	case annotated(volume, storage.AnnMigratedTo), policy == corev1.PersistentVolumeReclaimRetain, policy == "":
		return formation.New(), nil
	case policy == corev1.PersistentVolumeReclaimRecycle:
		return b.recycle(ctx, volume, view)
	case policy != corev1.PersistentVolumeReclaimDelete:
		return fail(volume, "VolumeUnknownReclaimPolicy", fmt.Sprintf("spec.persistentVolumeReclaimPolicy: %q is unknown", policy)), nil
	case provisioner != "" && !strings.HasPrefix(provisioner, inTree), provisioner == "" && volume.Spec.CSI != nil:
		return formation.New(), nil // its provisioner deletes it
	}
	return fail(volume, "VolumeFailedDelete", "no provisioner can delete its storage: do so by hand, set the reclaim policy to Retain, and delete the volume"), nil
}

func fail(volume *corev1.PersistentVolume, reason, message string) *formation.Formation {
	f := formation.New(setPhase(volume, corev1.VolumeFailed, message))
	if volume.Status.Phase == corev1.VolumeFailed && volume.Status.Message == message {
		return f
	}
	return warn(f, reason, message)
}

// inTreeFinalizers returns the edit that puts right the finalizers of a volume that Kubernetes
// itself provisioned, or nil. Ours keeps such a volume until its storage is dealt with.
func inTreeFinalizers(volume *corev1.PersistentVolume) formation.Resource {
	plugin, ok := strings.CutPrefix(volume.Annotations[storage.AnnDynamicallyProvisioned], inTree)
	if !ok {
		return nil
	}
	migrated := annotated(volume, storage.AnnMigratedTo) ||
		slices.Contains([]string{"aws-ebs", "gce-pd", "azure-disk", "azure-file", "cinder", "vsphere-volume", "portworx-volume"}, plugin)
	change := func(v *corev1.PersistentVolume) (changed bool) {
		if migrated || v.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
			changed = controllerutil.RemoveFinalizer(v, storage.PVDeletionInTreeProtectionFinalizer)
		} else if v.DeletionTimestamp == nil {
			changed = controllerutil.AddFinalizer(v, storage.PVDeletionInTreeProtectionFinalizer)
		}
		return !migrated && controllerutil.RemoveFinalizer(v, storage.PVDeletionProtectionFinalizer) || changed
	}
	if !change(volume.DeepCopy()) {
		return nil
	}
	return formation.Edit(volume, func(v *corev1.PersistentVolume) { change(v) })
}
