package formation

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

func isPaused(owner client.Object) bool {
	return strings.EqualFold(owner.GetAnnotations()[PausedKey], "true")
}

func orphaning(owner client.Object) bool {
	return controllerutil.ContainsFinalizer(owner, metav1.FinalizerOrphanDependents)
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
