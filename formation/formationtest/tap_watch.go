package formationtest

import (
	"context"
	"io"
	"slices"
	"sync"
)

type watchHold struct {
	resources []string
	released  chan struct{}
}

// HoldWatches makes a client's cache lag. Until release is called, open and new watches of
// the resources deliver nothing. Then they catch up, having lost no event. A resource is
// given by its plural name, such as "pods", and matches in every API group. With no
// resources, all watches are held. Other requests are not delayed.
//
// A watch that several holds match waits for all of them. Calling release again does nothing.
// An informer that starts during a hold may not sync, as its first list is usually a watch too.
func (t *Tap) HoldWatches(resources ...string) (release func()) {
	hold := watchHold{resources: slices.Clone(resources), released: make(chan struct{})}
	remove := t.holds.add(hold)
	return sync.OnceFunc(func() {
		remove()
		close(hold.released)
	})
}

// holdOn returns a hold on the resource, or nil.
func (t *Tap) holdOn(resource string) *watchHold {
	for _, hold := range t.holds.all() {
		if len(hold.resources) == 0 || slices.Contains(hold.resources, resource) {
			return hold
		}
	}
	return nil
}

// A watchBody is the stream of a watch, subject to the tap's faults.
type watchBody struct {
	tap      *Tap
	resource string
	stream   io.ReadCloser
	ended    <-chan struct{}
	end      context.CancelFunc
}

func newWatchBody(ctx context.Context, tap *Tap, resource string, stream io.ReadCloser) *watchBody {
	ctx, end := context.WithCancel(ctx)
	return &watchBody{tap: tap, resource: resource, stream: stream, ended: ctx.Done(), end: end}
}

// Read looks for a hold after it has read, because an idle watch is already
// blocked in the stream when a hold begins.
func (b *watchBody) Read(p []byte) (int, error) {
	n, err := b.stream.Read(p)
	for hold := b.tap.holdOn(b.resource); hold != nil; hold = b.tap.holdOn(b.resource) {
		select {
		case <-hold.released:
		case <-b.ended:
			return 0, io.EOF
		}
	}
	if b.tap.isCutOff() {
		return 0, io.ErrUnexpectedEOF // what a dropped connection gives
	}
	return n, err
}

func (b *watchBody) Close() error {
	b.end()
	return b.stream.Close()
}
