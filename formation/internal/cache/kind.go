// Package cache is the engine's picture of the cluster. It differs from an informer
// cache in three ways. It shows our own writes at once, without making a reader
// wait for the watch. It holds only the metadata of objects that are not ours. And
// a kind that cannot be watched is a state to report, not a reason to stop.
package cache

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// IndexFunc returns the values under which an object is found.
type IndexFunc func(client.Object) []string

// Spec says how one kind is watched.
type Spec struct {
	GVK schema.GroupVersionKind
	// Empty is an empty object of the kind, in the Go type that it is cached in.
	Empty client.Object
	// Namespaces, if there are any, limit a namespaced kind. They are distinct.
	Namespaces []string
	// Whole selects the objects that are cached whole, and Stripped those of which
	// only metadata is. The two must not overlap. Nil selects nothing.
	Whole, Stripped labels.Selector
	// Annotations are the only ones that a stripped object keeps. Others can hold a
	// copy of the content, as kubectl's last-applied-configuration does.
	Annotations []string
	// Slim drops the managedFields of whole objects too, which are half of a small one.
	Slim bool
	// Project, if set, returns what is kept of a whole object, in place of Slim.
	Project func(client.Object) client.Object
	// InOtherShard, if set, picks the objects of Whole of which only metadata is kept all the same, until [Kind.Fill].
	InOtherShard func(client.Object) bool
	// Indexes may be given an [Undecodable]. Project and Orders never are.
	Indexes map[string]IndexFunc
	// Orders has the indexes that are kept sorted. Their kind must be cached whole.
	Orders map[string]OrderFunc
	// Changed is called after each watch event. Either object may be nil.
	Changed func(old, current client.Object)
	// StateChanged is called when the result of Err changes.
	StateChanged func()
}

// Kind is the cache of one kind. What it returns is shared, and must not be changed.
type Kind struct {
	Spec
	// Direct reads past the cache.
	Direct  Direct
	cluster Cluster
	monitor *Monitor

	whole, stripped *store // the first of each table
	stores          []*store
	settled         chan struct{} // closed once each watch has listed or failed

	mu         sync.Mutex
	errs       map[*store]error
	namespaced bool
	contents   map[client.ObjectKey]client.Object // live reads of stripped objects
}

// NewKind returns a cache that does nothing until it is started. The monitor is nil
// only for a cache that will not watch.
func NewKind(c Cluster, monitor *Monitor, spec Spec) *Kind {
	k := &Kind{
		Spec: spec, Direct: Direct{c.Client, spec.GVK, spec.Empty}, cluster: c, monitor: monitor, namespaced: true,
		settled:  make(chan struct{}),
		errs:     map[*store]error{},
		contents: map[client.ObjectKey]client.Object{},
	}
	switch {
	case spec.Whole == nil:
	case spec.Project != nil:
		k.whole = k.newTable(k.project)
	case spec.Slim:
		k.whole = k.newTable(k.slim)
	case spec.InOtherShard != nil:
		k.whole = k.newTable(k.stripIfInOtherShard)
	default:
		k.whole = k.newTable(nil)
	}
	if spec.Stripped != nil {
		k.stripped = k.newTable(k.strip)
	}
	if monitor != nil {
		monitor.kinds = append(monitor.kinds, k)
	}
	return k
}

// newTable adds a store for each namespace, and returns the first.
func (k *Kind) newTable(strip func(client.Object) client.Object) *store {
	t := &table{
		indexers: k.Indexes, orders: k.Orders,
		entries: map[client.ObjectKey]entry{},
		sorted:  map[indexKey][]client.Object{},
		index:   map[indexKey]keySet{},
	}
	namespaces := k.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		s := &store{table: t, kind: k, namespace: namespace, strip: strip, changed: k.Changed}
		s.feed = newFeed(s)
		s.listed = func() { k.setErr(s, nil) }
		k.errs[s], k.stores, t.stores = errNotListed, append(k.stores, s), append(t.stores, s)
	}
	return t.stores[0]
}

