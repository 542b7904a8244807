package write

import (
	"context"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/cache"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/view"
	"github.com/formation-sdk/formation/internal/manifest"
)

// A Client can change a cluster, but only through the writers that it makes.
type Client struct {
	client  client.Client
	manager string
}

// NewClient returns a Client that writes under a field manager.
func NewClient(c client.Client, manager string) Client {
	return Client{client.WithFieldOwner(c, manager), manager}
}

// Live is the Writer that changes a cluster.
type Live struct {
	api   Client
	owner *OwnerCheck
	view  *view.Reader // what authors' hooks read through
	wrote atomic.Bool
}

// Writer returns the Writer for one pass.
func (c Client) Writer(owner *OwnerCheck, reader *view.Reader) *Live {
	return &Live{api: c, owner: owner, view: reader}
}

// Wrote implements [Writer].
func (l *Live) Wrote() bool { return l.wrote.Load() }

// Confirm implements [Writer].
func (l *Live) Confirm(ctx context.Context, proof Proof) error { return l.owner.confirm(ctx, proof) }

// Patch implements [Writer].
func (l *Live) Patch(ctx context.Context, p Patch) (client.Object, error) {
	patch, err := p.locked()
	if err != nil {
		return nil, err
	}
	reply, sent := p.Kind.New(), time.Now()
	if p.Undecodable {
		reply = object.Unstructured(p.Kind.GVK)
	}
	reply = named(reply, client.ObjectKeyFromObject(p.Before))
	if p.Status {
		err = l.api.client.Status().Patch(ctx, reply, patch)
	} else {
		err = l.api.client.Patch(ctx, reply, patch)
	}
	if err != nil {
		return nil, err
	}
	if p.Undecodable {
		l.wrote.Store(true)
		return reply, nil
	}
	l.takeReply(p.Kind, reply)
	if p.Kind == l.owner.Owners {
		l.owner.noteWrite(sent, p.Before, reply)
	}
	return reply, nil
}

// Create implements [Writer].
func (l *Live) Create(ctx context.Context, k *cache.Kind, obj client.Object) error {
	if err := l.api.client.Create(ctx, obj, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		return err
	}
	cached, err := object.As(k.Empty, obj)
	if err == nil {
		l.takeReply(k, cached)
	}
	return err
}

// TryCreate implements [Writer].
func (l *Live) TryCreate(ctx context.Context, obj manifest.Object) error {
	err := l.api.client.Create(ctx, &unstructured.Unstructured{Object: obj}, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
	if err == nil || onlyForLackOfRoom(err) {
		return nil
	}
	return err
}

// Delete implements [Writer].
func (l *Live) Delete(ctx context.Context, d Delete) error {
	if err := l.api.Delete(ctx, d); err != nil {
		return err
	}
	l.wrote.Store(true)
	switch key := client.ObjectKeyFromObject(d.Object); {
	case !d.At.IsZero():
	case d.Propagation == metav1.DeletePropagationForeground: // it stays until the garbage collector has seen it
		d.Kind.MarkDeleting(key, d.Object.GetUID(), time.Now(), metav1.FinalizerDeleteDependents)
	default:
		return d.Kind.RefreshMetadata(ctx, key)
	}
	return nil
}

// Delete is for the one write that belongs to no pass: that of a child whose owner is gone.
func (c Client) Delete(ctx context.Context, d Delete) error {
	key := client.ObjectKeyFromObject(d.Object)
	lock := client.Preconditions{UID: new(d.Object.GetUID())}
	if !d.AnyVersion {
		lock.ResourceVersion = new(d.Object.GetResourceVersion())
	}
	target := &metav1.PartialObjectMetadata{} // for any other type the client decodes the reply, and then twice more
	target.SetGroupVersionKind(d.Kind.GVK)
	err := c.client.Delete(ctx, named(target, key), lock, client.PropagationPolicy(d.Propagation))
	if err == nil && !d.At.IsZero() {
		d.Kind.MarkDeleting(key, d.Object.GetUID(), d.At)
	}
	return err
}

// Skip implements [Writer].
func (l *Live) Skip(*cache.Kind, client.ObjectKey, Prediction) error { return nil }

// Call implements [Writer].
func (l *Live) Call(hook func(client.Client) (bool, error), _ bool) (bool, error) {
	return fault.Try(func() (bool, error) { return hook(hookClient{l.api.client, l.view}) })
}

// maxPrefix leaves room in a label value for the generated part of a name.
const maxPrefix = 58

// GenerateName implements [Writer]. The API server could do this too, but it would choose
// another name for each try, and so duplicate a member whose create had landed after all.
func (l *Live) GenerateName(prefix, _ string) string {
	return prefix[:min(len(prefix), maxPrefix)] + utilrand.String(5)
}

// CanLock implements [Writer].
func (l *Live) CanLock(seen client.Object) bool {
	return seen.GetUID() != "" && seen.GetResourceVersion() != ""
}

func (l *Live) takeReply(k *cache.Kind, reply client.Object) {
	l.wrote.Store(true)
	k.Put(reply)
}

func named(obj client.Object, key client.ObjectKey) client.Object {
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return obj
}
