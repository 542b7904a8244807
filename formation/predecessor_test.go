package formation_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
)

// stopInGap runs change, and stops the operator once it has deleted the object and before it has
// created the successor. The rig's next operator works normally.
func (r *rig) stopInGap(obj client.Object, change func()) {
	r.Helper()
	tap, refused := r.tap, make(chan struct{})
	tap.Reset()
	refuse := sync.OnceFunc(func() { close(refused) })
	tap.Intercept(func(q formationtest.Request) error {
		creates := q.Verb == "apply" && q.Name == obj.GetName() && strings.Contains(string(q.Body), `"resourceVersion":"1"`)
		if !creates {
			return nil
		}
		refuse()
		return apierrors.NewServiceUnavailable("the operator is about to crash")
	})
	change()
	receive(r, refused)
	r.stop()
	r.assertAbsent(obj)
}

// assertNotInStatus checks every status that the running operator has sent.
func (r *rig) assertNotInStatus(value string) {
	r.Helper()
	equal(r, "writes to the owner with "+value, r.requests(func(q formationtest.Request) bool {
		body := string(q.Body)
		return q.Resource == "widgets" && slices.ContainsFunc([]string{value, base64.StdEncoding.EncodeToString([]byte(value))},
			func(form string) bool { return strings.Contains(body, form) })
	}), nil)
}

// everyRead returns the StatefulSet "db" as each way of reading shows it.
func everyRead(ctx context.Context, view formation.View, namespace string) (map[string]*appsv1.StatefulSet, error) {
	found := map[string]*appsv1.StatefulSet{}
	for name, reader := range map[string]client.Reader{"View": view, "Live": view.Live()} {
		one, list := &appsv1.StatefulSet{}, &appsv1.StatefulSetList{}
		if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "db"}, one); err == nil {
			found[name+".Get"] = one
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
		if err := reader.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
		for i := range list.Items {
			found[fmt.Sprint(name, ".List", i)] = &list.Items[i]
		}
		if err := reader.List(ctx, list, client.InNamespace(namespace), client.MatchingLabels{"no": "match"}); err != nil || len(list.Items) > 0 {
			return nil, fmt.Errorf("%d items match no label: %w", len(list.Items), err)
		}
	}
	shared, err := formation.ListShared(ctx, view, &appsv1.StatefulSet{}, client.MatchingFields{"name": "db"})
	for i, one := range shared {
		found[fmt.Sprint("ListShared", i)] = one
	}
	if err != nil {
		return nil, err
	}
	ascending, err := formation.Ascend(view, &appsv1.StatefulSet{}, "name", "db", nil)
	if err != nil {
		return nil, err
	}
	for i, one := range slices.Collect(ascending) {
		found[fmt.Sprint("Ascend", i)] = one
	}
	return found, nil
}

func TestBuildSeesAReplacedChildUntilItsSuccessorExists(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]formation.Resource{
		"growth": growing(sized("db:1", "2Gi", replicas(2))),
		"Replace": with(sized("db:1", "1Gi", replicas(2), func(s *appsv1.StatefulSet) { s.Spec.ServiceName = "other" }),
			formation.Policy{OnChange: formation.Replace}),
	} {
		t.Run(name, func(t *testing.T) {
			r := newGrowRig(t)
			r.definition.Indexes = []formation.Index{{
				Kind: &appsv1.StatefulSet{}, Name: "name", Keys: func(obj client.Object) []string { return []string{obj.GetName()} },
				Order: func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) },
			}}
			r.want(growing(sized("db:1", "1Gi", replicas(2))))
			r.awaitReady()
			old := get(r, theDB())
			r.stopInGap(theDB(), func() {
				r.wantBuild(func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
					found, err := everyRead(ctx, view, w.Namespace)
					if err == nil && len(found) != 6 {
						t.Errorf("%d of 6 reads show one StatefulSet", len(found))
					}
					for read, db := range found {
						if db.UID == old.UID && db.Status.Replicas != 2 {
							t.Errorf("%s shows the old object with %d pods", read, db.Status.Replicas)
						}
					}
					return formation.New(next), err
				})
			})
			r.start()
			r.awaitReady()
			await(r, r.widget(), "", func(w *testapi.Widget) string { return w.Status.Resources[0].Kept })
			await(r, r.widget(), nil, func(w *testapi.Widget) []string { return w.Finalizers })
		})
	}
}

