package persistentvolume_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// Each test here runs against the built-in binder and ours. At every wait the two must
// have the same phases, pointers, annotations and finalizers.

func TestEitherSideMayComeFirstAndARetainedVolumeIsFreedByHand(t *testing.T) {
	w := beside(t)
	w.Create(w.claim("early", "1Gi"))
	w.Event(w.claim("early", "0"), "Warning", "ProvisioningFailed", "StorageClass does not exist, and no volume of class")
	w.Create(w.volume("a", "2Gi"))
	w.await("a:Bound>early | early:Bound>a")
	w.Create(w.volume("b", "1Gi"))
	w.await("a:Bound>early b:Available | early:Bound>a")
	w.Create(w.claim("late", "1Gi"))
	w.await("a:Bound>early b:Bound>late | early:Bound>a late:Bound>b")
	if harness.Get(w.Ours, w.volume("b", "0")).Status.LastPhaseTransitionTime == nil {
		t.Error("the phase has no time")
	}

	w.Delete(w.claim("early", "0"))
	w.await("a:Released>early b:Bound>late | late:Bound>b")
	w.Create(w.claim("early", "1Gi")) // another claim, of the same name
	w.await("a:Released>early b:Bound>late | early:Pending late:Bound>b")
	w.Patch(w.volume("a", "0"), `{"spec":{"claimRef":null}}`)
	w.await("a:Bound>early b:Bound>late | early:Bound>a late:Bound>b")
}

func TestBestFitIsFewestModesAndThenSmallest(t *testing.T) {
	w := beside(t)
	shared := func(v *pv) {
		v.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{"ReadWriteOnce", "ReadWriteMany"}
	}
	w.Create(w.volume("a", "9Gi"), w.volume("b", "1Gi"), w.volume("c", "5Gi"), w.volume("d", "2Gi", shared), w.volume("e", "3Gi", shared))
	w.await("a:Available b:Available c:Available d:Available e:Available |")
	w.Create(w.claim("x", "2Gi"))
	w.await("a:Available b:Available c:Bound>x d:Available e:Available | x:Bound>c")
	w.Create(w.claim("y", "1Gi", func(c *pvc) { c.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{"ReadWriteMany"} }))
	w.await("a:Available b:Available c:Bound>x d:Bound>y e:Available | x:Bound>c y:Bound>d")
}

func TestOnlyAVolumeThatMatchesIsBound(t *testing.T) {
	labelled := func(v *pv) { v.Labels = map[string]string{"tier": "fast"} }
	for name, c := range map[string]struct {
		volume func(*pv)
		claim  func(*pvc)
		why    string
	}{
		"labels": {labelled, func(c *pvc) { c.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "fast"}} }, "its labels do not match"},
		"expressions": {labelled, func(c *pvc) {
			c.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "tier", Operator: "Exists"}}}
		}, "its labels do not match"},
		"attributes": {func(v *pv) {
			v.Spec.VolumeAttributesClassName, v.Spec.NFS, v.Spec.CSI = new("gold"), nil, &corev1.CSIPersistentVolumeSource{Driver: "d", VolumeHandle: "h"}
		}, func(c *pvc) { c.Spec.VolumeAttributesClassName = new("gold") }, "its volumeAttributesClassName"},
		"block": {func(v *pv) {
			v.Spec.VolumeMode, v.Spec.NFS, v.Spec.CSI = new(corev1.PersistentVolumeBlock), nil, &corev1.CSIPersistentVolumeSource{Driver: "d", VolumeHandle: "h"}
		}, func(c *pvc) { c.Spec.VolumeMode = new(corev1.PersistentVolumeBlock) }, "its volumeMode"},
		"size": {func(v *pv) {
			v.Annotations = map[string]string{"volume.alpha.kubernetes.io/pre-resize-capacity": "3Gi"}
		},
			func(c *pvc) { c.Spec.Resources.Requests = size("2Gi") }, "it holds 1Gi, and the claim needs 2Gi"},
	} {
		t.Run(name, func(t *testing.T) {
			w := beside(t)
			w.Create(w.class("kubernetes.io/no-provisioner", "Immediate"), w.volume("other", "1Gi"))
			w.await("other:Available |")
			w.Create(w.claim("x", "1Gi", c.claim))
			w.Event(w.claim("x", "0"), "Warning", "ProvisioningFailed", "the closest is "+w.id+"-other, but "+c.why)
			w.Create(w.volume("right", "5Gi", c.volume))
			w.await("other:Available right:Bound>x | x:Bound>right")
		})
	}
}

