package formation_test

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
)

// majority is a workload that is ready as soon as most of its pods are.
type majority struct{ formation.Resource }

func (q majority) Unwrap() formation.Resource { return q.Resource }

func (majority) Health(live client.Object) formation.Health {
	set := live.(*appsv1.StatefulSet)
	if set.Status.ObservedGeneration < set.Generation || set.Status.ReadyReplicas <= *set.Spec.Replicas/2 {
		return formation.Waiting("NoQuorum", "waiting for most pods to be ready")
	}
	return formation.Ready()
}

func ExampleHealthChecker() {
	db := builders.StatefulSet("db").WithReplicas(new(int32(3))).WithContainer(builders.Container("db", "db:1"))
	f := formation.New().Group("database", majority{db})
	printFormation(f, &appsv1.StatefulSet{})
	// Output: database: Create StatefulSet db (Waiting NoQuorum)
}

// routed is a Service that is ready once it has an endpoint.
type routed struct{ formation.Resource }

func (r routed) Unwrap() formation.Resource { return r.Resource }

func (r routed) Converged(ctx context.Context, c client.Client, namespace string) (bool, error) {
	var list discoveryv1.EndpointSliceList
	err := c.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: r.Name()})
	return slices.ContainsFunc(list.Items, func(s discoveryv1.EndpointSlice) bool { return len(s.Endpoints) > 0 }), err
}

func ExampleConverged() {
	web := builders.Deployment("web").WithContainer(builders.Container("web", "web:1").WithPort("http", 8080))
	printFormation(formation.New(routed{web.Service()}), &corev1.Service{}, &discoveryv1.EndpointSlice{})
	// Output: 1: Create Service web (Waiting Progressing)
}

// seeded is a ConfigMap whose missing keys are put back. A key that someone has changed keeps its value.
type seeded struct {
	formation.Resource
	seeds map[string]string
}

func (s seeded) Unwrap() formation.Resource { return s.Resource }

func (s seeded) Update(_ context.Context, fromAPIServer runtime.Object) error {
	live, ok := fromAPIServer.(*corev1.ConfigMap)
	if !ok {
		return formation.ErrWrongResourceType
	}
	data := maps.Clone(s.seeds)
	maps.Copy(data, live.Data)
	live.Data = data
	return nil
}

func ExampleUpdate() {
	seeds := map[string]string{"theme": "light"}
	printFormation(formation.New(seeded{builders.ConfigMap("look").WithData(seeds), seeds}), &corev1.ConfigMap{})
	// Output: 1: Create ConfigMap look (Ready)
}

// listing is a ConfigMap that all owners share. Each adds a key of its own.
type listing struct{ formation.Resource }

func (l listing) Reconcile(ctx context.Context, c client.Client, owner metav1.Object) (bool, error) {
	shared := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: l.Name()}}
	result, err := controllerutil.CreateOrPatch(ctx, c, shared, func() error {
		if shared.Data == nil {
			shared.Data = map[string]string{}
		}
		shared.Data[owner.GetName()] = "listed"
		return nil
	})
	return result != controllerutil.OperationResultNone, err
}

func ExampleReconcile() {
	printFormation(formation.New(listing{builders.ConfigMap("apps")}), &corev1.ConfigMap{})
	// Output: 1: Opaque ConfigMap apps (Ready)
}

// licensed is a workload whose program exits with code 78 when its licence has expired.
type licensed struct{ *builders.DeploymentBuilder }

func (l licensed) ExplainPod(pod *corev1.Pod) formation.Health {
	for _, container := range pod.Status.ContainerStatuses {
		if last := container.LastTerminationState.Terminated; last != nil && last.ExitCode == 78 && !container.Ready {
			return formation.Waiting("LicenceExpired", "its licence has expired")
		}
	}
	return l.DeploymentBuilder.ExplainPod(pod)
}

func ExamplePodExplainer() {
	pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 78}},
	}}}}
	fmt.Println(licensed{builders.Deployment("web")}.ExplainPod(pod).Reason)
	// Output: LicenceExpired
}

// precious is any resource, kept when its owner goes.
type precious struct{ formation.Resource }

func (p precious) Unwrap() formation.Resource { return p.Resource }

func (precious) Policy() formation.Policy { return formation.Policy{OnRemoval: formation.Retain} }

func ExamplePolicyProvider() {
	printFormation(formation.New(precious{resources.New(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "audit"}})}), &corev1.ConfigMap{})
	// Output: 1: Create ConfigMap audit (Ready)
}

// printFormation prints the first pass over a formation of the given kinds.
func printFormation(f *formation.Formation, kinds ...client.Object) {
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp", Owns: kinds,
		Build: func(context.Context, *v1alpha1.WebApp, formation.View) (*formation.Formation, error) { return f, nil },
	}, shop())
}
