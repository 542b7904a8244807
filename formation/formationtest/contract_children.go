package formationtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// edited is valid as a label's value, and as base64.
const edited = "editedByHand"

// editable returns fields of the child's that take any text, the most telling first.
func editable(child formation.PlannedStep) []manifest.Path {
	var paths []manifest.Path
	wanted := manifest.Object(child.Wanted.DeepCopy().Object)
	for _, fields := range [][]string{{"data"}, {"metadata", "labels"}} {
		for _, key := range slices.Sorted(maps.Keys(wanted.Map(fields...))) {
			value := wanted.Map(fields...)[key]
			isFilledIn := value == redact.Generated || value == "" // by the engine, or by another controller
			// Only its hook knows what an Update hook puts back.
			if !isFilledIn && !strings.HasPrefix(key, "formation/") && child.Policy.OnChange != "" {
				paths = append(paths, manifest.Fields(append(fields, key)...))
			}
		}
	}
	return append(paths, manifest.Fields("metadata", "annotations", formation.HashKey))
}

func ignored(policy formation.Policy, path manifest.Path) bool {
	return slices.ContainsFunc(policy.Ignore, func(text string) bool {
		prefix, err := manifest.ParsePath(text)
		return err == nil && len(prefix) <= len(path) && slices.Equal(prefix, path[:len(prefix)])
	})
}

func (l *life) checkEdits(t *testing.T) {
	for _, child := range l.children {
		l.start(t)
		before, err := l.read(t, child.Wanted)
		must(t, err)
		path := l.edit(t, child)
		want, promise := manifest.Object(before.Object).Get(path), "put back"
		isSealed := child.Policy.OnChange == formation.CreateOnly || child.Policy.OnChange == formation.Once
		if isSealed || ignored(child.Policy, path) || before.GetAnnotations()[formation.UpdateKey] != "" {
			want, promise = edited, "left as it is"
			l.passes(t, 2)
		}
		l.cluster.eventually(t, func() error {
			l.failFast(t, nil)
			live, err := l.read(t, child.Wanted)
			if err == nil && (manifest.Object(live.Object).Get(path) != want || live.GetUID() != before.GetUID()) {
				return fmt.Errorf("%s: an edit of %s should have been %s", l.nameOf(live), path, promise)
			}
			return err
		})
		l.awaitReady(t)
		if promise == "put back" && child.Policy.OnChange == formation.Apply {
			l.checkKeyEdit(t, child)
		}
	}
}

// checkKeyEdit changes the key of a list's first item, as kubectl edit would. To an apply that is another item, which it cannot remove.
func (l *life) checkKeyEdit(t *testing.T, child formation.PlannedStep) {
	for _, key := range []struct{ list, field, value string }{
		{"/spec/ports", "port", "65001"},
		{"/spec/template/spec/containers/0/ports", "containerPort", "65001"},
		{"/spec/template/spec/containers/0/env", "name", `"EDITED_BY_HAND"`},
		{"/spec/template/spec/containers/0/volumeMounts", "mountPath", `"/edited-by-hand"`},
	} {
		listOf := func(obj *unstructured.Unstructured) any {
			var value any = obj.Object
			for _, step := range strings.Split(key.list, "/")[1:] {
				if items, _ := value.([]any); step == "0" && len(items) > 0 {
					value = items[0]
				} else {
					fields, _ := value.(map[string]any)
					value = fields[step]
				}
			}
			return value
		}
		before, err := l.read(t, child.Wanted)
		must(t, err)
		patch := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op": "replace", "path": "%s/0/%s", "value": %s}]`, key.list, key.field, key.value))
		if listOf(child.Wanted) == nil || len(child.Policy.Ignore) > 0 || l.client().Patch(t.Context(), before.DeepCopy(), patch, client.FieldOwner("kubectl-edit")) != nil {
			continue
		}
		l.cluster.eventually(t, func() error {
			l.failFast(t, nil)
			live, err := l.read(t, child.Wanted)
			want, _ := listOf(before).([]any)
			if got, _ := listOf(live).([]any); err == nil && (len(got) != len(want) || strings.Contains(fmt.Sprint(got), strings.Trim(key.value, `"`))) {
				return fmt.Errorf("%s: an edit of %s/0/%s should have been put back", l.nameOf(live), key.list, key.field)
			}
			return err
		})
		l.awaitReady(t)
		return
	}
}

// edit changes the first field that the API server lets it.
func (l *life) edit(t *testing.T, child formation.PlannedStep) manifest.Path {
	var err error
	for _, path := range editable(child) {
		patch := manifest.Object{}
		patch.Set(path, edited)
		data, _ := json.Marshal(patch)
		if err = l.client().Patch(t.Context(), child.Wanted.DeepCopy(), mergePatch(data), client.FieldOwner("contract-check")); err == nil {
			return path
		}
	}
	t.Fatalf("editing %s: %v", l.nameOf(child.Wanted), err)
	return nil
}

// members returns the live members of the owner's Sets, each with a name for its slot.
func (l *life) members(t *testing.T) map[string]client.Object {
	members := map[string]client.Object{}
	for _, step := range l.plan(t).Steps {
		for _, slot := range cmp.Or(step.Set, &formation.SetReport{}).Slots {
			for i, instance := range slot.Instances {
				members[fmt.Sprintf("%s set %s: slot %s, member %d", step.Kind.Kind, step.Name, slot.Key, i+1)] = instance.Object
			}
		}
	}
	return members
}

// checkMemberDeletes deletes one member of each Set.
func (l *life) checkMemberDeletes(t *testing.T) {
	members, tried := l.members(t), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		set, _, _ := strings.Cut(name, ":")
		if tried[set] {
			continue
		}
		tried[set] = true
		l.start(t)
		must(t, l.client().Delete(t.Context(), members[name]))
		l.cluster.eventually(t, func() error {
			l.failFast(t, nil)
			if successor := l.members(t)[name]; successor == nil || successor.GetUID() == members[name].GetUID() {
				return fmt.Errorf("%s was deleted, and has not come back", name)
			}
			return nil
		})
		l.awaitReady(t)
	}
}

func (l *life) checkDeletes(t *testing.T) {
	l.checkMemberDeletes(t)
	for _, child := range l.children {
		if kinds.HoldsData(child.Kind) {
			continue
		}
		l.start(t)
		before, err := l.read(t, child.Wanted)
		must(t, err)
		must(t, l.client().Delete(t.Context(), before, client.PropagationPolicy(metav1.DeletePropagationBackground)))
		if child.Policy.OnChange == formation.Once {
			l.passes(t, 2)
			l.awaitReady(t)
			if live, err := l.read(t, child.Wanted); err == nil && live.GetUID() != before.GetUID() {
				t.Fatalf("%s was deleted, and has run again", l.nameOf(before))
			}
			continue
		}
		l.cluster.eventually(t, func() error {
			conditions, err := l.conditions(t)
			must(t, err)
			l.failFast(t, conditions)
			live, err := l.read(t, child.Wanted)
			if stalled := meta.FindStatusCondition(conditions, status.ConditionStalled); stalled != nil && stalled.Reason == "SecretLost" &&
				len(child.Policy.Generate) > 0 && apierrors.IsNotFound(err) {
				// It guards a claim, so it is rightly not made anew. This is the restore from a backup.
				before.SetResourceVersion("")
				return l.client().Create(t.Context(), before)
			}
			if err != nil || live.GetUID() == before.GetUID() {
				return errors.Join(fmt.Errorf("%s was deleted, and has not come back", l.nameOf(before)), err)
			}
			return nil
		})
		l.awaitReady(t)
	}
}
