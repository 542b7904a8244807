package formation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

func isPaused(owner client.Object) bool {
	return strings.EqualFold(owner.GetAnnotations()[PausedKey], "true")
}

func orphaning(owner client.Object) bool {
	return controllerutil.ContainsFinalizer(owner, metav1.FinalizerOrphanDependents)
}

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
	// In a kind that has no generation, any change but our own may be one of intent.
	if !sameIntent(live, p.owner) || live.GetGeneration() == 0 && version(live) != version(p.owner) && !p.wroteOwner(live) {
		p.memory.confirmed.Store(nil)
		p.wake(p.self.key)
		return p.giveWay()
	}
	p.memory.confirmed.Store(&confirmation{began, live.GetGeneration()})
	return nil
}

// A confirmation is the owner's generation as a live read showed it, by the real clock.
type confirmation struct {
	at         time.Time
	generation int64
}

// confirmedLately reports whether an earlier pass has read this generation no longer ago
// than one pass goes on writing. That is as good as what its own later writes had.
func (p *pass) confirmedLately() bool {
	last := p.memory.confirmed.Load()
	return last != nil && time.Since(last.at) < timeSlice && last.generation > 0 &&
		last.generation == p.owner.GetGeneration() && p.owner.GetDeletionTimestamp() == nil
}

// wroteOwner reports whether that version of the owner is the result of this pass's own write.
func (p *pass) wroteOwner(live client.Object) bool {
	written := p.ownVersion.Load()
	return written != nil && *written == version(live)
}

// giveWay ends the pass quietly. The watch is about to show the owner's change.
func (p *pass) giveWay() error {
	p.outdated.Store(true)
	return verdict{ownerChanged()}
}

func (p *pass) explainOwner(err error) Health {
	health := p.explain(err)
	if !errors.As(err, &verdict{}) {
		health.Message = p.self.String() + ": " + health.Message
	}
	return health
}

// editOwner writes a change to the owner's metadata, if there is one.
func (p *pass) editOwner(ctx context.Context, edit func(client.Object) bool) error {
	latest := p.owners.Peek(p.self.key)
	if !sameIntent(latest, p.owner) {
		return p.giveWay()
	}
	edited := cache.Copy(latest)
	if p.readOnly || !edit(edited) {
		return nil
	}
	patch, err := lockedPatch(latest, edited)
	if err != nil {
		return err
	}
	_, err = p.send(ctx, p.owners, p.self, patch)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return p.giveWay()
	}
	return err
}

// setFinalizers gives the owner the finalizers that it needs and no others, before
// any child that depends on them exists. Built says whether p.wanted is complete.
func (p *pass) setFinalizers(ctx context.Context, built bool) error {
	finalize, teardown := finalizeFinalizer(p.name), teardownFinalizer(p.name)
	hasTeardown := controllerutil.ContainsFinalizer(p.owner, teardown)
	needsTeardown := p.finalize != nil || p.orderedTeardown ||
		built && !p.remove && p.wantsUncollectable() ||
		hasTeardown && (!built || p.hasUncollectable())
	if p.owner.GetDeletionTimestamp() != nil { // under BuildWhileDeleting; it is too late to add one
		needsTeardown = needsTeardown && hasTeardown
	}
	if needsTeardown == hasTeardown && (p.finalize != nil) == controllerutil.ContainsFinalizer(p.owner, finalize) {
		return nil
	}
	return p.editOwner(ctx, func(owner client.Object) bool {
		first := setFinalizer(owner, finalize, p.finalize != nil)
		return setFinalizer(owner, teardown, needsTeardown) || first
	})
}

func setFinalizer(owner client.Object, name string, present bool) (changed bool) {
	if present {
		return controllerutil.AddFinalizer(owner, name)
	}
	return controllerutil.RemoveFinalizer(owner, name)
}

func (p *pass) wantsUncollectable() bool {
	for _, c := range p.wanted {
		if c.reconcile == nil && p.wantedMark(c, nil).Lifetime == byFinalizer {
			return true
		}
	}
	return false
}

