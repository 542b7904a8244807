package formationtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/task"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// checkRestore deletes the owner and its children while no controller runs, and creates them again as a backup tool
// does: with no UIDs, owner references, status or managed fields. Claims and the members of Sets stay in place, and
// finished Jobs and pods are not restored.
func (l *life) checkRestore(t *testing.T) {
	l.stop()
	l.cluster.eventually(t, l.calls.idle)
	generated, calls := map[string]string{}, l.calls.count()
	l.checkGeneratedStay(t, generated)
	owner, err := l.read(t, l.owner)
	must(t, err)
	backup := slices.DeleteFunc(l.inventory(t), func(obj *unstructured.Unstructured) bool { return kinds.HoldsData(obj.GroupVersionKind().GroupKind()) })

	l.remove(t, owner, metav1.DeletePropagationOrphan)
	for _, obj := range backup {
		l.remove(t, obj, metav1.DeletePropagationBackground)
	}
	backup = slices.DeleteFunc(backup, func(obj *unstructured.Unstructured) bool {
		kind := obj.GroupVersionKind().GroupKind()
		return kind == kinds.Job || kind == kinds.Pod
	})
	for _, obj := range backup {
		must(t, l.client().Create(t.Context(), asRestored(obj)))
	}
	l.owner = asRestored(owner)
	must(t, l.client().Create(t.Context(), l.owner))
	l.start(t)
	l.awaitReady(t)

	l.checkGeneratedStay(t, generated)
	for _, call := range l.calls.since(calls) {
		if call.Kind == task.Kind.Kind && slices.Contains(l.setUp, call) {
			t.Fatalf("after a restore the task %s has run again", call.Name)
		}
	}
	for _, before := range backup {
		after, err := l.read(t, before)
		if err != nil || after.GetDeletionTimestamp() != nil {
			t.Fatalf("after a restore %s is no longer wanted. Is its name made from a UID?", l.nameOf(before))
		}
		if changes := managed.Between(contentOf(before), contentOf(after)); len(changes) > 0 {
			t.Fatalf("after a restore the controller has changed %s of %s. Does Build use a UID, a creation time or a status, which a backup loses?", changes[0].Path, l.nameOf(before))
		}
	}
	// A life with no restore is compared with these two. A Job that runs once has not come back, and the edits have caused more calls.
	names, setUp := l.names, l.setUp
	l.learnChildren(t)
	l.names, l.setUp = names, setUp
}

// contentOf returns what would restart pods, or change what they read.
func contentOf(obj *unstructured.Unstructured) manifest.Object {
	all := manifest.Object(obj.Object)
	return manifest.Object{"data": all["data"], "binaryData": all["binaryData"], "spec": map[string]any{"template": all.Get(manifest.Fields("spec", "template"))}}
}

// remove takes away the finalizers of controllers that are not running, and waits until the object is gone.
func (l *life) remove(t *testing.T, obj *unstructured.Unstructured, propagation metav1.DeletionPropagation) {
	must(t, client.IgnoreNotFound(l.client().Delete(t.Context(), obj.DeepCopy(), client.PropagationPolicy(propagation))))
	l.cluster.eventually(t, func() error {
		live, err := l.read(t, obj)
		if apierrors.IsNotFound(err) {
			return nil
		}
		isUnattended := func(name string) bool { // on a real cluster another controller's may stand for a load balancer
			return strings.HasPrefix(name, "formation/") || strings.Contains(name, "/") && (l.cluster.plane != nil || obj.GetUID() == l.owner.GetUID())
		}
		if kept := slices.DeleteFunc(live.GetFinalizers(), isUnattended); len(kept) < len(live.GetFinalizers()) {
			live.SetFinalizers(kept)
			err = l.client().Update(t.Context(), live)
		}
		return fmt.Errorf("%s still exists: %v", l.nameOf(obj), err) //nolint:errorlint // it is nil while the object only waits
	})
}

func asRestored(obj *unstructured.Unstructured) *unstructured.Unstructured {
	restored := obj.DeepCopy()
	delete(restored.Object, "status")
	maps.DeleteFunc(manifest.Object(restored.Object).Map("metadata"), func(field string, _ any) bool {
		return !slices.Contains([]string{"name", "namespace", "labels", "annotations", "finalizers"}, field)
	})
	if restored.GroupVersionKind().GroupKind() == kinds.Service && manifest.Object(restored.Object).Get(manifest.Fields("spec", "clusterIP")) != "None" {
		unstructured.RemoveNestedField(restored.Object, "spec", "clusterIP")
		unstructured.RemoveNestedField(restored.Object, "spec", "clusterIPs")
	}
	return restored
}
