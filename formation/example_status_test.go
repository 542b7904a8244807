package formation_test

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

type Blog struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Status BlogStatus `json:"status,omitzero"`
}

type BlogStatus struct {
	status.FormationStatus `json:",inline"`

	URL       string `json:"url,omitempty"`
	ReadyPods int32  `json:"readyPods,omitempty"`
}

func (b *Blog) GetStatus() *status.FormationStatus { return &b.Status.FormationStatus }

func (b *Blog) DeepCopyObject() runtime.Object {
	copied := *b
	b.DeepCopyInto(&copied.ObjectMeta)
	b.Status.DeepCopyInto(&copied.Status.FormationStatus)
	return &copied
}

type blogURL string

// Build hands a value to Status, which also reads a child.
func ExampleDefinition_status() {
	definition := formation.Definition[*Blog]{
		Name: "blog",
		Owns: []client.Object{&appsv1.Deployment{}, &corev1.Service{}},
		Build: func(_ context.Context, blog *Blog, _ formation.View) (*formation.Formation, error) {
			web := builders.Deployment(blog.Name).WithContainer(builders.Container("web", "blog:1").WithPort("http", 8080))
			url := blogURL("http://" + web.Service().Name() + "." + blog.Namespace + ":8080")
			return formation.New().Group("serve", web, web.Service()).Attach(url), nil
		},
		Status: func(ctx context.Context, blog *Blog, view formation.View, report formation.Report) error {
			if url, found := formation.Attached[blogURL](report); found && report.Ready() {
				blog.Status.URL = string(url)
			}
			var web appsv1.Deployment
			err := view.Get(ctx, client.ObjectKeyFromObject(blog), &web)
			blog.Status.ReadyPods = web.Status.ReadyReplicas
			return client.IgnoreNotFound(err)
		},
	}
	fmt.Println(definition.ControllerName())
	// Output: blog
}
