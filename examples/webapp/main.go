// Webapp is an operator for a web application with a database, a migration and a worker.
package main

import (
	"io/fs"

	"github.com/formation-sdk/formation/examples/webapp/api/v1alpha1"
	"github.com/formation-sdk/formation/examples/webapp/controller"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/operator"
)

var webapp = operator.Operator{
	Name:        "webapp",
	AddToScheme: v1alpha1.AddToScheme,
	CRDs:        []fs.FS{v1alpha1.CRDs},
	Controllers: []formation.Controller{controller.Definition},
}

func main() { webapp.Main() }
