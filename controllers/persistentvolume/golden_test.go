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
	localClaims, localVolumes, err := local.Controllers()
	must(t, err)
	for _, c := range []formation.Controller{binder.Claims(), binder.Volumes(), localClaims, localVolumes} {
		t.Run(c.ControllerName(), func(t *testing.T) {
			formationtest.GoldenIn(t, "testdata/"+c.ControllerName(), c, formationtest.Options{})
		})
	}
}
