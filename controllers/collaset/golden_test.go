package collaset_test

import (
	"testing"

	"github.com/formation-sdk/formation/controllers/collaset"
	"github.com/formation-sdk/formation/formation/formationtest"
)

func TestGolden(t *testing.T) { formationtest.Golden(t, "testdata", collaset.Definition(), options) }
