package formation_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

type updatingWithContext struct {
	bare
	update func(context.Context)
}

func (u updatingWithContext) Update(ctx context.Context, _ runtime.Object) error {
	u.update(ctx)
	return nil
}

// callSites make each of an author's functions call wait, and say how status names that function.
var callSites = map[string]func(r *rig, wait func(context.Context)){
	"Build: ": func(r *rig, wait func(context.Context)) {
		r.wantBuild(func(ctx context.Context, _ *testapi.Widget, _ formation.View) (*formation.Formation, error) {
			wait(ctx)
			return formation.New(), nil
		})
	},
	"Status: ": func(r *rig, wait func(context.Context)) {
		r.definition.Status = func(ctx context.Context, w *testapi.Widget, _ formation.View, _ formation.Report) error {
			wait(ctx)
			w.Status.Note = "late"
			return nil
		}
		r.want()
	},
	"its Converged hook: ": func(r *rig, wait func(context.Context)) {
		r.want(converging{bare{configMap("a")}, func(ctx context.Context, _ client.Client, _ string) (bool, error) {
			wait(ctx)
			return true, nil
		}})
	},
	"its Update hook: ": func(r *rig, wait func(context.Context)) {
		r.want(updatingWithContext{bare{configMap("a")}, wait})
	},
	"its Reconcile hook: ": func(r *rig, wait func(context.Context)) {
		r.want(reconciling{bare{configMap("a")}, func(ctx context.Context, _ client.Client, _ metav1.Object) (bool, error) {
			wait(ctx)
			return false, nil
		}})
	},
}

func TestCodeThatIgnoresItsDeadlineStallsItsOwnerUntilItReturns(t *testing.T) {
	t.Parallel()
	for name, install := range callSites {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &corev1.ConfigMap{})
			r.options.CallTimeout = time.Second
			server, answer := context.WithCancel(t.Context())
			defer answer()
			install(r, func(context.Context) { <-server.Done() })
			r.awaitStalled("TimedOut", name+"it did not return in time (the limit is 1s)")
			answer()
			r.awaitReady()
		})
	}
}

func TestHangingCodeIsCancelledWhenItsOwnerChangesOrGoes(t *testing.T) {
	t.Parallel()
	for name, install := range callSites {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, &corev1.ConfigMap{})
			r.options.CallTimeout = time.Hour
			calls := make(chan context.Context, 100)
			install(r, func(ctx context.Context) {
				calls <- ctx
				<-ctx.Done()
			})
			first := receive(r, calls)
			r.tamper(r.widget(), `{"spec":{"port":1}}`)
			receive(r, first.Done())
			second := receive(r, calls)
			r.delete(r.widget())
			receive(r, second.Done())
		})
	}
}

func TestHangingFinalizeSaysSoAndCanBeSkipped(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.options.CallTimeout = time.Second
	r.definition.Finalize = func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
		<-t.Context().Done()
		return formation.New(), nil
	}
	r.want(res(configMap("a")))
	r.awaitReady()
	r.delete(r.widget())
	r.awaitStalled("TimedOut", "Finalize: it did not return in time", "remove the finalizer")
	r.tamper(r.widget(), `{"metadata":{"finalizers":["formation/%s-teardown"]}}`, r.definition.Name)
	r.awaitGone(r.widget())
}

func TestHealthyOwnerIsServedHoweverManyHang(t *testing.T) {
	const hanging = 300 // a minute's worth, if each took the one worker for as long as the first does
	r := newRig(t, &corev1.ConfigMap{})
	r.options.Workers, r.options.CallTimeout = 1, time.Hour
	var calls atomic.Int32
	healthy := r.definition.Build
	r.definition.Build = func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
		if w.Name != "w" {
			calls.Add(1)
			<-t.Context().Done()
		}
		return healthy(ctx, w, view)
	}
	for i := range hanging {
		r.create(&testapi.Widget{ObjectMeta: named(fmt.Sprint("hangs-", i))})
	}
	began := time.Now()
	r.want(res(configMap("a")))
	r.awaitReady()
	await(r, r.widget(), hanging, func(*testapi.Widget) int32 { return calls.Load() })
	t.Logf("all were looked at within %s of the operator's start", time.Since(began))
	r.want(res(configMap("b")))
	r.awaitReady()
}

func TestHangingHealthStallsItsOwner(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.options.CallTimeout = time.Second
	server, answer := context.WithCancel(t.Context())
	defer answer()
	r.want(res(configMap("a")).WithHealth(func(*corev1.ConfigMap) formation.Health {
		<-server.Done()
		return formation.Ready()
	}))
	r.awaitStalled("TimedOut", "its Health hook: it did not return in time")
	answer()
	r.awaitReady()
}

func TestHangingFunctionOfASetHoldsNoWorker(t *testing.T) {
	r := newSetRig(t, &corev1.Secret{})
	r.options.Workers, r.options.CallTimeout = 1, time.Second
	server, answer := context.WithCancel(t.Context())
	defer answer()
	hangs := make(chan struct{}, 100)
	r.want(building(newShards("shard", 1, "a"), func(*corev1.ConfigMap) {
		hangs <- struct{}{}
		<-server.Done()
	}).ToResource())
	receive(r, hangs)
	r.mu.Lock()
	r.builds = append(r.builds, constant(formation.New(res(secret("healthy")))))
	r.mu.Unlock()
	healthy := edit(r.widget(), func(w *testapi.Widget) { w.Name, w.Spec.Revision = "healthy", 1 })
	r.create(healthy)
	await(r, healthy, true, isReady)
}

func TestContextOfBuildLastsForTheFunctionsOfItsSet(t *testing.T) {
	r := newSetRig(t)
	r.wantBuild(func(ctx context.Context, _ *testapi.Widget, _ formation.View) (*formation.Formation, error) {
		set := newShards("shard", 1, "a")
		set.Needs = func(formation.Slot) ([]client.Object, error) { return nil, ctx.Err() }
		return formation.New(set.ToResource()), nil
	})
	r.awaitReady()
}
