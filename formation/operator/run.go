package operator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/internal/access"
	"github.com/formation-sdk/formation/formation/internal/upkeep"
	"github.com/formation-sdk/formation/formation/internal/watch"
)

type runFlags struct {
	cluster        clusterFlags
	controllers    []string
	namespace      string
	selector       string
	workers        int
	stallAfter     time.Duration
	leaseID        string
	metricsSecure  bool
	leaderElect    bool
	leaseNamespace string
	metricsAddress string
	probeAddress   string
	pprofAddress   string
	webhooks       webhookFlags
	zap            zap.Options
}

func (o Operator) runCommand(f *runFlags, onLogger func(logr.Logger)) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controllers",
		Example: fmt.Sprintf(`  # Against the cluster of the current context, with readable logs
  %[1]s run --zap-encoder=console

  # One of several shards, each of which may have a standby
  %[1]s run --selector=shard=a --leader-elect`, o.Name),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := o.loadToRun(f.controllers)
			if err != nil {
				return err
			}
			logger := zap.New(zap.UseFlagOptions(&f.zap), zap.WriteTo(cmd.ErrOrStderr()))
			log.SetLogger(logger)
			onLogger(logger)
			return p.run(logr.NewContext(cmd.Context(), logger), logger, *f)
		},
	}
	flags := cmd.Flags()
	f.cluster.bind(cmd)
	flags.StringSliceVar(&f.controllers, "controllers", nil, "the controllers to run "+o.byDefault())
	flags.StringVar(&f.namespace, "namespace", "", "serve only these namespaces, separated by commas (default all)")
	flags.StringVar(&f.selector, "selector", "", "serve only the owners with these labels, to shard them over replicas")
	flags.IntVar(&f.workers, "workers", 8, "how many owners each controller converges at once")
	flags.DurationVar(&f.stallAfter, "stall-after", 0, "stall an owner that has waited this long with no progress, such as 30m (default the Definition's StallAfter)")
	flags.BoolVar(&f.leaderElect, "leader-elect", false, "work only while holding a lease, so that other replicas can stand by")
	flags.StringVar(&f.leaseNamespace, "leader-election-namespace", "", "the lease's namespace (default the pod's, or the context's)")
	flags.StringVar(&f.leaseID, "leader-election-id", "", "the lease's name (default the operator's, with a digest of its shard)")
	flags.BoolVar(&f.metricsSecure, "metrics-secure", false, "serve /metrics over TLS, and only to clients that the API server allows it")
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", "0", "where to serve /metrics, such as :8080; 0 is off")
	flags.StringVar(&f.probeAddress, "health-probe-bind-address", "0", "where to serve /healthz and /readyz, such as :8081; 0 is off")
	flags.StringVar(&f.pprofAddress, "pprof-bind-address", "0", "where to serve /debug/pprof, such as 127.0.0.1:8082; 0 is off")
	f.webhooks.bind(cmd)
	zapFlags := flag.NewFlagSet("zap", flag.ContinueOnError)
	f.zap.BindFlags(zapFlags)
	flags.AddGoFlagSet(zapFlags)
	return cmd
}

// namespaces is sorted, so that the order in the flag does not change the lease.
func (f runFlags) namespaces() []string {
	if f.namespace == "" {
		return nil
	}
	return watch.Namespaces("", strings.Split(f.namespace, ","))
}

func (f runFlags) metrics() metricsserver.Options {
	options := metricsserver.Options{BindAddress: cmp.Or(f.metricsAddress, "0")}
	if f.metricsSecure {
		options.SecureServing, options.FilterProvider = true, access.MetricsFilter
	}
	return options
}

func (f runFlags) options() (formation.Options, error) {
	opts := formation.Options{Workers: f.workers, StallAfter: f.stallAfter}
	var errs []error
	namespaces := f.namespaces()
	for _, namespace := range namespaces {
		errs = append(errs, checkNamespace("namespace", namespace))
	}
	if len(namespaces) == 1 {
		opts.Namespace = namespaces[0]
	} else {
		opts.Namespaces = namespaces
	}
	if f.stallAfter < 0 {
		errs = append(errs, fmt.Errorf("--stall-after: %s is negative", f.stallAfter))
	}
	if f.leaseID != "" && (!f.leaderElect || len(validation.IsDNS1123Subdomain(f.leaseID)) > 0) {
		errs = append(errs, fmt.Errorf("--leader-election-id: %q must be a DNS name, and needs --leader-elect", f.leaseID))
	}
	if f.workers < 1 {
		errs = append(errs, fmt.Errorf("--workers: %d is less than 1", f.workers))
	}
	if f.leaseNamespace != "" && !f.leaderElect {
		errs = append(errs, errors.New("--leader-election-namespace needs --leader-elect"))
	}
	var err error
	if opts.Selector, err = labels.Parse(f.selector); err != nil {
		errs = append(errs, fmt.Errorf("--selector: %w", err))
	}
	return opts, errors.Join(errs...)
}

