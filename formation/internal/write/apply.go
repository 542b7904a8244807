package write

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Apply implements [Writer]. One server-side apply is nearly always enough. But an apply removes
// only what nobody else holds, and leaves the defaults that the API server derived earlier. Where
// that would leave the wrong object, or has the apply refused, one update first makes the whole
// change, and the apply after it only takes back the fields.
func (l *Live) Apply(ctx context.Context, a Apply) (client.Object, error) {
	w := &applier{live: l, request: a, body: a.Want.Plain()}
	if a.Live == nil {
		if err := a.Finish(w.body); err != nil {
			return nil, err
		}
		return w.apply(ctx, nil)
	}
	current, byUpdate, err := w.change(ctx)
	if err != nil || !byUpdate {
		return current, err
	}
	return w.apply(ctx, current)
}

// change makes the one write that gives an existing object the wanted content.
func (w *applier) change(ctx context.Context) (current client.Object, byUpdate bool, err error) {
	if err := w.prepare(); err != nil {
		return nil, false, err
	}
	if len(w.request.Live.GetManagedFields()) == 0 {
		if err := w.lookCloser(ctx); err != nil {
			return nil, false, err
		}
	}
	stale, err := w.staleDefaults(ctx)
	if err != nil {
		return nil, false, err
	}
	var refusal error
	if len(stale)+len(w.request.Survey.Leftovers) == 0 {
		current, refusal = w.apply(ctx, w.request.Live)
		if !apierrors.IsInvalid(refusal) || len(w.request.Survey.Rivals) == 0 {
			return current, false, refusal
		}
	}
	if err := w.lookCloser(ctx); err != nil {
		return nil, false, err
	}
	next := without(w.merged, stale)
	if err := w.keepAdditions(ctx, next); err != nil {
		return nil, false, err
	}
	if refusal == nil {
		if current, refusal = w.update(ctx, next); !apierrors.IsInvalid(refusal) {
			return current, true, refusal
		}
	}
	current, err = w.updateWithoutRivals(ctx, next, refusal)
	return current, true, err
}

// lookCloser surveys the object again, as the API server has it. An update replaces whole lists,
// so it would lose the fields in them that the Go type is too old to know.
func (w *applier) lookCloser(ctx context.Context) error {
	if w.isWhole {
		return nil
	}
	a, api := w.request, w.live.api.client
	whole := named(object.Unstructured(a.Kind.GVK), a.Key)
	if err := api.Get(ctx, a.Key, whole); err != nil {
		return err
	}
	if whole.GetResourceVersion() != a.Live.GetResourceVersion() {
		return apierrors.NewConflict(schema.GroupResource{Group: a.Kind.GVK.Group, Resource: a.Kind.GVK.Kind}, a.Key.Name, errors.New("it has changed"))
	}
	entries := whole.GetManagedFields()
	if len(entries) == 0 {
		// The first apply has the API server list all fields, with the list keys of its schema.
		probe := named(object.Unstructured(a.Kind.GVK), a.Key)
		body, err := json.Marshal(probe)
		if err == nil {
			err = api.Patch(ctx, probe, client.RawPatch(types.ApplyPatchType, body), client.DryRunAll)
		}
		if err != nil && !isRefusal(err) {
			return err
		}
		entries = probe.GetManagedFields()
	}
	before, err := manifest.Decode(whole)
	if err != nil {
		return err
	}
	survey, err := a.Survey.Again(before, entries)
	w.request.Survey, w.before, w.isWhole = &survey, before, true
	if err == nil {
		w.merge()
	}
	return err
}

type applier struct {
	live    *Live
	request Apply
	dryRun  bool
	body    manifest.Object // of the apply
	// before is the live object, and merged what an update would make of it.
	before, merged manifest.Object
	isWhole        bool // before has not been through the kind's Go type, and has its managedFields
}

func (w *applier) prepare() error {
	a := w.request
	owners, err := managed.Read(a.Live, w.live.api.manager)
	if err != nil {
		return err
	}
	if w.before, err = manifest.DecodeContent(a.Live); err != nil {
		return err
	}
	// A yielded path keeps its live value. It is sent only where leaving it out would remove it.
	for _, path := range a.Yielded {
		var value any
		if owners.MustCarry(path) {
			value = w.before.Get(path)
		}
		w.body.Set(path, value)
	}
	if err := a.Finish(w.body); err != nil {
		return err
	}
	w.merge()
	return nil
}

