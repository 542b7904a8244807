package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
)

// Run stops the operator first, or it would put its finalizers back. Timeout is for its pods to be gone.
func (p *Plan) Run(ctx context.Context, c client.Client, timeout time.Duration) error {
	if err := deleteAll(ctx, c, p.running); err != nil {
		return err
	}
	for _, obj := range p.running {
		if err := awaitGone(ctx, c, obj, timeout); err != nil {
			return fmt.Errorf("%s still has pods, so no finalizer was removed: run this again once they are gone: %w", describe(obj), err)
		}
	}
	if err := deleteAll(ctx, c, p.rest); err != nil {
		return err
	}
	owners, err := p.target.findOwners(ctx, c) // there may be new ones
	errs := []error{err}
	for _, owner := range owners {
		errs = append(errs, p.target.release(ctx, c, owner))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if owners, err = p.target.findOwners(ctx, c); len(owners) > 0 {
		return fmt.Errorf("%s has its finalizers again, so the %s operator also runs elsewhere: stop that, and run this again", describe(owners[0]), p.target.Operator)
	}
	return err
}

// deleteAll deletes in the foreground, so that a Deployment outlasts its pods.
func deleteAll(ctx context.Context, c client.Client, objects []found) error {
	for _, obj := range objects {
		propagation := metav1.DeletePropagationBackground
		if obj.Kind == "Deployment" {
			propagation = metav1.DeletePropagationForeground
		}
		if err := c.Delete(ctx, obj.DeepCopy(), client.Preconditions{UID: &obj.UID}, client.PropagationPolicy(propagation)); client.IgnoreNotFound(err) != nil {
			return fault.Within("delete "+describe(obj), err)
		}
	}
	return nil
}

func awaitGone(ctx context.Context, c client.Reader, obj found, timeout time.Duration) error {
	return wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		return apierrors.IsNotFound(c.Get(ctx, client.ObjectKeyFromObject(obj), obj.DeepCopy())), nil
	})
}

// release is locked to the version that was seen not to be deleted.
func (t Target) release(ctx context.Context, c client.Client, owner found) error {
	kind := owner.GroupVersionKind()
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live := &metav1.PartialObjectMetadata{TypeMeta: owner.TypeMeta}
		if err := c.Get(ctx, client.ObjectKeyFromObject(owner), live); err != nil {
			return fault.Within(describe(owner), err)
		}
		live.SetGroupVersionKind(kind)
		if err := t.checkNotDeleted(live); err != nil {
			return err
		}
		edited := live.DeepCopy()
		edited.Finalizers = slices.DeleteFunc(edited.Finalizers, func(name string) bool { return slices.Contains(t.Finalizers[kind], name) })
		return fault.Within(describe(owner), c.Patch(ctx, edited, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})))
	}))
}
