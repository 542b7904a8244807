package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/resources"
)

var local = formationtest.Shared(formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{testapi.CRDs}})

// children are what every contender builds in each pass.
func children(namespace string) (all []client.Object) {
	meta := func(name string, i int) metav1.ObjectMeta {
		name = fmt.Sprint(name, "-", i)
		return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app": name, "part-of": "shop"}}
	}
	pod := func(m metav1.ObjectMeta) corev1.PodTemplateSpec {
		return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: m.Labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: "app", Image: "app:1", Args: []string{"--listen=:8080"},
				Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
				Env:   []corev1.EnvVar{{Name: "ROLE", Value: m.Name}, {Name: "LOG_LEVEL", Value: "info"}},
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
					corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi"),
				}},
				VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/app"}},
			}},
			Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "config-0"}},
			}}},
		}}
	}
	for i := range 2 {
		all = append(all, &corev1.Secret{ObjectMeta: meta("secret", i), Data: map[string][]byte{"user": []byte("shop"), "password": []byte("not a real one")}})
	}
	for i := range 5 {
		all = append(all, &corev1.ConfigMap{ObjectMeta: meta("config", i), Data: map[string]string{"mode": "live", "app.yaml": "workers: 4\ntimeout: 30s\n"}})
	}
	for i := range 6 {
		m := meta("web", i)
		all = append(all, &corev1.Service{ObjectMeta: m, Spec: corev1.ServiceSpec{
			Selector: m.Labels, Ports: []corev1.ServicePort{{Name: "http", Port: 80, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromString("http")}},
		}})
	}
	db, job := meta("db", 0), &batchv1.Job{ObjectMeta: meta("migrate", 0)}
	job.Spec.Template = pod(job.ObjectMeta)
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	all = append(all, job, &appsv1.StatefulSet{ObjectMeta: db, Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: db.Labels}, Template: pod(db),
	}})
	for i := range 5 {
		m := meta("web", i)
		all = append(all, &appsv1.Deployment{ObjectMeta: m, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: m.Labels}, Template: pod(m),
		}})
	}
	return all
}

// A pass is over one owner.
type pass = func(context.Context, *testapi.Widget) error

// A reconciler sets itself up, and returns its pass.
type reconciler func(b *testing.B, mgr manager.Manager, owner *testapi.Widget) pass

// BenchmarkSettledPass is one pass over 20 children that are as wanted. CPU time is the whole process's.
func BenchmarkSettledPass(b *testing.B) {
	ctrllog.SetLogger(logr.Discard())
	for _, c := range []struct {
		name  string
		setUp reconciler
		// others is how many other owners have a pass in between. Only the first owner has children.
		others int
	}{{"Formation", engine, 0}, {"FormationAmong1000", engine, 999}, {"CreateOrUpdate", handWritten, 0}, {"BlindApply", blindApply, 0}, {"Flux", flux, 0}} {
		b.Run(c.name, func(b *testing.B) {
			namespace, owners := local(b).Namespace(b), make([]*testapi.Widget, 1+c.others)
			for i := range owners {
				owners[i] = &testapi.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("shop-", i)}}
				expect.NoError(b, local(b).Client().Create(b.Context(), owners[i]))
			}
			owner := owners[0]
			tap := formationtest.NewTap(local(b).Config())
			mgr, err := manager.New(tap.Config(), manager.Options{
				Scheme: local(b).Client().Scheme(), Metrics: metricsserver.Options{BindAddress: "0"},
				Controller: config.Controller{SkipNameValidation: new(true)},
				Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{owner.Namespace: {}}},
			})
			expect.NoError(b, err)
			passOver := c.setUp(b, mgr, owner)
			settled := func(ctx context.Context) error { return passOver(ctx, owner) }
			passOthers := func() {
				for _, other := range owners[1:] {
					expect.NoError(b, passOver(b.Context(), other))
				}
			}
			go func() { _ = mgr.Start(b.Context()) }() // a pass fails if it has not started
			formationtest.Eventually(b, func() error { return errors.Join(settled(b.Context()), rolledOut(b, owner.Namespace)) })
			formationtest.Eventually(b, func() error { return settled(b.Context()) })
			passOthers()

			tap.Reset()
			b.ReportAllocs()
			began := cpuTime(b)
			for b.Loop() {
				if expect.NoError(b, settled(b.Context())); c.others > 0 {
					paused := cpuTime(b)
					b.StopTimer()
					passOthers()
					b.StartTimer()
					began += cpuTime(b) - paused
				}
			}
			b.ReportMetric(float64((cpuTime(b)-began).Microseconds())/float64(b.N), "cpu-µs/op")
			b.ReportMetric(float64(len(tap.Requests()))/float64(b.N), "requests/op")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	expect.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func rolledOut(b *testing.B, namespace string) error {
	var list appsv1.DeploymentList
	available, err := 0, local(b).Client().List(b.Context(), &list, client.InNamespace(namespace))
	for _, d := range list.Items {
		available += int(d.Status.AvailableReplicas)
	}
	if available < 5 {
		return errors.Join(err, errors.New("the Deployments are not available"))
	}
	return err
}

func engine(b *testing.B, mgr manager.Manager, owner *testapi.Widget) pass {
	e, err := formation.NewEngine(mgr, formation.Definition[*testapi.Widget]{
		Name: "bench",
		Owns: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &batchv1.Job{}, &appsv1.StatefulSet{}, &appsv1.Deployment{}},
	}, formation.Options{Namespace: owner.Namespace})
	expect.NoError(b, err)
	expect.NoError(b, builder.ControllerManagedBy(mgr).Named("bench").WatchesRawSource(e.Source()).
		Complete(reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { return reconcile.Result{}, nil })))
	return func(ctx context.Context, w *testapi.Widget) error {
		f := formation.New()
		if w == owner {
			for i, obj := range children(owner.Namespace) {
				f.Group([]string{"config", "services", "workloads"}[min(i/7, 2)], resources.New(obj))
			}
		}
		report, err := e.Converge(ctx, w, f)
		if !report.Ready() {
			return errors.Join(err, errors.New(report.Message))
		}
		return err
	}
}

