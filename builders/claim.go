package builders

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/formation-sdk/formation/internal/kinds"
)

// PersistentVolumeClaimBuilder builds a claim. It is a [Volume] for containers.
type PersistentVolumeClaimBuilder struct {
	object[PersistentVolumeClaimBuilder, corev1.PersistentVolumeClaim]
}

// PersistentVolumeClaim starts a ReadWriteOnce claim of a size such as "10Gi". By
// default the engine keeps it when it is no longer wanted.
func PersistentVolumeClaim(name, size string) *PersistentVolumeClaimBuilder {
	quantity, err := parseQuantity("size", size)
	if err != nil {
		return PersistentVolumeClaim(name, "1").fail("%w", err) // a size of zero would be a second mistake
	}
	return claimOf(name, claimSpec(quantity))
}

func claimOf(name string, spec *corev1.PersistentVolumeClaimSpec) *PersistentVolumeClaimBuilder {
	b := &PersistentVolumeClaimBuilder{}
	b.init(b, kinds.Claim, name)
	return b.set(func(c *corev1.PersistentVolumeClaim) { c.Spec = *spec.DeepCopy() })
}

func claimSpec(size resource.Quantity) *corev1.PersistentVolumeClaimSpec {
	return &corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}
}

// WithStorageClass sets the class. Without this call the cluster's default is
// used, and with the empty string none.
func (b *PersistentVolumeClaimBuilder) WithStorageClass(name string) *PersistentVolumeClaimBuilder {
	return b.set(func(c *corev1.PersistentVolumeClaim) { c.Spec.StorageClassName = new(name) })
}

// WithAccessModes replaces the access modes.
func (b *PersistentVolumeClaimBuilder) WithAccessModes(modes ...corev1.PersistentVolumeAccessMode) *PersistentVolumeClaimBuilder {
	modes = slices.Clone(modes)
	return b.set(func(c *corev1.PersistentVolumeClaim) { c.Spec.AccessModes = slices.Clone(modes) })
}

func (b *PersistentVolumeClaimBuilder) volume() volume {
	if b == nil {
		return volume{err: errors.New("the claim is nil")}
	}
	v := ExistingClaim(b.name).volume()
	v.builder = b
	return v
}
