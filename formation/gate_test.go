package formation_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

func statesOf(w *testapi.Widget) (states []string) {
	for _, resource := range w.Status.Resources {
		states = append(states, resource.ConvergeGroup+"/"+resource.Name+" "+string(resource.State))
	}
	return states
}

func TestClosedGateHoldsBackChangesButNotRepairs(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &corev1.ConfigMap{}, &corev1.Secret{})
	web := func(image string) formation.Resource {
		return res(edit(deployment("web", image), func(d *appsv1.Deployment) { d.Spec.Replicas = ptr.To[int32](3) }))
	}
	same, sameSecret := configMap("same", "k", "v"), secret("same", "k", "v")
	r.wantFormation(formation.New().Group("serve", web("web:1")).
		Group("after", res(same), res(sameSecret), res(configMap("changed", "k", "1")), res(configMap("dropped"))))
	r.awaitReady()

	owners, err := r.Watch(t.Context(), &testapi.WidgetList{}, client.InNamespace(r.ns))
	r.must(err)
	defer owners.Stop()
	release := r.script("web:bad", formationtest.Behavior{Fault: formationtest.ImagePull})
	r.wantFormation(formation.New().Group("serve", web("web:bad")).
		Group("after", res(same), res(sameSecret), res(configMap("changed", "k", "2")), res(configMap("new"))))
	for event := range owners.ResultChan() {
		if w, _ := event.Object.(*testapi.Widget); w.Status.ObservedGeneration == 2 {
			equal(r, "Ready in the first status of the new generation", meta.IsStatusConditionTrue(w.Status.Conditions, status.ConditionReady), false)
			break
		}
	}
	w := r.awaitReconciling("RollingOut", "Deployment "+r.ns+"/web: waiting for 3 pods")
	equal(r, "states", statesOf(w), []string{
		"serve/web Waiting", "after/same Ready", "after/same Ready", "after/changed Waiting", "after/new Creating", "/dropped Deleting",
	})

	for _, patch := range []string{`{"data":{"k":"x"}}`, `{"data":{"k":"x"},"metadata":{"annotations":{"formation/hash":null}}}`} {
		r.tamper(same, "%s", patch)
		await(r, same, same.Data, dataOf)
	}
	r.stop()
	r.delete(same)
	r.delete(sameSecret)
	r.start()
	await(r, same, same.Data, dataOf)
	await(r, sameSecret, sameSecret.StringData, valuesOf)
	r.passes(2)
	equal(r, "the changed child", get(r, configMap("changed")).Data["k"], "1")
	r.assertAbsent(configMap("new"))
	get(r, configMap("dropped"))

	release()
	r.awaitReady()
	equal(r, "the changed child", get(r, configMap("changed")).Data["k"], "2")
	get(r, configMap("new"))
	r.assertAbsent(configMap("dropped"))
}

func TestReadyNeverLatches(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	r.want(res(deployment("web", "web:1")))
	r.awaitReady()
	heal := r.script("web:1", formationtest.Behavior{Fault: formationtest.CrashLoop})
	r.awaitReconciling("RollingOut")
	heal()
	r.awaitReady()
}

func TestPassedDeadlineAndFailedJobAreFailures(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &batchv1.Job{}, &corev1.ConfigMap{})
	r.script("bad", formationtest.Behavior{Fault: formationtest.ImagePull})
	r.script("fails", formationtest.Behavior{Fault: formationtest.Exit})
	r.want(res(edit(deployment("web", "bad"), func(d *appsv1.Deployment) { d.Spec.ProgressDeadlineSeconds = ptr.To[int32](1) })))
	r.awaitStalled("ProgressDeadlineExceeded", "Deployment "+r.ns+"/web")

	r.want(res(job("migrate", "fails")), res(configMap("after")))
	r.awaitStalled("JobFailed", "Job "+r.ns+"/migrate", "BackoffLimitExceeded")
	r.assertAbsent(configMap("after"))

	r.want(res(job("migrate", "works")), res(configMap("after")))
	r.awaitReady()
}

func TestFlatFormGroupsNeighboursByID(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &corev1.ConfigMap{})
	release := r.script("slow", formationtest.Behavior{Fault: formationtest.NeverReady})
	slow, beside := res(deployment("slow", "slow")), res(configMap("beside"))
	slow.SetConvergedGroupID(7)
	beside.SetConvergedGroupID(7)
	r.want(res(configMap("before")), slow, beside, res(configMap("after")))
	w := r.awaitReconciling("RollingOut")
	equal(r, "states", statesOf(w), []string{"1/before Ready", "2/slow Waiting", "2/beside Ready", "3/after Creating"})
	release()
	r.awaitReady()
}

func TestMembersOfAGroupAreWrittenInParallel(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	meet := make(chan struct{})
	r.prepare = func(tap *formationtest.Tap) {
		tap.Intercept(func(q formationtest.Request) error {
			if q.Verb == "apply" { // neither write goes out before the other has begun
				select {
				case meet <- struct{}{}:
				case <-meet:
				}
			}
			return nil
		})
	}
	r.wantFormation(formation.New().Group("both", res(configMap("a")), res(configMap("b"))))
	r.awaitReady()
}

func TestClaimThatWaitsForItsConsumerDoesNotBlockIt(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &corev1.PersistentVolumeClaim{})
	data := edit(claim("data"), func(c *corev1.PersistentVolumeClaim) { c.Spec.StorageClassName = &r.ns })
	web := edit(deployment("web", "web:1"), func(d *appsv1.Deployment) { useClaim(&d.Spec.Template.Spec, "data") })
	r.want(res(data), res(web))
	r.awaitReconciling("ClaimPending", "PersistentVolumeClaim "+r.ns+"/data", r.ns)
	r.assertAbsent(web)

	r.create(&storagev1.StorageClass{
		ObjectMeta: named(r.ns), Provisioner: "kubernetes.io/host-path", VolumeBindingMode: ptr.To(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	r.awaitReady()
	equal(r, "phase", get(r, data).Status.Phase, corev1.ClaimBound)
	r.assertQuiet()
}

func TestEveryCommonKindBecomesReadyAndQuiet(t *testing.T) {
	r := newRig(t, &appsv1.DaemonSet{}, &batchv1.CronJob{}, &corev1.Pod{}, &corev1.PersistentVolumeClaim{}, &corev1.ServiceAccount{})
	pod := func(image string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: named("pod"), Spec: podTemplate("pod", image).Spec}
	}
	want := func(image string) {
		r.wantFormation(formation.New().Group("all",
			res(&appsv1.DaemonSet{ObjectMeta: named("agent"), Spec: appsv1.DaemonSetSpec{Selector: selector("agent"), Template: podTemplate("agent", image)}}),
			res(&batchv1.CronJob{ObjectMeta: named("cron"), Spec: batchv1.CronJobSpec{
				Schedule: "@yearly", JobTemplate: batchv1.JobTemplateSpec{Spec: job("cron", image).Spec},
			}}),
			res(pod(image)), res(claim("data")), res(&corev1.ServiceAccount{ObjectMeta: named("account")})))
		r.awaitReady()
	}
	want("v1")
	first := get(r, pod(""))
	r.assertQuiet()

	want("v2")
	agent := get(r, &appsv1.DaemonSet{ObjectMeta: named("agent")})
	equal(r, "updated and available daemon pods", []int32{agent.Status.UpdatedNumberScheduled, agent.Status.NumberAvailable}, []int32{3, 3})
	if second := get(r, pod("")); second.UID == first.UID || second.Spec.Containers[0].Image != "v2" {
		t.Errorf("the pod was not replaced: %v", second.Spec.Containers[0])
	}
}
