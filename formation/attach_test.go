package formation_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

func TestStatusGetsTheLastAttachedValueOfATypeAndNoneAfterAFailedBuild(t *testing.T) {
	type note string
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Status = func(_ context.Context, w *testapi.Widget, _ formation.View, report formation.Report) error {
		value, found := formation.Attached[note](report)
		w.Status.Note = fmt.Sprintf("%q %t", value, found)
		return nil
	}
	attaching := formation.New(res(configMap("a"))).Attach(note("first")).Attach(note("last")).Attach("another type")
	r.wantFormation(attaching)
	equal(r, "with values", r.awaitReady().Status.Note, `"last" true`)

	r.wantBuild(func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
		return attaching, errors.New("no luck")
	})
	equal(r, "after a failed Build", r.awaitStalled(status.ReasonBuildFailed, "no luck").Status.Note, `"" false`)

	r.wantFormation(formation.New().Attach("another type"))
	equal(r, "with none of the type", r.awaitReady().Status.Note, `"" false`)
}
