package formation

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// child is a Resource that has been built and checked.
type child struct {
	id          identity
	displayType string
	group       string
	order       int // the position of its group
	rank        int // the order in its mark
	cache       *cache.Kind
	memory      *childMemory
	// unavailable is set if the kind cannot be watched. Its scope is then a guess.
	unavailable error

	empty    client.Object // what Runtime returned
	manifest manifest.Object
	draft    *draft
	rules
	hooks

	inputs    []input
	needs     []*child   // members of the same group that go first
	consumers []consumer // of a generated Secret
	guards    []*child   // the generated Secrets that guard a claim

	// task is set if this is a Set or an edit. Then only its identity and its group are.
	task task
}

// A task is a member of a group that is not one child, and converges in its own way.
type task interface {
	converge(ctx context.Context, gate string, step *Step)
}

type hooks struct {
	health    HealthChecker
	converged Converged
	update    Update
	reconcile Reconcile
}

func (h hooks) hooked() bool {
	return h.health != nil || h.converged != nil || h.update != nil || h.reconcile != nil
}

// compile builds and checks the whole formation, so that a mistake anywhere in it
// is found before the first write.
func (p *pass) compile(ctx context.Context, f *Formation) ([][]*child, error) {
	if f == nil {
		return nil, errors.New("the formation is nil: return formation.New() to want nothing")
	}
	groups, err := f.ordered()
	errs := []error{err}
	compiled := make([][]*child, len(groups))
	p.drafts = p.recentDrafts()
	for order, g := range groups {
		for _, r := range g.resources {
			c := &child{group: g.name, order: order}
			c.id.kind.Kind, c.id.key.Name = fmt.Sprintf("%T", r), fmt.Sprintf("in group %q", g.name)
			err := guard(func() error { return p.compileChild(c, r) })
			if first := p.wanted[c.id]; err == nil && first != nil && c.task == nil {
				err = fmt.Errorf("it is in the formation twice, in group %q and in group %q", first.group, c.group)
			}
			if err != nil {
				errs = append(errs, within(c.id.String(), err))
				continue
			}
			if c.task == nil {
				c.memory, p.wanted[c.id] = p.memory.child(c.id, p.number), c
			}
			compiled[order] = append(compiled[order], c)
		}
	}
	for _, group := range compiled {
		for _, c := range group {
			if c.task == nil {
				errs = append(errs, within(c.id.String(), p.link(c)))
			}
			if c.task == nil && p.edits[c.id] != nil {
				errs = append(errs, fmt.Errorf("%s: it is both a child and the target of an edit, which would undo each other", c.id))
			}
		}
	}
	p.rank(compiled)
	p.dropUnusedDrafts()
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return compiled, p.enrol(ctx)
}

// compileChild fills in c's identity as it learns it, for the caller's message.
func (p *pass) compileChild(c *child, r Resource) error {
	c.displayType, c.id.key.Name, c.empty = r.Type(), r.Name(), r.Runtime()
	c.id.kind.Kind = c.displayType
	c.hooks = hooks{hook[HealthChecker](r), hook[Converged](r), hook[Update](r), hook[Reconcile](r)}
	if s := hook[interface{ asSet() *set }](r); s != nil {
		return p.compileSet(c, s.asSet())
	}
	if e := hook[interface{ asEdit() *edit }](r); e != nil {
		return p.compileEdit(c, e.asEdit())
	}

	obj := c.empty
	var createErr error
	if c.reconcile == nil {
		obj, createErr = r.Create()
	}
	if isNil(c.empty) {
		return errors.Join(createErr, errors.New("its Runtime returned nil"))
	}
	gvk, err := p.kindOf(c.empty)
	if err != nil {
		return errors.Join(createErr, err)
	}
	c.id.kind = gvk.GroupKind()
	if c.cache, err = p.cacheOf(gvk, useOwn, "Owns"); err != nil {
		return errors.Join(createErr, err)
	}
	if createErr == nil && isNil(obj) {
		createErr = errors.New("its Create returned nil")
	}
	if createErr != nil {
		_ = p.place(c, "") // only for the message
		return createErr
	}
	if err := errors.Join(p.place(c, obj.GetNamespace()), kinds.CheckName(c.id.kind, c.id.key.Name)); err != nil {
		return err
	}
	if c.reconcile != nil {
		return nil
	}

	p.secrets.note(c.id.kind, obj)
	if created, err := p.kindOf(obj); err != nil || created != gvk {
		return fmt.Errorf("%w: its Create returned a %T %s, and its Runtime a %s", ErrWrongResourceType, obj, created.Kind, gvk.Kind)
	}
	var policy Policy
	if provider := hook[PolicyProvider](r); provider != nil {
		policy = provider.Policy()
	}
	if err = p.draft(c, obj, gvk, policy); c.draft == nil {
		return err
	}
	if c.grows {
		err = errors.Join(err, within("Policy.GrowClaims", p.resolveGrowth(c)))
	}
	if c.ttl != nil && (p.solo || !p.keepsStatus()) {
		err = errors.Join(err, errors.New("spec.ttlSecondsAfterFinished: the Job would run again each time it expired, "+
			"as only a whole formation of an owner with a FormationStatus records that it has run"))
	}
	return err
}

