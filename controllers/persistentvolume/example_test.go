package persistentvolume_test

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/controllers/persistentvolume"
	"github.com/formation-sdk/formation/formation"
)

// buckets returns a provisioner whose Jobs run in the namespace.
func buckets(namespace string) persistentvolume.Provisioner {
	job := func(verb, volume string) formation.Resource {
		return builders.Job(verb + "-" + volume).WithNamespace(namespace).
			WithContainer(builders.Container("admin", "example.com/bucket-admin:1").WithArgs(verb, volume))
	}
	buckets := persistentvolume.Provisioner{
		Name: "buckets", Provisioner: "example.com/buckets",
		Owns: []client.Object{&batchv1.Job{}},
		Provision: func(_ context.Context, request persistentvolume.Request, _ formation.View) (persistentvolume.Provisioned, error) {
			return persistentvolume.Provisioned{
				Work:   persistentvolume.Work{Resources: []formation.Resource{job("create", request.VolumeName)}},
				Source: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "buckets.example.com", VolumeHandle: request.VolumeName}},
			}, nil
		},
		Delete: func(_ context.Context, volume *corev1.PersistentVolume, _ formation.View) (persistentvolume.Work, error) {
			return persistentvolume.Work{Resources: []formation.Resource{job("delete", volume.Name)}}, nil
		},
	}
	return buckets
}

func ExampleProvisioner() {
	controllers, err := buckets("storage-system").Controllers() // for operator.Operator
	if err != nil {
		fmt.Println(err)
	}
	for _, c := range controllers {
		fmt.Println(c.ControllerName())
	}
	// Output:
	// buckets-claims
	// buckets
}
