package builders_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/builders/internal/pods"
	"github.com/formation-sdk/formation/builders/internal/testapp"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/status"
)

func restrictedNamespace(t *testing.T) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cluster(t).Namespace(t)}}
	patch := `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`
	expect.NoError(t, cluster(t).Client().Patch(t.Context(), namespace, client.RawPatch(types.MergePatchType, []byte(patch))))
	// Admission reads namespaces from a cache.
	formationtest.Eventually(t, func() error {
		lax := created[*corev1.Pod](builders.Pod("lax").WithContainer(webContainer()).WithoutRestrictions())
		if err := dryRun(t, namespace.Name, lax); err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
			return errors.Join(errors.New("an unrestricted pod is not refused"), err)
		}
		return nil
	})
	return namespace.Name
}

// dryRun applies an object, and creates one of its pods: for a workload itself,
// Pod Security only warns.
func dryRun(t *testing.T, namespace string, obj client.Object) error {
	ctx, c := t.Context(), cluster(t).Client()
	gvk, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	wanted := &unstructured.Unstructured{}
	if err := c.Scheme().Convert(obj, wanted, nil); err != nil {
		return err
	}
	wanted.SetGroupVersionKind(gvk)
	wanted.SetNamespace(namespace)
	parts := pods.Of(obj)
	if parts.Spec == nil || parts.Pod != parts.Meta {
		err = c.Apply(ctx, client.ApplyConfigurationFromUnstructured(wanted), client.FieldOwner("test"), client.DryRunAll)
	}
	if err != nil || parts.Spec == nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: *parts.Pod.DeepCopy(), Spec: *parts.Spec.DeepCopy()}
	pod.Name, pod.Namespace = obj.GetName(), namespace
	pod.Spec.ServiceAccountName, pod.Spec.PriorityClassName = "", "" // admission would look for them
	for _, template := range parts.VolumeNames()[len(pod.Spec.Volumes):] {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: template}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: template, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
	return c.Create(ctx, pod, client.DryRunAll)
}

// An operator runs one Build for the App "shop", in a restricted namespace.
type operator struct {
	*testing.T
	namespace string
}

func startOperator(t *testing.T, build func(*testapp.App) *formation.Formation) operator {
	t.Helper()
	t.Parallel()
	o := operator{t, restrictedNamespace(t)}
	cluster(t).Run(t, cluster(t).Config(), formation.Definition[*testapp.App]{
		Name: "shop",
		Owns: []client.Object{
			&corev1.ConfigMap{}, &corev1.Secret{}, &corev1.Service{}, &corev1.PersistentVolumeClaim{}, &corev1.ServiceAccount{},
			&appsv1.Deployment{}, &appsv1.StatefulSet{}, &batchv1.Job{}, &autoscalingv2.HorizontalPodAutoscaler{}, &rbacv1.Role{}, &rbacv1.RoleBinding{},
		},
		Build: func(_ context.Context, app *testapp.App, _ formation.View) (*formation.Formation, error) {
			return build(app), nil
		},
	}, formation.Options{Namespace: o.namespace})
	return o
}

// apply sends the spec as a user's file would be sent, without passing through the Go types.
func (o operator) apply(spec string) error {
	app := &unstructured.Unstructured{}
	expect.NoError(o.T, yaml.Unmarshal([]byte("{apiVersion: builders.test.formation-sdk.io/v1, kind: App, metadata: {name: shop}, spec: "+spec+"}"), app))
	app.SetNamespace(o.namespace)
	return cluster(o).Client().Apply(o.Context(), client.ApplyConfigurationFromUnstructured(app), client.FieldOwner("user"))
}

// reach applies the spec, waits for the condition, and returns its message.
func (o operator) reach(condition, spec string) (message string) {
	o.Helper()
	expect.NoError(o.T, o.apply(spec))
	formationtest.Eventually(o, func() error {
		app := live[testapp.App](o, "shop")
		c := meta.FindStatusCondition(app.Status.Conditions, condition)
		if c == nil || c.Status != metav1.ConditionTrue || c.ObservedGeneration != app.Generation {
			return fmt.Errorf("not %s: %+v", condition, app.Status.Conditions)
		}
		message = c.Message
		return nil
	})
	return message
}

func live[T any, P interface {
	*T
	client.Object
}](o operator, name string) P {
	o.Helper()
	obj := P(new(T))
	expect.NoError(o.T, cluster(o).Client().Get(o.Context(), client.ObjectKey{Namespace: o.namespace, Name: name}, obj))
	return obj
}

