// Package operator turns Definitions into a program:
//
//	func main() {
//		operator.Operator{
//			Name:        "webapp",
//			AddToScheme: v1alpha1.AddToScheme,
//			CRDs:        []fs.FS{v1alpha1.CRDs},
//			Controllers: []formation.Controller{controller.Definition},
//		}.Main()
//	}
//
// The program runs the controllers with "run", shows what they would do with "render",
// "diff" and "graph", prints what deploys them with "manifests", and removes that with "uninstall".
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/crds"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/internal/show"
	"github.com/formation-sdk/formation/status"
)

// Operator describes a program that runs controllers. Name and Controllers are required.
// The fields are checked when a command needs them, and a wrong field is that command's
// error.
type Operator struct {
	// Name is the name of the command, and of the objects that "manifests" prints. It must be
	// a DNS label.
	Name string
	// AddToScheme registers the Go types of the kinds that are not built in. It may be nil if
	// there are none.
	AddToScheme func(*runtime.Scheme) error
	// CRDs hold the operator's own CustomResourceDefinitions. Every *.yaml and *.yml file in
	// them is read, and each file system must have at least one CRD. "manifests" prints them,
	// and the commands that read custom resources from files default and validate with them.
	CRDs []fs.FS
	// Controllers are the operator's Definitions. Their names must differ, and no two that are
	// used together may write the FormationStatus of the same kind.
	Controllers []formation.Controller
	// Setup, if set, is called by "run" with its manager, after the controllers have been added and
	// before it starts. It may add runnables, and register the handlers of [Operator.Webhooks].
	Setup func(mgr manager.Manager) error
	// Webhooks lists the admission webhooks that Setup registers. They get a configuration and
	// certificates, as those of a Definition do.
	Webhooks []Webhook
	// Extend, if set, is called with the root command after the built-in commands have been
	// added. It may add commands and flags. "manifests" takes each flag that it adds to "run"
	// or to the root, and passes that on to the deployed operator.
	Extend func(root *cobra.Command)
	// Includes lets one controller's name stand for several controllers, for a feature that
	// needs a Definition for each of several kinds. Naming a key in --controllers or OptIn
	// also names the controllers in its value. Those cannot be named by themselves, unless
	// they are keys too. Every key and value must be a controller's name.
	Includes map[string][]string
	// OptIn names the controllers that "run" and "manifests" leave out unless --controllers
	// names them.
	OptIn []string
	// ForeignKinds describes other operators' kinds to the commands that have no cluster
	// to ask. A kind that is namespaced and has a regular plural needs no entry.
	ForeignKinds []ForeignKind
}

// ForeignKind describes a kind whose CRD is not the operator's own. See
// [Operator.ForeignKinds].
type ForeignKind struct {
	// Group and Kind identify the kind, such as "cert-manager.io" and "ClusterIssuer".
	Group, Kind string
	// Plural is the kind's resource name, such as "clusterissuers". Empty means the regular
	// plural of Kind, in lower case.
	Plural string
	// ClusterScoped is true for a kind whose objects have no namespace.
	ClusterScoped bool
}

// Main runs the command that the program's arguments name, and exits with the code that
// [Execute] returns. It never returns. The first interrupt or SIGTERM stops the command
// gracefully, and a second ends the process at once.
func (o Operator) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends it at once
	os.Exit(Execute(ctx, o.command(klog.SetLogger)))
}

// Execute runs a root command from [Operator.Command], prints any error to the command's
// standard error, and returns the exit code: 0 for success and 1 for an error. The codes
// of "diff" are those of kubectl diff: 0 for no differences, 1 for differences and 2 for
// an error. Cancelling ctx stops the command.
func Execute(ctx context.Context, root *cobra.Command) int {
	root.SilenceErrors = true
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errDiffers):
		return 1
	}
	root.PrintErr("Error: ", show.Error(err))
	if cmd != nil && cmd.Name() == "diff" {
		return 2
	}
	return 1
}

func (o Operator) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of the operator and of the SDK",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			own, sdk := "unknown", "unknown"
			if info, ok := debug.ReadBuildInfo(); ok {
				own = cmp.Or(info.Main.Version, own)
				for _, module := range append(info.Deps, &info.Main) {
					if module.Path == "github.com/formation-sdk/formation" {
						sdk = cmp.Or(module.Version, sdk)
					}
				}
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s %s, with Formation %s\n", o.Name, own, sdk)
			return err
		},
	}
}

// Command returns a new root command, which a test can give arguments and pass to
// [Execute]. Unlike under [Operator.Main], its "run" does not set klog's global logger,
// because that would race with the Kubernetes clients that the test already has.
func (o Operator) Command() *cobra.Command { return o.command(func(logr.Logger) {}) }

