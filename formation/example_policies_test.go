package formation_test

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
)

// A vertical autoscaler may change the requests, and the new Service takes over an old one's node port.
func ExamplePolicy_ignoreAndReplace() {
	web := builders.Deployment("web").
		WithContainer(builders.Container("web", "web:1").WithPort("http", 8080).WithRequests("100m", "64Mi")).
		WithPolicy(formation.Policy{Ignore: []string{"spec.template.spec.containers[name=web].resources"}})
	public := web.Service().Clone("public").WithPolicy(formation.Policy{Replaces: []string{"external"}})
	printFormation(formation.New().Group("serve", web, public), &appsv1.Deployment{}, &corev1.Service{})
	// Output:
	// serve: Create Deployment web (Waiting RollingOut)
	// serve: Create Service public (Ready)
}

// The backup does not wait for the Deployment.
func ExampleFormation_After() {
	settings := builders.ConfigMap("settings")
	web := builders.Deployment("web").WithContainer(builders.Container("web", "web:1"))
	backup := builders.Job("backup").Once().WithContainer(builders.Container("backup", "backup:1"))
	f := formation.New().
		Group("config", settings).
		Group("serve", web).
		Group("backup", backup).After("backup", "config")
	printFormation(f, &corev1.ConfigMap{}, &appsv1.Deployment{}, &batchv1.Job{})
	// Output:
	// config: Create ConfigMap settings (Ready)
	// serve: Create Deployment web (Waiting RollingOut)
	// backup: Create Job backup (Waiting JobRunning)
}

// If the Job exists it stays as it is, and if it does not it is not made.
func ExampleKeep() {
	f := formation.New().Group("backup", formation.Keep(builders.Job("backup")))
	printFormation(f, &batchv1.Job{})
	// Output: backup:  Job backup (Ready Kept)
}

func ExampleFormation_Event() {
	f := formation.New(builders.ConfigMap("settings"))
	f.Event("Warning", "Deprecated", "spec.size is deprecated: use spec.replicas")
	printFormation(f, &corev1.ConfigMap{})
	// Output: 1: Create ConfigMap settings (Ready)
}
