package formation

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

// sentStatus is the owner as we last sent it, kept only if the API server stored
// something else: an outdated CRD drops fields, and they would be sent for ever.
type sentStatus struct {
	version string // that the write produced
	owner   client.Object
}

func storedRecords(owner client.Object) map[identity]record {
	holder, ok := owner.(status.FormationStatusInterface)
	if !ok {
		return nil
	}
	records := map[identity]record{}
	for _, r := range holder.GetStatus().Resources {
		if r != nil {
			records[identityOf(r)] = record{r.Hash, r.UID, r.Finished, r.Kept}
		}
	}
	return records
}

// wasReady reports whether the owner's status has the child as ready.
func (p *pass) wasReady(id identity) bool {
	holder, ok := p.owner.(status.FormationStatusInterface)
	return ok && slices.ContainsFunc(holder.GetStatus().Resources, func(r *status.ResourceStatus) bool {
		return r != nil && identityOf(r) == id && r.State == status.Ready
	})
}

func identityOf(r *status.ResourceStatus) identity {
	return identity{schema.GroupKind{Group: r.Group, Kind: r.Kind}, client.ObjectKey{Namespace: r.Namespace, Name: r.Name}}
}

// writeStatus writes the owner's status if it has changed. The report that it
// returns differs from the given one if the Status hook failed.
func (p *pass) writeStatus(ctx context.Context, report Report) (Report, error) {
	if p.status == nil && !p.keepsStatus() || p.putOffProgress(report) {
		return report, nil
	}
	latest := p.owners.Peek(p.self.key)
	if !sameIntent(latest, p.owner) {
		return report, nil // it would describe the past, and the next pass is on its way
	}
	base := latest
	if sent := p.memory.sent; sent.version == latest.GetResourceVersion() {
		base = sent.owner
	}
	next := cache.Copy(base)
	if p.status != nil {
		if err := guard(func() error { return p.status(ctx, next, View{p}, report) }); err != nil {
			next = cache.Copy(base)
			if report.State != status.Failed {
				report.Health = p.blame(reasonHookFailed, "Status: ", err)
			}
		}
	}
	if holder, ok := next.(status.FormationStatusInterface); ok {
		p.fillStatus(holder.GetStatus(), report)
	}
	if alike(base, next) {
		p.memory.chatter = 0
		return report, nil
	}
	if !p.mayWriteStatus(base, report) {
		return report, nil
	}

	// A merge patch replaces whole lists, and others may have conditions in ours: hence the lock.
	patch, err := lockedPatch(latest, next)
	if err != nil {
		return report, err
	}
	sent := time.Now()
	stored, err := p.sendStatus(ctx, p.owners, p.self, patch)
	if err != nil {
		return report, p.statusRefused(ctx, err)
	}
	p.probeOwners(sent, latest, stored)
	p.memory.told = told{p.owner.GetGeneration(), report.State}

	p.memory.sent = sentStatus{}
	next.SetResourceVersion(stored.GetResourceVersion())
	next.SetManagedFields(stored.GetManagedFields())
	next.GetObjectKind().SetGroupVersionKind(stored.GetObjectKind().GroupVersionKind())
	if !alike(stored, next) {
		p.logger.V(1).Info("The API server stored another status than was sent: is the owner's CRD up to date?")
		p.memory.sent = sentStatus{stored.GetResourceVersion(), next}
	}
	return report, nil
}

func (p *pass) sendStatus(ctx context.Context, k *cache.Kind, id identity, patch client.Patch) (client.Object, error) {
	stored := k.New()
	stored.SetNamespace(id.key.Namespace)
	stored.SetName(id.key.Name)
	if err := p.client.Status().Patch(ctx, stored, patch); err != nil {
		return nil, err
	}
	p.takeReply(k, id, stored)
	return stored, nil
}

// told is the gist of the status that was last written.
type told struct {
	generation int64
	state      status.ResourceState
}

