package formation_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/show"
	"github.com/formation-sdk/formation/status"
)

var adopting = formation.Policy{Adopt: formation.AdoptIfUnowned}

func (r *rig) podUIDs() (uids []types.UID) {
	for _, pod := range harness.List(r.Site, &corev1.PodList{}).Items {
		uids = append(uids, pod.UID)
	}
	return uids
}

// runningShop is what someone else has installed: a Deployment that uses a ConfigMap and a Secret.
func runningShop(t *testing.T) (r *rig, shop func(color string, gate ...formation.Resource) *formation.Formation) {
	r = newRig(t, &corev1.ConfigMap{}, &corev1.Secret{}, &appsv1.Deployment{})
	parts := func(color string) (settings, login, web formation.Resource) {
		files := builders.ConfigMap("settings").WithData(map[string]string{"color": color}).WithPolicy(adopting)
		password := builders.Secret("login").WithGenerated("password", 16).WithPolicy(adopting)
		return files, password, builders.Deployment("web").WithSelector(map[string]string{"app": "web"}).WithoutRestrictions().WithPolicy(adopting).
			WithContainer(builders.Container("main", "web:1").WithEnvFrom(files).WithEnvFrom(password))
	}
	r.create(configMap("settings", "color", "red"))
	r.create(secret("login", "password", "chosen by a person"))
	out, err := r.Cluster.Kubectl(t.Context(), "create", "deployment", "web", "--image=web:1", "--namespace", r.ns).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	r.editByHand(deployment("web", ""), `[{"op": "replace", "path": "/spec/template/spec/containers", "value":
		[{"name": "main", "image": "web:1", "envFrom": [{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "login"}}]}]}]`)
	r.awaitRunning(deployment("web", ""))
	return r, func(color string, gate ...formation.Resource) *formation.Formation {
		settings, login, web := parts(color)
		return formation.New().Group("config", settings, login).Group("gate", gate...).Group("serve", web)
	}
}

func TestATakeoverLeavesThePodTemplateAloneUntilAnInputChanges(t *testing.T) {
	r, shop := runningShop(t)
	web := deployment("web", "")
	before := get(r, web).Spec.Template
	r.wantFormation(shop("red"))
	r.awaitReady()
	equal(r, "the template", get(r, web).Spec.Template, before)
	equal(r, "the password", valuesOf(get(r, secret("login")))["password"], "chosen by a person")
	r.assertQuiet()

	r.tamper(web, `{"metadata":{"annotations":{"formation/hash":null}}}`)
	await(r, web, true, func(d *appsv1.Deployment) bool { return d.Annotations["formation/hash"] != "" })
	equal(r, "the template after a repair", get(r, web).Spec.Template, before)

	r.wantFormation(shop("blue"))
	r.awaitReady()
	blue := stampOf(get(r, web))
	equal(r, "it has a stamp", blue != "", true)
	equal(r, "the baseline", get(r, web).Annotations["formation/baseline"], "")
	r.wantFormation(shop("red"))
	r.awaitReady()
	equal(r, "it has another stamp for the first content", stampOf(get(r, web)) != "" && stampOf(get(r, web)) != blue, true)
}

func TestATakeoverThatChangesAnInputRollsThePods(t *testing.T) {
	t.Run("at once", func(t *testing.T) {
		r, shop := runningShop(t)
		r.wantFormation(shop("blue"))
		r.awaitReady()
		equal(r, "it has a stamp", stampOf(get(r, deployment("web", ""))) != "", true)
	})
	t.Run("while the workload waits, and across a restart", func(t *testing.T) {
		r, shop := runningShop(t)
		stuck := builders.Deployment("stuck").WithContainer(builders.Container("main", "web:1").WithEnvFrom(builders.ExistingSecret("missing")))
		r.wantFormation(shop("red", stuck))
		r.awaitReconciling(status.ReasonInputMissing)
		r.wantFormation(shop("blue", stuck))
		await(r, configMap("settings"), map[string]string{"color": "blue"}, dataOf)
		r.start()
		r.wantFormation(shop("blue"))
		r.awaitReady()
		equal(r, "it has a stamp", stampOf(get(r, deployment("web", ""))) != "", true)
	})
}

func TestAStatefulSetThatWasTakenOverGrowsWithNoRestart(t *testing.T) {
	r := newGrowRig(t)
	r.create(configMap("settings", "color", "red"))
	r.create(sized("db:1", "1Gi"))
	r.awaitRunning(theDB())
	pods := r.podUIDs()
	for _, size := range []string{"1Gi", "2Gi"} {
		r.want(with(sized("db:1", size), formation.Policy{Adopt: formation.AdoptIfUnowned, GrowClaims: true, RollOn: formation.Inputs{ConfigMaps: []string{"settings"}}}))
		r.awaitReady()
		equal(r, "the template's size", r.sizes()[0], size)
		equal(r, "the pods at "+size, r.podUIDs(), pods)
	}
	r.tamper(configMap("settings"), `{"data":{"color":"blue"}}`)
	await(r, theDB(), [2]bool{true, false}, func(s *appsv1.StatefulSet) [2]bool {
		return [2]bool{s.Spec.Template.Annotations["formation/inputs"] != "", s.Annotations["formation/baseline"] != ""}
	})
}

