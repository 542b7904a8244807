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
	// Trusted, if set, names the revision that the owner's status has for its current generation.
	// That revision is still the wanted one if a newer API server has since added defaults to the spec.
	Trusted string
	// Usable reports whether pods can be made from a revision. Nil means that they can.
	Usable func(*appsv1.ControllerRevision) bool

	// HashLabel, if set, is added to each revision that lacks it, with the revision's name as its value.
	HashLabel string

	// Collisions is the count in the owner's status.
	Collisions int32
	// Name returns the name and the labels of a new revision.
	Name func(collisions int32) (name string, labels map[string]string)
}

// History is a workload's revisions. They are shared with the cache.
type History struct {
	// Update is the wanted revision. It may not exist yet.
	Update *appsv1.ControllerRevision
	// Collisions is the count for the owner's status.
	Collisions int32

	wanted      Wanted
	all         []*appsv1.ControllerRevision // those of the owner, oldest first
	needsCreate bool                         // Update does not exist
	sameAs      string                       // what Update's annotation should be, if it needs one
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
	return h, h.resolveName(ctx, view)
}

// ForStatus returns the history that Build has attached to its formation, or nil if Build has
// failed or attached none. Adopting, renumbering and trimming change neither Update's name nor
// the revisions in use, so Build's answer still holds after the pass's writes.
//
// The exception is a pass that had to create Update, for which the history is loaded again. The
// create may have been refused, or may have found the name taken by a revision that the cache
// had not shown. Status must not publish such a name, since the next pass may trust it.
func ForStatus(ctx context.Context, view formation.View, report formation.Report) (*History, error) {
	h, attached := formation.Attached[*History](report)
	if attached && h.needsCreate {
		return Load(ctx, view, h.wanted)
	}
	return h, nil
}

// find returns the newest usable revision that has the wanted content, or nil.
func (h *History) find() *appsv1.ControllerRevision {
	w := h.wanted
	newest := func(matches func(*appsv1.ControllerRevision) bool) *appsv1.ControllerRevision {
		for _, r := range slices.Backward(h.all) {
			usable := w.Usable == nil || w.Usable(r)
			if usable && matches(r) {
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

// resolveName counts the name collisions, and builds Update if no revision has the wanted content.
// It counts even if one has, so that the pass after a create arrives at the same count.
func (h *History) resolveName(ctx context.Context, view formation.View) error {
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
			h.needsCreate, h.Update = true, &appsv1.ControllerRevision{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, Annotations: maps.Clone(w.Owner.GetAnnotations())},
				Data:       runtime.RawExtension{Raw: w.Data},
				Revision:   h.highestNumber() + 1,
			}
		default:
			h.Update = holder // it belongs to an earlier owner, and is created again once it has been collected
		}
		return nil
	}
}

func (h *History) highestNumber() int64 {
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

// Named returns the owner's revision of that name, or nil.
func (h *History) Named(name string) *appsv1.ControllerRevision {
	if i := slices.IndexFunc(h.all, func(r *appsv1.ControllerRevision) bool { return r.Name == name }); i >= 0 {
		return h.all[i]
	}
	return nil
}

// All returns the owner's revisions, oldest first.
func (h *History) All() []*appsv1.ControllerRevision { return h.all }

func (h *History) lacksHashLabel(r *appsv1.ControllerRevision) bool {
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
	if h.needsCreate {
		slots = append(slots, formation.Slot{Key: h.Update.Name})
	}
	number := h.Update.Revision
	if !h.needsCreate && len(h.all) > 0 && h.all[len(h.all)-1] != h.Update {
		number = h.highestNumber() + 1
	}
	return formation.Set[*appsv1.ControllerRevision]{
		Name: "revisions", Slots: slots, Strategy: formation.StrategyFunc(keepAll), Adopt: h.wanted.Selector, Silent: true,
		// Identify rejects only terminating revisions, which the engine leaves to go rather than releasing.
		Release: true,
		Identify: func(r *appsv1.ControllerRevision) (formation.Instance, bool) {
			lacksSameAs := h.sameAs != "" && r.Annotations[sameAsKey] != h.sameAs
			stale := h.lacksHashLabel(r)
			if r.Name == h.Update.Name {
				stale = stale || r.Revision != number || lacksSameAs
			}
			return formation.Instance{Key: r.Name, Health: formation.Ready(), Stale: stale}, r.DeletionTimestamp == nil
		},
		Build: func(slot formation.Slot) (*appsv1.ControllerRevision, error) {
			r := cmp.Or(h.Named(slot.Key), h.Update)
			return &appsv1.ControllerRevision{
				ObjectMeta: metav1.ObjectMeta{Name: r.Name, Labels: r.Labels, Annotations: r.Annotations},
				Data:       r.Data, Revision: r.Revision,
			}, nil
		},
		Update: func(_ formation.Slot, r *appsv1.ControllerRevision) error {
			if h.lacksHashLabel(r) {
				metav1.SetMetaDataLabel(&r.ObjectMeta, h.wanted.HashLabel, r.Name)
			}
			if r.Name != h.Update.Name {
				return nil
			}
			r.Revision = number
			if h.sameAs != "" {
				metav1.SetMetaDataAnnotation(&r.ObjectMeta, sameAsKey, h.sameAs)
			}
			return nil
		},
	}.ToResource()
}

// keepAll is the strategy that creates and updates revisions, and deletes none.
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
		if r.UID == "" || metav1.GetControllerOfNoCopy(r) != nil { // a revision is adopted before it is deleted
			deletes = append(deletes, formation.Discard(r))
		}
	}
	return deletes
}
