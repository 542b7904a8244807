package collaset_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// These tests are about releases that admission changes or refuses, that are slow to stop, or that crash.

func (w *world) dryRun(image string) (*corev1.Pod, error) {
	probe := harness.At(w.Ours, &corev1.Pod{ObjectMeta: harness.Named("probe"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}}})
	return probe, w.Ours.Create(w.Context(), probe, client.DryRunAll)
}

// observed waits until the kubelet has seen a pod with the image.
func (w *world) observed(image string) {
	w.Helper()
	w.Eventually(func() error {
		seen := slices.ContainsFunc(w.members(), func(pod corev1.Pod) bool {
			return imageOf(&pod) == image && pod.Status.ObservedGeneration == pod.Generation
		})
		return harness.Differ("the kubelet has seen "+image, fmt.Sprint(seen), "true")
	})
}

func TestUpdateInPlaceWaitsForTheRestartAlthoughAdmissionRewritesTheImage(t *testing.T) {
	w := newWorld(t)
	harness.Webhook(w.Ours, corev1.Resource("pods"), func(pod *corev1.Pod) string {
		return fmt.Sprintf(`[{"op":"replace","path":"/spec/containers/0/image","value":"mirror/%s"}]`, strings.TrimPrefix(imageOf(pod), "mirror/"))
	})
	w.Eventually(func() error {
		probe, err := w.dryRun("v1")
		return errors.Join(err, harness.Differ("the image", imageOf(probe), "mirror/v1"))
	})
	w.Restart()
	w.create(2)
	w.ready()
	release := w.ScriptPods(formationtest.Behavior{HoldRestart: true}, "mirror/v1")
	w.spec(image("v2"))
	w.observed("mirror/v2")
	w.pass()
	w.condition("Reconciling", "Draining", `container "app" to restart`)
	w.versions("mirror/v1 mirror/v2~")
	release()
	w.versions("mirror/v2 mirror/v2")
}

func TestRestartWithASupersededImageDoesNotEndTheDrain(t *testing.T) {
	w := begin(t, 1)
	stopFirst := w.ScriptPods(formationtest.Behavior{HoldRestart: true}, "v1")
	stopSecond := w.ScriptPods(formationtest.Behavior{HoldRestart: true}, "v2")
	w.spec(image("v2"))
	w.observed("v2")
	w.spec(image("v3"))
	w.pods("0:v3~")
	stopFirst()
	harness.AwaitValue(w.Ours, w.pod("0"), 1, func(pod *corev1.Pod) int32 { return pod.Status.ContainerStatuses[0].RestartCount })
	w.pass()
	w.pods("0:v3~")
	stopSecond()
	w.pods("0:v3")
	expect.Equal(t, "restarts", w.pod("0").Status.ContainerStatuses[0].RestartCount, 2)
}

func TestImageThatChangesTheDefaultPullPolicyGetsANewPod(t *testing.T) {
	w := begin(t, 1, image(`"app:1"`))
	w.spec(image(`"app:latest"`), strategy("podUpgradePolicy: InPlaceOnly"))
	w.condition("Stalled", "InPlaceOnly", "spec.containers[0].imagePullPolicy")
	w.spec(strategy("podUpgradePolicy: InPlaceIfPossible"))
	w.ready()
	w.did("~0 -0 +0")
	expect.Equal(t, "the policy", w.pod("0").Spec.Containers[0].ImagePullPolicy, corev1.PullAlways)

	w.spec(image(`"app:2", imagePullPolicy: Always`))
	w.ready()
	w.did("~0 ^0")
}

func TestStatusNamesTheImageThatCannotBePulled(t *testing.T) {
	w := begin(t, 1)
	w.ScriptPods(formationtest.Behavior{Fault: formationtest.ImagePull}, "missing")
	w.spec(image("missing"))
	w.condition("Reconciling", "ImagePullBackOff", "cannot pull missing")
}

func TestPodThatHasCrashedHoldsTheUpdateUntilItHasStayedReady(t *testing.T) {
	for policy, held := range map[string]string{"InPlaceIfPossible": "v1 v2", "Recreate": "v1 v2", "Replace": "v1 v1 v2"} {
		t.Run(policy, func(t *testing.T) {
			w, clock := newWorld(t), clocktesting.NewFakeClock(time.Now())
			w.Options.Clock = clock
			w.Restart()
			// Without a probe its first run would be ready too, and nothing could tell that it will crash.
			const probe = `, readinessProbe: {exec: {command: ["true"]}}`
			w.create(2, image("v1"+probe), strategy("podUpgradePolicy: "+policy))
			w.ready()
			mend := w.ScriptPods(formationtest.Behavior{Fault: formationtest.CrashLoop}, "v2")
			w.spec(image("v2" + probe))
			w.condition("Reconciling", "CrashLoopBackOff")
			mend()
			w.versions(held)
			w.pass()
			w.versions(held)
			clock.Step(time.Hour)
			w.versions("v2 v2")
		})
	}
}

// refuse has admission refuse new pods with the image, until that is lifted.
func (w *world) refuse(image string) (lift func()) {
	var lifted atomic.Bool
	harness.Forbid(w.Ours, corev1.Resource("pods"), func(pod *corev1.Pod) error {
		if imageOf(pod) == image && pod.ResourceVersion == "" && !lifted.Load() {
			return errors.New("the image is not signed")
		}
		return nil
	})
	w.Eventually(func() error {
		_, err := w.dryRun(image)
		return harness.Differ("refused", fmt.Sprint(err != nil), "true")
	})
	return func() { lifted.Store(true) }
}

// withoutDryRuns answers as a webhook with side effects does, so that a refused template costs a pod.
func (w *world) withoutDryRuns() {
	w.Taps[0].Intercept(func(r formationtest.Request) error {
		if r.DryRun {
			return apierrors.NewBadRequest(`admission webhook "old.example.com" does not support dry run`)
		}
		return nil
	})
}

func TestTemplateThatAdmissionRefusesTakesNoPodOutOfService(t *testing.T) {
	for _, policy := range []string{"InPlaceIfPossible", "Recreate", "Replace"} {
		t.Run(policy, func(t *testing.T) {
			w := begin(t, 2, withClaim, strategy("maxUnavailable: 100%, podUpgradePolicy: "+policy))
			lift := w.refuse("v2")
			w.spec(image("v2"))
			w.condition("Stalled", "FailedCreate", "not signed")
			w.condition("!Update", "UpdateFailed", "not signed")
			w.label("0", v1alpha1.ToDeleteKey)
			w.pass()
			w.did("")
			lift()
			w.pass() // a new generation ends the back-off
			w.versions("v2 v2")
		})
	}
}

func TestDrainedPodReturnsToServiceIfItsNextTemplateIsRefused(t *testing.T) {
	w := begin(t, 1, strategy("operationDelaySeconds: 3600"))
	w.refuse("v3")
	w.spec(image("v2"))
	w.pods("0:v1~")
	w.Eventually(func() error { // from here on the pod only waits for the delay
		return harness.Differ("drained", fmt.Sprint(w.pod("0").Labels[lifecycle.OperateKey] != ""), "true")
	})
	w.spec(image("v3"))
	w.condition("Stalled", "FailedCreate", "it stays", "not signed")
	w.pods("0:v1")
}
