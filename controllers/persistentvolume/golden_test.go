package persistentvolume_test

import (
	"testing"

	"github.com/formation-sdk/formation/controllers/persistentvolume"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestGolden(t *testing.T) {
	binder := persistentvolume.Binder{}
	local, err := persistentvolume.LocalPath{}.Provisioner()
	expect.NoError(t, err)
	controllers, err := local.Controllers()
	expect.NoError(t, err)
	for _, c := range append(controllers, binder.Claims(), binder.Volumes()) {
		t.Run(c.ControllerName(), func(t *testing.T) {
			formationtest.Golden(t, "testdata/"+c.ControllerName(), c, formationtest.Options{})
		})
	}
}
