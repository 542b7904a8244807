package cache

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/internal/kinds"
)

// automanagedLabel is on the APIServices of the groups that the API server serves itself.
const automanagedLabel = "kube-aggregator.kubernetes.io/automanaged"

// arrivals tells kinds that are not installed when to look again. A kind comes with a CRD, with
// an APIService, or with a new API server. The watches start only when a kind needs them.
type arrivals struct {
	crds, apiServices *Kind

	mu      sync.Mutex
	waiting map[string]chan struct{} // by API group
}

func newArrivals(c Cluster, m *Monitor) *arrivals {
	a := &arrivals{waiting: map[string]chan struct{}{}}
	watch := func(kind schema.GroupKind) *Kind {
		return NewKind(c, m, Spec{
			GVK: kind.WithVersion("v1"), Empty: &metav1.PartialObjectMetadata{}, Stripped: labels.Everything(),
			Changed: a.objectChanged, StateChanged: a.stateChanged,
		})
	}
	a.crds, a.apiServices = watch(kinds.CRD), watch(schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"})
	return a
}

// objectChanged takes a CRD or an APIService. Both have their group after the first dot of their name.
func (a *arrivals) objectChanged(old, current client.Object) {
	_, group, _ := strings.Cut(cmp.Or(current, old).GetName(), ".")
	a.mu.Lock()
	defer a.mu.Unlock()
	if waiting, ok := a.waiting[group]; ok {
		close(waiting)
		delete(a.waiting, group)
	}
}

// stateChanged lets those who wait go over to polling when a watch fails.
func (a *arrivals) stateChanged() {
	for _, k := range [...]*Kind{a.crds, a.apiServices} {
		if err := k.Err(); err != nil && !errors.Is(err, errNotListed) {
			a.announceAll()
		}
	}
}

func (a *arrivals) announceAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, waiting := range a.waiting {
		close(waiting)
	}
	clear(a.waiting)
}

// changed returns a channel that is closed when the kinds of the group may next have changed.
func (a *arrivals) changed(group string) <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting[group] == nil {
		a.waiting[group] = make(chan struct{})
	}
	return a.waiting[group]
}

// announces reports whether changed can be relied on for a kind that is not built in. Otherwise
// the caller has to poll. It starts the watches, which end with ctx.
func (a *arrivals) announces(ctx context.Context, version schema.GroupVersion) bool {
	a.crds.Start(ctx)
	a.apiServices.Start(ctx)
	if cmp.Or(a.crds.Wait(ctx), a.apiServices.Wait(ctx), a.crds.Err(), a.apiServices.Err()) != nil {
		return false
	}
	// An aggregated server gains kinds with no change to its APIService.
	service := a.apiServices.Peek(client.ObjectKey{Name: version.Version + "." + version.Group})
	return service == nil || service.GetLabels()[automanagedLabel] != ""
}
