package formationtest

import (
	"context"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	hostPathProvisioner = "kubernetes.io/host-path"
	// hostPathRoot is where that provisioner makes a folder per volume. It is
	// fixed, so all clusters on the machine share it.
	hostPathRoot = "/tmp/hostpath_pv"
)

func standardClass() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "standard",
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:          hostPathProvisioner,
		VolumeBindingMode:    new(storagev1.VolumeBindingImmediate),
		AllowVolumeExpansion: new(true),
	}
}

// trackVolumes notes the folder of each volume as it is provisioned. By the end
// the volume's object may be gone, or the API server, or this process.
func (c *Cluster) trackVolumes(life context.Context) error {
	volumes := newInformer(c.core, "persistentvolumes", &corev1.PersistentVolume{}, nil)
	if err := onChange(volumes, c.trackVolume); err != nil {
		return err
	}
	c.background.Go(func() { volumes.RunWithContext(life) })
	return nil
}

// trackLatestVolumes notes the volumes that the watch has not delivered yet.
func (c *Cluster) trackLatestVolumes() {
	if c.core == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	volumes, err := c.core.PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return // the API server is stopped, so the watch has seen all it ever will
	}
	for i := range volumes.Items {
		c.trackVolume(&volumes.Items[i])
	}
}

func (c *Cluster) trackVolume(volume *corev1.PersistentVolume) {
	source := volume.Spec.HostPath
	if source != nil && path.Dir(source.Path) == hostPathRoot && volume.Annotations["pv.kubernetes.io/provisioned-by"] == hostPathProvisioner {
		c.plane.RemoveIfEmpty(source.Path)
	}
}
