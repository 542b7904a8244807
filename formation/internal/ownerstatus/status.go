// Package ownerstatus tells the outcome of a pass: in the owner's status, and in events.
package ownerstatus

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/telemetry"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/status"
)

// Memory is what is kept about an owner's status between passes.
type Memory struct {
	// Sent is the owner as it was last sent, and is kept only if the API server stored something
	// else: an outdated CRD drops fields, and they would be sent for ever.
	Sent client.Object
	// State is what the owner is counted as in the metrics.
	State telemetry.OwnerState

	outdated          outdatedCRD
	lastWrittenStatus generationState
	statusChurn       pace.Streak
	progress          pace.Cooldown // between writes in which the state stays the same

	lastHealth health.Health
	lastEvents []member.Event
}

type generationState struct {
	generation int64
	state      status.ResourceState
}

// A Reporter serves one pass.
type Reporter struct {
	Env    *member.Env
	Memory *Memory
	// Hook, if set, is the author's Status. After an error it may still be changing the owner.
	Hook func(owner client.Object) error
	// CRDFields is as [Schema.Fields].
	CRDFields func(context.Context) func(field string) bool
	// StallAfter, if set, is how long a wait may go on with no progress.
	StallAfter time.Duration
	// Paused is set if the pass wrote nothing but status.
	Paused bool
	// Deleting is as in [member.Gate].
	Deleting bool
	HasSets  bool
	// Backlog, if set, reports whether other owners are waiting for a pass.
	Backlog func() bool
}

// Write writes the owner's status if it has changed. It changes the summary's Health if the Hook fails.
func (r Reporter) Write(ctx context.Context, s *member.Summary) error {
	env, m := r.Env, r.Memory
	if _, keepsStatus := env.Owner.Object.(status.FormationStatusInterface); r.Hook == nil && !keepsStatus {
		return nil
	}
	latest := env.OwnerCheck.Latest()
	if latest == nil || r.putsOffProgress(s) { // without latest it would describe the past, and the next pass is on its way
		return nil
	}
	resumed := m.outdated.resume(statusOf(latest))
	if len(m.outdated.dropped) > 0 && m.outdated.mended(r.CRDFields(ctx)) {
		m.Sent, resumed = nil, false
	}
	base := latest
	if m.Sent != nil && m.Sent.GetResourceVersion() == latest.GetResourceVersion() {
		base = m.Sent
	}
	next := r.next(base, s)
	if len(m.outdated.dropped) > 0 {
		env.Wake.RetryIn(m.outdated.polls.Next()) // no watch shows a new CRD
	}
	switch {
	case env.OwnerCheck.Abandoned(): // during the Hook
		return nil
	case resumed: // the members have yet to learn that their records are dropped, which may change what they say
		next.SetResourceVersion("")
		m.Sent = next
		env.Wake.RetryIn(0)
		return nil
	case write.Equal(m.outdated.asStored(base), m.outdated.asStored(next)):
		m.statusChurn = pace.Streak{}
		return nil
	case !r.mayWrite(base, s):
		return nil
	}
	stored, err := r.patch(ctx, latest, next)
	if err != nil {
		r.showRefusal(ctx, latest, s, err)
		return r.refused(ctx, err)
	}
	m.lastWrittenStatus, m.Sent = generationState{env.Owner.GetGeneration(), s.State}, nil
	next.SetResourceVersion(stored.GetResourceVersion())
	next.SetManagedFields(stored.GetManagedFields())
	next.GetObjectKind().SetGroupVersionKind(stored.GetObjectKind().GroupVersionKind())
	if write.Equal(stored, next) {
		m.outdated.dropped = nil
		return nil
	}
	env.Log.V(1).Info("The API server stored another status than was sent: is the owner's CRD up to date?")
	m.Sent = next
	if m.outdated.noteReply(next, stored) {
		env.Wake.RetryIn(0) // a write that changed nothing starts no pass
	}
	return nil
}

func (r Reporter) patch(ctx context.Context, latest, next client.Object) (client.Object, error) {
	// A merge patch replaces whole lists, and others may have conditions in ours. The patch's lock keeps theirs.
	patch, err := write.NewPatch(r.Env.Caches.Owners, latest, next, write.Merge)
	if err != nil {
		return nil, err
	}
	patch.Status = true
	return r.Env.Write.Patch(ctx, patch)
}

