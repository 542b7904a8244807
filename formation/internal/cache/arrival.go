package cache

import (
	"cmp"
	"context"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/kinds"
)

// CRDs tells kinds that are not installed when to look again. Its watch starts
// only when the first of them needs it.
type CRDs struct {
	kind *Kind

	mu      sync.Mutex
	waiting map[string]chan struct{} // by API group
}

// NewCRDs returns a CRDs that has not started.
func NewCRDs(c Cluster) *CRDs {
	crds := &CRDs{waiting: map[string]chan struct{}{}}
	crds.kind = NewKind(c, crds, Spec{
		GVK: kinds.CRD.WithVersion("v1"), Empty: &metav1.PartialObjectMetadata{}, Stripped: labels.Everything(),
		Changed: func(old, current client.Object) {
			_, group, _ := strings.Cut(cmp.Or(current, old).GetName(), ".")
			crds.mu.Lock()
			defer crds.mu.Unlock()
			if waiting, ok := crds.waiting[group]; ok {
				close(waiting)
				delete(crds.waiting, group)
			}
		},
		StateChanged: func() {},
	})
	return crds
}

// changed returns a channel that is closed at the next event of a CRD of the group.
func (c *CRDs) changed(group string) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting[group] == nil {
		c.waiting[group] = make(chan struct{})
	}
	return c.waiting[group]
}

// await blocks until changed is closed. It returns false at once where no event
// would come, and the caller has to poll.
func (c *CRDs) await(ctx context.Context, group string, changed <-chan struct{}) bool {
	if kinds.BuiltIn(group) {
		return false
	}
	c.kind.Start(ctx)
	if c.kind.Wait(ctx) != nil || c.kind.Err() != nil {
		return false
	}
	select {
	case <-changed:
	case <-ctx.Done():
	}
	return true
}
