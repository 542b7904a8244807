// Provisioner is an external provisioner on the library that CSI drivers use. The tests of
// the binder run it as the other side of the hand-off. Its volumes have no storage.
//
// Usage: provisioner KUBECONFIG NAME. It ends when its standard input does.
package main

import (
	"context"
	"io"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/sig-storage-lib-external-provisioner/v13/controller"
)

type provisioner struct{}

func (provisioner) Provision(_ context.Context, options controller.ProvisionOptions) (*corev1.PersistentVolume, controller.ProvisioningState, error) {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: options.PVName, Labels: options.PVC.Labels},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:                   options.PVC.Spec.AccessModes,
			Capacity:                      options.PVC.Spec.Resources.Requests,
			PersistentVolumeReclaimPolicy: *options.StorageClass.ReclaimPolicy,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "127.0.0.1", Path: "/none"}},
		},
	}, controller.ProvisioningFinished, nil
}

func (provisioner) Delete(context.Context, *corev1.PersistentVolume) error { return nil }

func main() {
	if len(os.Args) != 3 || os.Args[1] == "" {
		log.Fatal("usage: provisioner KUBECONFIG NAME")
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	go controller.NewProvisionController(ctx, clients, os.Args[2], provisioner{}, controller.LeaderElection(false), controller.AddFinalizer(true)).Run(ctx)
	_, _ = io.Copy(io.Discard, os.Stdin) // so that it cannot outlive the test
}
