package write

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/helm"
	"github.com/formation-sdk/formation/formation/internal/object"
)

// LeaveRelease implements [Precautions]. It edits every revision, or a rollback would bring the objects back in.
func (l *Live) LeaveRelease(ctx context.Context, release helm.Release, objects []object.ID) error {
	var revisions corev1.SecretList
	if err := l.api.client.List(ctx, &revisions, client.InNamespace(release.Namespace), client.MatchingLabels(release.Labels())); err != nil {
		return err
	}
	for _, revision := range revisions.Items {
		edited := revision.DeepCopy()
		changed, err := release.Remove(edited, objects)
		if changed {
			err = l.api.client.Patch(ctx, edited, client.MergeFromWithOptions(&revision, client.MergeFromWithOptimisticLock{}))
			l.wrote.Store(true)
		}
		if err != nil {
			return fault.Within("Secret "+revision.Name, err)
		}
	}
	return nil
}

// LeaveRelease implements [Precautions].
func (d DryRun) LeaveRelease(context.Context, helm.Release, []object.ID) error { return nil }
