package formation_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/formation"
)

func withEnv(names ...string) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) {
		mainOf(d).Env = nil
		for _, name := range names {
			mainOf(d).Env = append(mainOf(d).Env, corev1.EnvVar{Name: name, Value: "1"})
		}
	}
}

func envOf(d *appsv1.Deployment) (names []string) {
	for _, env := range mainOf(d).Env {
		names = append(names, env.Name)
	}
	return names
}

func TestWhatLeavesTheFormationLeavesTheObject(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	bare := deployment("web", "web:1")
	full := edit(edit(bare, withEnv("A", "B")), func(d *appsv1.Deployment) {
		d.Annotations = map[string]string{"x": "ours"}
		d.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
		d.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	})
	r.want(res(full))
	r.awaitReady()
	r.tamper(bare, `{"metadata":{"annotations":{"y":"theirs"}}}`)

	r.want(res(edit(bare, withEnv("A"))))
	r.awaitReady()
	live := get(r, bare)
	equal(r, "env", envOf(live), []string{"A"})
	equal(r, "volumes", live.Spec.Template.Spec.Volumes, nil)
	equal(r, "node selector", live.Spec.Template.Spec.NodeSelector, nil)
	equal(r, "annotations x and y", []string{live.Annotations["x"], live.Annotations["y"]}, []string{"", "theirs"})

	r.want(res(bare))
	r.awaitReady()
	equal(r, "env after its last item left", envOf(get(r, bare)), nil)
	r.assertQuiet()
}

func TestWhatOthersAddedStays(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &corev1.Service{})
	nodePort := func(port int32) *corev1.Service {
		return edit(service("web", corev1.ServicePort{Name: "http", Port: 80}, corev1.ServicePort{Name: "admin", Port: port}),
			func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeNodePort })
	}
	web := deployment("web", "web:1")
	r.want(res(web), res(nodePort(81)))
	r.awaitReady()
	before := get(r, service("web"))
	r.tap.Reset()
	r.tamperList(web, `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"now"}},
		"spec":{"$setElementOrder/containers":[{"name":"main"},{"name":"proxy"}],"containers":[{"name":"proxy","image":"proxy:1"}]}}}}`)
	r.awaitRolledOut(web)
	r.assertChildWrites()

	r.want(res(deployment("web", "web:2")), res(nodePort(82)))
	r.awaitReady()
	template, after := get(r, web).Spec.Template, get(r, service("web"))
	equal(r, "restart stamp", template.Annotations["kubectl.kubernetes.io/restartedAt"], "now")
	equal(r, "images", []string{template.Spec.Containers[0].Image, template.Spec.Containers[1].Image}, []string{"web:2", "proxy:1"})
	equal(r, "cluster IP", after.Spec.ClusterIP, before.Spec.ClusterIP)
	equal(r, "node port", after.Spec.Ports[0].NodePort, before.Spec.Ports[0].NodePort)
}

func TestAutoscalerKeepsItsReplicas(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	web := func(image string, replicas *int32) *appsv1.Deployment {
		return edit(deployment("web", image), func(d *appsv1.Deployment) { d.Spec.Replicas = replicas })
	}
	replicas := func() int32 { return *get(r, web("", nil)).Spec.Replicas }

	r.want(res(web("web:1", ptr.To[int32](3))))
	r.awaitReady()
	watch, err := r.Watch(t.Context(), &appsv1.DeploymentList{}, client.InNamespace(r.ns))
	r.must(err)
	defer watch.Stop()

	r.want(res(web("web:1", nil)))
	r.awaitReady()
	r.assertQuiet()
	r.must(r.SubResource("scale").Update(t.Context(), here(r, web("", nil)), client.FieldOwner("autoscaler"),
		client.WithSubResourceBody(&autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: 5}})))
	for event := range watch.ResultChan() {
		if d, _ := event.Object.(*appsv1.Deployment); *d.Spec.Replicas == 5 {
			break
		} else if *d.Spec.Replicas != 3 {
			t.Fatalf("replicas went to %d on the way from 3 to the autoscaler", *d.Spec.Replicas)
		}
	}

	r.start()
	r.want(res(web("web:2", nil)))
	r.awaitReady()
	equal(r, "replicas after a restart and a new image", replicas(), 5)

	r.want(res(web("web:2", ptr.To[int32](0))))
	r.awaitReady()
	equal(r, "replicas with autoscaling off", replicas(), 0)
}

