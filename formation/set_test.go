package formation_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

// The members here are ConfigMaps, which are cheap. One is ready unless its key "hold" is set.
type shards = formation.Set[*corev1.ConfigMap]

func newSetRig(t *testing.T, owns ...client.Object) *rig {
	r := newRig(t, owns...)
	r.definition.Sets = []formation.SetKind{{Kind: &corev1.ConfigMap{}, Needs: []client.Object{&corev1.Secret{}}}}
	return r
}

func newShards(name string, n int, revision string) shards {
	set := shards{
		Name: name, Strategy: rollout.Budgeted{},
		Identify: func(c *corev1.ConfigMap) (formation.Instance, bool) {
			instance := formation.Instance{Key: c.Labels[name], Revision: c.Data["revision"]}
			if c.Data["hold"] == "" {
				instance.State = status.Ready
			}
			return instance, instance.Key != ""
		},
		Build: func(slot formation.Slot) (*corev1.ConfigMap, error) {
			c := configMap(name+"-"+slot.Key, "revision", slot.Revision)
			c.Labels = map[string]string{name: slot.Key}
			return c, nil
		},
	}
	for i := range n {
		set.Slots = append(set.Slots, formation.Slot{Key: strconv.Itoa(i), Revision: revision})
	}
	return set
}

// building has the set change each member that it builds.
func building(set shards, change func(*corev1.ConfigMap)) shards {
	build := set.Build
	set.Build = func(slot formation.Slot) (*corev1.ConfigMap, error) {
		c, err := build(slot)
		change(c)
		return c, err
	}
	return set
}

// identifying has the set change what it makes of each member.
func identifying(set shards, change func(*corev1.ConfigMap, *formation.Instance)) shards {
	identify := set.Identify
	set.Identify = func(c *corev1.ConfigMap) (formation.Instance, bool) {
		instance, member := identify(c)
		change(c, &instance)
		return instance, member
	}
	return set
}

func inPlace(set shards) shards {
	return identifying(set, func(_ *corev1.ConfigMap, instance *formation.Instance) { instance.InPlace = true })
}

func generateName(c *corev1.ConfigMap) { c.Name, c.GenerateName = "", "shard-" }

// shards returns the members of the Set "shard" as "key:revision".
func (r *rig) shards() (found []string) {
	r.Helper()
	var list corev1.ConfigMapList
	r.must(r.List(r.Context(), &list, client.InNamespace(r.ns), client.HasLabels{"shard"}))
	for _, c := range list.Items {
		found = append(found, c.Labels["shard"]+":"+c.Data["revision"])
	}
	slices.Sort(found)
	return found
}

func TestSetIsOneEntryInStatusAndGatesLaterGroups(t *testing.T) {
	r := newSetRig(t, &corev1.Secret{})
	set := building(newShards("shard", 3, "a"), func(c *corev1.ConfigMap) { c.Data["hold"] = strings.TrimLeft(c.Labels["shard"], "02") })
	r.want(set.ToResource(), res(secret("after")))
	w := r.awaitReconciling("Progressing", "ConfigMap "+r.ns+"/shard-1: not ready")
	equal(r, "the Set's entry", w.Status.Resources[0].Members, &status.MemberCounts{Wanted: 3, Existing: 3, UpToDate: 3, Available: 2})
	equal(r, "entries", len(w.Status.Resources), 2)
	r.assertAbsent(secret("after"))

	r.tamper(configMap("shard-1"), `{"data":{"hold":null}}`)
	r.awaitReady()
	r.assertChildWrites("create configmaps shard-0", "create configmaps shard-1", "create configmaps shard-2", "apply secrets after")
	member := get(r, configMap("shard-0"))
	equal(r, "a member's annotations", member.Annotations, map[string]string{"formation/member-of": "Widget.test.formation-sdk.io/" + r.ns + "/w"})
	equal(r, "a member is the owner's", metav1.IsControlledBy(member, w), true)
	r.assertQuiet()
}

