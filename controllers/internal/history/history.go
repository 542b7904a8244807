// Package history keeps a workload's ControllerRevisions as the built-in controllers do,
// so that kubectl rollout works on them, and either side can take over from the other.
package history

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

// sameAsKey, on a revision, is the digest of other data that is known to mean the same.
const sameAsKey = "formation/same-as"

// Wanted describes the revision that a workload asks for.
type Wanted struct {
	Owner    client.Object
	Selector labels.Selector
	Data     []byte // from Encode, TemplateData or SpecData
	// Equivalent reports whether other bytes mean the same as Data.
	Equivalent func(data []byte) bool
	// Trusted names the revision that the owner's status has for this very generation, if
	// it has one. That holds even if a newer API server has since added defaults.
	Trusted string
	// Usable reports whether pods can be made from a revision. Nil means that they can.
	Usable func(*appsv1.ControllerRevision) bool

	// HashLabel, if set, is a label that a revision which lacks it gets, with its own name as the value.
	HashLabel string

	// Collisions is the count in the owner's status.
	Collisions int32
	// Name returns the name and the labels of a new revision.
	Name func(collisions int32) (name string, labels map[string]string)
}

// History is a workload's revisions. They are shared with the cache.
type History struct {
	// Update is the one that is wanted. It may be about to be created.
	Update *appsv1.ControllerRevision
	// Collisions is the count for the owner's status.
	Collisions int32

	wanted Wanted
	all    []*appsv1.ControllerRevision // those of the owner, oldest first
	fresh  bool                         // Update does not exist
	sameAs string                       // what Update's annotation should be, if it needs one
}

// Load finds the wanted revision by its content, never by its name: names are hashes of
// an encoding, and that has changed between releases of Kubernetes.
func Load(ctx context.Context, view formation.View, w Wanted) (*History, error) {
	all, err := formation.Members(ctx, view, &appsv1.ControllerRevision{}, w.Selector)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b *appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	h := &History{wanted: w, all: all, Collisions: w.Collisions}
	h.Update = h.find()
	return h, h.name(ctx, view)
}

func (h *History) find() *appsv1.ControllerRevision {
	w := h.wanted
	newest := func(matches func(*appsv1.ControllerRevision) bool) *appsv1.ControllerRevision {
		for _, r := range slices.Backward(h.all) {
			if (w.Usable == nil || w.Usable(r)) && matches(r) {
				return r
			}
		}
		return nil
	}
	if equal := newest(func(r *appsv1.ControllerRevision) bool { return bytes.Equal(r.Data.Raw, w.Data) }); equal != nil {
		return equal
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(w.Data))
	same := func(r *appsv1.ControllerRevision) bool {
		return r.Annotations[sameAsKey] == digest || w.Equivalent(r.Data.Raw)
	}
	trusted := newest(func(r *appsv1.ControllerRevision) bool { return r.Name == w.Trusted })
	if trusted == nil {
		return newest(same)
	}
	if !same(trusted) {
		h.sameAs = digest // or the next generation, even one that only scales, would roll the pods
	}
	return trusted
}

// name counts the collisions, and makes Update if there is none. It counts in either
// case, so that the pass after the one that created a revision arrives at the same count.
func (h *History) name(ctx context.Context, view formation.View) error {
	w := h.wanted
	for ; ; h.Collisions++ {
		name, labels := w.Name(h.Collisions)
		if h.Update != nil && h.Update.Name == name {
			return nil
		}
		holder := &appsv1.ControllerRevision{}
		err := view.Get(ctx, client.ObjectKey{Namespace: w.Owner.GetNamespace(), Name: name}, holder)
		switch {
		case client.IgnoreNotFound(err) != nil:
			return err
		case err == nil && !bytes.Equal(holder.Data.Raw, w.Data):
			continue
		case h.Update != nil:
		case apierrors.IsNotFound(err):
			h.fresh, h.Update = true, &appsv1.ControllerRevision{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, Annotations: maps.Clone(w.Owner.GetAnnotations())},
				Data:       runtime.RawExtension{Raw: w.Data},
				Revision:   h.highest() + 1,
			}
		default:
			h.Update = holder // an earlier owner's, about to be collected; it is made anew then
		}
		return nil
	}
}

func (h *History) highest() int64 {
	if len(h.all) == 0 {
		return 0
	}
	return h.all[len(h.all)-1].Revision
}

// ShortHash is the built-in controllers' hash: FNV-1a, in characters that form no words.
func ShortHash(data []byte) string {
	hash := fnv.New32a()
	hash.Write(data)
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}

