package pace

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	freeEdits = 20
	// EditEvery is how often an object may be edited once its free edits are spent.
	EditEvery = 500 * time.Millisecond
)

// Edits limits the edits of one object, or the updates of one member of a Set. An object may
// well be edited again and again, so only the rate is limited, and not the number as with repairs.
type Edits struct{ limiter *rate.Limiter }

// Allowed reports whether an edit may be sent now.
func (e *Edits) Allowed(now time.Time) bool { return e.limiter == nil || e.limiter.TokensAt(now) >= 1 }

// Count notes an edit that was made.
func (e *Edits) Count(now time.Time) {
	if e.limiter == nil {
		e.limiter = rate.NewLimiter(rate.Every(EditEvery), freeEdits)
	}
	e.limiter.AllowN(now, 1)
}

// Recovered reports whether all the free edits are back, so that e can be dropped.
func (e *Edits) Recovered(now time.Time) bool {
	return e.limiter == nil || e.limiter.TokensAt(now) >= freeEdits
}

// Events limits an owner's events, for each sort, to as many as client-go's older recorder allows.
// Otherwise a large Set would spend more requests on events than on its members. It is safe
// for concurrent use.
type Events struct {
	mu       sync.Mutex
	limiters map[string]*rate.Limiter
}

// Allow reports whether an event of the sort may be emitted, and if so counts it.
func (e *Events) Allow(sort string, now time.Time) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.limiters == nil {
		e.limiters = map[string]*rate.Limiter{}
	}
	if e.limiters[sort] == nil {
		e.limiters[sort] = rate.NewLimiter(rate.Every(5*time.Minute), 25)
	}
	return e.limiters[sort].AllowN(now, 1)
}
