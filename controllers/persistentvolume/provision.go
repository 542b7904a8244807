package persistentvolume

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storage "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
)

// begunFinalizer keeps a claim from the start of the work until its volume exists.
const begunFinalizer = "formation/provisioning"

// patience is for how long a deleted claim waits for that.
const patience = 10 * time.Minute

func (p Provisioner) buildClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, view formation.View) (*formation.Formation, error) {
	begun := controllerutil.ContainsFinalizer(claim, begunFinalizer)
	if claim.Annotations[storage.AnnStorageProvisioner] != p.Provisioner && claim.Annotations[storage.AnnBetaStorageProvisioner] != p.Provisioner ||
		!begun && (claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil) {
		return formation.New(), nil
	}
	end := func(otherNode bool) *formation.Formation {
		return formation.New(formation.Edit(claim, func(c *corev1.PersistentVolumeClaim) {
			controllerutil.RemoveFinalizer(c, begunFinalizer)
			if delete(c.Annotations, attemptKey); otherNode {
				delete(c.Annotations, storage.AnnSelectedNode)
			}
		}))
	}
	// The volume leaves the formation once it exists. If it stayed, it would be made again, empty, when it is lost.
	request := Request{Claim: claim, Node: claim.Annotations[storage.AnnSelectedNode], VolumeName: "pvc-" + string(claim.UID)}
	volume, err := find[corev1.PersistentVolume](ctx, view, "", request.VolumeName)
	if err == nil {
		request.Class, err = find[storagev1.StorageClass](ctx, view, "", storage.GetPersistentVolumeClaimClass(claim))
	}
	switch {
	case err != nil:
		return nil, err
	case volume != nil || claim.Spec.VolumeName == request.VolumeName:
		return note(end(false), "ProvisioningSucceeded", "made volume "+request.VolumeName), nil
	case claim.DeletionTimestamp != nil && view.Reached(claim.DeletionTimestamp.Add(patience)):
		return warn(end(false), "ProvisioningCleanupFailed", "the claim is let go before its volume was made, so some storage may be left"), nil
	case p.cannot(request) != "":
		return warn(end(false), "ProvisioningFailed", p.cannot(request)), nil
	case request.Node == "" && ptr.Deref(request.Class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer:
		return end(false), nil
	}

	made, err := p.Provision(ctx, request, view)
	switch refusal, refused := asRefusal(err); {
	case refused:
		return warn(end(refusal.OtherNode), "ProvisioningFailed", refusal.Message), nil
	case err != nil:
		return nil, err
	case !begun:
		return formation.New(formation.Edit(claim, func(c *corev1.PersistentVolumeClaim) { controllerutil.AddFinalizer(c, begunFinalizer) })), nil
	}
	return made.before("ProvisioningFailed", resources.New(p.volume(request, made)).
		WithPolicy(formation.Policy{OnChange: formation.CreateOnly, OnRemoval: formation.Retain}).
		WithHealth(func(*corev1.PersistentVolume) formation.Health { return formation.Ready() })), nil
}

// cannot names what a plug-in is not even asked about, or is empty.
func (p Provisioner) cannot(request Request) string {
	switch spec := request.Claim.Spec; {
	case request.Class == nil || request.Class.Provisioner != p.Provisioner:
		return "its StorageClass is gone, or names another provisioner"
	case spec.Selector != nil:
		return "spec.selector: a new volume has no labels to select"
	case (spec.DataSource != nil || spec.DataSourceRef != nil) && !p.Populates:
		return "spec.dataSource: this provisioner makes only empty volumes"
	}
	return ""
}

// before returns a formation of the work, and then of what it is for.
func (w Work) before(reason string, goal formation.Resource) *formation.Formation {
	f := formation.New().Group("storage", w.Resources...)
	if w.Trouble != "" {
		warn(f, reason, w.Trouble)
	}
	if w.More {
		return f
	}
	return f.Group("volume", goal)
}

func (p Provisioner) volume(request Request, made Provisioned) *corev1.PersistentVolume {
	claim := request.Claim
	if requested := claim.Spec.Resources.Requests.Storage(); made.Capacity.Cmp(*requested) < 0 {
		made.Capacity = *requested
	}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: request.VolumeName, Annotations: map[string]string{storage.AnnDynamicallyProvisioned: p.Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        made.Source,
			NodeAffinity:                  made.NodeAffinity,
			ClaimRef:                      referenceTo(claim),
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: made.Capacity},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			VolumeAttributesClassName:     claim.Spec.VolumeAttributesClassName,
			StorageClassName:              request.Class.Name,
			MountOptions:                  request.Class.MountOptions,
			PersistentVolumeReclaimPolicy: ptr.Deref(request.Class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
		},
	}
	protect(volume)
	return volume
}
