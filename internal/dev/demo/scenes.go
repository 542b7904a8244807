package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/tree"
	"github.com/formation-sdk/formation/status"
)

const (
	firstImage  = "nginxinc/nginx-unprivileged:1.27-alpine"
	secondImage = "nginxinc/nginx-unprivileged:1.28-alpine"
	greeting    = "Welcome to the shop"
)

type demo struct {
	out     io.Writer
	cluster *formationtest.Cluster
	client  client.WithWatch
}

func slowEnoughToWatch(*corev1.Pod) (formationtest.Behavior, bool) {
	return formationtest.Behavior{StartDelay: 500 * time.Millisecond, RunTime: 500 * time.Millisecond}, true
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }

func (d *demo) read(ctx context.Context, objs ...client.Object) error {
	var errs []error
	for _, obj := range objs {
		errs = append(errs, d.client.Get(ctx, client.ObjectKeyFromObject(obj), obj))
	}
	return errors.Join(errs...)
}

func (d *demo) patch(ctx context.Context, obj client.Object, format string, args ...any) error {
	return d.client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

// confirm shows an outcome, or fails the demo with it.
func (d *demo) confirm(holds bool, format string, args ...any) error {
	if !holds {
		return fmt.Errorf("unexpected outcome: "+format, args...)
	}
	d.say("  ✓ "+format, args...)
	return nil
}

// follow shows each status of the shop's current generation until it is ready: as a
// tree, or briefly as what is awaited.
func (d *demo) follow(ctx context.Context, shop *v1alpha1.WebApp, briefly bool) error {
	from := &client.ListOptions{Namespace: shop.Namespace, Raw: &metav1.ListOptions{ResourceVersion: shop.ResourceVersion}}
	watch, err := d.client.Watch(ctx, &v1alpha1.WebAppList{}, from)
	if err != nil {
		return err
	}
	defer watch.Stop()
	var t tree.Tree
	for event := range watch.ResultChan() {
		live, ok := event.Object.(*v1alpha1.WebApp)
		if !ok {
			break
		}
		t = tree.New("WebApp", live, live.Status)
		if briefly && t.State == status.ConditionReconciling {
			d.say("  … %s", t.Message)
			continue
		}
		d.say("\n%s", t.Text(time.Now(), false))
		switch t.State {
		case status.ConditionReady:
			return nil
		case status.ConditionStalled:
			return errors.New("the shop is stalled")
		}
	}
	return errors.Join(fmt.Errorf("the shop did not become ready: %s", t.Message), context.Cause(ctx))
}

func (d *demo) create(ctx context.Context) error {
	d.say("\n1. Create the WebApp \"shop\". Each group waits for the one before.")
	shop := &v1alpha1.WebApp{ObjectMeta: named("shop"), Spec: v1alpha1.WebAppSpec{
		Image: firstImage, Replicas: ptr.To[int32](2), Worker: true, Config: map[string]string{"greeting": greeting},
	}}
	if err := d.client.Create(ctx, shop); err != nil {
		return err
	}
	web, worker := &appsv1.Deployment{ObjectMeta: named("shop-web")}, &appsv1.Deployment{ObjectMeta: named("shop-worker")}
	if err := d.follow(ctx, shop, false); err != nil {
		return err
	}
	table, err := d.cluster.Kubectl(ctx, "get", "webapp").CombinedOutput()
	if err := errors.Join(err, d.read(ctx, web, worker)); err != nil {
		return err
	}
	d.say("$ kubectl get webapp\n%s", table)
	return d.confirm(web.Status.AvailableReplicas == 2 && worker.Status.AvailableReplicas == 1,
		"%d web pods and %d worker pod are available", web.Status.AvailableReplicas, worker.Status.AvailableReplicas)
}

func (d *demo) changeImage(ctx context.Context) error {
	d.say("\n2. Change the image. The migration runs again, and only then do the pods roll.")
	shop, web := &v1alpha1.WebApp{ObjectMeta: named("shop")}, &appsv1.Deployment{ObjectMeta: named("shop-web")}
	before, after := &batchv1.Job{ObjectMeta: named("shop-migrate")}, &batchv1.Job{ObjectMeta: named("shop-migrate")}
	if err := errors.Join(d.read(ctx, before), d.patch(ctx, shop, `{"spec":{"image":%q}}`, secondImage)); err != nil {
		return err
	}
	if err := errors.Join(d.follow(ctx, shop, true), d.read(ctx, web, after)); err != nil {
		return err
	}
	image := web.Spec.Template.Spec.Containers[0].Image
	return errors.Join(
		d.confirm(after.UID != before.UID && after.Status.Succeeded == 1, "Job shop-migrate is a new run (UID %.8s, was %.8s) with %d success", after.UID, before.UID, after.Status.Succeeded),
		d.confirm(image == secondImage && web.Status.UpdatedReplicas == 2, "%d web pods run %s", web.Status.UpdatedReplicas, image))
}

func (d *demo) tamper(ctx context.Context) error {
	d.say("\n3. Tamper with a child. It is put back, and what was added beside it stays.")
	config := &corev1.ConfigMap{ObjectMeta: named("shop-config")}
	if err := d.patch(ctx, config, `{"metadata":{"labels":{"team":"checkout"}},"data":{"greeting":"Closed"}}`); err != nil {
		return err
	}
	if err := d.confirm(config.Data["greeting"] == "Closed", "ConfigMap shop-config now says %q", config.Data["greeting"]); err != nil {
		return err
	}
	err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		config = &corev1.ConfigMap{ObjectMeta: named("shop-config")}
		err := d.read(ctx, config)
		return config.Data["greeting"] != "Closed", err
	})
	if err != nil {
		return errors.Join(errors.New("the ConfigMap was not repaired"), err, context.Cause(ctx))
	}
	return d.confirm(config.Data["greeting"] == greeting && config.Labels["team"] == "checkout",
		"it says %q again, and keeps the label team=%s", config.Data["greeting"], config.Labels["team"])
}

func (d *demo) dropWorker(ctx context.Context) error {
	d.say("\n4. Drop the worker. It is pruned.")
	shop := &v1alpha1.WebApp{ObjectMeta: named("shop")}
	if err := d.patch(ctx, shop, `{"spec":{"worker":false}}`); err != nil {
		return err
	}
	if err := d.follow(ctx, shop, true); err != nil {
		return err
	}
	err := d.read(ctx, &appsv1.Deployment{ObjectMeta: named("shop-worker")})
	return d.confirm(apierrors.IsNotFound(err), "the API server says: %v", err)
}
