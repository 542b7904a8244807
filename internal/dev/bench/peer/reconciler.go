package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
)

type reconciler struct {
	client.Client
	api client.Reader
	// gated is set once an earlier step is not ready. Children are then repaired, and not created or changed.
	gated bool
}

// A wait is why an app is not ready. The zero value is none.
type wait struct {
	reason, message string
	failed          bool
}

func (r reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var app v1alpha1.WebApp
	if err := r.Get(ctx, req.NamespacedName, &app); err != nil || app.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	awaited, err := r.converge(ctx, &app)
	if err != nil && !isStale(err) {
		awaited = wait{"Retrying", err.Error(), false}
	}
	if !isStale(err) {
		err = errors.Join(err, r.setStatus(ctx, &app, awaited))
	}
	if isStale(err) {
		return ctrl.Result{RequeueAfter: 50 * time.Millisecond}, nil // the cache is about to catch up
	}
	return ctrl.Result{}, err
}

func isStale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

func (r reconciler) converge(ctx context.Context, app *v1alpha1.WebApp) (wait, error) {
	password, err := r.ensurePassword(ctx, app)
	if err != nil {
		return wait{}, err
	}
	if _, err := ensure(ctx, r, app, configMap(app), func(live, want *corev1.ConfigMap) { live.Data = want.Data }, func(live, want *corev1.ConfigMap) bool {
		return equality.Semantic.DeepEqual(live.Data, want.Data)
	}); err != nil {
		return wait{}, err
	}
	// A digest of the password could be tested against guesses, so the pods roll on the Secret's version.
	secretStamp := digest(password.UID, password.ResourceVersion)

	db, err := ensure(ctx, r, app, database(app, secretStamp),
		func(live, want *appsv1.StatefulSet) {
			live.Spec.Replicas, live.Spec.Template = want.Spec.Replicas, want.Spec.Template
		},
		func(live, want *appsv1.StatefulSet) bool {
			return *live.Spec.Replicas == *want.Spec.Replicas && equality.Semantic.DeepDerivative(want.Spec.Template, live.Spec.Template)
		})
	if err := errors.Join(err, r.ensureService(ctx, app, databaseService(app))); err != nil {
		return wait{}, err
	}
	var awaited wait
	if s := db.Status; s.ObservedGeneration < db.Generation || s.UpdatedReplicas < 1 || s.AvailableReplicas < 1 {
		awaited = wait{"RollingOut", "waiting for the database", false}
	} else if awaited, err = r.migrate(ctx, app, migration(app, secretStamp)); err != nil {
		return wait{}, err
	}
	r.gated = awaited.reason != ""
	served, err := r.serve(ctx, app, digest(secretStamp, app.Spec.Config))
	return cmp.Or(awaited, served), err
}

// ensurePassword makes a Secret with no owner reference, since the database's claim outlives the app too.
func (r reconciler) ensurePassword(ctx context.Context, app *v1alpha1.WebApp) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: objectMeta(app, "db", nil)}
	if err := r.Get(ctx, client.ObjectKeyFromObject(secret), secret); !apierrors.IsNotFound(err) {
		return secret, err
	}
	secret.Labels[appLabel], secret.Data = app.Name, map[string][]byte{"password": []byte(rand.Text())}
	return secret, r.create(ctx, secret)
}

func appOfSecret(_ context.Context, secret client.Object) []ctrl.Request {
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: secret.GetNamespace(), Name: secret.GetLabels()[appLabel]}}}
}

// migrate runs a changed Job again, once the old one has gone with its pods.
func (r reconciler) migrate(ctx context.Context, app *v1alpha1.WebApp, want *batchv1.Job) (wait, error) {
	running, hash, live := wait{"JobRunning", "waiting for the migration", false}, digest(want), &batchv1.Job{}
	switch err := r.Get(ctx, client.ObjectKeyFromObject(want), live); {
	case apierrors.IsNotFound(err):
		return running, r.createChild(ctx, app, want, hash)
	case err != nil:
		return wait{}, err
	case !metav1.IsControlledBy(live, app):
		return wait{}, fmt.Errorf("the Job %s belongs to someone else", live.Name)
	case live.DeletionTimestamp != nil:
		return running, nil
	case live.Annotations[hashAnnotation] != hash:
		return running, r.delete(ctx, live)
	}
	for _, c := range live.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return wait{}, nil
		case c.Type == batchv1.JobFailed:
			return wait{"JobFailed", c.Message, true}, nil
		}
	}
	return running, nil
}

