package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

// Members returns the objects that Sets of a kind are about to be asked about: those that
// the owner controls, and those that the selector, which may be nil, would adopt. It is
// for a Build whose slots depend on what exists, and its Sets see the very same objects.
//
// They are in no order. They are the cache's own, and must not be changed.
func Members[T client.Object](ctx context.Context, view View, kind T, adopt labels.Selector) ([]T, error) {
	p := view.pass
	if p == nil {
		return nil, errZeroView
	}
	k, err := p.memberCache(kind)
	if err != nil {
		return nil, err
	}
	controlled, err := p.controlled(ctx, k)
	if err != nil {
		return nil, err
	}
	adoptable, err := p.adoptable(ctx, k, adopt)
	return typed[T](controlled, adoptable), err
}

func typed[T client.Object](first, second []client.Object) []T {
	all := make([]T, 0, len(first)+len(second))
	for _, objects := range [...][]client.Object{first, second} {
		for _, obj := range objects {
			one, _ := obj.(T) // the caller has checked the cache's type
			all = append(all, one)
		}
	}
	return all
}

// roster names a list of members that a pass has taken. Were it taken twice, a member
// that arrived in between would have no slot, and be deleted as surplus.
type roster struct {
	kind  schema.GroupKind
	adopt string // empty for those that the owner controls
}

func (p *pass) controlled(ctx context.Context, k *cache.Kind) ([]client.Object, error) {
	kind := k.GVK.GroupKind()
	return p.takeRoster(k, roster{kind: kind}, func() ([]client.Object, error) {
		if p.rehearsal != nil { // a rendered object names no owner
			p.watch(read{kind: kind, namespace: p.self.key.Namespace}, nil)
			return p.whole(ctx, k, k.Objects("", ""), p.controls)
		}
		return p.whole(ctx, k, k.Objects(ownerIndex, p.self.key.Namespace+"/"+p.self.key.Name), p.controls)
	})
}

// controls is false for a group's child, which has a mark.
func (p *pass) controls(obj client.Object) bool {
	if _, marked := obj.GetAnnotations()[markKey]; marked || p.self.key.Namespace != "" && obj.GetNamespace() != p.self.key.Namespace {
		return false
	}
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		return ref.UID == p.owner.GetUID()
	}
	return rendered(obj)
}

func (p *pass) adoptable(ctx context.Context, k *cache.Kind, selector labels.Selector) ([]client.Object, error) {
	if selector == nil || selector.Empty() || p.owner.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	what := read{kind: k.GVK.GroupKind(), namespace: p.self.key.Namespace, index: unownedIndex, value: p.self.key.Namespace}
	return p.takeRoster(k, roster{what.kind, "?" + selector.String()}, func() ([]client.Object, error) {
		p.watch(what, selector)
		candidates := k.Objects(what.index, what.value)
		// One that was released between the two lists would be in both.
		if len(candidates) > 0 {
			controlled, err := p.controlled(ctx, k)
			if err != nil {
				return nil, err
			}
			listed := make(map[types.UID]bool, len(controlled))
			for _, obj := range controlled {
				listed[obj.GetUID()] = true
			}
			candidates = slices.DeleteFunc(candidates, func(obj client.Object) bool { return listed[obj.GetUID()] })
		}
		return p.whole(ctx, k, candidates, func(obj client.Object) bool {
			_, marked := obj.GetAnnotations()[markKey]
			return !marked && !rendered(obj) && obj.GetDeletionTimestamp() == nil &&
				metav1.GetControllerOfNoCopy(obj) == nil && selector.Matches(labels.Set(obj.GetLabels()))
		})
	})
}

func (p *pass) takeRoster(k *cache.Kind, name roster, list func() ([]client.Object, error)) ([]client.Object, error) {
	if objects, ok := p.rosters[name]; ok {
		return objects, nil
	}
	if err := k.Err(); err != nil {
		return nil, readError{within("listing "+k.GVK.Kind, err)}
	}
	objects, err := list()
	if err == nil {
		p.rosters[name] = objects
	}
	return objects, err
}

