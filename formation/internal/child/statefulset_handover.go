package child

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/formation/internal/write"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// handOver is what a StatefulSet that is deleted to grow passes on to its successor, besides its
// pods and the values that are left to others.
type handOver struct {
	// Added is what others had added outside the pod template.
	Added []managed.Addition `json:"added,omitempty"`
	// CurrentRevision is that of the pods below a partition.
	CurrentRevision string `json:"currentRevision,omitempty"`
	// DeletesClaims is set if whenDeleted was Delete, before growth set it to Retain.
	DeletesClaims bool `json:"deletesClaims,omitempty"`
}

func (g *growth) newHandOver(live client.Object, set *appsv1.StatefulSet) (*handOver, error) {
	c := g.set
	tree, err := manifest.Decode(live)
	if err != nil {
		return nil, err
	}
	except := slices.Concat(c.yielded, []manifest.Path{
		manifest.Fields("spec", "template"), templatesPath(), manifest.Fields("metadata", "labels", ownership.ManagedByLabel),
	})
	for _, key := range append(engineAnnotations(), ownership.BaselineKey, corev1.LastAppliedConfigAnnotation) {
		except = append(except, manifest.Annotation(key))
	}
	h := &handOver{DeletesClaims: deletesClaims(c.manifest())}
	if h.Added, err = managed.Additions(live, c.env.Manager(), tree.Without(except), c.manifest()); err != nil {
		return nil, err
	}
	var paths []manifest.Path
	for _, added := range h.Added {
		paths = append(paths, added.Path)
	}
	if partitionOf(set) > 0 {
		h.CurrentRevision = set.Status.CurrentRevision
	}
	return h, g.checkFitForStatus(tree, paths)
}

// checkFitForStatus refuses values of the live object that the owner's status must not have or has no room for.
func (g *growth) checkFitForStatus(live manifest.Object, paths []manifest.Path) error {
	const prefix = "its claims have grown, but while it is replaced the owner's status would have to keep "
	size := 0
	for _, path := range paths {
		value := live.Get(path)
		isName := slices.ContainsFunc(path, func(step manifest.Step) bool { return !step.Item && redact.Identifies(step.Name) })
		if !isName && quotesSecret(value, g.set.env.Secrets.Redact) {
			return health.Failed(status.ReasonCannotGrow, prefix+"%s, which has a Secret's value: remove the value there", path).Err()
		}
		if size += len(kept{values: map[string]any{path.String(): value}}.String()); size > maxKeptObject/2 {
			return health.Failed(status.ReasonCannotGrow, prefix+"over %d KiB that others have set: remove or shorten %s", maxKeptObject>>11, path).Err()
		}
	}
	return nil
}

