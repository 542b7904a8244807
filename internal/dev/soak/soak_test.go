package soak

import (
	"flag"
	"testing"
	"time"

	"github.com/formation-sdk/formation/internal/dev/harness"
)

// The defaults are the short form, which is part of "make test".
var (
	seed     = flag.Uint64("soak.seed", 1, "decides the edits and the faults, but not how they interleave")
	rounds   = flag.Int("soak.rounds", 1, "how many storms there are, each followed by convergence")
	edits    = flag.Int("soak.edits", 26, "how many edits a storm has")
	quiet    = flag.Duration("soak.quiet", 2*time.Second, "for how long settled operators must send no request")
	patience = flag.Duration("soak.patience", 6*time.Minute, "the longest wait for a condition; the scheduler may retry a pod only after five minutes")
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestPromisesHoldUnderRandomEditsAndFaults(t *testing.T) {
	w := newWorld(t, *seed)
	w.populate()
	w.settle()
	for round := range *rounds {
		w.tell("round %d", round+1)
		restoresBefore := w.tally.of(restored)
		w.storm(*edits, round%3 == 0) // not always, as the lists after a restart make up for any event that was lost
		if w.tally.of(restored) == restoresBefore {
			t.Fatalf("round %d made no restore", round+1)
		}
		w.settle()
	}
	w.takeOverInSilence()
	w.tearDown()
	t.Logf("seed %d: %d events checked; %s", *seed, w.referee.seen(), w.tally)
}
