package formation_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// startBehind starts an operator for which answer may take a request in the server's place. Aggregated
// discovery is off, so that a group is known only from the requests that name it.
func (r *rig) startBehind(answer func(http.ResponseWriter, *http.Request) bool) {
	r.Helper()
	config := r.tappedConfig()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(req *http.Request) (*http.Response, error) {
			if req.URL.Path == "/api" || req.URL.Path == "/apis" {
				req = req.Clone(req.Context())
				req.Header.Set("Accept", "application/json")
			}
			if reply := httptest.NewRecorder(); answer(reply, req) {
				response := reply.Result()
				response.Request = req
				return response, req.Context().Err()
			}
			return next.RoundTrip(req)
		})
	})
	r.operator.Start(config, func(mgr manager.Manager) error { return r.definition.SetupWithManager(mgr, r.options) })
	r.started = true
}

// reflectInstalled wants a formation that is ready without the kind, and shows whether it is installed.
func (r *rig) reflectInstalled(kind client.Object) {
	r.Helper()
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		err := view.Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "absent"}, kind.DeepCopyObject().(client.Object))
		return fmt.Sprint(!meta.IsNoMatchError(err)), nil
	})
}

// hider answers 404 for the paths with the prefix until it is told to reveal them.
type hider struct {
	prefix string
	reveal atomic.Bool
	looks  atomic.Int32
}

func (h *hider) answer(w http.ResponseWriter, req *http.Request) bool {
	if h.reveal.Load() || !strings.HasPrefix(req.URL.Path, h.prefix) {
		return false
	}
	h.looks.Add(1)
	http.NotFound(w, req)
	return true
}

func TestKindIsPickedUpWhenAnAPIServiceOfItsGroupChanges(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Reads = []client.Object{r.gadget("", nil)}
	group := r.gadget("", nil).GroupVersionKind().Group
	// The local cluster has no route to an aggregated server. So a CRD that does not change serves
	// the kind, whose group is hidden from the operator at first.
	r.create(r.gadgetCRD(apiextensionsv1.NamespaceScoped))
	service := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": map[string]any{"name": "v1." + group},
	}}
	r.eventually(func() error { _, err := read(r, service); return err })
	kind := &hider{prefix: "/apis/" + group}
	r.startBehind(kind.answer)
	r.reflectInstalled(r.gadget("", nil))
	r.awaitSeen("false")
	awaitSteady(r, &kind.looks)

	kind.reveal.Store(true)
	r.tamper(service, `{"metadata":{"annotations":{"registered":"now"}}}`)
	r.awaitSeen("true")
}

// awaitSteady returns once the count has stood still for longer than the operator looks for a kind after an announcement.
func awaitSteady(r *rig, count *atomic.Int32) {
	r.Helper()
	last, since := count.Load(), time.Now()
	r.eventually(func() error {
		if now := count.Load(); now != last {
			last, since = now, time.Now()
		}
		if time.Since(since) < 7*time.Second {
			return fmt.Errorf("the operator has looked for the kind %d times, and goes on", last)
		}
		return nil
	})
}

func TestBuiltInKindIsNotPolledForAndComesWithANewAPIServer(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Reads = []client.Object{&networkingv1.Ingress{}}
	kind := &hider{prefix: "/apis/networking.k8s.io"}
	oldServer, stopOldServer := context.WithCancel(t.Context())
	defer stopOldServer()
	r.startBehind(func(w http.ResponseWriter, req *http.Request) bool {
		if req.URL.Query().Has("watch") && oldServer.Err() == nil {
			ctx, drop := context.WithCancel(req.Context())
			context.AfterFunc(oldServer, drop)
			*req = *req.WithContext(ctx)
		}
		return kind.answer(w, req)
	})
	r.reflectInstalled(&networkingv1.Ingress{})
	r.awaitSeen("false")
	awaitSteady(r, &kind.looks)
	equal(r, "looks", kind.looks.Load(), 1)

	kind.reveal.Store(true)
	stopOldServer()
	r.awaitSeen("true")
}

func TestBuiltInKindThatAnOwnerIsStalledOnIsPickedUpUnannounced(t *testing.T) {
	r := newRig(t, &networkingv1.NetworkPolicy{})
	kind := &hider{prefix: "/apis/networking.k8s.io"}
	r.startBehind(kind.answer)
	r.want(res(&networkingv1.NetworkPolicy{ObjectMeta: named("p")}))
	r.awaitStalled("KindNotInstalled")
	kind.reveal.Store(true)
	r.awaitReady()
}

func TestAggregatedAPIThatHangsDoesNotStopOtherOwners(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Reads = []client.Object{r.gadget("", nil)}
	r.startBehind(func(_ http.ResponseWriter, req *http.Request) bool {
		if !strings.HasPrefix(req.URL.Path, "/apis/"+r.gadget("", nil).GroupVersionKind().Group) {
			return false
		}
		select {
		case <-req.Context().Done():
		case <-t.Context().Done():
		}
		return true
	})
	r.want(res(configMap("a")))
	r.awaitReady()
}
