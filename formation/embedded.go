package formation

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/formation-sdk/formation/internal/cache"
)

// Engine converges children on behalf of a hand-written reconciler, with the same
// guarantees as a [Definition]'s own controller.
//
// Its methods never wait. The engine wakes the reconciler through [Engine.Source]
// when a child changes or a retry is due, so there is nothing to requeue. What goes
// wrong with a child is in the [Report]; an error means that the engine could not
// run, or could not write the owner.
//
// Call it for an owner that is being deleted too: that is when it removes the
// children that the garbage collector cannot, and then its finalizers. After a
// call the owner is up to date with the engine's writes.
type Engine[T client.Object] struct {
	engine *engine
}

// NewEngine checks the Definition, and returns its engine. Build may be nil, as
// the caller hands over what it wants.
func NewEngine[T client.Object](mgr manager.Manager, definition Definition[T], opts Options) (*Engine[T], error) {
	e, err := newEngine(mgr, definition, opts)
	if err != nil {
		return nil, err
	}
	return &Engine[T]{engine: e}, nil
}

// Source starts the engine's watches, and wakes the reconciler. Pass it to the
// controller builder's WatchesRawSource. It includes the owners themselves.
func (e *Engine[T]) Source() source.Source { return e.engine }

// Converge takes one pass over the owner's whole formation: it applies, repairs and
// prunes, and writes the owner's status.
func (e *Engine[T]) Converge(ctx context.Context, owner T, f *Formation) (Report, error) {
	return e.run(ctx, owner, request{build: given(f)})
}

// Apply converges one resource. It writes no status and prunes nothing, and
// Converge does not prune the resource: that takes Remove, or the owner's deletion.
func (e *Engine[T]) Apply(ctx context.Context, owner T, resource Resource) (Report, error) {
	return e.run(ctx, owner, request{build: given(New(resource)), solo: true})
}

// Remove prunes one resource, unless it is retained or is not the owner's.
// The report is ready once it is gone.
func (e *Engine[T]) Remove(ctx context.Context, owner T, resource Resource) (Report, error) {
	return e.run(ctx, owner, request{build: given(New(resource)), solo: true, remove: true})
}

func given(f *Formation) buildFunc {
	return func(context.Context, client.Object, View) (*Formation, error) { return f, nil }
}

func (e *Engine[T]) run(ctx context.Context, owner T, req request) (Report, error) {
	if e == nil || e.engine == nil {
		return Report{}, errors.New("the Engine is not from NewEngine")
	}
	if err := e.engine.accepts(owner); err != nil {
		return Report{}, fmt.Errorf("definition %q: %w", e.engine.name, err)
	}
	// The caller's cache may be ahead of ours, or behind it.
	e.engine.owners.Put(cache.Copy(owner))
	latest := e.engine.owners.Peek(client.ObjectKeyFromObject(owner))
	if !sameIntent(latest, owner) {
		return Report{Health: ownerChanged()}, nil
	}
	report, err := e.engine.run(ctx, latest, req)
	if after := e.engine.owners.Peek(client.ObjectKeyFromObject(owner)); sameIntent(after, owner) {
		err = errors.Join(err, copyInto(owner, after))
	}
	return report, err
}

func (e *engine) accepts(owner client.Object) error {
	switch {
	case e.running.Load() == nil:
		return errors.New("the engine has not started: pass its Source to the controller's WatchesRawSource")
	case isNil(owner) || owner.GetUID() == "":
		return errors.New("the owner must be an object that was read from the cluster")
	case !e.owners.Whole.Matches(labels.Set(owner.GetLabels())):
		return fmt.Errorf("%s does not match the selector %s", e.identify(owner), e.owners.Whole)
	}
	return within(e.identify(owner).String(), e.owners.Check(owner.GetNamespace()))
}
