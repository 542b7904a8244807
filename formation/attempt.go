package formation

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxRounds bounds how often one pass goes back to one child.
const maxRounds = 4

// errFutile stands for a write that was not sent, since it is known to change nothing.
var errFutile = errors.New("the write would change nothing")

// attempt sends one write for a child, unless the same write has failed and is not
// yet due again: passes follow events, so only this keeps a retry from running hot.
// It returns again if the cache proved stale and has been corrected.
func (p *pass) attempt(ctx context.Context, id identity, m *childMemory, seen client.Object, action Action, hash string, write func() error) (again bool, problem error) {
	if m.retry.action != action || m.retry.hash != hash {
		m.retry = retry{action: action, hash: hash}
	}
	if !(View{p}).Reached(m.retry.due) {
		return false, verdict{m.retry.health}
	}
	err := write()
	switch {
	case err == nil:
		m.retry = retry{}
		return false, nil
	case errors.Is(err, errFutile) || p.outdated.Load():
		return false, err
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && action != ActionCreate:
		// If nothing has changed, the conflict is somebody's way of saying no.
		if live, readErr := p.cacheFor(id).Refresh(ctx, id.key); readErr != nil {
			err = readErr
		} else if version(live) != version(seen) {
			p.metrics.countFailure(id.kind, action, "Conflict")
			return true, nil
		}
	}

	health := p.explain(err)
	if health.Reason == reasonRetrying && !slices.Contains(m.doubts, id) {
		m.doubts = append(m.doubts, id)
	}
	m.retry.health, m.retry.due = health, p.clock.Now().Add(backOff(m.retry.failures))
	m.retry.failures++
	p.wakeAt(m.retry.due)
	if ctx.Err() == nil {
		p.metrics.countFailure(id.kind, action, health.Reason)
		p.logger.Info("Write failed", "action", action, "child", id.String(), "reason", health.Reason, "message", health.Message)
	}
	return false, verdict{health}
}

func version(obj client.Object) string {
	if obj == nil {
		return ""
	}
	return obj.GetResourceVersion()
}

func (p *pass) keepsChanging() Health {
	p.wakeIn(backOff(2))
	return waiting(reasonRetrying, "it keeps changing between our read and our write")
}

// resolveDoubts reads back the children whose last write got no clear answer. One
// that landed unseen could otherwise be missed by a prune or a teardown, and leak,
// or be left out of a Set's budget.
func (p *pass) resolveDoubts(ctx context.Context) error {
	for _, m := range p.memory.children {
		for ; len(m.doubts) > 0; m.doubts = m.doubts[1:] {
			id := m.doubts[0]
			if err := refreshMetadata(ctx, p.cacheFor(id), id.key); err != nil {
				return within(id.String(), err)
			}
		}
	}
	return nil
}
