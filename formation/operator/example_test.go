package operator_test

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
