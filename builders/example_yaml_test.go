package builders_test

import (
	"fmt"
	"testing/fstest"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
)

// An operator would have these in an embed.FS.
var rendered = fstest.MapFS{"manifests/web.yaml": {Data: []byte(webYAML)}}

func fromManifests(app WebApp, namespace string) (*formation.Formation, error) {
	m := builders.FromYAML(rendered, "manifests/*.yaml").
		ReplaceNamespace("rendered", namespace).
		WithPolicy(formation.Policy{Adopt: formation.AdoptIfUnowned})
	m.Deployment("web").SetImage("web", app.Spec.Image)
	claims := builders.Configure(app.Name, builders.Settings("spec.all", app.Spec.All, m.Workloads()...))
	return m.AddTo(formation.New().Group("storage", claims...))
}

func ExampleFromYAML() {
	_, err := fromManifests(WebApp{Name: "shop", Spec: WebAppSpec{Image: "web:2"}}, "prod")
	fmt.Println(err)

	m := builders.FromYAML(rendered)
	m.StatefulSet("db").SetReplicas(3)
	_, err = m.AddTo(formation.New())
	fmt.Println(err)
	// Output:
	// <nil>
	// the manifests have no StatefulSet "db" (they have: none)
}

func ExampleDeploymentBuilder_WithSelector() {
	web := builders.Deployment("web").WithSelector(map[string]string{"app": "web"}).WithoutRestrictions().
		WithContainer(builders.Container("web", "web:1")).
		WithPolicy(formation.Policy{Adopt: formation.AdoptIfUnowned})
	fmt.Println(web.Selector())
	// Output: map[app:web]
}