func TestSetBuildsOnlyWhatItWrites(t *testing.T) {
	r := newSetRig(t)
	var builds atomic.Int32
	counting := func(n int) formation.Resource {
		return building(newShards("shard", n, "a"), func(*corev1.ConfigMap) { builds.Add(1) }).ToResource()
	}
	r.want(counting(20))
	r.awaitReady()
	r.want(counting(21))
	r.awaitReady()
	r.passes(2)
	equal(r, "builds", builds.Load(), 21)
}

func TestSetWritesInGrowingBatchesAndKeepsStatusUpMeanwhile(t *testing.T) {
	r := newSetRig(t)
	var (
		mu      sync.Mutex
		waiting []chan struct{}
	)
	r.prepare = func(tap *formationtest.Tap) {
		tap.Intercept(func(q formationtest.Request) error {
			if q.Verb == "create" && q.Resource == "configmaps" {
				turn := make(chan struct{})
				mu.Lock()
				waiting = append(waiting, turn)
				mu.Unlock()
				<-turn
			}
			return nil
		})
	}
	r.want(newShards("shard", 100, "a").ToResource())
	sent := int32(0)
	for _, size := range []int{1, 2, 4, 8, 16, 32, 32, 5} {
		r.eventually(func() error {
			mu.Lock()
			defer mu.Unlock()
			if len(waiting) != size {
				return fmt.Errorf("%d creates are in flight, want %d", len(waiting), size)
			}
			return nil
		})
		switch size {
		case 8, 32:
			<-time.After(400 * time.Millisecond) // a slow server, which makes the pass run out of time
		case 16:
			await(r, r.widget(), sent, func(w *testapi.Widget) int32 { return w.Status.Resources[0].Members.Existing })
		}
		mu.Lock()
		batch := waiting
		waiting, sent = nil, sent+int32(size)
		mu.Unlock()
		for _, turn := range batch {
			close(turn)
		}
		equal(r, "creates in flight", len(batch), size)
	}
	r.awaitReady()
}

func TestManyRefusedMembersDoNotRunHotAndKeepNoneFromBeingTried(t *testing.T) {
	r := newSetRig(t)
	var allow func()
	r.prepare = func(tap *formationtest.Tap) {
		allow = tap.Intercept(func(q formationtest.Request) error {
			if q.Verb == "create" && q.Resource == "configmaps" && q.Name != "shard-20" {
				return apierrors.NewForbidden(corev1.Resource(q.Resource), q.Name, errors.New("no room"))
			}
			return nil
		})
	}
	began := time.Now()
	r.want(newShards("shard", 300, "a").ToResource())
	await(r, configMap("shard-20"), "a", func(c *corev1.ConfigMap) string { return c.Data["revision"] })
	r.awaitStalled("FailedCreate", "shard-0", "no room")
	r.passes(5)
	if tries, limit := len(r.childWrites()), 20+int(4*time.Since(began).Seconds()); tries > limit {
		t.Errorf("got %d tries, want at most %d", tries, limit)
	}
	allow()
	r.awaitReady()
}

func TestGeneratedNamesMakeNoDuplicateWhateverIsLost(t *testing.T) {
	r := newSetRig(t)
	set := building(newShards("shard", 3, "a"), generateName)
	r.want()
	r.awaitReady()

	// The first create seems to fail, and lands only after the engine has looked for it.
	late := make(chan string, 1)
	var creates atomic.Int32
	r.tap.Intercept(func(q formationtest.Request) error {
		switch {
		case q.Verb != "create" || q.Resource != "configmaps":
		case creates.Add(1) == 1:
			late <- q.Name
			return errors.New("timeout")
		case creates.Load() == 4:
			landed, _ := set.Build(set.Slots[0])
			landed.Name, landed.OwnerReferences = <-late, r.controllerRef()
			return r.Create(r.Context(), here(r, landed))
		}
		return nil
	})
	release := r.tap.HoldWatches("configmaps")
	r.want(set.ToResource())
	r.awaitReady()
	r.passes(3)
	release()
	r.passes(1)
	equal(r, "members", r.shards(), []string{"0:a", "1:a", "2:a"})
	equal(r, "deletes", r.deletes(), nil)
}

