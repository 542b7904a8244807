package formation

import (
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/kinds"
)

// A Projection caches every object of a kind, but only the fields that Build needs. The
// [View] shows no others, and a change to them wakes nobody: a node's heartbeat, for example.
type Projection struct {
	// Kind is in Reads, and is not written.
	Kind client.Object
	// Keep returns a new object of the kind with the fields that are needed, which it may
	// share with the given one. It is pure, and keeps all of what it has returned before.
	// The engine adds the name, namespace, UID and version.
	Keep func(client.Object) client.Object
}

func (c *catalog) declareProjection(projection Projection) error {
	given, err := c.describe(projection.Kind)
	if err != nil {
		return err
	}
	switch d := c.find(given.gvk.GroupKind()); {
	case projection.Keep == nil:
		return errors.New("a projection needs Keep")
	case !d.is(useRead) || d.is(readable&^useRead|useRetire|useConsult):
		return fmt.Errorf("%s must be in Reads, and be used for nothing else", given.gvk.Kind)
	case d.gvk != given.gvk || reflect.TypeOf(d.empty) != reflect.TypeOf(given.empty):
		return fmt.Errorf("%s is declared as %T, so Keep would not get a %T", d.gvk.Kind, d.empty, given.empty)
	case d.gvk.GroupKind() == kinds.Secret:
		return errors.New("every Secret's content would be sent to the operator")
	case d.keep != nil:
		return fmt.Errorf("%s has two projections", d.gvk.Kind)
	default:
		d.keep, d.uses = projection.Keep, d.uses|useWhole
		return nil
	}
}

// projector returns what a kind's cache does to each object, or nil.
func (e *engine) projector(d *declaration) func(client.Object) client.Object {
	if d.keep == nil {
		return nil
	}
	return func(obj client.Object) client.Object {
		kept := e.project(d, obj)
		kept.SetResourceVersion(obj.GetResourceVersion())
		return kept
	}
}

// project returns a new object with no version. If Keep fails, nothing is dropped.
func (e *engine) project(d *declaration, obj client.Object) (kept client.Object) {
	err := guard(func() error {
		if kept = d.keep(obj); isNil(kept) || reflect.TypeOf(kept) != reflect.TypeOf(obj) {
			return fmt.Errorf("%w: it returned a %T", ErrWrongResourceType, kept)
		}
		return nil
	})
	if err != nil {
		e.log.Error(err, "Callback failed", "callback", "projection of "+d.gvk.Kind, "object", client.ObjectKeyFromObject(obj))
	}
	if err != nil || kept == obj {
		kept = cache.Copy(obj)
	}
	kept.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	kept.SetName(obj.GetName())
	kept.SetNamespace(obj.GetNamespace())
	kept.SetUID(obj.GetUID())
	kept.SetResourceVersion("")
	return kept
}

// unseenChange reports whether a change is to none of the fields that a projection keeps.
func (e *engine) unseenChange(d *declaration, old, current client.Object) bool {
	return d.keep != nil && old != nil && current != nil && cache.DecodeErr(old) == nil && cache.DecodeErr(current) == nil &&
		equality.Semantic.DeepEqual(e.project(d, old), e.project(d, current))
}
