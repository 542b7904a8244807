package formationtest_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

func TestReclaimingAHostPathVolumeLeavesTheRealFolder(t *testing.T) {
	const remove, retain, recycle = corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain, corev1.PersistentVolumeReclaimRecycle
	for name, c := range map[string]struct {
		policy      corev1.PersistentVolumeReclaimPolicy
		annotations map[string]string
	}{
		"deleted":                   {policy: remove},
		"deleted as if provisioned": {remove, map[string]string{"pv.kubernetes.io/provisioned-by": "kubernetes.io/host-path"}},
		"deleted after being kept":  {policy: retain},
		"recycled":                  {policy: recycle},
	} {
		t.Run(name, func(t *testing.T) {
			api, namespace := cluster(t).Client(), cluster(t).Namespace(t)
			folder := filepath.Join(t.TempDir(), "tmp", "data") // the deleter takes any path with /tmp/ in it
			file := filepath.Join(folder, "precious")
			expect.NoError(t, os.MkdirAll(folder, 0o700))
			expect.NoError(t, os.WriteFile(file, nil, 0o600))
			claim := newClaim(namespace, "data")
			claim.Spec.StorageClassName = &namespace
			volume := create(t, &corev1.PersistentVolume{
				ObjectMeta: metav1.ObjectMeta{Name: namespace, Annotations: c.annotations},
				Spec: corev1.PersistentVolumeSpec{
					StorageClassName: namespace, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
					PersistentVolumeReclaimPolicy: c.policy,
					PersistentVolumeSource:        corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: folder}},
				},
			})
			await(t, create(t, claim), "bound", func() bool { return claim.Status.Phase == corev1.ClaimBound })
			await(t, volume, "bound", func() bool { return volume.Status.Phase == corev1.VolumeBound })
			expect.Equal(t, "the path", volume.Spec.HostPath.Path, folder)

			expect.NoError(t, api.Delete(t.Context(), claim))
			switch c.policy {
			case retain:
				await(t, volume, "released", func() bool { return volume.Status.Phase == corev1.VolumeReleased })
				expect.NoError(t, api.Patch(t.Context(), volume, harness.MergePatch(`{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`)))
			case recycle:
				await(t, volume, "available", func() bool { return volume.Status.Phase == corev1.VolumeAvailable })
				expect.NoError(t, api.Delete(t.Context(), volume))
			default:
			}
			awaitGone(t, volume)
			_, err := os.Stat(file)
			expect.NoError(t, err)
		})
	}
}

func TestProvisionedVolumeHasNoRealFolderAndGoesWithItsClaim(t *testing.T) {
	claim := create(t, newClaim(cluster(t).Namespace(t), "data"))
	await(t, claim, "bound", func() bool { return claim.Status.Phase == corev1.ClaimBound })
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName}}
	await(t, volume, "bound", func() bool { return volume.Status.Phase == corev1.VolumeBound })
	if _, err := os.Stat(volume.Spec.HostPath.Path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("looking for %s gave %v, want no such folder", volume.Spec.HostPath.Path, err)
	}
	expect.NoError(t, cluster(t).Client().Delete(t.Context(), claim))
	awaitGone(t, volume)
}

func TestClaimThatAHostPathCannotServeSaysWhy(t *testing.T) {
	claim := newClaim(cluster(t).Namespace(t), "block")
	claim.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
	create(t, claim)
	formationtest.Eventually(t, func() error {
		var events corev1.EventList
		err := cluster(t).Client().List(t.Context(), &events, client.InNamespace(claim.Namespace), client.MatchingFields{"reason": "ProvisioningFailed"})
		if err == nil && len(events.Items) == 0 {
			return errors.New("there is no ProvisioningFailed event")
		}
		return err
	})
}