func (p *program) run(ctx context.Context, logger logr.Logger, f runFlags) error {
	opts, err := f.options()
	if err != nil {
		return err
	}
	restConfig, ownNamespace, err := f.cluster.load()
	if err != nil {
		return err
	}
	permissions := access.NewCheck()
	restConfig.Wrap(permissions.Wrap)
	hooks, err := p.newWebhookServer(f.webhooks, restConfig, ownNamespace, logger)
	if err != nil {
		return err
	}
	var cacheOptions cache.Options // for hand-written reconcilers; the engine has its own
	if f.namespace != "" {
		cacheOptions.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range f.namespaces() {
			cacheOptions.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	share := p.leaseName(f.namespaces(), opts.Selector.String(), len(f.controllers) > 0)
	mgr, err := NewManager(restConfig, manager.Options{
		Scheme:                        p.api.Scheme,
		Logger:                        logger,
		Cache:                         cacheOptions,
		Metrics:                       f.metrics(),
		WebhookServer:                 hooks.server,
		HealthProbeBindAddress:        f.probeAddress,
		PprofBindAddress:              f.pprofAddress,
		LeaderElection:                f.leaderElect,
		LeaderElectionID:              cmp.Or(f.leaseID, share),
		LeaderElectionNamespace:       cmp.Or(f.leaseNamespace, ownNamespace),
		LeaderElectionReleaseOnCancel: true,
		Controller:                    config.Controller{SkipNameValidation: ptr.To(true)}, // choose has checked them
	})
	if err != nil {
		return err
	}
	errs := []error{mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("permissions", permissions.Ready)}
	for _, c := range p.controllers {
		errs = append(errs, c.SetupWithManager(mgr, opts))
	}
	if err := errors.Join(append(errs, p.addMigration(mgr, opts))...); err != nil {
		return err
	}
	if p.setup != nil {
		if err := p.setup(mgr); err != nil {
			return fmt.Errorf("Operator.Setup: %w", err)
		}
	}
	if err := hooks.register(mgr); err != nil {
		return err
	}
	stop, err := hooks.start(ctx, share, opts)
	if err != nil {
		return err
	}
	defer stop()
	if err := hooks.checkInstalled(ctx, mgr.GetAPIReader()); err != nil {
		return err
	}
	if cmp.Or(f.probeAddress, "0") != "0" {
		needs, err := p.needs(f, ownNamespace, hooks.certificate)
		api, apiErr := authorizationclient.NewForConfigAndClient(restConfig, mgr.GetHTTPClient())
		if err := errors.Join(err, apiErr); err != nil {
			return err
		}
		var checking sync.WaitGroup
		defer checking.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		checking.Go(func() { permissions.Run(ctx, api.SelfSubjectAccessReviews(), needs, logger) })
	}
	return mgr.Start(ctx)
}

// needs returns what "manifests" would grant for these flags. The certificate may be nil.
func (p *program) needs(f runFlags, ownNamespace string, certificate *upkeep.Certificate) ([]access.Need, error) {
	rules, err := p.permissions(f.namespace != "")
	rules.addCertificate(certificate)
	if f.metricsSecure {
		rules.cluster = append(rules.cluster, access.MetricsRules()...)
	}
	needs := append(access.Needs("", rules.cluster), access.Needs(ownNamespace, rules.own)...)
	if f.leaderElect {
		needs = append(needs, access.Needs(cmp.Or(f.leaseNamespace, ownNamespace), leaseRules())...)
	}
	for _, namespace := range f.namespaces() {
		needs = append(needs, access.Needs(namespace, rules.watched)...)
	}
	return needs, err
}

// leaseName differs between replicas that serve different things, so that shards
// do not stand by for each other.
func (p *program) leaseName(namespaces []string, selector string, someControllers bool) string {
	share := strings.Join(namespaces, ",") + "\n" + selector
	for _, c := range p.controllers {
		if someControllers {
			share += "\n" + c.ControllerName()
		}
	}
	if share == "\n" {
		return p.name
	}
	return fmt.Sprintf("%s-%.5x", p.name, sha256.Sum256([]byte(share)))
}
