package main

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/status"
)

var webAppVersion = schema.GroupVersion{Group: "examples.formation-sdk.io", Version: "v1alpha1"}

// installWebApps installs the CRD, and stands in for the controllers of a WebApp's workloads.
func installWebApps(c *cluster) error {
	crd, err := fs.ReadFile(v1alpha1.CRDs, webAppVersion.Group+"_webapps.yaml")
	if err != nil {
		return err
	}
	err = c.RESTClient().Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
		SetHeader("Content-Type", runtime.ContentTypeYAML).Body(crd).Do(c.ctx).Error()
	if err != nil {
		return err
	}
	const rolledOut = `"observedGeneration":1,"replicas":1,"readyReplicas":1,"availableReplicas":1,"updatedReplicas":1`
	c.complete(c.AppsV1().RESTClient(), "statefulsets", &appsv1.StatefulSet{}, rolledOut+`,"currentReplicas":1`)
	c.complete(c.AppsV1().RESTClient(), "deployments", &appsv1.Deployment{}, rolledOut+`,"conditions":[{"type":"Available","status":"True"}]`)
	c.complete(c.BatchV1().RESTClient(), "jobs", &batchv1.Job{}, fmt.Sprintf(`"succeeded":1,"startTime":%[1]q,"completionTime":%[1]q,
		"conditions":[{"type":"SuccessCriteriaMet","status":"True"},{"type":"Complete","status":"True"}]`, time.Now().Format(time.RFC3339)))
	return wait.PollUntilContextCancel(c.ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		served, err := c.ServerResourcesForGroupVersion(webAppVersion.String())
		return err == nil && len(served.APIResources) > 0, nil
	})
}

// complete gives each new object of a kind the fields of a status.
func (c *cluster) complete(client rest.Interface, resource string, kind runtime.Object, fields string) {
	ctx, slots := c.ctx, make(chan struct{}, workers)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source(client, resource, namespace), ObjectType: kind,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: func(obj any) {
			slots <- struct{}{}
			go func() {
				defer func() { <-slots }()
				err := client.Patch(types.MergePatchType).Namespace(namespace).Resource(resource).Name(obj.(metav1.Object).GetName()).
					SubResource("status").Body([]byte(`{"status":{` + fields + `}}`)).Do(ctx).Error()
				if err != nil {
					log.Print(err) // and the run times out
				}
			}()
		}},
	})
	go informer.RunWithContext(ctx)
}

// secrets creates so many of 2 KiB, which belong to nobody.
func secrets(n int) func(*cluster) error {
	return func(c *cluster) error {
		return parallel(n, workers, func(i int) error {
			return errOf(c.CoreV1().Secrets(namespace).Create(c.ctx, &corev1.Secret{
				ObjectMeta: named(fmt.Sprint("unrelated-", i)), Data: map[string][]byte{"key": make([]byte, 2048)},
			}, create))
		})
	}
}

type webApps struct {
	name string
	n    int
}

// create returns when all are ready.
func (w webApps) create(c *cluster) error {
	scheme, config := runtime.NewScheme(), rest.CopyConfig(c.config)
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return err
	}
	config.APIPath, config.GroupVersion, config.NegotiatedSerializer = "/apis", &webAppVersion, serializer.NewCodecFactory(scheme).WithoutConversion()
	apps, err := rest.RESTClientFor(config)
	if err != nil {
		return err
	}
	return awaiting(c, source(apps, "webapps", namespace), &v1alpha1.WebApp{}, w.n, func(app *v1alpha1.WebApp) bool {
		return strings.HasPrefix(app.Name, w.name) && meta.IsStatusConditionTrue(app.Status.Conditions, status.ConditionReady)
	}, func() error {
		return parallel(w.n, workers, func(i int) error {
			return apps.Post().Namespace(namespace).Resource("webapps").Body(&v1alpha1.WebApp{
				ObjectMeta: named(fmt.Sprint(w.name, "-", i)),
				Spec:       v1alpha1.WebAppSpec{Image: "app:1", Replicas: new(int32(1)), Worker: true, Config: map[string]string{"greeting": "hello"}},
			}).Do(c.ctx).Error()
		})
	})
}
