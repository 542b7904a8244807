package write

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/status"
)

// An OwnerCheck keeps a pass from writing for an owner that has changed or gone. The children's
// watches can be ahead of the owner's: a child that is missing may have been collected with an
// owner that the cache still shows.
//
// Its times are by the real clock, since they are about how far a watch lags.
type OwnerCheck struct {
	Owner  *ownership.Owner
	Owners *cache.Kind
	Wake   wake.Tracker
	// LastRead is when the owner was last read live, and found unchanged. It outlives the pass.
	LastRead *atomic.Pointer[time.Time]

	abandoned  atomic.Bool
	ownVersion atomic.Pointer[string] // of the owner, as this pass last wrote it

	mu      sync.Mutex
	readAt  time.Time
	readErr error
}

// A Proof is how current the owner must be known to be before a write. The zero value asks for
// one live read in the pass.
type Proof struct {
	needless     bool
	readAfter    time.Time
	currentAfter *time.Time
}

// NoProof is for a write that is locked to the owner's own version, or is not the engine's.
func NoProof() Proof { return Proof{needless: true} }

// ReadFromNow asks for a live read that has not begun yet. It is for adding an owner reference,
// which may be missing because an orphan deletion began a moment ago.
func ReadFromNow() Proof { return Proof{readAfter: time.Now()} }

// CurrentAfter spares the read if the owner is known to have been current after t, which is when
// the event happened that the write answers to, and within the last [pace.TimeSlice]. An ordered
// rollout has a pass for each write, and would otherwise double its requests.
func CurrentAfter(t time.Time) Proof { return Proof{currentAfter: &t} }

// OwnerChanged is the Health of a pass that was abandoned.
func OwnerChanged() health.Health {
	return health.Waiting(status.ReasonProgressing, "the owner has changed since this pass began")
}

// Abandon ends the pass without a status or a retry, and returns the error that says so. The
// watch is about to show the owner's change.
func (c *OwnerCheck) Abandon() error {
	c.abandoned.Store(true)
	return OwnerChanged().Err()
}

// Abandoned reports whether Abandon has been called.
func (c *OwnerCheck) Abandoned() bool { return c.abandoned.Load() }

// Latest returns the owner as the cache has it now, or nil if it asks for something else by now.
func (c *OwnerCheck) Latest() client.Object {
	if latest := c.Owners.Peek(c.Owner.ID.Key); SameIntent(latest, c.Owner.Object) {
		return latest
	}
	return nil
}

// SameIntent reports whether latest, which may be nil, asks for what seen did.
func SameIntent(latest, seen client.Object) bool {
	if latest == nil || cache.DecodeErr(latest) != nil {
		return false
	}
	beganOrphaning := IsOrphaning(latest) && !IsOrphaning(seen)
	return latest.GetUID() == seen.GetUID() && latest.GetGeneration() == seen.GetGeneration() && !beganOrphaning &&
		object.IsDeleting(latest) == object.IsDeleting(seen) && ownership.IsPaused(latest) == ownership.IsPaused(seen)
}

// IsOrphaning reports whether the garbage collector is releasing an owner's children.
func IsOrphaning(owner client.Object) bool {
	return slices.Contains(owner.GetFinalizers(), metav1.FinalizerOrphanDependents)
}

func (c *OwnerCheck) confirm(ctx context.Context, proof Proof) error {
	switch {
	case proof.needless:
		return nil
	case proof.currentAfter != nil && c.knownCurrentAfter(*proof.currentAfter):
		return c.compare(c.Owners.Peek(c.Owner.ID.Key))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.readAt.After(proof.readAfter) {
		c.readAt = time.Now()
		c.readErr = c.read(ctx, c.readAt)
	}
	return c.readErr
}

func (c *OwnerCheck) knownCurrentAfter(t time.Time) bool {
	asOf := c.Owners.CurrentAsOf(c.Owner.GetNamespace())
	if read := c.LastRead.Load(); read != nil && read.After(asOf) {
		asOf = *read
	}
	return asOf.After(t) && time.Since(asOf) < pace.TimeSlice && !object.IsDeleting(c.Owner.Object)
}

func (c *OwnerCheck) read(ctx context.Context, began time.Time) error {
	live, err := c.Owners.Refresh(ctx, c.Owner.ID.Key)
	if err != nil && !errors.Is(err, cache.ErrUndecodable) {
		return fault.Within(c.Owner.ID.String(), err)
	}
	if err := c.compare(live); err != nil {
		c.LastRead.Store(nil)
		return err
	}
	c.LastRead.Store(&began)
	return nil
}

func (c *OwnerCheck) compare(latest client.Object) error {
	if SameIntent(latest, c.Owner.Object) {
		// In a kind that has no generation, any change but our own may be one of intent.
		version, written := latest.GetResourceVersion(), c.ownVersion.Load()
		ownChange := written != nil && *written == version
		if latest.GetGeneration() != 0 || version == c.Owner.GetResourceVersion() || ownChange {
			return nil
		}
	}
	c.Wake.RetryIn(0)
	return c.Abandon()
}

// noteWrite takes in a write to the owner. Once the watch shows it, the cache is known to have
// been current when the write was sent.
func (c *OwnerCheck) noteWrite(sent time.Time, before, after client.Object) {
	version := after.GetResourceVersion()
	c.ownVersion.Store(&version)
	if version != before.GetResourceVersion() {
		c.Owners.Probe(after.GetNamespace(), sent, version)
	}
}
