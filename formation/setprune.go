package formation

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/status"
)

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

// allMembers lists the members of every kind, for a teardown. A kind that has never been
// listed is left to the garbage collector.
func (p *pass) allMembers(ctx context.Context) map[schema.GroupKind][]client.Object {
	defer p.rosters.drop()
	members := map[schema.GroupKind][]client.Object{}
	for _, d := range p.declared {
		if kind := d.gvk.GroupKind(); d.is(useMember) {
			controlled, err := p.controlled(ctx, p.caches[kind])
			if err != nil { // a delete needs only metadata, so one that cannot be read or decoded must not hide the rest
				known := p.caches[kind].Objects(ownerIndex, p.self.key.Namespace+"/"+p.self.key.Name)
				controlled = slices.DeleteFunc(known, func(obj client.Object) bool { return !p.controls(kind, obj) })
			}
			members[kind] = slices.DeleteFunc(controlled, func(obj client.Object) bool { return !p.madeHere(kind, obj) })
		}
	}
	return members
}
