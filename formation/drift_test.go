package formation_test

import (
	"errors"
	"strconv"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

func TestOneWriteRepairsAFieldOfOurs(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &appsv1.StatefulSet{})
	config, db := configMap("config", "a", "1", "b", "2"), statefulSet("db", "db:1")
	r.want(res(config), res(db))
	r.awaitReady()
	r.passes(1)
	r.assertChildWrites("apply configmaps config", "apply statefulsets db")

	for _, patch := range []string{`{"data":{"a":"changed"}}`, `{"data":{"b":null}}`, `{"data":null}`} {
		r.tap.Reset()
		r.tamper(config, "%s", patch)
		await(r, config, config.Data, dataOf)
		r.passes(2)
		r.assertChildWrites("apply configmaps config")
	}

	r.tap.Reset()
	r.tamperList(db, `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"db:evil"}]}}}}`)
	await(r, db, "db:1", func(s *appsv1.StatefulSet) string { return s.Spec.Template.Spec.Containers[0].Image })
	r.awaitRolledOut(db)
	equal(r, "accepted writes", r.acceptedChildWrites(), []string{"apply statefulsets db"})
	r.assertQuiet()
}

func TestDriftWhileTheOperatorIsDownIsRepaired(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	changed, deleted, unlabelled, unreferenced, replaced := configMap("changed", "k", "v"), configMap("deleted", "k", "v"),
		configMap("unlabelled", "k", "v"), configMap("unreferenced", "k", "v"), configMap("replaced", "k", "v")
	r.wantFormation(formation.New().Group("all", res(changed), res(deleted), res(unlabelled), res(unreferenced), res(replaced)))
	owner := r.awaitReady()
	r.stop()

	r.tamper(changed, `{"data":{"k":"x"}}`)
	r.delete(deleted)
	r.tamper(unlabelled, `{"metadata":{"labels":null}}`)
	r.tamper(unreferenced, `{"metadata":{"ownerReferences":null}}`)
	r.must(r.Update(t.Context(), edit(get(r, replaced), func(c *corev1.ConfigMap) { c.Labels, c.Annotations, c.OwnerReferences, c.Data = nil, nil, nil, nil })))
	r.start()

	for _, c := range []*corev1.ConfigMap{changed, deleted, unlabelled, unreferenced, replaced} {
		await(r, c, "v true "+r.definition.Name, func(c *corev1.ConfigMap) string {
			return c.Data["k"] + " " + strconv.FormatBool(metav1.IsControlledBy(c, owner)) + " " + c.Labels["formation/managed-by"]
		})
	}
	r.passes(2)
	r.assertChildWrites("apply configmaps changed", "apply configmaps deleted", "patch configmaps unlabelled", "patch configmaps unreferenced", "apply configmaps replaced")
	r.assertQuiet()
}

// mutate has a webhook patch the rig's Deployments.
func (r *rig) mutate(patch func(*appsv1.Deployment) string) {
	harness.Webhook(r.Site, appsv1.Resource("deployments"), patch)
	r.eventually(func() error {
		probe := here(r, deployment("probe", "probe"))
		r.must(r.Create(r.Context(), probe, client.DryRunAll))
		if mainOf(probe).Resources.Requests == nil {
			return errors.New("the webhook is not in force yet")
		}
		return nil
	})
}

func raiseCPUAndInject(d *appsv1.Deployment) string {
	patch := `[{"op":"add","path":"/spec/template/spec/containers/0/resources","value":{"requests":{"cpu":"500m"}}}`
	if len(d.Spec.Template.Spec.Containers) == 1 {
		patch += `,{"op":"add","path":"/spec/template/spec/containers/-","value":{"name":"proxy","image":"proxy:1"}}`
	}
	return patch + "]"
}

func lowCPU(d *appsv1.Deployment) {
	mainOf(d).Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}
}

func TestMutatingWebhookCausesNoLoopAndHidesNoDrift(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	r.mutate(raiseCPUAndInject)
	web := edit(deployment("web", "web:1"), lowCPU)
	r.want(res(web))
	r.awaitReady()
	r.passes(5)
	r.assertChildWrites("apply deployments web")
	live := get(r, web)
	equal(r, "CPU request", mainOf(live).Resources.Requests.Cpu().String(), "500m")
	equal(r, "containers", len(live.Spec.Template.Spec.Containers), 2)
	r.assertQuiet()

	r.tamperList(web, `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"web:evil"}]}}}}`)
	await(r, web, "web:1", imageOf)
	r.want(res(edit(deployment("web", "web:2"), lowCPU)))
	r.awaitReady()
	equal(r, "image", imageOf(get(r, web)), "web:2")
	equal(r, "accepted writes", r.acceptedChildWrites(), []string{"apply deployments web", "apply deployments web"})
	r.assertQuiet()
}

func TestFightWithAnotherControllerIsSlowedAndReported(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	clock := clocktesting.NewFakeClock(time.Now())
	r.options.Clock = clock
	config := configMap("config", "k", "ours")
	r.want(res(config))
	r.awaitReady()
	for range 10 {
		r.must(r.Update(t.Context(), here(r, configMap("config", "k", "theirs")))) // it drops our metadata too
		await(r, config, config.Data, dataOf)
	}
	r.tamper(config, `{"data":{"k":"theirs"}}`)
	r.awaitReconciling("Contested", "ConfigMap "+r.ns+"/config", "data.k")

	clock.Step(time.Second)
	await(r, config, config.Data, dataOf)
	r.awaitReady()
}
