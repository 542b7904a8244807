package collaset_test

import (
	"testing"

	"github.com/formation-sdk/formation/controllers/collaset"
	"github.com/formation-sdk/formation/formation/formationtest"
)

func TestGolden(t *testing.T) { formationtest.Golden(t, "testdata", collaset.Definition(), options) }

func TestExplore(t *testing.T) {
	t.Parallel()
	formationtest.Explore(t, formationtest.Exploration{
		Controller: collaset.Definition(), Options: options, Cluster: cluster, Sample: formationtest.ReadFile(t, "testdata/new/owner.yaml"),
		Skip: []string{
			"spec.updateStrategy.rollingUpdate", // it is meant to leave some pods as they were
			"spec.scaleStrategy.context",        // the CRD refuses every value
		},
		// Replace is meant to give each pod empty claims.
		Suggest:  map[string][]any{"spec.updateStrategy.podUpgradePolicy": {"InPlaceIfPossible", "InPlaceOnly", "Recreate"}},
		Intended: []string{"InPlaceOnly: "}, // the policy asks for that stall
	})
}
