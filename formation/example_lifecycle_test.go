package formation_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
)

// registryAPI stands for the client of a system outside Kubernetes.
type registryAPI interface {
	Register(ctx context.Context, app string) (id string, err error)
}

var errNameRefused = errors.New("the name is refused")

// Build uses what a task has found out.
func ExampleView_TaskResult() {
	var registry registryAPI
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp",
		Owns: []client.Object{&corev1.ConfigMap{}},
		Build: func(_ context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
			register := formation.Task("register", "", func(ctx context.Context, t formation.TaskContext) (formation.Health, error) {
				id, err := registry.Register(ctx, app.Name)
				if errors.Is(err, errNameRefused) {
					err = formation.Terminal(err)
				}
				t.SetResult(id)
				return formation.Ready(), err
			}).WithTimeout(time.Minute)
			f := formation.New().Group("register", register)
			if id, finished := view.TaskResult("register", ""); finished {
				f.Group("config", builders.ConfigMap(app.Name).WithData(map[string]string{"id": id}))
			}
			return f, nil
		},
	}, shop())
	// Output: register: Run Task register (Waiting Running)
}

// An earlier release kept its settings in a Secret.
func ExampleDefinition_retired() {
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name:    "webapp",
		Owns:    []client.Object{&corev1.ConfigMap{}},
		Retired: []client.Object{&corev1.Secret{}},
		Build: func(_ context.Context, app *v1alpha1.WebApp, _ formation.View) (*formation.Formation, error) {
			return formation.New(builders.ConfigMap(app.Name)), nil
		},
	}, shop(), "{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: shop, labels: {formation/managed-by: webapp}}}")
	// Output:
	// 1: Create ConfigMap shop (Ready)
	// : Delete Secret shop (Ready Gone)
}

// The engine deletes the children of a deleted owner itself, the last group first.
func ExampleDefinition_orderedTeardown() {
	app := shop()
	app.DeletionTimestamp = new(metav1.Now())
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name:            "webapp",
		Owns:            []client.Object{&corev1.ConfigMap{}},
		OrderedTeardown: true,
		Build: func(_ context.Context, app *v1alpha1.WebApp, _ formation.View) (*formation.Formation, error) {
			return formation.New(builders.ConfigMap(app.Name)), nil
		},
	}, app, "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: shop, labels: {formation/managed-by: webapp}}}")
	// Output: : Delete ConfigMap shop (Ready Gone)
}

// Another controller's finalizer keeps the owner, and that controller waits for the notice.
func ExampleDefinition_buildWhileDeleting() {
	app := shop()
	app.DeletionTimestamp, app.Finalizers = new(metav1.Now()), []string{"example.com/billing"}
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name:               "webapp",
		Owns:               []client.Object{&corev1.ConfigMap{}},
		BuildWhileDeleting: true,
		Build: func(_ context.Context, app *v1alpha1.WebApp, _ formation.View) (*formation.Formation, error) {
			if app.DeletionTimestamp != nil {
				return formation.New(builders.ConfigMap(app.Name + "-notice")), nil
			}
			return formation.New(), nil
		},
	}, app)
	// Output: 1: Create ConfigMap shop-notice (Ready)
}

// Neighbours with the same ID share a group.
func ExampleNew() {
	pages, settings := builders.ConfigMap("pages"), builders.ConfigMap("settings")
	pages.SetConvergedGroupID(1)
	settings.SetConvergedGroupID(1)
	printFormation(formation.New(pages, settings, builders.ConfigMap("index")), &corev1.ConfigMap{})
	// Output:
	// 1: Create ConfigMap pages (Ready)
	// 1: Create ConfigMap settings (Ready)
	// 2: Create ConfigMap index (Ready)
}

// A program asks what a pass would do. It needs a cluster, so the example is not run.
func ExampleDefinition_Plan() {
	var (
		definition formation.Definition[*v1alpha1.WebApp]
		c          client.Client
	)
	plan, err := definition.Plan(context.Background(), shop(), formation.PlanOptions{Reader: c, Scheme: c.Scheme(), Mapper: c.RESTMapper()})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, step := range plan.Steps {
		fmt.Println(step.Action, step.Kind.Kind, step.Name, step.Changes, step.Restarts)
	}
}

// Each call of a task, a member hook or a function of an external resource is logged.
func ExampleOptions_aroundCall() {
	options := formation.Options{
		AroundCall: func(ctx context.Context, call formation.Call, run func(context.Context) (formation.Health, error)) (formation.Health, error) {
			fmt.Println(call.Operation, call.Kind, call.Name)
			return run(ctx)
		},
	}
	_ = options // for SetupWithManager
}
