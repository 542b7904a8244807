package formationtest_test

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/status"
)

func ExampleExploration() {
	exploration := formationtest.Exploration{
		// Controller, Options, Cluster and Sample are left out here.
		Pin:     map[string]any{"spec.tls.enabled": true},
		Suggest: map[string][]any{"spec.users[].role": {"admin", "reader"}},
		Invariants: []func(client.Object, []client.Object) error{func(_ client.Object, children []client.Object) error {
			for _, child := range children {
				if db, ok := child.(*appsv1.StatefulSet); ok && db.Spec.Replicas != nil && *db.Spec.Replicas%2 == 0 {
					return errors.New("the database has an even number of members")
				}
			}
			return nil
		}},
		Intended: []string{"spec.description"},
	}
	_ = exploration // for Explore
}

func ExampleConnect() {
	var t *testing.T // the test's
	cluster := formationtest.Connect(t, "/tmp/kind.kubeconfig", formationtest.Options{})
	t.Log("testing in", cluster.Namespace(t))
}

// The operator crashes after two writes, and its successor finishes the work.
func ExampleTap_CutOffAfter() {
	var (
		t          *testing.T
		cluster    *formationtest.Cluster // from Start or Shared
		definition formation.Controller
		owner      client.Object // it has been created
	)
	options := formation.Options{Namespace: owner.GetNamespace()}
	tap := formationtest.NewTap(cluster.ConfigFor(t, definition))
	crashed := tap.CutOffAfter(2)
	stop := cluster.Run(t, tap.Config(), definition, options)
	<-crashed
	stop()

	cluster.Run(t, cluster.ConfigFor(t, definition), definition, options)
	cluster.AwaitCondition(t, owner, status.ConditionReady)
}

func ExampleKubelet_KillNode() {
	var (
		t       *testing.T
		cluster *formationtest.Cluster // from Start or Shared
		web     *appsv1.Deployment     // it has a ready pod on node-1
	)
	if err := cluster.Kubelet().KillNode(t.Context(), "node-1"); err != nil {
		t.Fatal(err)
	}
	formationtest.Eventually(t, func() error {
		if err := cluster.Client().Get(t.Context(), client.ObjectKeyFromObject(web), web); err != nil {
			return err
		}
		if web.Status.UnavailableReplicas == 0 {
			return errors.New("all pods are still available")
		}
		return nil
	})
	if err := cluster.Kubelet().ReviveNode(t.Context(), "node-1"); err != nil {
		t.Fatal(err)
	}
}
