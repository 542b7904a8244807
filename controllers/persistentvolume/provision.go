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

// provisioningFinalizer keeps a claim from the start of the provisioning until its volume exists.
const provisioningFinalizer = "formation/provisioning"

// provisioningTimeout is how long that finalizer keeps a claim that has been deleted.
const provisioningTimeout = 10 * time.Minute

func (p Provisioner) buildClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, view formation.View) (*formation.Formation, error) {
	begun := controllerutil.ContainsFinalizer(claim, provisioningFinalizer)
	handedToUs := claim.Annotations[storage.AnnStorageProvisioner] == p.Provisioner || claim.Annotations[storage.AnnBetaStorageProvisioner] == p.Provisioner
	needsVolume := claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil
	// Work that has begun is finished in any case: without a volume, nothing would delete its storage.
	hasWork := begun || needsVolume
	if !handedToUs || !hasWork {
		return formation.New(), nil
	}
	end := func(otherNode bool) *formation.Formation {
		return formation.New(formation.Edit(claim, func(c *corev1.PersistentVolumeClaim) {
			controllerutil.RemoveFinalizer(c, provisioningFinalizer)
			delete(c.Annotations, attemptKey)
			if otherNode {
				delete(c.Annotations, storage.AnnSelectedNode)
			}
		}))
	}
	// The volume leaves the formation once it exists. If it stayed, it would be made again, empty, when it is lost.
	request := Request{Claim: claim, Node: claim.Annotations[storage.AnnSelectedNode], VolumeName: "pvc-" + string(claim.UID)}
	volume, err := getOrNil[corev1.PersistentVolume](ctx, view, "", request.VolumeName)
	if err == nil {
		request.Class, err = getOrNil[storagev1.StorageClass](ctx, view, "", storage.GetPersistentVolumeClaimClass(claim))
	}
	switch {
	case err != nil:
		return nil, err
	case volume != nil || claim.Spec.VolumeName == request.VolumeName:
		return normalEvent(end(false), "ProvisioningSucceeded", "made volume "+request.VolumeName), nil
	case claim.DeletionTimestamp != nil && view.Reached(claim.DeletionTimestamp.Add(provisioningTimeout)):
		return warningEvent(end(false), "ProvisioningCleanupFailed", "the claim is let go before its volume was made, so some storage may be left"), nil
	case p.whyRefused(request) != "":
		return warningEvent(end(false), "ProvisioningFailed", p.whyRefused(request)), nil
	case request.Node == "" && ptr.Deref(request.Class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer:
		return end(false), nil
	}

	made, err := p.Provision(ctx, request, view)
	switch refusal, refused := asRefusal(err); {
	case refused:
		return warningEvent(end(refusal.OtherNode), "ProvisioningFailed", refusal.Message), nil
	case err != nil:
		return nil, err
	case !begun:
		return formation.New(formation.Edit(claim, func(c *corev1.PersistentVolumeClaim) { controllerutil.AddFinalizer(c, provisioningFinalizer) })), nil
	}
	return made.followedBy("ProvisioningFailed", resources.New(p.volume(request, made)).
		WithPolicy(formation.Policy{OnChange: formation.CreateOnly, OnRemoval: formation.Retain}).
		WithHealth(func(*corev1.PersistentVolume) formation.Health { return formation.Ready() })), nil
}

// whyRefused says why a request is refused before Provision is called, or returns "".
func (p Provisioner) whyRefused(request Request) string {
	spec := request.Claim.Spec
	hasDataSource := spec.DataSource != nil || spec.DataSourceRef != nil
	switch {
	case request.Class == nil || request.Class.Provisioner != p.Provisioner:
		return "its StorageClass is gone, or names another provisioner"
	case spec.Selector != nil:
		return "spec.selector: a new volume has no labels to select"
	case hasDataSource && !p.Populates:
		return "spec.dataSource: this provisioner makes only empty volumes"
	}
	return ""
}

// followedBy returns a formation of the work, with the goal in a later group once the work is all
// there. The work's trouble becomes a warning of that reason.
func (w Work) followedBy(reason string, goal formation.Resource) *formation.Formation {
	f := formation.New().Group("storage", w.Resources...)
	if w.Trouble != "" {
		warningEvent(f, reason, w.Trouble)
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
	syncProtection(volume)
	return volume
}
