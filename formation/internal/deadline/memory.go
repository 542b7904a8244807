package deadline

import (
	"maps"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/pace"
)

// Memory is what is kept about one owner's calls between passes. It has nothing on quick ones.
// The zero value is empty, and it is safe for concurrent use.
type Memory struct {
	mu      sync.Mutex
	sites   map[Site]*history
	changed chan struct{}
}

// history is that of a site whose last call was slow.
type history struct {
	slow bool
	used bool // since the last sweep

	intent     intent // of the owner, for which the timeouts count
	timeouts   int
	timedOutAt time.Time
	// leftBehind counts the calls that ignore their context, and are still running.
	leftBehind int
}

// due is when a site that has timed out is called again. Each call that never returns leaks a
// goroutine, so the delay grows with those and has no ceiling worth the name: a year leaks a dozen.
func (h history) due() time.Time {
	delay := pace.BackOff(h.timeouts - 1)
	if h.leftBehind > 0 {
		delay = max(delay, time.Second<<(2*min(h.leftBehind-1, 15)))
	}
	return h.timedOutAt.Add(delay)
}

// recall forgets the timeouts of an owner that has changed, as the change may have mended their cause.
func (m *Memory) recall(site Site, owner client.Object) history {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.sites[site]
	if h == nil {
		return history{}
	}
	h.used = true
	if h.intent != intentOf(owner) {
		h.timeouts = 0
	}
	return *h
}

// noteSlow needs the lock.
func (m *Memory) noteSlow(call *running) *history {
	if m.sites == nil {
		m.sites = map[Site]*history{}
	}
	h := m.sites[call.site]
	if h == nil {
		h = &history{slow: true, used: true}
		m.sites[call.site] = h
	}
	return h
}

func (m *Memory) returned(call *running) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(call.began) < slowAfter {
		delete(m.sites, call.site)
	} else {
		m.noteSlow(call).timeouts = 0
	}
}

// timedOut returns the least delay before the next call.
func (m *Memory) timedOut(call *running, now time.Time) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.noteSlow(call)
	h.intent, h.timedOutAt = intentOf(call.owner), now
	h.timeouts++
	return pace.BackOff(h.timeouts - 1)
}

// leaveBehind counts a cancelled call until it returns, and then tells.
func (m *Memory) leaveBehind(call *running, tell func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.noteSlow(call)
	h.leftBehind++
	go func() {
		<-call.done
		m.mu.Lock()
		h.leftBehind--
		m.mu.Unlock()
		tell()
	}()
}

// Sweep drops the sites that have not been called since the last sweep.
func (m *Memory) Sweep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.sites, func(_ Site, h *history) bool { return !h.used })
	for _, h := range m.sites {
		h.used = false
	}
}

// OwnerChanged has the calls that are waited for look at their owner again.
func (m *Memory) OwnerChanged() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

func (m *Memory) nextChange() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.changed == nil {
		m.changed = make(chan struct{})
	}
	return m.changed
}
