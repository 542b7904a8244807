package formation_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// awaitWebhook waits until admission gives a part of a new object the value.
func awaitWebhook[T client.Object](r *rig, probe T, want string, part func(T) string) {
	r.Helper()
	r.eventually(func() error {
		admitted := here(r, edit(probe, func(T) {}))
		r.must(r.Create(r.Context(), admitted, client.DryRunAll))
		return harness.Differ("the probe", part(admitted), want)
	})
}

func TestValueThatAWebhookPinsIsNoIgnoredChange(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	harness.Webhook(r.Site, corev1.Resource("configmaps"), func(c *corev1.ConfigMap) string {
		if c.Name != "config" {
			return "[]"
		}
		return `[{"op":"add","path":"/data/k","value":"pinned"}]`
	})
	awaitWebhook(r, configMap("config", "k", "other"), "pinned", func(c *corev1.ConfigMap) string { return c.Data["k"] })
	r.want(res(configMap("config", "k", "first")))
	r.awaitReady()
	r.want(res(configMap("config", "k", "second")))
	r.awaitReady()
	r.assertQuiet()
}

func TestJobThatAWebhookChangedIsRepairedAndDoesNotRunAgain(t *testing.T) {
	r := newRig(t, &batchv1.Job{})
	harness.Webhook(r.Site, batchv1.Resource("jobs"), func(j *batchv1.Job) string {
		if j.UID != "" { // on creation only
			return "[]"
		}
		return `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"mirror/migrate:1"}]`
	})
	awaitWebhook(r, job("probe", "x"), "mirror/migrate:1", func(j *batchv1.Job) string { return j.Spec.Template.Spec.Containers[0].Image })
	migrate := edit(job("migrate", "migrate:1"), func(j *batchv1.Job) { j.Labels = map[string]string{"tier": "db"} })
	r.want(with(migrate, formation.Policy{OnChange: formation.Replace}))
	r.awaitReady()
	r.tamper(migrate, `{"metadata":{"labels":{"tier":"other"}}}`)
	await(r, migrate, "db", func(j *batchv1.Job) string { return j.Labels["tier"] })
	equal(r, "deletes", r.deletes(), nil)
	r.assertQuiet()
}

func TestWebhookThatSortsAListCausesNoWrite(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	harness.Webhook(r.Site, appsv1.Resource("deployments"), func(d *appsv1.Deployment) string {
		if mainOf(d).Env[0].Name == "A" {
			return "[]"
		}
		return `[{"op":"move","from":"/spec/template/spec/containers/0/env/0","path":"/spec/template/spec/containers/0/env/1"}]`
	})
	web := edit(idle("web:1"), func(d *appsv1.Deployment) { mainOf(d).Env = []corev1.EnvVar{{Name: "B"}, {Name: "A"}} })
	awaitWebhook(r, web, "A", func(d *appsv1.Deployment) string { return mainOf(d).Env[0].Name })
	r.want(unwatched(web))
	r.awaitReady()
	r.assertQuiet()
}
