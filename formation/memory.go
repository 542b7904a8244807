package formation

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/status"
)

// memory is what the engine keeps about an owner between passes. It saves requests
// and paces retries. No guarantee rests on it, so a restart loses nothing.
type memory struct {
	key      client.ObjectKey
	uid      types.UID
	orphaned atomic.Bool // the owner was seen being deleted without its children

	woken     atomic.Bool               // by something that it has read, and the pass for that has not begun
	confirmed atomic.Pointer[time.Time] // when the owner was last read live

	mu       sync.Mutex // held for a whole pass
	passes   uint64
	children map[identity]*childMemory
	failures int // passes in a row that failed as a whole
	last     Health
	events   []event
	sent     sentStatus
	told     told
	// chatter counts the passes in a row that wrote a status with nothing much new in it.
	chatter    int
	lastStatus time.Time
	progress   progress

	throttling sync.Mutex
	throttles  map[string]*rate.Limiter // of events

	// Guarded by the engine's lock, since they are touched when the owner goes.
	state     status.ResourceState
	timer     clock.Timer
	due       time.Time
	rest      respite
	headStart headStart
}

// childMemory is touched only by the goroutine that converges its child.
type childMemory struct {
	pass   uint64
	record record
	retry  retry
	polls  int
	doubts []identity // objects whose last write may or may not have landed
	set    *setMemory
	claims map[identity]*childMemory // of a StatefulSet: those that are being grown

	// Of a Set: how many members were not terminating when its last pass ended, and when
	// a pass last found fewer. Those may have been collected with the owner.
	staying   int
	disturbed time.Time

	// Drift is a function of the wanted hash and of the fields that we hold.
	cleanHash   string
	cleanFields []byte

	markText string // the annotation that mark was parsed from
	mark     mark

	futilePatch string // digest of a patch that the server took, and undid
	repairs     int
	lastRepair  time.Time
	edits       *rate.Limiter
}

// record is what was last applied to a child. It outlives the child, in the owner's status.
type record struct {
	hash     string
	uid      types.UID
	finished bool   // a Job of that hash has succeeded
	kept     string // what others had set on a StatefulSet that is being replaced to grow
}

// retry holds back a write that has failed, until it is due or is another write.
type retry struct {
	action   Action
	hash     string
	failures int
	due      time.Time
	health   Health
}

const (
	firstBackOff = 250 * time.Millisecond
	lastBackOff  = time.Minute
)

func backOff(failures int) time.Duration {
	return min(firstBackOff<<min(failures, 10), lastBackOff)
}

// markOf is markOf, without parsing the same text in every pass.
func (m *childMemory) markOf(id identity, live client.Object) (mark, bool) {
	if text := live.GetAnnotations()[markKey]; text != m.markText {
		m.markText = text
		m.mark, _ = markOf(id, live)
	}
	return m.mark, m.mark.Child != ""
}

func (m *memory) child(id identity, pass uint64) *childMemory {
	c := m.children[id]
	if c == nil {
		c = &childMemory{}
		m.children[id] = c
	}
	c.pass = max(c.pass, pass)
	return c
}

func (e *engine) remember(owner client.Object) *memory {
	key := client.ObjectKeyFromObject(owner)
	e.mu.Lock()
	m := e.memories[key]
	previous := m
	if m == nil || m.uid != owner.GetUID() {
		m = &memory{key: key, uid: owner.GetUID(), children: map[identity]*childMemory{}}
		e.memories[key] = m
	}
	e.mu.Unlock()
	if previous != nil && previous != m {
		e.forget(previous)
	}
	return m
}

func (e *engine) forgetOwner(owner client.Object) {
	e.mu.Lock()
	m := e.memories[client.ObjectKeyFromObject(owner)]
	e.mu.Unlock()
	if m != nil && m.uid == owner.GetUID() {
		e.forget(m)
	}
}

func (e *engine) forgetAll() {
	e.mu.Lock()
	all := slices.Collect(maps.Values(e.memories))
	e.mu.Unlock()
	for _, m := range all {
		e.forget(m)
	}
}

func (e *engine) forget(m *memory) {
	e.dropReads(m, forGood)
	e.setState(m, "")
	e.recent.Remove(m)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.memories[m.key] == m {
		delete(e.memories, m.key)
	}
	if m.timer != nil {
		m.timer.Stop()
	}
}

// sweep drops what the latest pass no longer touched.
func (e *engine) sweep(m *memory) {
	e.dropReads(m, m.passes-1)
	maps.DeleteFunc(m.children, func(_ identity, c *childMemory) bool {
		// An edit leaves the formation as soon as it is made, and comes back if it is undone.
		return c.pass < m.passes && len(c.doubts) == 0 && (c.edits == nil || c.edits.TokensAt(e.clock.Now()) >= freeEdits)
	})
}

func (e *engine) dropReads(m *memory, upTo uint64) {
	for _, what := range e.readers.drop(m, upTo) {
		e.caches[what.kind].Forget(client.ObjectKey{Namespace: what.namespace, Name: what.name})
	}
}

func (e *engine) setState(m *memory, state status.ResourceState) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.metrics.moveOwner(m.state, state)
	m.state = state
}

// schedule keeps only the earliest time: the pass that it starts asks again for the others.
func (e *engine) schedule(m *memory, due time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.clock.Now()
	if m.due.After(now) { // a timer that is already due is left to fire
		if !due.Before(m.due) {
			return
		}
		m.timer.Stop()
	}
	if !due.After(now) {
		m.due = due
		e.wake(m.key)
		return
	}
	m.due, m.timer = due, e.clock.AfterFunc(due.Sub(now), func() { e.wake(m.key) })
}
