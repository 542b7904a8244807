package main

import (
	"io/fs"
	"testing"

	"github.com/formation-sdk/formation/formation/formationtest"
)

var (
	options = formationtest.Options{AddToScheme: addToScheme, CRDs: []fs.FS{crds}}
	cluster = formationtest.Shared(options)
)

func TestGolden(t *testing.T) {
	formationtest.Golden(t, "testdata", definition, options)
}

func TestContract(t *testing.T) {
	cluster(t).CheckContract(t, definition, formationtest.ReadFile(t, "site.yaml")...)
}

func TestExplore(t *testing.T) {
	formationtest.Explore(t, formationtest.Exploration{
		Controller: definition, Options: options, Cluster: cluster, Sample: formationtest.ReadFile(t, "site.yaml"),
	})
}
