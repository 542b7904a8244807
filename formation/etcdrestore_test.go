package formation_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/operator"
	"github.com/formation-sdk/formation/internal/controlplane"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/inprocess"
)

// A balancer stands for a proxy before the API server, which can hide that the server has gone.
type balancer struct {
	next    http.RoundTripper
	refuses *atomic.Bool
	// linger, while it is open, keeps a watch that the server has dropped from ending.
	linger <-chan struct{}
}

func (b balancer) RoundTrip(req *http.Request) (*http.Response, error) {
	if b.refuses.Load() {
		return nil, syscall.ECONNREFUSED
	}
	response, err := b.next.RoundTrip(req)
	if err == nil && req.URL.Query().Has("watch") {
		response.Body = lingering{response.Body, req.Context().Done(), b.linger}
	}
	return response, err
}

type lingering struct {
	io.ReadCloser
	canceled, linger <-chan struct{}
}

func (l lingering) Read(p []byte) (int, error) {
	n, err := l.ReadCloser.Read(p)
	if err == nil || n > 0 {
		return n, nil
	}
	select {
	case <-l.canceled:
	case <-l.linger:
	}
	return 0, io.EOF
}

// startPlainCache returns the cache that a hand-written reconciler would read.
func startPlainCache(t *testing.T, config *rest.Config) client.Reader {
	mgr, err := operator.NewManager(config, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	expect.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { expect.NoError(t, <-ended) })
	return mgr.GetCache()
}

func TestEveryCacheRecoversFromARestoreOfEtcd(t *testing.T) {
	expect.FullRun(t, "it restarts a control plane of its own")
	t.Parallel()
	plane, err := controlplane.Start(t.Context(), os.Stderr)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, plane.Stop()) })
	admin, err := client.New(plane.Config(), client.Options{})
	expect.NoError(t, err)
	at := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }
	owner, input := &corev1.ServiceAccount{ObjectMeta: at("owner")}, &corev1.LimitRange{ObjectMeta: at("input")}
	expect.NoError(t, errors.Join(admin.Create(t.Context(), owner), admin.Create(t.Context(), input)))
	expect.NoError(t, plane.SaveEtcd(t.Context()))

	// Each hides the restore in its own way, and calls cut to end the watches that it broke.
	for name, restore := range map[string]func(t *testing.T, cut func(), refuses, wantsMore *atomic.Bool, churn func(int)){
		"the versions have caught up when the server is back": func(t *testing.T, cut func(), refuses, _ *atomic.Bool, churn func(int)) {
			refuses.Store(true)
			cut()
			expect.NoError(t, plane.RestoreEtcd(t.Context()))
			churn(400)
			refuses.Store(false)
		},
		"the watches resume at once": func(t *testing.T, cut func(), _, _ *atomic.Bool, _ func(int)) {
			expect.NoError(t, plane.RestoreEtcd(t.Context()))
			cut()
		},
		"only a live read shows it": func(t *testing.T, _ func(), _, wantsMore *atomic.Bool, _ func(int)) {
			expect.NoError(t, plane.RestoreEtcd(t.Context()))
			wantsMore.Store(true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var refuses, wantsMore atomic.Bool
			definition := formation.Definition[*corev1.ServiceAccount]{
				Name: "restored", Owns: []client.Object{&corev1.ConfigMap{}},
				Reads: []client.Object{&corev1.LimitRange{}}, Cached: []client.Object{&corev1.LimitRange{}},
				Build: func(ctx context.Context, owner *corev1.ServiceAccount, view formation.View) (*formation.Formation, error) {
					view.Reached(time.Now().Add(200 * time.Millisecond))
					var input corev1.LimitRange
					err := view.Get(ctx, client.ObjectKey{Namespace: "default", Name: "input"}, &input)
					return formation.New(res(configMap("child", "k", owner.Labels["v"]+"/"+input.Labels["v"], "more", fmt.Sprint(wantsMore.Load())))), err
				},
			}
			linger, config := make(chan struct{}), plane.Config()
			config.Wrap(func(next http.RoundTripper) http.RoundTripper { return balancer{next, &refuses, linger} })
			inprocess.NewOperator(t, "the operator", admin.Scheme()).Start(config, func(mgr manager.Manager) error {
				return definition.SetupWithManager(mgr, formation.Options{Namespace: "default"})
			})
			plain := startPlainCache(t, config)
			awaitPlain := func(want string) {
				t.Helper()
				formationtest.Eventually(t, func() error {
					var cached corev1.LimitRange
					err := plain.Get(t.Context(), client.ObjectKeyFromObject(input), &cached)
					return errors.Join(err, harness.Differ("the manager's cache", cached.Labels["v"], want))
				})
			}
			patch := func(obj client.Object, patch client.Patch) {
				formationtest.Eventually(t, func() error { return admin.Patch(t.Context(), obj, patch) })
			}
			label := func(obj client.Object, v string) { patch(obj, mergePatch(`{"metadata":{"labels":{"v":%q}}}`, v)) }
			churn := func(n int) {
				for i := range n {
					label(&corev1.Namespace{ObjectMeta: named("default")}, strconv.Itoa(i))
				}
			}
			awaitChild := func(want string) {
				t.Helper()
				formationtest.Eventually(t, func() error {
					var child corev1.ConfigMap
					err := admin.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "child"}, &child)
					return errors.Join(err, harness.Differ("the child", child.Data["k"], want))
				})
			}
			churn(200)
			label(owner, "future")
			label(input, "future")
			awaitChild("future/future")
			awaitPlain("future")

			cut := sync.OnceFunc(func() { close(linger) })
			restore(t, cut, &refuses, &wantsMore, churn)
			awaitChild("/")
			cut()
			awaitPlain("")
			label(input, "new")
			awaitChild("/new")
			patch(&corev1.ConfigMap{ObjectMeta: at("child")}, mergePatch(`{"data":{"k":"edited"}}`))
			awaitChild("/new")
		})
	}
}