func TestWhatIsTakenOverFromHelmOutlivesItsRelease(t *testing.T) {
	for _, program := range []string{"helm3", "helm"} {
		t.Run(program, func(t *testing.T) {
			path := expect.Program(t, program)
			r := newRig(t, &corev1.ConfigMap{}, &corev1.Service{}, &appsv1.StatefulSet{})
			helm := harness.Helm(t, path, r.Cluster.Kubeconfig(), r.ns)
			chart := filepath.Join(t.TempDir(), "chart")
			r.must(os.CopyFS(chart, os.DirFS("../internal/dev/testdata/store")))
			values := []string{"shop", chart, "--set=image=db:1"}
			helm.Run(append([]string{"install"}, values...)...)
			helm.Run(append([]string{"upgrade"}, values...)...)
			set := statefulSet("shop", "")
			r.awaitRunning(set)
			pods, rendered := r.podUIDs(), helm.Run(append([]string{"template"}, values...)...)
			want := func(text string, without ...string) {
				m := builders.FromYAML(fstest.MapFS{"shop.yaml": {Data: []byte(text)}}).WithPolicy(adopting).Without("ConfigMap", "shop-left")
				for _, kind := range without {
					m.Without(kind, "shop")
				}
				f, err := m.AddTo(formation.New())
				r.must(err)
				r.wantFormation(f)
			}

			r.definition.Reads = append(r.definition.Reads, &corev1.Secret{})
			want(rendered, "Secret")
			r.awaitStalled(status.ReasonForbidden, "uninstalling the Helm release "+r.ns+"/shop would delete it", "list and patch the Secrets")
			equal(r, "the StatefulSet's owners", len(get(r, set).OwnerReferences), 0)

			r.stop()
			r.definition.Owns, r.definition.Reads = append(r.definition.Owns, &corev1.Secret{}), nil
			for text, summary := range map[string]string{rendered: "No pod would restart.", strings.Replace(rendered, "first password", "other", 1): "In all, this restarts 2 pods."} {
				want(text)
				plan, err := r.definition.Plan(t.Context(), r.owner(), formation.PlanOptions{Reader: r.Cluster.Client(), Scheme: r.Scheme(), Mapper: r.RESTMapper()})
				r.must(err)
				equal(r, show.Diff(plan), show.Restarts([]formation.Plan{plan}), summary)
			}
			want(rendered)
			r.start()
			r.awaitReady()
			r.assertQuiet()
			if out, err := helm.Try(append([]string{"upgrade"}, values...)...); err == nil || !strings.Contains(fmt.Sprint(err, out), "cannot be imported") {
				t.Errorf("an upgrade of the release has ended with %v: %s", err, out)
			}
			helm.Run("rollback", "shop", "1")
			uids := []types.UID{get(r, set).UID, get(r, secret("shop")).UID}
			helm.Run("uninstall", "shop")
			r.awaitGone(here(r, configMap("shop-left")))
			equal(r, "the StatefulSet and the Secret", []types.UID{get(r, set).UID, get(r, secret("shop")).UID}, uids)
			equal(r, "the pods", r.podUIDs(), pods)
		})
	}
}

func TestHelmCannotTakeBackWhatAwaitsAdoptionOrKeepsItsContent(t *testing.T) {
	path := expect.Program(t, "helm3")
	r := newRig(t, &corev1.Secret{}, &corev1.Service{}, &appsv1.Deployment{})
	helm, release := harness.Helm(t, path, r.Cluster.Kubeconfig(), r.ns), []string{"shop", "../internal/dev/testdata/store", "--set=image=db:1"}
	helm.Run(append([]string{"install"}, release...)...)
	uid := get(r, secret("shop")).UID
	password := builders.Secret("shop").WithGenerated("PASSWORD", 16).WithPolicy(adopting)
	stuck := builders.Deployment("stuck").WithContainer(builders.Container("main", "web:1").WithEnvFrom(builders.ExistingSecret("missing")))
	refusesUpgrade := func(when string) {
		if _, err := helm.Try(append([]string{"upgrade"}, release...)...); err == nil {
			t.Fatalf("Helm has taken the Secret back %s", when)
		}
	}
	r.want(stuck, password)
	r.awaitReconciling(status.ReasonInputMissing)
	refusesUpgrade("while its adoption waited")
	r.want(password)
	r.awaitReady()
	refusesUpgrade("after its adoption")
	helm.Run("uninstall", "shop")
	equal(r, "the Secret", []any{get(r, secret("shop")).UID, valuesOf(get(r, secret("shop")))["PASSWORD"]}, []any{uid, "first password"})
}