// merge gives the update the engine's own additions too, so that it is complete if the apply never follows.
func (w *applier) merge() {
	a := w.request
	w.merged = a.Survey.Merged.Clone()
	for _, field := range [...]string{"labels", "annotations"} {
		maps.Copy(w.merged.Map("metadata", field), w.body.Map("metadata", field))
	}
	for _, path := range a.Yielded {
		if value := w.body.Get(path); value != nil {
			w.merged.Set(path, value)
		}
	}
}

// parseOnce spares the API server a second parse of an apply's body, in which it would only look
// for duplicate keys. It refuses an unknown field in an apply all the same.
const parseOnce = client.FieldValidation(metav1.FieldValidationIgnore)

// apply is locked to current, or with nil only creates.
func (w *applier) apply(ctx context.Context, current client.Object) (client.Object, error) {
	k, metadata := w.request.Kind, w.body.Map("metadata")
	// With this version an apply creates a missing object, and conflicts with an
	// existing one, which the cache may have missed and may be a stranger's.
	metadata["resourceVersion"] = "1"
	if current != nil {
		metadata["uid"], metadata["resourceVersion"] = string(current.GetUID()), current.GetResourceVersion()
	}
	data, err := json.Marshal(w.body)
	if err != nil {
		return nil, err
	}
	reply := named(k.New(), w.request.Key)
	request := client.RawPatch(types.ApplyPatchType, data)
	if w.dryRun {
		err = w.live.api.client.Patch(ctx, reply, request, client.ForceOwnership, client.DryRunAll)
		if isUnservedVersion(err) { // a real apply mends that first
			return w.update(ctx, w.merged)
		}
		return reply, err
	}
	err = w.live.api.client.Patch(ctx, reply, request, client.ForceOwnership, parseOnce)
	if err == nil {
		w.live.takeReply(k, reply)
		return reply, nil
	}
	version := k.GVK.GroupVersion().String()
	inOtherVersion := func(entry metav1.ManagedFieldsEntry) bool { return entry.APIVersion != version }
	if current == nil || !isUnservedVersion(err) || !slices.ContainsFunc(current.GetManagedFields(), inOtherVersion) {
		return nil, err
	}
	// The API server cannot read an entry in a version that it no longer serves.
	next := cache.Copy(current)
	for i := range next.GetManagedFields() {
		entries := next.GetManagedFields()
		entries[i].APIVersion = version
		next.SetManagedFields(entries)
	}
	patch, err := NewPatch(k, current, next, Merge)
	if err == nil {
		current, err = w.live.Patch(ctx, patch)
	}
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(current.GetManagedFields(), inOtherVersion) {
		return nil, errStuckInVersion
	}
	return w.apply(ctx, current)
}

func (w *applier) patchTo(next manifest.Object) Patch {
	return Patch{
		Kind: w.request.Kind, Before: &unstructured.Unstructured{Object: w.before}, After: &unstructured.Unstructured{Object: next},
		patchType: types.MergePatchType, changes: w.before.MergePatch(next),
	}
}

// update also ends an earlier author's hold on the object, in the same write that removes its leftovers.
func (w *applier) update(ctx context.Context, next manifest.Object) (client.Object, error) {
	next = next.Clone()
	entries, _ := next.Map("metadata")["managedFields"].([]any)
	if author := w.request.Survey.Author; author >= 0 && author < len(entries) {
		entries = slices.Delete(entries, author, author+1)
		if len(entries) == 0 {
			// An empty list would leave the entries as they are, and the way to clear them stops their tracking.
			entries = []any{map[string]any{
				"manager": w.live.api.manager, "operation": "Update", "apiVersion": w.request.Kind.GVK.GroupVersion().String(), "fieldsType": "FieldsV1",
				"fieldsV1": map[string]any{"f:metadata": map[string]any{"f:labels": map[string]any{}}},
			}}
		}
		next.Map("metadata")["managedFields"] = entries
	}
	patch := w.patchTo(next)
	if w.dryRun {
		return w.live.TryPatch(ctx, patch)
	}
	return w.live.Patch(ctx, patch)
}
