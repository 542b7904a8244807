// Package formationtest tests operators. [Golden] pins what a Definition renders and
// plans, with no cluster. [Cluster.CheckContract] proves that it keeps the engine's
// promises on a local cluster: a real etcd, API server, controller manager and
// scheduler, with a simulated [Kubelet] that a test can script. A [Tap] records a
// client's requests and injects faults.
//
// A cluster takes a few seconds to start, so have one [Shared] by a package's tests,
// and give each test its own [Cluster.Namespace]:
//
//	var cluster = formationtest.Shared(options)
//
//	func TestShopBecomesReady(t *testing.T) {
//		c, shop := cluster(t), newShop()
//		shop.Namespace = c.Namespace(t)
//		c.Run(t, c.ConfigFor(t, definition), definition, formation.Options{Namespace: shop.Namespace})
//		if err := c.Client().Create(t.Context(), shop); err != nil {
//			t.Fatal(err)
//		}
//		c.AwaitCondition(t, shop, status.ConditionReady)
//	}
package formationtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/internal/assets"
	"github.com/formation-sdk/formation/internal/controlplane"
	"github.com/formation-sdk/formation/internal/crds"
	"github.com/formation-sdk/formation/internal/offline"
)

// Options configure a [Cluster], and tell [Golden] about the operator's API. The zero
// value gives three nodes and no CRDs.
type Options struct {
	// AddToScheme registers the typed kinds that are not built in.
	AddToScheme func(*runtime.Scheme) error
	// CRDs are searched for *.yaml and *.yml files, which must hold only
	// CustomResourceDefinitions. They are established before the controller
	// manager starts, so its garbage collector knows them at once.
	CRDs []fs.FS
	// Nodes is the number of nodes, named node-1, node-2 and so on. Zero means 3.
	Nodes int
	// DisableControllers names built-in controllers to switch off, as
	// kube-controller-manager does: "statefulset-controller", for example.
	DisableControllers []string
	// FeatureGates are passed to the Kubernetes servers: "SomeFeature=true", for example.
	FeatureGates []string
	// Log is told when binaries are installed. The default is standard error.
	Log io.Writer
}

func (o Options) api() (*offline.API, error) {
	files, err := crds.Read("Options.CRDs", o.CRDs)
	if err != nil {
		return nil, err
	}
	api, err := offline.NewAPI(o.AddToScheme, files)
	if err != nil {
		return nil, fmt.Errorf("Options.AddToScheme: %w", err)
	}
	return api, nil
}

// A Cluster is a Kubernetes cluster on 127.0.0.1. Its processes and files go
// when [Cluster.Stop] is called or this process ends, however it ends. Its
// methods are safe for concurrent use.
type Cluster struct {
	opts    Options
	plane   *controlplane.Plane
	client  client.WithWatch
	core    corev1client.CoreV1Interface
	kubelet *Kubelet

	cancel     context.CancelFunc
	background sync.WaitGroup
	stop       sync.Once
}

// Start starts a cluster and returns when it can run pods. The context bounds
// only the start.
//
// The binaries come from the folder in FORMATION_ASSETS, else from the user's
// cache, where the first call installs them; that can take minutes.
// FORMATION_KUBERNETES picks the version, 1.34.3 or 1.37.2. On Windows the error
// is [errors.ErrUnsupported].
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	if opts.Nodes < 0 {
		return nil, fmt.Errorf("start the local cluster: Options.Nodes is %d, and cannot be negative", opts.Nodes)
	}
	api, err := opts.api()
	if err != nil {
		return nil, fmt.Errorf("start the local cluster: %w", err)
	}
	if opts.Log == nil {
		opts.Log = os.Stderr
	}
	plane, err := controlplane.Start(ctx, opts.Log, opts.FeatureGates...)
	if err != nil {
		return nil, fmt.Errorf("start the local cluster: %w", err)
	}
	// Informers log every broken watch, and stopping the API server breaks them all.
	life, cancel := context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	c := &Cluster{opts: opts, plane: plane, cancel: cancel}
	if err := c.setUp(ctx, life, api); err != nil {
		_ = c.Stop() // it would only repeat err
		return nil, fmt.Errorf("start the local cluster: %w", err)
	}
	return c, nil
}