// freeChatter is how many passes in a row may write a status whose verdict is the same.
const freeChatter = 8

// mayWriteStatus breaks a loop: each write starts a pass, which writes again if the
// status differs every time, as with a message that has a port or a request ID in it.
func (p *pass) mayWriteStatus(before client.Object, report Report) bool {
	m := p.memory
	if p.underWay(report) {
		if p.putOffProgress(report) { // a Status hook that failed has changed the report
			return false
		}
		m.progress.written = time.Now()
		return true
	}
	holder, ok := before.(status.FormationStatusInterface)
	if report.State != m.last.State || ok && holder.GetStatus().ObservedGeneration != p.owner.GetGeneration() {
		m.chatter = 0
	}
	if m.chatter >= freeChatter && !(View{p}).Reached(m.lastStatus.Add(min(backOff(m.chatter-freeChatter), slowestPoll))) {
		return false
	}
	m.chatter, m.lastStatus = m.chatter+1, p.now
	return true
}

func (p *pass) statusRefused(ctx context.Context, err error) error {
	if apierrors.IsConflict(err) {
		return nil // the change that we missed wakes the owner
	}
	if apierrors.IsNotFound(err) {
		if live, readErr := p.owners.Refresh(ctx, p.self.key); readErr == nil && live == nil {
			return nil
		}
		return fmt.Errorf("%s: writing status: its CRD has no status subresource", p.self)
	}
	return fmt.Errorf("%s: writing status: %s", p.self, p.words(err, maxMessage))
}

func (p *pass) fillStatus(s *status.FormationStatus, report Report) {
	now := metav1.NewTime(p.now).Rfc3339Copy()
	s.ObservedGeneration = p.owner.GetGeneration()
	set := func(condition string, holds bool, reason, message string) {
		value := metav1.ConditionFalse
		if holds {
			value = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&s.Conditions, metav1.Condition{
			Type: condition, Status: value, Reason: reason, Message: message,
			ObservedGeneration: s.ObservedGeneration, LastTransitionTime: now,
		})
	}
	only := func(condition string, holds bool, otherwise string) {
		if holds {
			set(condition, true, report.Reason, report.Message)
		} else {
			set(condition, false, otherwise, "")
		}
	}
	idle := report.Reason
	if p.readOnly {
		idle = reasonPaused
	}
	set(status.ConditionReady, report.Ready(), report.Reason, report.Message)
	only(status.ConditionReconciling, report.State == status.Waiting && !p.readOnly, idle)
	only(status.ConditionStalled, report.State == status.Failed, report.Reason)

	// A pass that did not reach the children must not lose what is recorded of them.
	if report.reachedChildren() {
		s.Resources = resourceStatuses(s.Resources, report.Steps, now)
	}
}

func resourceStatuses(before []*status.ResourceStatus, steps []Step, now metav1.Time) []*status.ResourceStatus {
	previous := make(map[identity]*status.ResourceStatus, len(before))
	for _, r := range before {
		if r != nil {
			previous[identityOf(r)] = r
		}
	}
	var after []*status.ResourceStatus
	for _, step := range steps {
		if step.Reason == reasonGone || step.passing && step.State == status.Ready {
			continue
		}
		r := &status.ResourceStatus{
			Name: step.Name, Namespace: step.Namespace, Type: step.Type, Group: step.Kind.Group, Kind: step.Kind.Kind,
			ConvergeGroup: step.Group, State: step.State, Reason: step.Reason, Message: step.Message,
			Hash: step.record.hash, UID: step.record.uid, Finished: step.record.finished, Kept: step.record.kept,
			Members: step.Set.counts(), LastUpdate: now,
		}
		if old := previous[step.identity()]; old != nil && old.State == r.State && old.Hash == r.Hash {
			r.LastUpdate = old.LastUpdate
		}
		after = append(after, r)
	}
	return after
}
