package formation_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// newDistantRig returns a rig, and a child for it in another namespace.
func newDistantRig(t *testing.T) (*rig, *corev1.ConfigMap) {
	r := newRig(t, &corev1.ConfigMap{}, &rbacv1.ClusterRole{})
	r.acrossNamespaces()
	distant := configMap("distant")
	distant.Namespace = r.Cluster.Namespace(t)
	return r, distant
}

// deleteWhileDown returns with a new operator, which started after the garbage collector was done.
func (r *rig) deleteWhileDown(propagation metav1.DeletionPropagation) {
	r.Helper()
	r.stop()
	r.delete(r.widget(), client.PropagationPolicy(propagation))
	await(r, r.widget(), false, func(w *testapi.Widget) bool {
		return slices.Contains(w.Finalizers, metav1.FinalizerOrphanDependents) || slices.Contains(w.Finalizers, metav1.FinalizerDeleteDependents)
	})
	r.start()
}

// forgetManagers leaves the owner as a restore or an earlier release would. It stops the operator.
func (r *rig) forgetManagers() {
	r.Helper()
	r.stop()
	r.tamper(r.widget(), `{"metadata":{"managedFields":[{}]}}`)
}

func TestDeletionWhileTheOperatorIsDownKeepsOnlyOrphanedChildren(t *testing.T) {
	t.Parallel()
	for name, beside := range map[string][]formation.Resource{
		"no other child": nil,
		"a retained one": {with(configMap("other"), formation.Policy{OnRemoval: formation.Retain})},
		"a frozen one": {res(edit(configMap("other"), func(c *corev1.ConfigMap) {
			c.Annotations = map[string]string{formation.UpdateKey: "disabled"}
		}))},
	} {
		for _, propagation := range []metav1.DeletionPropagation{metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
			t.Run(name+"/"+string(propagation), func(t *testing.T) {
				r, distant := newDistantRig(t)
				role, late := &rbacv1.ClusterRole{ObjectMeta: named("role-" + r.ns)}, configMap("late")
				r.want(append([]formation.Resource{res(distant), res(role), with(late, formation.Policy{OnRemoval: formation.DeleteAfterFinalize})}, beside...)...)
				r.awaitReady()
				r.stop()
				r.must(r.Update(t.Context(), edit(r.owner(), func(w *testapi.Widget) { w.ManagedFields, w.Labels["edited"] = nil, "by-hand" })))
				r.must(r.Patch(t.Context(), r.widget(), client.RawPatch(types.ApplyPatchType,
					[]byte(`{apiVersion: test.formation-sdk.io/v1, kind: Widget, spec: {port: 1}}`)), client.FieldOwner("gitops")))
				r.deleteWhileDown(propagation)
				r.awaitGone(r.widget())
				for _, child := range []client.Object{distant, role, late} {
					if propagation == metav1.DeletePropagationOrphan {
						get(r, child)
					} else {
						r.assertAbsent(child)
					}
				}
			})
		}
	}
}

func TestTellingAnOrphanDeletionCostsANewOwnerNoRequest(t *testing.T) {
	r, distant := newDistantRig(t)
	r.want(res(distant))
	r.awaitReady()
	equal(r, "requests for the owner", r.requests(func(q formationtest.Request) bool { return q.Name == "w" && q.Subresource == "" }),
		[]string{"get widgets w", "patch widgets w"})
	r.assertQuiet()
}

func TestOwnerFromABackupOrAnEarlierReleaseIsTakenOverWithOneWrite(t *testing.T) {
	r, distant := newDistantRig(t)
	r.want(res(distant))
	r.awaitReady()
	r.forgetManagers()
	r.start()
	r.passes(2)
	equal(r, "writes", r.acceptedWrites(), []string{"patch widgets w"})
	r.assertQuiet()
	r.deleteWhileDown(metav1.DeletePropagationBackground)
	r.awaitGone(r.widget(), distant)
}

// acceptedWrites leaves out the conflicts that a poke causes.
func (r *rig) acceptedWrites() []string {
	return r.requests(func(q formationtest.Request) bool { return q.IsWrite() && q.Code != 409 })
}

func TestChildStaysIfNothingShowsHowItsOwnerWasDeleted(t *testing.T) {
	r, distant := newDistantRig(t)
	r.want(res(distant))
	r.awaitReady()
	r.forgetManagers()
	r.deleteWhileDown(metav1.DeletePropagationBackground)
	r.awaitGone(r.widget())
	r.awaitEvent("Warning ChildrenKept", distant.Namespace+"/distant")
	get(r, distant)
}

func TestReferencedChildShowsThatAnOwnerFromAnEarlierReleaseWasNotOrphaned(t *testing.T) {
	r, distant := newDistantRig(t)
	r.want(res(distant), res(configMap("local")))
	r.awaitReady()
	r.forgetManagers()
	r.deleteWhileDown(metav1.DeletePropagationBackground)
	r.awaitGone(r.widget(), distant)
}

func TestFinalizeCanTellAnOrphanDeletionThatItMissed(t *testing.T) {
	r := newRig(t)
	r.definition.Finalize = func(_ context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
		return formation.New().Await(formation.Waiting("Held", "%s", fmt.Sprint("orphaned: ", view.Orphaned()))), nil
	}
	r.want()
	r.awaitReady()
	r.deleteWhileDown(metav1.DeletePropagationOrphan)
	r.awaitReconciling("Held", "orphaned: true")
}

func TestOrphanDeletionIsToldOnAnOwnerThatWasWrittenInAnotherVersion(t *testing.T) {
	t.Parallel()
	own := newWidgetCluster(t)
	for name, c := range map[string]struct {
		versionRemoved bool
		propagation    metav1.DeletionPropagation
	}{
		"a normal deletion":                         {false, metav1.DeletePropagationBackground},
		"an orphan deletion after the version went": {true, metav1.DeletePropagationOrphan},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRigIn(t, own, &rbacv1.ClusterRole{})
			role := &rbacv1.ClusterRole{ObjectMeta: named("role-" + r.ns)}
			r.want(res(role))
			r.awaitReady()
			r.stop()
			inOldVersion := func() error {
				old := here(r, rawWidget("w"))
				old.SetAPIVersion("test.formation-sdk.io/v1alpha1")
				return r.Patch(t.Context(), old, mergePatch(`{"spec":{"port":1}}`), client.FieldOwner("old"))
			}
			r.editWidgetCRD(func(spec *apiextensionsv1.CustomResourceDefinitionSpec) {
				spec.Versions = append(spec.Versions[:1], spec.Versions[0])
				spec.Versions[1].Name, spec.Versions[1].Storage = "v1alpha1", false
			})
			r.eventually(inOldVersion)
			if c.versionRemoved {
				r.editWidgetCRD(func(spec *apiextensionsv1.CustomResourceDefinitionSpec) { spec.Versions = spec.Versions[:1] })
				await(r, r.widget(), true, func(*testapi.Widget) bool { return inOldVersion() != nil })
			}
			r.deleteWhileDown(c.propagation)
			r.awaitGone(r.widget())
			_, err := read(r, role)
			equal(r, "the child stays", err == nil, c.propagation == metav1.DeletePropagationOrphan)
		})
	}
}