// setUp turns a bare API server into a cluster. What it starts runs until life ends.
func (c *Cluster) setUp(ctx, life context.Context, api *offline.API) error {
	config := c.Config()
	config.WarningHandlerWithContext = rest.NoWarnings{}
	var err error
	// With no logger, or with logr.Discard, the client would use controller-runtime's global one.
	// After a slow install that prints a stack trace, and keeps the caller from setting their own.
	quiet := logr.New(log.NullLogSink{})
	if c.client, err = client.NewWithWatch(config, client.Options{Scheme: api.Scheme, Log: quiet}); err != nil {
		return err
	}
	if err := installCRDs(ctx, c.client, api.CRDs); err != nil {
		return err
	}
	if err := c.client.Create(ctx, standardClass()); err != nil {
		return fmt.Errorf("create the default StorageClass: %w", err)
	}

	config.ContentType = runtime.ContentTypeProtobuf
	config.UserAgent = "kubelet"
	if c.core, err = corev1client.NewForConfig(config); err != nil {
		return err
	}
	if err := c.trackVolumes(life); err != nil {
		return err
	}
	if c.kubelet, err = newKubelet(c.core); err != nil {
		return err
	}
	c.background.Go(func() { c.kubelet.run(life) })
	for i := range cmp.Or(c.opts.Nodes, 3) {
		if err := c.kubelet.AddNode(ctx, fmt.Sprintf("node-%d", i+1), nil); err != nil {
			return err
		}
	}
	return c.plane.StartControllers(ctx, c.opts.DisableControllers)
}

// Stop kills the cluster and removes its files. It reports a server that had
// died by itself. Later calls do nothing.
func (c *Cluster) Stop() error {
	var err error
	c.stop.Do(func() {
		c.trackLatestVolumes()
		c.cancel()
		c.background.Wait()
		err = c.plane.Stop()
	})
	return err
}

// Config returns a new configuration for an administrator, with no client-side
// rate limit. Set its Impersonate field to act as someone else.
func (c *Cluster) Config() *rest.Config { return c.plane.Config() }

// Client returns an administrator's client, which has no cache.
func (c *Cluster) Client() client.WithWatch { return c.client }

// Kubeconfig returns the path of an administrator's kubeconfig. The servers'
// logs are in the same folder.
func (c *Cluster) Kubeconfig() string { return c.plane.Kubeconfig() }

// Kubectl returns a command that runs the real kubectl against the cluster.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	// Flags survive a caller's setting Env, which would otherwise aim the
	// command at the user's own cluster.
	flags := []string{"--kubeconfig=" + c.Kubeconfig(), "--cache-dir=" + filepath.Join(c.plane.Dir(), "kubectl")}
	cmd := exec.CommandContext(ctx, c.plane.Binary(assets.Kubectl), append(flags, args...)...)
	cmd.Env = append(os.Environ(), "KUBERC=off")
	return cmd
}

// Kubelet returns the simulated kubelet of all nodes.
func (c *Cluster) Kubelet() *Kubelet { return c.kubelet }

// StopAPIServer kills the API server, as a crash would. The rest keeps running.
func (c *Cluster) StopAPIServer() error { return c.plane.StopAPIServer() }

// StartAPIServer starts the API server again, on the same port and data, and
// waits until it is ready. The scheduler and the controller manager start afresh, and
// other clients come back as their back-off allows.
func (c *Cluster) StartAPIServer(ctx context.Context) error { return c.plane.StartAPIServer(ctx) }

// RestartControllers restarts the controller manager with these built-in controllers
// switched off, in place of those in [Options], and waits until it is at work.
func (c *Cluster) RestartControllers(ctx context.Context, disabled ...string) error {
	return c.plane.RestartControllers(ctx, disabled)
}

// Namespace creates a namespace named after the test, in which pods can be
// created at once, and returns its name. It stays until the cluster stops.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: namespacePrefix(t.Name())}}
	namespace, err := c.core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if err != nil {
		t.Fatalf("create a namespace: %v", err)
	}
	// This is quicker than waiting for the controller, and works without it.
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	_, err = c.core.ServiceAccounts(namespace.Name).Create(ctx, account, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		t.Fatalf("create ServiceAccount %s/default: %v", namespace.Name, err)
	}
	return namespace.Name
}

// namespacePrefix is short, so that names made from the namespace's still fit a label.
func namespacePrefix(test string) string {
	name := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(strings.TrimPrefix(test, "Test")), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), 30)], "-"), "test") + "-"
}
