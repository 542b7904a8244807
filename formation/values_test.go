package formation_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/inprocess"
)

// unwatched is a resource that is ready once it is written, for tests that need no pods.
func unwatched[T client.Object](obj T) formation.Resource {
	return res(obj).WithHealth(func(T) formation.Health { return formation.Ready() })
}

// awaitFirstInstall waits until a part of the live object is as the API server would make it from wanted.
func awaitFirstInstall[T client.Object, V any](r *rig, wanted T, part func(T) V) {
	r.Helper()
	first := edit(here(r, wanted), func(obj T) { obj.SetName("first-install") })
	r.must(r.Create(r.Context(), first, client.DryRunAll))
	await(r, wanted, part(first), part)
	r.awaitReady()
}

func specOfDeployment(d *appsv1.Deployment) appsv1.DeploymentSpec { return d.Spec }

// idle is the Deployment "web", with no pods.
func idle(image string) *appsv1.Deployment {
	return edit(deployment("web", image), func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) })
}

func TestWhatTheServerDerivedFollowsItsSource(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &appsv1.DaemonSet{}, &networkingv1.NetworkPolicy{})
	policy := &networkingv1.NetworkPolicy{ObjectMeta: named("net")}
	agent := &appsv1.DaemonSet{ObjectMeta: named("agent"), Spec: appsv1.DaemonSetSpec{Selector: selector("agent"), Template: podTemplate("agent", "agent:1")}}
	agent.Spec.Template.Spec.NodeSelector = map[string]string{"on": "no-node"}
	r.want(unwatched(edit(idle("web:1"), func(d *appsv1.Deployment) { d.Spec.Template.Spec.ServiceAccountName = "a" })), res(policy), unwatched(agent))
	r.awaitReady()
	r.tamper(idle(""), `{"spec":{"revisionHistoryLimit":3}}`)

	policy.Spec.Egress = []networkingv1.NetworkPolicyEgressRule{{}}
	agent.Spec.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType
	web := idle("web:latest")
	r.want(unwatched(web), res(policy), unwatched(agent))
	awaitFirstInstall(r, edit(web, func(d *appsv1.Deployment) { d.Spec.RevisionHistoryLimit = new(int32(3)) }), specOfDeployment)
	awaitFirstInstall(r, policy, func(p *networkingv1.NetworkPolicy) networkingv1.NetworkPolicySpec { return p.Spec })
	awaitFirstInstall(r, agent, func(d *appsv1.DaemonSet) appsv1.DaemonSetSpec { return d.Spec })
	r.assertQuiet()
}

func TestEditedExportIsRepairedWhateverWriteFails(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	config := configMap("config", "k", "ours")
	sealed := edit(configMap("sealed", "k", "ours"), func(c *corev1.ConfigMap) { c.Immutable = new(true) })
	r.wantFormation(formation.New().Group("all", res(config), with(sealed, formation.Policy{OnChange: formation.Replace})))
	r.awaitReady()
	for writes := range 3 {
		r.stop()
		for _, c := range []*corev1.ConfigMap{config, sealed} {
			export := get(r, c)
			r.delete(c)
			r.awaitGone(c)
			export.ResourceVersion, export.UID, export.ManagedFields, export.Data["k"] = "", "", nil, "edited"
			r.create(export)
		}
		var cut <-chan struct{}
		r.prepare = func(tap *formationtest.Tap) { cut = tap.CutOffAfter(writes + 1) }
		r.start()
		receive(r, cut)
		r.prepare = nil
		r.start()
		await(r, config, config.Data, dataOf)
		await(r, sealed, sealed.Data, dataOf)
		r.awaitReady()
	}
	r.assertQuiet()
}

