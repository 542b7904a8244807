package formation_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// reflect has the owner want a ConfigMap "seen" that says what look returns.
func (r *rig) reflect(look func(context.Context, formation.View) (string, error)) {
	r.Helper()
	r.wantBuild(func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
		seen, err := look(ctx, view)
		return formation.New(res(configMap("seen", "k", seen))), err
	})
}

func (r *rig) awaitSeen(want string) {
	r.Helper()
	await(r, configMap("seen"), map[string]string{"k": want}, dataOf)
}

func TestWhatBuildReadWakesItAndCostsOneReadPerVersion(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Reads = []client.Object{&corev1.Secret{}}
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		var s corev1.Secret
		err := view.Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "users"}, &s)
		return string(s.Data["k"]), err
	})
	r.awaitStalled("BuildFailed", `secrets "users" not found`)
	r.create(secret("users", "k", "1"))
	r.awaitSeen("1")
	r.passes(3)
	r.tamper(secret("users"), `{"stringData":{"k":"2"}}`)
	r.awaitSeen("2")
	r.passes(3)
	equal(r, "reads", r.requests(forResource("secrets")), []string{"get secrets users", "get secrets users"})
}

func TestListsAreNarrowAndWakeOnlyTheirReaders(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Reads = []client.Object{&corev1.Secret{}, &corev1.ServiceAccount{}}
	r.definition.Indexes = []formation.Index{{Kind: &corev1.ServiceAccount{}, Name: "team", Keys: func(obj client.Object) []string {
		return []string{obj.GetAnnotations()["team"]}
	}}}
	var builds atomic.Int32
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		builds.Add(1)
		var accounts corev1.ServiceAccountList
		if err := view.List(ctx, &accounts, client.MatchingFields{"team": "a"}); err != nil {
			return "", err
		}
		secrets := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "SecretList"}}
		err := view.List(ctx, secrets, client.InNamespace(r.ns), client.MatchingLabels{"team": "a"})
		var names []string
		for _, account := range accounts.Items {
			names = append(names, account.Name)
		}
		for _, s := range secrets.Items {
			names = append(names, s.GetKind()+"/"+s.GetName())
		}
		return strings.Join(names, " "), err
	})
	account := func(name, team string) *corev1.ServiceAccount {
		return edit(&corev1.ServiceAccount{ObjectMeta: named(name)}, func(a *corev1.ServiceAccount) { a.Annotations = map[string]string{"team": team} })
	}
	labelled := func(name, team string) *corev1.Secret {
		return edit(secret(name), func(s *corev1.Secret) { s.Labels = map[string]string{"team": team} })
	}
	r.awaitSeen("")
	r.create(account("z", "a"))
	r.create(account("y", "a"))
	r.create(labelled("s", "a"))
	r.awaitSeen("y z Secret/s")
	r.tamper(account("z", ""), `{"metadata":{"annotations":{"team":"b"}}}`)
	r.awaitSeen("y Secret/s")
	r.passes(1)

	before := builds.Load()
	for i := range 20 {
		r.create(account(fmt.Sprint("other-", i), "b"))
		r.create(labelled(fmt.Sprint("other-", i), "b"))
	}
	r.delete(labelled("s", ""))
	r.awaitSeen("y")
	if extra := builds.Load() - before; extra > 4 {
		t.Errorf("40 unrelated objects and 1 related one caused %d builds", extra)
	}
}

func TestReachedWakesOnTheInjectedClock(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	clock := clocktesting.NewFakeClock(start)
	r.options.Clock = clock
	r.reflect(func(_ context.Context, view formation.View) (string, error) {
		return fmt.Sprint(view.Reached(start.Add(2*time.Hour)), view.Reached(start.Add(time.Hour))), nil
	})
	r.awaitSeen("false false")
	r.passes(1)
	clock.Step(time.Hour)
	r.awaitSeen("false true")
	r.passes(1)
	clock.Step(time.Hour)
	r.awaitSeen("true true")
}

