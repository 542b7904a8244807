package write

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/helm"
	"github.com/formation-sdk/formation/formation/internal/object"
)

// Installed is an object of a Helm release.
type Installed struct {
	Kind   *cache.Kind
	Object client.Object
}

// LeaveRelease implements [Precautions]. The annotations go last, as they say that the record has yet to be edited.
// Without them, an upgrade of the release refuses to take the objects back.
func (l *Live) LeaveRelease(ctx context.Context, release helm.Release, objects []Installed) error {
	ids := make([]object.ID, len(objects))
	for i, o := range objects {
		ids[i] = object.IDOf(o.Kind.GVK.GroupKind(), o.Object)
	}
	if err := l.editRevisions(ctx, release, ids); err != nil {
		return err
	}
	for i, o := range objects {
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:null,%q:null}}}`, o.Object.GetUID(), helm.NameKey, helm.NamespaceKey)
		reply := named(o.Kind.New(), ids[i].Key)
		if err := l.api.client.Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return fault.Within(ids[i].String(), err)
		}
		l.takeReply(o.Kind, reply)
	}
	return nil
}

// editRevisions edits every revision, or a rollback would bring the objects back in.
func (l *Live) editRevisions(ctx context.Context, release helm.Release, objects []object.ID) error {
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
func (d DryRun) LeaveRelease(context.Context, helm.Release, []Installed) error { return nil }
