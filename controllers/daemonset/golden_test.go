package daemonset_test

import (
	"testing"

	"github.com/formation-sdk/formation/controllers/daemonset"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
)

func TestGolden(t *testing.T) {
	for _, c := range []formation.Controller{daemonset.Definition(), daemonset.Extended()} {
		t.Run(c.ControllerName(), func(t *testing.T) {
			formationtest.Golden(t, "testdata/"+c.ControllerName(), c, options())
		})
	}
}

func TestExplore(t *testing.T) {
	formationtest.Explore(t, formationtest.Exploration{
		Controller: daemonset.Extended(), Options: options(), Cluster: theirCluster,
		Sample:  formationtest.ReadFile(t, "testdata/extendeddaemonset/new/owner.yaml"),
		Suggest: map[string][]any{"spec.strategy.canary.validationMode": {"auto"}}, // a manual canary waits for a person
	})
}
