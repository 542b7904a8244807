package scaffold

import (
	"bytes"
	"context"
	"path"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/crds"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/internal/show"
)

// goldenFiles plans for a case as formationtest does. That takes milliseconds, where
// compiling the project's own test could take minutes, and could fail for the user's code.
func (v values) goldenFiles(ctx context.Context, crd, owner file) ([]file, error) {
	parsed := crds.File{Path: crd.path, CRD: &apiextensionsv1.CustomResourceDefinition{}}
	if err := yaml.Unmarshal(crd.content, parsed.CRD); err != nil {
		return nil, err
	}
	api, err := offline.NewAPI(nil, []crds.File{parsed})
	if err != nil {
		return nil, err
	}
	documents, err := input.Read(owner.path, bytes.NewReader(owner.content))
	if err != nil {
		return nil, err
	}
	dir, name := path.Split(owner.path)
	documents[0].Place = name
	offline.AsNew(documents[0].Object)
	if refusal := api.Admit(ctx, documents, metav1.NamespaceDefault); refusal != nil {
		return []file{{path: dir + "error.golden.txt", content: []byte(show.Error(refusal))}}, nil
	}
	plan, err := api.Plan(ctx, offline.Now(), v.definition(), documents[0].Object, documents)
	if err != nil {
		return nil, err
	}
	objects, err := show.Objects(plan)
	return []file{
		{path: dir + "objects.golden.yaml", content: []byte(objects)},
		{path: dir + "plan.golden.txt", content: []byte(show.Summary(plan))},
	}, err
}

// definition is that of templates/definition.go.tmpl, for a kind with no Go type yet.
// Change the two together.
func (v values) definition() formation.Controller {
	kind := &unstructured.Unstructured{}
	kind.SetGroupVersionKind(schema.GroupVersionKind{Group: v.Group, Version: v.Version, Kind: v.Kind})
	return formation.Definition[*unstructured.Unstructured]{
		Name:  v.Singular,
		For:   kind,
		Owns:  []client.Object{&corev1.ConfigMap{}, &appsv1.Deployment{}, &corev1.Service{}},
		Build: build,
	}
}

func build(_ context.Context, untyped *unstructured.Unstructured, _ formation.View) (*formation.Formation, error) {
	var owner struct {
		metav1.ObjectMeta `json:"metadata"`

		Spec struct {
			Image     string `json:"image"`
			Replicas  *int32 `json:"replicas"`
			Page      string `json:"page"`
			Namespace string `json:"namespace"`
		} `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(untyped.Object, &owner); err != nil {
		return nil, err
	}
	page := builders.ConfigMap(owner.Name).WithData(map[string]string{"index.html": owner.Spec.Page})
	web := builders.Deployment(owner.Name).WithReplicas(owner.Spec.Replicas).
		WithContainer(builders.Container("web", owner.Spec.Image).
			WithPort("http", 8080).
			WithMount("/usr/share/nginx/html", page).
			WithReadinessProbe(builders.HTTPProbe("/", "http")).
			WithPreStopSleep(5 * time.Second))
	if owner.Spec.Namespace != "" {
		page.WithNamespace(owner.Spec.Namespace)
		web.WithNamespace(owner.Spec.Namespace)
	}

	return formation.New().
		Group("config", page).
		Group("serve", web, web.Service()), nil
}
