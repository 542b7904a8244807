package persistentvolume_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/persistentvolume"
	"github.com/formation-sdk/formation/formation/formationtest"
)

// released returns a world in which the volume "a" has just lost its claim, and its scrub behaves in some way.
func released(w *world, behavior formationtest.Behavior, options ...func(*pv)) (release func()) {
	release = w.script(behavior)
	w.create(w.volume("a", "1Gi", append(options, policy("Recycle"))...), w.claim("x", "1Gi"))
	w.await("a:Bound>x | x:Bound>a")
	w.delete(w.claim("x", "0"))
	return release
}

func TestOnlyOurOwnScrubOfThisReleaseFreesAVolume(t *testing.T) {
	w := alone(t)
	impostor := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "recycler-for-" + w.id + "-a"}, Spec: corev1.PodSpec{
		RestartPolicy: "Never", Containers: []corev1.Container{{Name: "c", Image: "c"}},
	}}
	w.create(impostor)
	finish := released(w, formationtest.Behavior{KeepRunning: true}, onNode("node-2"))
	first := w.helpers(1, nil)[0]
	equal(t, "the scrub's node and path", first.Spec.NodeName+first.Spec.Volumes[0].HostPath.Path, "node-2/srv/"+w.id+"-a")
	w.create(w.claim("y", "1Gi"))
	w.stop()
	w.startBinder()
	w.event(w.claim("y", "0"), "Warning", "ProvisioningFailed")
	w.await("a:Released>x | y:Pending")
	equal(t, "the pod after a restart", w.helpers(1, nil)[0].UID, first.UID)

	// A finished pod with the very name is not trusted either.
	w.stop()
	w.delete(&first)
	w.helpers(0, nil)
	impostor.Name, impostor.Annotations = first.Name, map[string]string{"formation/attempt": first.Annotations["formation/attempt"]}
	w.create(impostor)
	w.startBinder()
	w.event(w.volume("a", "0"), "Warning", "NotOwned", first.Name)
	w.await("a:Released>x | y:Pending")
	w.delete(impostor)
	w.helpers(1, nil)
	finish()
	w.await("a:Bound>y | y:Bound>a")

	w.script(formationtest.Behavior{KeepRunning: true})
	w.helpers(0, nil)
	w.delete(w.claim("y", "0"))
	if second := w.helpers(1, nil)[0]; second.Name == first.Name {
		t.Errorf("two releases have the pod %s", first.Name)
	}
}

func TestHostPathVolumeThatNamesNoNodeIsScrubbedOnEach(t *testing.T) {
	w := alone(t)
	finish := released(w, formationtest.Behavior{KeepRunning: true}, onNode(""), func(v *pv) { v.Spec.NodeAffinity = nil })
	nodes := map[string]bool{}
	for _, pod := range w.helpers(3, nil) {
		nodes[pod.Spec.NodeName] = true
	}
	equal(t, "nodes", nodes, map[string]bool{"node-1": true, "node-2": true, "node-3": true})
	finish()
	w.await("a:Available |")
}

// withClock returns a world whose controllers' time stands still, until it is stepped.
func withClock(w *world) *clocktesting.FakeClock {
	clock := clocktesting.NewFakeClock(time.Now())
	w.options.Clock = clock
	return clock
}

// stepUntil has time pass whenever there is a helper pod in the phase.
func (w *world) stepUntil(clock *clocktesting.FakeClock, phase corev1.PodPhase, done func() bool) {
	w.Helper()
	formationtest.Eventually(w.T, func() error {
		if done() {
			return nil
		}
		var pods corev1.PodList
		must(w.T, w.ours.List(w.Context(), &pods, client.InNamespace(w.ours.ns), client.HasLabels{"formation/managed-by"}))
		if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Status.Phase == phase && len(pod.Status.ContainerStatuses) > 0 }) {
			clock.Step(5 * time.Second)
		}
		return errors.New("it has not given up")
	})
}

func (w *world) podsMade(prefix string) int {
	return len(w.requests(func(r formationtest.Request) bool {
		return r.Verb == "apply" && r.Code == http.StatusCreated && strings.HasPrefix(r.Name, prefix)
	}))
}

func TestScrubThatFailsOrCannotStartIsTriedThreeTimesAndThenOnRequest(t *testing.T) {
	for name, c := range map[string]struct {
		fault             formationtest.Fault
		phase             corev1.PodPhase
		size, event, last string
	}{
		"fails":        {formationtest.Exit, corev1.PodFailed, "100Gi", "exited with 1", `container "helper" exited with 1`},
		"cannot start": {formationtest.ImagePull, corev1.PodPending, "1Gi", "cannot pull busybox", "did not finish within 1m0s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, ourCluster(t))
			clock := withClock(w)
			w.startBinder()
			mend := released(w, formationtest.Behavior{Fault: c.fault}, onNode("node-1"), func(v *pv) { v.Spec.Capacity = size(c.size) })
			volume := w.volume("a", "0")
			w.event(volume, "Warning", "RecyclerPod", c.event)
			w.stepUntil(clock, c.phase, func() bool { return get(w, volume).Status.Phase == corev1.VolumeFailed })
			w.event(volume, "Warning", "VolumeFailedRecycle", "3 tries have failed", c.last)
			w.helpers(0, nil)
			equal(t, "pods made", w.podsMade("recycler-for-"), 3)

			w.stop()
			w.options.Clock = nil
			w.startBinder()
			w.sync("a:Failed>x |")
			equal(t, "requests once it has given up", w.requests(notSync), nil)
			if message := get(w, volume).Status.Message; !strings.Contains(message, c.last) || !strings.Contains(message, "remove the annotation formation/attempt") {
				t.Errorf("got the message %q", message)
			}
			mend()
			w.patch(volume, `{"metadata":{"annotations":{"formation/attempt":null}}}`)
			w.await("a:Available zz:Bound>zz | zz:Bound>zz")
		})
	}
}

