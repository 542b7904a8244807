package persistentvolume

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	storage "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

const (
	// reservedIndex has the volumes with a claimRef, by the claim's namespace and name.
	reservedIndex = "reserved"
	// freeIndex has the volumes that any claim may take, by class and access modes. The volumes
	// of each key are sorted by size.
	freeIndex = "free"
)

func reservedFor(obj client.Object) []string {
	if volume, _ := obj.(*corev1.PersistentVolume); volume.Spec.ClaimRef != nil {
		return []string{volume.Spec.ClaimRef.Namespace + "/" + volume.Spec.ClaimRef.Name}
	}
	return nil
}

// accessModes is a set of access modes, with a bit for each.
type accessModes uint8

const allModes accessModes = 1<<4 - 1

func modesOf(list []corev1.PersistentVolumeAccessMode) (set accessModes) {
	for bit, mode := range [...]corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce, corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOncePod} {
		if slices.Contains(list, mode) {
			set |= 1 << bit
		}
	}
	return set
}

func (m accessModes) count() int { return bits.OnesCount8(uint8(m)) }

// freeKey is the key in freeIndex of the volumes that have this class and exactly these access modes.
func freeKey(class string, m accessModes) string { return class + "/" + string('a'+rune(m)) }

func freeKeys(obj client.Object) []string {
	volume, _ := obj.(*corev1.PersistentVolume)
	if volume.Spec.ClaimRef != nil || volume.Status.Phase != corev1.VolumeAvailable || unusable(volume) != "" {
		return nil
	}
	return []string{freeKey(storage.GetPersistentVolumeClass(volume), modesOf(volume.Spec.AccessModes))}
}

func smallerFirst(a, b client.Object) int {
	first, _ := a.(*corev1.PersistentVolume)
	second, _ := b.(*corev1.PersistentVolume)
	return first.Spec.Capacity.Storage().Cmp(*second.Spec.Capacity.Storage())
}

// betterFit sorts the better volume for a claim first. Fewer access modes count for more than a
// smaller size, which keeps the versatile volumes free.
func betterFit(a, b *corev1.PersistentVolume) int {
	return cmp.Or(cmp.Compare(modesOf(a.Spec.AccessModes).count(), modesOf(b.Spec.AccessModes).count()), smallerFirst(a, b), strings.Compare(a.Name, b.Name))
}

// unusable says why no claim may have a volume, or returns "".
func unusable(volume *corev1.PersistentVolume) string {
	switch {
	case volume.DeletionTimestamp != nil:
		return "it is being deleted"
	case hasAnnotation(volume, attemptKey):
		return "a pod may still be wiping it"
	}
	return ""
}

// mismatch says why a volume cannot serve a claim, even if it is reserved for that claim, or returns "".
func mismatch(volume *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) string {
	switch size, wanted := volume.Spec.Capacity.Storage(), claim.Spec.Resources.Requests.Storage(); {
	case !storage.CheckAccessModes(claim, volume):
		return fmt.Sprintf("its access modes are %v, and the claim needs %v", volume.Spec.AccessModes, claim.Spec.AccessModes)
	case size.Cmp(*wanted) < 0:
		return fmt.Sprintf("it holds %s, and the claim needs %s", size, wanted)
	case storage.CheckVolumeModeMismatches(&claim.Spec, &volume.Spec):
		return "its volumeMode is not the claim's"
	case ptr.Deref(volume.Spec.VolumeAttributesClassName, "") != ptr.Deref(claim.Spec.VolumeAttributesClassName, ""):
		return "its volumeAttributesClassName is not the claim's"
	}
	return ""
}

// reservedVolume returns the best of the volumes whose claimRef names the claim, or nil.
func reservedVolume(ctx context.Context, view formation.View, claim *corev1.PersistentVolumeClaim) (best *corev1.PersistentVolume, err error) {
	volumes, err := formation.ListShared(ctx, view, &corev1.PersistentVolume{}, client.MatchingFields{reservedIndex: claim.Namespace + "/" + claim.Name})
	for _, volume := range volumes {
		if !storage.IsVolumeBoundToClaim(volume, claim) || unusable(volume) != "" || mismatch(volume, claim) != "" {
			continue
		}
		if best == nil || betterFit(volume, best) < 0 {
			best = volume
		}
	}
	return best, err
}

