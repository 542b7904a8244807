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
//
// Under go test -short, a test that asks for a shared cluster is skipped. Golden tests still run.
// [Connect] gives the same [Cluster] for a cluster with real nodes, such as one from kind.
//
// A function that takes a test reports an error by ending that test, as t.Fatal does, so
// call it only from the test's own goroutine.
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
	"sync"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/formation/internal/webhooks"
	"github.com/formation-sdk/formation/internal/assets"
	"github.com/formation-sdk/formation/internal/controlplane"
	"github.com/formation-sdk/formation/internal/crds"
	"github.com/formation-sdk/formation/internal/offline"
)

// Options configure a [Cluster], and tell [Golden] about the operator's API. The zero
// value gives three nodes, every built-in controller and no CRDs.
type Options struct {
	// AddToScheme registers the Go types of the kinds that are not built in. [Cluster.Client],
	// [Cluster.Run] and [Golden] use the resulting scheme. It may be nil.
	AddToScheme func(*runtime.Scheme) error
	// CRDs are searched, with their subfolders, for *.yaml and *.yml files. Each file system
	// must have at least one CustomResourceDefinition, and those files may hold no other kind.
	// The CRDs are served before the controller manager starts, so its garbage collector
	// knows them at once. The local cluster converts between their versions with the Go types.
	CRDs []fs.FS
	// Nodes is the number of nodes, named node-1, node-2 and so on. Zero means 3, and a
	// negative number is an error. [Kubelet.AddNode] adds more later.
	Nodes int
	// DisableControllers names the built-in controllers to switch off, by their names in
	// kube-controller-manager's --controllers flag: "statefulset-controller", for example.
	DisableControllers []string
	// FeatureGates are passed to the API server, the controller manager and the scheduler,
	// each in the form "SomeFeature=true". The simulated kubelet ignores them.
	FeatureGates []string
	// Log receives progress messages while the servers' binaries are installed, and nothing
	// once they are. Nil means standard error. For the servers' logs, see [Cluster.Kubeconfig].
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

// A Cluster is what tests run on. The local cluster, from [Shared] or [Start], is a control plane
// on 127.0.0.1 with a simulated [Kubelet]. Its processes and files are removed when [Cluster.Stop]
// is called or this process ends, even by SIGKILL. [Connect] gives a cluster that runs already.
//
// The zero value is not usable. The methods are safe for concurrent use.
type Cluster struct {
	connection
	// endTest ends the test that has connected to the cluster. It is nil for the local cluster.
	endTest func(args ...any)

	// Only the local cluster has the rest.
	plane      *controlplane.Plane
	kubelet    *Kubelet
	converter  *webhooks.Loopback // nil if no CRD needs it
	cancel     context.CancelFunc
	background sync.WaitGroup
	stop       sync.Once
}

// connection is an administrator's access to a cluster.
type connection struct {
	opts       Options
	kubeconfig string
	config     *rest.Config
	client     client.WithWatch
	core       corev1client.CoreV1Interface
	patience   time.Duration
	ownerKinds []schema.GroupKind // the namespaced kinds of Options.CRDs
	childKinds *sync.Map          // has as its keys the GroupVersionKinds of the controllers that have run
}

// open makes the clients, and installs the CRDs. Those that the Go types convert are first given to withConversion.
func (c *connection) open(ctx context.Context, api *offline.API, withConversion func(*apiextensionsv1.CustomResourceDefinition) error) error {
	converted, err := api.Converted()
	if err != nil {
		return err
	}
	c.childKinds = &sync.Map{}
	config := rest.CopyConfig(c.config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	// With no logger, or with logr.Discard, the client would use controller-runtime's global one.
	// After a slow install that prints a stack trace, and keeps the caller from setting their own.
	quiet := logr.New(log.NullLogSink{})
	if c.client, err = client.NewWithWatch(config, client.Options{Scheme: api.Scheme, Log: quiet}); err != nil {
		return err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	config.UserAgent = "kubelet"
	if c.core, err = corev1client.NewForConfig(config); err != nil {
		return err
	}
	for _, file := range api.CRDs {
		if spec := file.CRD.Spec; spec.Scope == apiextensionsv1.NamespaceScoped {
			c.ownerKinds = append(c.ownerKinds, schema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind})
		}
	}
	for _, crd := range converted {
		if err := withConversion(crd); err != nil {
			return err
		}
	}
	return installCRDs(ctx, c.client, api.CRDs)
}

// Start starts a cluster, and returns once the CRDs are served and pods can run. The cluster
// has a default StorageClass, "standard", that provisions volumes. The context bounds only
// the start: the cluster runs until [Cluster.Stop] or the end of the process. After an error,
// nothing is left running.
//
// The binaries come from the folder in FORMATION_ASSETS, or else from the user's cache, where
// the first call installs them. That needs the network, and can take minutes.
// FORMATION_KUBERNETES picks the version, 1.34.3 or 1.37.2. On systems other than Linux and
// macOS, the error wraps [errors.ErrUnsupported].
//
// Start also serves programs that are not tests, so it ignores go test -short. A test that
// needs a cluster of its own checks [testing.Short] first. Start neither sets nor uses
// controller-runtime's global logger.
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
	c := &Cluster{plane: plane, cancel: cancel}
	c.connection = connection{opts: opts, kubeconfig: plane.Kubeconfig(), config: plane.Config(), patience: patience}
	if err := c.setUp(ctx, life, api); err != nil {
		_ = c.Stop() // it would only repeat err
		return nil, fmt.Errorf("start the local cluster: %w", err)
	}
	return c, nil
}

// setUp turns a bare API server into a cluster. What it starts runs until life ends.
func (c *Cluster) setUp(ctx, life context.Context, api *offline.API) error {
	err := c.open(ctx, api, func(crd *apiextensionsv1.CustomResourceDefinition) (err error) {
		if c.converter == nil {
			if c.converter, err = webhooks.Listen(ctx, webhooks.Converter(api.Scheme)); err != nil {
				return err
			}
		}
		crd.Spec.Conversion = c.converter.Conversion()
		return nil
	})
	if err != nil {
		return err
	}
	if err := c.client.Create(ctx, standardClass()); err != nil {
		return fmt.Errorf("create the default StorageClass: %w", err)
	}
	if err := c.startProvisioner(life); err != nil {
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

// Stop kills the servers, waits for them to end, and removes their data, their logs and the
// kubeconfig. The error names each server that had already died by itself. Later calls do
// nothing and return nil. Do not stop a cluster from [Shared] while other tests may need it.
// On a cluster from [Connect] it does nothing.
func (c *Cluster) Stop() error {
	if c.connected() {
		return nil
	}
	var err error
	c.stop.Do(func() {
		c.cancel()
		c.background.Wait()
		err = c.plane.Stop()
		if c.converter != nil {
			c.converter.Close()
		}
	})
	return err
}

// Config returns the configuration of a cluster administrator, with no client-side rate
// limit. Each call returns a copy that the caller may change: set its Impersonate field to
// act as another user, for example.
func (c *Cluster) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Client returns a cluster administrator's client, the same one on each call. It has no cache,
// so a read sees every earlier write. Its scheme has the built-in kinds and those from
// [Options.AddToScheme]. It discards the API server's warnings.
func (c *Cluster) Client() client.WithWatch { return c.client }

// Kubeconfig returns the path of a cluster administrator's kubeconfig. The local cluster's logs
// are in the same folder, which is removed when that cluster stops.
func (c *Cluster) Kubeconfig() string { return c.kubeconfig }

// Kubectl returns a command, not yet started, that runs the real kubectl with the arguments
// as a cluster administrator. The command reads neither the user's kubeconfig nor their
// kuberc preferences, and is killed when the context ends. For a cluster from [Connect] it is
// the kubectl on the PATH.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	// Flags survive a caller's setting Env, which would otherwise aim the
	// command at the user's own cluster.
	program, flags := assets.Kubectl, []string{"--kubeconfig=" + c.kubeconfig}
	if !c.connected() {
		program, flags = c.plane.Binary(assets.Kubectl), append(flags, "--cache-dir="+filepath.Join(c.plane.Dir(), "kubectl"))
	}
	cmd := exec.CommandContext(ctx, program, append(flags, args...)...)
	cmd.Env = append(os.Environ(), "KUBERC=off")
	return cmd
}

// Kubelet returns the one simulated kubelet that serves all nodes. Its scripts affect every
// test that shares the cluster.
func (c *Cluster) Kubelet() *Kubelet {
	c.requireLocal("Cluster.Kubelet needs the simulated kubelet")
	return c.kubelet
}

// StopAPIServer kills the API server, as a crash would, and with it the scheduler and the
// controller manager. Open watches break, and requests fail until [Cluster.StartAPIServer],
// for every test that shares the cluster. The stored objects stay in etcd.
//
// It does nothing if the API server is stopped already. The error names each of the three
// servers that had died by itself.
func (c *Cluster) StopAPIServer() error {
	c.requireLocal("Cluster.StopAPIServer needs the API server")
	return c.plane.StopAPIServer()
}

// StartAPIServer starts the API server again, with the same port, credentials and data, and
// waits until it is ready or the context ends. The scheduler and the controller manager
// start afresh. Other clients, the simulated kubelet among them, reconnect as their back-off
// allows. It is no error if the API server runs already, and is one after [Cluster.Stop].
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	c.requireLocal("Cluster.StartAPIServer needs the API server")
	return c.plane.StartAPIServer(ctx)
}

// RestartControllers replaces the controller manager by one with these built-in controllers
// switched off, and waits until it is at work or the context ends. The list replaces
// [Options.DisableControllers] and that of any earlier call, so an empty list switches every
// controller back on. This affects every test that shares the cluster.
func (c *Cluster) RestartControllers(ctx context.Context, disabled ...string) error {
	c.requireLocal("Cluster.RestartControllers needs the controller manager")
	return c.plane.RestartControllers(ctx, disabled)
}
