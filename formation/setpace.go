package formation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/status"
)

// A move is one write to one member, and its outcome.
type move struct {
	action Action
	slot   *Slot         // nil for a change of ownership
	seen   client.Object // nil for a create
	memory *moveMemory

	done    bool
	refused bool          // this pass sent it, or failed to build it
	resting bool          // an earlier pass did, and it is backing off
	stale   bool          // what it was decided on has changed
	result  client.Object // nil after a delete
	problem Health
}

type moveKey struct {
	action Action
	name   string // of the member, or for a create of the slot
}

func (m *move) key() moveKey {
	if m.seen == nil {
		return moveKey{m.action, m.slot.Key}
	}
	return moveKey{m.action, string(m.seen.GetUID())}
}

// setMemory paces a Set's writes. It has entries only for members that have had trouble.
type setMemory struct {
	moves map[moveKey]*moveMemory
	paces map[Action]*pace
	ends  map[string]ends // by slot
}

type moveMemory struct {
	childMemory
	// name was generated for a create that failed. Using it again makes no duplicate of one that
	// has landed after all, and no new message for one that is refused again.
	name string
}

// pace is per action, so that refused creates do not hold up the deletes that would make room.
type pace struct {
	// width is how many writes may be in flight. It holds for the next pass, if that follows soon.
	width      int
	reached    time.Time
	generation int64
	refusals   *rate.Limiter
}

const (
	// timeSlice ends a long pass, so that status keeps up and a changed owner is noticed.
	timeSlice = 200 * time.Millisecond

	// widthLasts is for how long writes that went well say something about the next ones.
	widthLasts = time.Second

	// Each refused member backs off by itself, but thousands of them would still run hot.
	freeRefusals = 16
	refusalEvery = 250 * time.Millisecond
)

func (s *setPass) paced() *setMemory {
	if s.child.set == nil {
		s.child.set = &setMemory{moves: map[moveKey]*moveMemory{}, paces: map[Action]*pace{}, ends: map[string]ends{}}
	}
	return s.child.set
}

func (s *setPass) noteRefusals() {
	if s.child.set == nil {
		return
	}
	for key, m := range s.child.set.moves {
		if slot := s.slot(key.name); key.action == ActionCreate && slot != nil {
			slot.Refusals = max(m.retry.failures, 1) // a failed Build sends nothing
		}
	}
}

// carryOut makes a decision's writes.
func (s *setPass) carryOut(ctx context.Context, d Decision) {
	var updates, creates, deletes []*move
	for _, chosen := range d.Update {
		updates = s.appendMove(updates, ActionUpdate, chosen)
	}
	for _, key := range d.Create {
		m := &move{action: ActionCreate, slot: s.slot(key)}
		m.problem = s.held(m.slot.Hold)
		creates = append(creates, m)
	}
	for _, chosen := range d.Delete {
		deletes = s.appendMove(deletes, ActionDelete, chosen)
	}
	s.sendAll(ctx, updates)
	s.sendAll(ctx, creates)
	s.sendAll(ctx, deletes)
}

// appendMove adds a write to a member, with whatever holds it back.
func (s *setPass) appendMove(moves []*move, action Action, chosen Instance) []*move {
	slot, instance := s.slot(chosen.Key), *s.instance(chosen.Key, chosen.Name)
	if instance.Terminating || !s.controls(s.id.kind, instance.Object) && (action != ActionDelete || !s.guests.Has(instance.Object)) {
		return moves
	}
	var hold Health
	switch {
	case action == ActionUpdate && (!instance.InPlace || !slot.Outdated(instance)):
	case action == ActionUpdate || s.held(instance.Hold).State != "":
		hold = s.held(instance.Hold)
	case instance.Healthy() && len(slot.Instances) == 1:
		hold = s.held(slot.Hold)
	default:
		hold = s.restAfterEnd(*slot, instance)
	}
	if hold.State != "" {
		hold = about(s.memberID(instance.Object), hold)
	}
	return append(moves, &move{action: action, slot: slot, seen: instance.Object, problem: hold})
}

func (s *setPass) held(hold Health) Health {
	if hold == (Health{}) || hold.State == status.Ready {
		return Health{}
	}
	return s.tidy(hold)
}

// sendAll sends moves of one action in batches that double while all goes well.
func (s *setPass) sendAll(ctx context.Context, moves []*move) {
	if len(moves) == 0 {
		return
	}
	s.moves = append(s.moves, moves...)
	memory, action := s.paced(), moves[0].action
	if memory.paces[action] == nil {
		memory.paces[action] = &pace{refusals: rate.NewLimiter(rate.Every(refusalEvery), freeRefusals)}
	}
	pace, due := memory.paces[action], s.due(moves)
	if time.Since(pace.reached) > widthLasts || pace.generation != s.owner.GetGeneration() {
		pace.width, pace.generation = 1, s.owner.GetGeneration()
	}
	// A small decision is never cut short: a strategy may not come back to the rest of it.
	large := len(due) > maxParallel && s.rehearsal == nil
	outOfTime := func() bool { return large && time.Since(s.began) > timeSlice }
	for len(due) > 0 && !s.outdated.Load() {
		if pace.refusals.TokensAt(s.clock.Now()) < 1 {
			s.wakeIn(2 * refusalEvery)
			return
		}
		batch := s.sendBatch(ctx, due, pace.width, outOfTime)
		due, pace.width, pace.reached = due[len(batch):], min(pace.width+len(batch), maxParallel), time.Now()
		for _, m := range batch {
			if s.learn(m); m.refused && s.rehearsal == nil {
				pace.refusals.ReserveN(s.clock.Now(), 1)
				pace.width = 1
			}
		}
		if len(due) > 0 && outOfTime() {
			s.wakeIn(0)
			return
		}
	}
}

