package collaset_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

var extraSeed = flag.Uint64("seed", 0, "vary the property test")

func TestPromisesHoldUnderRandomEditsFailuresLagAndRestarts(t *testing.T) {
	for seed, c := range []struct {
		spec               string
		unavailable, surge int
	}{
		{"", 1, 0},
		{sequence, 2, 0},
		{"", 0, 1},
		{sequence, 1, 1},
	} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := begin(t, 3, withClaim, c.spec, strategy(fmt.Sprintf("maxUnavailable: %d, maxSurge: %d", c.unavailable, c.surge)))
			w.Unready("bad")
			w.ScriptPods(formationtest.Behavior{StopDelay: 100 * time.Millisecond}, "v1")
			random, release := rand.New(rand.NewPCG(uint64(seed), *extraSeed)), func() {}
			pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
			toPod := func(write func(*corev1.Pod) error) {
				pods := w.members()
				slices.SortFunc(pods, func(a, b corev1.Pod) int { return strings.Compare(idOf(&a), idOf(&b)) })
				if i := random.IntN(4); i < len(pods) {
					expect.NoError(t, client.IgnoreNotFound(write(&pods[i])))
				}
			}
			patch := func(format string, args ...any) client.Patch {
				return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
			}
			for range 35 {
				switch random.IntN(12) {
				case 0, 1:
					w.spec(fmt.Sprint("replicas: ", 2+random.IntN(3)))
				case 2, 3:
					w.spec(image(pick("v1", "v2", "v3", "bad")))
				case 4:
					w.spec(pick(recreate, `template: {spec: {terminationGracePeriodSeconds: null}}`, otherClaim, withClaim))
				case 5:
					w.spec(strategy("podUpgradePolicy: " + pick("InPlaceIfPossible", "Recreate", []string{"InPlaceOnly", "Replace"}[c.surge])))
				case 6:
					w.spec(pick(partition(0), partition(1), "paused: true", "paused: false"))
				case 7:
					toPod(func(pod *corev1.Pod) error {
						return w.Ours.Status().Patch(t.Context(), pod, patch(`{"status":{"phase":"Failed"}}`))
					})
				case 8:
					toPod(func(pod *corev1.Pod) error { return w.Ours.Delete(t.Context(), pod) })
				case 9:
					label := pick(v1alpha1.ToDeleteKey, v1alpha1.ToReplaceKey)
					toPod(func(pod *corev1.Pod) error {
						return w.Ours.Patch(t.Context(), pod, patch(`{"metadata":{"labels":{%q:"true"}}}`, label))
					})
				case 10:
					release()
					release = w.Taps[0].HoldWatches(pick("pods", "persistentvolumeclaims", "resourcecontexts", "controllerrevisions"))
				case 11:
					release()
					w.Restart()
				}
				w.pass()
			}
			release()
			w.spec("replicas: 3", "paused: false", partition(0), strategy("podUpgradePolicy: InPlaceIfPossible"), image("last"))
			w.versions("last last last")
			w.ready()
			checkPromises(t, w.journal.All(), c.unavailable+c.surge)
		})
	}
}

// checkPromises replays the journal. The controller may not have seen the latest failure, so
// the budget is held against what it has done itself: the pods that it took out of service,
// and whose IDs have neither been available nor left since.
// Spares and successors may be drained at any time.
func checkPromises(t *testing.T, changes []harness.Change, budget int) {
	pods, down, drains := map[types.UID]*corev1.Pod{}, map[string]bool{}, 0
	for _, c := range changes {
		switch obj := c.Object.(type) {
		case *corev1.PersistentVolumeClaim:
			if c.Gone || obj.DeletionTimestamp != nil {
				t.Errorf("the claim %s was deleted", obj.Name)
			}
		case *v1alpha1.ResourceContext:
			maps.DeleteFunc(down, func(id string, _ bool) bool {
				return !slices.ContainsFunc(obj.Spec.Contexts, func(entry v1alpha1.InstanceContext) bool {
					return fmt.Sprint(entry.ID) == id && entry.Role == v1alpha1.InstanceReplica
				})
			})
		}
		pod, isPod := c.Object.(*corev1.Pod)
		if !isPod {
			continue
		}
		before, id := pods[pod.UID], idOf(pod)
		if pods[pod.UID] = pod; c.Gone {
			delete(pods, pod.UID)
		}
		for _, other := range pods {
			if before == nil && other != pod && idOf(other) == id && !ended(other) {
				t.Errorf("%s got the ID %s while %s was running", pod.Name, id, other.Name)
			}
		}
		switch operation := lifecycle.Operations(pod)["collaset"]; {
		case available(pod):
			delete(down, id)
		case before != nil && available(before) && operation != "" && operation != "scale-in" && pod.Labels["formation/surge"] == "":
			drains++
			if down[id] = true; len(down) > budget {
				t.Errorf("the IDs %s are down at once, on a budget of %d", slices.Sorted(maps.Keys(down)), budget)
			}
		}
	}
	if drains == 0 {
		t.Error("no available pod was ever drained")
	}
}
