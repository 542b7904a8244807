package history

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

var ownerKind = schema.GroupVersionKind{Group: "test.formation-sdk.io", Version: "v1", Kind: "Widget"}

// restore backs the namespace up as it is, settled or not, empties it, and creates the objects again.
func (h *history) restore() {
	order := oneOf(h.random, []string{"children first", "owner first", "owner first, and the rest once it has settled", "in Velero's order"})
	whileDown := h.random.IntN(4) == 0
	h.operator.crash()
	children := objectsAt(h.Site, h.scene.kinds)
	if slices.ContainsFunc(children, func(child *object) bool { return !hasMark(child) }) {
		h.tell("restart the operator (no restore: a child lacks our annotations, so no backup could show whose it is)")
		if !whileDown {
			h.operator.start()
		}
		return
	}
	owner := h.read(newObject(ownerKind, "owner"))
	wipe(h.Site, children)
	for _, child := range children {
		h.AwaitGone(child)
	}

	backup := slices.DeleteFunc(children, func(child *object) bool { return child.GetDeletionTimestamp() != nil })
	if strings.HasPrefix(order, "owner first") {
		backup = slices.Insert(backup, 0, owner)
	} else {
		backup = append(backup, owner)
	}
	if order == "in Velero's order" {
		slices.SortStableFunc(backup, veleroOrder)
	}
	if whileDown {
		h.tell("restore %s, while the operator is down", order)
	} else {
		h.tell("restore %s, with a new operator running", order)
		h.operator.start()
	}
	settles := !whileDown && strings.HasSuffix(order, "settled")
	for _, obj := range backup {
		restored := harness.At(h.Site, export(obj))
		if err := h.Create(h.Context(), restored, client.FieldOwner("velero-server")); err != nil {
			expect.NoError(h, ignoreRefusal(err))
			h.tell("(%s is not restored: %.100v)", idOf(obj), err)
		} else if rollsOut(obj) {
			for _, revision := range h.rollouts { // they are in the backup too
				revision.SetUID(restored.GetUID())
			}
		}
		if settles && obj == owner {
			h.settle()
		}
	}
}

func veleroOrder(a, b *object) int {
	early := []schema.GroupVersionKind{podKind, configMapKind, secretKind, claimKind} // the last goes first
	rank := func(obj *object) int { return -slices.Index(early, obj.GroupVersionKind()) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.GetKind(), b.GetKind()))
}

func hasMark(obj *object) bool { return obj.GetAnnotations()["formation/owner"] != "" }

// export returns what a backup keeps of an object.
func export(obj *object) *object {
	saved := withoutAllocated(obj)
	delete(saved.Object, "status")
	labels, annotations := saved.GetLabels(), saved.GetAnnotations()
	saved.Object["metadata"] = map[string]any{"name": obj.GetName(), "namespace": obj.GetNamespace()}
	saved.SetLabels(labels)
	saved.SetAnnotations(annotations)
	return saved
}
