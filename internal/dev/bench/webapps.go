package main

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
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
	c.standIn()
	return wait.PollUntilContextCancel(c.ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		served, err := c.ServerResourcesForGroupVersion(webAppVersion.String())
		return err == nil && len(served.APIResources) > 0, nil
	})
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

func (w webApps) nameOf(i int) string { return fmt.Sprint(w.name, "-", i) }

// shards is how many values the shardLabel has.
const shards = 4

// create returns when all are ready.
func (w webApps) create(c *cluster) error {
	return w.roll(c, 1, func(apps rest.Interface, i int) error {
		app := &v1alpha1.WebApp{
			ObjectMeta: named(w.nameOf(i)),
			Spec:       v1alpha1.WebAppSpec{Image: "app:1", Replicas: new(int32(1)), Worker: true, Config: map[string]string{"greeting": "hello"}},
		}
		app.Labels = map[string]string{shardLabel: strconv.Itoa(i % shards)}
		return apps.Post().Namespace(namespace).Resource("webapps").Body(app).Do(c.ctx).Error()
	}, nil)
}

func (w webApps) patch(c *cluster, apps rest.Interface, i int) error {
	return apps.Patch(types.MergePatchType).Namespace(namespace).Resource("webapps").Name(w.nameOf(i)).Body([]byte(`{"spec":{"image":"app:2"}}`)).Do(c.ctx).Error()
}

// update gives all a new image, and returns when they are ready.
func (w webApps) update(c *cluster) error {
	return w.roll(c, 2, func(apps rest.Interface, i int) error { return w.patch(c, apps, i) }, nil)
}

// updateAmong times the update of w, which begins a second after the others have been given their new image.
func (w webApps) updateAmong(others webApps) func(*cluster) error {
	return func(c *cluster) error {
		return others.roll(c, 2, func(apps rest.Interface, i int) error { return others.patch(c, apps, i) }, func() error {
			if err := c.pause(time.Second); err != nil {
				return err
			}
			began := time.Now()
			defer func() { c.elapsed = time.Since(began) }()
			return w.update(c)
		})
	}
}

// updateAtRestart updates w while the operator is down. The time is from its start until w is ready, and it has no work left.
func (w webApps) updateAtRestart(c *cluster) error {
	if err := c.fleet.stop(); err != nil {
		return err
	}
	var began time.Time
	if err := w.roll(c, 2, func(apps rest.Interface, i int) error { return w.patch(c, apps, i) }, func() error {
		began = time.Now()
		return c.fleet.start()
	}); err != nil {
		return err
	}
	idle, err := c.awaitIdle()
	c.elapsed = idle.Sub(began)
	return err
}

// roll writes each app, then calls written unless that is nil, and returns when all are ready at the generation.
func (w webApps) roll(c *cluster, generation int64, write func(apps rest.Interface, i int) error, written func() error) error {
	scheme, config := runtime.NewScheme(), rest.CopyConfig(c.config)
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return err
	}
	config.APIPath, config.GroupVersion, config.NegotiatedSerializer = "/apis", &webAppVersion, serializer.NewCodecFactory(scheme).WithoutConversion()
	apps, err := rest.RESTClientFor(config)
	if err != nil {
		return err
	}
	watched := fields.Everything()
	if w.n == 1 { // a list of all would take longer than the work
		watched = fields.OneTermEqualSelector("metadata.name", w.nameOf(0))
	}
	return awaiting(c, cache.NewListWatchFromClient(apps, "webapps", namespace, watched), &v1alpha1.WebApp{}, w.n, func(app *v1alpha1.WebApp) bool {
		return strings.HasPrefix(app.Name, w.name) && app.Status.ObservedGeneration == generation && meta.IsStatusConditionTrue(app.Status.Conditions, status.ConditionReady)
	}, func() error {
		if err := parallel(w.n, workers, func(i int) error { return write(apps, i) }); err != nil || written == nil {
			return err
		}
		return written()
	})
}