func TestScrubWaitsForThePodsOfAClaimThatWasForcedAway(t *testing.T) {
	w := alone(t)
	w.create(w.volume("a", "1Gi", policy("Recycle")), w.claim("x", "1Gi"), user("app", "x", "node-1"))
	w.appRunsOn("node-1")
	w.delete(w.claim("x", "0"))
	w.patch(w.claim("x", "0"), `{"metadata":{"finalizers":null}}`)
	w.event(w.volume("a", "0"), "Normal", "VolumeFailedRecycle", "/app, which still uses the volume")
	equal(t, "pods made", w.podsMade(""), 0)
	w.delete(user("app", "x", ""))
	w.await("a:Available |")
}

func TestVolumeFreedByHandInMidScrubIsNotBoundUntilThePodIsGone(t *testing.T) {
	w := alone(t)
	letGo := released(w, formationtest.Behavior{KeepRunning: true, HoldTermination: true})
	w.helpers(1, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	w.patch(w.volume("a", "0"), `{"spec":{"claimRef":null}}`)
	w.create(w.claim("y", "1Gi", w.naming("a")))
	w.event(w.claim("y", "0"), "Warning", "VolumeMismatch", "a pod may still be wiping it")
	w.helpers(1, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	w.await("a:Released | y:Pending>a")
	letGo()
	w.await("a:Bound>y | y:Bound>a")
}

func TestVolumeThatSomeoneRebindsIsNotScrubbedOnTheWordOfTheCache(t *testing.T) {
	w := alone(t)
	w.create(w.volume("a", "1Gi", policy("Recycle")), w.claim("x", "1Gi"), user("app", "x", "node-1"))
	w.appRunsOn("node-1")
	w.delete(w.claim("x", "0"))
	w.patch(w.claim("x", "0"), `{"metadata":{"finalizers":null}}`)
	w.event(w.volume("a", "0"), "Normal", "VolumeFailedRecycle")

	release := w.taps[1].HoldWatches("persistentvolumes")
	w.patch(w.volume("a", "0"), `{"spec":{"claimRef":null}}`)
	w.create(w.claim("y", "1Gi", w.naming("a")))
	w.await("a:Bound>y | y:Bound>a")
	w.resetTaps()
	w.delete(user("app", "x", ""))
	formationtest.Eventually(t, func() error {
		if !slices.Contains(w.requests(func(r formationtest.Request) bool { return r.Code != 0 }), "get persistentvolumes a") {
			return errors.New("it has not looked at the volume")
		}
		return nil
	})
	release()
	w.sync("a:Bound>y | y:Bound>a")
	equal(t, "pods made", w.podsMade(""), 0)
}

const localPath = "formation-sdk.io/local-path"

// withLocalPath starts the provisioner. Its volumes have no label of the world's, so these
// tests serve all volumes, and do not run beside the others.
func withLocalPath(w *world) {
	plugin, err := persistentvolume.LocalPath{Root: "/srv/volumes/", Helpers: persistentvolume.Helpers{Namespace: w.ours.ns}}.Provisioner()
	must(w.T, err)
	w.start(plugin.Claims(), plugin.Volumes())
}

func localWorld(t *testing.T, cluster *formationtest.Cluster, reclaim corev1.PersistentVolumeReclaimPolicy) *world {
	w := newWorld(t, cluster)
	w.options.Selector = nil
	class := w.class(localPath, storagev1.VolumeBindingWaitForFirstConsumer)
	class.ReclaimPolicy = &reclaim
	w.create(class)
	return w
}

func (w *world) provisioned() *pv {
	w.Helper()
	w.await("for-x:Bound>x | x:Bound>for-x")
	w.helpers(0, nil)
	return &w.state(w.ours).Volumes[0]
}

func TestLocalPathMakesADirectoryAndThenAVolumeAndDeletesThemInThatOrder(t *testing.T) {
	for name, cluster := range map[string]func(testing.TB) *formationtest.Cluster{"our binder": ourCluster, "the built-in binder": theirCluster} {
		t.Run(name, func(t *testing.T) {
			w := localWorld(t, cluster(t), "Delete")
			start := func() {
				if w.stop(); name == "our binder" {
					w.startBinder()
				}
				withLocalPath(w)
			}
			start()
			finish := w.script(formationtest.Behavior{KeepRunning: true})
			w.create(w.claim("x", "1Gi"), user("app", "x", "node-2"))
			setUp := w.helpers(1, nil)[0]
			directory := "pvc-" + string(get(w, w.claim("x", "0")).UID)
			equal(t, "the set-up", []string{setUp.Spec.NodeName, setUp.Spec.Volumes[0].HostPath.Path, setUp.Spec.Containers[0].Args[1]}, []string{"node-2", "/srv/volumes", directory})
			w.await("| x:Pending")
			finish()
			volume := w.provisioned()
			w.appRunsOn("node-2")
			equal(t, "the volume's path", volume.Spec.Local.Path, "/srv/volumes/"+directory)
			equal(t, "its owners", volume.OwnerReferences, nil)
			formationtest.Eventually(t, func() error {
				if finalizers := get(w, w.claim("x", "0")).Finalizers; len(finalizers) != 1 {
					return fmt.Errorf("the claim has the finalizers %q", finalizers)
				}
				return nil
			})

			// The volume is deleted first, and the claim while the controller is away.
			finish = w.script(formationtest.Behavior{KeepRunning: true})
			w.delete(volume)
			w.stop()
			w.delete(user("app", "x", ""), w.claim("x", "0"))
			start()
			removal := w.helpers(1, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })[0]
			equal(t, "the removal", []string{removal.Spec.NodeName, removal.Spec.Containers[0].Args[1]}, []string{"node-2", directory})
			w.await("for-x:Released>x |")
			finish()
			w.await("|")
			w.helpers(0, nil)
		})
	}
}

func TestLocalPathKeepsWhatIsRetainedAndNeverRemakesALostVolume(t *testing.T) {
	w := localWorld(t, ourCluster(t), "Delete")
	w.startBinder()
	withLocalPath(w)
	w.create(w.claim("x", "1Gi"), user("app", "x", "node-1"))
	volume := w.provisioned()
	w.patch(volume, `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
	w.delete(volume, user("app", "x", ""), w.claim("x", "0"))
	w.await("|")
	equal(t, "removals", w.podsMade("delete-"), 0)

	w.create(w.claim("x", "1Gi"), user("app", "x", "node-1"))
	volume = w.provisioned()
	w.delete(volume)
	w.patch(volume, `{"metadata":{"finalizers":null}}`)
	w.await("| x:Lost>" + volume.Name)
	w.create(w.claim("y", "1Gi"), user("other", "y", "node-1"))
	w.await("for-y:Bound>y | x:Lost>" + volume.Name + " y:Bound>for-y")
	w.delete(user("other", "y", ""), w.claim("y", "0"))
	w.await("| x:Lost>" + volume.Name)
}

func TestLocalPathGivesUpOnANodeAndOnARemoval(t *testing.T) {
	w := localWorld(t, ourCluster(t), "Delete")
	clock := withClock(w)
	w.startBinder()
	withLocalPath(w)
	mend := w.script(formationtest.Behavior{Fault: formationtest.Exit})
	claim := w.claim("x", "100Gi", func(c *pvc) { c.Annotations = map[string]string{"volume.kubernetes.io/selected-node": "node-3"} })
	w.create(claim)
	w.stepUntil(clock, corev1.PodFailed, func() bool { return get(w, claim).Annotations["volume.kubernetes.io/selected-node"] == "" })
	w.event(claim, "Warning", "ProvisioningFailed", "on node node-3, 3 tries have failed")
	w.helpers(0, nil)
	equal(t, "set-ups", w.podsMade("set-up-"), 3)

	mend()
	clock = withClock(w)
	w.stop()
	w.startBinder()
	withLocalPath(w)
	w.patch(claim, `{"metadata":{"annotations":{"volume.kubernetes.io/selected-node":"node-3"}}}`)
	volume := w.provisioned()
	mend = w.script(formationtest.Behavior{Fault: formationtest.Exit})
	w.delete(claim)
	w.stepUntil(clock, corev1.PodFailed, func() bool { return get(w, volume).Status.Phase == corev1.VolumeFailed })
	w.helpers(0, nil)
	equal(t, "removals", w.podsMade("delete-"), 3)
	mend()
	w.patch(volume, `{"metadata":{"annotations":{"formation/attempt":null}}}`)
	w.await("|")
}

func TestAnotherPlugInProvisionsAndDeletesThroughItsOwnResources(t *testing.T) {
	w := newWorld(t, ourCluster(t))
	w.options.Selector = nil
	plugin := buckets(w.ours.ns)
	w.startBinder()
	w.start(plugin.Claims(), plugin.Volumes())
	w.create(w.class(plugin.Provisioner, "Immediate"), w.claim("x", "1Gi"))
	w.await("for-x:Bound>x | x:Bound>for-x")
	w.delete(w.claim("x", "0"))
	w.await("|")
	equal(t, "Jobs to create and to delete", []int{w.podsMade("create-"), w.podsMade("delete-")}, []int{1, 1})
}
