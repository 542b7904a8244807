package write

import (
	"context"
	"encoding/json"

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

// Precautions is the part of a [Writer] that comes before a write which is hard to take back.
type Precautions interface {
	// TryApply and TryPatch return what Apply and Patch would make of an existing object, and change nothing.
	TryApply(ctx context.Context, apply Apply) (client.Object, error)
	TryPatch(ctx context.Context, patch Patch) (client.Object, error)
	// CreateBackup creates an object that only a restarted operator reads. A plan leaves it out.
	CreateBackup(ctx context.Context, k *cache.Kind, obj manifest.Object) error
}

// TryApply implements [Precautions].
func (l *Live) TryApply(ctx context.Context, a Apply) (client.Object, error) {
	entries, err := managed.TakeOver(a.Live, l.api.manager, a.Want)
	if err != nil {
		return nil, err
	}
	holder, body := cache.Copy(a.Live), a.Want.Plain()
	if entries != nil {
		holder.SetManagedFields(entries)
	}
	if err := l.carryYielded(body, holder, a.Yielded); err != nil {
		return nil, err
	}
	if err := a.Finish(body); err != nil {
		return nil, err
	}
	if entries != nil || len(a.Displaced) > 0 {
		return l.tryOutcome(ctx, a, holder, body)
	}
	body.Map("metadata")["resourceVersion"] = a.Live.GetResourceVersion()
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	reply := named(a.Kind.New(), a.Key)
	return reply, l.api.client.Patch(ctx, reply, client.RawPatch(types.ApplyPatchType, data), client.ForceOwnership, client.DryRunAll)
}

// tryOutcome is for an apply that first has to take others' fields. A dry run cannot build on
// another, so the outcome of both writes is worked out here, and tried as one patch.
func (l *Live) tryOutcome(ctx context.Context, a Apply, holder client.Object, body manifest.Object) (client.Object, error) {
	owners, err := managed.Read(holder, l.api.manager)
	if err != nil {
		return nil, err
	}
	before, err := manifest.Decode(a.Live)
	if err != nil {
		return nil, err
	}
	after := owners.Outcome(before, body).Plain()
	for _, fields := range a.Displaced {
		after.Set(manifest.Fields(fields...), body.Get(manifest.Fields(fields...)))
	}
	patch, err := NewPatch(a.Kind, &unstructured.Unstructured{Object: before}, &unstructured.Unstructured{Object: after}, Merge)
	if err != nil {
		return nil, err
	}
	return l.TryPatch(ctx, patch)
}

// TryPatch implements [Precautions].
func (l *Live) TryPatch(ctx context.Context, p Patch) (client.Object, error) {
	patch, err := p.locked()
	if err != nil {
		return nil, err
	}
	reply := named(p.Kind.New(), client.ObjectKeyFromObject(p.Before))
	if p.Status {
		return reply, l.api.client.Status().Patch(ctx, reply, patch, client.DryRunAll)
	}
	return reply, l.api.client.Patch(ctx, reply, patch, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
}

// CreateBackup implements [Precautions].
func (l *Live) CreateBackup(ctx context.Context, k *cache.Kind, obj manifest.Object) error {
	typed := k.New()
	if err := object.CopyInto(typed, &unstructured.Unstructured{Object: obj}); err != nil {
		return err
	}
	return l.Create(ctx, k, typed)
}

// TryApply implements [Precautions].
func (d DryRun) TryApply(_ context.Context, a Apply) (client.Object, error) { return a.Predict() }

// TryPatch implements [Precautions].
func (d DryRun) TryPatch(_ context.Context, p Patch) (client.Object, error) {
	if p.Predict != nil {
		return p.Predict()
	}
	return p.After, nil
}

// CreateBackup implements [Precautions].
func (d DryRun) CreateBackup(context.Context, *cache.Kind, manifest.Object) error { return nil }

// Trial is a Writer that only tries the writes to an existing child.
type Trial struct{ Writer }

// Confirm implements [Writer].
func (Trial) Confirm(context.Context, Proof) error { return nil }

// Apply implements [Writer].
func (t Trial) Apply(ctx context.Context, a Apply) (client.Object, error) {
	reply, err := t.TryApply(ctx, a)
	if apierrors.IsNotFound(err) { // as for a binding whose Role an earlier group has yet to make
		return a.Live, nil
	}
	return reply, err
}

// Patch implements [Writer].
func (t Trial) Patch(ctx context.Context, p Patch) (client.Object, error) { return t.TryPatch(ctx, p) }

// Delete implements [Writer].
func (Trial) Delete(context.Context, Delete) error { return nil }

// CreateBackup implements [Precautions].
func (Trial) CreateBackup(context.Context, *cache.Kind, manifest.Object) error { return nil }