func partitionOf(set *appsv1.StatefulSet) int32 {
	return ptr.Deref(ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
}

// revisionPatch sets the current revision, which a new StatefulSet takes to be its template's.
// The controller may overwrite that from a stale cache, so the patch also clears
// observedGeneration: once both are set, the controller has accepted the revision.
func revisionPatch(k *cache.Kind, set *appsv1.StatefulSet, revision string) (write.Patch, error) {
	after := set.DeepCopy()
	after.Status.CurrentRevision, after.Status.ObservedGeneration = revision, 0
	patch, err := write.NewPatch(k, set, after, write.Merge)
	patch.Status = true
	return patch, err
}

// tryRevision finds out before the delete whether the successor's revision may be set.
func (h *handOver) tryRevision(ctx context.Context, c *child, set *appsv1.StatefulSet) error {
	if h.CurrentRevision == "" {
		return nil
	}
	patch, err := revisionPatch(c.cache, set, h.CurrentRevision)
	if err == nil {
		_, err = c.env.Write.TryPatch(ctx, patch)
	}
	return fault.Within("keeping the revision of the pods below its partition", err)
}

// maxRevisionWrites ends the tries if the controller keeps refusing a revision, as it does one that is gone.
const maxRevisionWrites = 8

// nextHandOverWrite returns what the successor still lacks of its predecessor. The patch is empty if that is nothing.
func nextHandOverWrite(env *member.Env, k *cache.Kind, old *predecessor, set *appsv1.StatefulSet) (write.Patch, error) {
	revision := old.Growth.CurrentRevision
	rolledOut := set.Status.ObservedGeneration > 0 && set.Status.UpdatedReplicas >= ptr.Deref(set.Spec.Replicas, 1)
	needsRevision := revision != "" && partitionOf(set) > 0 && !rolledOut && old.revisionWrites < maxRevisionWrites
	if needsRevision && set.Status.CurrentRevision != revision {
		return revisionPatch(k, set, revision)
	}
	// The apply that created the successor made others' additions ours, so the next would remove them.
	entries, err := managed.GiveBack(set, env.Manager(), old.Growth.Added)
	if entries == nil {
		return write.Patch{}, err
	}
	after := set.DeepCopy()
	after.ManagedFields = entries
	return write.NewPatch(k, set, after, write.Merge)
}

// finishHandOver is ready, and forgets the predecessor, once the successor has all that it had.
func (all *Children) finishHandOver(ctx context.Context, gate member.Gate, id object.ID, old *predecessor, live client.Object, retry *member.Retry) health.Health {
	env, k := all.Env, all.Env.Caches.Kinds[id.Kind]
	waiting := health.Waiting(status.ReasonGrowing, "waiting for the new object to take over the running pods")
	for range maxRounds {
		set := &appsv1.StatefulSet{}
		if err := object.CopyInto(set, live); err != nil {
			return env.Explain.Error(err)
		}
		patch, err := nextHandOverWrite(env, k, old, set)
		switch hold := gate.ForRepairs().Hold(member.Repair); {
		case err != nil:
			return env.Explain.Error(err)
		case patch.Empty() && set.Status.ObservedGeneration == 0:
			return waiting
		case patch.Empty():
			all.Replaced.forget(id)
			return health.Ready()
		case hold.IsSet():
			return hold
		}
		attempt := member.Attempt{ID: id, Kind: k, Seen: live, Action: member.Repair, Token: string(old.UID), Retry: retry}
		err = env.Attempt(ctx, attempt, func() (err error) {
			live, err = env.Write.Patch(ctx, patch)
			return err
		})
		if errors.Is(err, member.ErrStale) {
			break
		} else if err != nil {
			return env.Explain.Error(err)
		}
		if patch.Status {
			old.revisionWrites++
		}
	}
	env.Wake.RetryIn(0)
	return waiting
}

// leavesPods reports whether pods have, or are about to have, no StatefulSet. Only the engine can then remove them.
func (all *Children) leavesPods() bool {
	growing := slices.ContainsFunc(all.ordered, func(c *child) bool { return c.policy.GrowClaims && all.Env.Stored[c.ID].Kept != "" })
	return growing || slices.ContainsFunc(all.Replaced.ids(), all.isHandingOver)
}

func (all *Children) isHandingOver(id object.ID) bool {
	old := all.Replaced.get(id)
	return old != nil && old.Growth != nil
}

// Unreplace comes before a prune, and sees to the predecessors that will get no successor, as
// they have left the formation or their owner is going. A StatefulSet that has left its pods is
// created again, so that the pods go or stay with it as they would have. It returns the results
// for those that are not yet back, and the gate for the prune.
func (all *Children) Unreplace(ctx context.Context, gate member.Gate, which Selection) ([]member.Result, member.Gate) {
	var results []member.Result
	for _, id := range all.Replaced.ids() {
		old := all.Replaced.get(id)
		stillWanted := which == Dropped && all.Has(id)
		switch {
		case stillWanted, which == Wanted, which == NotWanted:
		case old.Growth != nil:
			if h := all.putBack(ctx, gate, id, old, which == FromFinalize); !h.IsReady() {
				results = append(results, member.Result{Info: member.NewInfo(id, ""), Health: h})
			}
		case gate.Awaits == "":
			all.Replaced.forget(id)
		}
	}
	if len(results) > 0 {
		gate = gate.Close("%s to have its pods back", results[0].ID)
	}
	return results, gate
}

func (all *Children) putBack(ctx context.Context, gate member.Gate, id object.ID, old *predecessor, orphaned bool) health.Health {
	env, k, retry := all.Env, all.Env.Caches.Kinds[id.Kind], &all.Memories.Of(id, all.Env.Pass).retry
	live, err := env.Read.Object(ctx, id)
	switch hold := gate.ForRepairs().Hold(member.Create); {
	case err != nil:
		return env.Explain.Error(err)
	case object.IsDeleting(live):
		return health.Terminating(live)
	case live != nil && live.GetUID() != old.UID && env.Owner.HasLabel(live):
		return all.finishHandOver(ctx, gate, id, old, live, retry)
	case live != nil: // it was never deleted, or someone else has taken its place
		all.Replaced.forget(id)
		return health.Ready()
	case hold.IsSet():
		return hold
	}
	set, err := standIn(env.Owner, id, old, orphaned)
	if err != nil {
		return env.Explain.Error(err)
	}
	namespaceIsGoing := false
	err = env.Attempt(ctx, member.Attempt{ID: id, Kind: k, Action: member.Create, Token: string(old.UID), Retry: retry}, func() error {
		err := env.Write.Create(ctx, k, set)
		if namespaceIsGoing = apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause); namespaceIsGoing {
			return nil
		}
		return fault.Within("creating it again for the pods that its growth has left", err)
	})
	switch {
	case errors.Is(err, member.ErrStale):
		return keepsChanging(env)
	case err != nil:
		return env.Explain.Error(err)
	case namespaceIsGoing: // and takes the pods with it
		all.Replaced.forget(id)
		return health.Ready()
	}
	env.Announce(id, member.Create)
	return all.finishHandOver(ctx, gate, id, old, set, retry)
}

// standIn returns a predecessor as an object to create.
func standIn(owner *ownership.Owner, id object.ID, old *predecessor, orphaned bool) (*appsv1.StatefulSet, error) {
	source := old.exact
	if source == nil {
		source = &unstructured.Unstructured{Object: old.Object}
	}
	tree, err := manifest.New(source, kinds.StatefulSet.WithVersion("v1"))
	if err != nil {
		return nil, err
	}
	tree = tree.Plain()
	if hasWithheld(tree["spec"]) { // its template is not the pods', and must not replace them
		tree.Set(manifest.Fields("spec", "updateStrategy"), map[string]any{"type": string(appsv1.OnDeleteStatefulSetStrategyType)})
	}
	if old.Growth.DeletesClaims {
		tree.Set(whenDeletedPath(), string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType))
	}
	mark := ownership.MarkOf(id, source)
	// With a reference to an owner that is going, it could be collected before it has its pods.
	if mark.Lifetime == ownership.ByReference && object.IsDeleting(owner.Object) && !orphaned {
		mark.Lifetime = ownership.ByFinalizer
	}
	owner.SetMark(tree, mark)
	set := &appsv1.StatefulSet{}
	err = object.CopyInto(set, &unstructured.Unstructured{Object: tree})
	set.Finalizers = nil // their controllers have let the old object go
	if orphaned {
		set.OwnerReferences = slices.DeleteFunc(set.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
	}
	return set, err
}
