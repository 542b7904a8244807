// Formation-controllers runs workload and volume controllers that are written as formations:
// stand-ins for Kubernetes' own, and those of custom workloads.
package main

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset"
	"github.com/formation-sdk/formation/controllers/daemonset"
	"github.com/formation-sdk/formation/controllers/persistentvolume"
	"github.com/formation-sdk/formation/controllers/statefulset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/operator"
)

func main() { program().Main() }

// settings are the flags of this program's own.
type settings struct {
	allowNewer   bool
	provisioning bool
	helpers      persistentvolume.Helpers
	root         string
}

func (s settings) controllers() ([]formation.Controller, error) {
	binder := persistentvolume.Binder{Helpers: s.helpers, DisableProvisioning: !s.provisioning}
	local, err := persistentvolume.LocalPath{Root: s.root, Helpers: s.helpers}.Provisioner()
	if err != nil {
		return nil, err
	}
	localPath, err := local.Controllers()
	return append([]formation.Controller{
		versionGuard{statefulset.Definition(), s.allowNewer},
		versionGuard{daemonset.Definition(), s.allowNewer},
		daemonset.Extended(), daemonset.Settings(),
		collaset.Definition(), collaset.Decorations(),
		binder.Volumes(), binder.Claims(),
	}, localPath...), err
}

func program() operator.Operator {
	var s settings
	controllers, _ := s.controllers() // the defaults are valid
	return operator.Operator{
		Name:        "formation-controllers",
		AddToScheme: v1alpha1.AddToScheme,
		CRDs:        []fs.FS{v1alpha1.CRDs},
		Controllers: controllers,
		Includes: map[string][]string{
			"extendeddaemonset": {"extendeddaemonset-settings"},
			"collaset":          {"poddecoration"},
			"persistentvolume":  {"persistentvolume-claims", "localpath", "localpath-claims"},
			"localpath":         {"localpath-claims"},
		},
		// Two controllers of one kind would fight, and the last needs the nodes' files.
		OptIn: []string{"statefulset", "daemonset", "persistentvolume", "localpath"},
		Extend: func(root *cobra.Command) {
			root.Short = "Workload and volume controllers, written as formations"
			s.bind(root)
			root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
				names, _ := cmd.Flags().GetStringSlice("controllers") // not every command has it
				hasVolumes := slices.Contains(names, "persistentvolume") || slices.Contains(names, "localpath")
				if limit := map[string]string{"run": "namespace", "manifests": "watch-namespaces"}[cmd.Name()]; hasVolumes && cmd.Flags().Changed(limit) {
					return fmt.Errorf("--%s does not go with the controllers of volumes, which are in no namespace", limit)
				}
				configured, err := s.controllers()
				copy(controllers, configured) // only now have the flags been read
				return err
			}
		},
	}
}

func (s *settings) bind(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		flags := cmd.Flags()
		switch cmd.Name() {
		case "run":
			flags.BoolVar(&s.allowNewer, allowNewerFlag, false, "run against a Kubernetes newer than "+newest.String()+", whose new pod fields are then dropped")
			cmd.Example = `  # The custom workloads, on any cluster that has their CRDs
  formation-controllers run --leader-elect

  # Once kube-controller-manager runs with --controllers=*,-statefulset-controller
  formation-controllers run --controllers=statefulset --leader-elect

  # On any cluster, beside the built-in binder
  formation-controllers run --controllers=localpath --local-path-root=/mnt/volumes`
		case "render", "diff", "graph":
		default:
			continue
		}
		flags.BoolVar(&s.provisioning, "enable-dynamic-provisioning", true, "hand claims to the provisioners of their classes")
		flags.StringVar(&s.root, "local-path-root", "", "the directory on each node that holds local-path volumes (default /var/lib/formation/volumes)")
		flags.StringVar(&s.helpers.Namespace, "helper-namespace", "", "the namespace of the pods that set up, delete and scrub volumes (default kube-system)")
		flags.StringVar(&s.helpers.Image, "helper-image", "", "their image (default busybox:1.37)")
	}
}