func (k *Kind) project(obj client.Object) client.Object {
	if DecodeErr(obj) != nil {
		return obj
	}
	return k.Project(obj)
}

func (k *Kind) slim(obj client.Object) client.Object {
	entries := obj.GetManagedFields()
	if entries == nil { // it may be shared already
		return obj
	}
	for _, entry := range entries {
		if version := entry.APIVersion[strings.IndexByte(entry.APIVersion, '/')+1:]; version != k.GVK.Version && version != "" {
			k.whole.feed.otherVersions.LoadOrStore(entry.APIVersion, nil)
		}
	}
	obj.SetManagedFields(nil)
	return obj
}

// OtherVersions returns the other apiVersions that have been in the managedFields which Slim has dropped.
func (k *Kind) OtherVersions() (versions []string) {
	for key := range k.whole.feed.otherVersions.Range {
		version, _ := key.(string)
		versions = append(versions, version)
	}
	return versions
}

func (k *Kind) strip(obj client.Object) client.Object {
	kept := metav1.ObjectMeta{
		Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID(),
		ResourceVersion: obj.GetResourceVersion(), Generation: obj.GetGeneration(),
		CreationTimestamp: obj.GetCreationTimestamp(), DeletionTimestamp: obj.GetDeletionTimestamp(),
		Labels: obj.GetLabels(), OwnerReferences: obj.GetOwnerReferences(), Finalizers: obj.GetFinalizers(),
	}
	annotations := obj.GetAnnotations()
	for _, key := range k.Annotations {
		if value, ok := annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&kept, key, value)
		}
	}
	stripped := &metav1.PartialObjectMetadata{ObjectMeta: kept}
	stripped.SetGroupVersionKind(k.GVK)
	return stripped
}

// New returns an empty object of the kind.
func (k *Kind) New() client.Object {
	return Copy(k.Empty)
}

// Copy returns a deep copy of obj.
func Copy[T client.Object](obj T) T {
	copied, _ := obj.DeepCopyObject().(T)
	return copied
}

// Namespaced reports the kind's scope. Until the kind is installed it says yes.
func (k *Kind) Namespaced() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.namespaced
}

// Peek returns the latest that is known of an object, which may be only its
// metadata, an [Undecodable], or nil. It sends no request.
func (k *Kind) Peek(key client.ObjectKey) client.Object {
	// An object whose label changes is in both stores until both watches show it.
	whole, stripped := k.whole.get(key), k.stripped.get(key)
	lostLabel := whole != nil && stripped != nil && Newer(stripped.GetResourceVersion(), whole.GetResourceVersion())
	if whole == nil || lostLabel {
		return stripped
	}
	return whole
}

// Outside reports whether the namespace is one that is not watched.
func (k *Kind) Outside(namespace string) bool {
	return len(k.Namespaces) > 0 && namespace != "" && !slices.Contains(k.Namespaces, namespace)
}

// Check reports why the cache cannot answer for a namespace. Empty means all that it watches.
func (k *Kind) Check(namespace string) error {
	if k.Outside(namespace) {
		return errors.NewBadRequest(fmt.Sprintf("the operator is limited to namespace %q", strings.Join(k.Namespaces, ",")))
	}
	return k.Err()
}

// Get returns the whole object, or nil if there is none. One that is cached
// stripped costs a live read per version, until Forget.
func (k *Kind) Get(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	return decoded(k.get(ctx, key))
}

// decoded makes an error of an Undecodable.
func decoded(obj client.Object, err error) (client.Object, error) {
	if err := cmp.Or(err, DecodeErr(obj)); err != nil {
		return nil, err
	}
	return obj, nil
}

