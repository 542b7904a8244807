package operator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A fence is the lock of a leader election, and knows from the lock's requests whether the
// lease is certain to be ours. Client-go's elector cannot say: it starts to count its deadline
// only when it next tries to renew, which in a frozen process is after the thaw.
type fence struct {
	resourcelock.Interface
	// validFor is how long a renewal lets us write. It is less than the other replicas wait.
	validFor time.Duration
	now      func() time.Time
	lost     chan struct{}

	mu      sync.RWMutex
	state   leaseState
	renewed time.Time // when the last renewal that succeeded was sent
}

type leaseState int

const (
	standingBy leaseState = iota
	leading
	released
	lost
)

func newFence(lock resourcelock.Interface, validFor time.Duration, now func() time.Time) *fence {
	return &fence{Interface: lock, validFor: validFor, now: now, lost: make(chan struct{})}
}

// check returns why nothing may be written now, or nil.
func (f *fence) check() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	switch {
	case f.state == released, f.state == lost:
		return fmt.Errorf("not sent: this replica no longer holds the lease %s", f.Describe())
	case f.state == leading && f.overdue():
		return fmt.Errorf("not sent: the lease %s has not been renewed for %s, so another replica may be the leader", f.Describe(), f.validFor)
	}
	return nil
}

// overdue also asks the wall clock, since the monotonic one stops while a machine is suspended.
// The mutex is held.
func (f *fence) overdue() bool {
	now := f.now()
	return max(now.Sub(f.renewed), now.Round(0).Sub(f.renewed)) >= f.validFor
}

// Get implements resourcelock.Interface. A leader that finds the lease in other hands, or free,
// has lost it for good: another replica may have led meanwhile, and our caches may not show its writes.
func (f *fence) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := f.Interface.Get(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	taken := err == nil && record.HolderIdentity != f.Identity()
	vanished := apierrors.IsNotFound(err) && f.overdue()
	notOurs := taken || vanished
	if f.state == leading && notOurs {
		f.state = lost
		close(f.lost)
	}
	return record, raw, err
}

// Create implements resourcelock.Interface.
func (f *fence) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.write(ctx, record, f.Interface.Create)
}

// Update implements resourcelock.Interface.
func (f *fence) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.write(ctx, record, f.Interface.Update)
}

func (f *fence) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	releasing := record.HolderIdentity != f.Identity()
	f.mu.Lock()
	if releasing && f.state != lost {
		f.state = released
	}
	state := f.state
	f.mu.Unlock()
	switch {
	case state == lost && releasing:
		return nil // the elector has not noticed, and would free its successor's lease
	case state == lost:
		return f.check()
	}
	sent := f.now()
	if err := send(ctx, record); err != nil || releasing {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state != lost {
		f.state, f.renewed = leading, sent
	}
	return nil
}

// RecordEvent implements resourcelock.Interface. It drops an event that could not be sent.
func (f *fence) RecordEvent(text string) {
	if f.check() == nil {
		f.Interface.RecordEvent(text)
	}
}

// awaitLoss stops the manager as soon as the lease is known to be lost.
func (f *fence) awaitLoss(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-f.lost:
		return fmt.Errorf("leader election lost: this replica no longer holds the lease %s", f.Describe())
	}
}

// guard returns a copy of config whose clients obey the fence.
func (f *fence) guard(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fencedTransport{next, f} })
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext // as client-go's
	}
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return fencedConn{conn, f}, nil
	}
	return config
}

// A fencedTransport refuses each write, and each of client-go's retries of one.
type fencedTransport struct {
	next  http.RoundTripper
	fence *fence
}

// WrappedRoundTripper lets client-go reach the transport below, to close its connections.
func (t fencedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t fencedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet && req.Header.Get("Upgrade") == "" { // a command in a pod begins as an upgrade
		return t.next.RoundTrip(req)
	}
	err := t.fence.check()
	if err == nil {
		return t.next.RoundTrip(req)
	}
	if req.Body != nil {
		err = errors.Join(err, req.Body.Close())
	}
	return nil, err
}

// A fencedConn stops the writes that had passed the transport when the process froze, and were
// waiting for a connection or for their turn on one. It cannot tell them from reads, which fail too.
type fencedConn struct {
	net.Conn
	fence *fence
}

func (c fencedConn) Write(data []byte) (int, error) {
	if err := c.fence.check(); err != nil {
		return 0, errors.Join(err, c.Close())
	}
	return c.Conn.Write(data)
}
