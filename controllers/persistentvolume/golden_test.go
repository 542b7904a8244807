package persistentvolume_test

import (
	"testing"

	"github.com/formation-sdk/formation/controllers/persistentvolume"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
)

func TestGolden(t *testing.T) {
	binder := persistentvolume.Binder{}
	local, err := persistentvolume.LocalPath{}.Provisioner()
	must(t, err)
	for _, c := range []formation.Controller{binder.Claims(), binder.Volumes(), local.Claims(), local.Volumes()} {
		t.Run(c.ControllerName(), func(t *testing.T) {
			formationtest.GoldenIn(t, "testdata/"+c.ControllerName(), c, formationtest.Options{})
		})
	}
}
