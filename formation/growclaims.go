package formation

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/status"
)

// maxGap is how many ordinals in a row may lack a claim before the search ends. Claims
// are made in order, and a mistyped number of replicas must not cost a watch for each.
const maxGap = 500

// setClaim is a claim that a StatefulSet uses, or would if it were scaled up.
type setClaim struct {
	id   identity
	size resource.Quantity // its template's
	// labelled is set if it has the selector's labels, as those made from the template do.
	labelled bool
	memory   *childMemory
}

// findClaims looks the claims up by name. One without the labels is a stranger's, and
// counts only while the templates are changing, and only if a pod is to mount it.
func (p *pass) findClaims(c *child, set *appsv1.StatefulSet, changing bool) (claims []setClaim) {
	var selector labels.Set
	if set.Spec.Selector != nil {
		selector = set.Spec.Selector.MatchLabels
	}
	first := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	end := first + int(ptr.Deref(set.Spec.Replicas, 1))
	for _, t := range c.templates {
		for ordinal, gap := first, 0; gap == 0 || ordinal < end && gap < maxGap; ordinal++ {
			id := c.beside(kinds.Claim, fmt.Sprintf("%s-%s-%d", t.name, set.Name, ordinal))
			p.watch(readOf(id), nil)
			found := p.caches[kinds.Claim].Peek(id.key)
			if found == nil {
				gap++
				continue
			}
			gap = 0
			labelled := len(selector) > 0 && selector.AsSelectorPreValidated().Matches(labels.Set(found.GetLabels()))
			if p.wanted[id] == nil && (labelled || changing && ordinal < end) { // a child has a size of its own
				claims = append(claims, setClaim{id: id, size: t.size, labelled: labelled, memory: c.memory.claims[id]})
			}
		}
	}
	return claims
}

// growClaims raises the requests that are below their template's. It is ready once they
// are raised: a volume may not grow until its pod restarts, or ever.
func (p *pass) growClaims(ctx context.Context, c *child, set *appsv1.StatefulSet, changing bool, gate string) Health {
	if err := p.caches[kinds.Claim].Check(c.id.key.Namespace); err != nil {
		return p.explain(within("reading its claims", err))
	}
	claims := p.findClaims(c, set, changing)
	steps := make([]Step, len(claims))
	inParallel(len(claims), func(i int) { steps[i] = p.growClaim(ctx, &claims[i], c.group, gate) })

	c.memory.claims = map[identity]*childMemory{}
	for i, step := range steps {
		if step.Action == ActionNone {
			continue
		}
		c.memory.claims[claims[i].id] = claims[i].memory
		if p.rehearsal != nil {
			note := p.rehearsal.note(c.id)
			note.Members = append(note.Members, PlannedStep{Step: step, Changes: step.changes})
		}
	}
	if steps = slices.DeleteFunc(steps, func(s Step) bool { return s.State == status.Ready }); len(steps) == 0 {
		return ready()
	}
	return summarize(steps).Health
}

func (p *pass) growClaim(ctx context.Context, c *setClaim, group, gate string) Step {
	step := newStep(c.id, "persistentvolumeclaim", group)
	claim := &corev1.PersistentVolumeClaim{}
	live, err := p.get(ctx, c.id)
	if live != nil {
		err = copyInto(claim, live)
	}
	switch {
	case err != nil:
		step.Health = p.explain(err)
		p.wakeIn(backOff(3))
	case live == nil, claim.DeletionTimestamp != nil,
		claim.Spec.Resources.Requests.Storage().Cmp(c.size) >= 0, claim.Status.Capacity.Storage().Cmp(c.size) >= 0:
		step.Health = ready()
	case claim.Status.Phase == corev1.ClaimBound:
		p.editClaim(c, claim).converge(ctx, gate, &step)
		if step.State == status.Failed {
			step.Health = failed(reasonCannotGrow, "it cannot grow to %s in class %q: %s", &c.size, ptr.Deref(claim.Spec.StorageClassName, ""), step.Message)
		}
	case c.labelled: // only a bound claim can grow, and this one is found again when it is
		step.Health = ready()
	default:
		step.Health = waiting(reasonGrowing, "waiting for it to be bound, so that it can grow to %s", &c.size)
	}
	return step
}

// editClaim returns the edit that raises a claim's request. Its memory is kept in the
// StatefulSet's, since the owner's cannot be added to while a group converges.
func (p *pass) editClaim(c *setClaim, seen *corev1.PersistentVolumeClaim) *editPass {
	if c.memory == nil {
		c.memory = &childMemory{}
	}
	raise := func(claim *corev1.PersistentVolumeClaim) {
		if claim.Spec.Resources.Requests == nil {
			claim.Spec.Resources.Requests = corev1.ResourceList{}
		}
		claim.Spec.Resources.Requests[corev1.ResourceStorage] = c.size
	}
	return &editPass{
		pass: p, edit: newEdit(seen, raise, useEdit), id: c.id, cache: p.caches[kinds.Claim],
		child: c.memory, chain: &editChain{from: version(seen), current: seen},
	}
}
