package formation_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

func TestAwaitKeepsTheOwnerFromBeingReadyAndClosesNoGate(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	trial := formation.Health{State: status.Waiting, Reason: "OnTrial", Message: "it is on trial"}
	r.wantFormation(formation.New(res(configMap("a"))).Await(trial))
	r.awaitReconciling("OnTrial", "it is on trial")
	get(r, configMap("a"))

	r.wantFormation(formation.New().Await(trial).Await(formation.Health{State: status.Failed, Reason: "Lost", Message: "it has lost"}))
	r.awaitStalled("Lost", "it has lost; it is on trial")
	r.assertQuiet()
	get(r, configMap("a"))

	r.wantFormation(formation.New().Await(formation.Health{}).Await(formation.Health{State: status.Ready}))
	equal(r, "entries", len(r.awaitReady().Status.Resources), 0)
	r.assertAbsent(configMap("a"))
}

func TestEventsOfOneReasonAreThrottled(t *testing.T) {
	r := newRig(t)
	f := formation.New()
	for i := range 60 {
		f.Event(corev1.EventTypeNormal, "Many", fmt.Sprint("number ", i))
	}
	r.wantFormation(f.Event(corev1.EventTypeNormal, "Last", "after the others"))
	r.eventually(func() error {
		var events corev1.EventList
		r.must(r.List(r.Context(), &events, client.InNamespace(r.ns)))
		reasons := map[string]int{}
		for _, e := range events.Items {
			reasons[e.Reason]++
		}
		if reasons["Last"] != 1 || reasons["Many"] != 25 {
			return fmt.Errorf("got %v", reasons)
		}
		return nil
	})
}
