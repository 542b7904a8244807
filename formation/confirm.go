package formation

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
)

// sameIntent reports whether latest, which may be nil, asks for what seen did.
func sameIntent(latest, seen client.Object) bool {
	return latest != nil && cache.DecodeErr(latest) == nil &&
		latest.GetUID() == seen.GetUID() && latest.GetGeneration() == seen.GetGeneration() &&
		(latest.GetDeletionTimestamp() == nil) == (seen.GetDeletionTimestamp() == nil) &&
		isPaused(latest) == isPaused(seen) && (orphaning(seen) || !orphaning(latest))
}

// confirmOwner reads the owner live, before a pass writes its first child. The
// children's watches can be ahead of the owner's: a child that is missing may have
// been collected with an owner that the cache still shows.
func (p *pass) confirmOwner(ctx context.Context) error {
	began := time.Now()
	live, err := p.owners.Refresh(ctx, p.self.key)
	if err != nil && !errors.Is(err, cache.ErrUndecodable) {
		return verdict{p.explainOwner(err)}
	}
	if err := p.stillWants(live); err != nil {
		p.memory.confirmed.Store(nil)
		return err
	}
	p.memory.confirmed.Store(&began)
	return nil
}

// confirmSince spares the read if the owner is known to be current as of a time after what
// the write answers to, and no longer ago than one pass goes on writing. That is as good as
// what a pass's own later writes have. An ordered rollout, which has a pass for each write,
// would otherwise double its requests.
func (p *pass) confirmSince(cause time.Time) error {
	asOf := p.owners.CurrentAsOf()
	if own := p.memory.confirmed.Load(); own != nil && own.After(asOf) {
		asOf = *own
	}
	if asOf.After(cause) && time.Since(asOf) < timeSlice && p.owner.GetDeletionTimestamp() == nil {
		return p.stillWants(p.owners.Peek(p.self.key))
	}
	return p.confirmOnce()
}

func (p *pass) stillWants(latest client.Object) error {
	// In a kind that has no generation, any change but our own may be one of intent.
	if !sameIntent(latest, p.owner) || latest.GetGeneration() == 0 && version(latest) != version(p.owner) && !p.wroteOwner(latest) {
		p.wake(p.self.key)
		return p.giveWay()
	}
	return nil
}

// wroteOwner reports whether that version of the owner is the result of this pass's own write.
func (p *pass) wroteOwner(live client.Object) bool {
	written := p.ownVersion.Load()
	return written != nil && *written == version(live)
}

// probeOwners lets a write to the owner, which was locked to before, show how current their cache is.
func (p *pass) probeOwners(sent time.Time, before, after client.Object) {
	if version(after) != version(before) {
		p.owners.Probe(sent, version(after))
	}
}

// giveWay ends the pass quietly. The watch is about to show the owner's change.
func (p *pass) giveWay() error {
	p.outdated.Store(true)
	return verdict{ownerChanged()}
}
