package operator

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/internal/tree"
)

// fileFlags are those of the commands that read owners from files.
type fileFlags struct {
	files       []string
	namespace   string
	controllers []string
}

func (f *fileFlags) bind(cmd *cobra.Command, defaultNamespace string) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "a YAML or JSON file with custom resources, or - for standard input; may be repeated")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the namespace of objects that name none (default "+defaultNamespace+")")
	flags.StringSliceVar(&f.controllers, "controllers", nil, "the controllers to ask (default all)")
	_ = cmd.MarkFlagRequired("filename") // it is defined just above
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
}

// job is one owner from a file, and a controller for it.
type job struct {
	input.Document
	controller formation.Controller
}

// warn prints what the Definition's Validate finds unwise, and what the formation awaits.
func (j job) warn(cmd *cobra.Command, plan formation.Plan) {
	warnings := slices.Clone(plan.Warnings)
	for _, awaited := range plan.Awaits {
		warnings = append(warnings, "objects may be left out, as its formation awaits "+awaited.Reason+": "+awaited.Message)
	}
	for _, warning := range warnings {
		cmd.PrintErrln(tree.Printable("Warning: " + offline.Describe(j.Object) + ": " + warning))
	}
}

// read returns the owners in the files, and the other objects.
func (p *program) read(cmd *cobra.Command, f fileFlags, namespace string) (jobs []job, others []input.Document, err error) {
	if err := checkNamespace("namespace", namespace); err != nil {
		return nil, nil, err
	}
	var (
		documents []input.Document
		errs      []error
		names     = slices.Clone(f.files)
	)
	for i, file := range f.files {
		var found []input.Document
		if file == "-" {
			names[i] = "standard input"
			found, err = input.Read(names[i], cmd.InOrStdin())
		} else {
			found, err = input.ReadFile(file)
		}
		documents, errs = append(documents, found...), append(errs, err)
	}
	owners := make([]schema.GroupVersionKind, len(p.controllers))
	var ownerNames []string
	for i, c := range p.controllers {
		if owners[i], err = p.api.Learn(c); err != nil {
			return nil, nil, err
		}
		ownerNames = append(ownerNames, owners[i].Kind+" of "+owners[i].GroupVersion().String())
	}
	for _, d := range documents {
		kind := d.Object.GroupVersionKind().GroupKind()
		if slices.ContainsFunc(owners, func(owner schema.GroupVersionKind) bool { return owner.GroupKind() == kind }) {
			offline.AsNew(d.Object)
		}
	}
	if err := errors.Join(append(errs, p.api.Admit(cmd.Context(), documents, namespace))...); err != nil {
		return nil, nil, err
	}

	for _, d := range documents {
		before, gvk := len(jobs), d.Object.GroupVersionKind()
		for i, c := range p.controllers {
			if gvk == owners[i] {
				jobs = append(jobs, job{d, c})
			}
		}
		if len(jobs) == before {
			others = append(others, d)
		}
	}
	if len(jobs) == 0 {
		return nil, nil, fmt.Errorf("%s: found no %s", strings.Join(names, ", "), strings.Join(ownerNames, " or "))
	}
	return jobs, others, nil
}