// NameAfter returns a [Wanted.Name] for a workload that has no built-in twin. The hash is
// of the data, so no Go type has a part in it.
func NameAfter(owner string, data []byte, labels func(hash string) map[string]string) func(int32) (string, map[string]string) {
	return func(collisions int32) (string, map[string]string) {
		hash := ShortHash(strconv.AppendInt(slices.Clip(data), int64(collisions), 10))
		return owner + "-" + hash, labels(hash)
	}
}

// Named returns a revision of the owner, or nil.
func (h *History) Named(name string) *appsv1.ControllerRevision {
	if i := slices.IndexFunc(h.all, func(r *appsv1.ControllerRevision) bool { return r.Name == name }); i >= 0 {
		return h.all[i]
	}
	return nil
}

// All returns the owner's revisions, oldest first.
func (h *History) All() []*appsv1.ControllerRevision { return h.all }

func (h *History) lacksHash(r *appsv1.ControllerRevision) bool {
	return h.wanted.HashLabel != "" && r.Labels[h.wanted.HashLabel] == "" && len(r.Name) <= validation.LabelValueMaxLength
}

// Keep returns the Set that adopts revisions, creates the wanted one, and after a
// rollback renumbers it as the newest.
func (h *History) Keep() formation.Resource {
	var slots []formation.Slot
	for _, r := range h.all {
		if r.DeletionTimestamp == nil {
			slots = append(slots, formation.Slot{Key: r.Name})
		}
	}
	if h.fresh {
		slots = append(slots, formation.Slot{Key: h.Update.Name})
	}
	number := h.Update.Revision
	if !h.fresh && len(h.all) > 0 && h.all[len(h.all)-1] != h.Update {
		number = h.highest() + 1
	}
	return formation.Set[*appsv1.ControllerRevision]{
		Name: "revisions", Slots: slots, Strategy: formation.StrategyFunc(keepAll), Adopt: h.wanted.Selector, Silent: true,
		// Only one that is terminating is no member, and that is not released but left to go.
		Release: true,
		Identify: func(r *appsv1.ControllerRevision) (formation.Instance, bool) {
			stale := h.lacksHash(r) || r.Name == h.Update.Name && (r.Revision != number || h.sameAs != "" && r.Annotations[sameAsKey] != h.sameAs)
			return formation.Instance{Key: r.Name, Health: formation.Health{State: status.Ready}, Stale: stale}, r.DeletionTimestamp == nil
		},
		Build: func(slot formation.Slot) (*appsv1.ControllerRevision, error) {
			r := cmp.Or(h.Named(slot.Key), h.Update)
			return &appsv1.ControllerRevision{
				ObjectMeta: metav1.ObjectMeta{Name: r.Name, Labels: r.Labels, Annotations: r.Annotations},
				Data:       r.Data, Revision: r.Revision,
			}, nil
		},
		Update: func(_ formation.Slot, r *appsv1.ControllerRevision) error {
			if h.lacksHash(r) {
				metav1.SetMetaDataLabel(&r.ObjectMeta, h.wanted.HashLabel, r.Name)
			}
			if r.Name != h.Update.Name {
				return nil
			}
			if r.Revision = number; h.sameAs != "" {
				metav1.SetMetaDataAnnotation(&r.ObjectMeta, sameAsKey, h.sameAs)
			}
			return nil
		},
	}.ToResource()
}

func keepAll(slots []formation.Slot) (d formation.Decision) {
	for _, slot := range slots {
		if len(slot.Instances) == 0 {
			d.Create = append(d.Create, slot.Key)
		} else if slot.Instances[0].Stale {
			d.Update = append(d.Update, slot.Instances[0])
		}
	}
	return d
}

// Trim returns the deletes that leave at most limit revisions beside those in use. A
// negative limit keeps all.
func (h *History) Trim(limit int, inUse func(*appsv1.ControllerRevision) bool) (deletes []formation.Resource) {
	if limit < 0 || len(h.all) <= limit {
		return nil
	}
	unused := slices.DeleteFunc(slices.Clone(h.all), func(r *appsv1.ControllerRevision) bool {
		return r == h.Update || r.DeletionTimestamp != nil || inUse(r)
	})
	for _, r := range unused[:max(len(unused)-limit, 0)] {
		if r.UID == "" || metav1.GetControllerOfNoCopy(r) != nil { // an adoption comes first
			deletes = append(deletes, formation.Discard(r))
		}
	}
	return deletes
}
