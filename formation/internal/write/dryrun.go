package write

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/manifest"
)

// DryRun is the Writer of a plan. It sends nothing, and makes each write in the snapshot that is
// behind the kind's cache. It accepts whatever only the API server could refuse.
type DryRun map[*cache.Kind]*cache.Snapshot

// Confirm implements [Writer].
func (d DryRun) Confirm(context.Context, Proof) error { return nil }

// Apply implements [Writer].
func (d DryRun) Apply(_ context.Context, a Apply) (client.Object, error) {
	return d.predict(a.Kind, a.Key, a.Predict)
}

// Patch implements [Writer].
func (d DryRun) Patch(_ context.Context, p Patch) (client.Object, error) {
	if p.Predict != nil {
		return d.predict(p.Kind, client.ObjectKeyFromObject(p.Before), p.Predict)
	}
	return p.After, d.store(p.Kind, p.After)
}

// Create implements [Writer].
func (d DryRun) Create(_ context.Context, k *cache.Kind, obj client.Object) error {
	return d.store(k, obj)
}

// TryCreate implements [Writer].
func (d DryRun) TryCreate(context.Context, manifest.Object) error { return nil }

// FirstInstall implements [Writer].
func (d DryRun) FirstInstall(context.Context, manifest.Object) (manifest.Object, error) {
	return nil, nil
}

// Delete implements [Writer].
func (d DryRun) Delete(_ context.Context, del Delete) error {
	if !del.At.IsZero() {
		return d.store(del.Kind, cache.Deleting(del.Object, del.At))
	}
	d[del.Kind].Set(client.ObjectKeyFromObject(del.Object), nil)
	return nil
}

// Wrote implements [Writer].
func (d DryRun) Wrote() bool { return false }

// Skip implements [Writer].
func (d DryRun) Skip(k *cache.Kind, key client.ObjectKey, predict Prediction) error {
	_, err := d.predict(k, key, predict)
	return err
}

// Call implements [Writer].
func (d DryRun) Call(_ func(client.Client) (bool, error), assumed bool) (bool, error) {
	return assumed, nil
}

// GenerateName implements [Writer]. The name is in users' golden files, so its form may not change.
func (d DryRun) GenerateName(prefix, slot string) string { return prefix + "<" + slot + ">" }

// CanLock implements [Writer]. An object from a file has no version, and needs none here.
func (d DryRun) CanLock(client.Object) bool { return true }

func (d DryRun) predict(k *cache.Kind, key client.ObjectKey, predict Prediction) (client.Object, error) {
	obj, err := predict()
	if obj != nil {
		d[k].Set(key, obj)
	}
	return obj, err
}

func (d DryRun) store(k *cache.Kind, obj client.Object) error {
	if cache.DecodeErr(obj) == nil {
		var err error
		if obj, err = object.As(k.Empty, obj); err != nil {
			return Invalid(err)
		}
	}
	d[k].Set(client.ObjectKeyFromObject(obj), obj)
	return nil
}
