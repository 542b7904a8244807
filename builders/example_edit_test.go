package builders_test

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/config"
)

func ExampleDeploymentBuilder_edit() {
	web := builders.Deployment("web").
		Edit(func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 10 }).
		WithContainer(builders.Container("web", "web:1"))

	fmt.Println(created[*appsv1.Deployment](web).Spec.MinReadySeconds)
	// Output: 10
}

// The author's claim is a default, so that a user can resize it.
func ExampleDefaults() {
	web := builders.Deployment("shop-web").WithContainer(builders.Container("web", "web:1"))
	fromUser := config.ResourceConfig{Storage: []config.StorageConfig{{Name: "uploads", Size: new(resource.MustParse("50Gi"))}}}

	uploads := config.StorageConfig{Name: "uploads", Size: new(resource.MustParse("1Gi")), MountPath: "/uploads"}
	claims := builders.Configure("shop",
		builders.Defaults(config.ResourceConfig{Storage: []config.StorageConfig{uploads}}, web),
		builders.Settings("spec.web", fromUser, web))

	fmt.Println(claims[0].Name(), created[*corev1.PersistentVolumeClaim](claims[0]).Spec.Resources.Requests.Storage())
	// Output: shop-web-uploads 50Gi
}
