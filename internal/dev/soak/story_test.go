package soak

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

// A story is what happened, in order. A seed does not repeat the timing, so after a failure
// this is the evidence.
type story struct {
	file *os.File

	mu    sync.Mutex
	steps []string
}

func newStory(t *testing.T, seed uint64) *story {
	file, err := os.Create(filepath.Join(t.ArtifactDir(), "story.log"))
	expect.NoError(t, err)
	s := &story{file: file}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d ended with these steps (-artifacts keeps all, with the events, the logs and the objects):\n%s",
				seed, strings.Join(s.steps[max(0, len(s.steps)-100):], "\n"))
		}
		expect.NoError(t, file.Close())
	})
	return s
}

// tell records a step of the test.
func (s *story) tell(format string, args ...any) {
	line := s.note(format, args...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, line)
}

// note records a detail, which goes only to the file.
func (s *story) note(format string, args ...any) string {
	line := time.Now().Format("15:04:05.000 ") + fmt.Sprintf(format, args...)
	_, _ = fmt.Fprintln(s.file, line) // a full disk is not what is being tested
	return line
}

// A tally counts the faults that have really struck.
type tally struct {
	mu     sync.Mutex
	counts map[fault]int
}

func (t *tally) add(f fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[fault]int{}
	}
	t.counts[f]++
}

func (t *tally) of(f fault) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[f]
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var parts []string
	for _, f := range slices.Sorted(maps.Keys(t.counts)) {
		parts = append(parts, fmt.Sprintf("%s: %d", f, t.counts[f]))
	}
	return strings.Join(parts, ", ")
}
