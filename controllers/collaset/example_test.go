package collaset_test

import (
	"context"
	"io/fs"
	"strings"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/operator"
)

// An operator of your own can serve CollaSets.
func Example() {
	command := operator.Operator{
		Name:        "workloads",
		AddToScheme: v1alpha1.AddToScheme,
		CRDs:        []fs.FS{v1alpha1.CRDs},
		Controllers: []formation.Controller{collaset.Definition(), collaset.Decorations()},
	}.Command()

	command.SetArgs([]string{"graph", "-f", "-"})
	command.SetIn(strings.NewReader(`
apiVersion: apps.formation-sdk.io/v1alpha1
kind: CollaSet
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:1"}]}`))
	operator.Execute(context.Background(), command)
	// Output:
	// flowchart LR
	//   n1{{"CollaSet default/web"}}
	//   subgraph n2["record"]
	//     n3["ControllerRevision set revisions"]
	//     n4["ResourceContext set ids"]
	//   end
	//   n1 ==> n2
	//   subgraph n5["pods"]
	//     n6["Pod set pods"]
	//   end
	//   n2 ==> n5
}
