// Formation-controllers runs the workload controllers that are written as formations.
package main

import (
	"github.com/spf13/cobra"

	"github.com/formation-sdk/formation/controllers/statefulset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/operator"
)

func main() { program().Main() }

func program() operator.Operator {
	allowNewer := new(bool)
	return operator.Operator{
		Name:        "formation-controllers",
		Controllers: []formation.Controller{versionGuard{statefulset.Definition(), allowNewer}},
		OptIn:       []string{"statefulset"}, // two controllers of one kind would fight
		Extend: func(root *cobra.Command) {
			root.Short = "Kubernetes workload controllers, written as formations"
			run, _, _ := root.Find([]string{"run"})
			run.Flags().BoolVar(allowNewer, allowNewerFlag, false, "run against a Kubernetes newer than "+newest.String()+", whose new pod fields are then dropped")
			run.Example = `  # Once kube-controller-manager runs with --controllers=*,-statefulset-controller
  formation-controllers run --controllers=statefulset --leader-elect`
		},
	}
}
