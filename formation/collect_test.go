package formation_test

import (
	"context"
	"sync/atomic"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// lateChild returns a rig whose owner was deleted before it got two children that can have no
// owner reference, of which one is retained. Only somebody else's finalizer keeps the owner.
func lateChild(t *testing.T, configure ...func(*rig)) (r *rig, late, kept *rbacv1.ClusterRole) {
	r = newRig(t, &rbacv1.ClusterRole{})
	r.definition.BuildWhileDeleting = true
	for _, apply := range configure {
		apply(r)
	}
	late, kept = &rbacv1.ClusterRole{ObjectMeta: named("late-" + r.ns)}, &rbacv1.ClusterRole{ObjectMeta: named("kept-" + r.ns)}
	r.wantBuild(func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
		if w.DeletionTimestamp == nil {
			return formation.New(), nil
		}
		return formation.New(res(late), with(kept, formation.Policy{OnRemoval: formation.Retain})), nil
	})
	r.awaitReady()
	r.tamper(r.widget(), `{"metadata":{"finalizers":["example.com/theirs"]}}`)
	r.delete(r.widget())
	for _, role := range []*rbacv1.ClusterRole{late, kept} {
		await(r, role, role.Name, (*rbacv1.ClusterRole).GetName)
	}
	return r, late, kept
}

func (r *rig) releaseOwner() {
	r.Helper()
	r.tamper(r.widget(), `{"metadata":{"finalizers":null}}`)
	r.awaitGone(r.widget())
}

func TestChildMadeTooLateForAFinalizerStillGoesWithItsOwner(t *testing.T) {
	for name, release := range map[string]func(*rig){
		"while the operator runs": (*rig).releaseOwner,
		"while it is down":        func(r *rig) { r.stop(); r.releaseOwner(); r.start() },
		"when the name is taken":  func(r *rig) { r.stop(); r.releaseOwner(); r.create(r.widget()); r.start() },
		"without its label": func(r *rig) {
			r.stop()
			r.tamper(&rbacv1.ClusterRole{ObjectMeta: named("late-" + r.ns)}, `{"metadata":{"labels":null}}`)
			r.releaseOwner()
			r.start()
		},
		"after a failed delete": func(r *rig) {
			var failed atomic.Bool
			r.tap.Intercept(func(q formationtest.Request) error {
				if q.Verb == "delete" && !failed.Swap(true) {
					return apierrors.NewServiceUnavailable("not now")
				}
				return nil
			})
			r.releaseOwner()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, late, kept := lateChild(t)
			r.passes(2)
			equal(r, "deletes while the owner exists", r.deletes(), nil)
			release(r)
			r.awaitGone(late)
			r.want()
			r.passes(2)
			get(r, kept)
		})
	}
}

func TestLateChildIsCollectedByAnEmbeddedEngine(t *testing.T) {
	r, late, _ := lateChild(t, func(r *rig) {
		r.handWrite(func(ctx context.Context, engine *widgetEngine, w *testapi.Widget) error {
			f, err := r.definition.Build(ctx, w, formation.View{})
			if err == nil {
				_, err = engine.Converge(ctx, w, f)
			}
			return err
		})
	})
	r.releaseOwner()
	r.awaitGone(late)
}

func TestLateChildStaysIfItsOwnerHasOnlyLeftTheCache(t *testing.T) {
	r, late, _ := lateChild(t)
	r.acrossNamespaces() // whose selector the owner does not match
	r.tamper(r.widget(), `{"metadata":{"labels":{"rig":"another"}}}`)
	r.start()
	ownerReads := func() int {
		return len(r.requests(func(q formationtest.Request) bool { return q.Verb == "get" && q.Resource == "widgets" && q.Code != 0 }))
	}
	// One worker collects, so a second read shows that it has acted on the first.
	await(r, late, true, func(*rbacv1.ClusterRole) bool { return ownerReads() >= 2 })
	equal(r, "deletes", r.deletes(), nil)
	r.releaseOwner()
	r.awaitGone(late)
}

func TestSuccessorWaitsForALateChildToBeCollectedAndMakesItAnew(t *testing.T) {
	r, late, _ := lateChild(t)
	r.stop()
	r.releaseOwner()
	old := get(r, late).UID
	var allow func()
	r.prepare = func(tap *formationtest.Tap) {
		allow = tap.Intercept(func(q formationtest.Request) error {
			if q.Verb == "delete" {
				return apierrors.NewServiceUnavailable("not now")
			}
			return nil
		})
	}
	r.start()
	r.want(res(late))
	r.awaitReconciling("Terminating", late.Name)
	allow()
	r.awaitReady()
	equal(r, "it is the old one", get(r, late).UID == old, false)
}

func TestOrphanedChildIsNotCollected(t *testing.T) {
	r := newRig(t, &rbacv1.ClusterRole{})
	orphan := &rbacv1.ClusterRole{ObjectMeta: named("orphan-" + r.ns)}
	r.want(res(orphan))
	r.awaitReady()
	r.delete(r.widget(), client.PropagationPolicy(metav1.DeletePropagationOrphan))
	r.awaitGone(r.widget())

	r.definition.BuildWhileDeleting = true
	r.start()
	r.want()
	r.awaitReady()
	r.passes(2)
	equal(r, "deletes", r.deletes(), nil)
	get(r, orphan)
}