func TestLiveReadSeesPastTheCache(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Reads = []client.Object{&corev1.Secret{}}
	r.want()
	r.awaitReady()
	defer r.tap.HoldWatches("secrets")()
	r.create(secret("fresh"))
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		key := client.ObjectKey{Namespace: r.ns, Name: "fresh"}
		var all corev1.SecretList
		err := view.Live().List(ctx, &all, client.InNamespace(r.ns))
		return fmt.Sprint(view.Get(ctx, key, &corev1.Secret{}) == nil, view.Live().Get(ctx, key, &corev1.Secret{}) == nil, len(all.Items)), err
	})
	r.awaitSeen("false true 1")
}

func TestTriggerWakesAnOwnerThatReadNothing(t *testing.T) {
	r := newRig(t, &corev1.ConfigMap{})
	r.definition.Triggers = []formation.Trigger{{Kind: &corev1.Secret{}, Owners: func(obj client.Object) []client.ObjectKey {
		if obj.GetName() == "bomb" {
			panic("in a trigger")
		}
		return []client.ObjectKey{{Namespace: obj.GetNamespace(), Name: obj.GetLabels()["wake"]}}
	}}}
	var outside atomic.Int32
	r.reflect(func(context.Context, formation.View) (string, error) { return fmt.Sprint(outside.Load()), nil })
	r.awaitReady()
	r.passes(1)
	outside.Store(1)
	r.create(secret("bomb"))
	r.create(edit(secret("signal"), func(s *corev1.Secret) { s.Labels = map[string]string{"wake": "w"} }))
	r.awaitSeen("1")
}

func heapInUse() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestStrangersSecretsAreNotCached(t *testing.T) {
	r := newSerialRig(t, &corev1.Secret{}, &corev1.ConfigMap{}) // alone, for the heap to be its own
	const count, size = 10000, 4 << 10
	content := strings.Repeat("x", size)
	errs := make(chan error)
	for worker := range 8 {
		go func() {
			var err error
			for i := worker; i < count && err == nil; i += 8 {
				s := here(r, secret(fmt.Sprint("unrelated-", i), "k", content))
				s.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: content}
				err = r.Create(t.Context(), s)
			}
			errs <- err
		}()
	}
	for range 8 {
		r.must(<-errs)
	}

	before := heapInUse()
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		var s corev1.Secret
		err := view.Get(ctx, client.ObjectKey{Namespace: r.ns, Name: "unrelated-7"}, &s)
		return fmt.Sprint(len(s.Data["k"])), err
	})
	r.awaitSeen(fmt.Sprint(size))
	r.eventually(func() error { // the list itself may still be in use when the first pass ends
		perSecret := (heapInUse() - before) / count
		if t.Logf("%d bytes of heap per unrelated Secret of %d", perSecret, 2*size); perSecret > 1024 {
			return fmt.Errorf("the heap grew by %d bytes per unrelated Secret", perSecret)
		}
		return nil
	})
	equal(r, "reads", r.requests(func(q formationtest.Request) bool { return q.Verb == "get" && q.Resource == "secrets" }), []string{"get secrets unrelated-7"})
}

func TestStrippedLabelIsRestoredWithoutALoop(t *testing.T) {
	r := newRig(t, &corev1.Secret{})
	r.want(res(secret("child", "k", "v")))
	r.awaitReady()
	r.tap.Reset()
	r.tamper(secret("child"), `{"metadata":{"labels":null}}`)
	await(r, secret("child"), 1, func(s *corev1.Secret) int { return len(s.Labels) })
	r.passes(3)
	equal(r, "accepted writes", r.acceptedChildWrites(), []string{"patch secrets child"})
	if writes := r.childWrites(); len(writes) > 2 { // one watch may show the loss before the other shows the object
		t.Errorf("writes: %q", writes)
	}
	r.assertQuiet()
}
