package ownership

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Owner is the object that one pass is about, as one controller sees it.
type Owner struct {
	// Object is shared with the cache, and must not be changed.
	client.Object
	ID         object.ID
	GVK        schema.GroupVersionKind
	Controller string
	// Origin goes into the marks that this pass makes.
	Origin Origin
	// BuildsWhileDeleting is the Definition's BuildWhileDeleting.
	BuildsWhileDeleting bool
}

// A Judge says how existing objects relate to an owner. An [Owner] is the Judge of what is in a cluster.
type Judge interface {
	// Relation is for a child, whose mark is m. Holder names who has a Foreign one.
	Relation(m Mark, obj client.Object) (r Relation, holder string)
	// HasMark reports whether the label, the mark and the owner reference of obj are as m says.
	HasMark(obj client.Object, m Mark) bool
	// Membership is for an object of a Set's kind. Unlabelled is that of its SetKind.
	Membership(kind schema.GroupKind, obj client.Object, unlabelled bool) Membership
}

// Relation is how an existing object relates to an owner that wants a child of its name.
type Relation uint8

// The relations.
const (
	Ours      Relation = iota
	Returning          // marked for an owner of the same name: an earlier one, or this one before a restore
	Unowned
	Leftover // of an earlier owner of the same name, and about to be collected
	Foreign
	// Of another owner of the same controller, with no reference to it. If it outlives that owner, it may be handed over.
	RetainedByOther
)

// Relation implements [Judge].
func (o *Owner) Relation(m Mark, obj client.Object) (Relation, string) {
	ref := metav1.GetControllerOfNoCopy(obj)
	sameName := m.Owner == o.ID.Ref()
	controlledByOther := ref != nil && ref.UID != o.GetUID()
	// A child that should have an owner reference, and has none, was orphaned on purpose.
	released := ref == nil && m.Lifetime == ByReference
	markedForUs := m.Exists() && m.UID == o.GetUID() && m.Controller == o.Controller
	switch {
	case controlledByOther && sameName && ref.UID == m.UID:
		return Leftover, ""
	case controlledByOther:
		return Foreign, ref.Kind + " " + ref.Name
	case m.Exists() && m.Controller != o.Controller && !released:
		return Foreign, fmt.Sprintf("the controller %q", m.Controller)
	case ref != nil || markedForUs:
		return Ours, ""
	case sameName && m.Lifetime == ByCollector && o.BuildsWhileDeleting:
		return Leftover, ""
	case sameName && m.Controller == o.Controller:
		return Returning, ""
	case m.Exists() && !sameName && !released:
		kind, key, _ := strings.Cut(m.Owner, "/")
		kind, _, _ = strings.Cut(kind, ".")
		holder := kind + " " + strings.TrimPrefix(key, "/")
		if m.Lifetime == Retained || m.Lifetime == ByFinalizer {
			return RetainedByOther, holder
		}
		return Foreign, holder
	}
	return Unowned, ""
}

// HasLabel reports whether obj has the controller's label.
func (o *Owner) HasLabel(obj client.Object) bool {
	return obj.GetLabels()[ManagedByLabel] == o.Controller
}

// HasMark implements [Judge].
func (o *Owner) HasMark(obj client.Object, m Mark) bool {
	return o.HasLabel(obj) && obj.GetAnnotations()[MarkKey] == m.String() &&
		metav1.IsControlledBy(obj, o.Object) == (m.Lifetime == ByReference) && !o.HasOutdatedReference(obj)
}

// HasOutdatedReference reports whether obj refers to the owner in another API version. Once that
// is no longer served, the garbage collector cannot find the owner, and never removes obj.
func (o *Owner) HasOutdatedReference(obj client.Object) bool {
	ref := metav1.GetControllerOfNoCopy(obj)
	if ref == nil || ref.UID != o.GetUID() {
		return false
	}
	return ref.APIVersion[strings.IndexByte(ref.APIVersion, '/')+1:] != o.GVK.Version
}

// HoldsFinalizer reports whether the owner has either of the controller's finalizers.
func (o *Owner) HoldsFinalizer() bool {
	finalize, teardown := Finalizers(o.Controller)
	return slices.Contains(o.GetFinalizers(), finalize) || slices.Contains(o.GetFinalizers(), teardown)
}

// NewMark returns the mark of a child that goes with its owner. With unreferenced, the child
// gets no owner reference even where it could have one.
func (o *Owner) NewMark(child object.ID, order int, unreferenced bool) Mark {
	m := Mark{Controller: o.Controller, Owner: o.ID.Ref(), UID: o.GetUID(), Child: child.Ref(), Order: order, Origin: o.Origin}
	outOfReach := o.GetNamespace() != "" && o.GetNamespace() != child.Key.Namespace
	needsEngine := unreferenced || outOfReach
	switch {
	case needsEngine && o.BuildsWhileDeleting && object.IsDeleting(o.Object) && !o.HoldsFinalizer():
		m.Lifetime = ByCollector
	case needsEngine, o.Origin == FromFinalize: // a foreground deletion would collect Finalize's children before they have run
		m.Lifetime = ByFinalizer
	default:
		m.Lifetime = ByReference
	}
	return m
}

