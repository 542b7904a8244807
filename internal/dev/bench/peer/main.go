// Peer is the WebApp operator as a careful author would write it on controller-runtime alone. It makes
// the objects of examples/webapp in the same order, and leaves out spec.web and spec.database.
package main

import (
	"flag"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
)

// workers is as many as the SDK's default.
const workers = 8

func main() {
	profiler := flag.String("pprof-bind-address", "0", "where to serve profiles")
	flag.Parse() // controller-runtime has added --kubeconfig
	ctrl.SetLogger(zap.New())
	if err := run(*profiler); err != nil {
		log.Fatal(err)
	}
}

func run(profiler string) error {
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	config, err := ctrl.GetConfig() // which has no rate limit
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"}, PprofBindAddress: profiler,
		Cache: cache.Options{
			DefaultLabelSelector: labels.SelectorFromSet(labels.Set{managedByLabel: operatorName}),
			DefaultTransform:     cache.TransformStripManagedFields(),
			ByObject:             map[client.Object]cache.ByObject{&v1alpha1.WebApp{}: {Label: labels.Everything()}},
		},
	})
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(mgr).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		For(&v1alpha1.WebApp{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}).Owns(&corev1.Service{}).Owns(&appsv1.StatefulSet{}).Owns(&batchv1.Job{}).Owns(&appsv1.Deployment{}).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(appOfSecret)).
		Complete(reconciler{Client: mgr.GetClient(), api: mgr.GetAPIReader()})
	if err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
