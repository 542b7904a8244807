package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/fault"
	"github.com/formation-sdk/formation/formation/internal/upkeep"
	"github.com/formation-sdk/formation/formation/internal/watch"
	"github.com/formation-sdk/formation/formation/internal/webhooks"
)

type webhookFlags struct{ address, certDir string }

func (f *webhookFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "webhook-bind-address", "", "where to serve the webhooks behind their Service, such as :9443; 0 is off (default on loopback, for a cluster on this machine)")
	cmd.Flags().StringVar(&f.certDir, "webhook-cert-dir", "", "a folder with the webhooks' tls.crt and tls.key (default a certificate that the operator issues)")
}

func (f webhookFlags) isBehindService() bool { return f.address != "" && f.address != "0" }

// A webhookServer is the manager's, and what it takes for the API server to call that.
type webhookServer struct {
	webhookSet
	program *program
	flags   webhookFlags
	config  *rest.Config
	log     logr.Logger

	server webhook.Server
	// certificate is set if the operator issues its own.
	certificate *upkeep.Certificate
}

// idleServer takes handlers and does not listen. A webhooks.Loopback may serve them.
type idleServer struct{ webhook.Server }

func (idleServer) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func (idleServer) StartedChecker() healthz.Checker { return healthz.Ping }

func (p *program) newWebhookServer(f webhookFlags, config *rest.Config, namespace string, log logr.Logger) (*webhookServer, error) {
	set, err := p.webhookSet()
	if err != nil {
		return nil, err
	}
	s := &webhookServer{webhookSet: set, program: p, flags: f, config: config, log: log.WithName("webhooks")}
	options := webhook.Options{WebhookMux: http.NewServeMux(), CertDir: f.certDir}
	if !f.isBehindService() {
		s.server = webhook.NewServer(options) // it starts only if an author's own code asks the manager for it
		hasHandlers := !set.isEmpty() || slices.ContainsFunc(p.all, func(c formation.Controller) bool { return len(c.Webhooks()) > 0 })
		if hasHandlers || f.address == "0" {
			s.server = idleServer{s.server}
		}
		return s, fault.If(f.certDir != "", "--webhook-cert-dir needs --webhook-bind-address")
	}
	host, port, err := net.SplitHostPort(f.address)
	number, numberErr := strconv.ParseUint(port, 10, 16)
	if errors.Join(err, numberErr) != nil || number == 0 {
		return nil, fmt.Errorf("--webhook-bind-address: %q is not an address with a port, such as :9443", f.address)
	}
	options.Host, options.Port = host, int(number)
	if f.certDir == "" {
		s.certificate = set.newCertificate(client.ObjectKey{Namespace: namespace, Name: p.objectName()})
		s.certificate.Labels = p.labels()
		options.TLSOpts = []func(*tls.Config){func(c *tls.Config) { c.GetCertificate = s.certificate.Get }}
	}
	s.server = webhook.NewServer(options)
	return s, nil
}

// register adds the handlers of all controllers, since one Service may lead to replicas that run different ones.
func (s *webhookServer) register(mgr manager.Manager) error {
	var errs []error
	for _, c := range s.program.all {
		for _, w := range c.Webhooks() {
			handler, err := w.Handler(mgr)
			if errs = append(errs, err); err == nil {
				mgr.GetWebhookServer().Register(w.Path, handler)
			}
		}
	}
	if len(s.converted) > 0 && !s.handles(webhooks.ConversionPath) { // controller-runtime's builder may have been first
		mgr.GetWebhookServer().Register(webhooks.ConversionPath, webhooks.Converter(mgr.GetScheme()))
	}
	if s.flags.isBehindService() {
		errs = append(errs, mgr.AddReadyzCheck("webhooks", mgr.GetWebhookServer().StartedChecker()))
	}
	return errors.Join(errs...)
}

func (s *webhookServer) handles(path string) bool {
	_, pattern := s.server.WebhookMux().Handler(&http.Request{URL: &url.URL{Path: path}})
	return pattern != ""
}

// start comes before the manager's, whose caches may need conversion. Share names what this replica serves.
func (s *webhookServer) start(ctx context.Context, share string, opts formation.Options) (stop func(), _ error) {
	for i, h := range s.ofAuthor {
		if !s.handles(h.Path) {
			return nil, fmt.Errorf("Operator.Webhooks[%d]: Operator.Setup has registered no handler for %s", i, h.Path)
		}
	}
	usesLoopback := s.flags.address == "" && !s.isEmpty()
	if s.certificate == nil && !usesLoopback {
		return func() {}, nil
	}
	api, err := client.New(s.config, client.Options{Scheme: s.program.api.Scheme})
	if err != nil {
		return nil, err
	}
	if usesLoopback {
		return s.serveOnLoopback(ctx, api, share+"-loopback", opts)
	}
	var keeper sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	keeper.Go(func() {
		if err := s.certificate.Keep(ctx, s.config, api, s.log); err != nil {
			s.log.Error(err, "The webhooks get no certificate")
		}
	})
	return func() {
		cancel()
		keeper.Wait()
	}, nil
}

// How long to wait for the API server's first call, and for it to take up a configuration once it is known to call.
const reachPatience, configurationPatience = 3 * time.Second, time.Minute

// serveOnLoopback goes on without webhooks if the API server cannot call them. Each pass then checks its owner.
func (s *webhookServer) serveOnLoopback(ctx context.Context, api client.Client, name string, opts formation.Options) (stop func(), _ error) {
	const without = "Running without webhooks"
	if !isLoopback(s.config) {
		s.log.Info(without, "cause", "the API server is on another machine, and --webhook-bind-address is not set")
		return func() {}, nil
	}
	if webhooks.IsServed(ctx, api, name) {
		s.log.Info(without, "cause", "another process on this machine serves them")
		return func() {}, nil
	}
	loopback, err := webhooks.Listen(ctx, s.server.WebhookMux())
	if err != nil {
		return nil, fmt.Errorf("serve the webhooks on loopback: %w", err)
	}
	remove, err := loopback.Register(ctx, api, name, nil, reachPatience)
	stop = func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reachPatience)
		defer cancel()
		if err := remove(ctx); err != nil {
			s.log.Error(err, "The webhook configurations stay, and block nothing", "name", name)
		}
		loopback.Close()
	}
	if err != nil {
		stop()
		s.log.Info(without, "cause", err.Error())
		return func() {}, nil
	}
	hooks := slices.Clone(s.ofAuthor)
	for _, h := range s.ofOwners {
		hooks = append(hooks, h.LimitedTo(watch.Namespaces(opts.Namespace, opts.Namespaces), opts.Selector))
	}
	remove, err = loopback.Register(ctx, api, name, hooks, configurationPatience)
	for _, crd := range s.converted {
		err = errors.Join(err, fault.Within("CRD "+crd.Name, loopback.Convert(ctx, api, crd.Name)))
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("serve the webhooks on loopback: %w", err)
	}
	s.log.Info("Serving the webhooks on loopback")
	return stop, nil
}

func isLoopback(config *rest.Config) bool {
	server, _, err := rest.DefaultServerUrlFor(config)
	return err == nil && (server.Hostname() == "localhost" || net.ParseIP(server.Hostname()).IsLoopback())
}
