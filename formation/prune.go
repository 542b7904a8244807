package formation

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// owned is a child that exists, whether or not it is still wanted.
type owned struct {
	id   identity
	live client.Object
	mark mark
}

// removable returns the child of that identity, if it is ours to delete. An owner
// reference is not enough: a hand-written reconciler or a hook may have set it.
func (p *pass) removable(id identity) (owned, bool) {
	live := p.caches[id.kind].Peek(id.key)
	if live == nil {
		return owned{}, false
	}
	m, marked := markOf(id, live)
	standing, _ := p.standingOf(id, live)
	if !marked { // nothing says that it may go, so what holds data stays
		annotations := live.GetAnnotations()
		marked = live.GetLabels()[managedByLabel] == p.name && annotations[markKey] == "" &&
			!p.find(id.kind).is(useMember) && !kinds.HoldsData(id.kind) && annotations[generatedKey] == ""
	}
	return owned{id, live, m}, standing == ours && marked && m.Lifetime != retained
}

// inventory lists the removable children from the cluster itself, last made first.
// With them it returns a step for each kind that cannot be listed, and may hide more.
func (p *pass) inventory(except map[identity]*child) (children []owned, blind []Step) {
	for _, d := range p.declared {
		if !d.is(useOwn | useRetire) {
			continue
		}
		kind := d.gvk.GroupKind()
		if err := p.caches[kind].Err(); meta.IsNoMatchError(err) {
			continue
		} else if err != nil {
			step := newStep(identity{kind: kind, key: client.ObjectKey{Name: "*"}}, strings.ToLower(kind.Kind), "")
			step.Health = p.explain(err)
			blind = append(blind, step)
			continue
		}
		keys := p.caches[kind].Keys(ownerIndex, p.self.key.Namespace+"/"+p.self.key.Name)
		if p.rehearsal != nil {
			keys = p.caches[kind].Keys("", "") // a rendered object names no owner
		}
		for _, key := range keys {
			if id := (identity{kind, key}); except[id] == nil {
				if child, ok := p.removable(id); ok {
					children = append(children, child)
				}
			}
		}
	}
	slices.SortStableFunc(children, func(a, b owned) int { return -compareOrder(a.mark, b.mark) })
	return children, blind
}

// compareOrder puts what Finalize made after everything else.
func compareOrder(a, b mark) int {
	final := func(m mark) int {
		if m.Origin == fromFinalize {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(final(a), final(b)), cmp.Compare(a.Order, b.Order))
}

// prune deletes the members, and then the children that unwanted selects, group by group
// in reverse, each once the one before is gone. It deletes nothing while gate names something.
func (p *pass) prune(ctx context.Context, gate string, members map[schema.GroupKind][]client.Object, except map[identity]*child, unwanted func(owned) bool) []Step {
	if err := p.resolveDoubts(ctx); err != nil {
		step := newStep(p.self, strings.ToLower(p.self.kind.Kind), "")
		step.Health = p.explain(err)
		p.wakeIn(backOff(3))
		if gate != "" {
			return nil // the child that is in doubt has said so itself
		}
		return []Step{step}
	}
	children, steps := p.inventory(except)
	children = slices.DeleteFunc(children, func(o owned) bool { return !unwanted(o) })
	if gate == "" && len(steps) > 0 {
		gate = "every kind to be listed"
	}
	sets, gate := p.pruneMembers(ctx, gate, members)
	for steps = append(steps, sets...); len(children) > 0; {
		n := slices.IndexFunc(children, func(o owned) bool { return compareOrder(o.mark, children[0].mark) != 0 })
		if n < 0 {
			n = len(children)
		}
		group, done := children[:n], make([]Step, n)
		memories := make([]*childMemory, n)
		for i, o := range group {
			memories[i] = p.memory.child(o.id, p.number)
		}
		inParallel(n, func(i int) { done[i] = p.removeChild(ctx, group[i].id, memories[i], gate) })
		for _, step := range done {
			if gate == "" && step.State != status.Ready {
				gate = step.identity().String() + " to be gone"
			}
		}
		steps, children = append(steps, done...), children[n:]
	}
	return steps
}

func (p *pass) removeChild(ctx context.Context, id identity, m *childMemory, gate string) Step {
	step := newStep(id, strings.ToLower(id.kind.Kind), "")
	step.Action = ActionDelete
	for range maxRounds {
		child, exists := p.removable(id)
		if step.Health = p.removalState(child, exists, gate); step.State != "" {
			return step
		}
		again, problem := p.attempt(ctx, id, m, child.live, ActionDelete, string(child.live.GetUID()), func() error {
			if p.rehearsal != nil {
				p.rehearsal.stills[id.kind].Pretend(id.key, nil)
				return nil
			}
			if err := p.confirmOnce(); err != nil {
				return err
			}
			propagation := metav1.DeletePropagationBackground
			if kinds.MakesPods(id.kind) {
				propagation = metav1.DeletePropagationForeground // gone means that its pods are
			}
			return p.delete(ctx, p.caches[id.kind], child.live, propagation)
		})
		if problem != nil {
			step.Health = p.explain(problem)
			return step
		}
		if !again {
			step.Done = true
			p.announce(id, ActionDelete, nil)
		}
	}
	step.Health = p.keepsChanging()
	return step
}

// removalState says where an unwanted child stands, or is zero if it is due for deletion.
func (p *pass) removalState(child owned, exists bool, gate string) Health {
	var health Health
	switch {
	case !exists:
		return Health{State: status.Ready, Reason: reasonGone, Message: "it is gone"}
	case child.live.GetDeletionTimestamp() != nil:
		return terminating(child.live)
	case frozen(child.live) && p.owner.GetDeletionTimestamp() == nil:
		return Health{State: status.Ready, Reason: reasonFrozen, Message: "it is no longer wanted, but frozen by the annotation " + UpdateKey}
	case gate != "":
		health = waiting(reasonGated, "waiting for %s", gate)
	case p.readOnly:
		health = paused(ActionDelete)
	default:
		return Health{}
	}
	health.State = status.Deleting
	return health
}
