package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// A tally sums up the outcomes of a run.
type tally struct {
	began time.Time

	mu                    sync.Mutex
	ready, stalled, wrong int
	stalls, failures      map[string][]uint64 // the seeds of each kind
}

func newTally() *tally {
	return &tally{began: time.Now(), stalls: map[string][]uint64{}, failures: map[string][]uint64{}}
}

func (t *tally) add(seed uint64, result outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	note := func(seeds map[string][]uint64, kind string) {
		if !slices.Contains(seeds[kind], seed) {
			seeds[kind] = append(seeds[kind], seed)
		}
	}
	switch {
	case len(result.problems) > 0:
		t.wrong++
		for _, p := range result.problems {
			note(t.failures, p.kind)
			if p.where != "" {
				note(t.failures, p.kind+"\t"+p.where)
			}
		}
	case len(result.stalls) > 0:
		t.stalled++
		for _, stall := range result.stalls {
			note(t.stalls, stall)
		}
	default:
		t.ready++
	}
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return fmt.Sprintf("%d histories in %s: %d Ready, %d rightly Stalled, %d failed\n",
		t.ready+t.stalled+t.wrong, time.Since(t.began).Round(time.Second), t.ready, t.stalled, t.wrong) +
		table("Rightly Stalled, by reason", t.stalls) + table("Failures by kind (a history can have several)", t.failures)
}

// table has a line for each kind, with its count and its first seeds. What follows a tab in a kind is indented.
func table(title string, seeds map[string][]uint64) string {
	if len(seeds) == 0 {
		return ""
	}
	lines := []string{title + ":"}
	for _, kind := range slices.Sorted(maps.Keys(seeds)) {
		sorted := slices.Sorted(slices.Values(seeds[kind]))
		if _, where, nested := strings.Cut(kind, "\t"); nested {
			kind = "    " + where
		}
		lines = append(lines, fmt.Sprintf("%6d  %s %v", len(sorted), kind, sorted[:min(len(sorted), 4)]))
	}
	return strings.Join(lines, "\n") + "\n"
}
