package formation_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clocktesting "k8s.io/utils/clock/testing"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

func TestServerDefaultsCauseNoUpdates(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &appsv1.StatefulSet{}, &corev1.Service{}, &networkingv1.NetworkPolicy{})
	web := edit(deployment("web", "web:1"), func(d *appsv1.Deployment) {
		mainOf(d).Env = []corev1.EnvVar{
			{Name: "EMPTY"},
			{Name: "POD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
			{Name: "CPU", ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.cpu"}}},
		}
		mainOf(d).Ports = []corev1.ContainerPort{{ContainerPort: 53}, {ContainerPort: 53, Protocol: corev1.ProtocolUDP}}
		d.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	})
	denyAll := &networkingv1.NetworkPolicy{ObjectMeta: named("deny")}
	r.wantFormation(formation.New().Group("all", res(web), res(statefulSet("db", "db:1")), res(service("web", corev1.ServicePort{Port: 80})), res(denyAll)))
	r.awaitReady()
	r.passes(10)

	r.assertChildWrites("apply deployments web", "apply statefulsets db", "apply services web", "apply networkpolicies deny")
	for _, request := range r.tap.Requests() {
		for _, noise := range []string{"null", `"status"`, "creationTimestamp", `"strategy"`, `"updateStrategy"`, "targetPort", "divisor"} {
			if request.Verb == "apply" && strings.Contains(string(request.Body), noise) {
				t.Errorf("%s sent %s: %s", request, noise, request.Body)
			}
		}
	}
	r.assertQuiet()
}

func TestSteadyFailureWritesNoStatus(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.wantBuild(func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
		return nil, errors.New("spec.size: must be odd")
	})
	r.awaitStalled("BuildFailed", "spec.size: must be odd")
	r.passes(10)
	equal(r, "writes", r.writes(), []string{"patch widgets/status w"})
	r.assertQuiet()
}

func TestStatusThatDiffersInEveryPassIsSlowed(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	clock := clocktesting.NewFakeClock(time.Now())
	r.options.Clock = clock
	var port atomic.Int64
	r.want(converging{bare{configMap("a")}, func(context.Context, client.Client, string) (bool, error) {
		return false, fmt.Errorf("read tcp 127.0.0.1:%d: connection reset", port.Add(1))
	}})
	r.awaitReconciling("Retrying")
	r.passes(12)
	r.tap.Reset()
	r.passes(5)
	equal(r, "writes while the clock stands", r.writes(), nil)
	clock.Step(time.Minute)
	r.awaitRequest("patch widgets/status w")

	r.want(res(configMap("a"))) // news is never held back
	r.awaitReady()
}

func TestStatusNamesTheGenerationThatWasProcessed(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.start()
	applying, proceed := make(chan struct{}), make(chan struct{})
	r.tap.Intercept(func(q formationtest.Request) error {
		if q.Verb == "apply" && q.Name == "first" {
			close(applying)
			<-proceed
		}
		return nil
	})
	r.want(res(configMap("first")))
	<-applying
	showOwner := r.tap.HoldWatches("widgets")
	r.want(res(configMap("second")))
	close(proceed)

	// The pass for the first generation ends, and its status write meets the second.
	r.eventually(func() error {
		for _, q := range r.tap.Requests() {
			if q.Subresource == "status" && q.Code != 0 {
				return nil
			}
		}
		return errors.New("no status write yet")
	})
	if w := r.owner(); w.Status.ObservedGeneration == w.Generation {
		t.Fatalf("generation %d is reported before it was processed", w.Generation)
	}
	showOwner()
	w := r.awaitReady()
	equal(r, "observedGeneration", w.Status.ObservedGeneration, 2)
	equal(r, "child in status", w.Status.Resources[0].Name, "second")
	if log := r.logged(); strings.Contains(log, `"error"`) {
		t.Errorf("the retry was not quiet:\n%s", log)
	}
}

func TestWipedStatusIsWrittenAgainAndOthersConditionsStay(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Status = func(_ context.Context, w *testapi.Widget, _ formation.View, report formation.Report) error {
		w.Status.Note = report.Steps[0].Name + " is " + string(report.Steps[0].State)
		return nil
	}
	r.want(res(configMap("a")))
	r.awaitReady()
	r.passes(1)
	equal(r, "writes", r.writes(), []string{"apply configmaps a", "patch widgets/status w"})

	w := r.owner()
	w.Status = testapi.WidgetStatus{}
	meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: "Audited", Status: metav1.ConditionTrue, Reason: "Yes"})
	r.must(r.Status().Update(t.Context(), w))

	w = r.awaitReady()
	equal(r, "the author's field", w.Status.Note, "a is Ready")
	equal(r, "the other's condition", meta.IsStatusConditionTrue(w.Status.Conditions, "Audited"), true)
	got := *w.Status.Resources[0]
	equal(r, "resource", got, status.ResourceStatus{
		Name: "a", Namespace: r.ns, Type: "configmap", Kind: "ConfigMap", ConvergeGroup: "1", State: status.Ready,
		Hash: get(r, configMap("a")).Annotations[formation.HashKey], UID: get(r, configMap("a")).UID, LastUpdate: got.LastUpdate,
	})
	r.assertQuiet()
}

func TestKstatusAndKubectlReadTheConditions(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	verdict := func() kstatus.Status {
		u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "test.formation-sdk.io/v1", "kind": "Widget"}}
		u.SetName("w")
		result, err := kstatus.Compute(get(r, u))
		r.must(err)
		return result.Status
	}
	release := r.script("web:1", formationtest.Behavior{Fault: formationtest.NeverReady})
	r.want(res(deployment("web", "web:1")))
	r.awaitReconciling("RollingOut", "Deployment "+r.ns+"/web: waiting for 1 pod")
	equal(r, "kstatus", verdict(), kstatus.InProgressStatus)

	release()
	if out, err := r.Cluster.Kubectl(t.Context(), "wait", "-n", r.ns, "--for=condition=Ready", "widget/w", "--timeout=1m").CombinedOutput(); err != nil {
		t.Fatalf("kubectl wait: %v: %s", err, out)
	}
	equal(r, "kstatus", verdict(), kstatus.CurrentStatus)

	r.want(nil)
	r.awaitStalled("BuildFailed")
	equal(r, "kstatus", verdict(), kstatus.FailedStatus)
}

func TestLaggingCacheCausesNoSecondWrite(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &corev1.Secret{})
	r.want()
	r.awaitReady()
	release := r.tap.HoldWatches("configmaps", "secrets")
	r.want(generated("db"), res(configMap("a", "k", "1")), res(configMap("b")))
	r.awaitReady()
	password := valuesOf(get(r, secret("db")))
	r.passes(3)
	r.want(generated("db"), res(configMap("a", "k", "2")))
	r.awaitReady()
	r.passes(3)
	release()
	r.passes(3)

	r.assertChildWrites("apply secrets db", "apply configmaps a", "apply configmaps b", "apply configmaps a", "delete configmaps b")
	equal(r, "password", valuesOf(get(r, secret("db"))), password)
}
