package formation_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

func onNodePort(name string, port int32) *corev1.Service {
	return edit(service(name, corev1.ServicePort{Port: 80, NodePort: port}), func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeNodePort })
}

func nodePortOf(s *corev1.Service) int32 { return s.Spec.Ports[0].NodePort }

func inPlaceOf(old string, obj client.Object) formation.Resource {
	return with(obj, formation.Policy{Replaces: []string{old}})
}

func TestChildThatIsReplacedGoesFirstOnceItsSuccessorHasPassedADryRun(t *testing.T) {
	r := newRig(t, &corev1.Service{}, &corev1.ConfigMap{})
	r.create(onNodePort("stranger", 0))
	r.want(gated(res(onNodePort("old", 0)))...)
	r.awaitReady()
	old := get(r, service("old"))
	successor := edit(onNodePort("new", nodePortOf(old)), func(s *corev1.Service) { s.Spec.ClusterIP = old.Spec.ClusterIP })

	r.want(gated(res(successor))...)
	r.awaitStalled("Invalid", "already allocated", "kept until the rest is ready: Service "+r.ns+"/old")

	r.want(gated(inPlaceOf("old", edit(successor, func(s *corev1.Service) { s.Spec.Ports[0].Name = "Not_Valid" })))...)
	r.awaitStalled("Invalid", "Not_Valid")
	r.want(gated(inPlaceOf("old", onNodePort("new", nodePortOf(get(r, service("stranger"))))))...)
	r.awaitStalled("Invalid", "already allocated")
	r.tamper(configMap("gate"), `{"data":{"closed":"yes"}}`)
	r.passes(1)
	r.want(gated(inPlaceOf("old", successor))...)
	r.awaitReconciling("Progressing")
	equal(r, "deletes", r.deletes(), nil)

	r.tamper(old, `{"metadata":{"finalizers":["example.com/hold"]}}`)
	r.tap.Reset()
	r.tamper(configMap("gate"), `{"data":null}`)
	r.awaitReconciling("Terminating", "Service "+r.ns+"/old")
	r.tamper(old, `{"metadata":{"finalizers":null}}`)
	r.awaitReady()
	equal(r, "the node port", nodePortOf(get(r, successor)), nodePortOf(old))
	equal(r, "deletes", r.deletes(), []string{"delete services old"})
	r.assertQuiet()
}

func TestReplaceKeepsAFixedNodePort(t *testing.T) {
	r := newRig(t, &corev1.Service{})
	policy := formation.Policy{OnChange: formation.Replace, Immutable: []string{"spec.selector"}}
	r.want(with(onNodePort("web", 0), policy))
	r.awaitReady()
	old := get(r, service("web"))
	r.want(with(edit(onNodePort("web", nodePortOf(old)), func(s *corev1.Service) { s.Spec.Selector = nil }), policy))
	r.awaitReady()
	equal(r, "deletes", r.deletes(), []string{"delete services web"})
	equal(r, "the node port", nodePortOf(get(r, old)), nodePortOf(old))
}

func TestReplacesDeletesNeitherAStrangerNorWhatIsRetainedNorData(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{}, &appsv1.StatefulSet{}, &corev1.PersistentVolumeClaim{})
	r.create(configMap("stranger"))
	r.want(with(configMap("retained"), formation.Policy{OnRemoval: formation.Retain}), res(edit(statefulSet("db", "db:1"), func(s *appsv1.StatefulSet) {
		s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"}
	})))
	r.awaitReady()
	r.want(inPlaceOf("stranger", configMap("a")), inPlaceOf("retained", configMap("b")), inPlaceOf("db", statefulSet("next", "db:1")))
	r.awaitStalled("Invalid", "StatefulSet "+r.ns+"/db first would delete its claims")
	get(r, configMap("b"))

	for message, wrong := range map[string][]formation.Resource{
		"it would put an empty object in place of one that holds data": {inPlaceOf("old", claim("new"))},
		"ConfigMap " + r.ns + "/a is in the formation too":             {res(configMap("a")), inPlaceOf("a", configMap("b"))},
		"ConfigMap " + r.ns + "/a is already replaced by":              {inPlaceOf("a", configMap("b")), inPlaceOf("a", configMap("c"))},
		`"Service/a": invalid name`:                                    {inPlaceOf("Service/a", configMap("b"))},
	} {
		r.want(wrong...)
		r.awaitStalled("BuildFailed", "Policy.Replaces: "+message)
	}
	equal(r, "deletes", r.deletes(), nil)
}
