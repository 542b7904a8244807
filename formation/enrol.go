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

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

// enrol puts each object into its Set's slots, before anything is written.
func (p *pass) enrol(ctx context.Context) error {
	defer p.rosters.drop() // what reads them later must see this pass's writes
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
		case len(sets) == 0 && errors.Is(err, cache.ErrUndecodable):
			errs = append(errs, err) // no Set is left to say why the members are not pruned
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
		case releaser < 0 && p.madeHere(kind, obj):
			p.strays[kind] = append(p.strays[kind], obj)
		case releaser >= 0 && obj.GetDeletionTimestamp() == nil && !rendered(obj):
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
		s.enrolGuests()
		s.sortSlots()
	}
	return nil
}

func (s *setPass) enrolGuests() {
	for _, guest := range s.spec.guests {
		if instance, member := s.see(guest); member && instance.Key != "" && s.instance(instance.Key, instance.Name) == nil {
			if s.guests == nil {
				s.guests = sets.New[client.Object]()
			}
			s.guests.Insert(guest)
			s.add(instance, nil)
		}
	}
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
	instance.Available = instance.State == status.Ready && !instance.Updating &&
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
