package soak

import (
	"math/rand/v2"
	"sync"
)

type fault string

// The faults of single requests.
const (
	throttled    fault = "429"
	serverError  fault = "500"
	lostReply    fault = "lost replies"
	lateEvent    fault = "late events"
	expiredWatch fault = "expired watches"
)

// The faults that are steps of a storm.
const (
	droppedWatch  fault = "dropped watches"
	heldWatch     fault = "held watches"
	crash         fault = "crashes"
	killedLeader  fault = "SIGKILLs"
	frozenLeader  fault = "frozen leaders"
	handOver      fault = "graceful stops"
	serverRestart fault = "API server restarts"
	restored      fault = "restores"
)

// weather is the chance of each fault, for the requests of one deployment.
type weather struct {
	tally *tally

	mu      sync.Mutex
	random  *rand.Rand
	chances map[fault]float64
}

// set takes a map that nobody changes any more. Nil is fair weather.
func (w *weather) set(chances map[fault]float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chances = chances
}

func (w *weather) strikes(f fault) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.random.Float64() >= w.chances[f] {
		return false
	}
	w.tally.add(f)
	return true
}

// toss chooses between two forms of a fault.
func (w *weather) toss() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(2) == 0
}
