package formationtest

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/controlplane"
)

func standardClass() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "standard",
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:          controlplane.HostPathProvisioner,
		VolumeBindingMode:    new(storagev1.VolumeBindingImmediate),
		AllowVolumeExpansion: new(true),
	}
}

// startProvisioner stands in for the controller manager's hostPath provisioner, which would
// make a real folder for each volume. It runs until life ends.
func (c *Cluster) startProvisioner(life context.Context) error {
	claims := newInformer(c.core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}, nil)
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[cache.ObjectName]())
	err := onChange(claims, func(claim *corev1.PersistentVolumeClaim) {
		if awaitsVolume(claim) {
			queue.Add(cache.MetaObjectToName(claim))
		}
	})
	if err != nil {
		queue.ShutDown()
		return err
	}
	context.AfterFunc(life, queue.ShutDown)
	c.background.Go(func() { claims.RunWithContext(life) })
	c.background.Go(func() {
		for name, stopped := queue.Get(); !stopped; name, stopped = queue.Get() {
			if err := c.provision(life, name); err != nil {
				queue.AddRateLimited(name)
			} else {
				queue.Forget(name)
			}
			queue.Done(name)
		}
	})
	return nil
}

func awaitsVolume(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil &&
		claim.Annotations[storagehelpers.AnnStorageProvisioner] == controlplane.SimulatedProvisioner
}

func (c *Cluster) provision(ctx context.Context, name cache.ObjectName) error {
	// A cached claim may have been bound and deleted since, and would get its volume again.
	claim, err := c.core.PersistentVolumeClaims(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil || !awaitsVolume(claim) {
		return client.IgnoreNotFound(err)
	}
	var class storagev1.StorageClass
	if err := c.client.Get(ctx, client.ObjectKey{Name: storagehelpers.GetPersistentVolumeClaimClass(claim)}, &class); err != nil {
		return err
	}
	reference := corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	if feature := unsupportedByHostPath(claim, &class); feature != "" {
		return client.IgnoreAlreadyExists(c.client.Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: claim.Namespace, Name: "provisioning-" + string(claim.UID)},
			InvolvedObject: reference, LastTimestamp: metav1.Now(),
			Type: corev1.EventTypeWarning, Reason: "ProvisioningFailed",
			Message: fmt.Sprintf("%s does not support %s", class.Provisioner, feature),
		}))
	}
	_, err = c.core.PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID), Annotations: map[string]string{
			storagehelpers.AnnBoundByController: "yes",
			// With this name, and a path under /tmp, the controller manager deletes the volume when it is released.
			storagehelpers.AnnDynamicallyProvisioned: controlplane.HostPathProvisioner,
		}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/tmp/hostpath_pv/" + string(claim.UID)}},
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			ClaimRef:                      &reference,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
		},
	}, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

// unsupportedByHostPath names what the real provisioner would refuse, if there is anything.
func unsupportedByHostPath(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) string {
	switch {
	case ptr.Equal(claim.Spec.VolumeMode, new(corev1.PersistentVolumeBlock)):
		return "block volumes"
	case claim.Spec.DataSource != nil || claim.Spec.DataSourceRef != nil:
		return "a data source"
	case len(class.MountOptions) > 0:
		return "mount options"
	}
	return ""
}
