package cache

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

const (
	// patience is for how long a kind may fail, or send nothing, before its owners are told. An
	// API server that is busy for a moment must not make every owner write its status twice.
	patience = 5 * time.Second
	// A request that stays silent is given up after a time, which doubles for a server that is only slow.
	firstTimeout = 15 * time.Second
	lastTimeout  = 2 * time.Minute

	outageTick = 250 * time.Millisecond
)

var errNoAnswer = errors.New("the API server does not answer")

// An outage follows a feed from when it asks for a list or a watch until it has one. If that
// takes too long it makes the failure the feed's state. It is safe for concurrent use.
type outage struct {
	kind *Kind
	feed *feed
	log  logr.Logger

	mu      sync.Mutex
	timer   *time.Timer // nil while there is no outage
	heard   time.Time   // when it began, or a part of the list last came
	cause   error       // the latest failure
	asked   time.Time   // when the pending request was sent, if there is one
	abort   context.CancelCauseFunc
	timeout time.Duration
}

// begin notes a request, which abort gives up. The outage may have begun already.
func (o *outage) begin(abort context.CancelCauseFunc) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.asked, o.abort = time.Now(), abort
	if o.timer == nil {
		o.heard, o.cause, o.timeout = o.asked, nil, firstTimeout
		o.timer = time.AfterFunc(outageTick, o.tick)
		o.feed.workingSince.Store(nil)
	}
}

// progress notes a part of a list: a large one is slow, and has not failed.
func (o *outage) progress() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.heard, o.cause = time.Now(), nil
}

// explain notes why the outage lasts.
func (o *outage) explain(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cause == nil || !errors.Is(err, errNoAnswer) { // the server's own words say more
		o.cause = err
	}
}

// fail logs the failure of the pending request.
func (o *outage) fail(err error) {
	o.log.Error(err, "Watch failed", "kind", o.kind.GVK.Kind)
	o.explain(err)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.asked = time.Time{}
}

// end leaves the feed's state to the caller.
func (o *outage) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
}

func (o *outage) tick() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer == nil {
		return
	}
	o.timer.Reset(outageTick)
	silence := time.Since(o.heard)
	if silence < patience {
		return
	}
	if o.cause == nil {
		o.cause = errNoAnswer
		o.log.Error(o.cause, "Watch failed", "kind", o.kind.GVK.Kind)
	}
	// What was listed stays of use while the API server as a whole is away.
	if o.kind.monitor.answersFor(patience) {
		o.feed.setErr(o.kind.cannotWatch(o.cause))
	}
	if !o.asked.IsZero() && min(silence, time.Since(o.asked)) > o.timeout {
		o.abort(errNoAnswer)
		o.asked, o.timeout = time.Time{}, min(2*o.timeout, lastTimeout)
	}
}

func (k *Kind) cannotWatch(cause error) error {
	return fmt.Errorf("cannot watch %s: %w", k.GVK.Kind, cause)
}