// hasUncollectable reports whether a child may exist that only we would remove.
func (p *pass) hasUncollectable() bool {
	for _, m := range p.memory.children {
		if len(m.doubts) > 0 {
			return true
		}
	}
	children, blind := p.inventory(nil)
	return len(blind) > 0 || slices.ContainsFunc(children, func(o owned) bool { return o.mark.Lifetime == byFinalizer })
}

func (p *pass) holdsOwner() bool {
	return controllerutil.ContainsFinalizer(p.owner, finalizeFinalizer(p.name)) ||
		controllerutil.ContainsFinalizer(p.owner, teardownFinalizer(p.name))
}

// letGo is the pass for an owner that is being deleted: Finalize, then teardown.
func (p *pass) letGo(ctx context.Context) Report {
	p.origin = fromFinalize
	orphaned := p.orphaned()
	if controllerutil.ContainsFinalizer(p.owner, finalizeFinalizer(p.name)) {
		if report := p.runFinalize(ctx, orphaned); !report.Ready() {
			return report
		}
	}
	var members map[schema.GroupKind][]client.Object
	if !orphaned {
		members = p.allMembers(ctx)
	}
	report := summarize(p.prune(ctx, "", members, nil, func(o owned) bool { return !orphaned || o.mark.Origin == fromFinalize }))
	if !report.Ready() {
		return report
	}
	if p.readOnly {
		return Report{Health: paused(ActionDelete)}
	}
	err := p.editOwner(ctx, func(owner client.Object) bool { return setFinalizer(owner, teardownFinalizer(p.name), false) })
	if err != nil {
		return Report{Health: p.explainOwner(err)}
	}
	p.outdated.Store(true) // there is nobody left to report to
	return report
}

func (p *pass) runFinalize(ctx context.Context, orphaned bool) Report {
	// Finalize may take long, and the signs of an orphan deletion do not survive a restart.
	err := p.editOwner(ctx, func(owner client.Object) bool {
		annotations := owner.GetAnnotations()
		if !orphaned || annotations[orphanKey] == "true" {
			return false
		}
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[orphanKey] = "true"
		owner.SetAnnotations(annotations)
		return true
	})
	if err != nil {
		return Report{Health: p.explainOwner(err)}
	}
	if p.finalize != nil {
		groups, problem := p.ask(ctx, p.finalize, "Finalize: ")
		if problem != nil {
			health := p.explain(problem)
			health.Message += p.howToSkipFinalize()
			return Report{Health: health}
		}
		steps, _ := p.convergeGroups(ctx, groups)
		if report := p.summarize(steps); !report.Ready() {
			report.Message = "finalizing: " + report.Message
			if report.State == status.Failed {
				report.Message += p.howToSkipFinalize()
			}
			return report
		}
	}
	if p.readOnly {
		return Report{Health: paused(ActionDelete)}
	}
	err = p.editOwner(ctx, func(owner client.Object) bool { return setFinalizer(owner, finalizeFinalizer(p.name), false) })
	if err != nil {
		return Report{Health: p.explainOwner(err)}
	}
	return Report{Health: Health{State: status.Ready}}
}

// howToSkipFinalize leaves the choice to a person, even in a namespace that is being
// deleted and takes no new Job: a later group may destroy what an earlier one saves.
func (p *pass) howToSkipFinalize() string {
	return "; to go on without finalizing, remove the finalizer " + finalizeFinalizer(p.name)
}

// orphaned reports whether the owner was deleted without its children. The garbage
// collector drops its finalizer as soon as it has removed their owner references,
// so after a restart the only sign left is that none of them has its reference.
func (p *pass) orphaned() bool {
	if orphaning(p.owner) || p.memory.orphaned.Load() || p.owner.GetAnnotations()[orphanKey] == "true" {
		return true
	}
	children, _ := p.inventory(nil)
	children = slices.DeleteFunc(children, func(o owned) bool { return o.mark.Lifetime != byReference || frozen(o.live) })
	return len(children) > 0 && !slices.ContainsFunc(children, func(o owned) bool { return metav1.IsControlledBy(o.live, p.owner) })
}