func (k *Kind) get(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	if err := k.Check(key.Namespace); err != nil {
		return nil, err
	}
	known := k.Peek(key)
	if _, stripped := known.(*metav1.PartialObjectMetadata); !stripped {
		return known, nil
	}
	k.mu.Lock()
	content := k.contents[key]
	k.mu.Unlock()
	if content != nil && content.GetResourceVersion() == known.GetResourceVersion() {
		if deletion := known.GetDeletionTimestamp(); deletion != nil {
			return Deleting(content, deletion.Time), nil // our own delete makes no new version
		}
		return content, nil
	}
	content, err := k.refresh(ctx, key)
	if content != nil {
		k.mu.Lock()
		k.contents[key] = content
		k.mu.Unlock()
	}
	return content, err
}

// Forget drops the content that Get remembered.
func (k *Kind) Forget(key client.ObjectKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.contents, key)
}

// Refresh reads an object live, and brings the cache up to it. It returns nil if there
// is none. After ErrUndecodable the cache is up to date too.
func (k *Kind) Refresh(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	return decoded(k.refresh(ctx, key))
}

// RefreshMetadata is Refresh for a caller that needs only the cache's metadata to be current.
func (k *Kind) RefreshMetadata(ctx context.Context, key client.ObjectKey) error {
	_, err := k.refresh(ctx, key)
	return err
}

func (k *Kind) refresh(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	// Only what was there before the read can be known to be gone after it.
	before := k.BeforeRead(key)
	switch obj, err := k.Direct.read(ctx, key); {
	case err == nil:
		before.Compare(obj)
		k.Put(obj)
		return obj, nil
	case !errors.IsNotFound(err):
		return nil, err
	}
	for s, old := range before.sightings {
		if old.obj != nil {
			s.markGone(key, old.obj.GetUID())
		}
	}
	return nil, nil
}

// Put records an object that the API server has just returned, and takes it over.
func (k *Kind) Put(obj client.Object) {
	if s := k.storeFor(obj); s != nil {
		s.put(obj)
	}
}

// storeFor returns the store whose selector matches obj, or nil.
func (k *Kind) storeFor(obj client.Object) *store {
	switch set := labels.Set(obj.GetLabels()); {
	case k.whole != nil && k.Whole.Matches(set):
		return k.whole.in(obj.GetNamespace())
	case k.stripped != nil && k.Stripped.Matches(set):
		return k.stripped.in(obj.GetNamespace())
	}
	return nil
}

// MarkDeleting records that the API server has accepted a delete. It saves reading the object
// back: whether it is gone or only terminating, it shows as terminating until the watch tells.
// Finalizers are those that the delete has added.
func (k *Kind) MarkDeleting(key client.ObjectKey, uid types.UID, at time.Time, finalizers ...string) {
	k.whole.in(key.Namespace).markDeleting(key, uid, at, finalizers)
	k.stripped.in(key.Namespace).markDeleting(key, uid, at, finalizers)
}

// Deleting returns obj as terminating.
func Deleting(obj client.Object, at time.Time) client.Object {
	if obj.GetDeletionTimestamp() == nil {
		obj = Copy(obj)
		obj.SetDeletionTimestamp(&metav1.Time{Time: at})
	}
	return obj
}

// Objects is Peek for all of Keys, in no order. The slice is the caller's.
func (k *Kind) Objects(index, value string) []client.Object {
	if k.stripped == nil {
		return k.whole.objects(indexKey{index, value})
	}
	found := k.keySet(index, value)
	objects := make([]client.Object, 0, len(found))
	for key := range found {
		if obj := k.Peek(key); obj != nil {
			objects = append(objects, obj)
		}
	}
	return objects
}

// Keys returns the keys under a value of an index, or with no index all keys, in order.
func (k *Kind) Keys(index, value string) []client.ObjectKey {
	keys := k.keySet(index, value).UnsortedList()
	slices.SortFunc(keys, func(a, b client.ObjectKey) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return keys
}

// keySet has each key once, although an object whose label changes may be in both stores.
func (k *Kind) keySet(index, value string) sets.Set[client.ObjectKey] {
	found := sets.New[client.ObjectKey]()
	k.whole.collect(found, indexKey{index, value})
	k.stripped.collect(found, indexKey{index, value})
	return found
}
