package child

import (
	"context"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/status"
)

// waits is what a child's change waits for besides the earlier groups. LookAhead fills it in.
type waits struct {
	// adoption, if set, is the child that cannot be adopted, which holds back this adoption too.
	adoption *child
	// refusal is why the child itself cannot be adopted.
	refusal health.Health
	// pods, if set, says which pods the child is to select, and podsComeLater that no earlier group or its own brings them.
	pods          string
	podsComeLater bool
	// heldForPods is set once a change has been held back for pods that come later.
	heldForPods bool
	// selectedBy are the children of earlier groups that wait for this one's pods.
	selectedBy []*selection
	// replaced are the children that go before this one is written, and removed how far they have come.
	replaced []member.Member
	removed  []member.Result
}

// LookAhead comes before the first group, and finds the changes that depend on children in any
// group. It writes to no child. Awaiting is set if the formation awaits something, and so may lack children.
func (all *Children) LookAhead(ctx context.Context, gate member.Gate, awaiting bool) {
	all.awaiting = awaiting
	if !all.Compare.takesTurns() {
		return
	}
	if !gate.Paused {
		all.tryAdoptions(ctx)
	}
	for _, c := range all.ordered {
		if !c.delegated() && c.unwatched == nil {
			c.kind.lookAhead(ctx, c)
			c.findReplaced()
		}
	}
}

// sequenced is a child as a member of its group. It closes the child's gate for what the child waits for.
type sequenced struct{ *child }

// Converge implements member.Member.
func (s sequenced) Converge(ctx context.Context, gate member.Gate) member.Result {
	c, w := s.child, &s.waits
	if w.adoption != nil {
		gate = gate.Close("%s to be fit for adoption", w.adoption.ID)
	}
	waitsForLaterGroup := w.podsComeLater && gate.Awaits == ""
	if w.pods != "" {
		gate = gate.Close("%s", w.pods)
	}
	gate, failure := c.removeReplaced(ctx, gate)
	r := c.Converge(ctx, gate)
	switch gated := r.Health.Reason == status.ReasonGated; {
	case gated && w.refusal.IsSet():
		r.Health = w.refusal
	case gated && failure.IsSet():
		r.Health = failure
	case gated && waitsForLaterGroup:
		// It still serves as it did, and must not close the gate before the workload. The reason keeps the owner from being ready.
		r.Health, w.heldForPods = r.Health.In(status.Ready), true
	case r.Health.IsReady():
		r.Health = c.awaitSelection(ctx, r.Health)
	}
	return r
}

// Describe implements member.Member.
func (s sequenced) Describe(r member.Result) member.Description {
	d := s.child.Describe(r)
	for _, removal := range s.waits.removed {
		if removal.Done {
			d.Members = append(d.Members, removal.Member.Describe(removal))
		}
	}
	return d
}
