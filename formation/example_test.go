package formation_test

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/resources"
)

func Example() {
	definition := formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp",
		Owns: []client.Object{&corev1.ConfigMap{}, &batchv1.Job{}, &appsv1.Deployment{}},
		Build: func(_ context.Context, app *v1alpha1.WebApp, _ formation.View) (*formation.Formation, error) {
			files := builders.ConfigMap(app.Name).WithData(app.Spec.Config)
			migrate := builders.Job(app.Name).WithContainer(builders.Container("migrate", app.Spec.Image))
			web := builders.Deployment(app.Name).
				WithContainer(builders.Container("web", app.Spec.Image).WithMount("/etc/app", files))
			return formation.New().
				Group("prepare", files, migrate).
				Group("serve", web), nil
		},
	}
	printPlan(definition, shop())
	// Output:
	// prepare: Create ConfigMap shop (Ready)
	// prepare: Create Job shop (Waiting JobRunning)
	// serve: Create Deployment shop (Creating Gated)
}

// Whatever Build reads wakes the owner when it changes, also if it is not there yet.
func ExampleView() {
	definition := formation.Definition[*v1alpha1.WebApp]{
		Name:  "webapp",
		Owns:  []client.Object{&corev1.ConfigMap{}},
		Reads: []client.Object{&corev1.Service{}},
		Build: func(ctx context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
			var tracing corev1.Service
			err := view.Get(ctx, client.ObjectKey{Namespace: app.Namespace, Name: "tracing"}, &tracing)
			if client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			settings := map[string]string{"tracing": fmt.Sprint(err == nil)}
			return formation.New(builders.ConfigMap(app.Name).WithData(settings)), nil
		},
	}
	printPlan(definition, shop())
	// Output:
	// 1: Create ConfigMap shop (Ready)
}

// Another operator's resource, which is ready when that operator says so, and stays when its owner goes.
func ExamplePolicy() {
	kind := &unstructured.Unstructured{}
	kind.SetAPIVersion("storage.example.com/v1")
	kind.SetKind("Bucket")
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp",
		Owns: []client.Object{kind},
		Build: func(_ context.Context, app *v1alpha1.WebApp, _ formation.View) (*formation.Formation, error) {
			object := kind.DeepCopy()
			object.SetName(app.Name)
			bucket := resources.New(object).
				WithHealth(resources.Condition[*unstructured.Unstructured]("Ready")).
				WithPolicy(formation.Policy{OnRemoval: formation.Retain, Ignore: []string{"spec.quota"}})
			return formation.New(bucket), nil
		},
	}, shop())
	// Output:
	// 1: Create Bucket shop (Waiting Progressing)
}

// Each app takes the smallest free volume that is large enough, and no two take the same.
func ExampleEdit() {
	sizeOf := func(obj client.Object) *resource.Quantity {
		return obj.(*corev1.PersistentVolume).Spec.Capacity.Storage()
	}
	largeEnough := func(v *corev1.PersistentVolume) bool { return sizeOf(v).Cmp(resource.MustParse("2Gi")) >= 0 }
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name:  "webapp",
		Edits: []formation.EditKind{{Kind: &corev1.PersistentVolume{}}},
		Indexes: []formation.Index{{
			Kind: &corev1.PersistentVolume{}, Name: "taken-by",
			Keys:  func(obj client.Object) []string { return []string{obj.GetLabels()["taken-by"]} },
			Order: func(a, b client.Object) int { return sizeOf(a).Cmp(*sizeOf(b)) },
		}},
		Build: func(ctx context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
			if taken, err := formation.ListShared(ctx, view, &corev1.PersistentVolume{}, client.MatchingFields{"taken-by": app.Name}); err != nil || len(taken) > 0 {
				return formation.New(), err
			}
			volumes, err := formation.Ascend(view, &corev1.PersistentVolume{}, "taken-by", "", largeEnough)
			if err != nil {
				return nil, err
			}
			for volume := range volumes {
				if reserved, err := view.Reserve(volume); err != nil {
					return nil, err
				} else if reserved {
					return formation.New(formation.Edit(volume, func(v *corev1.PersistentVolume) {
						metav1.SetMetaDataLabel(&v.ObjectMeta, "taken-by", app.Name)
					})), nil
				}
			}
			return formation.New().Event("Warning", "NoVolume", "no free volume is large enough"), nil
		},
	}, shop(),
		"{apiVersion: v1, kind: PersistentVolume, metadata: {name: large}, spec: {capacity: {storage: 9Gi}}}",
		"{apiVersion: v1, kind: PersistentVolume, metadata: {name: medium}, spec: {capacity: {storage: 3Gi}}}",
		"{apiVersion: v1, kind: PersistentVolume, metadata: {name: small}, spec: {capacity: {storage: 1Gi}}}")
	// Output:
	// 1: Edit PersistentVolume medium (Ready)
}

