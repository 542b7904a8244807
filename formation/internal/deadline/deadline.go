// Package deadline bounds the calls into an author's code, so that an owner whose code hangs
// costs the others nothing.
//
// Each call runs on a goroutine of its own, since only that can be left behind if the code ignores
// its context. Deadlines go by the real clock, and the back-off after one by the pass's.
package deadline

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/status"
)

const (
	// Default is how long a call may take, unless the operator says otherwise.
	Default = 30 * time.Second
	// slowAfter is how long a call takes before it counts as slow.
	slowAfter = time.Second

	longestPatience, shortestPatience = 250 * time.Millisecond, time.Millisecond
)

// Workers are those of one controller. The zero value is ready.
type Workers struct {
	// surprises counts the running calls that are slow, and were not known to be.
	surprises atomic.Int64
}

// patience is how long a worker waits for a call. It shrinks while calls turn out to hang, or
// finding out about thousands of them would hold up the owners that are queued behind.
func (w *Workers) patience() time.Duration {
	return max(longestPatience/time.Duration(1+w.surprises.Load()), shortestPatience)
}

// Owner is the pass's owner, as a write.OwnerCheck knows it.
type Owner interface {
	// Latest is nil if the owner has gone, or asks for something else by now.
	Latest() client.Object
	Abandon() error
	Abandoned() bool
}

// A Site names one function of an author's: its own name, and the object that it is for.
type Site struct {
	ID   object.ID
	Name string
}

// A Caller makes the calls of one pass, which must End it. It is safe for concurrent use.
type Caller struct {
	Limit   time.Duration
	Owner   Owner
	Memory  *Memory
	Workers *Workers
	Wake    wake.Tracker
	Clock   clock.PassiveClock
	// Release, if set, lets the pass's worker serve other owners. It may be called more than once.
	Release func()
	// Returned is called when a call that was left behind has ended after all.
	Returned func()

	timedOut atomic.Bool
	mu       sync.Mutex
	cancels  []context.CancelFunc
}

// End cancels the contexts of the calls. They last until then, since Build may hand its own to
// the functions of a Set.
func (c *Caller) End() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cancel := range c.cancels {
		cancel()
	}
	c.cancels = nil
}

// running is a call that has begun.
type running struct {
	site  Site
	owner client.Object // as it was then
	began time.Time
	limit time.Duration
	done  chan struct{}
}

// Call runs an author's function, and returns a panic as an error. A function that takes too long
// gives a [fault.Timeout], and so does the same one until it is due again. If the owner changes
// during a call that is not quick, the pass is abandoned.
//
// After an error the function may still be running, so the caller must not use what it could change.
func Call[T any](ctx context.Context, c *Caller, site Site, function func(context.Context) (T, error)) (T, error) {
	var none, result T
	owner := c.Owner.Latest()
	if owner == nil || c.Owner.Abandoned() {
		return none, c.Owner.Abandon()
	}
	past := c.Memory.recall(site, owner)
	if past.timeouts > 0 && !c.Wake.Reached(past.due()) {
		return none, fault.Timeout{After: c.Limit}
	}
	call := &running{site: site, owner: owner, began: time.Now(), limit: c.limit(), done: make(chan struct{})}
	bounded, cancel := context.WithTimeout(ctx, call.limit)
	c.mu.Lock()
	c.cancels = append(c.cancels, cancel)
	c.mu.Unlock()

	failure := errGoexit
	go func() {
		defer close(call.done)
		result, failure = fault.Try(func() (T, error) { return function(bounded) })
	}()
	returned := c.await(bounded, call, past.slow)
	switch {
	case returned && bounded.Err() == nil:
		c.Memory.returned(call)
		return result, failure
	case ctx.Err() != nil:
		return none, health.Waiting(status.ReasonRetrying, "%s", ctx.Err()).Err()
	}
	expired := errors.Is(bounded.Err(), context.DeadlineExceeded)
	cancel()
	c.Memory.leaveBehind(call, c.Returned)
	if !expired {
		return none, c.Owner.Abandon()
	}
	c.timedOut.Store(true)
	c.Wake.RetryIn(c.Memory.timedOut(call, c.Clock.Now()))
	return none, fault.Timeout{After: c.Limit}
}

var errGoexit = errors.New("it ended its goroutine without returning")

// limit is shorter once a call has timed out, or a pass with a hanging hook in each of many
// groups would take that many deadlines to report.
func (c *Caller) limit() time.Duration {
	if c.timedOut.Load() {
		return max(c.Limit/10, min(c.Limit, slowAfter))
	}
	return c.Limit
}

func (c *Caller) release() {
	if c.Release != nil {
		c.Release()
	}
}

// await reports whether the call has returned. If it has not, ctx has ended or the owner has changed.
func (c *Caller) await(ctx context.Context, call *running, knownSlow bool) bool {
	if knownSlow {
		c.release()
	}
	timer := time.NewTimer(c.Workers.patience())
	defer timer.Stop()
	select {
	case <-call.done:
		return true
	case <-ctx.Done():
		return false
	case <-timer.C:
	}
	c.release()
	if !knownSlow {
		timer.Reset(slowAfter)
	}
	for {
		changed := c.Memory.nextChange() // before the look, or a change between the two is missed
		if supersedes(c.Owner.Latest(), call.owner) {
			return false
		}
		select {
		case <-call.done:
			return true
		case <-ctx.Done():
			return false
		case <-changed:
		case <-timer.C: // at most once
			c.Workers.surprises.Add(1)
			defer c.Workers.surprises.Add(-1)
		}
	}
}

// supersedes reports whether a call for the owner as it was before is no longer worth waiting for.
// Removing a finalizer is how a person skips Finalize.
func supersedes(latest, before client.Object) bool {
	return latest == nil || intentOf(latest) != intentOf(before) || len(latest.GetFinalizers()) < len(before.GetFinalizers())
}

// intent changes with what an owner asks for. In a kind that has no generation, any change may.
type intent struct {
	generation int64
	version    string
}

func intentOf(owner client.Object) intent {
	if generation := owner.GetGeneration(); generation != 0 {
		return intent{generation: generation}
	}
	return intent{version: owner.GetResourceVersion()}
}