func TestClassAnnotationComesBeforeTheField(t *testing.T) {
	w := beside(t)
	w.Create(w.volume("a", "1Gi"), w.volume("b", "2Gi", func(v *pv) { v.Annotations = map[string]string{corev1.BetaStorageClassAnnotation: w.id + "-old"} }))
	w.Create(w.claim("x", "1Gi", func(c *pvc) { c.Annotations = map[string]string{corev1.BetaStorageClassAnnotation: w.id + "-old"} }))
	w.await("a:Available b:Bound>x | x:Bound>b")
}

func TestReservedVolumeGoesOnlyToItsClaimWhateverItsClass(t *testing.T) {
	w := beside(t)
	w.Create(w.volume("a", "9Gi", reservedFor("y"), func(v *pv) { v.Spec.StorageClassName = "another" }))
	w.await("a:Available>y? |")
	w.Create(w.claim("x", "1Gi"), w.claim("y", "1Gi"), w.claim("z", "1Gi"))
	w.await("a:Bound>y | x:Pending y:Bound>a z:Pending")
}

func TestClaimThatNamesItsVolume(t *testing.T) {
	w := beside(t)
	w.Create(w.claim("x", "1Gi", w.naming("a"), func(c *pvc) { c.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"is": "ignored"}} }))
	w.Create(w.volume("a", "1Gi"))
	w.await("a:Bound>x | x:Bound>a")

	w.Create(w.volume("b", "1Gi"), w.claim("y", "2Gi", w.naming("b")), w.claim("z", "1Gi", w.naming("a")))
	w.Event(w.claim("y", "0"), "Warning", "VolumeMismatch", "it holds 1Gi")
	w.Event(w.claim("z", "0"), "Warning", "FailedBinding", "belongs to another claim")
	w.await("a:Bound>x b:Available | x:Bound>a y:Pending>b z:Pending>a")

	// Two that name each other are bound unchecked. Only ours says so.
	w.Patch(w.volume("b", "0"), `{"spec":{"storageClassName":"another"}}`)
	for _, s := range w.Sites {
		w.Only(s).Patch(w.volume("b", "0"), `{"spec":{"claimRef":{"namespace":%q,"name":"y"}}}`, s.Namespace)
	}
	w.await("a:Bound>x b:Bound>y | x:Bound>a y:Bound>b z:Pending>a")
	w.Only(w.Ours).Event(w.claim("y", "0"), "Warning", "VolumeMismatch", "as both sides ask")
}

func TestClaimIsLostWithItsVolumeAndRevived(t *testing.T) {
	w := beside(t)
	w.Create(w.volume("a", "1Gi"), w.claim("x", "1Gi"))
	w.await("a:Bound>x | x:Bound>a")
	w.Patch(w.volume("a", "0"), `{"spec":{"claimRef":{"uid":"someone-else"}}}`)
	w.await("a:Released>x | x:Lost>a")
	w.Event(w.claim("x", "0"), "Warning", "ClaimMisbound")
	w.Patch(w.volume("a", "0"), `{"spec":{"claimRef":null}}`)
	w.await("a:Bound>x | x:Bound>a")

	w.Delete(w.volume("a", "0"))
	w.Patch(w.volume("a", "0"), `{"metadata":{"finalizers":null}}`)
	w.await("| x:Lost>a")
	w.Event(w.claim("x", "0"), "Warning", "ClaimLost")
	w.Create(w.volume("a", "1Gi"))
	w.await("a:Bound>x | x:Bound>a")
}

func TestProtectionEndsWithTheBinding(t *testing.T) {
	w := beside(t)
	w.Create(w.volume("a", "1Gi"), w.claim("x", "1Gi"), user("app", "x", ""))
	w.await("a:Bound>x | x:Bound>a")
	w.Delete(w.volume("a", "0"))
	w.await("a:Bound>x | x:Bound>a")
	w.Delete(w.claim("x", "0"), user("app", "x", ""))
	w.await("|")
}

