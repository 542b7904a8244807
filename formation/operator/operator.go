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
// The program runs the controllers with "run", and prints what deploys them with "manifests".
package operator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/crds"
	"github.com/formation-sdk/formation/internal/kinds"
)

// Operator is a program that runs controllers.
type Operator struct {
	// Name names the command, and the objects that deploy it. It is a DNS label.
	Name string
	// AddToScheme registers the typed kinds that are not built in.
	AddToScheme func(*runtime.Scheme) error
	// CRDs hold the operator's own CustomResourceDefinitions, as YAML files.
	CRDs []fs.FS
	// Controllers are its Definitions.
	Controllers []formation.Controller
	// ForeignKinds describes other operators' kinds to the commands that have no cluster
	// to ask. A kind that is namespaced and has a regular plural needs no entry.
	ForeignKinds []ForeignKind
}

// ForeignKind describes a kind whose CRD is not the operator's own.
type ForeignKind struct {
	Group, Kind string
	// Plural is the kind's resource. Empty means the regular plural, in lower case.
	Plural        string
	ClusterScoped bool
}

// Main runs the command line, and exits. An interrupt or SIGTERM stops it gracefully.
func (o Operator) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends it at once
	if err := o.Command().ExecuteContext(ctx); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// Command returns the command line, for a program that adds commands of its own.
func (o Operator) Command() *cobra.Command {
	root := &cobra.Command{
		Use:          o.Name,
		Short:        "The " + o.Name + " operator",
		SilenceUsage: true,
	}
	root.AddCommand(o.runCommand(), o.manifestsCommand())
	return root
}

// program is an Operator that has been checked.
type program struct {
	name        string
	scheme      *runtime.Scheme
	mapper      *kinds.Mapper
	crds        []crds.File
	controllers []formation.Controller
}

// load checks the operator, and keeps the named controllers, or with no names all.
func (o Operator) load(only []string) (*program, error) {
	if len(validation.IsDNS1123Label(o.Name)) > 0 {
		return nil, fmt.Errorf("Operator.Name %q is not a DNS label", o.Name)
	}
	p := &program{name: o.Name, scheme: kinds.NewScheme(), mapper: kinds.NewMapper()}
	err := apiextensionsv1.AddToScheme(p.scheme)
	if err == nil && o.AddToScheme != nil {
		err = o.AddToScheme(p.scheme)
	}
	if err != nil {
		return nil, fmt.Errorf("Operator.AddToScheme: %w", err)
	}
	if p.crds, err = crds.Read("Operator.CRDs", o.CRDs); err != nil {
		return nil, err
	}
	for _, file := range p.crds {
		spec := file.CRD.Spec
		p.mapper.Add(schema.GroupKind{Group: spec.Group, Kind: spec.Names.Kind}, spec.Names.Plural, spec.Scope == apiextensionsv1.ClusterScoped)
	}
	for _, kind := range o.ForeignKinds {
		p.mapper.Add(schema.GroupKind{Group: kind.Group, Kind: kind.Kind}, kind.Plural, kind.ClusterScoped)
	}
	p.controllers, err = o.choose(only)
	return p, err
}

func (o Operator) choose(only []string) ([]formation.Controller, error) {
	var (
		names  []string
		chosen []formation.Controller
	)
	for i, c := range o.Controllers {
		if c == nil {
			return nil, fmt.Errorf("Operator.Controllers[%d] is nil", i)
		}
		name := c.ControllerName()
		if slices.Contains(names, name) {
			return nil, fmt.Errorf("Operator.Controllers has two named %q", name)
		}
		if names = append(names, name); len(only) == 0 || slices.Contains(only, name) {
			chosen = append(chosen, c)
		}
	}
	if names == nil {
		return nil, errors.New("Operator.Controllers is empty")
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
