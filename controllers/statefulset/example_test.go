package statefulset_test

import (
	"context"
	"strings"

	"github.com/formation-sdk/formation/controllers/statefulset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/operator"
)

// The controller goes into an operator like any other Definition.
func Example() {
	command := operator.Operator{
		Name:        "workloads",
		Controllers: []formation.Controller{statefulset.Definition()},
	}.Command()

	command.SetArgs([]string{"graph", "-f", "-"})
	command.SetIn(strings.NewReader(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: app, image: "db:1"}]}`))
	operator.Execute(context.Background(), command)
	// Output:
	// flowchart LR
	//   n1{{"StatefulSet default/db"}}
	//   subgraph n2["revision"]
	//     n3["ControllerRevision set revisions"]
	//   end
	//   n1 ==> n2
	//   subgraph n4["pods"]
	//     n5["Pod set pods"]
	//   end
	//   n2 ==> n4
}
