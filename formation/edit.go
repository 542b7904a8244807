package formation

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/edit"
	"github.com/formation-sdk/formation/formation/internal/object"
)

// Edit returns a change to an object that is not a child: a stranger's, the owner, or a
// member of a [Set]. Its kind must be in [Definition.Edits]. Seen is the object as Build read it.
// Change is given a copy, and must leave its status, name, namespace, UID and version alone.
//
// The write is locked to the version that was seen, or to the one that this pass's
// earlier edits made of that. If the object has changed since, nothing is written, and
// Build runs again. Edits of one object must be in different groups.
//
// An edit is ready once it is made, or if it would change nothing. It is never undone, and a
// closed gate or a pause holds it back. An object that keeps needing an edit gets 20 at once,
// and then two a second.
func Edit[T client.Object](seen T, change func(T)) Resource {
	return newEdit(seen, change, catalog.Edit)
}

// EditStatus is [Edit] for the status subresource. Its kind needs [EditKind.Status], and change
// must change nothing but status.
func EditStatus[T client.Object](seen T, change func(T)) Resource {
	return newEdit(seen, change, catalog.EditStatus)
}

// Discard is an [Edit] that deletes the object, in the background. Its kind needs
// [EditKind.Delete]. It is ready once the object is terminating, and does not wait for it to be gone.
func Discard(seen client.Object) Resource {
	return newEdit(seen, func(client.Object) {}, catalog.Discard)
}

func newEdit[T client.Object](seen T, change func(T), use catalog.Use) *editResource {
	e := &editResource{spec: edit.Spec{Use: use}}
	if !object.IsNil(seen) && change != nil {
		e.spec.Seen = seen
		e.spec.Change = func(obj client.Object) {
			copied, _ := obj.(T) // it is a copy of seen
			change(copied)
		}
	}
	return e
}

type editResource struct {
	ConvergedGroup
	spec edit.Spec
}

func (e *editResource) Type() string           { return "edit" }
func (e *editResource) Runtime() client.Object { return e.spec.Seen }

func (e *editResource) Name() string {
	if e.spec.Seen == nil {
		return ""
	}
	return e.spec.Seen.GetName()
}

func (e *editResource) Create() (client.Object, error) {
	if e.spec.Seen == nil {
		return nil, edit.ErrEmpty
	}
	next := cache.Copy(e.spec.Seen)
	e.spec.Change(next)
	return next, nil
}

// asEdit finds an edit inside its wrappers.
func (e *editResource) asEdit() edit.Spec { return e.spec }