// A deleted owner stays until its backup has run.
func ExampleDefinition_finalize() {
	app := shop()
	app.DeletionTimestamp = new(metav1.Now())
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp",
		Owns: []client.Object{&batchv1.Job{}},
		Build: func(context.Context, *v1alpha1.WebApp, formation.View) (*formation.Formation, error) {
			return formation.New(), nil
		},
		Finalize: func(_ context.Context, app *v1alpha1.WebApp, _ formation.View) (*formation.Formation, error) {
			backup := builders.Job(app.Name + "-backup").WithContainer(builders.Container("backup", app.Spec.Image))
			return formation.New(backup), nil
		},
		// No Job can start in a namespace that is being deleted. Leave this out to have the namespace wait.
		SkipFinalizeInDeletedNamespace: true,
	}, app)
	// Output:
	// 1: Create Job shop-backup (Waiting JobRunning)
}

// The namespace may be a stranger's, or may never have been made. Then there is nothing to back up.
func ExampleView_Owns() {
	app := shop()
	app.UID, app.DeletionTimestamp = "shop", new(metav1.Now())
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp",
		Owns: []client.Object{&corev1.Namespace{}, &batchv1.Job{}},
		Build: func(_ context.Context, app *v1alpha1.WebApp, _ formation.View) (*formation.Formation, error) {
			return formation.New(resources.New(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "app-" + app.Name}})), nil
		},
		Finalize: func(ctx context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
			var home corev1.Namespace
			if err := view.Get(ctx, client.ObjectKey{Name: "app-" + app.Name}, &home); err != nil || !view.Owns(&home) {
				return formation.New(), client.IgnoreNotFound(err)
			}
			return formation.New(builders.Job("backup").WithNamespace(home.Name).WithContainer(builders.Container("backup", app.Spec.Image))), nil
		},
	}, app, "{apiVersion: v1, kind: Namespace, metadata: {name: app-shop, ownerReferences: "+
		"[{apiVersion: examples.formation-sdk.io/v1alpha1, kind: WebApp, name: shop, uid: shop, controller: true}]}}")
	// Output: 1: Create Job backup (Waiting JobRunning)
}

// The owner makes a namespace, and copies a Secret into it.
func ExampleDefinition_ownNamespace() {
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp",
		Owns: []client.Object{&corev1.Namespace{}, &corev1.Secret{}},
		Build: func(ctx context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
			var registry corev1.Secret
			if err := view.Get(ctx, client.ObjectKey{Namespace: app.Namespace, Name: "registry"}, &registry); err != nil {
				return nil, fmt.Errorf("the pull secret: %w", err)
			}
			home := resources.New(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "app-" + app.Name}}).
				WithPolicy(formation.Policy{OnRemoval: formation.DeleteAfterFinalize})
			pull := builders.Secret("registry").WithNamespace(home.Name()).
				WithType(registry.Type).WithBinaryData(registry.Data)
			return formation.New().Group("namespace", home).Group("access", pull), nil
		},
	}, shop(), "{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: registry}}")
	// Output:
	// namespace: Create Namespace app-shop (Ready)
	// access: Create Secret registry (Ready)
}

func shop() *v1alpha1.WebApp {
	return &v1alpha1.WebApp{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"},
		Spec:       v1alpha1.WebAppSpec{Image: "shop:1"},
	}
}

// printPlan prints the first pass over an owner in a cluster that has only the existing objects.
func printPlan(controller formation.Controller, owner client.Object, existing ...string) {
	documents, err := input.Read("existing", strings.NewReader(strings.Join(existing, "\n---\n")))
	if err != nil {
		panic(err)
	}
	api, err := offline.NewAPI(v1alpha1.AddToScheme, nil)
	if err == nil {
		_, err = api.Learn(controller)
	}
	if err != nil {
		panic(err)
	}
	plan, err := api.Plan(context.Background(), offline.Now(), controller, owner, documents)
	if err != nil {
		panic(err)
	}
	for _, step := range plan.Steps {
		state := string(step.State)
		if step.Reason != "" {
			state += " " + step.Reason
		}
		fmt.Printf("%s: %s %s %s (%s)\n", step.Group, step.Action, step.Kind.Kind, step.Name, state)
	}
}
