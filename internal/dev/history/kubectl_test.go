package history

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/status"
)

// A method is one way in which kubectl turns the live object into an edited one. It leaves the
// server's reply in edited. Unlike kubectl's, all its writes are locked to the live version:
// otherwise an edit could land just after the operator has dropped the field, and be an addition.
type method struct {
	name string
	send func(h *history, live, edited *object, path string) error
}

func methodsFor(child *object, e placedEdit) []method {
	methods := []method{
		{"kubectl patch --type=merge", mergePatchAs("kubectl-patch")},
		{"kubectl patch --type=json", jsonPatchAs("kubectl-patch")},
		{"kubectl replace", replace(false, false)},
		{"kubectl replace, without our annotations", replace(true, false)},
		{"kubectl replace, clearing the managed fields", replace(false, true)},
		{"kubectl replace, without our annotations and clearing the managed fields", replace(true, true)},
		{"kubectl replace --force, from an export", recreate},
	}
	if child.GroupVersionKind() == gadgetKind {
		methods = append(methods, method{"kubectl edit", mergePatchAs("kubectl-edit")})
	} else {
		methods = append(methods, method{"kubectl edit", strategicPatchAs("kubectl-edit")}, method{"kubectl patch", strategicPatchAs("kubectl-patch")})
	}
	if strings.Contains(e.path, "ontainers[") {
		methods = append(methods, method{"kubectl set", strategicPatchAs("kubectl-set")})
	}
	if e.verb != changes {
		return methods
	}
	methods = append(methods, slices.Repeat([]method{{"kubectl apply --server-side", applyField}}, 3)...)
	if child.GroupVersionKind() == secretKind && isWithin(e.path, "data") {
		methods = append(methods, slices.Repeat([]method{{"kubectl apply --server-side, with stringData", applyStringData}}, 6)...)
	}
	return methods
}

// skipped is the error of a step that makes no sense for the object as it is.
type skipped string

func (s skipped) Error() string { return string(s) }

// onLive calls write with the live child, again after a conflict. If nothing was written, it returns a remark for the story.
func (h *history) onLive(child *object, write func(live *object) error) (remark string) {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live := h.read(child)
		if live == nil || live.GetDeletionTimestamp() != nil {
			return skipped("there is no such object")
		}
		return write(live)
	})
	if err == nil {
		return ""
	}
	expect.NoError(h, ignoreRefusal(err))
	return fmt.Sprintf(" (NOT DONE: %.150s)", strings.ReplaceAll(err.Error(), "\n", " "))
}

// ignoreRefusal drops the errors that a person at a terminal would get too.
func ignoreRefusal(err error) error {
	if errors.As(err, new(skipped)) {
		return nil
	}
	switch apierrors.ReasonForError(err) {
	case metav1.StatusReasonInvalid, metav1.StatusReasonForbidden, metav1.StatusReasonNotFound, metav1.StatusReasonAlreadyExists, metav1.StatusReasonConflict:
		return nil
	}
	return err
}

// unversioned is the JSON to make a patch from, so that the patch has the resourceVersion.
func unversioned(live *object) []byte {
	from := live.DeepCopy()
	from.SetResourceVersion("")
	return []byte(toJSON(from))
}

func mergePatchAs(manager string) func(*history, *object, *object, string) error {
	return func(h *history, live, edited *object, _ string) error {
		patch, err := jsonpatch.CreateMergePatch(unversioned(live), []byte(toJSON(edited)))
		expect.NoError(h, err)
		return h.Patch(h.Context(), edited, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(manager))
	}
}

func strategicPatchAs(manager string) func(*history, *object, *object, string) error {
	return func(h *history, live, edited *object, _ string) error {
		typed, err := h.Scheme().New(live.GroupVersionKind())
		expect.NoError(h, err)
		patch, err := strategicpatch.CreateTwoWayMergePatch(unversioned(live), []byte(toJSON(edited)), typed)
		if err != nil {
			return skipped(err.Error()) // as for a list that has a key twice
		}
		return h.Patch(h.Context(), edited, client.RawPatch(types.StrategicMergePatchType, patch), client.FieldOwner(manager))
	}
}

func jsonPatchAs(manager string) func(*history, *object, *object, string) error {
	return func(h *history, live, edited *object, _ string) error {
		lock := map[string]any{"op": "replace", "path": "/metadata/resourceVersion", "value": live.GetResourceVersion()}
		patch := toJSON(append(operations("", live.Object, edited.Object), lock))
		return h.Patch(h.Context(), edited, client.RawPatch(types.JSONPatchType, []byte(patch)), client.FieldOwner(manager))
	}
}

