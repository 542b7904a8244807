package formation

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

// setPass is one pass's work on one Set.
type setPass struct {
	*pass
	spec  *set
	id    identity
	cache *cache.Kind
	child *childMemory
	// unavailable is set if the members cannot be listed.
	unavailable error

	slots               []Slot // kept up to date with this pass's writes
	position            map[string]int
	adoptions, releases []client.Object
	guests              sets.Set[client.Object]
	confirmAdoption     func() error

	moves []*move // those that were due, with their outcome
}

func (s *setPass) memberID(obj client.Object) identity {
	return identity{s.id.kind, client.ObjectKeyFromObject(obj)}
}

func (s *setPass) slot(key string) *Slot {
	if i, ok := s.position[key]; ok {
		return &s.slots[i]
	}
	return nil
}

// instance returns the slot's instance of that name, or nil.
func (s *setPass) instance(key, name string) *Instance {
	if slot := s.slot(key); slot != nil {
		if i := slices.IndexFunc(slot.Instances, func(i Instance) bool { return i.Name == name }); i >= 0 {
			return &slot.Instances[i]
		}
	}
	return nil
}

// converge takes the Set through decide and act. It was observed when it was enrolled.
func (s *setPass) converge(ctx context.Context, gate string, step *Step) {
	step.record = s.recordOf(s.id, s.child)
	if s.unavailable != nil {
		step.Health = s.explain(s.unavailable)
		s.poll(s.child)
		return
	}
	// What a Set was already let through with is repaired behind a closed gate, like any child.
	if hash := s.hash(); gate == "" || hash == step.record.hash {
		gate, step.record = "", record{hash: hash}
		s.child.record = step.record
	}
	var held Health
	switch {
	case gate != "":
		held = waiting(reasonGated, "waiting for %s", gate)
	case s.readOnly:
		held = waiting(reasonPaused, "changes are held back by the annotation %s", PausedKey)
	}

	if s.staying() < s.child.staying || s.child.disturbed.IsZero() && s.inherited() {
		s.child.disturbed = time.Now()
	}

	var d Decision
	err := guard(func() (err error) {
		if held.State == "" {
			s.settleOwnership(ctx)
			if d, err = s.decide(); err == nil {
				s.carryOut(ctx, d)
			}
		}
		s.child.staying = s.staying() // before it catches up, or the next pass would miss a loss
		s.catchUp()
		return err
	})
	s.sweepMoves()
	step.Set = &SetReport{Slots: s.slots, Refused: s.refusals()}
	step.Health, step.Set.Awaited = s.judge(d.Awaits)
	switch {
	case err != nil:
		step.Health, step.Set.Awaited = s.blame(reasonHookFailed, s.id.String()+": its Strategy: ", err), nil
	case held.State != "" && (step.State != status.Ready || len(s.adoptions)+len(s.releases) > 0):
		step.Health, step.Set.Awaited = held, nil
	}
	if s.rehearsal != nil {
		if err := s.planMembers(step.Group, held); err != nil {
			step.Health, s.rehearsal.note(s.id).Blocked = s.explain(err), true
		}
	}
}

// catchUp shows in the slots what has become of the members during many or slow writes.
// Otherwise status would be behind by this pass and by all of the next.
func (s *setPass) catchUp() {
	if s.rehearsal != nil || s.writes() < maxParallel && time.Since(s.began) < timeSlice {
		return
	}
	for i := range s.slots {
		for j := range s.slots[i].Instances {
			was := &s.slots[i].Instances[j]
			latest := s.cache.Peek(client.ObjectKeyFromObject(was.Object))
			if latest == was.Object || was.Terminating || s.guests.Has(was.Object) {
				continue
			}
			is, member := Instance{}, latest != nil && latest.GetUID() == was.Object.GetUID() && checkGoType(s.cache, latest) == nil
			if member {
				is, member = s.see(latest)
			}
			if member && is.Key == was.Key {
				*was = is
			} else {
				was.Health, was.Available, was.Terminating = waiting(reasonTerminating, "it has left"), false, true
			}
		}
	}
}

// inherited reports whether the owner is from before the engine's start, and so may have lost members unseen.
func (s *setPass) inherited() bool {
	r := s.running.Load()
	return r == nil || s.owner.GetCreationTimestamp().Time.Before(r.since)
}

func (s *setPass) writes() (n int) {
	for _, m := range s.moves {
		if m.done {
			n++
		}
	}
	return n
}

func (s *setPass) staying() (n int) {
	for i := range s.slots {
		for j := range s.slots[i].Instances {
			if !s.slots[i].Instances[j].Terminating {
				n++
			}
		}
	}
	return n
}

// hash identifies what is wanted. It is stored in owners' status.
func (s *setPass) hash() string {
	digest, line := sha256.New(), make([]byte, 0, 256)
	for _, slot := range s.spec.slots {
		line = append(append(append(line[:0], slot.Key...), 0), slot.Revision...)
		digest.Write(append(strconv.AppendBool(append(line, 0), slot.Pinned), '\n'))
	}
	return fmt.Sprintf("v1:%x", digest.Sum(nil))
}