// SetMark gives obj the label, the mark and the owner reference that m asks for.
func (o *Owner) SetMark(obj manifest.Object, m Mark) {
	obj.Map("metadata", "labels")[ManagedByLabel] = o.Controller
	obj.Map("metadata", "annotations")[MarkKey] = m.String()

	metadata := obj.Map("metadata")
	refs, _ := metadata["ownerReferences"].([]any)
	refs = slices.DeleteFunc(refs, manifest.Step{Item: true, Name: "uid", Value: string(m.UID)}.Picks)
	if m.Lifetime == ByReference {
		refs = append(refs, map[string]any{
			"apiVersion": o.GVK.GroupVersion().String(), "kind": o.GVK.Kind, "name": o.GetName(), "uid": string(m.UID),
			"controller": true, "blockOwnerDeletion": true,
		})
	}
	metadata["ownerReferences"] = refs
	if len(refs) == 0 {
		delete(metadata, "ownerReferences")
	}
}

// Membership is what an owner may do with an object of a Set's kind. The zero value allows nothing.
type Membership struct {
	// Controlled objects may fill the owner's slots. An Orphan has no controller, and may be adopted.
	Controlled, Orphan bool
	// Returning is set for an Orphan that was made for an owner of this name, as after a restore.
	Returning bool
	// NeedsAdoption is set if the object is controlled, but lacks the controller's label or a current reference.
	NeedsAdoption bool
	// Prunable and Releasable say what may become of a controlled object that no Set identifies.
	Prunable, Releasable bool
}

// Membership implements [Judge].
func (o *Owner) Membership(kind schema.GroupKind, obj client.Object, unlabelled bool) Membership {
	label := obj.GetLabels()[ManagedByLabel]
	labelledByOther := label != "" && label != o.Controller && !unlabelled
	elsewhere := o.ID.Key.Namespace != "" && obj.GetNamespace() != o.ID.Key.Namespace
	ref := metav1.GetControllerOfNoCopy(obj)
	switch {
	case labelledByOther, elsewhere, MarkOf(object.IDOf(kind, obj), obj).Exists(): // what has a mark is a group's child
		return Membership{}
	case ref == nil:
		return Membership{Orphan: true, Returning: label == o.Controller && obj.GetAnnotations()[MemberOfKey] == o.ID.Ref()}
	case ref.UID != o.GetUID():
		return Membership{}
	}
	// A reference alone may be a hand-written reconciler's, so it is no reason to prune.
	madeHere := label == o.Controller || unlabelled
	return Membership{Controlled: true, NeedsAdoption: !madeHere || o.HasOutdatedReference(obj), Prunable: madeHere, Releasable: !object.IsDeleting(obj)}
}

// SetControlled gives a member of a Set the owner's reference and the controller's label, or takes them away.
func (o *Owner) SetControlled(obj client.Object, controlled, unlabelled bool) {
	refs := slices.DeleteFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == o.GetUID() })
	if controlled {
		refs = append(refs, *metav1.NewControllerRef(o.Object, o.GVK))
	}
	obj.SetOwnerReferences(refs)
	if annotations := obj.GetAnnotations(); annotations[MemberOfKey] != "" && !controlled {
		delete(annotations, MemberOfKey)
		obj.SetAnnotations(annotations)
	}
	if unlabelled {
		return
	}
	set := obj.GetLabels()
	delete(set, ManagedByLabel)
	if controlled {
		set = labels.Merge(set, labels.Set{ManagedByLabel: o.Controller})
	}
	obj.SetLabels(set)
}

// SetMemberOf names the owner on a new member, where a backup keeps that.
func (o *Owner) SetMemberOf(obj client.Object) {
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{MemberOfKey: o.ID.Ref()}))
}

// ClaimedOwners returns the keys of the owners that obj says it belongs to. They only decide
// whom to wake and what to look at: ownership itself goes by UID.
func ClaimedOwners(obj client.Object, controller, ownerKind string) (keys []client.ObjectKey) {
	if m, ok := ParseMark(obj); ok && m.Controller == controller {
		keys = append(keys, m.OwnerKey())
	}
	ref := metav1.GetControllerOfNoCopy(obj)
	if owner := obj.GetAnnotations()[MemberOfKey]; ref == nil && owner != "" && obj.GetLabels()[ManagedByLabel] == controller {
		keys = append(keys, Mark{Owner: owner}.OwnerKey())
	}
	if ref != nil && ref.Kind == ownerKind {
		// A reference does not say whether its owner is namespaced.
		keys = append(keys, client.ObjectKey{Namespace: obj.GetNamespace(), Name: ref.Name}, client.ObjectKey{Name: ref.Name})
	}
	return keys
}