// operations returns the JSON patch from one object to another. It replaces a changed list as a whole.
func operations(pointer string, from, to map[string]any) (patch []map[string]any) {
	escape := strings.NewReplacer("~", "~0", "/", "~1").Replace
	for name := range from {
		if _, kept := to[name]; !kept {
			patch = append(patch, map[string]any{"op": "remove", "path": pointer + "/" + escape(name)})
		}
	}
	for name, value := range to {
		before, wasObject := from[name].(map[string]any)
		if after, isObject := value.(map[string]any); wasObject && isObject {
			patch = append(patch, operations(pointer+"/"+escape(name), before, after)...)
		} else if !reflect.DeepEqual(from[name], value) {
			patch = append(patch, map[string]any{"op": "add", "path": pointer + "/" + escape(name), "value": value})
		}
	}
	return patch
}

func replace(dropAnnotations, clearManagedFields bool) func(*history, *object, *object, string) error {
	return func(h *history, live, edited *object, _ string) error {
		if dropAnnotations {
			if !h.isKnownWithoutMark(live) {
				return skipped("nothing would show whose the object is")
			}
			for path, f := range fieldsOf(edited) {
				if isEngineAnnotation(path) {
					f.remove()
				}
			}
		}
		edited.SetManagedFields(nil) // the server then keeps those that it has
		if clearManagedFields {
			edited.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
		}
		err := h.Update(h.Context(), edited, client.FieldOwner("kubectl-replace"))
		if err == nil && clearManagedFields {
			h.ledgerOf(live).releaseAdditions("")
		}
		return err
	}
}

func (h *history) isKnownWithoutMark(live *object) bool {
	isListed := slices.ContainsFunc(ownerAt(h.Site).Status.Resources, func(r *status.ResourceStatus) bool { return r.UID == live.GetUID() })
	return isListed || len(live.GetOwnerReferences()) > 0
}

func recreate(h *history, live, edited *object, _ string) error {
	if !hasMark(live) {
		return skipped("nothing would show whose the object is")
	}
	*edited = *export(edited)
	edited.SetOwnerReferences(live.GetOwnerReferences())
	if err := h.remove(live); err != nil {
		return err
	}
	if err := h.Create(h.Context(), edited, client.FieldOwner("kubectl-replace")); err != nil {
		return fmt.Errorf("it was only deleted: %w", err)
	}
	return nil
}

func (h *history) remove(live *object) error {
	version := live.GetResourceVersion()
	return h.Delete(h.Context(), live, client.Preconditions{ResourceVersion: &version}, client.PropagationPolicy("Background"))
}

func applyField(h *history, _, edited *object, path string) error {
	return h.apply(edited, only(edited.Object, "", path))
}

func applyStringData(h *history, _, edited *object, path string) error {
	return h.apply(edited, map[string]any{"stringData": map[string]any{strings.TrimPrefix(path, "data."): "edited"}})
}

func (h *history) apply(edited *object, content map[string]any) error {
	body := &object{Object: content}
	body.SetGroupVersionKind(edited.GroupVersionKind())
	body.SetName(edited.GetName())
	body.SetResourceVersion(edited.GetResourceVersion())
	body.SetUID(edited.GetUID()) // or the apply would create an object that has just been deleted
	return h.Patch(h.Context(), edited, client.RawPatch(types.ApplyPatchType, []byte(toJSON(body))), client.FieldOwner("kubectl"), client.ForceOwnership)
}

// only returns as little of an object as an apply needs to set the target.
func only(content map[string]any, path, target string) map[string]any {
	for name, value := range content {
		path := fieldPath(path, name)
		if !isWithin(target, path) {
			continue
		}
		if inner, isObject := value.(map[string]any); isObject {
			return map[string]any{name: only(inner, path, target)}
		}
		items, _ := value.([]any)
		for i, item := range items {
			itemPath := path + "[" + itemKey(name, i, item) + "]"
			if inner, _ := item.(map[string]any); listKeys[name] != nil && isWithin(target, itemPath) {
				kept := maps.Clone(inner)
				maps.DeleteFunc(kept, func(key string, _ any) bool { return !slices.Contains(listKeys[name], key) })
				maps.Copy(kept, only(inner, itemPath, target))
				return map[string]any{name: []any{kept}}
			}
		}
		return map[string]any{name: value}
	}
	return map[string]any{}
}
