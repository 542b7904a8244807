package formation_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// backUp returns an object as a backup has it.
func backUp[T client.Object](r *rig, obj T) T {
	r.Helper()
	return edit(get(r, obj), func(saved T) {
		saved.SetUID("")
		saved.SetResourceVersion("")
		saved.SetOwnerReferences(nil)
		saved.SetManagedFields(nil)
	})
}

func (r *rig) restore(saved ...client.Object) {
	r.Helper()
	for _, obj := range saved {
		r.must(client.IgnoreAlreadyExists(r.Create(r.Context(), edit(obj, func(client.Object) {}), client.FieldOwner("restore"))))
	}
}

func rollingOnLogin(image string) formation.Resource {
	web := edit(idle(image), func(d *appsv1.Deployment) { useSecret(&d.Spec.Template.Spec, "login") })
	return with(web, formation.Policy{RollOn: formation.Inputs{Secrets: []string{"login"}}})
}

func TestRestoredFormationIsTakenBackInAnyOrder(t *testing.T) {
	for _, order := range []string{"children first", "owner first"} {
		t.Run(order, func(t *testing.T) {
			r := newRig(t, &corev1.Secret{}, &corev1.ConfigMap{}, &appsv1.Deployment{})
			web := idle("")
			r.want(generated("login"), res(configMap("config", "a", "1", "b", "2")), res(configMap("extra")), rollingOnLogin("web:1"))
			r.awaitReady()
			r.tamper(web, `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"now"}}}}}`)
			login, savedWeb := backUp(r, secret("login")), backUp(r, web)
			saved := []client.Object{login, backUp(r, configMap("config")), backUp(r, configMap("extra")), savedWeb, backUp(r, r.widget())}
			r.delete(r.widget())
			r.awaitGone(r.widget(), configMap("config"), configMap("extra"), web)
			r.delete(login)

			if order == "owner first" {
				slices.Reverse(saved)
			}
			r.restore(saved...)
			owner := r.awaitReady()
			for _, child := range []client.Object{configMap("config"), web} {
				equal(r, child.GetName()+" is controlled", metav1.IsControlledBy(get(r, child), owner), true)
			}
			r.assertQuiet()
			if order == "owner first" {
				return
			}
			equal(r, "password", get(r, login).Data, login.Data)
			equal(r, "pod template", get(r, web).Spec.Template, savedWeb.Spec.Template)

			r.want(generated("login"), res(configMap("config", "a", "1")), rollingOnLogin("web:latest"))
			r.awaitReady()
			r.awaitGone(configMap("extra"))
			equal(r, "data", get(r, configMap("config")).Data, map[string]string{"a": "1"})
			live := get(r, web)
			equal(r, "pull policy", mainOf(live).ImagePullPolicy, corev1.PullAlways)
			equal(r, "restart stamp", live.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"], "now")
		})
	}
}

func TestRestoredSecretRestartsNoPod(t *testing.T) {
	r := newRig(t, &corev1.Secret{}, &appsv1.Deployment{})
	r.want(generated("login"), rollingOnLogin("web:1"))
	r.awaitReady()
	before, saved := get(r, idle("")).Spec.Template, backUp(r, secret("login"))
	r.stop()
	r.delete(saved)
	r.restore(saved)
	r.start()
	r.passes(2)
	r.awaitReady()
	equal(r, "pod template", get(r, idle("")).Spec.Template, before)
}

func TestChildThatOutlivesItsOwnerIsHandedOver(t *testing.T) {
	large := edit(claim("data"), func(c *corev1.PersistentVolumeClaim) {
		c.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("2Gi")
	})
	t.Run("retained, and larger than is wanted", func(t *testing.T) { testHandOver(t, large, claim("data"), formation.Retain) })
	t.Run("orphaned", func(t *testing.T) {
		testHandOver(t, configMap("data"), configMap("data"), formation.DeleteAfterFinalize)
	})
}

func testHandOver(t *testing.T, data, wanted client.Object, removal formation.RemovalPolicy) {
	r := newRig(t, &corev1.ConfigMap{}, &corev1.PersistentVolumeClaim{})
	r.want(with(data, formation.Policy{OnRemoval: removal}))
	r.awaitReady()
	uid := get(r, data).GetUID()
	r.mu.Lock()
	r.builds = append(r.builds, constant(formation.New(with(wanted, formation.Policy{OnRemoval: formation.Retain, Adopt: formation.AdoptIfUnowned}))))
	r.mu.Unlock()
	heir := edit(r.widget(), func(w *testapi.Widget) { w.Name, w.Spec.Revision = "heir", 1 })
	r.create(heir)
	await(r, heir, "NotOwned", func(w *testapi.Widget) string {
		if len(w.Status.Resources) == 0 {
			return ""
		}
		return w.Status.Resources[0].Reason
	})

	r.delete(r.widget(), client.PropagationPolicy(metav1.DeletePropagationOrphan))
	await(r, heir, true, isReady)
	equal(r, "UID", get(r, data).GetUID(), uid)
}

func TestExpiredJobDoesNotRunAgainAfterARestore(t *testing.T) {
	r := newRig(t, &batchv1.Job{})
	r.want(expiringMigration())
	r.awaitReady()
	r.awaitGone(job("migrate", ""))
	saved := backUp(r, r.widget())
	r.delete(saved)
	r.awaitGone(saved)

	r.tap.Reset()
	r.restore(saved)
	r.awaitReady()
	r.assertChildWrites()
	r.assertQuiet()

	r.want(res(job("other", "other")))
	equal(r, "the owner's note once the Job is dropped", r.awaitReady().Annotations["formation/finished"], "")
}

func TestRestoredMembersAreTakenBackByTheirOwnerAlone(t *testing.T) {
	r := newSetRig(t)
	r.want(building(newShards("shard", 2, "a"), generateName).ToResource())
	r.awaitReady()
	var saved []client.Object
	for _, member := range harness.List(r.Site, &corev1.ConfigMapList{}).Items {
		if member.Labels["shard"] != "" {
			saved = append(saved, backUp(r, &member))
		}
	}
	owner := backUp(r, r.widget())
	r.stop()
	r.delete(owner)
	r.awaitGone(append(saved, owner)...)

	r.restore(append(saved, owner)...)
	r.create(edit(r.widget(), func(w *testapi.Widget) { w.Name = "another" }))
	r.start()
	restored := r.awaitReady()
	await(r, edit(r.widget(), func(w *testapi.Widget) { w.Name = "another" }), true, isReady)
	equal(r, "members of both owners", r.shards(), []string{"0:a", "0:a", "1:a", "1:a"})
	for _, member := range saved {
		equal(r, member.GetName()+" is controlled", metav1.IsControlledBy(get(r, member), restored), true)
	}
}

func TestRestoredStatefulSetCanGrow(t *testing.T) {
	r := newGrowRig(t)
	r.want(growing(sized("db:1", "1Gi")))
	r.awaitReady()
	saved := backUp(r, theDB())
	r.stop()
	r.delete(saved, client.PropagationPolicy(metav1.DeletePropagationOrphan))
	r.awaitGone(saved)
	r.restore(saved)
	r.start()
	before := r.survivors()
	r.want(growing(sized("db:1", "2Gi")))
	r.awaitReady()
	equal(r, "sizes", r.sizes(), []string{"2Gi", "2Gi"})
	equal(r, "pods and claims", r.survivors(), before)
}

// restoreAlone deletes a child and restores it, while the operator is down.
func (r *rig) restoreAlone(obj client.Object) {
	r.Helper()
	saved := backUp(r, obj)
	r.stop()
	r.delete(saved)
	r.awaitGone(saved)
	r.restore(saved)
}

func TestDroppedFieldOfARestoredChildTakesItsDefaultsAndLeavesOthersAdditions(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	web := edit(idle("web:1"), func(d *appsv1.Deployment) {
		mainOf(d).Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
		mainOf(d).ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}}
	})
	r.want(unwatched(web))
	r.awaitReady()
	r.tamperList(web, `{"spec":{"template":{"spec":{"containers":[{"name":"main","resources":{"limits":{"memory":"1Gi"}}}]}}}}`)
	r.restoreAlone(web)
	r.want(unwatched(idle("web:1")))
	r.start()
	awaitFirstInstall(r, edit(idle("web:1"), func(d *appsv1.Deployment) {
		mainOf(d).Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")}
	}), specOfDeployment)
}

func TestRestoredChildOfAnEarlierReleaseKeepsOthersAdditions(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	web := idle("web:1")
	r.want(unwatched(web))
	r.awaitReady()
	r.tamperList(web, sidecarWithVolume)
	r.asFormat1(web)
	r.restoreAlone(web)
	r.want(unwatched(idle("web:2")))
	r.start()
	r.awaitReady()
	live := get(r, web)
	equal(r, "image and containers", []any{imageOf(live), len(live.Spec.Template.Spec.Containers)}, []any{"web:2", 2})
}
