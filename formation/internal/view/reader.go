// Package view is how one pass reads the cluster: for the engine, and behind formation.View for
// an author's code. Each read is checked against the Definition, has the owner woken when its
// result changes, and notes the Secrets that it returns.
package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/catalog"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/redact"
	"github.com/formation-sdk/formation/formation/internal/wake"
	"github.com/formation-sdk/formation/internal/kinds"
)

// ErrNoReader is what a nil Reader returns.
var ErrNoReader = errors.New("this View is not from the engine")

// A Reader serves one pass, and is safe for concurrent use. It is a client.Reader on the caches.
type Reader struct {
	Caches *catalog.Caches
	// API reads from the API server.
	API     client.Reader
	Wake    wake.Tracker
	Secrets *redact.Secrets
	Owner   object.ID
	// Replaced may be nil.
	Replaced Replaced
	// OnRead, if set, is told what an author's code asks for: an object, with no name a list,
	// and with no kind the time or something of the owner's own.
	OnRead func(object.ID)

	requested  requested
	undeclared atomic.Pointer[error]
}

// Undeclared returns the error of a read that the Definition does not allow, if there has been one.
func (r *Reader) Undeclared() error {
	if err := r.undeclared.Load(); err != nil {
		return *err
	}
	return nil
}

// Note calls OnRead.
func (r *Reader) Note(id object.ID) {
	if r != nil && r.OnRead != nil {
		r.OnRead(id)
	}
}

// NoteList is Note for a list. One by a label whose value starts with the owner's name is taken to be of the owner's own objects.
func (r *Reader) NoteList(kind schema.GroupKind, selector labels.Selector) {
	if r.OnRead == nil {
		return
	}
	var requirements labels.Requirements
	if selector != nil {
		requirements, _ = selector.Requirements()
	}
	namesOwner := slices.ContainsFunc(requirements, func(requirement labels.Requirement) bool {
		return slices.ContainsFunc(requirement.ValuesUnsorted(), func(value string) bool { return strings.HasPrefix(value, r.Owner.Key.Name) })
	})
	if namesOwner && kind != kinds.Secret && !r.Caches.Catalog.Find(kind).Is(catalog.Read) {
		kind = schema.GroupKind{}
	}
	r.OnRead(object.ID{Kind: kind})
}

// listable is Readable for a list.
func (r *Reader) listable(obj runtime.Object, opts []client.ListOption) (*cache.Kind, error) {
	k, err := r.Readable(obj)
	if err == nil && r.OnRead != nil {
		r.NoteList(k.GVK.GroupKind(), (&client.ListOptions{}).ApplyOptions(opts).LabelSelector)
	}
	return k, err
}

// track comes before a read from a cache.
func (r *Reader) track(what wake.Read, selector labels.Selector) {
	r.Wake.Watch(what, selector)
	r.Wake.Load(what, selector)
}

// Object returns the cache's own object with all its content, or nil if there is none.
func (r *Reader) Object(ctx context.Context, id object.ID) (client.Object, error) {
	r.track(wake.ReadOf(id), nil)
	if err := r.Caches.Need(ctx, id.Kind); err != nil {
		return nil, err
	}
	obj, err := r.Caches.Kinds[id.Kind].Get(ctx, id.Key)
	r.Secrets.Note(id.Kind, obj)
	return obj, err
}

// Peek returns what the cache has of an object, which may be only metadata, or nil. It sends no request.
func (r *Reader) Peek(id object.ID) client.Object {
	r.track(wake.ReadOf(id), nil)
	return r.Caches.Kinds[id.Kind].Peek(id.Key)
}

// PeekExisting is Peek, but the owner is not woken when a missing object arrives. So it costs
// nothing to ask about the name of each new member of a Set.
func (r *Reader) PeekExisting(id object.ID) client.Object {
	r.Wake.Load(wake.ReadOf(id), nil)
	if r.Caches.Kinds[id.Kind].Peek(id.Key) == nil {
		return nil
	}
	return r.Peek(id)
}

// Reserve claims the version seen of an object in k until the pass ends. See formation.View.Reserve.
func (r *Reader) Reserve(k *cache.Kind, seen client.Object) bool {
	id := object.IDOf(k.GVK.GroupKind(), seen)
	return r.Wake.Reserve(id, func() bool { return cache.Newer(object.Version(k.Peek(id.Key)), seen.GetResourceVersion()) })
}

