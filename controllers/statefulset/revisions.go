package statefulset

import (
	"cmp"
	"context"
	"hash/fnv"
	"maps"
	"strconv"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/controllers/internal/history"
	"github.com/formation-sdk/formation/formation"
)

const hashLabel = "controller.kubernetes.io/hash"

// revisions is a set's history, and the revision that its rollout started from.
type revisions struct {
	*history.History
	current         *appsv1.ControllerRevision
	currentTemplate func() (*corev1.PodTemplateSpec, error)
}

func (s statefulSet) loadRevisions(ctx context.Context, view formation.View) (revisions, error) {
	data, err := history.TemplateData(&s.Spec.Template)
	if err != nil {
		return revisions{}, err
	}
	wanted := history.Wanted{
		Owner: s.StatefulSet, Selector: s.selector, Data: data,
		Equivalent: history.HoldsTemplate(&s.Spec.Template), Usable: fitsLabel,
		Collisions: ptr.Deref(s.Status.CollisionCount, 0),
		Name: func(collisions int32) (string, map[string]string) {
			hash := revisionHash(data, collisions)
			labels := map[string]string{}
			maps.Copy(labels, s.Spec.Template.Labels)
			labels[hashLabel] = hash
			return revisionName(s.Name, hash), labels
		},
	}
	if s.Status.ObservedGeneration == s.Generation && s.Generation > 0 {
		wanted.Trusted = s.Status.UpdateRevision
	}
	h, err := history.Load(ctx, view, wanted)
	if err != nil {
		return revisions{}, err
	}
	return s.revisionsIn(h), nil
}

// revisionsIn finds the current revision, which the set's status names. If that revision is
// gone or unusable, the update revision takes its place.
func (s statefulSet) revisionsIn(h *history.History) revisions {
	current := cmp.Or(h.Named(s.Status.CurrentRevision), h.Update)
	if !fitsLabel(current) {
		current = h.Update
	}
	return revisions{h, current, sync.OnceValues(func() (*corev1.PodTemplateSpec, error) { return history.Template(current) })}
}

func revisionHash(data []byte, collisions int32) string {
	hash := fnv.New32()
	hash.Write(data)
	hash.Write(strconv.AppendInt(nil, int64(collisions), 10))
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}

// revisionName returns a name that is short enough to be a pod's label. It equals the built-in
// controller's name whenever that is short enough too.
func revisionName(set, hash string) string {
	room := validation.LabelValueMaxLength - len(hash) - 1
	return strings.TrimRight(set[:min(len(set), room)], ".") + "-" + hash
}

func fitsLabel(r *appsv1.ControllerRevision) bool {
	return len(r.Name) <= validation.LabelValueMaxLength
}

func revisionOf(pod *corev1.Pod) string { return pod.Labels[appsv1.StatefulSetRevisionLabel] }

// trim deletes the revisions beyond the limit, except the current one and those that a pod runs.
func (r revisions) trim(limit int, pods map[int]*corev1.Pod) []formation.Resource {
	inUse := sync.OnceValue(func() sets.Set[string] {
		names := sets.New(r.current.Name)
		for _, pod := range pods {
			names.Insert(revisionOf(pod))
		}
		return names
	})
	return r.Trim(limit, func(revision *appsv1.ControllerRevision) bool { return inUse().Has(revision.Name) })
}
