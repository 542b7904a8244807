package main

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func storage(gibibytes int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(int64(gibibytes)<<30, resource.BinarySI)}
}

func newClaim(name string, gibibytes int) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, Resources: corev1.VolumeResourceRequirements{Requests: storage(gibibytes)},
	}}
}

// volumes are so many, and as many claims of the same ten sizes.
type volumes struct {
	name string
	n    int
	// delay, if set, is how long after the claims the volumes come.
	delay time.Duration
}

func (v volumes) nameOf(i int) string { return fmt.Sprint(v.name, "-", i) }

// sizeOf has one size for volumes that come late: a claim takes the first that fits, which another may need.
func (v volumes) sizeOf(i int) int {
	if v.delay > 0 {
		return 1
	}
	return 1 + i%10
}

func (v volumes) createVolumes(c *cluster) ([]*corev1.PersistentVolume, error) {
	all := make([]*corev1.PersistentVolume, v.n)
	return all, parallel(v.n, workers, func(i int) (err error) {
		all[i], err = c.CoreV1().PersistentVolumes().Create(c.ctx, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: v.nameOf(i)}, Spec: corev1.PersistentVolumeSpec{
			Capacity: storage(v.sizeOf(i)), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/unused"}},
		}}, create)
		return err
	})
}

// provide returns once the volumes are available.
func (v volumes) provide(c *cluster) error {
	if c.byHand {
		all, err := v.createVolumes(c)
		c.volumes = all
		return err
	}
	return awaiting(c, source(c.CoreV1().RESTClient(), "persistentvolumes", ""), &corev1.PersistentVolume{}, v.n,
		func(volume *corev1.PersistentVolume) bool { return volume.Status.Phase == corev1.VolumeAvailable },
		func() error { return errOf(v.createVolumes(c)) })
}

// claim returns once the claims are bound.
func (v volumes) claim(c *cluster) error {
	claims := make([]*corev1.PersistentVolumeClaim, v.n)
	do := func() error {
		err := parallel(v.n, workers, func(i int) (err error) {
			claims[i], err = c.CoreV1().PersistentVolumeClaims(namespace).Create(c.ctx, newClaim(v.nameOf(i), v.sizeOf(i)), create)
			return err
		})
		if err != nil || v.delay == 0 {
			return err
		}
		if err = c.pause(v.delay); err == nil {
			c.volumes, err = v.createVolumes(c)
		}
		return err
	}
	if !c.byHand {
		return awaiting(c, source(c.CoreV1().RESTClient(), "persistentvolumeclaims", namespace), &corev1.PersistentVolumeClaim{}, v.n,
			func(claim *corev1.PersistentVolumeClaim) bool {
				return claim.Status.Phase == corev1.ClaimBound && strings.HasPrefix(claim.Name, v.name)
			}, do)
	}
	if err := do(); err != nil {
		return err
	}
	return parallel(v.n, workers, func(i int) error { return c.bindByHand(claims[i], c.volumes[i]) })
}

func (c *cluster) bindByHand(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) (err error) {
	claims, volumes := c.CoreV1().PersistentVolumeClaims(namespace), c.CoreV1().PersistentVolumes()
	volume.Spec.ClaimRef = &corev1.ObjectReference{Kind: "PersistentVolumeClaim", APIVersion: "v1", Namespace: namespace, Name: claim.Name, UID: claim.UID}
	if volume, err = volumes.Update(c.ctx, volume, update); err != nil {
		return err
	}
	volume.Status.Phase, claim.Spec.VolumeName = corev1.VolumeBound, volume.Name
	if _, err = volumes.UpdateStatus(c.ctx, volume, update); err != nil {
		return err
	}
	if claim, err = claims.Update(c.ctx, claim, update); err != nil {
		return err
	}
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: volume.Spec.AccessModes, Capacity: volume.Spec.Capacity}
	return errOf(claims.UpdateStatus(c.ctx, claim, update))
}