func TestChangedVersionAndLabelsLeaveSelectorsAlone(t *testing.T) {
	o := startOperator(t, func(app *testapp.App) *formation.Formation {
		web := newWeb().WithLabels(app.Spec.Values)
		builders.Configure(app.Name, builders.Settings("spec.web", app.Spec.Web, web))
		return formation.New(web, web.Service())
	})
	o.reach(status.ConditionReady, "{values: {team: a}}")
	web, service := live[appsv1.Deployment](o, "shop-web"), live[corev1.Service](o, "shop-web")

	o.reach(status.ConditionReady, "{values: {team: b, app.kubernetes.io/instance: x}, web: {pod: {labels: {user: c}}, containers: [{name: web, image: 'shop:2'}]}}")
	after := live[appsv1.Deployment](o, "shop-web")
	expect.Equal(t, "the Deployment's selector", after.Spec.Selector, web.Spec.Selector)
	expect.Equal(t, "the Service's selector", live[corev1.Service](o, "shop-web").Spec.Selector, service.Spec.Selector)
	expect.Equal(t, "pod labels", after.Spec.Template.Labels, map[string]string{
		"team": "b", "user": "c", "formation/kind": "deployment", "formation/workload": "shop-web",
		"app.kubernetes.io/name": "web", "app.kubernetes.io/instance": "x", "app.kubernetes.io/version": "2",
	})
}

func TestRepeatedEntriesAndALargeSecretApply(t *testing.T) {
	large := strings.Repeat("secret-value", 900<<10/12)
	o := startOperator(t, func(*testapp.App) *formation.Formation {
		secret := builders.Secret("large").WithData(map[string]string{"a": large})
		web := webWith(webContainer().WithPort("http", 8080).WithPort("dns-tcp", 53).WithUDPPort("dns", 53).
			WithEnv("A", "1").WithEnv("A", "2").WithMount("/large", secret))
		return formation.New().Group("all", secret, web, web.Service())
	})
	o.reach(status.ConditionReady, "{}")

	template := live[appsv1.Deployment](o, "shop-web").Spec.Template
	expect.Equal(t, "env", template.Spec.Containers[0].Env, []corev1.EnvVar{{Name: "A", Value: "2"}})
	expect.Equal(t, "the container's ports", len(template.Spec.Containers[0].Ports), 3)
	expect.Equal(t, "the Service's ports", len(live[corev1.Service](o, "shop-web").Spec.Ports), 3)
	secret := live[corev1.Secret](o, "large")
	expect.Equal(t, "the value arrived", string(secret.Data["a"]) == large, true)
	if text := fmt.Sprint(secret.Annotations, template.Annotations); len(text) > 1024 || strings.Contains(text, "secret-value") {
		t.Errorf("the annotations hold data: %.200s", text)
	}
}

func TestExactlyThePodsThatUseChangedContentRoll(t *testing.T) {
	o := startOperator(t, func(app *testapp.App) *formation.Formation {
		files, keys := builders.ConfigMap("files").WithData(app.Spec.Values), builders.ExistingSecret("keys")
		return formation.New().Group("all", files,
			builders.Deployment("files").WithContainer(webContainer().WithMount("/etc/app", files)),
			builders.Deployment("keys").WithContainer(webContainer().WithEnvFrom(keys)),
			builders.Deployment("reloads").WithContainer(webContainer().WithMount("/etc/app", files, builders.NoRoll()).WithMount("/keys", keys, builders.NoRoll())),
			builders.Job("migrate").WithContainer(webContainer().WithMount("/etc/app", files).WithEnvFrom(keys)))
	})
	generations := func() (all []int64) {
		for _, name := range []string{"files", "keys", "reloads"} {
			all = append(all, live[appsv1.Deployment](o, name).Generation)
		}
		return all
	}
	stamp := func(name string) string {
		return live[appsv1.Deployment](o, name).Spec.Template.Annotations["formation/inputs"]
	}
	keys := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: "keys"}, StringData: map[string]string{"A": "1"}}
	expect.NoError(t, cluster(t).Client().Create(t.Context(), keys))
	o.reach(status.ConditionReady, "{values: {a: one}}")
	job, first, filesStamp, keysStamp := live[batchv1.Job](o, "migrate").UID, generations(), stamp("files"), stamp("keys")

	o.reach(status.ConditionReady, "{values: {a: two}}")
	second := generations()
	expect.Equal(t, "rolled for the ConfigMap", []bool{stamp("files") != filesStamp, second[1] != first[1], second[2] != first[2]}, []bool{true, false, false})

	keys.Data["A"] = []byte("2")
	expect.NoError(t, cluster(t).Client().Update(t.Context(), keys))
	formationtest.Eventually(t, func() error {
		if stamp("keys") == keysStamp {
			return errors.New("the user's own Secret has not rolled its pods")
		}
		return nil
	})
	o.reach(status.ConditionReady, "{values: {a: two}}")
	third := generations()
	expect.Equal(t, "the others' generations", []int64{third[0], third[2]}, []int64{second[0], first[2]})
	expect.Equal(t, "the finished Job", live[batchv1.Job](o, "migrate").UID, job)
}

func configurable(app *testapp.App) *formation.Formation {
	probe := builders.TCPProbe("http")
	web, db := webWith(webContainer().WithReadinessProbe(probe).WithLivenessProbe(probe)), newDB()
	claims := builders.Configure(app.Name, builders.Settings("spec.all", app.Spec.All, web, db), builders.Settings("spec.web", app.Spec.Web, web))
	return formation.New().Group("config", builders.ConfigMap("first")).Group("config", claims...).Group("serve", web, db, db.HeadlessService())
}

