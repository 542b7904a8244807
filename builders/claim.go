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

// ClaimTemplateBuilder builds a StatefulSet's claim template. It is a [Volume] for
// containers, and a mount takes it as it is then.
type ClaimTemplateBuilder struct {
	current volume
}

// ClaimTemplate gives each pod of a StatefulSet a ReadWriteOnce claim of its own.
// The size is a quantity, such as "10Gi".
func ClaimTemplate(name, size string) *ClaimTemplateBuilder {
	quantity, err := parseQuantity("size", size)
	return &ClaimTemplateBuilder{volume{name: name, template: claimSpec(quantity), err: err}}
}

// WithStorageClass sets the class, which cannot change later. Without this call the
// cluster's default is used, and with the empty string none.
func (b *ClaimTemplateBuilder) WithStorageClass(name string) *ClaimTemplateBuilder {
	return b.set(func(spec *corev1.PersistentVolumeClaimSpec) { spec.StorageClassName = new(name) })
}

// WithAccessModes replaces the access modes, which cannot change later.
func (b *ClaimTemplateBuilder) WithAccessModes(modes ...corev1.PersistentVolumeAccessMode) *ClaimTemplateBuilder {
	return b.set(func(spec *corev1.PersistentVolumeClaimSpec) { spec.AccessModes = slices.Clone(modes) })
}

func (b *ClaimTemplateBuilder) set(set func(*corev1.PersistentVolumeClaimSpec)) *ClaimTemplateBuilder {
	if b.volume().template != nil {
		b.current.template = b.current.template.DeepCopy() // earlier mounts hold the old one
		set(b.current.template)
	}
	return b
}

func (b *ClaimTemplateBuilder) volume() volume {
	if b == nil || b.current.template == nil {
		return volume{err: errors.New("the claim template is not from ClaimTemplate")}
	}
	return b.current
}