func TestVolumeThatItsClaimPassedOverIsUnbound(t *testing.T) {
	w := beside(t)
	w.Create(w.volume("a", "1Gi"), w.claim("x", "1Gi"))
	w.await("a:Bound>x | x:Bound>a")
	for _, s := range w.Sites {
		uid := harness.Get(s, w.claim("x", "0")).UID
		pointing := func(annotations map[string]string) func(*pv) {
			return func(v *pv) {
				v.Annotations, v.Spec.ClaimRef = annotations, &corev1.ObjectReference{Name: "x", UID: uid}
			}
		}
		w.Only(s).Create(w.volume("chosen", "1Gi", pointing(map[string]string{"pv.kubernetes.io/bound-by-controller": "yes"})),
			w.volume("made", "1Gi", policy("Delete"), pointing(map[string]string{"pv.kubernetes.io/provisioned-by": "example.com/p"})),
			w.volume("reserved", "1Gi", pointing(nil)))
	}
	w.await("a:Bound>x chosen:Available made:Released>x reserved:Available>x? | x:Bound>a")
}

func TestVolumeThatCannotBeReclaimedFails(t *testing.T) {
	w := beside(t)
	csi := func(v *pv) {
		v.Spec.NFS, v.Spec.CSI = nil, &corev1.CSIPersistentVolumeSource{Driver: "d", VolumeHandle: v.Name}
	}
	w.Create(w.volume("a", "1Gi", reservedFor("x"), policy("Delete")), w.volume("b", "1Gi", reservedFor("y"), policy("Recycle"), csi),
		w.volume("c", "1Gi", reservedFor("z"), policy("Delete"), csi), w.claim("x", "1Gi"), w.claim("y", "1Gi"), w.claim("z", "1Gi"))
	w.await("a:Bound>x b:Bound>y c:Bound>z | x:Bound>a y:Bound>b z:Bound>c")
	w.Delete(w.claim("x", "0"), w.claim("y", "0"), w.claim("z", "0"))
	w.await("a:Failed>x b:Failed>y c:Released>z |")
	w.Event(w.volume("a", "0"), "Warning", "VolumeFailedDelete", "no provisioner can delete")
	w.Event(w.volume("b", "0"), "Warning", "VolumeFailedRecycle", "only a hostPath or an NFS volume")
}

func TestRecycledVolumeIsAvailableAgain(t *testing.T) {
	w := beside(t)
	w.Create(w.volume("a", "1Gi", policy("Recycle"), onNode("node-2")), w.volume("b", "2Gi", policy("Recycle"), reservedFor("y")))
	w.Create(w.claim("x", "1Gi"), w.claim("y", "1Gi"))
	w.await("a:Bound>x b:Bound>y | x:Bound>a y:Bound>b")
	w.Delete(w.claim("x", "0"), w.claim("y", "0"))
	w.await("a:Available b:Available>y? |")
	w.Event(w.volume("a", "0"), "Normal", "VolumeRecycled")
	w.helpers(0, nil)
}

func TestFinalizersOfAVolumeThatKubernetesProvisionedFollowItsPolicy(t *testing.T) {
	w := beside(t)
	volume := w.volume("a", "1Gi", policy("Delete"), reservedFor("x"), func(v *pv) {
		v.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": "kubernetes.io/host-path"}
		v.Finalizers = []string{"external-provisioner.volume.kubernetes.io/finalizer"}
	})
	finalizers := func(want string) {
		formationtest.Eventually(t, func() error {
			if got := fmt.Sprint(w.state(w.Ours).normalize(w.id).Volumes[0].Finalizers); got != want {
				return fmt.Errorf("got %s, want %s", got, want)
			}
			return nil
		})
		w.await("a:Bound>x | x:Bound>a")
	}
	w.Create(volume, w.claim("x", "1Gi"))
	finalizers("[kubernetes.io/pv-controller kubernetes.io/pv-protection]")
	w.Patch(volume, `{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`)
	finalizers("[kubernetes.io/pv-protection]")
}

