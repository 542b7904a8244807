package controller

import (
	"context"
	"errors"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/resources"

	"example.com/etcd-operator/api/v1alpha1"
	"example.com/etcd-operator/internal/etcd"
)

// Each folder in testdata/KIND is a case: an owner.yaml, and what comes of it.
// This needs no cluster. "make golden" rewrites the outcomes.
func TestGolden(t *testing.T) {
	for _, controller := range All {
		t.Run(controller.ControllerName(), func(t *testing.T) {
			formationtest.Golden(t, "testdata/"+controller.ControllerName(), controller, options)
		})
	}
}

// eachSample runs a check on each controller, with its sample and a fake etcd.
func eachSample(t *testing.T, check func(*testing.T, formation.Controller, []client.Object)) {
	sample := func(kind string) []client.Object {
		return formationtest.ReadFile(t, "../../config/samples/"+kind+".yaml")
	}
	dial := dialer((&fakes{}).dial)
	for _, c := range []struct {
		controller formation.Controller
		needs      []client.Object
	}{
		{dial.clusters(), nil},
		{backups, append(sample("etcdcluster"), rootOf("store"))},
		{dial.users(), append(sample("etcdcluster"), rootOf("store"))},
	} {
		name := c.controller.ControllerName()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, c.controller, append(sample(name), c.needs...))
		})
	}
}

// On a real control plane, each sample has to converge, go quiet, be repaired,
// survive crashes and leave nothing behind.
func TestContract(t *testing.T) {
	eachSample(t, func(t *testing.T, controller formation.Controller, sample []client.Object) {
		cluster(t).CheckContract(t, controller, sample...)
	})
}

func TestExplore(t *testing.T) {
	eachSample(t, func(t *testing.T, controller formation.Controller, sample []client.Object) {
		var suggest map[string][]any
		if controller.ControllerName() == "etcdcluster" { // the way to a version such as 3.97.0 has ninety steps
			suggest = map[string][]any{"spec.version": {"3.6.4", "3.6.15", "3.7.2", "3.8.1"}}
		}
		formationtest.Explore(t, formationtest.Exploration{
			Controller: controller, Options: options, Cluster: cluster, Sample: sample, Suggest: suggest,
			Intended: []string{"a claim has been deleted along with its pod"}, // a member that has left cannot join again with its old data
		})
	})
}

func TestUpgradeSkipsNoVersionThatEtcdRequires(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"3.6.4", "3.6.15", "3.6.15"},
		{"3.6.15", "3.6.4", "3.6.4"},
		{"3.6.4", "3.7.2", "3.6.11"},
		{"3.6.11", "3.7.2", "3.7.2"},
		{"3.6.11", "3.8.1", "3.7.0"},
		{"3.7.0", "3.6.15", ""},
	} {
		if got, err := nextVersion(c.from, c.to); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("from %s to %s: got %q and %v, want %q", c.from, c.to, got, err, c.want)
		}
	}
}

func TestLeaderRestartsLastAndHandsOverFirst(t *testing.T) {
	t.Parallel()
	all, c := &fakes{}, cluster(t).Client()
	store := &v1alpha1.EtcdCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster(t).Namespace(t), Name: "store"},
		Spec:       v1alpha1.EtcdClusterSpec{Replicas: 3, Version: "3.6.15", Storage: v1alpha1.Storage{Size: resource.MustParse("1Gi")}},
	}
	restarts, definition := make(chan string, 100), dialer(all.dial).clusters()
	cluster(t).Run(t, cluster(t).ConfigFor(t, definition), definition, formation.Options{
		Namespace: store.Namespace,
		AroundCall: func(ctx context.Context, call formation.Call, run func(context.Context) (formation.Health, error)) (formation.Health, error) {
			if call.Operation == "BeforeRestart" {
				restarts <- call.Name
			}
			return run(ctx)
		},
	})
	onceReady := func(err error, do func(admin etcd.Admin, members []etcd.Member)) {
		if err != nil {
			t.Fatal(err)
		}
		formationtest.Eventually(t, func() error {
			err := c.Get(t.Context(), client.ObjectKeyFromObject(store), store)
			if h := resources.Condition[client.Object]("Ready")(store); h != formation.Ready() {
				return errors.Join(err, errors.New(h.Message))
			}
			return err
		})
		admin, _ := all.dial(t.Context(), hostsOf(client.ObjectKeyFromObject(store)), etcd.Credentials{})
		members, _ := admin.Members(t.Context())
		do(admin, members)
		_ = admin.Close()
	}
	onceReady(c.Create(t.Context(), store), func(admin etcd.Admin, members []etcd.Member) { _ = admin.MoveLeaderTo(t.Context(), members[2]) })
	onceReady(c.Patch(t.Context(), store, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"version":"3.7.2"}}`))), func(_ etcd.Admin, members []etcd.Member) {
		var order []string
		for len(restarts) > 0 {
			order = append(order, <-restarts)
		}
		if !slices.Equal(slices.Compact(order), []string{"store-1", "store-0", "store-2"}) || !members[0].IsLeader {
			t.Errorf("the restarts were %v, and the members are %+v", order, members)
		}
	})
}