// place settles the child's namespace.
func (p *pass) place(c *child, namespace string) error {
	c.unavailable = c.cache.Err()
	if !c.cache.Namespaced() {
		if namespace != "" {
			return fmt.Errorf("metadata.namespace is %q, but the kind is cluster-scoped", namespace)
		}
		return nil
	}
	if namespace == "" {
		namespace = p.owner.GetNamespace()
	}
	c.id.key.Namespace = namespace
	switch {
	case namespace == "" && c.unavailable == nil:
		return errors.New("metadata.namespace is needed, since the owner is cluster-scoped")
	case namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0:
		return fmt.Errorf("metadata.namespace %q is not a DNS label", namespace)
	}
	return nil
}

func checkMetadata(obj client.Object, name string) error {
	var errs []error
	if got := obj.GetName(); got != "" && got != name {
		errs = append(errs, fmt.Errorf("its Create returned an object named %q", got))
	}
	if metav1.GetControllerOfNoCopy(obj) != nil {
		errs = append(errs, errors.New("metadata.ownerReferences names a controller: leave that to the engine"))
	}
	if _, ok := obj.GetLabels()[managedByLabel]; ok {
		errs = append(errs, fmt.Errorf("the label %s is the engine's own", managedByLabel))
	}
	var reserved []string
	for _, key := range [...]string{HashKey, markKey, immutableKey, generatedKey} {
		if _, ok := obj.GetAnnotations()[key]; ok {
			reserved = append(reserved, key)
		}
	}
	if reserved != nil {
		errs = append(errs, fmt.Errorf("these annotations are the engine's own: %s", strings.Join(reserved, ", ")))
	}
	return errors.Join(errs...)
}

// wantedMark returns the mark that the child should have, given the live object or nil.
func (p *pass) wantedMark(c *child, live client.Object) mark {
	m := mark{
		Controller: p.name, Owner: p.self.ref(), UID: p.owner.GetUID(),
		Child: c.id.ref(), Order: c.rank, Origin: p.origin,
	}
	if c.id.kind == kinds.Claim {
		m.GuardedBy = p.guardsOf(c, live)
	}
	if p.origin == fromFinalize && live != nil {
		if existing, ok := markOf(c.id, live); ok && existing.UID == m.UID {
			return existing // Finalize may change a child, but not its place in the teardown
		}
	}
	switch namespace := p.owner.GetNamespace(); {
	case c.onRemoval == Retain, c.onRemoval == "" && live != nil && live.GetAnnotations()[generatedKey] != "":
		m.Lifetime = retained
	case c.onRemoval == DeleteAfterFinalize, namespace != "" && namespace != c.id.key.Namespace:
		m.Lifetime = byFinalizer
		if p.outlasts && p.owner.GetDeletionTimestamp() != nil && !p.holdsOwner() {
			m.Lifetime = byCollector
		}
	case p.origin == fromFinalize:
		m.Lifetime = byFinalizer // a foreground deletion would collect it before it has run
	default:
		m.Lifetime = byReference
	}
	return m
}
