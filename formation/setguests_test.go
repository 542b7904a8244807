package formation_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

func TestGuestsAreReplacedWithinTheBudgetEvenOnAStaleCache(t *testing.T) {
	r := newSetRig(t)
	host := secret("host")
	r.create(host)
	for _, key := range []string{"0", "1", "2"} {
		guest := configMap("guest-"+key, "revision", "theirs")
		guest.Labels = map[string]string{"shard": key, "guest": "true"}
		guest.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(get(r, host), corev1.SchemeGroupVersion.WithKind("Secret"))}
		r.create(guest)
	}
	hosting := func(revision string) buildFunc {
		return func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
			guests, err := formation.ListShared(ctx, view, &corev1.ConfigMap{}, client.InNamespace(r.ns), client.HasLabels{"guest"})
			set := newShards("shard", 3, revision)
			set.Guests = guests
			return formation.New(set.ToResource()), err
		}
	}
	r.wantBuild(hosting("theirs"))
	r.awaitReady()
	r.assertChildWrites()

	release := r.tap.HoldWatches("configmaps")
	r.wantBuild(hosting("ours"))
	r.awaitReconciling("Terminating", "guest-2")
	r.passes(3)
	r.assertChildWrites("delete configmaps guest-2")
	release()
	r.awaitReady()
	equal(r, "members", r.shards(), []string{"0:ours", "1:ours", "2:ours"})
}

func TestSetDoesNotWaitForAMemberThatIsExcused(t *testing.T) {
	r := newSetRig(t)
	held := building(newShards("shard", 2, "a"), func(c *corev1.ConfigMap) { c.Data["hold"] = "yes" })
	excusing := func(keys ...string) formation.Resource {
		return identifying(held, func(_ *corev1.ConfigMap, i *formation.Instance) { i.Excused = slices.Contains(keys, i.Key) }).ToResource()
	}
	r.want(excusing("0"))
	r.awaitReconciling("Progressing", "shard-1")
	r.want(excusing("0", "1"))
	equal(r, "counts", r.awaitReady().Status.Resources[0].Members, &status.MemberCounts{Wanted: 2, Existing: 2, UpToDate: 2})
}

func TestRefusedMemberKeepsItsGeneratedNameAndItsStrategyIsTold(t *testing.T) {
	r := newSetRig(t)
	r.want()
	r.awaitReady()
	r.tap.Intercept(func(q formationtest.Request) error {
		if q.Verb == "create" && q.Resource == "configmaps" {
			return apierrors.NewForbidden(corev1.Resource("configmaps"), q.Name, errors.New("over quota"))
		}
		return nil
	})
	set := building(newShards("shard", 1, "a"), generateName)
	set.Strategy = formation.StrategyFunc(func(slots []formation.Slot) formation.Decision {
		if slots[0].Refusals == 3 {
			return formation.Decision{}
		}
		return rollout.Budgeted{}.Decide(slots)
	})
	r.want(set.ToResource())
	r.awaitReconciling("Queued", "slot 0")
	writes := r.childWrites()
	equal(r, "writes", writes, slices.Repeat(writes[:1], 3))
}

func TestStoppedClockDoesNotStopASetsCounts(t *testing.T) {
	r := newSetRig(t)
	r.options.Clock = clocktesting.NewFakeClock(time.Now())
	r.want(building(newShards("shard", 3, "a"), func(c *corev1.ConfigMap) { c.Data["hold"] = "yes" }).ToResource())
	r.awaitReconciling("Progressing")
	for i, name := range []string{"shard-0", "shard-1"} {
		r.tamper(configMap(name), `{"data":{"hold":null}}`)
		await(r, r.widget(), i+1, func(w *testapi.Widget) int { return int(w.Status.Resources[0].Members.Available) })
	}
}
