package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/formation-sdk/formation/formation/formationtest"
)

func clusterCommand(name string) *cobra.Command {
	var (
		opts   formationtest.Options
		output format
	)
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Run a local cluster until interrupted",
		Long: `Run a real Kubernetes control plane on 127.0.0.1 until interrupted. The kubelet is
simulated: pods become ready, but no container runs. Nothing is kept afterwards.

Once the cluster is ready, standard output gets the shell commands that select
its kubeconfig and a matching kubectl, and nothing else. The first run installs
the binaries, which can take minutes.`,
		Example: fmt.Sprintf(`  # In one terminal
  %[1]s cluster > cluster.env

  # In another
  . ./cluster.env
  kubectl get nodes

  # For a program, which reads one line
  %[1]s cluster --nodes 5 -o json`, name),
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if opts.Nodes < 1 {
				return fmt.Errorf("--nodes: %d is less than 1", opts.Nodes)
			}
			ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
			opts.Log = stderr
			say(stderr, "Starting a cluster on 127.0.0.1.")
			cluster, err := formationtest.Start(ctx, opts)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, cluster.Stop()) }()

			a := access{Kubeconfig: cluster.Kubeconfig(), Kubectl: cluster.Kubectl(ctx).Path, Server: cluster.Config().Host}
			if err := a.print(cmd.OutOrStdout(), output); err != nil {
				return err
			}
			say(stderr, "The cluster is ready. Interrupt this command to remove it.\n  kubeconfig  %s\n  kubectl     %s", a.Kubeconfig, a.Kubectl)
			<-ctx.Done()
			return nil
		},
	}
	cmd.Flags().IntVar(&opts.Nodes, "nodes", 3, "the number of nodes")
	cmd.Flags().StringSliceVar(&opts.DisableControllers, "disable-controllers", nil, "built-in controllers to switch off, such as statefulset-controller")
	output.bind(cmd)
	return cmd
}

// access is what it takes to use the cluster.
type access struct {
	Kubeconfig string `json:"kubeconfig"`
	Kubectl    string `json:"kubectl"`
	Server     string `json:"server"`
}

// print writes once, so that a script that waits for output never sees half of it.
func (a access) print(w io.Writer, output format) error {
	if output == formatJSON {
		return json.NewEncoder(w).Encode(a)
	}
	_, err := fmt.Fprintf(w, "export KUBECONFIG=%s\nexport PATH=%s:\"$PATH\"\n", shellWord(a.Kubeconfig), shellWord(filepath.Dir(a.Kubectl)))
	return err
}
