package operator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/formation-sdk/formation/formation"
)

type runFlags struct {
	cluster        clusterFlags
	controllers    []string
	namespace      string
	selector       string
	workers        int
	leaderElect    bool
	leaseNamespace string
	metricsAddress string
	probeAddress   string
	pprofAddress   string
	webhooks       webhookFlags
	zap            zap.Options
}

func (o Operator) runCommand(onLogger func(logr.Logger)) *cobra.Command {
	var f runFlags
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
			return p.run(logr.NewContext(cmd.Context(), logger), logger, f)
		},
	}
	flags := cmd.Flags()
	f.cluster.bind(cmd)
	flags.StringSliceVar(&f.controllers, "controllers", nil, "the controllers to run "+o.byDefault())
	flags.StringVar(&f.namespace, "namespace", "", "serve only this namespace (default all)")
	flags.StringVar(&f.selector, "selector", "", "serve only the owners with these labels, to shard them over replicas")
	flags.IntVar(&f.workers, "workers", 8, "how many owners each controller converges at once")
	flags.BoolVar(&f.leaderElect, "leader-elect", false, "work only while holding a lease, so that other replicas can stand by")
	flags.StringVar(&f.leaseNamespace, "leader-election-namespace", "", "the lease's namespace (default the pod's, or the context's)")
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", "0", "where to serve /metrics, such as :8080; 0 is off")
	flags.StringVar(&f.probeAddress, "health-probe-bind-address", "0", "where to serve /healthz and /readyz, such as :8081; 0 is off")
	flags.StringVar(&f.pprofAddress, "pprof-bind-address", "0", "where to serve /debug/pprof, such as 127.0.0.1:8082; 0 is off")
	f.webhooks.bind(cmd)
	zapFlags := flag.NewFlagSet("zap", flag.ContinueOnError)
	f.zap.BindFlags(zapFlags)
	flags.AddGoFlagSet(zapFlags)
	return cmd
}

func (f runFlags) options() (formation.Options, error) {
	opts := formation.Options{Namespace: f.namespace, Workers: f.workers}
	var errs []error
	if f.namespace != "" {
		errs = append(errs, checkNamespace("namespace", f.namespace))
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
	hooks, err := p.newWebhookServer(f.webhooks, restConfig, ownNamespace, logger)
	if err != nil {
		return err
	}
	var cacheOptions cache.Options // for hand-written reconcilers; the engine has its own
	if f.namespace != "" {
		cacheOptions.DefaultNamespaces = map[string]cache.Config{f.namespace: {}}
	}
	mgr, err := NewManager(restConfig, manager.Options{
		Scheme:                        p.api.Scheme,
		Logger:                        logger,
		Cache:                         cacheOptions,
		Metrics:                       metricsserver.Options{BindAddress: cmp.Or(f.metricsAddress, "0")},
		WebhookServer:                 hooks.server,
		HealthProbeBindAddress:        f.probeAddress,
		PprofBindAddress:              f.pprofAddress,
		LeaderElection:                f.leaderElect,
		LeaderElectionID:              p.leaseName(opts, len(f.controllers) > 0),
		LeaderElectionNamespace:       cmp.Or(f.leaseNamespace, ownNamespace),
		LeaderElectionReleaseOnCancel: true,
		Controller:                    config.Controller{SkipNameValidation: ptr.To(true)}, // choose has checked them
	})
	if err != nil {
		return err
	}
	errs := []error{mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)}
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
	stop, err := hooks.start(ctx, p.leaseName(opts, len(f.controllers) > 0), opts)
	if err != nil {
		return err
	}
	defer stop()
	if err := hooks.checkInstalled(ctx, mgr.GetAPIReader()); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// leaseName differs between replicas that serve different things, so that shards
// do not stand by for each other.
func (p *program) leaseName(opts formation.Options, someControllers bool) string {
	share := opts.Namespace + "\n" + opts.Selector.String()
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
