package formation_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

// announced is a Set of one Service, whose Update changes its labels and its status.
func announced() formation.Resource {
	return formation.Set[*corev1.Service]{
		Name: "services", Slots: []formation.Slot{{Key: "s"}}, Strategy: rollout.Budgeted{},
		Identify: func(s *corev1.Service) (formation.Instance, bool) {
			return formation.Instance{Key: s.Name, Health: formation.Health{State: status.Ready}, Stale: len(s.Status.Conditions) == 0}, true
		},
		Build: func(formation.Slot) (*corev1.Service, error) {
			return &corev1.Service{ObjectMeta: named("s"), Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}, nil
		},
		Update: func(_ formation.Slot, s *corev1.Service) error {
			s.Labels["announced"] = "true"
			s.Status.Conditions = []metav1.Condition{{Type: "Announced", Status: "True", Reason: "Announced", LastTransitionTime: metav1.Now()}}
			return nil
		},
	}.ToResource()
}

func TestUpdateWritesAMembersStatusOnlyIfThatIsDeclared(t *testing.T) {
	r := newRig(t)
	r.definition.Sets = []formation.SetKind{{Kind: &corev1.Service{}}}
	r.want(announced())
	r.awaitStalled("FailedUpdate", "its Update changes status: set Status in its SetKind")
	r.assertChildWrites("create services s")

	r.definition.Sets[0].Status = true
	r.start()
	r.awaitReady()
	r.assertChildWrites("patch services s", "patch services/status s")
}

func TestReportListsARefusalForAsLongAsItBacksOff(t *testing.T) {
	r := newSetRig(t)
	var latest atomic.Pointer[string]
	r.definition.Status = func(_ context.Context, _ *testapi.Widget, _ formation.View, report formation.Report) error {
		var refused []string
		for _, refusal := range report.Steps[0].Set.Refused {
			refused = append(refused, fmt.Sprint(refusal.Action, " ", refusal.Key, " ", refusal.Reason))
		}
		latest.Store(new(fmt.Sprint(refused)))
		return nil
	}
	r.want(newShards("shard", 1, "a").ToResource())
	r.awaitReady()
	remove := r.tap.Intercept(func(q formationtest.Request) error {
		if q.IsWrite() && q.Resource == "configmaps" {
			return apierrors.NewForbidden(corev1.Resource("configmaps"), q.Name, errors.New("no"))
		}
		return nil
	})
	set := newShards("shard", 2, "a")
	set.Slots = set.Slots[1:]
	r.want(set.ToResource())
	r.awaitStalled("FailedCreate")
	for range 3 {
		r.passes(1)
		equal(r, "refusals", *latest.Load(), "[Create 1 FailedCreate Delete 0 FailedDelete]")
	}
	remove()
	r.awaitReady()
	equal(r, "refusals", *latest.Load(), "[]")
}

func TestFinalizeCanTellAnOrphanDeletion(t *testing.T) {
	for policy, want := range map[metav1.DeletionPropagation]bool{metav1.DeletePropagationOrphan: true, metav1.DeletePropagationBackground: false} {
		t.Run(string(policy), func(t *testing.T) {
			r := newRig(t)
			r.definition.Finalize = func(_ context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
				return formation.New().Await(formation.Health{State: status.Waiting, Reason: "Held", Message: fmt.Sprint("orphaned: ", view.Orphaned())}), nil
			}
			r.want()
			r.awaitReady()
			r.delete(r.widget(), client.PropagationPolicy(policy))
			r.awaitReconciling("Held", fmt.Sprint("orphaned: ", want))
		})
	}
}
