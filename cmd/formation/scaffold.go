package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/formation-sdk/formation/internal/scaffold"
)

func initCommand(name string) *cobra.Command {
	var (
		project scaffold.Project
		sdkDir  string
	)
	cmd := &cobra.Command{
		Use:   "init DIR --module MODULE --group GROUP --kind KIND",
		Short: "Write a new operator",
		Long: `Write an operator that builds and passes its tests: a kind, a controller that
serves a web page, a sample, golden and contract tests, and a Makefile that also builds its image.

DIR may exist, but no file is ever overwritten. If anything fails, nothing is written.`,
		Example: fmt.Sprintf(`  %[1]s init guestbook --module example.com/guestbook --group demo.example.com --kind Guestbook

  # Here, against a checkout of the SDK
  %[1]s init . --module example.com/cache --group db.example.com --kind Redis --sdk ~/src/formation`, name),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return usageError(cmd, fmt.Errorf("name one folder to write the operator in, not %q", args))
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			project.SDK = builtFrom()
			if cmd.Flags().Changed("sdk") {
				if project.SDK.Dir = sdkDir; sdkDir == "" {
					return errors.New("--sdk is empty")
				}
			}
			project.Progress = func(step string) { say(cmd.ErrOrStderr(), "%s", step) }
			result, err := scaffold.Init(cmd.Context(), args[0], project)
			if err != nil {
				return err
			}
			next := []string{"cd " + shellWord(args[0]), "make test build", result.Program + " render -f " + result.Sample}
			if project.SkipTidy {
				next = slices.Insert(next, 1, "go mod tidy")
			}
			report(cmd.OutOrStdout(), result, next)
			return nil
		},
	}
	requiredFlag(cmd, &project.Module, "module", "the Go module's path, such as example.com/guestbook")
	requiredFlag(cmd, &project.Group, "group", "the API group, such as demo.example.com")
	kindFlags(cmd, &project.Kind)
	cmd.Flags().StringVar(&sdkDir, "sdk", "", "a checkout of the SDK for go.mod to use (default the SDK that this program was built from)")
	cmd.Flags().BoolVar(&project.SkipTidy, "skip-tidy", false, "do not run 'go mod tidy', which may need the network")
	completeFlag(cmd, "sdk", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return cmd
}

func addCommand(name string) *cobra.Command {
	var (
		kind scaffold.Kind
		dir  string
	)
	cmd := &cobra.Command{
		Use:   "add --kind KIND",
		Short: "Add a kind to an operator, or a version or a webhook to a kind",
		Long: `Add a kind to an operator that init wrote, with a controller, a sample and tests.

For a kind that it has, --version adds a copy of the types, a conversion and a fuzz test. If
that version is the newest, it is stored from now on, and your code is changed to use it.
--webhook adds Default, Validate and Webhook to the kind's Definition.

Each file that is changed is listed. If anything fails, nothing is written.`,
		Example: fmt.Sprintf(`  %[1]s add --kind Backup

  # With an irregular plural
  %[1]s add --kind Index --plural indices

  # A second version of a kind
  %[1]s add --kind Backup --version v1`, name),
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := scaffold.Add(cmd.Context(), dir, kind)
			if err != nil {
				return err
			}
			report(cmd.OutOrStdout(), result, []string{"make test"})
			return nil
		},
	}
	kindFlags(cmd, &kind)
	cmd.Flags().StringVar(&dir, "dir", ".", "the operator's folder, which has its go.mod")
	completeFlag(cmd, "dir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return cmd
}

func kindFlags(cmd *cobra.Command, kind *scaffold.Kind) {
	requiredFlag(cmd, &kind.Name, "kind", "the kind, such as Guestbook")
	cmd.Flags().StringVar(&kind.Plural, "plural", "", "the kind's plural, in lower case (default the regular one)")
	cmd.Flags().StringVar(&kind.Version, "version", "", "the API version (default the project's newest, or v1alpha1)")
	cmd.Flags().BoolVar(&kind.ClusterScoped, "cluster-scoped", false, "give the kind's objects no namespace")
	cmd.Flags().BoolVar(&kind.Webhook, "webhook", false, "default, validate and plan each change at kubectl apply")
	completeFlag(cmd, "plural", cobra.NoFileCompletions)
	completeFlag(cmd, "version", cobra.NoFileCompletions)
}

func requiredFlag(cmd *cobra.Command, value *string, name, usage string) {
	cmd.Flags().StringVar(value, name, "", usage)
	_ = cmd.MarkFlagRequired(name) // fails only for a flag that is not there
	completeFlag(cmd, name, cobra.NoFileCompletions)
}

func report(w io.Writer, result scaffold.Result, next []string) {
	for _, path := range slices.Sorted(slices.Values(result.Created)) {
		say(w, "created %s", path)
	}
	for _, path := range result.Updated {
		say(w, "updated %s", path)
	}
	for _, note := range result.Notes {
		say(w, "note: %s", note)
	}
	say(w, "\nNext:\n  %s", strings.Join(next, "\n  "))
}
