// Package controlplane runs etcd, kube-apiserver, kube-controller-manager and
// kube-scheduler on the loopback address, for no longer than this process lives.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/formation-sdk/formation/internal/assets"
)

var errStopped = errors.New("the cluster is stopped")

// A Plane is a running control plane. Its methods are safe for concurrent use.
type Plane struct {
	bin      string
	sandbox  *sandbox
	config   *rest.Config
	http     *http.Client
	shield   *http.Server
	etcdPort int
	port     int
	shared   []string // flags of all the Kubernetes servers

	mu                                      sync.Mutex
	stopped                                 bool
	clientsStarted                          bool
	disabled                                []string // the controllers that are switched off
	etcd, apiServer, controllers, scheduler *process
}

// Start finds or installs the binaries, telling log if it has to install, and
// starts etcd and the API server. The context bounds only the start.
// A feature gate is as in --feature-gates: "Name=true".
func Start(ctx context.Context, log io.Writer, featureGates ...string) (*Plane, error) {
	if !supported {
		return nil, fmt.Errorf("the local cluster needs Linux or macOS, not %s: %w", runtime.GOOS, errors.ErrUnsupported)
	}
	bin, err := assets.Find(ctx, log)
	if err != nil {
		return nil, err
	}
	return start(ctx, bin, freePort, featureGates...)
}

func start(ctx context.Context, bin string, pickPort func() (int, error), featureGates ...string) (*Plane, error) {
	for attempt := 1; ; attempt++ {
		box, err := newSandbox()
		if err != nil {
			return nil, fmt.Errorf("prepare the cluster's folder: %w", err)
		}
		p := &Plane{bin: bin, sandbox: box}
		if len(featureGates) > 0 {
			p.shared = []string{"--feature-gates=" + strings.Join(featureGates, ",")}
		}
		if err = p.boot(ctx, pickPort); err == nil {
			return p, nil
		}
		_ = p.Stop() // it would only repeat err
		// A port can be taken between our choosing it and the server's binding it.
		if !errors.Is(err, errPortTaken) || attempt == 5 {
			return nil, err
		}
	}
}

func (p *Plane) boot(ctx context.Context, pickPort func() (int, error)) error {
	credentials, err := writeCredentials(p.sandbox)
	if err != nil {
		return fmt.Errorf("make the cluster's certificates: %w", err)
	}
	p.config = &rest.Config{TLSClientConfig: credentials, QPS: -1}
	if p.http, err = rest.HTTPClientFor(p.config); err != nil {
		return err
	}

	if p.etcdPort, err = pickPort(); err != nil {
		return err
	}
	if p.etcd, err = p.sandbox.start(p.Binary(assets.Etcd), etcdFlags(p.etcdPort)...); err != nil {
		return err
	}
	if err := p.etcd.await(ctx, p.answers(loopbackURL(p.etcdPort)+"/health")); err != nil {
		return err
	}

	if p.port, err = pickPort(); err != nil {
		return err
	}
	p.config.Host = loopbackURL(p.port)
	if err := writeKubeconfig(p.Kubeconfig(), p.config); err != nil {
		return fmt.Errorf("write the kubeconfig: %w", err)
	}
	if err := p.startShield(); err != nil {
		return fmt.Errorf("start the controller manager's proxy: %w", err)
	}
	return p.StartAPIServer(ctx)
}

// Config returns a new administrator's configuration with no rate limit.
func (p *Plane) Config() *rest.Config { return rest.CopyConfig(p.config) }

// EtcdURL returns the address of etcd, which takes the certificates in [Plane.Config].
func (p *Plane) EtcdURL() string { return loopbackURL(p.etcdPort) }

// Kubeconfig returns the path of an administrator's kubeconfig.
func (p *Plane) Kubeconfig() string { return p.sandbox.path(kubeconfigFile) }

// Dir returns the folder of the logs and the data, which goes with the plane.
func (p *Plane) Dir() string { return p.sandbox.dir }

// Binary returns the path of one of the binaries that package assets names.
func (p *Plane) Binary(name string) string { return filepath.Join(p.bin, name) }

// StartAPIServer starts the API server, on the same port and data as before,
// and waits until it is ready. It is not an error if it runs already.
func (p *Plane) StartAPIServer(ctx context.Context) error {
	server, err := p.launch(&p.apiServer, assets.APIServer, apiServerFlags(p.port, p.etcdPort))
	if err != nil {
		return err
	}
	// The system namespaces are made in the background, and /readyz does not wait for them.
	err = server.await(ctx, p.answers(p.config.Host+"/readyz",
		p.config.Host+"/api/v1/namespaces/default", p.config.Host+"/api/v1/namespaces/kube-system"))
	if err != nil {
		_ = p.StopAPIServer() // so that the next call starts afresh
		return err
	}
	return p.resumeClients()
}

// StopAPIServer kills the API server. It is not an error if it is stopped already.
//
// The scheduler and the controller manager go and return with it. Listing again, they can take
// an object that was replaced under its name for an update: the scheduler then exits, and the
// garbage collector leaves the old one's dependents.
func (p *Plane) StopAPIServer() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := errors.Join(p.scheduler.stop(), p.controllers.stop(), p.apiServer.stop())
	p.scheduler, p.controllers, p.apiServer = nil, nil, nil
	return err
}

// launch starts a server into its slot, unless the slot is taken.
func (p *Plane) launch(slot **process, name string, flags []string) (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return nil, fmt.Errorf("start %s: %w", name, errStopped)
	}
	var err error
	if *slot == nil {
		*slot, err = p.sandbox.start(p.Binary(name), append(flags, p.shared...)...)
	}
	return *slot, err
}

// Stop kills the servers and removes their files. It reports any that had died
// by themselves. Later calls do nothing.
func (p *Plane) Stop() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return nil
	}
	p.stopped = true
	err := errors.Join(p.scheduler.stop(), p.controllers.stop(), p.apiServer.stop(), p.etcd.stop(), p.sandbox.close())
	if p.shield != nil {
		err = errors.Join(err, p.shield.Close())
	}
	p.apiServer = nil
	return err
}

// answers returns a check that every URL answers 200.
func (p *Plane) answers(urls ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, url := range urls {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
			if err != nil {
				return err
			}
			response, err := p.http.Do(request)
			if err != nil {
				return err
			}
			_ = response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s answers %s", url, response.Status)
			}
		}
		return nil
	}
}
