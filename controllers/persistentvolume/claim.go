package persistentvolume

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storage "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

func (b Binder) buildClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, view formation.View) (*formation.Formation, error) {
	switch {
	case hasAnnotation(claim, storage.AnnBindCompleted):
		return keepBound(ctx, claim, view)
	case claim.Spec.VolumeName != "":
		return bindChosen(ctx, claim, view)
	}
	return b.bindAny(ctx, claim, view)
}

// keepBound is for a claim whose binding was completed. It repairs the binding, or marks the claim Lost.
func keepBound(ctx context.Context, claim *corev1.PersistentVolumeClaim, view formation.View) (*formation.Formation, error) {
	if claim.Spec.VolumeName == "" {
		return markLost(claim, "ClaimLost", "the claim no longer names its volume, whose data is lost to it"), nil
	}
	holds := func(volume *corev1.PersistentVolume) bool {
		if volume == nil {
			return false
		}
		return volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID == claim.UID
	}
	volume, err := getOrNil[corev1.PersistentVolume](ctx, view, "", claim.Spec.VolumeName)
	if err == nil && !holds(volume) && claim.Status.Phase != corev1.ClaimLost { // the cache may only be behind
		volume, err = getOrNil[corev1.PersistentVolume](ctx, view.Live(), "", claim.Spec.VolumeName)
	}
	switch {
	case err != nil:
		return nil, err
	case volume == nil:
		return markLost(claim, "ClaimLost", "volume "+claim.Spec.VolumeName+" is gone, and its data with it"), nil
	case !holds(volume):
		return markLost(claim, "ClaimMisbound", "volume "+volume.Name+" belongs to another claim"), nil
	case volume.Spec.ClaimRef == nil && hasAnnotation(volume, attemptKey):
		return formation.New(), nil // the volume wakes the claim once no pod is wiping it
	}
	return bind(claim, volume), nil
}

func markLost(claim *corev1.PersistentVolumeClaim, reason, message string) *formation.Formation {
	f := formation.New(setUnboundPhase(claim, corev1.ClaimLost))
	if claim.Status.Phase == corev1.ClaimLost {
		return f
	}
	return warningEvent(f, reason, message)
}

// bindChosen is for an unbound claim whose user has named its volume.
func bindChosen(ctx context.Context, claim *corev1.PersistentVolumeClaim, view formation.View) (*formation.Formation, error) {
	volume, err := getOrNil[corev1.PersistentVolume](ctx, view, "", claim.Spec.VolumeName)
	if err != nil {
		return nil, err
	}
	pending := formation.New(setUnboundPhase(claim, corev1.ClaimPending))
	if volume == nil {
		return normalEvent(pending, "FailedBinding", "waiting for volume "+claim.Spec.VolumeName+" to exist"), nil
	}
	problem := mismatch(volume, claim)
	switch class := storage.GetPersistentVolumeClass(volume); {
	case volume.Spec.ClaimRef != nil && !storage.IsVolumeBoundToClaim(volume, claim):
		return warningEvent(pending, "FailedBinding", "volume "+volume.Name+" belongs to another claim"), nil
	case volume.Spec.ClaimRef != nil && !hasAnnotation(volume, attemptKey) && problem != "":
		return warningEvent(bind(claim, volume), "VolumeMismatch", "bound to volume "+volume.Name+", as both sides ask, although "+problem), nil
	case volume.Spec.ClaimRef != nil && !hasAnnotation(volume, attemptKey):
		return bind(claim, volume), nil
	case problem == "" && class != storage.GetPersistentVolumeClaimClass(claim):
		problem = fmt.Sprintf("its class is %q, and the claim's is %q", class, storage.GetPersistentVolumeClaimClass(claim))
	}
	problem = cmp.Or(unusable(volume), problem)
	if problem != "" {
		return warningEvent(pending, "VolumeMismatch", "cannot bind to volume "+volume.Name+": "+problem), nil
	}
	return bind(claim, volume), nil
}

