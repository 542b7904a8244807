package formation_test

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
)

// searchAPI and storageAPI stand for the clients of systems outside Kubernetes.
type (
	searchAPI interface {
		Reindex(ctx context.Context, app string) (left int, err error)
	}
	storageAPI interface {
		Quota(ctx context.Context, bucket string) (quota int, found bool, err error)
		Put(ctx context.Context, bucket string, quota int) (token string, err error)
		Remove(ctx context.Context, bucket string) error
	}
)

// The index is built again for each image, before the next group goes on.
func ExampleTask() {
	var search searchAPI
	app := shop()
	reindex := formation.Task("reindex", app.Spec.Image, func(ctx context.Context, _ formation.TaskContext) (formation.Health, error) {
		left, err := search.Reindex(ctx, app.Name)
		if err != nil || left > 0 {
			return formation.Waiting("Indexing", "%d documents are left", left), err
		}
		return formation.Ready(), nil
	})
	printFormation(formation.New().Group("index", reindex).Group("serve", builders.ConfigMap("settings")), &corev1.ConfigMap{})
	// Output:
	// index: Run Task reindex/shop:1 (Waiting Running)
	// serve: Create ConfigMap settings (Creating Gated)
}

type bucketSpec struct{ Quota int }

func ExampleExternal() {
	var storage storageAPI
	buckets := formation.External[bucketSpec]{
		Name: "Bucket",
		Observe: func(ctx context.Context, _ formation.TaskContext, id string, spec bucketSpec) (formation.ExternalState, error) {
			switch quota, found, err := storage.Quota(ctx, id); {
			case err != nil:
				return "", err
			case !found:
				return formation.ExternalMissing, nil
			case quota != spec.Quota:
				return formation.ExternalDiffers, nil
			}
			return formation.ExternalCurrent, nil
		},
		Apply: func(ctx context.Context, _ formation.TaskContext, id string, spec bucketSpec) (map[string]string, error) {
			token, err := storage.Put(ctx, id, spec.Quota)
			return map[string]string{"token": token}, err
		},
		Delete: func(ctx context.Context, _ formation.TaskContext, id string) error { return storage.Remove(ctx, id) },
	}
	definition := formation.Definition[*v1alpha1.WebApp]{
		Name:      "webapp",
		Owns:      []client.Object{&corev1.Secret{}},
		Externals: []formation.ExternalKind{buckets},
		Build: func(_ context.Context, app *v1alpha1.WebApp, _ formation.View) (*formation.Formation, error) {
			uploads := buckets.New(app.Namespace+"."+app.Name, bucketSpec{Quota: 10}).WithOutputs(app.Name + "-bucket")
			return formation.New().Group("storage", uploads), nil
		},
	}
	printPlan(definition, shop())
	// Output:
	// storage: Create Bucket default.shop (Waiting Running)
	// storage: Create Secret shop-bucket (Creating Gated)
}

// A new schedule has had no run yet.
func ExampleView_Runs() {
	printPlan(formation.Definition[*v1alpha1.WebApp]{
		Name: "webapp",
		Owns: []client.Object{&batchv1.Job{}, &corev1.ConfigMap{}},
		Build: func(_ context.Context, app *v1alpha1.WebApp, view formation.View) (*formation.Formation, error) {
			f := formation.New(builders.ConfigMap(app.Name))
			nightly := formation.Schedule{Name: "report", Cron: "30 2 * * *", TimeZone: "Europe/Paris", Keep: 7, StartingDeadline: time.Hour}
			for _, run := range view.Runs(nightly) {
				f.Group("reports", builders.Job(app.Name+run.Format("-20060102-1504")).Once().
					WithContainer(builders.Container("report", app.Spec.Image)))
			}
			return f, nil
		},
	}, shop())
	// Output: 1: Create ConfigMap shop (Ready)
}