func (r reconciler) serve(ctx context.Context, app *v1alpha1.WebApp, stamp string) (awaited wait, _ error) {
	wanted := []*appsv1.Deployment{web(app, stamp)}
	if app.Spec.Worker {
		wanted = append(wanted, worker(app, stamp))
	}
	for _, want := range wanted {
		live, err := ensure(ctx, r, app, want, setDeployment, func(live, want *appsv1.Deployment) bool {
			return equality.Semantic.DeepDerivative(want.Spec.Replicas, live.Spec.Replicas) && equality.Semantic.DeepDerivative(want.Spec.Template, live.Spec.Template)
		})
		if err != nil {
			return wait{}, err
		}
		if s, n := live.Status, ptr.Deref(live.Spec.Replicas, 1); s.ObservedGeneration < live.Generation || s.UpdatedReplicas < n || s.AvailableReplicas < n || s.Replicas > n {
			awaited = wait{"RollingOut", "waiting for the Deployments", false}
		}
	}
	if err := r.ensureService(ctx, app, webService(app)); err != nil || r.gated || awaited.reason != "" || app.Spec.Worker {
		return awaited, err
	}
	var old appsv1.Deployment
	err := r.Get(ctx, client.ObjectKey{Namespace: app.Namespace, Name: app.Name + "-worker"}, &old)
	if err == nil && metav1.IsControlledBy(&old, app) && old.DeletionTimestamp == nil {
		err = r.delete(ctx, &old)
	}
	return wait{}, client.IgnoreNotFound(err)
}

func setDeployment(live, want *appsv1.Deployment) {
	live.Spec.Template = want.Spec.Template
	if want.Spec.Replicas != nil {
		live.Spec.Replicas = want.Spec.Replicas
	}
}

func (r reconciler) ensureService(ctx context.Context, app *v1alpha1.WebApp, want *corev1.Service) error {
	_, err := ensure(ctx, r, app, want,
		func(live, want *corev1.Service) {
			live.Spec.Selector, live.Spec.Ports = want.Spec.Selector, want.Spec.Ports
		},
		func(live, want *corev1.Service) bool {
			return equality.Semantic.DeepEqual(live.Spec.Selector, want.Spec.Selector) && equality.Semantic.DeepEqual(live.Spec.Ports, want.Spec.Ports)
		})
	return err
}

// ensure creates or updates a child, and returns it. The hash shows a field that was dropped, and same a field that has drifted.
func ensure[T any, P interface {
	*T
	client.Object
}](ctx context.Context, r reconciler, app *v1alpha1.WebApp, want P, set func(live, want P), same func(live, want P) bool) (P, error) {
	live := P(new(T))
	err := r.Get(ctx, client.ObjectKeyFromObject(want), live)
	if apierrors.IsNotFound(err) && r.gated {
		return want, nil
	}
	hash := digest(want)
	switch hasHash := live.GetAnnotations()[hashAnnotation] == hash; {
	case apierrors.IsNotFound(err):
		return want, r.createChild(ctx, app, want, hash)
	case err != nil:
		return nil, err
	case !metav1.IsControlledBy(live, app):
		return nil, fmt.Errorf("the %T %s belongs to someone else", live, live.GetName())
	case hasHash && same(live, want), !hasHash && r.gated:
		return live, nil
	}
	set(live, want)
	live.SetLabels(want.GetLabels())
	setHash(live, hash)
	ctrl.LoggerFrom(ctx).Info("Updating", "child", live.GetName())
	return live, r.Update(ctx, live)
}

func (r reconciler) createChild(ctx context.Context, app *v1alpha1.WebApp, child client.Object, hash string) error {
	setHash(child, hash)
	if err := ctrl.SetControllerReference(app, child, r.Scheme()); err != nil {
		return err
	}
	return r.create(ctx, child)
}

func (r reconciler) create(ctx context.Context, obj client.Object) error {
	ctrl.LoggerFrom(ctx).Info("Creating", "child", obj.GetName())
	err := r.Create(ctx, obj)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	taken := &metav1.PartialObjectMetadata{}
	gvk, _ := r.GroupVersionKindFor(obj) // Create has needed it too
	taken.SetGroupVersionKind(gvk)
	if r.api.Get(ctx, client.ObjectKeyFromObject(obj), taken) == nil && taken.Labels[managedByLabel] != operatorName {
		return fmt.Errorf("the name %s is taken by an object that lacks our label", obj.GetName())
	}
	return err
}

func (r reconciler) delete(ctx context.Context, obj client.Object) error {
	ctrl.LoggerFrom(ctx).Info("Deleting", "child", obj.GetName())
	return client.IgnoreNotFound(r.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationForeground)))
}

func (r reconciler) setStatus(ctx context.Context, app *v1alpha1.WebApp, awaited wait) error {
	reason, changed := awaited.reason, false
	if reason == "" {
		reason = "Ready"
	}
	for _, c := range []struct {
		name  string
		holds bool
	}{{"Ready", awaited.reason == ""}, {"Reconciling", awaited.reason != "" && !awaited.failed}, {"Stalled", awaited.failed}} {
		condition := metav1.Condition{Type: c.name, Status: metav1.ConditionFalse, Reason: reason, Message: awaited.message, ObservedGeneration: app.Generation}
		if c.holds {
			condition.Status = metav1.ConditionTrue
		}
		changed = meta.SetStatusCondition(&app.Status.Conditions, condition) || changed
	}
	if !changed {
		return nil
	}
	app.Status.ObservedGeneration = app.Generation
	return r.Status().Update(ctx, app)
}

func setHash(obj client.Object, hash string) {
	annotations := obj.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[hashAnnotation] = hash
	obj.SetAnnotations(annotations)
}

func digest(values ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values) // Kubernetes' types always can be
	return hex.EncodeToString(sum.Sum(nil))
}