func TestSurgeKeepsTheOldMemberUntilTheNewOneIsAvailable(t *testing.T) {
	r := newSetRig(t)
	surging := func(revision string, minReady time.Duration) formation.Resource {
		set := identifying(building(newShards("shard", 2, revision), generateName), func(c *corev1.ConfigMap, instance *formation.Instance) {
			if instance.Since = c.CreationTimestamp.Time; instance.Revision == "a" {
				instance.Since = instance.Since.Add(-24 * time.Hour)
			}
		})
		set.Strategy, set.MinReady = rollout.Budgeted{MaxSurge: 1}, minReady
		return set.ToResource()
	}
	r.want(surging("a", time.Hour))
	r.awaitReady()
	r.want(surging("b", time.Hour))
	r.awaitReconciling("MinReady", "ready for 1h0m0s")
	r.passes(2)
	equal(r, "members", r.shards(), []string{"0:a", "1:a", "1:b"})
	r.want(surging("b", time.Second))
	r.awaitReady()
	equal(r, "members", r.shards(), []string{"0:b", "1:b"})
}

func TestUpdateInPlaceIsAPatchThatKeepsWhatOthersAdded(t *testing.T) {
	r := newSetRig(t)
	r.want(newShards("shard", 2, "a").ToResource())
	r.awaitReady()
	r.tamper(configMap("shard-1"), `{"data":{"theirs":"kept"}}`)

	set := inPlace(newShards("shard", 2, "b"))
	set.Update = func(slot formation.Slot, c *corev1.ConfigMap) error {
		c.Data["revision"] = slot.Revision
		return nil
	}
	r.tap.Reset()
	r.want(set.ToResource())
	r.awaitReady()
	equal(r, "writes", r.acceptedChildWrites(), []string{"patch configmaps shard-1", "patch configmaps shard-0"})
	equal(r, "data", get(r, configMap("shard-1")).Data, map[string]string{"revision": "b", "theirs": "kept"})
}

func TestNeedsComeFirstAndAreLeftAsTheyAre(t *testing.T) {
	r := newSetRig(t)
	r.create(secret("key-1", "k", "theirs"))
	needy := func(n int) formation.Resource {
		set := newShards("shard", n, "a")
		set.Strategy = rollout.Ordered{}
		set.Needs = func(slot formation.Slot) ([]client.Object, error) {
			return []client.Object{secret("key-"+slot.Key, "k", "ours")}, nil
		}
		return set.ToResource()
	}
	r.want(needy(2))
	r.awaitReady()
	equal(r, "writes", r.childWrites(), []string{"create secrets key-0", "create configmaps shard-0", "create configmaps shard-1"})
	r.want(needy(0))
	r.awaitReady()
	equal(r, "needs", []string{valuesOf(get(r, secret("key-0")))["k"], valuesOf(get(r, secret("key-1")))["k"]}, []string{"ours", "theirs"})
}

func TestClosedGateHoldsASetsChangesButNotItsRepairs(t *testing.T) {
	r := newSetRig(t, &corev1.Secret{})
	first := func(health status.ResourceState) formation.Resource {
		return res(secret("first")).WithHealth(func(*corev1.Secret) formation.Health { return formation.Health{State: health} })
	}
	r.want(first(status.Ready), newShards("shard", 2, "a").ToResource())
	r.awaitReady()
	r.want(first(status.Waiting), newShards("shard", 2, "a").ToResource())
	r.awaitReconciling("Progressing")
	r.start()
	r.delete(configMap("shard-0"))
	await(r, configMap("shard-0"), "a", func(c *corev1.ConfigMap) string { return c.Data["revision"] })

	r.want(first(status.Waiting), newShards("shard", 3, "b").ToResource())
	equal(r, "reason", r.awaitReconciling("Progressing").Status.Resources[1].Reason, "Gated")
	r.passes(1)
	equal(r, "members", r.shards(), []string{"0:a", "1:a"})
}