func TestUsersSettingsMeanTheSameThroughTheAPIServerAndFromAFile(t *testing.T) {
	o := startOperator(t, configurable)
	const spec = `{
  all: {replicas: 2, storage: [{name: data, type: template, size: 2Gi}]},
  web: {containers: [{name: web, readinessProbe: {periodSeconds: 3}, livenessProbe: {enable: false}}], storage: [{name: uploads, type: "", size: 1Gi, mountPath: /uploads}]}}`
	o.reach(status.ConditionReady, spec)

	app := live[testapp.App](o, "shop")
	expect.Equal(t, "spec", app.Spec, decode[testapp.AppSpec](t, spec))
	web := live[appsv1.Deployment](o, "shop-web")
	expect.Equal(t, "ready pods", web.Status.ReadyReplicas, 2)
	expect.Equal(t, "period", web.Spec.Template.Spec.Containers[0].ReadinessProbe.PeriodSeconds, 3)
	expect.Equal(t, "liveness probe", web.Spec.Template.Spec.Containers[0].LivenessProbe, nil)
	expect.Equal(t, "created claim", live[corev1.PersistentVolumeClaim](o, "shop-web-uploads").Status.Phase, corev1.ClaimBound)
	expect.Equal(t, "template's claim", live[corev1.PersistentVolumeClaim](o, "data-shop-db-1").Spec.Resources.Requests.Storage().String(), "2Gi")

	stored, err := cluster(t).Kubectl(t.Context(), "-n", o.namespace, "get", "app", "shop", "-o", "jsonpath={..readinessProbe.enable}").Output()
	expect.NoError(t, err)
	expect.Equal(t, "the CRD's default", string(stored), "true")

	app.Labels = map[string]string{"written-by": "go"}
	expect.NoError(t, cluster(t).Client().Patch(t.Context(), app, client.Merge))
	expect.Equal(t, "spec after a write from Go", app.Spec, decode[testapp.AppSpec](t, spec))
}

func TestUserReadsTheirMistakesInStalledBeforeAnyWrite(t *testing.T) {
	o := startOperator(t, configurable)
	message := o.reach(status.ConditionStalled, "{all: {containers: [{name: postgres, startupProbe: {}}]}, web: {containers: [{name: wbe}]}}")
	for _, want := range []string{
		"Deployment " + o.namespace + `/shop-web: spec.web.containers[0] is for container "wbe", which does not exist (it has: web)`,
		"StatefulSet " + o.namespace + `/shop-db: spec.all.containers[0] is for the startupProbe of container "postgres", which has none`,
	} {
		if !strings.Contains(message, want) {
			t.Errorf("Stalled does not say %q:\n%s", want, message)
		}
	}
	var written corev1.ConfigMapList
	expect.NoError(t, cluster(t).Client().List(t.Context(), &written, client.InNamespace(o.namespace), client.MatchingFields{"metadata.name": "first"}))
	expect.Equal(t, "children", len(written.Items), 0)

	for spec, want := range map[string]string{
		"{web: {storage: [{name: a, size: lots}]}}":                              "spec.web.storage[0].size",
		"{web: {storage: [{name: a, type: shared}]}}":                            `supported values: "", "template", "existing", "create"`,
		"{web: {containers: [{name: web, readinessProbe: {periodSeconds: 0}}]}}": "periodSeconds",
	} {
		if err := o.apply(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the API server answers %s with %v, want %q", spec, err, want)
		}
	}
}

func TestAutoscalerTakesOverTheReplicas(t *testing.T) {
	o := startOperator(t, func(app *testapp.App) *formation.Formation {
		web := newWeb().WithReplicas(new(int32(3)))
		f := formation.New().Group("serve", web)
		if app.Spec.Values["autoscale"] != "" {
			f.Group("serve", web.Autoscaler(4, 6))
		}
		return f
	})
	o.reach(status.ConditionReady, "{}")
	expect.NoError(t, o.apply("{values: {autoscale: please}}"))
	formationtest.Eventually(t, func() error {
		switch replicas := *live[appsv1.Deployment](o, "shop-web").Spec.Replicas; {
		case replicas < 3:
			t.Fatalf("dipped to %d replicas", replicas)
		case replicas != 4:
			return fmt.Errorf("%d replicas", replicas)
		}
		return nil
	})
	o.reach(status.ConditionReady, "{values: {autoscale: still}}")
	expect.Equal(t, "replicas", *live[appsv1.Deployment](o, "shop-web").Spec.Replicas, 4)
}

func TestAccountHoldsItsRolesRules(t *testing.T) {
	o := startOperator(t, func(*testapp.App) *formation.Formation {
		account := builders.ServiceAccount("shop")
		role := account.Role().WithRules(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}})
		return formation.New(account, role, role.Binding())
	})
	o.reach(status.ConditionReady, "{}")

	config := cluster(t).Config()
	config.Impersonate.UserName = "system:serviceaccount:" + o.namespace + ":shop"
	c, err := client.New(config, client.Options{})
	expect.NoError(t, err)
	formationtest.Eventually(t, func() error { return c.List(t.Context(), &corev1.PodList{}, client.InNamespace(o.namespace)) })
}
