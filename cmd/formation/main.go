// Formation starts operators, runs a local cluster to try them on, and shows how
// their formations stand. Under the name kubectl-formation it is a kubectl plugin.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/formation-sdk/formation/internal/tree"
)

// The names under which kubectl looks for a plugin, and for its completions.
const (
	pluginName    = "kubectl-formation"
	completerName = "kubectl_complete-formation"
)

func main() {
	klog.SetLogger(logr.Discard()) // client-go logs errors that it also returns, and does not escape them
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends it at once
	os.Exit(run(ctx, os.Args, os.Stdout, os.Stderr))
}

// run runs a command line, and returns its exit code.
func run(ctx context.Context, argv []string, stdout, stderr io.Writer) int {
	name, args := "formation", argv[1:]
	switch strings.TrimSuffix(filepath.Base(argv[0]), ".exe") {
	case completerName:
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
		fallthrough
	case pluginName:
		name = "kubectl formation"
	}
	root := rootCommand(name, stdout, stderr)
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		say(stderr, "Error: %v", err)
		return 1
	}
	return 0
}

// rootCommand returns the commands. Name is how the user calls them.
func rootCommand(name string, stdout, stderr io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "formation",
		Short: "Start, try and inspect Kubernetes operators that are built with Formation",
		Example: fmt.Sprintf(`  # Write a new operator
  %[1]s init guestbook --module example.com/guestbook --group demo.example.com --kind Guestbook

  # Run a cluster to try it on
  %[1]s cluster

  # See what a resource is waiting for
  %[1]s status guestbook/guestbook-sample`, name),
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: name},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(stdout) // now, as the completion command keeps the writer that it finds
	root.SetErr(stderr)
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(initCommand(name), addCommand(name), statusCommand(name), canaryCommand(name), clusterCommand(name), versionCommand(name))

	// Left alone, these answer an unknown shell or command with their help and exit code 0.
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			cmd.Example = "  # Complete in this shell\n  source <(formation completion bash)"
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee '%s --help'.", err, cmd.CommandPath())
}

// say writes a message for a person. It may quote a server or a file, so it is escaped.
func say(w io.Writer, format string, args ...any) {
	for line := range strings.SplitSeq(strings.TrimRight(fmt.Sprintf(format, args...), "\n"), "\n") {
		_, _ = fmt.Fprintln(w, tree.Printable(line)) // there is nobody left to tell
	}
}
