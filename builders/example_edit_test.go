package builders_test

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/formation-sdk/formation/builders"
)

func ExampleDeploymentBuilder_edit() {
	web := builders.Deployment("web").
		Edit(func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 10 }).
		WithContainer(builders.Container("web", "web:1"))

	fmt.Println(created[*appsv1.Deployment](web).Spec.MinReadySeconds)
	// Output: 10
}
