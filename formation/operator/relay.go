package operator

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A flagRelay passes flags from the command line of "manifests" to that of the deployed "run".
type flagRelay struct {
	run *cobra.Command
	// flags are those of "run".
	flags runFlags
	// typed has the author's flags as they were given, since a value does not always print as it is parsed.
	typed []string
}

// recordedValue notes each time that a flag is set.
type recordedValue struct {
	pflag.Value
	name  string
	typed *[]string
}

func (v recordedValue) Set(text string) error {
	*v.typed = append(*v.typed, "--"+v.name+"="+text)
	return v.Value.Set(text)
}

func flagNames(cmd *cobra.Command) sets.Set[string] {
	names := sets.New[string]()
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names.Insert(f.Name) })
	return names
}

// extend calls the author's function, and then gives "manifests" each flag that "run" has gained.
func (r *flagRelay) extend(root, manifests *cobra.Command, extend func(*cobra.Command)) {
	builtIn := flagNames(r.run).Union(flagNames(manifests))
	extend(root)
	for _, gained := range []*pflag.FlagSet{r.run.Flags(), r.run.PersistentFlags(), root.PersistentFlags()} {
		gained.VisitAll(func(f *pflag.Flag) {
			if builtIn.Has(f.Name) {
				return
			}
			builtIn.Insert(f.Name)
			own := manifests.Flags().Lookup(f.Name)
			if own == nil {
				// A copy, so that the flag is neither recorded for "run", nor required for "manifests --crds".
				own = &pflag.Flag{Name: f.Name, Usage: f.Usage, Value: f.Value, DefValue: f.DefValue, NoOptDefVal: f.NoOptDefVal, Hidden: f.Hidden}
				if manifests.Flags().ShorthandLookup(f.Shorthand) == nil {
					own.Shorthand = f.Shorthand
				}
				manifests.Flags().AddFlag(own)
			}
			own.Value = recordedValue{own.Value, f.Name, &r.typed}
		})
	}
}

// passed returns the author's flags, and then those after "--".
func (r *flagRelay) passed(manifests *cobra.Command, args []string) ([]string, error) {
	if len(args) > 0 && manifests.ArgsLenAtDash() != 0 {
		return nil, fmt.Errorf(`%q is no flag: those of "run" go after --`, args[0])
	}
	r.flags.leaderElect, r.flags.metricsSecure = true, true // as in the Deployment
	err := r.run.ParseFlags(args)
	if err == nil {
		_, err = r.flags.options()
	}
	if err != nil {
		return nil, fmt.Errorf(`the flags for "run": %w`, err)
	}
	if rest := r.run.Flags().Args(); len(rest) > 0 {
		return nil, fmt.Errorf(`the flags for "run": %q is no flag`, rest[0])
	}
	for name, instead := range map[string]string{"namespace": "watch-namespaces", "controllers": "controllers"} {
		if r.run.Flags().Changed(name) {
			return nil, fmt.Errorf("--%s changes the permissions: pass --%s to manifests itself, before the --", name, instead)
		}
	}
	return slices.Concat(r.typed, args), nil
}
