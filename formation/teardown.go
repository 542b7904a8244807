package formation

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/child"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/write"
)

// editOwner writes a change to the owner's metadata, unless the owner is paused.
func (p *pass) editOwner(ctx context.Context, change func(client.Object)) error {
	latest := p.env.OwnerCheck.Latest()
	if latest == nil {
		return p.env.OwnerCheck.Abandon()
	}
	edited := cache.Copy(latest)
	change(edited)
	patch, err := write.NewPatch(p.env.Caches.Owners, latest, edited, write.Merge)
	if err != nil || patch.Empty() || p.paused {
		return err
	}
	_, err = p.env.Write.Patch(ctx, patch)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return p.env.OwnerCheck.Abandon()
	}
	return err
}

// setFinalizers gives the owner the finalizers that it needs and no others, before any child
// that depends on them exists. Built is false if it is not known what the owner wants.
func (p *pass) setFinalizers(ctx context.Context, built bool) error {
	owner := p.env.Owner.Object
	finalize, teardown := ownership.Finalizers(p.env.Owner.Controller)
	hasTeardown := controllerutil.ContainsFinalizer(owner, teardown)
	var needsTeardown bool
	switch {
	case object.IsDeleting(owner) && !hasTeardown: // under BuildWhileDeleting, when it is too late to add one
	case p.def.needsTeardown(), built && !p.req.remove && p.children.NeedFinalizer():
		needsTeardown = true
	case hasTeardown:
		needsTeardown = !built || p.mayHaveUncollectableChild()
	}
	needsFinalize := p.def.finalize != nil
	if needsTeardown == hasTeardown && needsFinalize == controllerutil.ContainsFinalizer(owner, finalize) {
		return nil
	}
	return p.editOwner(ctx, func(owner client.Object) {
		setFinalizer(owner, finalize, needsFinalize)
		setFinalizer(owner, teardown, needsTeardown)
	})
}

func setFinalizer(owner client.Object, name string, present bool) {
	if present {
		controllerutil.AddFinalizer(owner, name)
	} else {
		controllerutil.RemoveFinalizer(owner, name)
	}
}

// mayHaveUncollectableChild reports whether a child may exist that only the engine would remove.
func (p *pass) mayHaveUncollectableChild() bool {
	children, unlisted := p.children.Inventory(child.All)
	return p.env.Unconfirmed.Any() || len(unlisted) > 0 ||
		slices.ContainsFunc(children, func(c child.Existing) bool { return c.Mark.Lifetime == ownership.ByFinalizer })
}

// finalizeAndTearDown is the pass for an owner that is being deleted, and has a finalizer of ours.
// Each phase ends with the removal of its finalizer.
func (p *pass) finalizeAndTearDown(ctx context.Context) member.Summary {
	p.env.Owner.Origin = ownership.FromFinalize
	orphaned := p.orphaned()
	finalize, teardown := ownership.Finalizers(p.env.Owner.Controller)
	var s member.Summary
	for _, phase := range [...]struct {
		finalizer string
		run       func(ctx context.Context, orphaned bool) member.Summary
	}{{finalize, p.finalize}, {teardown, p.tearDown}} {
		if !controllerutil.ContainsFinalizer(p.env.Owner.Object, phase.finalizer) {
			continue
		}
		s = phase.run(ctx, orphaned)
		if !s.IsReady() {
			return s
		}
		if hold := (member.Gate{Paused: p.paused}).Hold(member.Delete); hold.IsSet() {
			return member.Summary{Health: hold}
		}
		if err := p.editOwner(ctx, func(owner client.Object) { setFinalizer(owner, phase.finalizer, false) }); err != nil {
			return p.ownerFailed(err)
		}
	}
	_ = p.env.OwnerCheck.Abandon() // there is nobody left to report to
	return s
}

func (p *pass) finalize(ctx context.Context, orphaned bool) member.Summary {
	// Finalize may take long, and the signs of an orphan deletion do not survive a restart.
	err := p.editOwner(ctx, func(owner client.Object) {
		if orphaned {
			owner.SetAnnotations(labels.Merge(owner.GetAnnotations(), labels.Set{ownership.OrphanKey: "true"}))
		}
	})
	if err != nil {
		return p.ownerFailed(err)
	}
	if p.def.finalize == nil {
		return member.Summary{Health: health.Ready()}
	}
	// Skipping is left to a person, even in a namespace that is being deleted and takes
	// no new Job: a later group may destroy what an earlier one saves.
	finalizer, _ := ownership.Finalizers(p.env.Owner.Controller)
	howToSkip := "; to go on without finalizing, remove the finalizer " + finalizer
	groups, problem := p.build(ctx, p.def.finalize, "Finalize: ")
	if problem.IsSet() {
		problem.Message += howToSkip
		return member.Summary{Health: problem}
	}
	results, _ := p.convergeGroups(ctx, groups)
	s := p.summarize(results)
	s.Message = "finalizing: " + s.Message
	if s.IsFailed() {
		s.Message += howToSkip
	}
	return s
}

// tearDown removes all the members and children, or of an orphan deletion only what Finalize has made.
func (p *pass) tearDown(ctx context.Context, orphaned bool) member.Summary {
	gate := member.Gate{Paused: p.paused}
	if orphaned {
		return member.Summarize(p.prune(ctx, gate, nil, child.FromFinalize))
	}
	return member.Summarize(p.prune(ctx, gate, p.sets.allMembers(ctx), child.All))
}

// orphaned reports whether the owner was deleted without its children. The garbage
// collector drops its finalizer as soon as it has removed their owner references,
// so after a restart the only sign left is that none of them has its reference.
func (p *pass) orphaned() bool {
	owner := p.env.Owner.Object
	if write.IsOrphaning(owner) || p.memory.orphaned.Load() || owner.GetAnnotations()[ownership.OrphanKey] == "true" {
		return true
	}
	children, _ := p.children.Inventory(child.All)
	children = slices.DeleteFunc(children, func(c child.Existing) bool {
		return c.Mark.Lifetime != ownership.ByReference || ownership.IsFrozen(c.Live)
	})
	return len(children) > 0 && !slices.ContainsFunc(children, func(c child.Existing) bool { return metav1.IsControlledBy(c.Live, owner) })
}
