package formation_test

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
)

// A reconciler hands one of its objects over to the engine.
func ExampleEngine_Apply() {
	reconcileSettings := func(ctx context.Context, engine *formation.Engine[*v1alpha1.WebApp], app *v1alpha1.WebApp) (ctrl.Result, error) {
		settings := resources.New(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: app.Name}, Data: app.Spec.Config})
		if len(app.Spec.Config) == 0 {
			_, err := engine.Remove(ctx, app, settings)
			return ctrl.Result{}, err
		}
		_, err := engine.Apply(ctx, app, settings)
		return ctrl.Result{}, err
	}
	_ = reconcileSettings // it needs a cluster
}
