package formation

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// placeholderName stands in a plan for a name that would be generated.
func placeholderName(prefix string, slot Slot) string { return prefix + "<" + slot.Key + ">" }

func (s *setPass) pretendMove(m *move, target client.Object, needs []need) {
	m.done = true
	for _, n := range needs {
		pretended := n.cache.New()
		if err := copyInto(pretended, n.object); err != nil {
			m.done, m.problem = false, about(n.id, failed(reasonInvalid, "%s", s.words(err, maxMessage)))
			return
		}
		s.rehearsal.stills[n.id.kind].Pretend(n.id.key, pretended)
		s.rehearsal.noteMade(n.id)
	}
	if m.action == ActionDelete {
		target = cache.Doomed(target, s.now)
	} else {
		m.result = target
	}
	s.rehearsal.stills[s.id.kind].Pretend(client.ObjectKeyFromObject(target), target)
}

// planMembers adds to the plan each member, and before it what it needs. A member that
// the strategy has not come to yet is there too, with what will become of it.
func (s *setPass) planMembers(group string, held Health) error {
	p := memberPlan{setPass: s, group: group, held: cmp.Or(held, waiting(reasonQueued, "waiting for its turn")),
		moves: map[string][]*move{}, listed: map[identity]bool{}}
	for _, m := range s.moves {
		var name string
		if obj := cmp.Or(m.seen, m.result); obj != nil {
			name = obj.GetName()
		} else {
			name = "slot " + m.slot.Key
		}
		p.moves[name] = append(p.moves[name], m)
	}
	for _, obj := range s.releases {
		step := p.step(s.memberID(obj))
		if !p.explainMoves(&step) {
			step.Action, step.Health = ActionRelease, p.held
		}
		p.steps = append(p.steps, step)
	}
	for _, slot := range s.slots {
		if err := guard(func() error { return p.planSlot(slot) }); err != nil {
			return verdict{s.blame(reasonHookFailed, s.id.String()+": slot "+slot.Key+": ", err)}
		}
	}
	s.rehearsal.note(s.id).Members = p.steps
	return nil
}

type memberPlan struct {
	*setPass
	group  string
	held   Health
	moves  map[string][]*move // by the member's name
	listed map[identity]bool  // needs, which members may share
	steps  []PlannedStep
}

func (p *memberPlan) step(id identity) PlannedStep {
	return PlannedStep{Step: newStep(id, strings.ToLower(id.kind.Kind), p.group)}
}

func (p *memberPlan) planSlot(slot Slot) error {
	var steps []PlannedStep
	for _, instance := range slot.Instances {
		steps = append(steps, p.planInstance(slot, instance))
	}
	if slot.Surplus {
		p.steps = append(p.steps, steps...)
		return nil
	}
	member, err := p.built(slot)
	if err != nil {
		return err
	}
	if len(steps) == 0 {
		id := p.memberID(member)
		id.key.Name = cmp.Or(id.key.Name, placeholderName(member.GetGenerateName(), slot))
		steps = append(steps, p.step(id))
		steps[0].Action, steps[0].Health = ActionCreate, p.held
		for _, m := range p.moves["slot "+slot.Key] {
			steps[0].Health, steps[0].Blocked = cmp.Or(m.problem, p.held), m.problem.Reason == reasonNotOwned
		}
	}
	last := &steps[len(steps)-1]
	if last.Wanted, err = renderPlain(p.cache, member); err != nil {
		return err
	}
	if !p.find(p.id.kind).unlabelled {
		manifest.Object(last.Wanted.Object).Map("metadata", "labels")[managedByLabel] = p.name
	}
	err = p.planNeeds(slot, last.Step)
	p.steps = append(p.steps, steps...)
	return err
}

func (p *memberPlan) planInstance(slot Slot, instance Instance) PlannedStep {
	step := p.step(p.memberID(instance.Object))
	if step.Health = ready(); !instance.Healthy() {
		step.Health = p.waitOf(instance)
	}
	outdated := slot.Outdated(instance)
	switch moved := p.explainMoves(&step); {
	case moved && step.Action == ActionDelete && len(slot.Instances) == 1 && !slot.Surplus:
		step.Action = ActionReplace
	case moved || instance.Terminating:
	case !p.controls(p.id.kind, instance.Object) && !p.guests.Has(instance.Object):
		step.Action, step.Health = ActionAdopt, p.held
	case instance.Excused:
	case slot.Surplus || outdated && len(slot.Instances) > 1:
		step.Action, step.Health = ActionDelete, p.held
	case outdated && !instance.InPlace || instance.State == status.Failed:
		step.Action, step.Health = ActionReplace, p.held
	case outdated || instance.Stale:
		step.Action, step.Health = ActionUpdate, p.held
	}
	if step.Action == ActionReplace && instance.Revision != slot.Revision {
		step.Changes = append(step.Changes, Change{"revision", jsonText(instance.Revision), jsonText(slot.Revision)})
	}
	return step
}

// explainMoves puts in a step what this pass does to its member, and reports whether it does anything.
func (p *memberPlan) explainMoves(step *PlannedStep) bool {
	for _, m := range p.moves[step.Name] {
		if step.Action, step.Done = m.action, m.done; !m.done {
			step.Health = cmp.Or(m.problem, p.held)
		} else if m.action == ActionUpdate {
			step.Changes = changesBetween(p.cache, m.seen, m.result)
		}
	}
	return len(p.moves[step.Name]) > 0
}

func (p *memberPlan) planNeeds(slot Slot, member Step) error {
	needs, err := p.needsOf(slot)
	for _, n := range needs {
		if p.listed[n.id] {
			continue
		}
		p.listed[n.id] = true
		step := p.step(n.id)
		if step.Wanted, err = renderPlain(n.cache, n.object); err != nil {
			return err
		}
		switch step.Health = ready(); {
		case p.rehearsal.wasMade(n.id):
			step.Action, step.Done = ActionCreate, true
		case p.peekWatched(n.cache, n.id) == nil && member.Action != ActionNone:
			step.Action, step.Health = ActionCreate, p.held
		}
		p.steps = append(p.steps, step)
	}
	return err
}

// renderPlain returns an object that gets no hash as a plan shows it.
func renderPlain(k *cache.Kind, obj client.Object) (*unstructured.Unstructured, error) {
	tree, err := manifest.New(obj, k.GVK)
	if err != nil {
		return nil, err
	}
	tree = tree.Plain()
	if k.GVK.GroupKind() == kinds.Secret {
		for key := range mapAt(tree, "data") {
			tree.Map("data")[key] = placeholderSecret
		}
	}
	return &unstructured.Unstructured{Object: tree}, nil
}

// changesBetween compares two versions of an object, as a plan shows that.
func changesBetween(k *cache.Kind, before, after client.Object) []Change {
	// Neither can fail to decode: both are copies of what the cache has decoded.
	from, _ := manifest.Decode(before)
	to, _ := manifest.Decode(after)
	c := &child{id: identity{kind: k.GVK.GroupKind()}}
	return c.discreet(slices.DeleteFunc(managed.Owners{}.Changes(to, from, true), func(change managed.Change) bool {
		return reflect.DeepEqual(change.From, change.To) // an apply would drop the nulls in a list, and a patch does not
	}))
}