func TestUndoneRolloutIsRedoneAndOthersAdditionsStay(t *testing.T) {
	version := func(sidecar, variable string) *appsv1.StatefulSet {
		return edit(statefulSet("db", "db:1"), func(s *appsv1.StatefulSet) {
			pod := &s.Spec.Template.Spec
			s.Spec.Replicas, pod.Containers[0].Env = new(int32(0)), []corev1.EnvVar{{Name: variable, Value: "1"}}
			pod.Containers = append(pod.Containers, corev1.Container{Name: sidecar, Image: sidecar + ":1"})
		})
	}
	names := func(s *appsv1.StatefulSet) (names []string) {
		for _, c := range s.Spec.Template.Spec.Containers {
			names = append(names, c.Name)
			for _, env := range c.Env {
				names = append(names, "$"+env.Name)
			}
		}
		return append(names, s.Spec.Template.Annotations["kubectl.kubernetes.io/restartedAt"])
	}
	for _, operator := range []string{"running", "down"} {
		t.Run(operator, func(t *testing.T) {
			r := newRig(t, &appsv1.StatefulSet{})
			db := version("old", "OLD")
			r.want(res(db))
			r.awaitReady()
			r.tamperList(db, `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"now"}},
				"spec":{"$setElementOrder/containers":[{"name":"main"},{"name":"old"},{"name":"proxy"}],"containers":[{"name":"proxy","image":"proxy:1"}]}}}}`)
			earlier, err := json.Marshal(get(r, db).Spec.Template)
			r.must(err)
			r.want(res(version("new", "NEW")))
			r.awaitRolledOut(db)
			want := names(get(r, db))
			equal(r, "after the change", len(want), 5)

			if operator == "down" {
				r.stop()
			}
			undo := fmt.Appendf(nil, `[{"op":"replace","path":"/spec/template","value":%s}]`, earlier)
			r.must(r.Patch(t.Context(), here(r, db), client.RawPatch(types.JSONPatchType, undo), client.FieldOwner("kubectl")))
			if operator == "down" {
				r.start()
			}
			await(r, db, want, names)
			r.awaitRolledOut(db)
			r.assertQuiet()
		})
	}
}

func TestEditThatAnApplyCannotUndoIsPutBack(t *testing.T) {
	r := newRig(t, &corev1.Service{}, &appsv1.Deployment{})
	front := service("web", corev1.ServicePort{Name: "http", Port: 8080}, corev1.ServicePort{Name: "admin", Port: 81})
	web := edit(idle("web:1"), func(d *appsv1.Deployment) {
		mainOf(d).Env = []corev1.EnvVar{{Name: "A", Value: "1"}, {Name: "POD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
		mainOf(d).ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}}}
	})
	r.want(res(front), res(web))
	r.awaitReady()

	r.editByHand(front, `[{"op":"replace","path":"/spec/ports/0/port","value":9090}]`)
	awaitFirstInstall(r, front, func(s *corev1.Service) []corev1.ServicePort { return s.Spec.Ports })
	const main = "/spec/template/spec/containers/0"
	for _, patch := range []string{
		`[{"op":"replace","path":"` + main + `/env/1","value":{"name":"POD","value":"fixed"}}]`,
		`[{"op":"replace","path":"` + main + `/env/0/name","value":"B"}]`,
		`[{"op":"move","from":"` + main + `/env/0","path":"` + main + `/env/1"}]`,
		`[{"op":"remove","path":"` + main + `/readinessProbe/exec"},{"op":"add","path":"` + main + `/readinessProbe/tcpSocket","value":{"port":80}}]`,
	} {
		r.editByHand(web, "%s", patch)
		awaitFirstInstall(r, web, specOfDeployment)
	}

	// Of two additions in one edit, only the one that excludes ours goes.
	r.editByHand(web, `[{"op":"replace","path":"%s/readinessProbe","value":{"tcpSocket":{"port":80},"initialDelaySeconds":7}}]`, main)
	awaitFirstInstall(r, edit(web, func(d *appsv1.Deployment) { mainOf(d).ReadinessProbe.InitialDelaySeconds = 7 }), specOfDeployment)
	r.awaitRolledOut(web)
	r.assertQuiet()
}

