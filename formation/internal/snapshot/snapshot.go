// Package snapshot stands in for the watches, the timers and the clock while a plan is made.
// It loads each object from a reader when the pass first asks for it.
package snapshot

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/pace"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/formation/internal/write"
)

// A Snapshot is the wake.Tracker of one plan, and its clock, which stands still.
type Snapshot struct {
	Caches *catalog.Caches
	Writer write.DryRun

	now  time.Time
	load func(wake.Read, labels.Selector) error

	mu  sync.Mutex
	err error
	due time.Time
}

// New returns a Snapshot that has only the owner.
func New(ctx context.Context, c *catalog.Catalog, reader client.Reader, mapper meta.RESTMapper, owner client.Object, now time.Time) *Snapshot {
	s := &Snapshot{Caches: &catalog.Caches{Catalog: c, Kinds: map[schema.GroupKind]*cache.Kind{}}, Writer: write.DryRun{}, now: now}
	add := func(spec cache.Spec) *cache.Kind {
		k := cache.NewSnapshot(reader, c.Scheme, mapper, spec)
		s.Writer[k.Kind] = k
		return k.Kind
	}
	key := client.ObjectKeyFromObject(owner)
	s.Caches.Owners = add(cache.Spec{GVK: c.Owner.GVK, Empty: c.Owner.Empty})
	s.Writer[s.Caches.Owners].Set(key, owner)
	for _, k := range c.Kinds {
		spec := c.CacheSpec(k, logr.Discard())
		if k.Is(catalog.Owned) { // a rendered object names no owner, so the Judge is asked about each
			spec.Indexes[catalog.OwnerIndex] = func(client.Object) []string { return []string{key.String()} }
		}
		s.Caches.Kinds[k.GVK.GroupKind()] = add(spec)
	}
	s.load = func(what wake.Read, selector labels.Selector) error {
		switch k := s.Writer[s.Caches.Kinds[what.Kind]]; {
		case what.Name != "":
			return k.Load(ctx, client.ObjectKey{Namespace: what.Namespace, Name: what.Name})
		default:
			return k.LoadAll(ctx, &client.ListOptions{Namespace: what.Namespace, LabelSelector: selector})
		}
	}
	return s
}

// LoadNamed reads, all at once, those of the objects that may have to be pruned.
func (s *Snapshot) LoadNamed(ids []object.ID) {
	pace.InParallel(len(ids), func(i int) {
		if s.Caches.Catalog.Find(ids[i].Kind).Is(catalog.Prunable) {
			s.Load(wake.ReadOf(ids[i]), nil)
		}
	})
}

// LoadChildren lists the children that may have to be pruned, in the first of the namespaces
// that the reader may list. An empty one stands for all.
func (s *Snapshot) LoadChildren(namespaces ...string) {
	ours := s.Caches.Catalog.Labelled(selection.Equals)
	for _, k := range s.Caches.Catalog.Kinds {
		if !k.Is(catalog.Prunable) {
			continue
		}
		kind := k.GVK.GroupKind()
		var err error
		for _, namespace := range slices.Compact(slices.Clone(namespaces)) {
			if err = s.load(wake.Read{Kind: kind, Namespace: namespace}, ours); !apierrors.IsForbidden(err) {
				break
			}
		}
		if err == nil {
			err = s.Caches.Kinds[kind].Err()
		}
		if !meta.IsNoMatchError(err) {
			s.fail(kind, err)
		}
	}
}

func (s *Snapshot) fail(kind schema.GroupKind, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = fault.Within("reading "+kind.Kind, err)
	}
}

// Err returns the first read that failed.
func (s *Snapshot) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Timer returns how soon time alone would start the next pass, or 0. The pass must have ended.
func (s *Snapshot) Timer() time.Duration { return max(s.due.Sub(s.now), 0) }

// Watch implements wake.Tracker. Nothing changes during a plan.
func (*Snapshot) Watch(wake.Read, labels.Selector) {}

// Load implements wake.Tracker.
func (s *Snapshot) Load(what wake.Read, selector labels.Selector) {
	s.fail(what.Kind, s.load(what, selector))
}

// Now implements wake.Tracker and clock.PassiveClock.
func (s *Snapshot) Now() time.Time { return s.now }

// Since implements clock.PassiveClock.
func (s *Snapshot) Since(t time.Time) time.Duration { return s.now.Sub(t) }

// Reached implements wake.Tracker.
func (s *Snapshot) Reached(t time.Time) bool {
	if !t.After(s.now) {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.due.IsZero() || t.Before(s.due) {
		s.due = t
	}
	return false
}

// RetryIn implements wake.Tracker. Retries are no part of a plan.
func (*Snapshot) RetryIn(time.Duration) {}

// Repeat implements wake.Tracker.
func (*Snapshot) Repeat(time.Duration) {}

// AfterCooldown implements wake.Tracker.
func (*Snapshot) AfterCooldown(time.Duration) {}

// Reserve implements wake.Tracker. A plan has no rivals.
func (*Snapshot) Reserve(object.ID, func() bool) bool { return true }

// Judge is the ownership.Judge of a plan. A rendered object has neither a mark nor an owner
// reference, and counts as if it had both. It is not given them when it is loaded, since Build
// and the plan's changes would then show them, and users' golden files would change.
type Judge struct{ Owner *ownership.Owner }

// Relation implements ownership.Judge.
func (j Judge) Relation(m ownership.Mark, obj client.Object) (ownership.Relation, string) {
	relation, holder := j.Owner.Relation(m, obj)
	if relation == ownership.Unowned && object.IsRendered(obj) && !m.Exists() && j.Owner.HasLabel(obj) {
		return ownership.Ours, ""
	}
	return relation, holder
}

// HasMark implements ownership.Judge.
func (j Judge) HasMark(obj client.Object, m ownership.Mark) bool {
	return object.IsRendered(obj) || j.Owner.HasMark(obj, m)
}

// Membership implements ownership.Judge.
func (j Judge) Membership(kind schema.GroupKind, obj client.Object, unlabelled bool) ownership.Membership {
	m := j.Owner.Membership(kind, obj, unlabelled)
	nobodyElses := m.Controlled || m.Orphan
	if nobodyElses && object.IsRendered(obj) {
		return ownership.Membership{Controlled: true, Prunable: j.Owner.HasLabel(obj)}
	}
	return m
}
