// Package pinned holds a program's command line against the list of what it has promised.
package pinned

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands checks that a file has a line for each command and flag, and no other. Nothing
// rewrites that file, so a line goes only if someone deletes it.
func Commands(t *testing.T, root *cobra.Command, file string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised, offered := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), describe(root, root.Name())
	if lost := without(promised, offered); lost != "" {
		t.Errorf("%s promises these, and scripts would break without them:\n%s", file, lost)
	}
	if added := without(offered, promised); added != "" {
		t.Errorf("these are new: if they are to stay for good, add them to %s:\n%s", file, added)
	}
}

func describe(cmd *cobra.Command, path string) []string {
	lines := []string{path}
	for _, alias := range cmd.Aliases {
		lines = append(lines, path+" is also "+alias)
	}
	flags := pflag.NewFlagSet(path, pflag.ContinueOnError)
	flags.AddFlagSet(cmd.LocalFlags())
	flags.AddFlagSet(cmd.InheritedFlags())
	flags.VisitAll(func(f *pflag.Flag) {
		lines = append(lines, fmt.Sprintf("%s --%s %s %q", path, f.Name, f.Value.Type(), f.DefValue))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s is --%s", path, f.Shorthand, f.Name))
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, describe(sub, path+" "+sub.Name())...)
	}
	return lines
}

func without(lines, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) }), "\n")
}
