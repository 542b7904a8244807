//go:build unix

package operator_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

const replicaArgs = "FORMATION_TEST_REPLICA_ARGS"

// busyController also writes all the time, through the manager's own client.
type busyController struct{ formation.Controller }

func (c busyController) SetupWithManager(mgr manager.Manager, opts formation.Options) error {
	return errors.Join(c.Controller.SetupWithManager(mgr, opts), mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			_ = mgr.GetClient().Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: opts.Namespace, Name: "absent"}})
		}, 50*time.Millisecond)
		return nil
	})))
}

func TestThawedLeaderWritesNothingAndEnds(t *testing.T) {
	if args := os.Getenv(replicaArgs); args != "" { // this is the leader's process
		o := widgets()
		o.Controllers[0] = busyController{o.Controllers[0]}
		os.Args = strings.Split(args, "\n")
		o.Main()
	}
	namespace, admin := cluster(t).Namespace(t), cluster(t).Client()
	args := []string{"run", "--namespace", namespace, "--leader-elect", "--leader-election-namespace", namespace, "--kubeconfig"}
	var writes atomic.Int32
	kubeconfig := throughProxy(t, func(r *http.Request) {
		if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases") {
			writes.Add(1)
		}
	})
	leader := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	leader.Env = append(os.Environ(), replicaArgs+"=widgets\n"+strings.Join(args, "\n")+"\n"+kubeconfig)
	var log strings.Builder
	leader.Stderr = &log
	expect.NoError(t, leader.Start())
	first := createWidget(t, namespace, "first", "")
	formationtest.Eventually(t, func() error { return ready(t, first) })

	expect.NoError(t, leader.Process.Signal(syscall.SIGSTOP))
	start(t, append(args, cluster(t).Kubeconfig())...)
	second := createWidget(t, namespace, "second", "")
	formationtest.Eventually(t, func() error { return ready(t, second) })
	holder := func() string {
		var leases coordinationv1.LeaseList
		expect.NoError(t, admin.List(t.Context(), &leases, client.InNamespace(namespace)))
		return fmt.Sprint(*leases.Items[0].Spec.HolderIdentity, *leases.Items[0].Spec.LeaseTransitions)
	}
	successor := holder()

	writes.Store(0)
	expect.NoError(t, leader.Process.Signal(syscall.SIGCONT))
	if err := leader.Wait(); err == nil || !strings.Contains(log.String(), "leader election lost") {
		t.Errorf("the old leader ended with %v:\n%s", err, &log)
	}
	expect.Equal(t, "writes after the thaw", writes.Load(), 0)
	expect.Equal(t, "the lease", holder(), successor)
}

// throughProxy returns a kubeconfig whose requests are shown to see on their way to the cluster.
func throughProxy(t *testing.T, see func(*http.Request)) string {
	config := cluster(t).Config()
	target, err := url.Parse(config.Host)
	expect.NoError(t, err)
	upstream, err := rest.TransportFor(config)
	expect.NoError(t, err)
	secret := "/" + rand.Text() // other users of the machine can reach loopback too
	server := httptest.NewServer(http.StripPrefix(secret, &httputil.ReverseProxy{Transport: upstream, Rewrite: func(r *httputil.ProxyRequest) {
		see(r.In)
		r.SetURL(target)
	}}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	expect.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL + secret}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
		CurrentContext: "proxy",
	}, path))
	return path
}