func TestStepsThatDependOnTheLiveObjectAreNotSkippedWhileStorageGrows(t *testing.T) {
	r := newGrowRig(t)
	r.want(growing(sized("db:1", "1Gi", replicas(4))))
	r.awaitReady()
	r.wantBuild(func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
		live, count := theDB(), int32(1)
		err := view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "db"}, live)
		if err == nil {
			count = *live.Spec.Replicas
		}
		if count > 3 { // the step after this one needs someone's approval
			count--
		}
		return formation.New(growing(sized("db:1", "2Gi", replicas(count)))), client.IgnoreNotFound(err)
	})
	r.awaitReady()
	equal(r, "replicas", *get(r, theDB()).Spec.Replicas, 3)
	r.assertQuiet()
}

func TestReplacedDataIsReadableAfterACrashAndNeverInStatus(t *testing.T) {
	t.Parallel()
	const token = "first-token-value"
	large := token + strings.Repeat("x", 900<<10)
	immutable := formation.Policy{OnChange: formation.Replace}
	for name, c := range map[string]struct {
		value string
		list  client.ObjectList
		make  func(keysAndValues ...string) client.Object
		read  func(client.Object) map[string]string
	}{
		"Secret": {
			token, &corev1.SecretList{},
			func(data ...string) client.Object {
				return edit(secret("data", data...), func(s *corev1.Secret) { s.Immutable = new(true) })
			},
			func(obj client.Object) map[string]string { return valuesOf(obj.(*corev1.Secret)) },
		},
		"large ConfigMap": {
			large, &corev1.ConfigMapList{},
			func(data ...string) client.Object {
				return edit(configMap("data", data...), func(c *corev1.ConfigMap) { c.Immutable = new(true) })
			},
			func(obj client.Object) map[string]string { return dataOf(obj.(*corev1.ConfigMap)) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.make())
			r.want(with(c.make("token", c.value), immutable))
			r.awaitReady()
			r.stopInGap(c.make(), func() {
				r.wantBuild(func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
					live := c.make()
					err := view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "data"}, live)
					return formation.New(with(c.make("token", c.read(live)["token"], "more", "1"), immutable)), client.IgnoreNotFound(err)
				})
			})
			r.assertNotInStatus(token)
			r.start()
			r.awaitReady()
			r.assertNotInStatus(token)
			equal(r, "the token is the first", c.read(get(r, c.make()))["token"] == c.value, true)
			r.must(r.List(r.Context(), c.list, client.InNamespace(r.ns), client.HasLabels{"formation/managed-by"}))
			equal(r, "copies that are left", strings.Count(fmt.Sprint(c.list), "formation-replaced-"), 0)
			r.assertQuiet()
		})
	}
}

func TestSecretValueInAReplacedChildStaysOutOfStatusAndOfItsSuccessor(t *testing.T) {
	r := newRig(t, &batchv1.Job{}, &corev1.Secret{})
	const password = "a-real-password"
	migrate := func(image, value string) *formation.Formation {
		return formation.New(res(secret("login", "password", password)), res(edit(job("migrate", image), func(j *batchv1.Job) {
			j.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "URL", Value: value}}
		})))
	}
	r.wantFormation(migrate("v1", "db://"+password))
	r.awaitReady()
	r.stopInGap(job("migrate", ""), func() {
		r.wantBuild(func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			var live batchv1.Job
			if err := view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "migrate"}, &live); err != nil {
				return nil, err
			}
			return migrate("v2", live.Spec.Template.Spec.Containers[0].Env[0].Value), nil
		})
	})
	r.assertNotInStatus(password)
	r.start()
	r.awaitStalled("Invalid", "Job "+r.ns+"/migrate: Build copies a value")
	r.assertChildWrites()

	r.wantFormation(migrate("v2", "db://"+password))
	r.awaitReady()
}

func TestReplacementThatBuildDoesNotReadAddsNothingToStatus(t *testing.T) {
	r := newRig(t, &batchv1.Job{})
	r.want(res(job("migrate", "v1")))
	r.awaitReady()
	r.want(res(job("migrate", "v2")))
	r.awaitReady()
	r.assertNotInStatus(`"kept"`)
}

func TestReplacedChildThatLeavesTheFormationIsForgotten(t *testing.T) {
	r := newRig(t, &batchv1.Job{})
	var mu sync.Mutex
	seen := 0
	listing := func(wanted ...formation.Resource) buildFunc {
		return func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
			var jobs batchv1.JobList
			err := view.List(ctx, &jobs)
			mu.Lock()
			defer mu.Unlock()
			seen = len(jobs.Items)
			return formation.New(wanted...), err
		}
	}
	r.wantBuild(listing(res(job("migrate", "v1"))))
	r.awaitReady()
	r.stopInGap(job("migrate", ""), func() { r.wantBuild(listing(res(job("migrate", "v2")))) })
	r.wantBuild(listing())
	r.start()
	equal(r, "resources in status", r.awaitReady().Status.Resources, nil)
	r.passes(1)
	mu.Lock()
	defer mu.Unlock()
	equal(r, "Jobs that Build sees", seen, 0)
}