func TestPausedOwnersSetIsNotWritten(t *testing.T) {
	r := newSetRig(t)
	r.want(newShards("shard", 1, "a").ToResource())
	r.awaitReady()
	r.tamper(r.widget(), `{"metadata":{"annotations":{%q:"true"}}}`, formation.PausedKey)
	r.tap.Reset()
	r.want(newShards("shard", 2, "b").ToResource())
	await(r, r.widget(), "Paused", func(w *testapi.Widget) string { return w.Status.Resources[0].Reason })
	r.assertChildWrites()
}

func TestMembersOfASetThatLeavesArePrunedAndChildrenOfTheirKindStay(t *testing.T) {
	r := newSetRig(t, &corev1.ConfigMap{})
	r.want(res(configMap("child")), newShards("left", 2, "a").ToResource(), newShards("right", 1, "a").ToResource())
	r.awaitReady()
	r.wantBuild(func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
		return nil, errors.New("no")
	})
	r.awaitStalled("BuildFailed")
	equal(r, "deletes after a failed Build", r.deletes(), nil)

	r.want(res(configMap("child")), newShards("right", 1, "a").ToResource())
	r.awaitReady()
	equal(r, "deletes", r.deletes(), []string{"delete configmaps left-0", "delete configmaps left-1"})
	r.assertQuiet()
}

func TestOrderedTeardownRemovesMembersBeforeChildren(t *testing.T) {
	r := newSetRig(t, &corev1.Secret{})
	r.definition.OrderedTeardown = true
	r.want(res(secret("first")), building(newShards("shard", 1, "a"), func(c *corev1.ConfigMap) { c.Finalizers = []string{"example.com/hold"} }).ToResource())
	r.awaitReady()
	r.delete(r.widget())
	r.awaitReconciling("Terminating", "shard-0", "example.com/hold")
	equal(r, "deletes", r.deletes(), []string{"delete configmaps shard-0"})
	r.tamper(configMap("shard-0"), `{"metadata":{"finalizers":null}}`)
	r.awaitGone(secret("first"), r.widget())
}

func TestSetAdoptsAndReleasesBySelector(t *testing.T) {
	r := newSetRig(t)
	set := newShards("shard", 2, "a")
	set.Adopt, _ = labels.Parse("shard")
	set.Release = true
	orphan, _ := set.Build(set.Slots[1])
	r.create(orphan)
	r.want(set.ToResource())
	w := r.awaitReady()
	r.assertChildWrites("create configmaps shard-0", "patch configmaps shard-1")
	equal(r, "adopted", metav1.IsControlledBy(get(r, orphan), w), true)

	r.tamper(orphan, `{"metadata":{"labels":{"formation/managed-by":null}}}`)
	await(r, orphan, r.definition.Name, func(c *corev1.ConfigMap) string { return c.Labels["formation/managed-by"] })

	r.tamper(orphan, `{"metadata":{"labels":{"shard":null}}}`)
	r.awaitStalled("NotOwned", "shard-1", "is not a member")
	released := get(r, orphan)
	equal(r, "what is left on it", len(released.OwnerReferences)+len(released.Labels), 0)
	r.delete(orphan)
	r.awaitReady()
	equal(r, "deletes", r.deletes(), nil)
}

func TestOrphanedMembersAreNotAdoptedBackOnTheWordOfAStaleOwner(t *testing.T) {
	r := newSetRig(t)
	set := newShards("shard", 1, "a")
	set.Adopt, _ = labels.Parse("shard")
	r.want(set.ToResource())
	r.awaitReady()
	defer r.tap.HoldWatches("widgets")()
	r.tap.Reset()
	r.delete(r.widget(), client.PropagationPolicy(metav1.DeletePropagationOrphan))
	r.awaitGone(r.widget())
	r.awaitRequest("get widgets w")
	r.stop()
	r.assertChildWrites()
	equal(r, "references", get(r, configMap("shard-0")).OwnerReferences, nil)
}

