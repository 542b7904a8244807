package history

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const templatePath = "spec.template"

// rollsOut reports whether kubectl rollout works on the object.
func rollsOut(obj *object) bool {
	return slices.Contains([]schema.GroupVersionKind{deploymentKind, statefulSetKind, daemonSetKind}, obj.GroupVersionKind())
}

// workload returns the child that rolls out, or nil. No scene has two.
func (h *history) workload() *object {
	for _, child := range h.wanted {
		if rollsOut(child.object) {
			return child.object
		}
	}
	return nil
}

// recordRollout stands in for the workload's controller, which keeps its earlier templates.
func (h *history) recordRollout() {
	if h.workload() == nil {
		return
	}
	if live := h.read(h.workload()); live != nil {
		template := part(leavesOf(live), templatePath)
		h.rollouts = slices.DeleteFunc(h.rollouts, func(old *object) bool {
			wentWithItsWorkload := old.GetUID() != live.GetUID()
			return wentWithItsWorkload || maps.Equal(part(leavesOf(old), templatePath), template)
		})
		h.rollouts = append(h.rollouts, live)
	}
}

func (h *history) undoRollout() {
	wanted := h.workload()
	if wanted == nil {
		return
	}
	if h.random.IntN(2) == 0 && h.operator.running { // most undos follow a release
		h.changeFormation()
		h.tell("settle")
		h.settle()
		h.recordRollout()
		wanted = h.workload()
	}
	result := h.onLive(wanted, func(live *object) error {
		if len(h.rollouts) < 2 {
			return skipped("there is no earlier revision")
		}
		undone := live.DeepCopy()
		// The undo sets no field manager, so the server takes one from the user agent.
		if err := h.Patch(h.Context(), undone, undoPatch(live, h.rollouts[len(h.rollouts)-2]), client.FieldOwner("kubectl")); err != nil {
			return err
		}
		h.ledgerOf(wanted).noteUndo(wanted, live, undone)
		return nil
	})
	h.tell("kubectl rollout undo %s%s", idOf(wanted), result)
}

// undoPatch is what kubectl sends. A Deployment also gets back the annotations that its ReplicaSet had copied.
func undoPatch(live, earlier *object) client.Patch {
	template, _ := fieldsOf(earlier.DeepCopy())[templatePath].value.(map[string]any)
	if live.GroupVersionKind() == deploymentKind {
		annotations := map[string]string{}
		maps.Copy(annotations, earlier.GetAnnotations())
		return client.RawPatch(types.JSONPatchType, []byte(toJSON([]map[string]any{
			{"op": "replace", "path": "/spec/template", "value": template},
			{"op": "add", "path": "/metadata/annotations", "value": annotations},
			{"op": "replace", "path": "/metadata/resourceVersion", "value": live.GetResourceVersion()},
		})))
	}
	template["$patch"] = "replace"
	return client.RawPatch(types.StrategicMergePatchType, []byte(toJSON(map[string]any{
		"metadata": map[string]any{"resourceVersion": live.GetResourceVersion()},
		"spec":     map[string]any{"template": template},
	})))
}
