package formationtest

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/watch"
	"github.com/formation-sdk/formation/formation/internal/webhooks"
)

// serveWebhooks returns once they are in force. They end with stop, or with the test.
func (c *Cluster) serveWebhooks(t testing.TB, mgr manager.Manager, controller formation.Controller, served []formation.Webhook, opts formation.Options) (stop func()) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("serve the webhooks of %s: %v", controller.ControllerName(), err)
		}
	}
	kind, _, err := controller.Kinds(c.client.Scheme())
	check(err)
	mapping, err := c.client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	check(err)
	var hooks []webhooks.Hook
	mux := http.NewServeMux()
	for _, w := range served {
		handler, err := w.Handler(mgr)
		check(err)
		mux.Handle(w.Path, handler)
		hooks = append(hooks, webhooks.ForOwners(controller.ControllerName(), w.Path, w.Mutating, mapping.Resource).LimitedTo(watch.Namespaces(opts.Namespace, opts.Namespaces), opts.Selector))
	}
	loopback, err := webhooks.Listen(t.Context(), mux)
	check(err)
	remove, err := loopback.Register(t.Context(), c.client, controller.ControllerName()+"-"+strings.ToLower(rand.Text()), hooks, patience)
	stop = sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_ = remove(ctx) // the test may have stopped the API server, and what stays blocks nothing
		loopback.Close()
	})
	t.Cleanup(stop)
	check(err)
	return stop
}
