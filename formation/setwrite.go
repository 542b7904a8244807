package formation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

// settleOwnership adopts and releases. What could not be adopted still fills its slot.
func (s *setPass) settleOwnership(ctx context.Context) {
	movesFor := func(action Action, objects []client.Object) (moves []*move) {
		slices.SortFunc(objects, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
		for _, obj := range objects {
			moves = append(moves, &move{action: action, seen: obj})
		}
		return moves
	}
	s.sendAll(ctx, movesFor(ActionRelease, s.releases))
	adoptions := movesFor(ActionAdopt, s.adoptions)
	if len(adoptions) > 0 && s.rehearsal == nil {
		// They may be unowned because the owner's orphan deletion began a moment ago, so
		// this read must come after they were listed.
		s.confirmAdoption = sync.OnceValue(func() error { return s.confirmOwner(ctx) })
	}
	s.sendAll(ctx, adoptions)
	for _, m := range adoptions {
		if !m.done && m.problem.State == "" {
			m.problem = about(s.memberID(m.seen), waiting(reasonProgressing, "waiting for it to be adopted"))
		}
	}
}

// write makes one move, and leaves its outcome in it. It runs beside the rest of its batch.
func (s *setPass) write(ctx context.Context, m *move) {
	if m.problem = (Health{}); m.memory == nil {
		m.memory = &moveMemory{}
	}
	var (
		target client.Object
		needs  []need
	)
	err := guard(func() (err error) {
		if target, err = s.prepare(m); err == nil && (m.action == ActionCreate || m.action == ActionUpdate) {
			needs, err = s.missingNeeds(*m.slot, m.action)
		}
		return err
	})
	var wait verdict
	switch {
	case errors.As(err, &wait): // no request would help, and a watch tells when one will
		m.problem = wait.Health
		return
	case m.stale:
		return
	case err != nil:
		m.refused, m.problem = true, s.blame(reasonHookFailed, s.subject(m), err)
		m.memory.retry = retry{m.action, s.retryHash(m), 0, s.now.Add(lastBackOff), m.problem}
		return
	case s.rehearsal != nil:
		s.pretendMove(m, target, needs)
		return
	}

	id := s.memberID(target)
	again, problem := s.attempt(ctx, id, &m.memory.childMemory, m.seen, m.action, s.retryHash(m), func() error {
		if err := s.confirm(m.action); err != nil {
			return err
		}
		if err := s.createNeeds(ctx, id, needs); err != nil {
			return err
		}
		return s.sendMove(ctx, m, target)
	})
	m.memory.name = ""
	switch {
	case again:
		m.stale = true
	case problem == nil:
		m.done = true
	case !s.outdated.Load():
		if m.refused, m.problem = true, s.explain(problem); m.seen == nil {
			m.memory.name = target.GetName()
		}
		m.problem = s.announceRefusal(id, m.action, m.problem)
		m.memory.retry.health = m.problem
	}
}

func (s *setPass) subject(m *move) string {
	if m.seen == nil {
		return fmt.Sprintf("%s: slot %s: ", s.id, m.slot.Key)
	}
	return s.memberID(m.seen).String() + ": "
}

func (s *setPass) confirm(action Action) error {
	if action == ActionAdopt {
		return s.confirmAdoption()
	}
	return s.confirmSince(s.child.disturbed)
}

// prepare returns the member as the move would leave it.
func (s *setPass) prepare(m *move) (client.Object, error) {
	switch m.action {
	case ActionCreate:
		return s.newMember(m)
	case ActionDelete:
		return m.seen, nil
	default:
	}
	// A patch is locked to its version, so one that is known to conflict is not sent.
	if m.stale = version(s.cache.Peek(client.ObjectKeyFromObject(m.seen))) != version(m.seen); m.stale {
		return nil, nil
	}
	next := cache.Copy(m.seen)
	if m.action != ActionUpdate {
		s.setControlled(next, m.action == ActionAdopt)
		return next, nil
	}
	if s.spec.update != nil {
		if err := s.spec.update(*m.slot, next); err != nil {
			return nil, err
		}
	}
	s.secrets.note(s.id.kind, next)
	if s.memberID(next) != s.memberID(m.seen) {
		return nil, errors.New("its Update changed its name or its namespace")
	}
	if instance := s.instance(m.slot.Key, next.GetName()); instance.InPlace && m.slot.Outdated(*instance) && !instance.Stale {
		if err := s.checkFills(*m.slot, next); err != nil {
			return nil, fmt.Errorf("it is to be updated in place, but after the Set's Update %w", err)
		}
	}
	if !s.mayEdit(&m.memory.childMemory) {
		return nil, verdict{about(s.memberID(next), waiting(reasonContested, "it keeps needing an update, so updates are being slowed"))}
	}
	return next, nil
}

// built returns a slot's member, without the engine's metadata.
func (s *setPass) built(slot Slot) (client.Object, error) {
	obj, err := s.spec.build(slot)
	if err != nil {
		return nil, err
	}
	if isNil(obj) {
		return nil, errors.New("its Build returned nil")
	}
	obj = cache.Copy(obj) // a reply is decoded into it, and it may share maps with a template
	s.secrets.note(s.id.kind, obj)
	if gvk, err := s.kindOf(obj); err != nil || gvk != s.cache.GVK {
		return nil, fmt.Errorf("%w: its Build returned a %s", ErrWrongResourceType, gvk.Kind)
	}
	if obj.GetName() == "" && obj.GetGenerateName() == "" {
		return nil, errors.New("its Build returned an object with neither a name nor a generateName")
	}
	if own := s.owner.GetNamespace(); own != "" && cmp.Or(obj.GetNamespace(), own) != own {
		return nil, fmt.Errorf("metadata.namespace is %q: a member must be in its owner's namespace", obj.GetNamespace())
	}
	if metav1.GetControllerOfNoCopy(obj) != nil {
		return nil, errors.New("metadata.ownerReferences names a controller: leave that to the engine")
	}
	return obj, s.localize(s.cache, obj)
}

// localize settles the namespace of a member, or of what it needs.
func (s *setPass) localize(k *cache.Kind, obj client.Object) error {
	c := &child{cache: k}
	err := s.place(c, obj.GetNamespace())
	obj.SetNamespace(c.id.key.Namespace)
	return err
}

// maxPrefix leaves room in a label value for the generated part of a name.
const maxPrefix = 58

func (s *setPass) newMember(m *move) (client.Object, error) {
	obj, err := s.built(*m.slot)
	if err != nil {
		return nil, err
	}
	// The API server would generate another name for each try.
	generated := obj.GetName() == ""
	if prefix := obj.GetGenerateName(); generated && s.rehearsal != nil {
		obj.SetName(placeholderName(prefix, *m.slot))
	} else if generated {
		obj.SetName(cmp.Or(m.memory.name, prefix[:min(len(prefix), maxPrefix)]+utilrand.String(5)))
	}
	s.setControlled(obj, true)
	if err := s.checkFills(*m.slot, obj); err != nil {
		return nil, fmt.Errorf("its Build and its Identify disagree: %w", err)
	}

	id := s.memberID(obj)
	taken := s.peekWatched(s.cache, id)
	switch {
	case taken == nil:
		return obj, nil
	case generated:
		m.stale, m.memory.name = true, ""
		return nil, nil
	case taken.GetDeletionTimestamp() != nil:
		return nil, verdict{about(id, waiting(reasonTerminating, "%s", terminating(taken).Message))}
	case slices.ContainsFunc(m.slot.Instances, func(i Instance) bool { return i.Name == taken.GetName() }):
		return nil, errors.New("a second member in one slot, as in a surge, needs a generateName in place of a name")
	case s.controls(s.id.kind, taken):
		return nil, verdict{about(id, waiting(reasonQueued, "its name is still in use"))}
	}
	return nil, verdict{about(id, failed(reasonNotOwned, "it exists and is not a member, so it is left alone: remove it to free its name"))}
}

// checkFills guards against a slot that stays empty, or outdated, however often it is filled.
func (s *setPass) checkFills(slot Slot, obj client.Object) error {
	switch instance, member := s.spec.identify(obj); {
	case !member:
		return fmt.Errorf("%s is not a member", obj.GetName())
	case instance.Key != slot.Key || instance.Revision != slot.Revision:
		return fmt.Errorf("%s is in slot %q at revision %q, not in %q at %q", obj.GetName(), instance.Key, instance.Revision, slot.Key, slot.Revision)
	}
	return nil
}

// peekWatched has the owner woken by an object that is there, but costs nothing for one that is not.
func (p *pass) peekWatched(k *cache.Kind, id identity) client.Object {
	if p.rehearsal == nil && k.Peek(id.key) == nil {
		return nil
	}
	p.watch(readOf(id), nil)
	return k.Peek(id.key)
}

func (s *setPass) setControlled(obj client.Object, controlled bool) {
	refs := slices.DeleteFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == s.owner.GetUID() })
	if controlled {
		refs = append(refs, *metav1.NewControllerRef(s.owner, s.catalog.owner.gvk))
	}
	obj.SetOwnerReferences(refs)
	if s.find(s.id.kind).unlabelled {
		return
	}
	labels := obj.GetLabels()
	if delete(labels, managedByLabel); controlled {
		if labels == nil {
			labels = map[string]string{}
		}
		labels[managedByLabel] = s.name
	}
	obj.SetLabels(labels)
}

