package daemonset

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/dump"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/controllers/internal/history"
	"github.com/formation-sdk/formation/formation"
)

// duplicateGrace is how long a second revision of the current template is tolerated.
// Kubernetes' conformance suite makes one, and expects to find both.
const duplicateGrace = 10 * time.Second

// revisions is a native set's history.
type revisions struct {
	history *history.History
	// duplicates hold the same bytes as the current revision.
	duplicates      []*appsv1.ControllerRevision
	duplicateHashes []string
}

func (s *native) loadRevisions(ctx context.Context, view formation.View) error {
	data, err := history.TemplateData(&s.Spec.Template)
	if err != nil {
		return err
	}
	s.history, err = history.Load(ctx, view, history.Wanted{
		Owner: s.DaemonSet, Selector: s.selector, Data: data, HashLabel: hashLabel,
		Equivalent: history.HoldsTemplate(&s.Spec.Template),
		Usable:     func(r *appsv1.ControllerRevision) bool { return len(hashOf(r)) <= validation.LabelValueMaxLength },
		Collisions: ptr.Deref(s.Status.CollisionCount, 0),
		Name: func(collisions int32) (string, map[string]string) {
			hash, labels := s.templateHash(collisions), map[string]string{}
			maps.Copy(labels, s.Spec.Template.Labels)
			labels[hashLabel] = hash
			room := validation.DNS1123SubdomainMaxLength - len(hash) - 1
			return strings.TrimRight(s.Name[:min(len(s.Name), room)], ".") + "-" + hash, labels
		},
	})
	if err != nil {
		return err
	}
	for _, r := range s.history.All() {
		if current := s.history.Update; r != current && r.DeletionTimestamp == nil && bytes.Equal(r.Data.Raw, current.Data.Raw) {
			s.duplicates = append(s.duplicates, r)
			if hashOf(r) != hashOf(current) {
				s.duplicateHashes = append(s.duplicateHashes, hashOf(r))
			}
		}
	}
	return nil
}

// templateHash is the built-in controller's hash. It changes with the Go types, so it only names new revisions.
func (s *native) templateHash(collisions int32) string {
	data := []byte(dump.ForHash(s.Spec.Template))
	if collisions > 0 || s.Status.CollisionCount != nil {
		data = binary.LittleEndian.AppendUint64(data, uint64(uint32(collisions)))
	}
	return history.ShortHash(data)
}

// hashOf returns the hash that a revision's pods are labelled with. It is read from the revision, and never computed again.
func hashOf(r *appsv1.ControllerRevision) string { return cmp.Or(r.Labels[hashLabel], r.Name) }

func hashesOnPods(pods []*corev1.Pod) sets.Set[string] {
	hashes := sets.New[string]()
	for _, pod := range pods {
		hashes.Insert(pod.Labels[hashLabel])
	}
	return hashes
}

// trim deletes the duplicate revisions once their pods are relabelled, and the revisions beyond the
// limit. An old revision that a pod still runs stays, but counts towards the limit.
func (s *native) trim(view formation.View, pods []*corev1.Pod) (deletes []formation.Resource) {
	current, limit := s.history.Update, int(ptr.Deref(s.Spec.RevisionHistoryLimit, 10))
	if len(s.duplicates) == 0 && len(s.history.All()) <= limit {
		return nil
	}
	inUse := hashesOnPods(pods)
	for _, r := range s.duplicates {
		made := slices.MaxFunc([]time.Time{r.CreationTimestamp.Time, current.CreationTimestamp.Time}, time.Time.Compare)
		awaitsRelabel := inUse.Has(hashOf(r)) && hashOf(r) != hashOf(current)
		adopted := metav1.GetControllerOfNoCopy(r) != nil
		if view.Reached(made.Add(duplicateGrace)) && !awaitsRelabel && adopted {
			deletes = append(deletes, formation.Discard(r))
		}
	}
	for _, r := range s.history.All() {
		limit -= countIf(r != current && limit > 0 && inUse.Has(hashOf(r)) && !slices.Contains(s.duplicates, r))
	}
	return append(deletes, s.history.Trim(limit, func(r *appsv1.ControllerRevision) bool {
		return inUse.Has(hashOf(r)) || slices.Contains(s.duplicates, r)
	})...)
}