func TestSetOfUnstructuredMembers(t *testing.T) {
	r := newRig(t)
	kind := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	r.definition.Sets = []formation.SetKind{{Kind: kind}}
	r.want(formation.Set[*unstructured.Unstructured]{
		Name: "shard", For: kind, Slots: []formation.Slot{{Key: "only"}}, Strategy: rollout.Ordered{},
		Identify: func(u *unstructured.Unstructured) (formation.Instance, bool) {
			return formation.Instance{Key: u.GetName(), Health: formation.Health{State: status.Ready}}, true
		},
		Build: func(slot formation.Slot) (*unstructured.Unstructured, error) {
			return edit(kind, func(u *unstructured.Unstructured) { u.SetName(slot.Key) }), nil
		},
	}.ToResource())
	r.awaitReady()
	r.assertChildWrites("create configmaps only")
}

func TestEventsAboutMembersAreThrottled(t *testing.T) {
	r := newSetRig(t)
	r.want(newShards("shard", 60, "a").ToResource())
	r.awaitReady()
	r.wantFormation(formation.New(newShards("shard", 60, "a").ToResource()).Event("Normal", "Last", "after the others"))
	reasons := map[string]int{}
	r.eventually(func() error {
		var events corev1.EventList
		r.must(r.List(r.Context(), &events, client.InNamespace(r.ns)))
		clear(reasons)
		for _, e := range events.Items {
			reasons[e.Reason]++
		}
		if reasons["Last"] == 0 || reasons["SuccessfulCreate"] < 25 {
			return fmt.Errorf("got %v", reasons)
		}
		return nil
	})
	equal(r, "events", reasons, map[string]int{"SuccessfulCreate": 25, "Last": 1})
}

func TestStatusAfterALongRunOfWritesCountsWhatTurnedReadyMeanwhile(t *testing.T) {
	t.Run("many writes", func(t *testing.T) { firstStatusCountsShardZero(t, 33, 0) })
	t.Run("a few slow ones", func(t *testing.T) { firstStatusCountsShardZero(t, 2, 250*time.Millisecond) })
}

// firstStatusCountsShardZero has shard 0 turn ready while the create of shard 1 is held up, and then some.
func firstStatusCountsShardZero(t *testing.T, shards int, latency time.Duration) {
	r := newSetRig(t)
	var (
		seen  = make(chan struct{})
		first = make(chan bool, 1) // whether the first status has shard 0 available
	)
	announce := sync.OnceFunc(func() { close(seen) })
	r.definition.Triggers = []formation.Trigger{{Kind: &corev1.ConfigMap{}, Owners: func(obj client.Object) []client.ObjectKey {
		if obj.GetLabels()["released"] != "" {
			announce()
		}
		return nil
	}}}
	r.definition.Status = func(_ context.Context, _ *testapi.Widget, _ formation.View, report formation.Report) error {
		select {
		case first <- slices.ContainsFunc(report.Steps[0].Set.Slots[0].Instances, formation.Instance.Healthy):
		default:
		}
		return nil
	}
	r.prepare = func(tap *formationtest.Tap) {
		tap.Intercept(func(q formationtest.Request) error {
			if q.Verb == "create" && q.Name == "shard-1" {
				select {
				case <-seen:
					<-time.After(latency)
				case <-r.Context().Done():
				}
			}
			return nil
		})
	}
	r.want(building(newShards("shard", shards, "a"), func(c *corev1.ConfigMap) { c.Data["hold"] = "yes" }).ToResource())
	await(r, configMap("shard-0"), "yes", func(c *corev1.ConfigMap) string { return c.Data["hold"] })
	r.tamper(configMap("shard-0"), `{"metadata":{"labels":{"released":"yes"}},"data":{"hold":null}}`)
	equal(r, "shard 0 is available", receive(r, first), true)
}