// sendMove writes the member itself. What is never applied again is cheaper to create.
func (s *setPass) sendMove(ctx context.Context, m *move, target client.Object) (err error) {
	id := s.memberID(target)
	switch {
	case m.action == ActionDelete:
		// Names are used again, so without the UID a stale cache could delete the successor.
		err = s.doom(ctx, s.cache, target, client.Preconditions{UID: new(target.GetUID())})
	case m.action == ActionCreate:
		if err = s.createPlain(ctx, s.cache, target); err == nil {
			m.result = target
		}
	case equality.Semantic.DeepEqual(m.seen, target):
		return nil
	default:
		m.result, err = s.patchMember(ctx, m.seen, target)
	}
	if err != nil {
		return err
	}
	s.announceMember(id, m.action, "")
	if m.action == ActionCreate {
		if err := guard(func() error { return s.checkFills(*m.slot, target) }); err != nil {
			return verdict{failed(reasonInvalid, "it was changed on admission: %s", s.words(err, maxMessage))}
		}
	}
	return nil
}

func (p *pass) createPlain(ctx context.Context, k *cache.Kind, obj client.Object) error {
	if err := p.client.Create(ctx, obj, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		return err
	}
	p.wrote.Store(true)
	if checkGoType(k, obj) != nil {
		cached := k.New()
		if err := copyInto(cached, obj); err != nil {
			return err
		}
		obj = cached
	}
	k.Put(obj)
	return nil
}

// doom deletes an object, and has the cache show it as terminating until the watch says more.
func (p *pass) doom(ctx context.Context, k *cache.Kind, live client.Object, preconditions client.Preconditions) error {
	target := k.New()
	target.SetNamespace(live.GetNamespace())
	target.SetName(live.GetName())
	if err := p.client.Delete(ctx, target, preconditions, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
		return err
	}
	p.wrote.Store(true)
	k.Doom(client.ObjectKeyFromObject(live), live.GetUID(), p.now)
	return nil
}

// announceRefusal returns a refusal as status shows it, under the reason of its event.
func (s *setPass) announceRefusal(id identity, action Action, health Health) Health {
	reason := reasonFailed + string(action)
	health = about(id, health)
	s.memberEvent(id, event{"Warning", reason, fmt.Sprintf("Cannot %s a member of %s: %s", strings.ToLower(string(action)), s.self, health.Message)}, action)
	if health.State == status.Failed {
		health.Reason = reason
	}
	return health
}
