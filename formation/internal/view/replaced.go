package view

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
)

// CopyPrefix starts the name of an object that holds the data of a child while the child is
// replaced. An author's lists leave such an object out.
const CopyPrefix = "formation-replaced-"

// Replaced knows the children that the engine has deleted in order to create them again. An
// author's code reads each as it was, until its successor exists. Otherwise Build would take
// the gap for a first install.
type Replaced interface {
	// Predecessors returns those of one kind. They must not be changed.
	Predecessors(ctx context.Context, kind schema.GroupKind) ([]client.Object, error)
}

// requested is what an author's code has read in one pass. A list is an ID with no key.
type requested struct {
	mu  sync.Mutex
	ids map[object.ID]bool
}

// WasRequested reports whether an author's code has read the object in this pass, or listed its kind.
func (r *Reader) WasRequested(id object.ID) bool {
	r.requested.mu.Lock()
	defer r.requested.mu.Unlock()
	return r.requested.ids[id] || r.requested.ids[object.ID{Kind: id.Kind}]
}

// predecessors notes an author's read, and returns the predecessors of its kind.
func (r *Reader) predecessors(ctx context.Context, read object.ID) ([]client.Object, error) {
	if r.Replaced == nil {
		return nil, nil
	}
	r.requested.mu.Lock()
	if r.requested.ids == nil {
		r.requested.ids = map[object.ID]bool{}
	}
	r.requested.ids[read] = true
	r.requested.mu.Unlock()
	return r.Replaced.Predecessors(ctx, read.Kind)
}

// standsFor reports whether a predecessor is shown in place of what was found under its name.
// It hides the terminating object too, whose status counts pods that it has lost or released.
func standsFor(old, found client.Object) bool {
	if found == nil {
		return true
	}
	return found.GetUID() == old.GetUID() && object.IsDeleting(found)
}

// orPredecessor returns what an author sees of an object, given what was found, which may be nil.
func (r *Reader) orPredecessor(ctx context.Context, id object.ID, found client.Object) (client.Object, error) {
	all, err := r.predecessors(ctx, id)
	for _, old := range all {
		if client.ObjectKeyFromObject(old) == id.Key && standsFor(old, found) {
			return old, nil
		}
	}
	return found, err
}

// withPredecessors returns what an author sees of a list. It may change listed.
func (r *Reader) withPredecessors(ctx context.Context, k *cache.Kind, listed []client.Object, matches func(client.Object) bool) ([]client.Object, error) {
	kind := k.GVK.GroupKind()
	all, err := r.predecessors(ctx, object.ID{Kind: kind})
	if err != nil {
		return nil, listFailed(k, err)
	}
	listed = slices.DeleteFunc(listed, isCopy)
	for _, old := range all {
		id := object.IDOf(kind, old)
		i := slices.IndexFunc(listed, func(obj client.Object) bool { return client.ObjectKeyFromObject(obj) == id.Key })
		cached := r.Peek(id)
		hasSuccessor := cached != nil && cached.GetUID() != old.GetUID()
		switch {
		case i >= 0 && standsFor(old, listed[i]):
			listed[i] = old
		case i < 0 && !hasSuccessor && matches(old):
			listed = append(listed, old)
		}
	}
	return listed, nil
}

func isCopy(obj client.Object) bool {
	return strings.HasPrefix(obj.GetName(), CopyPrefix) && obj.GetLabels()[ownership.ManagedByLabel] != ""
}

// addToLiveList is withPredecessors for a list from the API server. Only its first page gains items.
func (r *Reader) addToLiveList(ctx context.Context, k *cache.Kind, list client.ObjectList, options *client.ListOptions) error {
	items, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	listed := make([]client.Object, len(items))
	for i, item := range items {
		listed[i], _ = item.(client.Object)
	}
	shown, err := r.withPredecessors(ctx, k, slices.Clone(listed), func(old client.Object) bool {
		identity := fields.Set{"metadata.name": old.GetName(), "metadata.namespace": old.GetNamespace()}
		byFields := options.FieldSelector == nil || options.FieldSelector.Matches(identity)
		return options.Continue == "" && byFields && selects(readOfList(k, options).Namespace, options.LabelSelector, old)
	})
	if err != nil || slices.Equal(shown, listed) {
		return err
	}
	return setItems(list, k, shown)
}

func selects(namespace string, selector labels.Selector, obj client.Object) bool {
	inNamespace := namespace == "" || obj.GetNamespace() == namespace
	selected := selector == nil || selector.Matches(labels.Set(obj.GetLabels()))
	return inNamespace && selected
}

// isIndexed reports whether an object has a key in an index, or the index is empty.
func isIndexed(k *cache.Kind, index, key string, obj client.Object) bool {
	return index == "" || slices.Contains(k.Indexes[index](obj), key)
}

// ascendingPredecessors returns the predecessors that an Ascend passes, in its order.
func (r *Reader) ascendingPredecessors(k *cache.Kind, index, key string, from func(client.Object) bool) ([]client.Object, error) {
	kind := k.GVK.GroupKind()
	// An ordered kind is cached whole, so no request is sent.
	all, err := r.predecessors(context.Background(), object.ID{Kind: kind})
	all = slices.DeleteFunc(all, func(old client.Object) bool {
		return !standsFor(old, r.Peek(object.IDOf(kind, old))) || !isIndexed(k, index, key, old) || !from(old)
	})
	slices.SortFunc(all, k.Orders[index])
	return all, err
}

// mergeAscending puts sorted predecessors among the sorted objects, in place of those that they stand for.
func mergeAscending(replaced []client.Object, order cache.OrderFunc, objects iter.Seq[client.Object]) iter.Seq[client.Object] {
	if len(replaced) == 0 {
		return objects
	}
	return func(yield func(client.Object) bool) {
		rest := replaced
		for obj := range objects {
			for ; len(rest) > 0 && order(rest[0], obj) <= 0; rest = rest[1:] {
				if !yield(rest[0]) {
					return
				}
			}
			hidden := slices.ContainsFunc(replaced, func(old client.Object) bool { return old.GetUID() == obj.GetUID() })
			if !hidden && !yield(obj) {
				return
			}
		}
		slices.Values(rest)(yield)
	}
}
