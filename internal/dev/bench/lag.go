package main

import (
	"sync"
	"time"
)

// lag measures how far one workload's status is behind its pods, from the reply to the
// write that made a pod ready until a watch shows a status that counts it.
type lag struct {
	mu      sync.Mutex
	ready   []time.Time
	counted int
	worst   time.Duration
}

// reset returns the worst so far.
func (l *lag) reset() (worst time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	worst, l.ready, l.counted, l.worst = l.worst, nil, 0, 0
	return worst
}

func (l *lag) podIsReady() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ready = append(l.ready, time.Now())
}

func (l *lag) statusCounts(ready int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if int(ready) > l.counted && l.counted < len(l.ready) {
		l.worst = max(l.worst, time.Since(l.ready[l.counted]))
	}
	l.counted = max(l.counted, int(ready))
}