// bindAny is for an unbound claim that names no volume. It binds one that fits, or asks for one to be provisioned.
func (b Binder) bindAny(ctx context.Context, claim *corev1.PersistentVolumeClaim, view formation.View) (*formation.Formation, error) {
	if volume, err := reservedVolume(ctx, view, claim); volume != nil || err != nil {
		return bindFound(claim, volume, err)
	}
	search, err := newSearch(view, claim)
	if err != nil {
		return nil, err
	}
	var class *storagev1.StorageClass
	if search.class != "" {
		class, err = getOrNil[storagev1.StorageClass](ctx, view, "", search.class)
		if err != nil {
			return nil, err
		}
	}
	delayed := class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	if !delayed { // otherwise the scheduler chooses
		volume, err := search.reserve()
		if volume != nil || err != nil {
			return bindFound(claim, volume, err)
		}
	}
	if len(search.taken) > 0 {
		return formation.New(), nil // the claim is woken once those volumes are bound, or are free again
	}
	if !storage.PersistentVolumeClaimHasClass(claim) {
		if name, err := defaultClass(ctx, view); name != "" || err != nil {
			return formation.New(formation.Edit(claim, func(c *corev1.PersistentVolumeClaim) { c.Spec.StorageClassName = &name })), err
		}
	}

	pending := formation.New(setUnboundPhase(claim, corev1.ClaimPending))
	switch {
	case delayed && !storage.IsDelayBindingProvisioning(claim):
		return awaitConsumer(ctx, pending, claim, view)
	case search.class == "" || b.DisableProvisioning:
		why, err := search.explainNoMatch(ctx)
		return normalEvent(pending, "FailedBinding", why), err
	case class == nil:
		why, err := search.explainNoMatch(ctx)
		return warningEvent(pending, "ProvisioningFailed", "its StorageClass does not exist, and "+why), err
	case strings.HasPrefix(class.Provisioner, inTreePrefix):
		why, err := search.explainNoMatch(ctx)
		return warningEvent(pending, "ProvisioningFailed", "there is no provisioner "+class.Provisioner+", and "+why), err
	}
	return handOff(claim, class.Provisioner), nil
}

func bindFound(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume, err error) (*formation.Formation, error) {
	if err != nil {
		return nil, err
	}
	return bind(claim, volume), nil
}

// inTreePrefix begins the names of the provisioners that were once part of Kubernetes.
const inTreePrefix = "kubernetes.io/"

// handOff asks a provisioner for a volume. Matching goes on meanwhile, so a static volume can still be bound first.
func handOff(claim *corev1.PersistentVolumeClaim, provisioner string) *formation.Formation {
	f := formation.New(formation.Edit(claim, func(c *corev1.PersistentVolumeClaim) {
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, storage.AnnStorageProvisioner, provisioner)
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, storage.AnnBetaStorageProvisioner, provisioner)
	}), setUnboundPhase(claim, corev1.ClaimPending))
	return normalEvent(f, "ExternalProvisioning", "waiting for the provisioner "+provisioner+" to make a volume")
}

// defaultClass returns the newest of the default classes, and of those the first by name.
func defaultClass(ctx context.Context, view formation.View) (string, error) {
	classes, err := formation.ListShared(ctx, view, &storagev1.StorageClass{})
	classes = slices.DeleteFunc(classes, func(c *storagev1.StorageClass) bool {
		return c.Annotations["storageclass.kubernetes.io/is-default-class"] != "true" && c.Annotations["storageclass.beta.kubernetes.io/is-default-class"] != "true"
	})
	if len(classes) == 0 {
		return "", err
	}
	return slices.MinFunc(classes, func(a, b *storagev1.StorageClass) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	}).Name, err
}

// unscheduledIndex has the pods that wait for a node, by the namespace and name of each of their claims.
const unscheduledIndex = "unscheduled"

func claimsOfUnscheduled(obj client.Object) (keys []string) {
	if pod, _ := obj.(*corev1.Pod); pod.Spec.NodeName == "" {
		for _, name := range claimsInUse(pod) {
			keys = append(keys, pod.Namespace+"/"+name)
		}
	}
	return keys
}

// claimsInUse returns the names of the claims of a pod that has not finished.
func claimsInUse(pod *corev1.Pod) (names []string) {
	if workload.Ended(pod) {
		return nil
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		} else if volume.Ephemeral != nil {
			names = append(names, pod.Name+"-"+volume.Name)
		}
	}
	return names
}

func awaitConsumer(ctx context.Context, f *formation.Formation, claim *corev1.PersistentVolumeClaim, view formation.View) (*formation.Formation, error) {
	pods, err := formation.ListShared(ctx, view, &corev1.Pod{}, client.InNamespace(claim.Namespace), client.MatchingFields{unscheduledIndex: claim.Namespace + "/" + claim.Name})
	if len(pods) == 0 {
		return normalEvent(f, "WaitForFirstConsumer", "waiting for a pod that uses the claim"), err
	}
	first := slices.MinFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return normalEvent(f, "WaitForPodScheduled", "waiting for pod "+first.Name+" to be scheduled"), err
}
