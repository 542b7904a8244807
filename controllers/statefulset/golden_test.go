package statefulset_test

import (
	"testing"

	"github.com/formation-sdk/formation/controllers/statefulset"
	"github.com/formation-sdk/formation/formation/formationtest"
)

func TestGolden(t *testing.T) {
	formationtest.Golden(t, "testdata", statefulset.Definition(), formationtest.Options{})
}