// decide asks the strategy. A decision with any mistake in it is refused whole.
func (s *setPass) decide() (Decision, error) {
	s.noteRefusals()
	d := s.spec.strategy.Decide(s.slots)
	var errs []error
	once := map[string]bool{}
	for _, key := range d.Create {
		if slot := s.slot(key); slot == nil || slot.Surplus || once["create "+key] {
			errs = append(errs, fmt.Errorf("it creates in slot %q, which is not wanted, or does so twice", key))
		}
		once["create "+key] = true
	}
	for _, instance := range slices.Concat(d.Update, d.Delete) {
		name := instance.Key + "/" + instance.Name
		if s.instance(instance.Key, instance.Name) == nil || once[name] {
			errs = append(errs, fmt.Errorf("it writes %q in slot %q, which is no member, or does so twice", instance.Name, instance.Key))
		}
		once[name] = true
	}
	if d.Awaits != "" && s.slot(d.Awaits) == nil {
		errs = append(errs, fmt.Errorf("it awaits slot %q, which does not exist", d.Awaits))
	}
	return d, errors.Join(errs[:min(len(errs), maxNamed)]...)
}

func (s *setPass) refusals() (all []Refusal) {
	for _, m := range s.moves {
		if (m.refused || m.resting) && m.problem.State != "" {
			all = append(all, Refusal{m.action, cmp.Or(m.slot, &Slot{}).Key, m.problem})
		}
	}
	return all
}

// judge says where the Set stands. A write that could not be made comes before any wait.
func (s *setPass) judge(awaits string) (Health, *Instance) {
	var trouble *move
	for _, m := range s.moves {
		if m.problem.State != "" && (trouble == nil || m.problem.State == status.Failed && trouble.problem.State != status.Failed) {
			trouble = m
		}
	}
	if trouble != nil {
		return trouble.problem, nil
	}
	slot := s.slot(awaits)
	if slot == nil || settled(*slot) && !slices.ContainsFunc(slot.Instances, unhealthy) {
		slot = s.longestWaiting()
	}
	if slot == nil {
		return ready(), nil
	}
	if len(slot.Instances) == 0 {
		return waiting(reasonQueued, "slot %s is waiting for its turn to be filled", slot.Key), nil
	}
	awaited := &slot.Instances[max(0, slices.IndexFunc(slot.Instances, unhealthy))]
	return about(s.memberID(awaited.Object), s.waitOf(*awaited)), awaited
}

func about(id identity, health Health) Health {
	health.Message = id.String() + ": " + health.Message
	return health
}

func unhealthy(i Instance) bool { return !i.Healthy() }

func settled(slot Slot) bool {
	awaited := 0
	for _, instance := range slot.Instances {
		if instance.Excused {
			continue
		}
		if awaited++; awaited > 1 || slot.Surplus || !instance.Healthy() || instance.Stale || slot.Outdated(instance) {
			return false
		}
	}
	return len(slot.Instances) > 0
}

// longestWaiting returns the slot of the member that has been unhealthy for longest,
// or else the first that is not settled, or nil.
func (s *setPass) longestWaiting() (found *Slot) {
	var longest *Instance
	for i := range s.slots {
		slot := &s.slots[i]
		if found == nil && !settled(*slot) {
			found = slot
		}
		for j := range slot.Instances {
			if instance := &slot.Instances[j]; !instance.Healthy() && !instance.Excused && (longest == nil || waitsLonger(instance, longest)) {
				found, longest = slot, instance
			}
		}
	}
	return found
}

// waitsLonger puts last the members that only have their minimum time to serve.
func waitsLonger(a, b *Instance) bool {
	warming := func(i *Instance) bool { return i.State == status.Ready && !i.Terminating }
	if warming(a) != warming(b) {
		return warming(b)
	}
	return a.Since.Before(b.Since)
}

// waitOf says what a member of an unsettled slot is waiting for.
func (s *setPass) waitOf(instance Instance) Health {
	var health Health
	switch {
	case instance.Terminating:
		health = terminating(instance.Object)
	case instance.State != status.Ready:
		health = s.tidy(instance.Health)
	case instance.Updating:
		health = waiting(reasonProgressing, "waiting for its update to take effect")
	case !instance.Available && instance.Since.IsZero():
		health = waiting(reasonMinReady, "it is not known since when it has been ready, so it never becomes available")
	case !instance.Available:
		health = waiting(reasonMinReady, "waiting for it to have been ready for %s", s.spec.minReady)
	default:
		health = waiting(reasonQueued, "waiting for its turn")
	}
	health.State = status.Waiting // a member that has failed is replaced without anyone's help
	return health
}

// counts is all that an owner's status says of a Set's members.
func (r *SetReport) counts() *status.MemberCounts {
	if r == nil {
		return nil
	}
	counts := &status.MemberCounts{}
	for _, slot := range r.Slots {
		if !slot.Surplus {
			counts.Wanted++
		}
		for _, instance := range slot.Instances {
			counts.Existing++
			if instance.Healthy() {
				counts.Available++
			}
			if !instance.Terminating && !slot.Surplus && !slot.Outdated(instance) {
				counts.UpToDate++
			}
		}
	}
	return counts
}
