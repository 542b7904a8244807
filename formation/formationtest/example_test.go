package formationtest_test

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
)

func ExampleStart() {
	ctx := context.Background()
	cluster, err := formationtest.Start(ctx, formationtest.Options{Nodes: 2})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = cluster.Stop() }()

	nodes, _ := cluster.Kubectl(ctx, "get", "nodes", "--output=name").CombinedOutput()
	fmt.Printf("%s", nodes)
	// Output:
	// node/node-1
	// node/node-2
}

func ExampleKubelet_ScriptImage() {
	remove := cluster.Kubelet().ScriptImage("app:broken", formationtest.Behavior{Fault: formationtest.CrashLoop})
	defer remove()
}

func ExampleTap_Intercept() {
	tap := formationtest.NewTap(cluster.Config()) // the cluster that TestMain started
	tap.Intercept(func(r formationtest.Request) error {
		if r.IsWrite() {
			return apierrors.NewForbidden(corev1.Resource(r.Resource), r.Name, errors.New("over quota"))
		}
		return nil
	})

	c, err := client.New(tap.Config(), client.Options{})
	if err == nil {
		err = c.Create(context.Background(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "db"}})
	}
	fmt.Println(err)
	// Output: secrets "db" is forbidden: over quota
}
