// Package child converges the resources of a formation that are one object each.
//
// A child goes through these steps in each pass:
//
//   - compile.go builds the wanted object, and checks it and its policy.
//   - observe.go compares it with the live object.
//   - decide.go chooses the action. It is pure, and has the last word.
//   - converge.go asks the gate, and act.go hands the write to the pass's Writer.
//
// settled.go skips the middle two for a child that needed nothing, and has not changed.
//
// What is special about a kind is in a file named after the kind, behind the interface in kind.go.
// order.go has what a child waits for across groups, and predecessor.go what outlives one that is replaced.
// remove.go is for children that are no longer wanted, and predict.go for plans.
package child

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/diagnose"
	"github.com/formation-sdk/formation/formation/internal/edit"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/internal/manifest"
)

// Children are those that one pass wants.
type Children struct {
	Env      *member.Env
	Memories *member.Memories[Memory]
	// KeepsDrafts is set if the Memories serve later passes over whole formations.
	KeepsDrafts bool
	// Unchanged is set if this pass reuses the last pass's formation. It has that pass's children, in order.
	Unchanged  []object.ID
	ClaimNames *ClaimNames
	Compare    Comparer
	// Preview, if set, has the API server try an apply, so that a plan need not predict its outcome.
	Preview func(write.Apply) (client.Object, error)
	// Causes, if set, finds out why a workload is not ready.
	Causes *diagnose.Source
	// Replaced outlives the pass.
	Replaced *Predecessors

	wanted   map[object.ID]*child
	ordered  []*child
	awaiting bool
	// redrafting keeps the calls of Create from overlapping, as in compile.
	redrafting sync.Mutex
	// followers are other members, which come after some children.
	followers []follower
}

// Resource is a formation.Resource, with its hooks unwrapped.
type Resource struct {
	// Empty is what Runtime returned.
	Empty  client.Object
	Create func() (client.Object, error)
	Policy func() Policy
	Hooks
	// Keep leaves the object as it is. Empty then has its namespace, and the rest but Health has no use.
	Keep bool
}

// Hooks are the optional interfaces of a formation.Resource.
type Hooks struct {
	Health     func(live client.Object) (health.Health, error)
	ExplainPod func(*corev1.Pod) health.Health
	Converged  interface {
		Converged(ctx context.Context, c client.Client, namespace string) (bool, error)
	}
	Update interface {
		Update(ctx context.Context, fromAPIServer runtime.Object) error
	}
	Reconcile interface {
		Reconcile(ctx context.Context, c client.Client, owner metav1.Object) (bool, error)
	}
	// Members is for a StatefulSet, and the others for a Secret.
	Members *MemberHooks
	Derive  map[string]func(map[string]string) string
	// Outputs returns the values that an external resource has just given, or else the keys of those that it gave before.
	Outputs func() (fresh map[string]string, kept []string)
}

// Any reports whether there is a hook.
func (h Hooks) Any() bool {
	return h.Health != nil || h.ExplainPod != nil || h.Converged != nil || h.Update != nil || h.Reconcile != nil || h.Members != nil || len(h.Derive) > 0
}

// child is a Resource that has been built and checked.
type child struct {
	*member.Info
	*draft
	all    *Children
	env    *member.Env
	cache  *cache.Kind
	memory *Memory
	kind   kindRules
	empty  client.Object
	hooks  Hooks
	keep   bool
	// redraft makes the manifest again, for a draft that was kept without it.
	redraft func() (manifest.Object, error)

	// unwatched is set if the kind could not be watched when the child was compiled. Its scope was
	// then a guess, so the child is not written in this pass even if the watch has started since.
	unwatched error

	position int // of its group
	order    int // in its mark

	inputs  []input
	sources []*child // the children that its pods use
	usedBy  []*child // the workloads whose pods use it
	issued  []*child // the certificates of a CA

	waits waits

	// Converge leaves the rest for Describe.
	action   member.Action // the child's own, in its Result
	planned  *observation  // that led to the action
	followed followUp
	blocked  bool // it cannot be written at all
}