// Shown is Object for an author's code, which sees a child that is being replaced as it was before.
func (r *Reader) Shown(ctx context.Context, id object.ID) (client.Object, error) {
	found, err := r.Object(ctx, id)
	if err != nil {
		return nil, err
	}
	return r.orPredecessor(ctx, id, found)
}

// Get is formation.View.Get.
func (r *Reader) Get(ctx context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	k, id, err := r.Locate(key, obj)
	if err != nil {
		return err
	}
	found, err := r.Shown(ctx, id)
	if err != nil {
		return fault.Read(fault.Within(id.String(), err))
	}
	if found == nil {
		resource, _ := meta.UnsafeGuessKindToResource(k.GVK)
		return apierrors.NewNotFound(resource.GroupResource(), key.Name)
	}
	return object.CopyInto(obj, found)
}

// Readable returns the cache for an object or a list that an author wants to read into.
func (r *Reader) Readable(obj runtime.Object) (*cache.Kind, error) {
	if r == nil {
		return nil, ErrNoReader
	}
	if object.IsNil(obj) {
		return nil, errors.New("cannot read into nil")
	}
	gvk, err := r.Caches.Catalog.KindOf(obj)
	if err != nil {
		return nil, err
	}
	if _, ok := obj.(client.ObjectList); ok && meta.IsListType(obj) {
		gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	}
	k, err := r.Caches.For(gvk, catalog.Readable, "Reads")
	if err != nil {
		r.undeclared.Store(&err)
	}
	return k, err
}

// Shared is Readable for a caller that gets the cache's own objects, and so needs their Go type.
func (r *Reader) Shared(kind client.Object, opts ...client.ListOption) (*cache.Kind, error) {
	k, err := r.listable(kind, opts)
	if err != nil {
		return nil, err
	}
	return k, catalog.CheckType(k, kind)
}

// Locate is Readable for one object, and also returns its ID.
func (r *Reader) Locate(key client.ObjectKey, obj client.Object) (*cache.Kind, object.ID, error) {
	k, err := r.Readable(obj)
	if err != nil {
		return nil, object.ID{}, err
	}
	if !k.Namespaced() {
		key.Namespace = ""
	}
	id := object.ID{Kind: k.GVK.GroupKind(), Key: key}
	lacksNamespace := key.Namespace == "" && k.Err() == nil && k.Namespaced()
	if key.Name == "" || lacksNamespace {
		return nil, id, fmt.Errorf("reading %s: the key lacks a name or a namespace", id)
	}
	r.Note(id)
	return k, id, nil
}

// Live is formation.View.Live.
func (r *Reader) Live() client.Reader { return liveReader{r} }

type liveReader struct{ view *Reader }

func (l liveReader) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	r := l.view
	k, id, err := r.Locate(key, obj)
	if err != nil {
		return err
	}
	r.Wake.Watch(wake.ReadOf(id), nil)
	if id != r.Owner { // which its own watch wakes
		if err := r.Caches.Need(ctx, id.Kind); err != nil {
			return fault.Read(err)
		}
	}
	baseline := k.BeforeRead(id.Key)
	var found client.Object
	notFound := r.API.Get(ctx, id.Key, obj, opts...)
	switch {
	case notFound == nil:
		found = obj
		r.Secrets.NoteCopy(id.Kind, obj)
		if len(opts) == 0 { // an option may allow an old version
			baseline.Compare(obj)
		}
	case !apierrors.IsNotFound(notFound):
		return fault.Read(k.Direct.ExplainGet(ctx, notFound, id.Key))
	}
	shown, err := r.orPredecessor(ctx, id, found)
	switch {
	case err != nil:
		return fault.Read(err)
	case shown == found:
		return notFound
	}
	return object.CopyInto(obj, shown)
}

func (l liveReader) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	r, options := l.view, (&client.ListOptions{}).ApplyOptions(opts)
	k, err := r.listable(list, opts)
	if err != nil {
		return err
	}
	what := readOfList(k, options)
	r.Wake.Watch(what, options.LabelSelector)
	if err := cmp.Or(r.Caches.Need(ctx, what.Kind), r.API.List(ctx, list, opts...)); err != nil {
		return fault.Read(k.Direct.ExplainList(ctx, err, opts...))
	}
	if err := r.addToLiveList(ctx, k, list, options); err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		r.Secrets.NoteCopy(what.Kind, item)
		return nil
	})
}
