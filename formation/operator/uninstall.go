package operator

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/uninstall"
)

type uninstallFlags struct {
	cluster     clusterFlags
	yes, dryRun bool
	timeout     time.Duration
}

func (o Operator) uninstallCommand() *cobra.Command {
	var f uninstallFlags
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the operator and its finalizers, and leave every workload running",
		Long: `Remove the operator's Deployment, RBAC, webhooks and monitoring from the cluster, and its finalizers
from your resources. The CRDs, your resources, their workloads and all namespaces stay.

It shows what it will do, and asks first. If it is interrupted, run it again.`,
		Example: fmt.Sprintf("  %[1]s uninstall --dry-run\n  %[1]s uninstall", o.Name),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := o.load(nil)
			if err != nil {
				return err
			}
			return p.uninstall(cmd, f)
		},
	}
	f.cluster.bind(cmd)
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only show what it would do")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long to wait for the operator's pods to be gone")
	return cmd
}

func (p *program) uninstall(cmd *cobra.Command, f uninstallFlags) error {
	config, _, err := f.cluster.load()
	if err != nil {
		return err
	}
	c, err := client.New(config, client.Options{Scheme: p.api.Scheme, Log: logr.New(log.NullLogSink{})}) // as in diff
	if err != nil {
		return err
	}
	target, err := p.uninstallTarget()
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	plan, err := uninstall.Find(cmd.Context(), c, target)
	if err != nil {
		return err
	}
	if plan.IsEmpty() {
		_, err := fmt.Fprintf(out, "The cluster at %s has nothing of the %s operator to remove.\n", config.Host, p.name)
		return err
	}
	if _, err := fmt.Fprintf(out, "In the cluster at %s, this will:\n%s", config.Host, plan); err != nil || f.dryRun {
		return err
	}
	if !f.yes {
		if err := confirm(cmd); err != nil {
			return err
		}
	}
	if err := plan.Run(cmd.Context(), c, f.timeout); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "The %s operator is uninstalled.\n", p.name)
	return err
}

// confirm reads beside the context, since the first interrupt only cancels that.
func confirm(cmd *cobra.Command) error {
	cmd.PrintErr("Go on? [y/N] ")
	answers := make(chan error, 1)
	go func() {
		line, err := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		switch answer := strings.ToLower(strings.TrimSpace(line)); {
		case answer == "y" || answer == "yes":
			answers <- nil
		case errors.Is(err, io.EOF) && answer == "":
			answers <- errors.New("there was no answer, so nothing was changed: in a script, pass --yes")
		default:
			answers <- errors.New("nothing was changed")
		}
	}()
	select {
	case err := <-answers:
		return err
	case <-cmd.Context().Done():
		return errors.New("nothing was changed")
	}
}

// uninstallTarget names whatever "manifests" could have printed, with any flags, in this release or an earlier one.
func (p *program) uninstallTarget() (uninstall.Target, error) {
	in := installation{program: p, namespace: p.ownNamespace(), watched: []string{"any"}}
	in.hooks = deployedWebhooks{service: client.ObjectKey{Namespace: in.namespace, Name: p.objectName()}, certManager: true}
	objects, err := in.operator()
	monitoring, monitoringErr := in.monitoring()
	target := uninstall.Target{
		Operator: p.name, Name: p.objectName(), Labels: p.labels(),
		Names: map[schema.GroupVersionKind]sets.Set[string]{}, Finalizers: map[schema.GroupVersionKind][]string{},
	}
	errs := []error{err, monitoringErr}
	objects = append(objects, &corev1.Secret{ObjectMeta: in.meta(in.namespace, "")}) // the operator makes it, for its webhooks
	for _, obj := range slices.Concat(objects, monitoring, in.hooks.server(p.labels(), nil)) {
		tree, err := p.tree(obj)
		kind := schema.FromAPIVersionAndKind(fmt.Sprint(tree["apiVersion"]), fmt.Sprint(tree["kind"]))
		target.Names[kind], errs = target.Names[kind].Union(sets.New(obj.GetName())), append(errs, err)
	}
	for _, c := range p.all {
		kind := p.ownerOf(c).GroupVersionKind
		finalize, teardown := ownership.Finalizers(c.ControllerName())
		target.Finalizers[kind] = append(target.Finalizers[kind], finalize, teardown)
	}
	for _, file := range p.api.CRDs {
		target.CRDs = append(target.CRDs, file.CRD.Name)
	}
	return target, errors.Join(errs...)
}
