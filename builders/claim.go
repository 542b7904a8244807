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

// PersistentVolumeClaim starts a ReadWriteOnce claim. The size is a quantity, such as
// "10Gi". By default the engine retains the claim when it leaves the formation, and when
// its owner is deleted.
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

// WithStorageClass sets the StorageClass, which cannot change once the claim exists. The
// empty string asks for a volume with no class. Without this call, the cluster's default
// class is used.
func (b *PersistentVolumeClaimBuilder) WithStorageClass(name string) *PersistentVolumeClaimBuilder {
	return b.set(func(c *corev1.PersistentVolumeClaim) { c.Spec.StorageClassName = new(name) })
}

// WithAccessModes replaces the access modes, which cannot change once the claim exists.
// The default is ReadWriteOnce.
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

// ClaimTemplateBuilder builds a StatefulSet's volume claim template. It is a [Volume] for
// containers. WithMount copies the template, so later calls do not affect that mount.
type ClaimTemplateBuilder struct {
	current volume
}

// ClaimTemplate starts a template that gives each pod of a StatefulSet its own
// ReadWriteOnce claim. The size is a quantity, such as "10Gi". Mounting the template adds
// it to the StatefulSet. Mounting it in another kind of workload is a mistake.
func ClaimTemplate(name, size string) *ClaimTemplateBuilder {
	quantity, err := parseQuantity("size", size)
	return &ClaimTemplateBuilder{volume{name: name, template: claimSpec(quantity), err: err}}
}

// WithStorageClass sets the StorageClass, which cannot change once the StatefulSet exists.
// The empty string asks for volumes with no class. Without this call, the cluster's
// default class is used.
func (b *ClaimTemplateBuilder) WithStorageClass(name string) *ClaimTemplateBuilder {
	return b.set(func(spec *corev1.PersistentVolumeClaimSpec) { spec.StorageClassName = new(name) })
}

// WithAccessModes replaces the access modes, which cannot change once the StatefulSet
// exists. The default is ReadWriteOnce.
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
