package formation_test

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
)

// The part of a formation that does not need the missing Secret goes ahead.
func ExampleFormation_Await() {
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp",
		Owns: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}},
		Build: func(ctx context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
			f := formation.New().Group("config", builders.ConfigMap(app.Name).WithData(app.Spec.Config))
			var licence corev1.Secret
			switch err := view.Get(ctx, client.ObjectKey{Namespace: app.Namespace, Name: "licence"}, &licence); {
			case apierrors.IsNotFound(err):
				return f.Await(formation.Waiting("NoLicence", "create the Secret licence")), nil
			case err != nil:
				return nil, err
			}
			return f.Group("config", builders.Secret(app.Name).WithBinaryData(licence.Data)), nil
		},
	}, shop())
	// Output: config: Create ConfigMap shop (Ready)
}

// A banner is shown for the first day, and then pruned.
func ExampleView_Reached() {
	app := shop()
	app.CreationTimestamp = metav1.Date(2029, time.December, 31, 12, 0, 0, 0, time.UTC)
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp",
		Owns: []client.Object{&corev1.ConfigMap{}},
		Build: func(_ context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
			f := formation.New()
			if !view.Reached(app.CreationTimestamp.Add(24 * time.Hour)) {
				f.Group("welcome", builders.ConfigMap(app.Name+"-banner"))
			}
			return f, nil
		},
	}, app)
	// Output: welcome: Create ConfigMap shop-banner (Ready)
}

// An app counts the nodes of its zone. Other zones, and heartbeats, do not wake it.
func ExampleIndex() {
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name:  "webapp",
		Owns:  []client.Object{&corev1.ConfigMap{}},
		Reads: []client.Object{&corev1.Node{}},
		Indexes: []formation.Index{{
			Kind: &corev1.Node{}, Name: "zone",
			Keys: func(node client.Object) []string { return []string{node.GetLabels()[corev1.LabelTopologyZone]} },
		}},
		Projections: []formation.Projection{{
			Kind: &corev1.Node{},
			Keep: func(node client.Object) client.Object {
				return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: node.GetLabels()}}
			},
		}},
		Build: func(ctx context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
			var nodes corev1.NodeList
			if err := view.List(ctx, &nodes, client.MatchingFields{"zone": "west"}); err != nil {
				return nil, err
			}
			return formation.New(builders.ConfigMap(fmt.Sprint(app.Name, "-", len(nodes.Items), "-nodes"))), nil
		},
	}, shop(),
		"{apiVersion: v1, kind: Node, metadata: {name: a, labels: {topology.kubernetes.io/zone: west}}}",
		"{apiVersion: v1, kind: Node, metadata: {name: b, labels: {topology.kubernetes.io/zone: east}}}")
	// Output: 1: Create ConfigMap shop-1-nodes (Ready)
}

// A pod wakes the app that its label names.
func ExampleTrigger() {
	trigger := formation.Trigger{
		Kind: &corev1.Pod{},
		Owners: func(pod client.Object) []client.ObjectKey {
			return []client.ObjectKey{{Namespace: pod.GetNamespace(), Name: pod.GetLabels()["app"]}}
		},
	}
	fmt.Println(trigger.Owners(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Labels: map[string]string{"app": "shop"}}}))
	// Output: [default/shop]
}
