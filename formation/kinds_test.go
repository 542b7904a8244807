package formation_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/formation-sdk/formation/formation/formationtest"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/resources"
)

func specOf(u *unstructured.Unstructured) any { return u.Object["spec"] }

func TestMissingKindIsReportedAndPickedUp(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	gadget := r.gadget("g", map[string]any{"size": int64(1), "tags": []any{"a"}, "nested": map[string]any{"only": "field"}})
	wantSpec := any(map[string]any{"size": int64(1), "tags": []any{"a"}, "nested": map[string]any{"only": "field"}})
	r.definition.Owns = append(r.definition.Owns, r.gadget("", nil))
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		return fmt.Sprint(meta.IsNoMatchError(view.Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "g"}, r.gadget("", nil)))), nil
	})
	r.awaitSeen("true")
	r.awaitReady()

	r.want(res(configMap("before")), res(gadget).WithHealth(resources.Condition[*unstructured.Unstructured]("Available")))
	r.awaitStalled("KindNotInstalled", "Gadget "+r.ns+"/g", "CRD")
	get(r, configMap("before"))
	r.assertQuiet()

	crd := r.gadgetCRD(apiextensionsv1.NamespaceScoped)
	r.create(crd)
	r.awaitReconciling("Progressing", "waiting for its condition Available")
	r.must(r.Status().Patch(t.Context(), here(r, gadget), mergePatch(`{"status":{"conditions":[{"type":"Available","status":"True"}]}}`)))
	r.awaitReady()

	for _, patch := range []string{`{"spec":{"nested":{"only":"changed"}}}`, `{"spec":{"nested":{"only":null}}}`, `{"spec":{"tags":["b"]}}`, `{"spec":null}`} {
		r.tamper(gadget, "%s", patch)
		await(r, gadget, wantSpec, specOf)
	}
	r.assertQuiet()

	r.delete(crd)
	r.awaitStalled("KindNotInstalled")
	r.awaitGone(crd)
	r.create(crd)
	await(r, gadget, wantSpec, specOf)
}

func TestFormationInstallsACRDAndThenItsObjects(t *testing.T) {
	r := newRig(t, &apiextensionsv1.CustomResourceDefinition{})
	r.definition.Owns = append(r.definition.Owns, r.gadget("", nil))
	gadget := r.gadget("g", map[string]any{"size": int64(1)})
	r.want(res(r.gadgetCRD(apiextensionsv1.ClusterScoped)), res(gadget))
	r.awaitReady()
	equal(r, "owner references at cluster scope", get(r, gadget).GetOwnerReferences(), nil)
	r.assertQuiet()

	r.must(r.Status().Patch(t.Context(), gadget.DeepCopy(), mergePatch(`{"status":{"conditions":[{"type":"Stalled","status":"True","reason":"Jammed","message":"it is jammed"}]}}`)))
	r.awaitStalled("Jammed", "Gadget g: it is jammed")

	r.delete(r.widget())
	r.awaitGone(r.widget())
	r.assertAbsent(gadget)
	get(r, r.gadgetCRD(""))
}

func TestChildIsNotWrittenInAPassThatHadToGuessItsScope(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Owns = append(r.definition.Owns, r.gadget("", nil))
	gadget := r.gadget("g", map[string]any{"size": int64(1)})
	compiled, installed := make(chan struct{}), sync.Once{}
	// The kind arrives after the pass has compiled the formation, and before it reaches the gadget.
	r.want(converging{bare{configMap("first")}, func(ctx context.Context, c client.Client, _ string) (bool, error) {
		installed.Do(func() { close(compiled) })
		return true, wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			return apierrors.IsNotFound(c.Get(ctx, client.ObjectKey{Name: "absent"}, r.gadget("", nil))), nil
		})
	}}, res(gadget))
	receive(r, compiled)
	r.create(r.gadgetCRD(apiextensionsv1.ClusterScoped))
	r.awaitReady()
	equal(r, "writes to the gadget", len(r.requests(func(q formationtest.Request) bool { return q.IsWrite() && q.Resource == "gadgets" })), 1)
}

func TestTypedAndUnstructuredFormsOfAKindMix(t *testing.T) {
	untyped := func(kind, name string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": name}}}
	}
	r := newRig(t, &corev1.Secret{}, untyped("ConfigMap", ""))
	s := untyped("Secret", "s")
	s.Object["stringData"] = map[string]string{"k": "v"}
	r.want(res(s), res(configMap("c", "k", "v")))
	r.awaitReady()
	equal(r, "values", valuesOf(get(r, secret("s"))), map[string]string{"k": "v"})
	r.assertQuiet()

	r.want(res(secret("s", "k", "v")), res(configMap("c", "k", "v")))
	r.awaitReady()
	r.assertChildWrites()
}

func TestOwnerMayBeBuiltInClusterScopedAndUnstructured(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.acrossNamespaces()
	kind := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}}
	owner := edit(kind, func(u *unstructured.Unstructured) {
		u.SetName(r.ns)
		u.SetLabels(r.widget().Labels)
		u.Object["description"] = "1"
	})
	r.must(r.Create(t.Context(), owner))
	definition := formation.Definition[*unstructured.Unstructured]{
		Name: r.definition.Name, For: kind, Owns: r.definition.Owns,
		Build: func(_ context.Context, class *unstructured.Unstructured, _ formation.View) (*formation.Formation, error) {
			value, _, err := unstructured.NestedString(class.Object, "description")
			return formation.New(res(here(r, configMap("child-"+value)))), err
		},
	}
	rules, err := definition.Rules(r.Scheme(), kinds.NewMapper())
	r.must(err)
	r.definition.Grants = rules
	r.setUp = func(mgr manager.Manager) error { return definition.SetupWithManager(mgr, r.options) }
	r.start()
	await(r, configMap("child-1"), true, func(c *corev1.ConfigMap) bool { return metav1.IsControlledBy(c, owner) })
	r.delete(configMap("child-1"))
	await(r, configMap("child-1"), "child-1", (*corev1.ConfigMap).GetName)
	r.tamper(owner, `{"description":"2"}`)
	r.awaitGone(configMap("child-1"))
	get(r, configMap("child-2"))
	live := get(r, owner)
	equal(r, "the owner's status and finalizers", []any{live.Object["status"], len(live.GetFinalizers())}, []any{nil, 0})
}

func TestOfflineMapperAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	_, lists, err := discovery.NewDiscoveryClientForConfigOrDie(cluster(t).Config()).ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) { // other tests' CRDs come and go
		t.Fatal(err)
	}
	checked := 0
	for _, list := range lists {
		for _, served := range list.APIResources {
			gvk := (&metav1.TypeMeta{APIVersion: list.GroupVersion, Kind: served.Kind}).GroupVersionKind()
			if !kinds.BuiltIn(gvk.Group) || strings.Contains(served.Name, "/") {
				continue
			}
			mapping, err := kinds.NewMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
			if err != nil || mapping.Resource.Resource != served.Name || (mapping.Scope == meta.RESTScopeNamespace) != served.Namespaced {
				t.Errorf("%s is %s (namespaced: %v), got %+v, %v", gvk, served.Name, served.Namespaced, mapping, err)
			}
			checked++
		}
	}
	if checked < 50 {
		t.Errorf("only %d kinds were checked", checked)
	}
}