// sendBatch makes the first of the moves, and returns them. At full width it keeps that many
// in flight, rather than wait for the slowest of each batch, until one is refused or time is up.
func (s *setPass) sendBatch(ctx context.Context, moves []*move, width int, outOfTime func() bool) []*move {
	if width < maxParallel {
		moves = moves[:min(width, len(moves))]
	}
	var (
		mu      sync.Mutex
		taken   = min(width, len(moves))
		refused bool
	)
	after := func(last *move) *move {
		mu.Lock()
		defer mu.Unlock()
		if refused = refused || last.refused; refused || taken == len(moves) || s.outdated.Load() || outOfTime() {
			return nil
		}
		taken++
		return moves[taken-1]
	}
	inParallel(taken, func(i int) {
		for m := moves[i]; m != nil; m = after(m) {
			s.write(ctx, m)
		}
	})
	return moves[:taken]
}

// due leaves out the moves that are held or backing off, and puts last those that have
// failed before: otherwise a few refused members could keep the rest from being tried.
func (s *setPass) due(moves []*move) []*move {
	var untried, retried []*move
	for _, m := range moves {
		m.memory = s.paced().moves[m.key()]
		if m.problem.State != "" {
			continue
		}
		if m.memory == nil || m.memory.retry.hash != s.retryHash(m) {
			untried = append(untried, m)
			continue
		}
		m.memory.pass, m.resting, m.problem = s.number, true, m.memory.retry.health // until it has been tried again
		if (View{s.pass}).Reached(m.memory.retry.due) {
			retried = append(retried, m)
		}
	}
	slices.SortStableFunc(retried, func(a, b *move) int { return a.memory.retry.due.Compare(b.memory.retry.due) })
	return append(untried, retried...)
}

// retryHash changes when a refusal says nothing about the next try.
func (s *setPass) retryHash(m *move) string {
	if m.slot == nil {
		return "owner"
	}
	return fmt.Sprint(s.owner.GetGeneration(), "/", m.slot.Revision)
}

// learn takes a move's outcome into the slots and the memory.
func (s *setPass) learn(m *move) {
	memory := s.paced()
	s.child.doubts, m.memory.doubts = append(s.child.doubts, m.memory.doubts...), nil
	if m.stale {
		s.wakeIn(0)
	}
	switch {
	case m.refused:
		m.memory.pass, memory.moves[m.key()] = s.number, m.memory
	case m.done && m.action == ActionUpdate && m.result != nil:
		m.memory.lastRepair, memory.moves[m.key()] = s.now, m.memory
		m.memory.edits.AllowN(s.now, 1)
	case m.done && memory.moves[m.key()] != nil:
		delete(memory.moves, m.key())
		for _, other := range memory.moves { // what refused them has probably gone too
			other.retry.due = time.Time{}
		}
	}
	if m.done && m.action == ActionDelete {
		instance := s.instance(m.slot.Key, m.seen.GetName())
		s.countEnd(*m.slot, *instance)
		instance.Terminating, instance.Since = true, s.now
	}
	if m.result == nil {
		return
	}
	switch instance, member := s.see(m.result); {
	case !member:
	case m.seen == nil:
		s.add(instance, nil)
	case s.instance(instance.Key, instance.Name) != nil:
		*s.instance(instance.Key, instance.Name) = instance
	}
}

// sweepMoves forgets the trouble of members that this pass had no business with. That of a
// create stays until its slot has settled, as the member may have landed and be replaced.
func (s *setPass) sweepMoves() {
	if memory := s.child.set; memory != nil {
		maps.DeleteFunc(memory.moves, func(key moveKey, m *moveMemory) bool {
			if slot := s.slot(key.name); key.action == ActionCreate && slot != nil && !settled(*slot) {
				return false
			}
			return m.pass < s.number && s.now.Sub(m.lastRepair) > freeEdits*editEvery
		})
		maps.DeleteFunc(memory.ends, func(_ string, e ends) bool { return s.now.Sub(e.last) > endsForgotten })
	}
}

// ends counts the members of one slot and revision that have failed, one after another.
type ends struct {
	revision string
	count    int
	last     time.Time
}

const (
	firstRest     = time.Second
	longestRest   = 15 * time.Minute
	endsForgotten = 2 * longestRest
)

// restAfterEnd paces the replacement of members that keep failing. It is the delete that
// waits, so that the failed member is there to be looked at.
func (s *setPass) restAfterEnd(slot Slot, instance Instance) Health {
	e := s.paced().ends[slot.Key]
	if instance.State != status.Failed || slot.Surplus || e.count == 0 || e.revision != slot.Revision ||
		(View{s.pass}).Reached(e.last.Add(min(firstRest<<min(e.count-1, 10), longestRest))) {
		return Health{}
	}
	health := s.tidy(instance.Health)
	health.Message += "; so did the one before it, so it is replaced after a pause"
	return health
}

func (s *setPass) countEnd(slot Slot, instance Instance) {
	if instance.State != status.Failed || slot.Surplus {
		return
	}
	e := s.paced().ends[slot.Key]
	if e.revision != slot.Revision {
		e = ends{revision: slot.Revision}
	}
	e.count, e.last = e.count+1, s.now
	s.paced().ends[slot.Key] = e
}
