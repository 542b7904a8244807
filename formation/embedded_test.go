package formation_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

type widgetEngine = formation.Engine[*testapi.Widget]

// handWrite runs the function as a hand-written reconciler, in place of the Definition's own.
func (r *rig) handWrite(reconciler func(context.Context, *widgetEngine, *testapi.Widget) error) {
	r.setUp = func(mgr manager.Manager) error {
		engine, err := formation.NewEngine(mgr, r.definition, r.options)
		if err != nil {
			return err
		}
		return builder.ControllerManagedBy(mgr).For(&testapi.Widget{}).WatchesRawSource(engine.Source()).
			Complete(reconcile.AsReconciler(mgr.GetClient(), objectFunc(
				func(ctx context.Context, w *testapi.Widget) error {
					if w.Namespace != r.ns {
						return nil
					}
					r.sawPoke(w)
					return reconciler(ctx, engine, w)
				})))
	}
}

type objectFunc func(context.Context, *testapi.Widget) error

func (f objectFunc) Reconcile(ctx context.Context, w *testapi.Widget) (reconcile.Result, error) {
	return reconcile.Result{}, f(ctx, w)
}

func TestHandWrittenReconcilerGetsTheSameGuarantees(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &rbacv1.ClusterRole{})
	role := &rbacv1.ClusterRole{ObjectMeta: named("role-" + r.ns)}
	r.handWrite(func(ctx context.Context, engine *widgetEngine, w *testapi.Widget) error {
		one := engine.Apply
		if w.Spec.Revision == 2 {
			one = engine.Remove
		}
		if _, err := one(ctx, w, res(configMap("single", "k", "v"))); err != nil {
			return err
		}
		if _, err := engine.Apply(ctx, w, res(role)); err != nil {
			return err
		}
		f := formation.New(res(configMap("kept")))
		if w.Spec.Revision == 0 {
			f.Group("more", res(configMap("dropped")))
		}
		_, err := engine.Converge(ctx, w, f)
		return err
	})
	r.want()
	equal(r, "states", statesOf(r.awaitReady()), []string{"1/kept Ready", "more/dropped Ready"})
	r.tamper(configMap("single"), `{"data":null}`)
	await(r, configMap("single"), map[string]string{"k": "v"}, dataOf)
	r.assertQuiet()

	r.want()
	r.awaitReady()
	equal(r, "deletes", r.deletes(), []string{"delete configmaps dropped"})
	r.want()
	r.awaitGone(configMap("single"))

	r.delete(r.widget())
	r.awaitGone(r.widget())
	r.assertAbsent(role)
}

func TestEngineHandsBackAnOwnerThatCanBeWritten(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	written := make(chan error, 1)
	r.handWrite(func(ctx context.Context, engine *widgetEngine, w *testapi.Widget) error {
		first := w.Status.ObservedGeneration == 0
		if first {
			w.Status.Note = "set before, "
		}
		report, err := engine.Converge(ctx, w, formation.New(res(configMap("a"))))
		if first && report.Ready() && len(written) == 0 {
			w.Status.Note += string(report.Steps[0].Action)
			written <- r.Status().Update(ctx, w)
		}
		return err
	})
	r.want()
	await(r, r.widget(), "set before, Create", func(w *testapi.Widget) string { return w.Status.Note })
	r.must(<-written)
	r.awaitReady()
}

func TestEngineAnswersForWhatItCannotDo(t *testing.T) {
	r := newRig(t, &batchv1.Job{})
	r.acrossNamespaces()
	var reports sync.Map
	r.handWrite(func(ctx context.Context, engine *widgetEngine, w *testapi.Widget) error {
		report, err := engine.Apply(ctx, w, res(edit(job("j", "v1"), func(j *batchv1.Job) { j.Spec.TTLSecondsAfterFinished = new(int32(1)) })))
		reports.Store(w.Name, fmt.Sprintf("%s: %s: %v", report.Reason, report.Message, err))
		return nil
	})
	r.want()
	r.create(&testapi.Widget{ObjectMeta: named("of-another-shard")})
	for name, want := range map[string]string{"w": "^BuildFailed: .*ttlSecondsAfterFinished.*<nil>$", "of-another-shard": "^NotServed: .*<nil>$"} {
		r.eventually(func() error {
			if got, _ := reports.Load(name); !regexp.MustCompile(want).MatchString(fmt.Sprint(got)) {
				return fmt.Errorf("%s: got %v, want %s", name, got, want)
			}
			return nil
		})
	}
	r.assertChildWrites()
}

func TestMisusedEngineSaysSo(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	engine, err := formation.NewEngine(r.newManager(), r.definition, r.options)
	r.must(err)
	for want, e := range map[string]*widgetEngine{"WatchesRawSource": engine, "not from NewEngine": {}} {
		if _, err := e.Converge(t.Context(), r.widget(), formation.New()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