func TestSchedulerChoosesForADelayedClaim(t *testing.T) {
	w := beside(t)
	w.Create(w.class("kubernetes.io/no-provisioner", storagev1.VolumeBindingWaitForFirstConsumer))
	w.Create(w.volume("a", "1Gi", onNode("node-1")), w.volume("b", "5Gi", onNode("node-2")), w.claim("x", "1Gi"))
	w.Event(w.claim("x", "0"), "Normal", "WaitForFirstConsumer")
	w.Create(user("nowhere", "x", "node-3"))
	w.Event(w.claim("x", "0"), "Normal", "WaitForPodScheduled", "pod nowhere")
	w.await("a:Available b:Available | x:Pending")
	w.Create(user("app", "x", "node-2"))
	w.await("a:Available b:Bound>x | x:Bound>b")
	w.appRunsOn("node-2")

	w.Create(w.volume("c", "1Gi", reservedFor("y")), w.claim("y", "1Gi")) // a reservation is not delayed
	w.await("a:Available b:Bound>x c:Bound>y | x:Bound>b y:Bound>c")
}

func (w *world) appRunsOn(node string) {
	w.Helper()
	w.Eventually(func() error {
		if got := harness.Get(w.Ours, user("app", "", "")).Spec.NodeName; got != node {
			return fmt.Errorf("the pod is on %q, want %q", got, node)
		}
		return nil
	})
}

func TestHandOffWorksWithARealExternalProvisioner(t *testing.T) {
	w := beside(t)
	program := filepath.Join(t.TempDir(), "provisioner")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./provisioner")
	build.Dir = "../../internal/dev/peers"
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	w.Create(w.claim("x", "1Gi"), w.claim("y", "1Gi"))
	w.Event(w.claim("x", "0"), "Warning", "ProvisioningFailed")
	w.Create(w.class("example.com/"+w.id, "Immediate")) // which wakes the claims
	w.Event(w.claim("x", "0"), "Normal", "ExternalProvisioning", "example.com/"+w.id)
	w.await("| x:Pending y:Pending")

	for _, s := range w.Sites {
		cmd := exec.CommandContext(t.Context(), program, s.Cluster.Kubeconfig(), "example.com/"+w.id)
		_, err := cmd.StdinPipe()
		expect.NoError(t, err)
		expect.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	}
	w.await("for-x:Bound>x for-y:Bound>y | x:Bound>for-x y:Bound>for-y")
	w.Delete(w.claim("x", "0"))
	w.await("for-y:Bound>y | y:Bound>for-y")
}

// This one changes the clusters' default class, so it does not run beside the others.
func TestClaimWithNoClassGetsALaterDefault(t *testing.T) {
	w := newWorld(t, ourCluster(t), theirCluster(t))
	w.startBinder()
	setDefault := func(class, value string) {
		w.Patch(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: class}}, `{"metadata":{"annotations":{"storageclass.kubernetes.io/is-default-class":%q}}}`, value)
	}
	setDefault("standard", "false")
	defer setDefault("standard", "true")
	for _, s := range w.Sites {
		formationtest.Eventually(t, func() error { // admission has a cache of its own
			trial := harness.At(s, w.claim("trial", "1Gi", func(c *pvc) { c.Spec.StorageClassName = nil }))
			if err := s.Create(t.Context(), trial, client.DryRunAll); err != nil || trial.Spec.StorageClassName != nil {
				return fmt.Errorf("admission still gives a class: %w", err)
			}
			return nil
		})
	}
	w.Create(w.class("kubernetes.io/no-provisioner", "Immediate"), w.volume("a", "1Gi"))
	w.Create(w.claim("empty", "1Gi", func(c *pvc) { c.Spec.StorageClassName = new("") }), w.claim("none", "1Gi", func(c *pvc) { c.Spec.StorageClassName = nil }))
	w.Event(w.claim("none", "0"), "Normal", "FailedBinding", `no volume of class "" is available`)
	setDefault(w.id, "true")
	defer setDefault(w.id, "false")
	w.await("a:Bound>none | empty:Pending none:Bound>a")
}
