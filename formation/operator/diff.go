package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/internal/show"
	"github.com/formation-sdk/formation/internal/tree"
)

// errDiffers is how diff ends when it has printed differences.
var errDiffers = errors.New("there are differences")

func (o Operator) diffCommand() *cobra.Command {
	var (
		files   fileFlags
		cluster clusterFlags
	)
	cmd := &cobra.Command{
		Use:   "diff -f FILE",
		Short: "Show what the operator would change in the cluster",
		Long: `Show what the operator would create, change, replace and prune if the custom
resources in the files were applied, and what would wait behind a gate. It changes nothing.

It exits 0 if nothing would change, 1 if something would, and 2 on an error.`,
		Example: fmt.Sprintf("  %s diff -f sample.yaml", o.Name),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := o.load(files.controllers)
			if err != nil {
				return err
			}
			return p.diff(cmd, files, cluster)
		},
	}
	files.bind(cmd, "the context's")
	cluster.bind(cmd)
	return cmd
}

func (p *program) diff(cmd *cobra.Command, files fileFlags, cluster clusterFlags) error {
	config, namespace, err := cluster.load()
	if err != nil {
		return err
	}
	jobs, others, err := p.read(cmd, files, cmp.Or(files.namespace, namespace))
	if err != nil {
		return err
	}
	for _, d := range others {
		cmd.PrintErrln(tree.Printable(d.Place + ": " + offline.Describe(d.Object) + " is not this operator's to diff: the one in the cluster is read instead"))
	}
	ctx := log.IntoContext(cmd.Context(), logr.Discard())
	// With no logger, or with logr.Discard, the client would use controller-runtime's global
	// one, which prints a stack trace if the input was slow to arrive.
	c, err := client.New(config, client.Options{Scheme: p.api.Scheme, Log: logr.New(log.NullLogSink{})})
	if err != nil {
		return err
	}

	var (
		errs      []error
		differing []formation.Plan
	)
	for _, j := range jobs {
		plan, err := p.planChange(ctx, c, j)
		j.warn(cmd, plan)
		if err != nil {
			errs = append(errs, j.Errorf("%w", err))
		} else if show.Differs(plan) {
			differing = append(differing, plan)
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\n%s", offline.Describe(j.Object), show.Diff(plan))
			errs = append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil || len(differing) == 0 {
		return err
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), show.Restarts(differing))
	return cmp.Or(err, errDiffers)
}

func (p *program) planChange(ctx context.Context, c client.Client, j job) (formation.Plan, error) {
	opts := formation.PlanOptions{Reader: c, Scheme: c.Scheme(), Mapper: c.RESTMapper()}
	if kinds.BuiltIn(j.Object.GroupVersionKind().Group) {
		owner, err := asAdmitted(ctx, c, j.Object)
		if err != nil {
			return formation.Plan{}, err
		}
		return j.controller.Plan(ctx, owner, opts)
	}
	live, err := p.readLive(ctx, c, j.Object)
	if err != nil {
		return formation.Plan{}, fmt.Errorf("reading %s: %w", offline.Describe(j.Object), err)
	}
	opts.Stored = live
	return j.controller.Plan(ctx, asApplied(j.Object, live), opts)
}

// readLive returns nil for a new owner. Before an upgrade, the cluster may serve only an older version.
func (p *program) readLive(ctx context.Context, c client.Client, file *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	wanted := file.GroupVersionKind()
	served, err := c.RESTMapper().RESTMapping(wanted.GroupKind(), wanted.Version)
	if meta.IsNoMatchError(err) {
		served, err = c.RESTMapper().RESTMapping(wanted.GroupKind())
	}
	live := &unstructured.Unstructured{}
	if err == nil {
		live.SetGroupVersionKind(served.GroupVersionKind)
		err = c.Get(ctx, client.ObjectKeyFromObject(file), live)
	}
	switch {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return nil, nil
	case err != nil:
		return nil, err
	case served.GroupVersionKind == wanted:
		return live, nil
	}
	return live, p.api.Convert(live, wanted.Version)
}

// asAdmitted is asApplied for a built-in kind, whose defaults only the API server knows.
func asAdmitted(ctx context.Context, c client.Client, file *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	admitted := file.DeepCopy()
	err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(admitted), client.FieldOwner("kubectl"), client.ForceOwnership, client.DryRunAll)
	if err != nil {
		return nil, fmt.Errorf("applying %s in a dry run: %w", offline.Describe(file), err)
	}
	return admitted, nil
}

// asApplied returns the owner as it would be once the file is applied: the file's
// content, under the live one's identity and status.
func asApplied(file, live *unstructured.Unstructured) *unstructured.Unstructured {
	if live == nil {
		return file
	}
	applied := file.DeepCopy()
	applied.Object["metadata"], applied.Object["status"] = live.DeepCopy().Object["metadata"], live.Object["status"]
	if live.Object["status"] == nil {
		delete(applied.Object, "status")
	}
	if !reflect.DeepEqual(applied.Object, live.Object) {
		applied.SetGeneration(live.GetGeneration() + 1)
	}
	applied.SetLabels(overlay(live.GetLabels(), file.GetLabels()))
	applied.SetAnnotations(overlay(live.GetAnnotations(), file.GetAnnotations()))
	return applied
}

func overlay(under, over map[string]string) map[string]string {
	if under == nil {
		return over
	}
	maps.Copy(under, over)
	return under
}