func TestEditThatLooksLikeADefaultIsPutBack(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{}, &corev1.ConfigMap{}, &networkingv1.NetworkPolicy{})
	web := edit(idle("web:1"), func(d *appsv1.Deployment) { d.Spec.Template.Spec.AutomountServiceAccountToken = new(false) })
	config, policy := configMap("config", "a", "1", "empty", ""), &networkingv1.NetworkPolicy{ObjectMeta: named("net")}
	policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(80))}}}}
	r.want(unwatched(web), res(config), res(policy))
	r.awaitReady()
	r.editByHand(web, `[{"op":"remove","path":"/spec/template/spec/automountServiceAccountToken"}]`)
	r.editByHand(config, `[{"op":"remove","path":"/data/empty"}]`)
	r.editByHand(policy, `[{"op":"replace","path":"/spec/ingress/0/ports/0/protocol","value":"UDP"}]`)
	awaitFirstInstall(r, web, specOfDeployment)
	awaitFirstInstall(r, config, dataOf)
	awaitFirstInstall(r, policy, func(p *networkingv1.NetworkPolicy) networkingv1.NetworkPolicySpec { return p.Spec })
	r.assertQuiet()
}

func TestRenamedPortKeepsItsNodePort(t *testing.T) {
	r := newRig(t, &corev1.Service{})
	withPort := func(name string) *corev1.Service {
		return edit(service("web", corev1.ServicePort{Name: name, Port: 80}), func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeNodePort })
	}
	r.want(res(withPort("http")))
	r.awaitReady()
	want := get(r, service("web")).Spec.Ports[0]
	want.Name = "web"
	r.want(res(withPort("web")))
	r.awaitReady()
	equal(r, "the port", get(r, service("web")).Spec.Ports[0], want)
}

const sidecarWithVolume = `{"spec":{"template":{"spec":{"$setElementOrder/containers":[{"name":"main"},{"name":"proxy"}],
	"volumes":[{"name":"certs","emptyDir":{}}],"containers":[{"name":"proxy","image":"proxy:1","volumeMounts":[{"name":"certs","mountPath":"/certs"}]}]}}}}`

func TestDefaultsFollowBesideASidecarThatHasAVolume(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	r.want(unwatched(edit(idle("web:1"), func(d *appsv1.Deployment) { d.Spec.Template.Spec.ServiceAccountName = "a" })))
	r.awaitReady()
	r.tamperList(idle(""), sidecarWithVolume)
	r.want(unwatched(idle("web:latest")))
	r.awaitReady()
	pod := get(r, idle("")).Spec.Template.Spec
	equal(r, "account, pull policy and volumes", []any{pod.ServiceAccountName, pod.Containers[0].ImagePullPolicy, len(pod.Volumes)}, []any{"", corev1.PullAlways, 1})
}

func TestVolumeIsPutBackBesideASidecarsOwn(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	web := edit(idle("web:1"), func(d *appsv1.Deployment) { useClaim(&d.Spec.Template.Spec, "data") })
	r.want(unwatched(web))
	r.awaitReady()
	r.tamperList(web, sidecarWithVolume)
	want := get(r, web).Spec
	ours := slices.IndexFunc(want.Template.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == "data" })
	r.editByHand(web, `[{"op":"replace","path":"/spec/template/spec/volumes/%d","value":{"name":"data","emptyDir":{}}}]`, ours)
	await(r, web, want, specOfDeployment)
}

// asFormat1 stops the operator, and removes what the first release did not write.
func (r *rig) asFormat1(obj client.Object) {
	r.stop()
	r.tamper(obj, `{"metadata":{"annotations":{"formation/applied":null}}}`)
}

func TestFirstChangeAfterAnUpgradeIsRedoneAfterAnUndo(t *testing.T) {
	r := newRig(t, &appsv1.Deployment{})
	old := edit(idle("web:1"), func(d *appsv1.Deployment) { mainOf(d).Env = []corev1.EnvVar{{Name: "OLD", Value: "1"}} })
	r.want(unwatched(old))
	r.awaitReady()
	r.asFormat1(old)
	r.start()
	template, err := json.Marshal(get(r, old).Spec.Template)
	r.must(err)
	r.want(unwatched(idle("web:2")))
	r.awaitReady()
	r.editByHand(old, `[{"op":"replace","path":"/spec/template","value":%s}]`, template)
	awaitFirstInstall(r, idle("web:2"), specOfDeployment)
}

