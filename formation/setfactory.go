package formation

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/podupdate"
	"github.com/formation-sdk/formation/status"
)

// setFactory calls a Set's Build, Update and Needs, and checks what they return. It writes nothing.
type setFactory struct {
	env      *member.Env
	spec     *set
	kind     *cache.Kind
	declared *catalog.Kind
}

// build returns a slot's member, without the engine's metadata.
func (f setFactory) build(slot Slot) (client.Object, error) {
	obj, err := f.spec.build(slot)
	if err != nil {
		return nil, err
	}
	if object.IsNil(obj) {
		return nil, errors.New("its Build returned nil")
	}
	obj = cache.Copy(obj) // a reply is decoded into it, and it may share maps with a template
	f.env.Secrets.NoteValues(f.kind.GVK.GroupKind(), obj)
	gvk, err := f.env.Caches.Catalog.KindOf(obj)
	switch own := f.env.Owner.GetNamespace(); {
	case err != nil || gvk != f.kind.GVK:
		return nil, fmt.Errorf("%w: its Build returned a %s", ErrWrongResourceType, gvk.Kind)
	case obj.GetName() == "" && obj.GetGenerateName() == "":
		return nil, errors.New("its Build returned an object with neither a name nor a generateName")
	case own != "" && cmp.Or(obj.GetNamespace(), own) != own:
		return nil, fmt.Errorf("metadata.namespace is %q: a member must be in its owner's namespace", obj.GetNamespace())
	case metav1.GetControllerOfNoCopy(obj) != nil:
		return nil, errors.New("metadata.ownerReferences names a controller: leave that to the engine")
	}
	return obj, f.setNamespace(f.kind, obj)
}

func (f setFactory) setNamespace(k *cache.Kind, obj client.Object) error {
	namespace, err := f.env.Namespace(k, obj.GetNamespace())
	obj.SetNamespace(namespace)
	return err
}

// update changes next, which is a copy of the instance's object.
func (f setFactory) update(slot Slot, instance Instance, next client.Object) error {
	if f.spec.update != nil {
		if err := f.spec.update(slot, next); err != nil {
			return err
		}
	}
	f.env.Secrets.NoteValues(f.kind.GVK.GroupKind(), next)
	if client.ObjectKeyFromObject(next) != client.ObjectKeyFromObject(instance.Object) {
		return errors.New("its Update changed its name or its namespace")
	}
	if f.kind.GVK.GroupKind() == kinds.Pod {
		if err := recordContainers(instance.Object, next); err != nil {
			return err
		}
	}
	// A member whose slot is not admitted has to keep its revision.
	if instance.InPlace && slot.Outdated(instance) && !instance.Stale && !slot.NotAdmitted {
		if err := f.checkFills(slot, next); err != nil {
			return fmt.Errorf("it is to be updated in place, but after the Set's Update %w", err)
		}
	}
	return nil
}

// recordContainers notes on next which containers of the live pod its images replace. That is part
// of the same write, so no restart of the operator can come between the two.
func recordContainers(live, next client.Object) error {
	var pods [2]*corev1.Pod
	for i, obj := range [...]client.Object{live, next} {
		typed, err := object.As(&corev1.Pod{}, obj)
		if err != nil {
			return err
		}
		pods[i], _ = typed.(*corev1.Pod)
	}
	if record := podupdate.Annotation(pods[0], pods[1]); record != "" {
		next.SetAnnotations(labels.Merge(next.GetAnnotations(), labels.Set{podupdate.Key: record}))
	}
	return nil
}

// checkFills guards against a slot that stays empty, or outdated, however often it is filled.
func (f setFactory) checkFills(slot Slot, obj client.Object) error {
	switch instance, isMember := f.spec.identify(obj); {
	case !isMember:
		return fmt.Errorf("%s is not a member", obj.GetName())
	case instance.Key != slot.Key || instance.Revision != slot.Revision:
		return fmt.Errorf("%s is in slot %q at revision %q, not in %q at %q", obj.GetName(), instance.Key, instance.Revision, slot.Key, slot.Revision)
	}
	return nil
}

// need is an object that has to exist before a member does.
type need struct {
	id     object.ID
	kind   *cache.Kind
	object client.Object
}

func (f setFactory) needs(slot Slot) (needs []need, err error) {
	if f.spec.needs == nil || slot.Surplus {
		return nil, nil
	}
	objects, err := f.spec.needs(slot)
	if err != nil {
		return nil, err
	}
	for i, obj := range objects {
		n, err := f.checkNeed(obj)
		if err != nil {
			return nil, fault.Within(fmt.Sprintf("Needs[%d]", i), err)
		}
		needs = append(needs, n)
	}
	return needs, nil
}

func (f setFactory) checkNeed(obj client.Object) (n need, err error) {
	if object.IsNil(obj) {
		return n, errors.New("it is nil")
	}
	gvk, err := f.env.Caches.Catalog.KindOf(obj)
	if err != nil {
		return n, err
	}
	if n.kind, err = f.env.Caches.For(gvk, catalog.Need, "Sets, under Needs"); err != nil {
		return n, err
	}
	n.object = cache.Copy(obj)
	f.env.Secrets.NoteValues(gvk.GroupKind(), n.object)
	err = errors.Join(f.setNamespace(n.kind, n.object), kinds.CheckName(gvk.GroupKind(), obj.GetName()))
	n.id = object.IDOf(gvk.GroupKind(), n.object)
	return n, err
}

// missingNeeds returns what has to be created first. A member that exists is updated
// even if one of its needs is terminating, as that may be waiting for the member to go.
func (f setFactory) missingNeeds(slot Slot, createsNow bool) (missing []need, err error) {
	needs, err := f.needs(slot)
	for _, n := range needs {
		if err := n.kind.Check(n.id.Key.Namespace); err != nil {
			return nil, f.env.Explain.Error(err).About(n.id).Err()
		}
		switch live := f.env.Read.PeekExisting(n.id); {
		case live == nil:
			missing = append(missing, n)
		case object.IsDeleting(live) && createsNow:
			return nil, health.Waiting(status.ReasonNeedTerminating, "slot %s needs a new one: %s", slot.Key, health.Terminating(live).Message).About(n.id).Err()
		}
	}
	return missing, err
}