// handWritten sets only what differs, so that the API server's defaults cause no write. It
// checks no readiness, prunes nothing and writes no status, all of which the engine does.
func handWritten(_ *testing.B, mgr manager.Manager, owner *testapi.Widget) pass {
	template := func(live, want *corev1.PodTemplateSpec) {
		if !equality.Semantic.DeepDerivative(*want, *live) {
			*live = *want
		}
	}
	mutate := func(live, wanted client.Object) {
		switch want := wanted.(type) {
		case *corev1.Secret:
			live.(*corev1.Secret).Data = want.Data
		case *corev1.ConfigMap:
			live.(*corev1.ConfigMap).Data = want.Data
		case *corev1.Service:
			spec := &live.(*corev1.Service).Spec
			spec.Selector, spec.Ports = want.Spec.Selector, want.Spec.Ports
		case *batchv1.Job:
			template(&live.(*batchv1.Job).Spec.Template, &want.Spec.Template)
		case *appsv1.StatefulSet:
			spec := &live.(*appsv1.StatefulSet).Spec
			spec.Replicas, spec.Selector = want.Spec.Replicas, want.Spec.Selector
			template(&spec.Template, &want.Spec.Template)
		case *appsv1.Deployment:
			spec := &live.(*appsv1.Deployment).Spec
			spec.Replicas, spec.Selector = want.Spec.Replicas, want.Spec.Selector
			template(&spec.Template, &want.Spec.Template)
		}
		live.SetLabels(wanted.GetLabels())
	}
	return func(ctx context.Context, _ *testapi.Widget) error {
		for _, want := range children(owner.Namespace) {
			kinds, _, _ := mgr.GetScheme().ObjectKinds(want)
			empty, _ := mgr.GetScheme().New(kinds[0])
			live := empty.(client.Object)
			live.SetNamespace(want.GetNamespace())
			live.SetName(want.GetName())
			if _, err := controllerutil.CreateOrUpdate(ctx, mgr.GetClient(), live, func() error {
				mutate(live, want)
				return controllerutil.SetControllerReference(owner, live, mgr.GetScheme())
			}); err != nil {
				return err
			}
		}
		return nil
	}
}

func manifests(scheme *runtime.Scheme, namespace string) (all []*unstructured.Unstructured, err error) {
	for _, obj := range children(namespace) {
		u := &unstructured.Unstructured{}
		if err := scheme.Convert(obj, u, nil); err != nil {
			return nil, err
		}
		delete(u.Object, "status")
		all = append(all, u)
	}
	return all, nil
}

func blindApply(_ *testing.B, mgr manager.Manager, owner *testapi.Widget) pass {
	return func(ctx context.Context, _ *testapi.Widget) error {
		all, err := manifests(mgr.GetScheme(), owner.Namespace)
		for _, u := range all {
			err = errors.Join(err, mgr.GetClient().Apply(ctx, client.ApplyConfigurationFromUnstructured(u), client.FieldOwner("bench"), client.ForceOwnership))
		}
		return err
	}
}

func flux(_ *testing.B, mgr manager.Manager, owner *testapi.Widget) pass {
	applier := ssa.NewResourceManager(mgr.GetClient(), polling.NewStatusPoller(mgr.GetClient(), mgr.GetRESTMapper(), polling.Options{}), ssa.Owner{Field: "bench", Group: "bench"})
	return func(ctx context.Context, _ *testapi.Widget) error {
		all, err := manifests(mgr.GetScheme(), owner.Namespace)
		if err == nil {
			_, err = applier.ApplyAll(ctx, all, ssa.DefaultApplyOptions())
		}
		return err
	}
}
