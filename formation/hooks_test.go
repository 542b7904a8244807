package formation_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

// bare is a Resource with no optional interface.
type bare struct{ object client.Object }

func (b bare) Type() string { return "bare" }
func (b bare) Name() string { return b.object.GetName() }
func (b bare) Runtime() client.Object {
	return edit(b.object, harness.Blank)
}
func (b bare) Create() (client.Object, error) { return edit(b.object, func(client.Object) {}), nil }

type converging struct {
	bare
	check func(context.Context, client.Client, string) (bool, error)
}

func (c converging) Converged(ctx context.Context, cl client.Client, namespace string) (bool, error) {
	return c.check(ctx, cl, namespace)
}

type updating struct {
	bare
	update func(runtime.Object) error
}

func (u updating) Update(_ context.Context, live runtime.Object) error { return u.update(live) }

type reconciling struct {
	bare
	reconcile func(context.Context, client.Client, metav1.Object) (bool, error)
}

func (r reconciling) Reconcile(ctx context.Context, c client.Client, owner metav1.Object) (bool, error) {
	return r.reconcile(ctx, c, owner)
}

type wrapper struct{ formation.Resource }

func (w wrapper) Unwrap() formation.Resource { return w.Resource }

func TestResourceWithoutHooksIsDoneOnceWrittenUnlessItWrapsOne(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	r.script("bad", formationtest.Behavior{Fault: formationtest.ImagePull})
	r.want(bare{deployment("web", "bad")})
	equal(r, "type", r.awaitReady().Status.Resources[0].Type, "bare")
	r.want(wrapper{wrapper{res(deployment("web", "bad"))}})
	r.awaitReconciling("RollingOut")
}

func TestConvergedHoldsTheGateAndIsQuiet(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	var outside atomic.Bool
	r.want(
		converging{bare{configMap("a")}, func(ctx context.Context, c client.Client, namespace string) (bool, error) {
			err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "approval"}, &corev1.ConfigMap{})
			return err == nil && outside.Load(), err
		}},
		res(configMap("after")))
	r.awaitReconciling("Retrying", "ConfigMap "+r.ns+"/a: its Converged hook", "approval")
	r.create(configMap("approval"))
	r.awaitReconciling("Progressing", "ConfigMap "+r.ns+"/a")
	r.assertAbsent(configMap("after"))

	outside.Store(true) // only polling can see this
	r.awaitReady()
	r.assertQuiet()
	r.delete(configMap("approval")) // and only a watch this
	r.awaitReconciling("Retrying")
}

func TestUpdateHookReplacesTheMerge(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	setA := func(value string) formation.Resource {
		return updating{bare{configMap("c", "a", value, "b", value)}, func(live runtime.Object) error {
			c, ok := live.(*corev1.ConfigMap)
			if !ok || value == "refuse" {
				return formation.ErrWrongResourceType
			}
			c.Data["a"] = value
			return nil
		}}
	}
	r.want(setA("1"))
	r.awaitReady()
	r.want(setA("2"))
	r.awaitReady()
	equal(r, "data", get(r, configMap("c")).Data, map[string]string{"a": "2", "b": "1"})
	r.tamper(configMap("c"), `{"data":{"a":"x","b":"x"}}`)
	await(r, configMap("c"), map[string]string{"a": "2", "b": "x"}, dataOf)
	r.assertQuiet()

	r.want(setA("refuse"))
	r.awaitStalled("HookFailed", "ConfigMap "+r.ns+"/c: its Update hook: wrong resource type")
	r.assertChildWrites()
}

func TestUpdateHookDoesNotFightAWebhook(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	r.mutate(raiseCPUAndInject)
	r.want(updating{bare{deployment("web", "web:1")}, func(live runtime.Object) error {
		d, _ := live.(*appsv1.Deployment)
		lowCPU(d)
		return nil
	}})
	r.awaitRolledOut(deployment("web", ""))
	r.passes(3)
	r.tap.Reset()
	r.passes(5)
	r.assertChildWrites()
}

func TestReconcileHookOwnsItsObject(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &appsv1.Deployment{})
	opaque := reconciling{bare{configMap("own")}, func(ctx context.Context, c client.Client, owner metav1.Object) (bool, error) {
		own := edit(configMap("own"), func(c *corev1.ConfigMap) { c.Namespace = owner.GetNamespace() })
		if err := c.Get(ctx, client.ObjectKeyFromObject(own), own); !apierrors.IsNotFound(err) {
			return false, err
		}
		return true, c.Create(ctx, own)
	}}
	release := r.script("web:1", formationtest.Behavior{Fault: formationtest.NeverReady})
	r.want(res(deployment("web", "web:1")), opaque)
	r.awaitReconciling("RollingOut")
	r.assertAbsent(configMap("own"))

	show := r.tap.HoldWatches("configmaps")
	release()
	r.awaitReady()
	r.passes(3)
	show()
	r.assertChildWrites("apply deployments web", "create configmaps own")
	equal(r, "annotations", get(r, configMap("own")).Annotations, nil)
	r.awaitEvent("Normal Reconciled", "ConfigMap "+r.ns+"/own")
	r.assertQuiet()

	r.delete(configMap("own"))
	await(r, configMap("own"), "own", (*corev1.ConfigMap).GetName)

	r.want(reconciling{opaque.bare, func(context.Context, client.Client, metav1.Object) (bool, error) {
		return false, errors.New("out of luck")
	}})
	r.awaitStalled("HookFailed", "its Reconcile hook: out of luck")
	r.want()
	r.awaitReady()
	get(r, configMap("own"))
}

