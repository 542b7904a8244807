package statefulset_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
)

// The strategies have their own property tests. This one has the real engine, API server
// and garbage collector, and is about what only they can get wrong.
func TestNoClaimIsLostUnderRandomEditsFailuresLagAndRestarts(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, random := alone(t), rand.New(rand.NewPCG(seed, 0))
			set := web(3, retention("Retain", "Retain"))
			if seed%2 == 0 {
				parallel(set)
			}
			w.Create(set)
			w.pass() // a watch that is held from the start would never have listed
			release := func() {}
			for range 40 {
				name := fmt.Sprint("web-", random.IntN(4))
				switch random.IntN(8) {
				case 0, 1:
					w.spec(`"replicas":%d`, 1+random.IntN(4))
				case 2:
					w.image(fmt.Sprint("v", random.IntN(3)))
				case 3:
					policies := []string{"Retain", "Delete"}
					w.spec(`"persistentVolumeClaimRetentionPolicy":{"whenScaled":%q,"whenDeleted":%q}`, policies[random.IntN(2)], policies[random.IntN(2)])
				case 4:
					expect.NoError(t, client.IgnoreNotFound(w.Ours.Status().Patch(t.Context(), harness.At(w.Ours, pod(name)), client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Failed"}}`)))))
				case 5:
					expect.NoError(t, client.IgnoreNotFound(w.Ours.Delete(t.Context(), harness.At(w.Ours, pod(name)))))
				case 6:
					release()
					release = w.Taps[0].HoldWatches([]string{"pods", "persistentvolumeclaims", "controllerrevisions"}[random.IntN(3)])
				case 7:
					release()
					w.Restart()
				}
				w.pass()
			}
			release()
			w.Restart()
			w.spec(`"replicas":4`)
			w.image("last")
			w.pods("0:last 1:last 2:last 3:last")
			formationtest.Eventually(t, func() error {
				return harness.Differ("claims", fmt.Sprint(len(stateAt(w.Ours).Claims)), "4")
			})
			checkClaims(t, w.journals[w.Ours].All())
		})
	}
}

// checkClaims replays the journal. The test waits for each change of the spec to be seen, so
// the controller acts on the spec of the moment, or on the one before.
func checkClaims(t *testing.T, changes []harness.Change) {
	var (
		specs   []appsv1.StatefulSetSpec
		doomed  = map[types.UID]bool{} // claims whose last owner is a pod
		present = map[string]bool{}
	)
	for _, c := range changes {
		switch obj := c.Object.(type) {
		case *appsv1.StatefulSet:
			if int(obj.Generation) > len(specs) {
				specs = append(specs, obj.Spec)
			}
		case *corev1.Pod:
			if !present["data-"+obj.Name] && !present[string(obj.UID)] {
				t.Errorf("%s was created before its claim", obj.Name)
			}
			present[string(obj.UID)] = true
		case *corev1.PersistentVolumeClaim:
			ordinal, _ := strconv.Atoi(strings.TrimPrefix(obj.Name, "data-web-"))
			toPod := len(obj.OwnerReferences) == 1 && obj.OwnerReferences[0].Kind == "Pod"
			if toPod && !doomed[obj.UID] && !slices.ContainsFunc(specs[max(len(specs)-2, 0):], func(spec appsv1.StatefulSetSpec) bool {
				return spec.PersistentVolumeClaimRetentionPolicy.WhenScaled == "Delete" && ordinal >= int(*spec.Replicas)
			}) {
				t.Errorf("%s was handed to its pod against the spec %+v", obj.Name, specs[len(specs)-1])
			}
			if doomed[obj.UID], present[obj.Name] = toPod, !c.Gone; !toPod && (c.Gone || obj.DeletionTimestamp != nil) {
				t.Errorf("%s was deleted, and its pod was not its owner", obj.Name)
			}
		}
	}
}