func TestFieldThatSomeoneChangedStillLeavesWithTheFormation(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.want(res(configMap("config", "kept", "1", "dropped", "1")))
	r.awaitReady()
	r.stop()
	r.tamper(configMap("config"), `{"data":{"dropped":"edited","theirs":"1"}}`)
	r.want(res(configMap("config", "kept", "1")))
	r.start()
	r.awaitReady()
	equal(r, "data", get(r, configMap("config")).Data, map[string]string{"kept": "1", "theirs": "1"})
	r.assertQuiet()
}

func TestValueAppliedAsStringDataIsPutBack(t *testing.T) {
	r := newRig(t, &corev1.Secret{})
	creds := secret("creds", "k", "ours")
	r.want(res(creds))
	r.awaitReady()
	for _, operator := range []string{"running", "down"} {
		if operator == "down" {
			r.stop()
		}
		body := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"creds"},"stringData":{"k":%q}}`, operator)
		r.must(r.Patch(t.Context(), here(r, creds), client.RawPatch(types.ApplyPatchType, body), client.FieldOwner("someone")))
		if operator == "down" {
			r.start()
		}
		await(r, creds, creds.StringData, valuesOf)
		r.assertQuiet()
	}
}

// installGadgets installs the rig's custom kind, with the schema for its spec.
func (r *rig) installGadgets(spec string) *apiextensionsv1.CustomResourceDefinition {
	crd := r.gadgetCRD(apiextensionsv1.NamespaceScoped)
	r.must(json.Unmarshal([]byte(`{"properties":{"spec":`+spec+`}}`), crd.Spec.Versions[0].Schema.OpenAPIV3Schema))
	r.create(crd)
	r.definition.Owns = append(r.definition.Owns, r.gadget("", nil))
	return crd
}

func TestObjectThatLosesItsLastFieldBecomesEmpty(t *testing.T) {
	r := newRig(t)
	r.installGadgets(`{"type":"object","properties":{"selfSigned":{"type":"object","properties":{"days":{"type":"integer"}}}}}`)
	r.want(res(r.gadget("g", map[string]any{"selfSigned": map[string]any{"days": int64(30)}})))
	r.awaitReady()
	empty := map[string]any{"selfSigned": map[string]any{}}
	r.want(res(r.gadget("g", empty)))
	r.awaitReady()
	equal(r, "spec", specOf(get(r, r.gadget("g", nil))), any(empty))
	r.assertQuiet()
}

// oldGadget is a Go type that is older than its CRD: it lacks the ports' field "theirs".
type oldGadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Ports []corev1.LocalObjectReference `json:"ports"`
	} `json:"spec"`
}

func (g *oldGadget) DeepCopyObject() runtime.Object {
	c := *g
	c.ObjectMeta, c.Spec.Ports = *g.DeepCopy(), slices.Clone(g.Spec.Ports)
	return &c
}

type oldGadgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []*oldGadget `json:"items"`
}

func (l *oldGadgetList) DeepCopyObject() runtime.Object {
	c := *l
	c.Items = slices.Clone(l.Items)
	return &c
}

func TestUpdateKeepsFieldsThatTheGoTypeLacks(t *testing.T) {
	r := newRig(t)
	r.installGadgets(`{"type":"object","properties":{"ports":{"type":"array","x-kubernetes-list-type":"map","x-kubernetes-list-map-keys":["name"],
		"items":{"type":"object","required":["name"],"properties":{"name":{"type":"string"},"theirs":{"type":"string"}}}}}}`)
	gvk, scheme := r.gadget("", nil).GroupVersionKind(), runtime.NewScheme()
	r.must(errors.Join(clientgoscheme.AddToScheme(scheme), testapi.AddToScheme(scheme)))
	scheme.AddKnownTypeWithName(gvk, &oldGadget{})
	scheme.AddKnownTypeWithName(gvk.GroupVersion().WithKind("GadgetList"), &oldGadgetList{})
	metav1.AddToGroupVersion(scheme, gvk.GroupVersion())
	typed := r.definition
	typed.Owns = []client.Object{&oldGadget{}}
	r.operator = inprocess.NewOperator(t, "the operator", scheme)
	r.setUp = func(mgr manager.Manager) error { return typed.SetupWithManager(mgr, r.options) }

	gadget := &oldGadget{ObjectMeta: named("g")}
	gadget.Spec.Ports = []corev1.LocalObjectReference{{Name: "a"}, {Name: "b"}}
	r.want(res(gadget))
	r.awaitReady()
	r.tamper(r.gadget("g", nil), `{"spec":{"ports":[{"name":"a","theirs":"1"},{"name":"edited"}]}}`)
	await(r, r.gadget("g", nil), any(map[string]any{"ports": []any{map[string]any{"name": "a", "theirs": "1"}, map[string]any{"name": "b"}}}), specOf)
}

func TestChangeAppliesAfterAVersionIsNoLongerServed(t *testing.T) {
	r := newRig(t)
	crd := r.installGadgets(`{"type":"object","x-kubernetes-preserve-unknown-fields":true}`)
	setVersions := func(names ...string) {
		live := get(r, crd)
		live.Spec.Versions = live.Spec.Versions[:1]
		for _, name := range names {
			live.Spec.Versions = append(live.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{Name: name, Served: true, Schema: crd.Spec.Versions[0].Schema})
		}
		r.must(r.Patch(t.Context(), live, client.MergeFrom(get(r, crd)), client.FieldOwner("someone")))
	}
	r.want(res(r.gadget("g", map[string]any{"size": int64(1)})))
	r.awaitReady()
	setVersions("v1alpha1")
	old := here(r, r.gadget("g", nil))
	old.SetAPIVersion(crd.Spec.Group + "/v1alpha1")
	r.eventually(func() error {
		return r.Patch(t.Context(), old, mergePatch(`{"spec":{"theirs":true}}`), client.FieldOwner("someone"))
	})
	setVersions()
	r.eventually(func() error {
		if r.Get(t.Context(), client.ObjectKeyFromObject(old), old) == nil {
			return errors.New("the old version is still served")
		}
		return nil
	})

	r.want(res(r.gadget("g", map[string]any{"size": int64(2)})))
	r.awaitReady()
	equal(r, "spec", specOf(get(r, r.gadget("g", nil))), any(map[string]any{"size": int64(2), "theirs": true}))
	// A change to a CRD ends its watches some seconds later, so lists may still follow.
	r.start()
	r.passes(2)
	equal(r, "writes after a restart", r.writes(), nil)
}

func TestChangeThatTheServerIgnoresIsNamedOrReplaces(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	// It stands for a field that can be set only on creation, and whose change is dropped without a word.
	harness.Webhook(r.Site, corev1.Resource("configmaps"), func(c *corev1.ConfigMap) string {
		if c.UID == "" && c.Name != "probe" {
			return "[]"
		}
		return `[{"op":"add","path":"/data/k","value":"first"}]`
	})
	r.eventually(func() error {
		probe := here(r, configMap("probe", "k", "other"))
		r.must(r.Create(t.Context(), probe, client.DryRunAll))
		return harness.Differ("the probe", probe.Data["k"], "first")
	})
	r.want(res(configMap("config", "k", "first")))
	r.awaitReady()

	r.want(res(configMap("config", "k", "second")))
	r.awaitStalled("ImmutableField", "data.k")
	r.assertQuiet()
	r.awaitStalled("ImmutableField", "data.k")
	r.want(res(configMap("config", "k", "second", "other", "1")))
	r.awaitStalled("ImmutableField", "data.k")

	r.want(with(configMap("config", "k", "second", "other", "1"), formation.Policy{OnChange: formation.Replace, Immutable: []string{"data.k"}}))
	r.awaitReady()
	equal(r, "value", get(r, configMap("config")).Data["k"], "second")
	r.assertQuiet()
}

func TestPlaceholderIsLeftToTheControllerThatFillsIt(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	config := configMap("config", "ca.crt", "", "flag", "")
	r.want(res(config))
	r.awaitReady()
	r.must(r.Patch(t.Context(), here(r, config), mergePatch(`{"data":{"ca.crt":"filled"}}`), client.FieldOwner("ca-injector")))
	r.must(r.Patch(t.Context(), here(r, config), mergePatch(`{"data":{"flag":"by hand"}}`), client.FieldOwner("kubectl-edit")))
	await(r, config, map[string]string{"ca.crt": "filled", "flag": ""}, dataOf)
	r.want(res(configMap("config", "ca.crt", "", "flag", "on")))
	r.awaitReady()
	equal(r, "data", get(r, config).Data, map[string]string{"ca.crt": "filled", "flag": "on"})
	r.assertQuiet()
}

func TestEndedPodThatShouldKeepRunningIsReplacedWithBackOff(t *testing.T) {
	r := newRig(t, &corev1.Pod{})
	clock := clocktesting.NewFakeClock(time.Now())
	r.options.Clock = clock
	pod := &corev1.Pod{ObjectMeta: named("server"), Spec: podTemplate("server", "server:1").Spec}
	end := func(phase corev1.PodPhase) types.UID {
		r.awaitRolledOut(pod)
		live := get(r, pod)
		r.must(r.Status().Patch(t.Context(), live, mergePatch(`{"status":{"phase":%q}}`, phase)))
		return live.UID
	}
	awaitSuccessor := func(of types.UID) {
		await(r, pod, true, func(p *corev1.Pod) bool { return p.UID != of })
	}
	r.want(res(pod))
	awaitSuccessor(end(corev1.PodFailed))
	second := end(corev1.PodSucceeded)
	r.awaitReconciling("PodEnded")
	equal(r, "the pod during the pause", get(r, pod).UID, second)
	clock.Step(time.Second)
	awaitSuccessor(second)
	r.awaitRolledOut(pod)
}

func TestBindingFollowsItsRoleInOneGroup(t *testing.T) {
	r := newRig(t, &rbacv1.Role{}, &rbacv1.RoleBinding{})
	r.definition.Grants = []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}}}
	r.wantFormation(formation.New().Group("access",
		res(&rbacv1.RoleBinding{ObjectMeta: named("reader"), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: "reader"}}),
		res(&rbacv1.Role{ObjectMeta: named("reader"), Rules: r.definition.Grants})))
	r.awaitReady()
	equal(r, "writes", r.childWrites(), []string{"apply roles reader", "apply rolebindings reader"})
}

func TestLargerClaimIsNoDrift(t *testing.T) {
	r := newRig(t, &corev1.PersistentVolumeClaim{})
	data := claim("data")
	r.want(unwatched(data))
	r.awaitReady()
	r.stop()
	// Only a bound claim of an expandable class can grow, so the larger one takes the place of ours.
	larger := get(r, data)
	r.delete(data)
	r.awaitGone(data)
	larger.ResourceVersion, larger.UID, larger.ManagedFields = "", "", nil
	larger.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse("2Gi")
	r.create(larger)
	r.start()
	r.want(unwatched(edit(data, func(c *corev1.PersistentVolumeClaim) { c.Labels = map[string]string{"release": "2"} })))
	r.awaitReady()
	live := get(r, data)
	equal(r, "release and size", []string{live.Labels["release"], live.Spec.Resources.Requests.Storage().String()}, []string{"2", "2Gi"})
	r.assertQuiet()
}

func TestOwnerReferenceFollowsTheOwnersVersion(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	frozen := edit(configMap("frozen"), func(c *corev1.ConfigMap) { c.Data = nil })
	r.want(res(configMap("plain")), res(frozen))
	r.awaitReady()
	r.tamper(frozen, `{"metadata":{"annotations":{%q:"disabled"}}}`, formation.UpdateKey)
	for _, child := range []*corev1.ConfigMap{configMap("plain"), frozen} {
		refs := get(r, child).OwnerReferences
		r.must(r.Patch(t.Context(), here(r, child), client.RawPatch(types.JSONPatchType,
			fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/ownerReferences/0/apiVersion","value":%q}]`, refs[0].APIVersion+"alpha0"))))
		await(r, child, refs, func(c *corev1.ConfigMap) []metav1.OwnerReference { return c.OwnerReferences })
	}
	r.assertQuiet()
}
