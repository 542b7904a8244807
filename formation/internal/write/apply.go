package write

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	if err := w.prepare(); err != nil {
		return nil, err
	}
	stale, err := w.staleDefaults(ctx)
	if err != nil {
		return nil, err
	}
	var current client.Object
	next := without(w.merged, stale)
	if len(stale)+len(a.Survey.Leftovers) > 0 {
		current, err = w.update(ctx, next)
	} else if current, err = w.apply(ctx, a.Live); err == nil {
		return current, nil
	}
	if apierrors.IsInvalid(err) {
		current, err = w.updateWithoutRivals(ctx, next, err)
	}
	if err != nil {
		return nil, err
	}
	return w.apply(ctx, current)
}

type applier struct {
	live    *Live
	request Apply
	body    manifest.Object // of the apply
	// before is the live object, and merged what an update would make of it.
	before, merged manifest.Object
}

func (w *applier) prepare() error {
	a := w.request
	owners, err := managed.Read(a.Live, w.live.api.manager)
	if err != nil {
		return err
	}
	if w.before, err = manifest.Decode(a.Live); err != nil {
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
	// The update has the engine's own additions too, so that it is complete if the apply never follows.
	w.merged = a.Survey.Merged.Clone()
	for _, field := range [...]string{"labels", "annotations"} {
		maps.Copy(w.merged.Map("metadata", field), w.body.Map("metadata", field))
	}
	for _, path := range a.Yielded {
		if value := w.body.Get(path); value != nil {
			w.merged.Set(path, value)
		}
	}
	return nil
}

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
	err = w.live.api.client.Patch(ctx, reply, client.RawPatch(types.ApplyPatchType, data), client.ForceOwnership)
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

func (w *applier) patchTo(next manifest.Object) (Patch, error) {
	return NewPatch(w.request.Kind, &unstructured.Unstructured{Object: w.before}, &unstructured.Unstructured{Object: next}, Merge)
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
	patch, err := w.patchTo(next)
	if err != nil {
		return nil, err
	}
	return w.live.Patch(ctx, patch)
}

// try returns what an update to next would store, or nil if it would be refused.
func (w *applier) try(ctx context.Context, next manifest.Object) (manifest.Object, error) {
	patch, err := w.patchTo(next)
	if err != nil {
		return nil, err
	}
	locked, err := patch.locked()
	if err != nil {
		return nil, err
	}
	k := w.request.Kind
	reply := object.Unstructured(k.GVK)
	switch err := w.live.api.client.Patch(ctx, named(reply, w.request.Key), locked, client.DryRunAll); {
	case isRefusal(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	typed, err := cache.Convert(reply, k.Empty) // to compare like with like
	if err != nil {
		return nil, err
	}
	return manifest.Decode(typed)
}

// staleDefaults returns the fields that the API server derived from what the object was, and
// would derive differently from what it is to be. Only the server knows them, so it is asked
// in dry runs what it makes of each version without them.
func (w *applier) staleDefaults(ctx context.Context) ([]manifest.Path, error) {
	survey := w.request.Survey
	if len(survey.Extras) == 0 || len(survey.Differences) == 0 {
		return nil, nil
	}
	stale := survey.Extras
	for _, version := range [...]struct {
		object    manifest.Object
		rederived bool
	}{{w.merged, false}, {w.before, true}} {
		stored, err := w.try(ctx, without(version.object, survey.Extras))
		if stored == nil {
			return nil, err
		}
		stale = slices.DeleteFunc(slices.Clone(stale), func(path manifest.Path) bool {
			return reflect.DeepEqual(stored.Get(path), w.before.Get(path)) != version.rederived
		})
		if len(stale) == 0 {
			break
		}
	}
	return stale, nil
}

// maxRivals bounds the dry runs that look for what may stay.
const maxRivals = 32

// updateWithoutRivals is for a refused change. Someone may have set a field that excludes one of
// ours, and only the API server knows which those are. If the change passes without any of its
// rivals, all of them that it passes with are put back.
func (w *applier) updateWithoutRivals(ctx context.Context, next manifest.Object, refusal error) (client.Object, error) {
	removed := w.request.Survey.Rivals
	if len(removed) == 0 || len(removed) > maxRivals {
		return nil, refusal
	}
	if stored, err := w.try(ctx, without(next, removed)); stored == nil {
		return nil, cmp.Or(err, refusal)
	}
	for i := len(removed) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(removed), i, i+1)
		stored, err := w.try(ctx, without(next, fewer))
		if err != nil {
			return nil, err
		}
		if stored != nil {
			removed = fewer
		}
	}
	return w.update(ctx, without(next, removed))
}

// without leaves the maps that the paths were in, even if they are then empty.
func without(obj manifest.Object, paths []manifest.Path) manifest.Object {
	obj = obj.Clone()
	for _, path := range paths {
		obj.Set(path, nil)
	}
	return obj
}

// FirstInstall implements [Writer].
func (l *Live) FirstInstall(ctx context.Context, obj manifest.Object) (manifest.Object, error) {
	trial := &unstructured.Unstructured{Object: obj.Plain()}
	trial.SetName(l.GenerateName(trial.GetName()[:min(len(trial.GetName()), 40)], ""))
	switch err := l.api.client.Create(ctx, trial, client.DryRunAll); {
	case isRefusal(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return trial.Object, nil
}
