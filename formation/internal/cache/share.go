package cache

import (
	"net/http"
	"reflect"
	"runtime"
	"sync"
	"weak"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Hub gives one watch to the Kinds that ask for the same objects. They must have the same
// credentials and Annotations, and start and end together. The zero value is ready for use.
type Hub struct {
	mu    sync.Mutex
	feeds map[subject]*feed
}

type subject struct {
	gvk                 schema.GroupVersionKind
	goType              reflect.Type // nil for metadata
	namespace, selector string
	isFirst             bool
}

// Share must come before the kind's Start. Its callbacks may be called from then on.
func (h *Hub) Share(k *Kind) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.feeds == nil {
		h.feeds = map[subject]*feed{}
	}
	share := func(first *store, goType reflect.Type, selector labels.Selector) {
		for _, s := range first.stores {
			about := subject{k.GVK, goType, s.namespace, selector.String(), s.isFirst()}
			if f := h.feeds[about]; f == nil || !f.admit(s) {
				h.feeds[about] = s.feed
			}
		}
	}
	if k.whole != nil && k.Slim && k.Project == nil {
		share(k.whole, reflect.TypeOf(k.Empty), k.Whole)
	}
	if k.stripped != nil {
		share(k.stripped, nil, k.Stripped)
	}
}

// hubs has a weak pointer to each manager's Hub. It is the engine's only package-level state:
// a manager has no place in which its controllers could leave something for each other.
var hubs sync.Map

type managerID struct {
	elected <-chan struct{}
	client  weak.Pointer[http.Client]
}

// HubOf returns the Hub of a manager, which lasts as long as a caller keeps it. The manager is
// known by its Elected channel and its HTTP client, so that a wrapper gets the same Hub.
func HubOf(elected <-chan struct{}, client *http.Client) *Hub {
	id, fresh := managerID{elected, weak.Make(client)}, &Hub{}
	for {
		stored, loaded := hubs.LoadOrStore(id, weak.Make(fresh))
		if !loaded {
			runtime.AddCleanup(fresh, func(id managerID) { hubs.CompareAndDelete(id, stored) }, id)
			return fresh
		}
		pointer, _ := stored.(weak.Pointer[Hub])
		if hub := pointer.Value(); hub != nil {
			return hub
		}
		hubs.CompareAndDelete(id, stored)
	}
}