// Memory is what is kept about a child between passes. It saves requests and paces retries.
type Memory struct {
	draft   *draft
	record  member.Record
	retry   member.Retry
	polls   pace.Failures
	repairs pace.Streak
	trial   trialMemory
	cause   diagnose.Memory
	// judged is the version of the child for which the Health hook last returned.
	judged string
	// handOver is for the writes that give a successor what its predecessor had.
	handOver member.Retry
	// restart is for the deletes of a StatefulSet's pods.
	restart member.Retry
	// edits are those that the kind's rules make to other objects.
	edits map[object.ID]*edit.Memory

	replacements pace.Streak // after it had ended
	clean        cleanState
	unchangeable unchangeable
	stampKey     string // of a Secret

	markText string // the annotation that mark was parsed from
	mark     ownership.Mark

	futilePatch string // the digest of a patch that the API server took, and undid
}

// markOf is ownership.MarkOf, without parsing the same text in every pass.
func (c *child) markOf(live client.Object) ownership.Mark {
	if text := live.GetAnnotations()[ownership.MarkKey]; text != c.memory.markText {
		c.memory.markText, c.memory.mark = text, ownership.MarkOf(c.ID, live)
	}
	return c.memory.mark
}

// Has reports whether the object is a wanted child.
func (all *Children) Has(id object.ID) bool { return all.wanted[id] != nil }

// Add builds and checks a resource in the group at a position. It completes info as it learns
// more, so that the caller can name the resource in an error.
func (all *Children) Add(info *member.Info, position int, r Resource) (member.Member, error) {
	c := &child{Info: info, all: all, env: all.Env, empty: r.Empty, hooks: r.Hooks, keep: r.Keep, position: position}
	if err := c.compile(r); err != nil {
		return nil, err
	}
	if first := all.wanted[c.ID]; first != nil {
		return nil, fmt.Errorf("it is in the formation twice, in group %q and in group %q", first.Group, c.Group)
	}
	if all.wanted == nil {
		all.wanted = map[object.ID]*child{}
	}
	all.wanted[c.ID], all.ordered = c, append(all.ordered, c)
	switch {
	case c.keep:
		return untouched{c}, nil
	case c.delegated():
		return delegate{c}, nil
	}
	return sequenced{c}, nil
}

// Link comes after the last Add. It connects the children to each other, and gives each group
// its order. Edited reports whether an object is the target of an edit.
func (all *Children) Link(groups int, edited func(object.ID) bool) error {
	var errs []error
	existing := make([]int, groups)
	for _, c := range all.ordered {
		if err := errors.Join(c.linkInputs(), c.linkIssuer()); err != nil {
			errs = append(errs, fault.Within(c.ID.String(), err))
		}
		errs = append(errs, c.checkReplaces())
		if edited(c.ID) {
			errs = append(errs, fmt.Errorf("%s: it is both a child and the target of an edit, which would undo each other", c.ID))
		}
		if existing[c.position] == 0 && !c.delegated() && all.Compare.takesTurns() {
			existing[c.position] = c.liveOrder()
		}
	}
	errs = append(errs, all.linkFollowers())
	orders := ownership.Orders(existing)
	for _, c := range all.ordered {
		c.order = orders[c.position]
		c.kind.link(c)
	}
	return errors.Join(errs...)
}

func (c *child) liveOrder() int {
	if live := c.env.Read.Peek(c.ID); live != nil {
		if m := c.markOf(live); m.UID == c.env.Owner.GetUID() && m.Origin == c.env.Owner.Origin {
			return m.Order
		}
	}
	return 0
}

// NeedFinalizer reports whether a wanted child would be left behind by the garbage collector.
func (all *Children) NeedFinalizer() bool {
	for _, c := range all.ordered {
		if !c.delegated() && c.wantedMark(nil).Lifetime == ownership.ByFinalizer {
			return true
		}
	}
	return all.leavesPods()
}

// wantedMark returns the mark that the child should have, given the live object or nil.
func (c *child) wantedMark(live client.Object) ownership.Mark {
	owner := c.env.Owner
	m := owner.NewMark(c.ID, c.order, c.policy.OnRemoval == deleteAfterFinalize)
	if OutlivesOwner(c.policy.OnRemoval) {
		m.Lifetime, m.Pruned = ownership.Retained, IsPruned(c.policy.OnRemoval)
	}
	c.kind.mark(c, live, &m)
	if owner.Origin == ownership.FromFinalize && live != nil {
		if existing := c.markOf(live); existing.UID == m.UID {
			return existing // Finalize may change a child, but not its place in the teardown
		}
	}
	return m
}
