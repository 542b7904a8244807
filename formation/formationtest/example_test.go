package formationtest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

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
	var cluster *formationtest.Cluster // from Start or Shared
	remove := cluster.Kubelet().ScriptImage("app:broken", formationtest.Behavior{Fault: formationtest.CrashLoop})
	defer remove()
}

func ExampleTap_Intercept() {
	server := httptest.NewServer(http.NotFoundHandler()) // a test would tap its cluster's Config
	defer server.Close()
	tap := formationtest.NewTap(&rest.Config{Host: server.URL})
	tap.Intercept(func(r formationtest.Request) error {
		if r.IsWrite() {
			return apierrors.NewForbidden(corev1.Resource(r.Resource), r.Name, errors.New("over quota"))
		}
		return nil
	})

	c, err := corev1client.NewForConfig(tap.Config())
	if err == nil {
		_, err = c.Secrets("default").Create(context.Background(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}}, metav1.CreateOptions{})
	}
	fmt.Println(err)
	// Output: secrets "db" is forbidden: over quota
}
