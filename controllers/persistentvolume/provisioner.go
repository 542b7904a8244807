package persistentvolume

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storage "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

// A Provisioner turns the claims that a binder hands it into volumes, and deletes their
// storage again. It only says which resources do that. It is handed claims by the built-in
// binder and by [Binder] alike.
type Provisioner struct {
	// Name names its controllers: this one for volumes, and with "-claims" the one for claims.
	Name string
	// Provisioner is what a StorageClass calls it, such as "example.com/disks".
	Provisioner string
	// Owns, Reads and Edits declare the kinds that its functions use, as in a Definition.
	Owns, Reads []client.Object
	Edits       []formation.EditKind

	// Provision is pure, as a Build is. It is called until the volume exists.
	Provision func(ctx context.Context, request Request, view formation.View) (Provisioned, error)
	// Delete is pure too. It is called for a volume that a live read has shown to be released,
	// and whose policy is Delete, until its work is done.
	Delete func(ctx context.Context, volume *corev1.PersistentVolume, view formation.View) (Work, error)
}

// A Request is a claim that needs a volume.
type Request struct {
	Claim *corev1.PersistentVolumeClaim
	Class *storagev1.StorageClass
	// Node is the one that the scheduler has chosen, or empty if the class binds at once.
	Node string
	// VolumeName is what the volume will be called. No other volume ever has that name.
	VolumeName string
}

// Work is what has to happen before a volume is created, or deleted.
type Work struct {
	// Resources form one group. They are pruned once the work is over, unless they are retained.
	Resources []formation.Resource
	// More says that they are not all of it. The work is done when this is false and they are ready.
	More bool
	// Trouble, if set, becomes a warning event.
	Trouble string
}

// Provisioned is a volume's storage. The rest of the volume comes from the claim and its class.
type Provisioned struct {
	Work
	Source       corev1.PersistentVolumeSource
	NodeAffinity *corev1.VolumeNodeAffinity
}

// A Refusal is an error that says why a plug-in cannot do something, and that trying again
// will not help. Its resources are pruned. A volume that cannot be deleted becomes Failed.
type Refusal struct {
	Message string
	// OtherNode asks the scheduler to choose again.
	OtherNode bool
	// Then, if set, is made after the refusal has been recorded.
	Then formation.Resource
}

func (r Refusal) Error() string { return r.Message }

// Claims returns the controller that provisions.
func (p Provisioner) Claims() formation.Definition[*corev1.PersistentVolumeClaim] {
	d := formation.Definition[*corev1.PersistentVolumeClaim]{
		Name:        p.Name + "-claims",
		EventSource: p.Provisioner,
		Owns:        append(slices.Clip(p.Owns), &corev1.PersistentVolume{}),
		Reads:       withKind(p.Reads, &storagev1.StorageClass{}),
		Edits:       append(slices.Clip(p.Edits), formation.EditKind{Kind: &corev1.PersistentVolumeClaim{}}),
		Cached:      []client.Object{&storagev1.StorageClass{}},
	}
	if p.complete() {
		d.Build = p.buildClaim
	}
	return d
}

// Volumes returns the controller that deletes.
func (p Provisioner) Volumes() formation.Definition[*corev1.PersistentVolume] {
	d := formation.Definition[*corev1.PersistentVolume]{
		Name:        p.Name,
		EventSource: p.Provisioner,
		Owns:        p.Owns,
		Reads:       withKind(p.Reads, &corev1.PersistentVolumeClaim{}),
		Edits:       append(slices.Clip(p.Edits), formation.EditKind{Kind: &corev1.PersistentVolume{}, Status: true, Delete: true}),

		BuildWhileDeleting: true, // deleting the volume first must still free its storage
	}
	if p.complete() {
		d.Build = p.buildVolume
	}
	return d
}

// complete is false for one that set-up must refuse, which it does for want of a Build.
func (p Provisioner) complete() bool {
	return p.Provisioner != "" && p.Provision != nil && p.Delete != nil
}

func withKind[T client.Object](kinds []client.Object, kind T) []client.Object {
	if slices.ContainsFunc(kinds, func(other client.Object) bool { _, same := other.(T); return same }) {
		return kinds
	}
	return append(slices.Clip(kinds), kind)
}

func (p Provisioner) buildClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, view formation.View) (*formation.Formation, error) {
	if claim.Annotations[storage.AnnStorageProvisioner] != p.Provisioner && claim.Annotations[storage.AnnBetaStorageProvisioner] != p.Provisioner {
		return formation.New(), nil
	}
	// The volume leaves the formation once it exists. If it stayed, it would be made again, empty, when it is lost.
	over := formation.New(setAttempt(claim, ""))
	if claim.Spec.VolumeName != "" {
		return over, nil
	}
	request := Request{Claim: claim, Node: claim.Annotations[storage.AnnSelectedNode], VolumeName: "pvc-" + string(claim.UID)}
	if volume, err := find[corev1.PersistentVolume](ctx, view, "", request.VolumeName); volume != nil || err != nil {
		return note(formation.New(), "ProvisioningSucceeded", "made volume "+request.VolumeName), err
	}
	var err error
	if request.Class, err = find[storagev1.StorageClass](ctx, view, "", storage.GetPersistentVolumeClaimClass(claim)); err != nil {
		return nil, err
	}
	switch {
	case request.Class == nil || request.Class.Provisioner != p.Provisioner:
		return warn(over, "ProvisioningFailed", "its StorageClass is gone, or names another provisioner"), nil
	case request.Node == "" && ptr.Deref(request.Class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer:
		return over, nil
	}

	made, err := p.Provision(ctx, request, view)
	var refusal Refusal
	switch {
	case errors.As(err, &refusal):
		f := formation.New()
		if refusal.OtherNode {
			f = formation.New(formation.Edit(claim, func(c *corev1.PersistentVolumeClaim) { delete(c.Annotations, storage.AnnSelectedNode) }))
		}
		return refusal.follow(warn(f, "ProvisioningFailed", refusal.Message)), nil
	case err != nil:
		return nil, err
	}
	return made.before("ProvisioningFailed", resources.New(p.volume(request, made)).
		WithPolicy(formation.Policy{OnChange: formation.CreateOnly, OnRemoval: formation.Retain}).
		WithHealth(func(*corev1.PersistentVolume) formation.Health { return formation.Health{State: status.Ready} })), nil
}

func (r Refusal) follow(f *formation.Formation) *formation.Formation {
	if r.Then == nil {
		return f
	}
	return f.Group("then", r.Then)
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
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: request.VolumeName, Annotations: map[string]string{storage.AnnDynamicallyProvisioned: p.Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        made.Source,
			NodeAffinity:                  made.NodeAffinity,
			ClaimRef:                      referenceTo(claim),
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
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

	work, err := p.Delete(ctx, volume, view)
	var refusal Refusal
	switch {
	case errors.As(err, &refusal):
		return refusal.follow(fail(volume, "VolumeFailedDelete", refusal.Message)), nil
	case err != nil:
		return nil, err
	case volume.DeletionTimestamp == nil: // first, since a volume that only lost its finalizer would get it back
		return work.before("VolumeFailedDelete", formation.Discard(volume)), nil
	}
	return work.before("VolumeFailedDelete", formation.Edit(volume, unprotect)), nil
}
