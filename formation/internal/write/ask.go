package write

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/manifest"
)

// This file asks the API server, in dry runs, what only it knows of a kind: its defaults, and the fields that exclude each other.

// try returns what an update to next would store, or nil if it would be refused.
func (w *applier) try(ctx context.Context, next manifest.Object) (manifest.Object, error) {
	locked, err := w.patchTo(next).locked()
	if err != nil {
		return nil, err
	}
	reply := w.request.Kind.New() // to compare like with like
	if w.isWhole {
		reply = object.Unstructured(w.request.Kind.GVK)
	}
	switch err := w.live.api.client.Patch(ctx, named(reply, w.request.Key), locked, client.DryRunAll); {
	case isRefusal(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return manifest.DecodeContent(reply)
}

// staleDefaults returns the fields that the API server derived from what the object was, and
// would derive differently from what it is to be. Only the server knows them, so it is asked
// in dry runs what it makes of each version without them.
func (w *applier) staleDefaults(ctx context.Context) ([]manifest.Path, error) {
	survey := w.request.Survey
	if len(survey.Extras) == 0 || len(survey.Differences) == 0 {
		return nil, nil
	}
	extras := survey.Extras
	next, err := w.try(ctx, without(w.merged, extras))
	if rivals := w.rivalFields(); err == nil && next == nil && len(rivals) > 0 {
		next, err = w.try(ctx, without(w.merged, slices.Concat(extras, rivals))) // a rival may be what was refused
	}
	if err == nil && next == nil && len(survey.Unheld) > 0 && len(survey.Unheld) < len(extras) {
		extras = survey.Unheld // the object cannot do without something that others have added
		next, err = w.try(ctx, without(w.merged, extras))
	}
	stale := slices.DeleteFunc(slices.Clone(extras), func(path manifest.Path) bool { return w.keepsValue(next, path) })
	if next == nil || len(stale) == 0 {
		return nil, err
	}
	return w.derived(ctx, stale)
}

// derived returns those of the paths that the API server would fill in again, in the object as it was.
func (w *applier) derived(ctx context.Context, paths []manifest.Path) (found []manifest.Path, err error) {
	stored, err := w.try(ctx, without(w.before, paths))
	if stored != nil {
		return slices.DeleteFunc(slices.Clone(paths), func(path manifest.Path) bool { return !w.keepsValue(stored, path) }), nil
	}
	if err != nil || len(paths) == 1 || len(paths) > maxRivals {
		return nil, err
	}
	// The object cannot do without one of them, such as a field that has displaced ours.
	for half := range slices.Chunk(paths, (len(paths)+1)/2) {
		more, err := w.derived(ctx, half)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, nil
}

func (w *applier) keepsValue(stored manifest.Object, path manifest.Path) bool {
	return reflect.DeepEqual(stored.Get(path), w.before.Get(path))
}

// keepAdditions puts those of the survey's doubtful fields back into next that are no defaults.
func (w *applier) keepAdditions(ctx context.Context, next manifest.Object) error {
	var paths []manifest.Path
	for _, field := range w.request.Survey.Doubtful {
		paths = append(paths, field.Path)
	}
	if len(paths) == 0 {
		return nil
	}
	stored, err := w.try(ctx, without(w.before, paths))
	for _, path := range paths {
		if stored != nil && stored.Get(path) == nil {
			next.Set(path, w.before.Get(path))
		}
	}
	return err
}

// rivalFields leaves out the rivals that something may refer to, as a sidecar does to its volume.
func (w *applier) rivalFields() []manifest.Path {
	return slices.DeleteFunc(slices.Clone(w.request.Survey.Rivals), func(path manifest.Path) bool {
		return path[len(path)-1].Item || managed.IsListOfObjects(w.merged.Get(path))
	})
}

// maxRivals bounds the dry runs that look for what may stay.
const maxRivals = 32

// updateWithoutRivals is for a refused change. Someone may have set a field that excludes one of
// ours, and only the API server knows which those are. All rivals are removed in a dry run, and
// then each is put back if the API server accepts the change with it.
func (w *applier) updateWithoutRivals(ctx context.Context, next manifest.Object, refusal error) (client.Object, error) {
	removed := w.request.Survey.Rivals
	if len(removed) == 0 || len(removed) > maxRivals {
		return nil, refusal
	}
	stored, err := w.try(ctx, without(next, removed))
	if fields := w.rivalFields(); stored == nil && err == nil && len(fields) > 0 && len(fields) < len(removed) {
		removed = fields
		stored, err = w.try(ctx, without(next, removed))
	}
	if stored == nil {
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