func TestHealthOfAnyShapeFitsStatus(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	want := func(check func(*corev1.ConfigMap) formation.Health) { r.want(res(configMap("a")).WithHealth(check)) }
	want(func(*corev1.ConfigMap) formation.Health {
		return formation.Health{Reason: "not a word", Message: strings.Repeat("é", 40000)}
	})
	r.awaitReconciling("Progressing", "not a word: éé")
	want(func(*corev1.ConfigMap) formation.Health { panic("oops") })
	r.awaitStalled("HookFailed", "its Health hook: panic: oops")
}

func TestFrozenChildIsLeftAloneUntilItThaws(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.want(res(configMap("a", "k", "1")), res(configMap("b")))
	r.awaitReady()
	r.passes(1)
	show := r.tap.HoldWatches("configmaps") // the engine must notice even if its cache has not
	r.tamper(configMap("a"), `{"metadata":{"annotations":{%q:"Disabled"}},"data":{"k":"by hand"}}`, formation.UpdateKey)
	r.tamper(configMap("b"), `{"metadata":{"annotations":{%q:"DISABLED"}}}`, formation.UpdateKey)
	r.want(res(configMap("a", "k", "2")), res(configMap("after")))
	r.awaitReconciling("Frozen", "ConfigMap "+r.ns+"/a: a change is held back")
	r.assertAbsent(configMap("after"))
	r.want(res(configMap("a", "k", "1")))
	r.awaitCondition(status.ConditionReady, "Ready", "ConfigMap "+r.ns+"/a: it is frozen", "ConfigMap "+r.ns+"/b: it is no longer wanted")
	show()
	equal(r, "data", get(r, configMap("a")).Data["k"], "by hand")
	r.assertQuiet()

	r.tamper(configMap("a"), `{"metadata":{"annotations":{%q:null}}}`, formation.UpdateKey)
	r.tamper(configMap("b"), `{"metadata":{"annotations":{%q:null}}}`, formation.UpdateKey)
	await(r, configMap("a"), map[string]string{"k": "1"}, dataOf)
	r.awaitGone(configMap("b"))
}

func TestFormationCanThawWhatItFroze(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	for _, value := range []string{"1", "2"} {
		r.want(res(edit(configMap("a", "k", value), func(c *corev1.ConfigMap) { c.Annotations = map[string]string{formation.UpdateKey: "disabled"} })))
		r.awaitReady()
	}
	equal(r, "data while frozen", get(r, configMap("a")).Data["k"], "1")
	r.want(res(configMap("a", "k", "3")))
	r.awaitReady()
	equal(r, "data", get(r, configMap("a")).Data["k"], "3")
}

func TestPausedOwnerGetsOnlyStatusWrites(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.OrderedTeardown = true
	r.want(res(configMap("a", "k", "1")), res(configMap("dropped")))
	r.awaitReady()
	r.tamper(r.widget(), `{"metadata":{"annotations":{%q:"true"}}}`, formation.PausedKey)
	r.passes(1)
	r.tap.Reset()
	r.tamper(configMap("a"), `{"data":{"k":"x"}}`)
	r.want(res(configMap("a", "k", "1")), res(configMap("new")))
	r.passes(2)
	await(r, r.widget(), 2, func(w *testapi.Widget) int64 { return w.Status.ObservedGeneration }) // a poke can beat a pass's status
	conditions := r.owner().Status.Conditions
	if ready := meta.FindStatusCondition(conditions, status.ConditionReady); ready.Reason != "Paused" || ready.ObservedGeneration != 2 ||
		!meta.IsStatusConditionFalse(conditions, status.ConditionReady) || !meta.IsStatusConditionFalse(conditions, status.ConditionReconciling) {
		t.Errorf("conditions of a paused owner: %+v", conditions)
	}
	r.delete(r.widget())
	r.passes(2)
	equal(r, "writes other than status", r.requests(func(q formationtest.Request) bool { return q.IsWrite() && q.Subresource != "status" }), nil)

	r.tamper(r.widget(), `{"metadata":{"annotations":{%q:null}}}`, formation.PausedKey)
	r.awaitGone(r.widget(), configMap("a"))
}
