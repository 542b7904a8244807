package write

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/helm"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Precautions is the part of a [Writer] that comes before a write which is hard to take back.
type Precautions interface {
	// TryApply and TryPatch return what Apply and Patch would make of an existing object, and change nothing.
	TryApply(ctx context.Context, apply Apply) (client.Object, error)
	TryPatch(ctx context.Context, patch Patch) (client.Object, error)
	// TrySuccessor asks whether an object could be created once the one that it replaces is gone.
	// If a webhook allows no dry run that cannot be learnt, and the answer is yes.
	TrySuccessor(ctx context.Context, successor Successor) error
	// CreateBackup creates an object that only a restarted operator reads. A plan leaves it out.
	CreateBackup(ctx context.Context, k *cache.Kind, obj manifest.Object) error
	// LeaveRelease has Helm forget that the objects are in a release. A plan leaves it out.
	LeaveRelease(ctx context.Context, release helm.Release, objects []Installed) error
}

// TryApply is [Precautions.TryApply] for a plan, which has no Live.
func (c Client) TryApply(ctx context.Context, a Apply) (client.Object, error) {
	return (&Live{api: c}).TryApply(ctx, a)
}

// TryApply implements [Precautions].
func (l *Live) TryApply(ctx context.Context, a Apply) (client.Object, error) {
	w := &applier{live: l, request: a, body: a.Want.Plain(), dryRun: true}
	reply, _, err := w.change(ctx)
	return reply, err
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
