package cache

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
)

const (
	// Signs of a restore that keep coming, as from a server whose versions have no order, cause
	// lists only this often. The pause doubles, and starts again after a calm spell.
	firstRestorePause = time.Second
	lastRestorePause  = time.Minute
	restoreCalm       = 5 * time.Minute
)

// A Monitor joins the caches of one controller, so that what one watch learns about the API
// server serves all: that it answers, that it has restarted, or that its storage was restored.
type Monitor struct {
	config   MonitorConfig
	kinds    []*Kind // fixed before any starts
	arrivals *arrivals
	restores atomic.Uint64

	mu           sync.Mutex
	lastRestore  time.Time
	restorePause time.Duration
}

// MonitorConfig connects a [Monitor] to its controller.
type MonitorConfig struct {
	Log logr.Logger
	// Restored is called when the caches have begun to list again after a restore.
	Restored func()
	// Stalled reports whether some owner is stalled.
	Stalled func() bool
}

// NewMonitor returns a Monitor to give to [NewKind].
func NewMonitor(c Cluster, config MonitorConfig) *Monitor {
	m := &Monitor{config: config}
	m.arrivals = newArrivals(c, m)
	return m
}

func (m *Monitor) feeds() iter.Seq[*feed] {
	return func(yield func(*feed) bool) {
		for _, k := range m.kinds {
			for _, s := range k.stores {
				if !yield(s.feed) {
					return
				}
			}
		}
	}
}

// answersFor reports whether some watch has been working for the last d.
func (m *Monitor) answersFor(d time.Duration) bool {
	for f := range m.feeds() {
		if since := f.workingSince.Load(); since != nil && time.Since(*since) >= d {
			return true
		}
	}
	return false
}

// restored has every cache list again. The API server has been seen in a state from before what
// a cache shows, and a watch that resumes from a version in the future stays silent.
func (m *Monitor) restored(evidence string) {
	if m == nil || !m.mayListAgain(time.Now()) {
		return
	}
	m.config.Log.Info("The API server has gone back in time, as after a restore of etcd: listing everything again", "evidence", evidence)
	for f := range m.feeds() {
		f.invalidate()
	}
	m.restores.Add(1)
	m.config.Restored()
}

func (m *Monitor) mayListAgain(now time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch since := now.Sub(m.lastRestore); {
	case since < m.restorePause:
		return false
	case since > restoreCalm:
		m.restorePause = firstRestorePause
	default:
		m.restorePause = min(2*m.restorePause, lastRestorePause)
	}
	m.lastRestore = now
	return true
}

// Restores counts the restores so far. What was remembered under another count may never have happened.
func (m *Monitor) Restores() uint64 { return m.restores.Load() }

// AwaitLists returns once each cache has listed again since the last restore, or has failed to, or ctx
// has ended. Until then a pass would see some kinds as they were before the restore, and some as they are.
func (m *Monitor) AwaitLists(ctx context.Context) {
	for f := range m.feeds() {
		if relisted := f.relisting(); relisted != nil {
			select {
			case <-relisted:
			case <-ctx.Done():
			}
		}
	}
}