// A search is one claim's look through the free volumes of its class.
type search struct {
	view     formation.View
	claim    *corev1.PersistentVolumeClaim
	class    string
	selector labels.Selector
	// taken has the volumes that fit, and that parallel passes were first to reserve.
	taken []*corev1.PersistentVolume
}

func newSearch(view formation.View, claim *corev1.PersistentVolumeClaim) (s *search, err error) {
	s = &search{view: view, claim: claim, class: storage.GetPersistentVolumeClaimClass(claim), selector: labels.Everything()}
	if claim.Spec.Selector != nil {
		s.selector, err = metav1.LabelSelectorAsSelector(claim.Spec.Selector)
		if err != nil {
			return nil, fmt.Errorf("spec.selector: %w", err)
		}
	}
	return s, nil
}

// reserve returns the best free volume, or nil. It reserves that volume, so that no parallel pass tries to bind it too.
func (s *search) reserve() (*corev1.PersistentVolume, error) {
	for {
		best, err := s.bestFit()
		if best == nil {
			return nil, err
		}
		reserved, err := s.view.Reserve(best)
		if reserved || err != nil {
			return best, err
		}
		s.taken = append(s.taken, best)
	}
}

func (s *search) bestFit() (best *corev1.PersistentVolume, err error) {
	needed, size := modesOf(s.claim.Spec.AccessModes), s.claim.Spec.Resources.Requests.Storage()
	largeEnough := func(volume *corev1.PersistentVolume) bool { return volume.Spec.Capacity.Storage().Cmp(*size) >= 0 }
	for m := needed; m <= allModes; m = (m + 1) | needed { // each superset of the needed modes
		if best != nil && m.count() > modesOf(best.Spec.AccessModes).count() {
			continue
		}
		volumes, err := formation.Ascend(s.view, &corev1.PersistentVolume{}, freeIndex, freeKey(s.class, m), largeEnough)
		if err != nil {
			return nil, err
		}
		for volume := range volumes {
			if s.refusal(volume) != "" || slices.ContainsFunc(s.taken, func(t *corev1.PersistentVolume) bool { return t.Name == volume.Name }) {
				continue
			}
			if best == nil || betterFit(volume, best) < 0 {
				best = volume
			}
			break
		}
	}
	return best, nil
}

// refusal says why the claim cannot have a free volume of its class, or returns "".
func (s *search) refusal(volume *corev1.PersistentVolume) string {
	if !s.selector.Matches(labels.Set(volume.Labels)) {
		return "its labels do not match the claim's selector"
	}
	return mismatch(volume, s.claim)
}

// explainNoMatch says why the search has found nothing, by the volume that came closest.
func (s *search) explainNoMatch(ctx context.Context) (string, error) {
	volumes, err := formation.ListShared(ctx, s.view, &corev1.PersistentVolume{}, client.MatchingFields{reservedIndex: s.claim.Namespace + "/" + s.claim.Name})
	volumes = slices.DeleteFunc(volumes, func(volume *corev1.PersistentVolume) bool { return !storage.IsVolumeBoundToClaim(volume, s.claim) })
	if len(volumes) > 0 {
		volume := slices.MinFunc(volumes, betterFit)
		return fmt.Sprintf("volume %s is reserved for the claim, but %s", volume.Name, cmp.Or(unusable(volume), mismatch(volume, s.claim))), err
	}

	var closest *corev1.PersistentVolume
	distance := func(volume *corev1.PersistentVolume) (n int) {
		if !storage.CheckAccessModes(s.claim, volume) {
			n += 2
		}
		if volume.Spec.Capacity.Storage().Cmp(*s.claim.Spec.Resources.Requests.Storage()) < 0 {
			n++
		}
		return n
	}
	for m := accessModes(1); m <= allModes && err == nil; m++ {
		volumes, err = formation.ListShared(ctx, s.view, &corev1.PersistentVolume{}, client.MatchingFields{freeIndex: freeKey(s.class, m)})
		for _, volume := range volumes {
			if closest == nil || cmp.Or(cmp.Compare(distance(volume), distance(closest)), smallerFirst(closest, volume), strings.Compare(volume.Name, closest.Name)) < 0 {
				closest = volume
			}
		}
	}
	if closest == nil {
		return fmt.Sprintf("no volume of class %q is available", s.class), err
	}
	return fmt.Sprintf("no available volume of class %q fits: the closest is %s, but %s", s.class, closest.Name, cmp.Or(s.refusal(closest), "it has only just appeared")), err
}