// showRefusal writes the conditions alone, if the API server will never take the status as a whole.
func (r Reporter) showRefusal(ctx context.Context, latest client.Object, s *member.Summary, refusal error) {
	reason := write.Cause(refusal)
	isForGood := reason == status.ReasonTooLarge || reason == status.ReasonInvalid
	if !isForGood || statusOf(latest) == nil {
		return
	}
	s.Health = health.Failed(reason, "the API server refuses the owner's status, so only its conditions are current: %s", r.Env.Explain.Text(refusal.Error()))
	next := cache.Copy(latest)
	r.fillConditions(statusOf(next), s.Health)
	if !write.Equal(latest, next) {
		_, _ = r.patch(ctx, latest, next) // the first refusal is reported, and retried
	}
}

// next returns a copy of the owner with the new status.
func (r Reporter) next(base client.Object, s *member.Summary) client.Object {
	next := cache.Copy(base)
	if r.Hook != nil {
		if err := r.Hook(next); err != nil {
			next = cache.Copy(base)
			if !s.IsFailed() {
				s.Health = r.Env.Explain.Hook("Status: ", err)
			}
		}
	}
	if holder, ok := next.(status.FormationStatusInterface); ok {
		r.fill(next, holder.GetStatus(), s)
	}
	return next
}

// busyPause is the least time between two reports of an owner's progress while other owners wait for their turn.
const busyPause = time.Second

// pause returns for how long a write is followed by no other in the same state, or 0.
func (r Reporter) pause(s *member.Summary) time.Duration {
	switch {
	case s.State == status.Waiting && r.Backlog != nil && r.Backlog():
		return busyPause
	case r.HasSets && !s.IsReady():
		return pace.TimeSlice
	}
	return 0
}

// putsOffProgress reports whether only progress can be new, such as a Set's counts, and it is too soon for that.
func (r Reporter) putsOffProgress(s *member.Summary) bool {
	if r.Memory.lastWrittenStatus != (generationState{r.Env.Owner.GetGeneration(), s.State}) {
		return false
	}
	left := r.Memory.progress.Left(r.Env.Clock.Now())
	if left > 0 {
		r.Env.Wake.AfterCooldown(left)
	}
	return left > 0
}

func (r Reporter) mayWrite(before client.Object, s *member.Summary) bool {
	env, m := r.Env, r.Memory
	if r.putsOffProgress(s) { // a Hook that failed has changed the summary
		return false
	}
	m.progress.Start(env.Clock.Now().Add(r.pause(s)))
	if r.HasSets && !s.IsReady() {
		return true
	}
	holder, ok := before.(status.FormationStatusInterface)
	newGeneration := ok && holder.GetStatus().ObservedGeneration != env.Owner.GetGeneration()
	if newGeneration || s.State != m.lastHealth.State {
		m.statusChurn = pace.Streak{}
	}
	if !env.Wake.Reached(m.statusChurn.StatusDue()) {
		return false
	}
	m.statusChurn.Count(env.Wake.Now())
	return true
}

func (r Reporter) refused(ctx context.Context, err error) error {
	owner := r.Env.Owner.ID
	switch {
	case apierrors.IsConflict(err):
		return nil // the change that we missed wakes the owner
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("%s: writing status: %s", owner, r.Env.Explain.Text(err.Error()))
	}
	if live, readErr := r.Env.Caches.Owners.Refresh(ctx, owner.Key); readErr == nil && live == nil {
		return nil
	}
	return fmt.Errorf("%s: writing status: its CRD has no status subresource", owner)
}

// WriteUndecodable sets the conditions of an owner that does not fit its Go type, and leaves the
// rest of its status as it is. It reports whether the owner now shows them.
func (r Reporter) WriteUndecodable(ctx context.Context, owner *cache.Undecodable, s *member.Summary) (shown bool, err error) {
	if owner.Specless == nil {
		return false, nil // a status that cannot be read cannot be merged with
	}
	next := cache.Copy(owner.Specless)
	holder, ok := next.(status.FormationStatusInterface)
	if !ok {
		return false, nil
	}
	r.fillConditions(holder.GetStatus(), s.Health)
	if write.Equal(owner.Specless, next) {
		return true, nil
	}
	patch, err := write.NewPatch(r.Env.Caches.Owners, owner.Specless, next, write.Merge)
	if err == nil {
		patch.Status, patch.Undecodable = true, true
		_, err = r.Env.Write.Patch(ctx, patch)
	}
	return err == nil, err
}
