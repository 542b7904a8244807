package formation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/status"
)

// Engine converges children on behalf of a hand-written reconciler, with the same
// guarantees as a [Definition]'s own controller.
//
// Its methods never wait for a child. The engine wakes the reconciler through [Engine.Source]
// when a child changes or a retry is due, so there is nothing to requeue. What goes
// wrong with a child is in the [Report]; an error means that the engine could not
// run, or could not write the owner.
//
// Call it for an owner that is being deleted too: that is when it removes the
// children that the garbage collector cannot, and then its finalizers. A call
// brings the caller's copy of the owner up to date with the engine's writes, and keeps
// the changes that the caller has made to it.
type Engine[T client.Object] struct {
	engine *engine
}

// NewEngine checks the Definition, and returns its engine. Build may be nil, as
// the caller hands over what it wants. The engine shares no watches, and ignores
// [Options.Workers]: the caller's controller has the workers.
func NewEngine[T client.Object](mgr manager.Manager, definition Definition[T], opts Options) (*Engine[T], error) {
	e, err := newEngine(mgr, definition, opts)
	if err != nil {
		return nil, err
	}
	return &Engine[T]{engine: e}, nil
}

// Source starts the engine's watches, and wakes the reconciler. Pass it to the
// controller builder's WatchesRawSource, beside the usual For.
func (e *Engine[T]) Source() source.Source { return e.engine }

// Converge takes one pass over the owner's whole formation: it applies, repairs and
// prunes, and writes the owner's status.
func (e *Engine[T]) Converge(ctx context.Context, owner T, f *Formation) (Report, error) {
	return e.run(ctx, owner, request{build: given(f)})
}

// Apply converges one resource. It writes no status and prunes nothing, and
// Converge does not prune the resource: that takes Remove, or the owner's deletion.
// It refuses what needs a record in status: a [Set], a Job with a TTL, and [Policy.GrowClaims].
func (e *Engine[T]) Apply(ctx context.Context, owner T, resource Resource) (Report, error) {
	return e.run(ctx, owner, request{build: given(New(resource)), partial: true})
}

// Remove prunes one resource, unless it is retained or is not the owner's.
// The report is ready once it is gone.
func (e *Engine[T]) Remove(ctx context.Context, owner T, resource Resource) (Report, error) {
	return e.run(ctx, owner, request{build: given(New(resource)), partial: true, remove: true})
}

func given(f *Formation) buildFunc {
	return func(context.Context, client.Object, View) (*Formation, error) { return f, nil }
}

func (e *Engine[T]) run(ctx context.Context, owner T, req request) (Report, error) {
	if e == nil || e.engine == nil {
		return Report{}, errors.New("the Engine is not from NewEngine")
	}
	return e.engine.runFor(ctx, owner, req)
}

func (e *engine) runFor(ctx context.Context, owner client.Object, req request) (Report, error) {
	name, owners := e.def.catalog.Controller, e.watches.Caches.Owners
	switch {
	case e.running.Load() == nil:
		return Report{}, fmt.Errorf("definition %q: the engine has not started: pass its Source to the controller's WatchesRawSource", name)
	case object.IsNil(owner) || owner.GetUID() == "":
		return Report{}, fmt.Errorf("definition %q: the owner must be an object that was read from the cluster", name)
	case !owners.Whole.Matches(labels.Set(owner.GetLabels())), owners.Outside(owner.GetNamespace()):
		return Report{Health: Waiting(status.ReasonNotServed, "the owner is outside this engine's namespace or selector")}, nil
	}
	e.watches.Monitor.AwaitLists(ctx)
	// The caller's cache may be ahead of ours, or behind it. The caller's copy cannot
	// stand in for ours, as it may hold changes that were never saved.
	key := client.ObjectKeyFromObject(owner)
	latest := owners.Peek(key)
	if !write.SameIntent(latest, owner) {
		if _, err := owners.Refresh(ctx, key); err != nil {
			return Report{}, fault.Within(object.IDOf(owners.GVK.GroupKind(), owner).String(), err)
		}
		latest = owners.Peek(key)
		if !write.SameIntent(latest, owner) {
			if latest != nil { // otherwise its arrival wakes the caller
				e.hub.Repeat(&e.remember(latest).wake, pace.FirstBackOff)
			}
			return Report{Health: Health(write.OwnerChanged())}, nil
		}
	}
	report, err := e.run(ctx, latest, e.remember(latest), req)
	if after := owners.Peek(key); after != latest && write.SameIntent(after, owner) && owner.GetResourceVersion() == latest.GetResourceVersion() {
		err = errors.Join(err, copyChanges(owner, latest, after))
		owner.SetManagedFields(nil) // the cache has none, and an Update would write the old ones back
	}
	return report, err
}

// copyChanges makes the changes from before to after in the caller's copy of the owner, and keeps the caller's own.
func copyChanges(owner, before, after client.Object) error {
	patch, err := client.MergeFrom(before).Data(after)
	if err != nil {
		return err
	}
	document, err := json.Marshal(owner)
	if err != nil {
		return err
	}
	if document, err = jsonpatch.MergePatch(document, patch); err != nil {
		return err
	}
	reflect.ValueOf(owner).Elem().SetZero()
	return json.Unmarshal(document, owner)
}