func TestIgnoredPathsAreSetOnceAndLeftToOthers(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &corev1.ConfigMap{})
	want := func(version string) {
		web := edit(deployment("web", "web:"+version), withEnv("V"+version))
		web.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
		r.want(
			with(configMap("config", "ca.crt", "first"+version, "untouched", "first"+version, "ours", version),
				formation.Policy{Ignore: []string{`data["ca.crt"]`, "data.untouched"}}),
			with(web, formation.Policy{Ignore: []string{"spec.template.spec.containers[name=main].image"}}))
		r.awaitReady()
	}
	want("1")
	r.tap.Reset()
	r.tamper(configMap("config"), `{"data":{"ca.crt":"theirs"}}`)
	r.tamperList(deployment("web", ""), `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"web:theirs"}]}}}}`)
	r.awaitRolledOut(deployment("web", ""))
	r.assertChildWrites()

	want("2")
	equal(r, "data", get(r, configMap("config")).Data, map[string]string{"ca.crt": "theirs", "untouched": "first1", "ours": "2"})
	live := get(r, deployment("web", ""))
	equal(r, "image and env", append(envOf(live), imageOf(live)), []string{"V2", "web:theirs"})
	r.assertQuiet()
}

func TestKeyDroppedFromStringDataLeavesTheSecret(t *testing.T) {
	r := newRig(t, &corev1.Secret{})
	r.want(res(secret("s", "a", "1", "b", "2")))
	r.awaitReady()
	r.want(res(secret("s", "a", "1")))
	r.awaitReady()
	equal(r, "values", valuesOf(get(r, secret("s"))), map[string]string{"a": "1"})
	r.assertQuiet()
}

func TestFieldsOfAnOlderOperatorAreTakenOver(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	r.want()
	owner := r.awaitReady()
	old := here(r, edit(deployment("web", "web:1"), withEnv("A")))
	r.must(controllerutil.SetControllerReference(owner, old, r.Scheme()))
	r.must(r.Create(t.Context(), old, client.FieldOwner("old-operator")))
	r.must(r.Patch(t.Context(), edit(old, withEnv("A", "X")), client.StrategicMergeFrom(old), client.FieldOwner("old-operator")))
	r.tamper(old, `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"now"}}}}}`)
	r.passes(2)
	get(r, old) // an owner reference alone is no reason to prune

	r.want(res(edit(deployment("web", "web:1"), withEnv("A"))))
	r.awaitReady()
	live := get(r, old)
	equal(r, "UID", live.UID, old.UID)
	equal(r, "env", envOf(live), []string{"A"})
	equal(r, "restart stamp", live.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"], "now")
	equal(r, "controlled", metav1.IsControlledBy(live, owner), true)
	r.assertQuiet()
}

func TestStrategyCanLeaveRollingUpdateAndComeBack(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &appsv1.StatefulSet{})
	web, db := deployment("web", "web:1"), statefulSet("db", "db:1")
	strategies := func() []string {
		return []string{string(get(r, web).Spec.Strategy.Type), string(get(r, db).Spec.UpdateStrategy.Type)}
	}
	r.want(res(web), res(db))
	r.awaitReady()

	r.want(
		res(edit(web, func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType })),
		res(edit(db, func(s *appsv1.StatefulSet) { s.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType })))
	r.awaitReady()
	equal(r, "strategies", strategies(), []string{"Recreate", "OnDelete"})
	r.assertQuiet()

	r.tamper(web, `{"spec":{"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxSurge":2}}}}`)
	await(r, web, appsv1.RecreateDeploymentStrategyType, func(d *appsv1.Deployment) appsv1.DeploymentStrategyType { return d.Spec.Strategy.Type })

	r.want(res(web), res(db))
	r.awaitReady()
	equal(r, "strategies", strategies(), []string{"RollingUpdate", "RollingUpdate"})
}