func (o Operator) command(onLogger func(logr.Logger)) *cobra.Command {
	root := &cobra.Command{
		Use:          o.Name,
		Short:        "The " + o.Name + " operator",
		SilenceUsage: true,
	}
	relay := &flagRelay{}
	relay.run = o.runCommand(&relay.flags, onLogger)
	manifests := o.manifestsCommand(relay)
	root.AddCommand(relay.run, o.renderCommand(), o.diffCommand(), o.graphCommand(), manifests, o.uninstallCommand(), o.versionCommand())
	if o.Extend != nil {
		relay.extend(root, manifests, o.Extend)
	}
	return root
}

// program is an Operator that has been checked.
type program struct {
	name        string
	api         *offline.API
	controllers []formation.Controller
	// all has the controllers that were not chosen too.
	all      []formation.Controller
	setup    func(manager.Manager) error
	webhooks []Webhook
}

// load checks the operator, and keeps the named controllers, or with no names all.
func (o Operator) load(only []string) (*program, error) {
	if len(validation.IsDNS1123Label(o.Name)) > 0 {
		return nil, fmt.Errorf("Operator.Name %q is not a DNS label", o.Name)
	}
	files, err := crds.Read("Operator.CRDs", o.CRDs)
	if err != nil {
		return nil, err
	}
	p := &program{name: o.Name, all: o.Controllers, setup: o.Setup, webhooks: o.Webhooks}
	if p.api, err = offline.NewAPI(o.AddToScheme, files); err != nil {
		return nil, fmt.Errorf("Operator.AddToScheme: %w", err)
	}
	for _, kind := range o.ForeignKinds {
		p.api.Mapper.Add(schema.GroupKind{Group: kind.Group, Kind: kind.Kind}, kind.Plural, kind.ClusterScoped)
	}
	if p.controllers, err = o.choose(only); err != nil {
		return nil, err
	}
	return p, p.checkStatusWriters()
}

// loadToRun is load, which with no names leaves out the controllers that are opt-in.
func (o Operator) loadToRun(only []string) (*program, error) {
	p, err := o.load(only)
	if err != nil || len(only) > 0 {
		return p, err
	}
	p.controllers = slices.DeleteFunc(p.controllers, func(c formation.Controller) bool { return o.means(o.OptIn, c.ControllerName()) })
	if len(p.controllers) == 0 {
		return nil, fmt.Errorf("no controller runs unless --controllers names it (there are: %s)", strings.Join(o.OptIn, ", "))
	}
	return p, nil
}

// means reports whether one of the names stands for a controller.
func (o Operator) means(names []string, controller string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return name == controller || slices.Contains(o.Includes[name], controller) })
}

func (o Operator) byDefault() string {
	if len(o.OptIn) == 0 {
		return "(default all)"
	}
	return "(default all but " + strings.Join(o.OptIn, ", ") + ")"
}

// checkStatusWriters refuses two controllers that would overwrite each other's status.
func (p *program) checkStatusWriters() error {
	writers := map[schema.GroupKind]string{}
	for _, c := range p.controllers {
		kind, err := p.api.Learn(c)
		if err != nil {
			return err
		}
		owner, _ := p.api.Scheme.New(kind)
		if _, keepsStatus := owner.(status.FormationStatusInterface); keepsStatus && writers[kind.GroupKind()] != "" {
			return fmt.Errorf("the controllers %q and %q would both keep the status of a %s: merge them", writers[kind.GroupKind()], c.ControllerName(), kind.Kind)
		}
		writers[kind.GroupKind()] = c.ControllerName()
	}
	return nil
}

func (o Operator) choose(only []string) ([]formation.Controller, error) {
	var (
		all, names []string
		chosen     []formation.Controller
	)
	wholes := slices.Sorted(maps.Keys(o.Includes))
	for i, c := range o.Controllers {
		if c == nil {
			return nil, fmt.Errorf("Operator.Controllers[%d] is nil", i)
		}
		if slices.Contains(all, c.ControllerName()) {
			return nil, fmt.Errorf("Operator.Controllers has two named %q", c.ControllerName())
		}
		name := c.ControllerName()
		// A mere part is not offered by itself.
		if all = append(all, name); o.Includes[name] != nil || !o.means(wholes, name) {
			names = append(names, name)
		}
		if len(only) == 0 || o.means(only, name) {
			chosen = append(chosen, c)
		}
	}
	for _, whole := range wholes {
		for _, name := range append([]string{whole}, o.Includes[whole]...) {
			if !slices.Contains(all, name) {
				return nil, fmt.Errorf("Operator.Includes: there is no controller %q (there are: %s)", name, strings.Join(all, ", "))
			}
		}
	}
	if names == nil {
		return nil, errors.New("Operator.Controllers is empty")
	}
	for _, name := range o.OptIn {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("Operator.OptIn: there is no controller %q (there are: %s)", name, strings.Join(names, ", "))
		}
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--controllers: there is no controller %q (there are: %s)", name, strings.Join(names, ", "))
		}
	}
	return chosen, nil
}

func checkNamespace(flag, namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("--%s: %q is not a DNS label", flag, namespace)
	}
	return nil
}
