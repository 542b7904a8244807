package operator_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/operator"
)

// A program calls Main. A test gives the command line its arguments and its input.
func Example() {
	program := operator.Operator{
		Name: "accounts",
		Controllers: []formation.Controller{formation.Definition[*corev1.Namespace]{
			Name: "accounts",
			Owns: []client.Object{&corev1.ServiceAccount{}},
			Build: func(_ context.Context, namespace *corev1.Namespace, _ formation.View) (*formation.Formation, error) {
				return formation.New().Group("access", builders.ServiceAccount("deployer").WithNamespace(namespace.Name)), nil
			},
		}},
	}

	command := program.Command()
	command.SetArgs([]string{"graph", "-f", "-"})
	command.SetIn(strings.NewReader("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"))
	fmt.Println("exit code", operator.Execute(context.Background(), command))
	// Output:
	// flowchart LR
	//   n1{{"Namespace shop"}}
	//   subgraph n2["access"]
	//     n3["ServiceAccount deployer"]
	//   end
	//   n1 ==> n2
	// exit code 0
}

// A program with a main function of its own.
func ExampleNewManager() {
	run := func(definition formation.Controller) error {
		mgr, err := operator.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{LeaderElection: true, LeaderElectionID: "accounts"})
		if err != nil {
			return err
		}
		if err := definition.SetupWithManager(mgr, formation.Options{StallAfter: 30 * time.Minute}); err != nil {
			return err
		}
		return mgr.Start(ctrl.SetupSignalHandler())
	}
	_ = run // it needs a cluster
}

// An operator with an optional feature, a command of its own, and a child of another operator's kind.
func ExampleOperator() {
	named := func(name string) formation.Controller {
		return formation.Definition[*corev1.Namespace]{Name: name, Build: func(context.Context, *corev1.Namespace, formation.View) (*formation.Formation, error) {
			return formation.New(), nil
		}}
	}
	program := operator.Operator{
		Name:        "accounts",
		Controllers: []formation.Controller{named("accounts"), named("backups"), named("restores")},
		// Neither backups nor restores runs by default. With --controllers=accounts,backups all three do.
		OptIn:        []string{"backups"},
		Includes:     map[string][]string{"backups": {"restores"}},
		ForeignKinds: []operator.ForeignKind{{Group: "cert-manager.io", Kind: "ClusterIssuer", ClusterScoped: true}},
		Extend: func(root *cobra.Command) {
			root.AddCommand(&cobra.Command{Use: "support", Run: func(cmd *cobra.Command, _ []string) {
				cmd.Println("https://example.com/support")
			}})
		},
	}

	command := program.Command()
	command.SetArgs([]string{"support"})
	command.SetOut(os.Stdout)
	operator.Execute(context.Background(), command)
	// Output: https://example.com/support
}
