package formation

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/status"
)

// refuse is the pass for an owner that cannot be decoded. It only says so: without the
// spec, none of the author's code may run, and no child can be called unwanted.
func (p *pass) refuse(ctx context.Context, owner *cache.Undecodable) (Report, error) {
	report := Report{Health: p.explainOwner(owner.Err)}
	if owner.GetDeletionTimestamp() != nil && p.holdsOwner() {
		report.Message += "; its deletion waits for that"
	}
	err := p.stallSpecless(ctx, owner, report)
	if apierrors.IsConflict(err) {
		return report, nil // the change that we missed wakes the owner
	}
	p.tell(report)
	if err = client.IgnoreNotFound(err); err != nil {
		p.wakeIn(backOff(p.memory.failures))
		p.memory.failures++
		return report, fmt.Errorf("%s: writing status: %s", p.self, p.words(err, maxMessage))
	}
	return report, nil
}

// stallSpecless sets the conditions, and leaves the rest of the status as it is.
func (p *pass) stallSpecless(ctx context.Context, owner *cache.Undecodable, report Report) error {
	if owner.Specless == nil {
		return nil // a status that cannot be read cannot be merged with
	}
	next := cache.Copy(owner.Specless)
	holder, ok := next.(status.FormationStatusInterface)
	if !ok {
		return nil
	}
	if p.fillStatus(holder.GetStatus(), report); !equality.Semantic.DeepEqual(owner.Specless, next) {
		patch, err := lockedPatch(owner.Specless, next)
		if err != nil {
			return err
		}
		reply := emptyUnstructured(owner.GroupVersionKind())
		reply.SetNamespace(owner.Namespace)
		reply.SetName(owner.Name)
		if err := p.client.Status().Patch(ctx, reply, patch); err != nil {
			return err
		}
		p.wrote.Store(true)
	}
	p.owner = next // it has a status, so a restart need not repeat the event
	return nil
}

// watchUndecodable goes with a read by one of the author's indexes, which may miss any
// object that cannot be decoded.
func (p *pass) watchUndecodable(what read, selector labels.Selector) {
	if what.index != "" && p.rehearsal == nil { // a plan has loaded them already
		what.value = cache.AnyValue
		p.watch(what, selector)
	}
}

// firstMisfit chooses which undecodable object of a list to name. Lists come in no
// order, and a status that named another in each pass would never settle.
type firstMisfit struct {
	name string
	err  error
}

func (f *firstMisfit) note(id identity, err error) {
	if name := id.String(); f.err == nil || name < f.name {
		f.name, f.err = name, readError{within(name, err)}
	}
}

// refreshMetadata is Refresh for a caller that needs no more than the cache's metadata to be current.
func refreshMetadata(ctx context.Context, k *cache.Kind, key client.ObjectKey) error {
	if _, err := k.Refresh(ctx, key); !errors.Is(err, cache.ErrUndecodable) {
		return err
	}
	return nil
}