// enrol puts each object into its Set's slots, before anything is written.
func (p *pass) enrol(ctx context.Context) error {
	defer clear(p.rosters) // what reads them later must see this pass's writes
	byKind := map[schema.GroupKind][]*setPass{}
	var errs []error
	for _, id := range slices.SortedFunc(maps.Keys(p.sets), func(a, b identity) int { return strings.Compare(a.ref(), b.ref()) }) {
		byKind[id.kind] = append(byKind[id.kind], p.sets[id])
		if p.wanted[id] != nil {
			errs = append(errs, fmt.Errorf("%s: a Set of its kind has the same name", id))
		}
	}
	for _, d := range p.declared {
		if !d.is(useMember) {
			continue
		}
		sets := byKind[d.gvk.GroupKind()]
		switch err := p.enrolKind(ctx, p.caches[d.gvk.GroupKind()], sets); {
		case errors.As(err, &readError{}):
			for _, s := range sets {
				s.unavailable = err
			}
		case err != nil:
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (p *pass) enrolKind(ctx context.Context, k *cache.Kind, sets []*setPass) error {
	controlled, err := p.controlled(ctx, k)
	if err != nil {
		return err
	}
	kind := k.GVK.GroupKind()
	releaser := slices.IndexFunc(sets, func(s *setPass) bool { return s.spec.release })
	storage := make([]Instance, len(controlled)) // most slots have one, and need not allocate it
	for i, obj := range controlled {
		if p.wanted[identity{kind, client.ObjectKeyFromObject(obj)}] != nil {
			continue // a child that has lost its mark
		}
		s, instance, err := identifyOnce(sets, obj)
		switch {
		case err != nil:
			return err
		case s != nil:
			s.add(instance, storage[i:i:i+1])
			if !s.labelled(obj) {
				s.adoptions = append(s.adoptions, obj)
			}
		case rendered(obj) && obj.GetLabels()[managedByLabel] != p.name: // in a golden case, a stranger
		case releaser < 0:
			p.strays[kind] = append(p.strays[kind], obj)
		case obj.GetDeletionTimestamp() == nil:
			sets[releaser].releases = append(sets[releaser].releases, obj)
		}
	}
	for _, s := range sets {
		adoptable, err := p.adoptable(ctx, k, s.spec.adopt)
		if err != nil {
			return err
		}
		for _, obj := range adoptable {
			switch taker, instance, err := identifyOnce(sets, obj); {
			case err != nil:
				return err
			case taker == s && p.wanted[identity{kind, client.ObjectKeyFromObject(obj)}] == nil:
				s.add(instance, nil)
				s.adoptions = append(s.adoptions, obj)
			}
		}
		s.sortSlots()
	}
	return nil
}

// identifyOnce refuses an object that two Sets claim: each would delete what the other makes.
func identifyOnce(sets []*setPass, obj client.Object) (found *setPass, instance Instance, err error) {
	for _, s := range sets {
		switch seen, member := s.see(obj); {
		case !member:
		case seen.Key == "":
			return nil, instance, fmt.Errorf("%s: Identify gives %s no Key", s.id, obj.GetName())
		case found != nil:
			return nil, instance, fmt.Errorf("%s: both the Set %q and the Set %q identify it", s.memberID(obj), found.spec.name, s.spec.name)
		default:
			found, instance = s, seen
		}
	}
	return found, instance, nil
}

// see is Identify, with the engine's fields filled in.
func (s *setPass) see(obj client.Object) (Instance, bool) {
	instance, member := s.spec.identify(obj)
	if !member {
		return Instance{}, false
	}
	instance.Name, instance.Object = obj.GetName(), obj
	instance.Available = instance.State == status.Ready &&
		(s.spec.minReady == 0 || !instance.Since.IsZero() && View{s.pass}.Reached(instance.Since.Add(s.spec.minReady)))
	deletion := obj.GetDeletionTimestamp()
	if instance.Terminating = deletion != nil; instance.Terminating {
		instance.Since = deletion.Time
	}
	return instance, true
}

func (s *setPass) add(instance Instance, storage []Instance) {
	i, ok := s.position[instance.Key]
	if !ok {
		i, s.position[instance.Key] = len(s.slots), len(s.slots)
		s.slots = append(s.slots, Slot{Key: instance.Key, Surplus: true})
	}
	if s.slots[i].Instances == nil {
		s.slots[i].Instances = storage
	}
	s.slots[i].Instances = append(s.slots[i].Instances, instance)
}

// sortSlots takes the cache's order out of what a strategy sees.
func (s *setPass) sortSlots() {
	wanted := len(s.spec.slots)
	slices.SortFunc(s.slots[wanted:], func(a, b Slot) int { return compareKeys(a.Key, b.Key) })
	for i, slot := range s.slots {
		if i >= wanted {
			s.position[slot.Key] = i
		}
		slices.SortFunc(slot.Instances, func(a, b Instance) int {
			return cmp.Or(a.Object.GetCreationTimestamp().Compare(b.Object.GetCreationTimestamp().Time), strings.Compare(a.Name, b.Name))
		})
	}
}

// compareKeys puts numbers first, and 9 before 10.
func compareKeys(a, b string) int {
	digits := func(key string) int {
		if strings.Trim(key, "0123456789") != "" {
			return math.MaxInt
		}
		return len(key)
	}
	return cmp.Or(cmp.Compare(digits(a), digits(b)), strings.Compare(a, b))
}

// labelled reports whether a member is cached whole, as it is once it has our label.
func (s *setPass) labelled(obj client.Object) bool {
	return rendered(obj) || s.find(s.id.kind).unlabelled || obj.GetLabels()[managedByLabel] == s.name
}

// pruneMembers deletes the given members of each kind at once, as a Set with no slots would.
// They go before any child, since what is many is usually what uses the rest.
func (p *pass) pruneMembers(ctx context.Context, gate string, members map[schema.GroupKind][]client.Object) (steps []Step, nextGate string) {
	nextGate = gate
	for _, d := range p.declared {
		kind := d.gvk.GroupKind()
		if len(members[kind]) == 0 {
			continue
		}
		s := &setPass{
			pass: p, cache: p.caches[kind], position: map[string]int{},
			id: identity{kind, client.ObjectKey{Namespace: p.self.key.Namespace, Name: "*"}},
			spec: &set{
				identify: func(obj client.Object) (Instance, bool) { return Instance{Key: obj.GetName()}, true },
				strategy: StrategyFunc(deleteAll),
			},
		}
		s.child = p.memory.child(s.id, p.number)
		s.child.record = record{} // so that a closed gate always holds it
		for _, obj := range members[kind] {
			instance, _ := s.see(obj)
			s.add(instance, nil)
		}
		s.sortSlots()
		step := newStep(s.id, strings.ToLower(kind.Kind), "")
		s.converge(ctx, gate, &step)
		if step.record = (record{}); step.State == status.Waiting {
			step.State = status.Deleting
		}
		steps, nextGate = append(steps, step), cmp.Or(nextGate, "the unwanted "+kind.Kind+" members to be gone")
	}
	return steps, nextGate
}

func deleteAll(slots []Slot) (d Decision) {
	for _, slot := range slots {
		d.Delete = append(d.Delete, slot.Instances...)
	}
	return d
}

// allMembers lists the members of every kind, for a teardown. A kind that cannot be
// listed is left to the garbage collector.
func (p *pass) allMembers(ctx context.Context) map[schema.GroupKind][]client.Object {
	defer clear(p.rosters)
	members := map[schema.GroupKind][]client.Object{}
	for _, d := range p.declared {
		if kind := d.gvk.GroupKind(); d.is(useMember) {
			members[kind], _ = p.controlled(ctx, p.caches[kind])
		}
	}
	return members
}

// enrolled lists the members of this pass's Sets.
func (p *pass) enrolled() map[schema.GroupKind][]client.Object {
	members := map[schema.GroupKind][]client.Object{}
	for id, s := range p.sets {
		for _, instance := range deleteAll(s.slots).Delete {
			if p.controls(instance.Object) {
				members[id.kind] = append(members[id.kind], instance.Object)
			}
		}
	}
	return members
}
