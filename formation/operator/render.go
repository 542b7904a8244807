package operator

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/internal/show"
)

func (o Operator) renderCommand() *cobra.Command {
	return o.offlineCommand(&cobra.Command{
		Use:   "render -f FILE",
		Short: "Print the objects that custom resources should have",
		Long: `Print the objects that custom resources should have, as YAML and in order. It needs
no cluster: other objects in the files stand in for those that the operator reads.
The values of Secrets are placeholders.`,
		Example: fmt.Sprintf("  %[1]s render -f sample.yaml\n  kubectl get KIND NAME -o yaml | %[1]s render -f -", o.Name),
	}, func(owners []show.Owned) (string, error) {
		var b strings.Builder
		for _, owned := range owners {
			objects, err := show.Objects(owned.Plan)
			if err != nil {
				return "", err
			}
			b.WriteString(objects)
		}
		return b.String(), nil
	})
}

func (o Operator) graphCommand() *cobra.Command {
	return o.offlineCommand(&cobra.Command{
		Use:     "graph -f FILE",
		Short:   "Print the groups and links of custom resources, as Mermaid",
		Example: fmt.Sprintf("  %s graph -f sample.yaml > formation.mmd", o.Name),
	}, func(owners []show.Owned) (string, error) { return show.Graph(owners), nil })
}

// offlineCommand makes cmd plan for the owners in its files, and print the plans in some form.
func (o Operator) offlineCommand(cmd *cobra.Command, format func([]show.Owned) (string, error)) *cobra.Command {
	var f fileFlags
	f.bind(cmd, `"default"`)
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := o.load(f.controllers)
		if err != nil {
			return err
		}
		jobs, existing, err := p.read(cmd, f, cmp.Or(f.namespace, metav1.NamespaceDefault))
		if err != nil {
			return err
		}
		for _, j := range jobs {
			existing = append(existing, j.Document) // one owner may read another
		}
		var (
			owners []show.Owned
			errs   []error
		)
		cluster := p.api.PlanOptions(offline.Now(), existing)
		for _, j := range jobs {
			plan, err := j.controller.Plan(cmd.Context(), j.Object, cluster)
			if err != nil {
				errs = append(errs, j.Errorf("%w", err))
			}
			j.warn(cmd, plan)
			owners = append(owners, show.Owned{Owner: offline.Describe(j.Object), Plan: plan})
		}
		text, err := format(owners)
		if err := errors.Join(append(errs, err)...); err != nil {
			return err
		}
		_, err = io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}
