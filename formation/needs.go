package formation

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/internal/kinds"
)

// need is an object that has to exist before a member does.
type need struct {
	id     identity
	cache  *cache.Kind
	object client.Object
}

func (s *setPass) needsOf(slot Slot) (needs []need, err error) {
	if s.spec.needs == nil || slot.Surplus {
		return nil, nil
	}
	objects, err := s.spec.needs(slot)
	if err != nil {
		return nil, err
	}
	for i, obj := range objects {
		n, err := s.compileNeed(obj)
		if err != nil {
			return nil, within(fmt.Sprintf("Needs[%d]", i), err)
		}
		needs = append(needs, n)
	}
	return needs, nil
}

func (s *setPass) compileNeed(obj client.Object) (n need, err error) {
	if isNil(obj) {
		return n, errors.New("it is nil")
	}
	gvk, err := s.kindOf(obj)
	if err != nil {
		return n, err
	}
	if n.cache, err = s.cacheOf(gvk, useNeed, "Sets, under Needs"); err != nil {
		return n, err
	}
	n.object = cache.Copy(obj)
	s.secrets.note(gvk.GroupKind(), n.object)
	err = errors.Join(s.localize(n.cache, n.object), kinds.CheckName(gvk.GroupKind(), obj.GetName()))
	n.id = identity{gvk.GroupKind(), client.ObjectKeyFromObject(n.object)}
	return n, err
}

// missingNeeds returns what has to be created first. A member that exists is updated
// even if one of its needs is terminating, as that may be waiting for the member to go.
func (s *setPass) missingNeeds(slot Slot, action Action) (missing []need, err error) {
	needs, err := s.needsOf(slot)
	if err != nil {
		return nil, err
	}
	for _, n := range needs {
		if err := n.cache.Check(n.id.key.Namespace); err != nil {
			return nil, verdict{about(n.id, s.explain(err))}
		}
		switch live := s.peekWatched(n.cache, n.id); {
		case live == nil:
			missing = append(missing, n)
		case live.GetDeletionTimestamp() != nil && action == ActionCreate:
			return nil, verdict{about(n.id, waiting(reasonNeedTerminating, "slot %s needs a new one: %s", slot.Key, terminating(live).Message))}
		}
	}
	return missing, nil
}

func (s *setPass) createNeeds(ctx context.Context, member identity, needs []need) error {
	errs := make([]error, len(needs))
	inParallel(len(needs), func(i int) {
		if err := s.createNeed(ctx, member, needs[i]); err != nil {
			health := s.explain(err)
			health.Message = "it needs " + needs[i].id.String() + ": " + health.Message
			errs[i] = verdict{health}
		}
	})
	return errors.Join(errs...)
}

func (s *setPass) createNeed(ctx context.Context, member identity, n need) error {
	err := s.createPlain(ctx, n.cache, n.object)
	if err == nil {
		s.announceMember(n.id, ActionCreate, " for "+member.String())
	}
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	live, err := n.cache.Refresh(ctx, n.id.key)
	if err == nil && (live == nil || live.GetDeletionTimestamp() != nil) {
		return errors.New("an earlier one is being deleted")
	}
	return err
}
