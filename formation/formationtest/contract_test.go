package formationtest_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/resources"
)

func sampleWidget() *testapi.Widget { return &testapi.Widget{ObjectMeta: metav1.ObjectMeta{Name: "w"}} }

func configMap(name, value string) *resources.Object[*corev1.ConfigMap] {
	return resources.New(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"key": value}})
}

// merged does its own merging.
type merged struct {
	*resources.Object[*corev1.ConfigMap]
}

func (merged) Update(_ context.Context, live runtime.Object) error {
	live.(*corev1.ConfigMap).Data["merged"] = "yes"
	return nil
}

func TestContractHoldsForASetAndATimer(t *testing.T) {
	t.Parallel()
	workers := formation.Set[*corev1.Pod]{
		Name: "workers", Slots: []formation.Slot{{Key: "a"}, {Key: "b"}}, Strategy: rollout.Budgeted{},
		Identify: func(pod *corev1.Pod) (formation.Instance, bool) {
			return resources.PodInstance(pod, pod.Labels["slot"], ""), true
		},
		Build: func(slot formation.Slot) (*corev1.Pod, error) {
			return &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{GenerateName: "worker-", Labels: map[string]string{"slot": slot.Key}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "work", Image: "work:1"}}},
			}, nil
		},
	}
	cluster(t).CheckContract(t, widgets{
		Name: "set", Owns: []client.Object{&corev1.ConfigMap{}}, Sets: []formation.SetKind{{Kind: &corev1.Pod{}}},
		Build: func(_ context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
			year := view.Now().UTC().Year()
			view.Reached(time.Date(year+1, time.January, 1, 0, 0, 0, 0, time.UTC))
			return formation.New(configMap("year", fmt.Sprint(year)), workers.ToResource()), nil
		},
	}, sampleWidget())
}

func TestContractExpectsARetainedChildToGoWithItsNamespace(t *testing.T) {
	t.Parallel()
	cluster(t).CheckContract(t, widgets{
		Name: "tenant", Owns: []client.Object{&corev1.Namespace{}, &corev1.Secret{}},
		Build: func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
			home := resources.New(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "of-" + w.Namespace}}).WithPolicy(formation.Policy{OnRemoval: formation.Delete})
			return formation.New(home, builders.Secret("token").WithNamespace(home.Name()).WithGenerated("token", 16)), nil
		},
	}, sampleWidget())
}

func TestContractHoldsUnderEveryPolicy(t *testing.T) {
	t.Parallel()
	job := func(name string) *builders.JobBuilder {
		return builders.Job(name).WithContainer(builders.Container("job", "job:1"))
	}
	cluster(t).CheckContract(t, widgets{
		Name:  "policies",
		Owns:  []client.Object{&corev1.ConfigMap{}, &batchv1.Job{}, &rbacv1.ClusterRole{}},
		Reads: []client.Object{&corev1.Secret{}},
		Build: func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			var input corev1.Secret
			if err := view.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: "input"}, &input); err != nil {
				return nil, err
			}
			expiring, err := job("expiring").Create()
			if err != nil {
				return nil, err
			}
			expiring.(*batchv1.Job).Spec.TTLSecondsAfterFinished = new(int32(0))
			return formation.New(
				configMap("once", "a").WithPolicy(formation.Policy{OnChange: formation.CreateOnly}),
				configMap("ignored", "a").WithPolicy(formation.Policy{Ignore: []string{"data"}}),
				configMap("retained", string(input.Type)).WithPolicy(formation.Policy{OnRemoval: formation.Retain}),
				merged{configMap("merged", "a")},
				resources.New(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}}),
				resources.New(expiring),
			), nil
		},
		Finalize: func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
			return formation.New(job("backup"), configMap("receipt", "a").WithPolicy(formation.Policy{OnRemoval: formation.Retain})), nil
		},
	}, sampleWidget(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "input"}})
}

// twoWrites cannot go on from between its writes.
type twoWrites struct {
	*resources.Object[*corev1.ConfigMap]
}

func (twoWrites) Reconcile(ctx context.Context, c client.Client, owner metav1.Object) (bool, error) {
	named := func(name string) client.Object { return newConfigMap(owner.GetNamespace(), name) }
	if err := c.Get(ctx, client.ObjectKeyFromObject(named("second")), named("")); !apierrors.IsNotFound(err) {
		return false, err
	}
	if err := c.Create(ctx, named("first")); err != nil {
		return false, errors.New(err.Error()) // as an API error it would be retried, and not stall
	}
	return true, c.Create(ctx, named("second"))
}

// A fault breaks the contract in the named step, with a message that has want in it.
type fault struct {
	step, want string
	child      func(context.Context, formation.View) (formation.Resource, error)
	owned      func(*testapi.Widget) formation.Resource
	status     func(*testapi.Widget)
	finalize   func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error)
}

func faults() map[string]fault {
	value := func(of func(formation.View) string) func(context.Context, formation.View) (formation.Resource, error) {
		return func(_ context.Context, view formation.View) (formation.Resource, error) {
			return configMap("c", of(view)), nil
		}
	}
	sound := value(func(formation.View) string { return "a" })
	return map[string]fault{
		"wall-clock": {
			step: "Build_is_pure", want: "it reads the time from package time",
			child: value(func(formation.View) string { return fmt.Sprint(time.Now().Year()) }),
		},
		"view-clock": {
			step: "Build_is_pure", want: "it puts the view's time into its objects",
			child: value(func(view formation.View) string { return view.Now().Format(time.RFC3339) }),
		},
		"map-order": {
			step: "Build_is_pure", want: "Does it range over a map",
			child: func(context.Context, formation.View) (formation.Resource, error) {
				container := builders.Container("app", "app:1")
				for name, value := range map[string]string{"A": "1", "B": "2"} {
					container = container.WithEnv(name, value)
				}
				return builders.Deployment("d").WithContainer(container), nil
			},
		},
		"map-order-in-secret": {
			step: "Build_is_pure", want: "+ digest of data.file in Secret default/s",
			child: func(context.Context, formation.View) (formation.Resource, error) {
				var file string
				for line := range map[string]bool{"a": true, "b": true} {
					file += line
				}
				return builders.Secret("s").WithData(map[string]string{"file": file}), nil
			},
		},
		"random-secret": {
			step: "Build_is_pure", want: "+ digest of data.password in Secret default/s",
			child: func(context.Context, formation.View) (formation.Resource, error) {
				return builders.Secret("s").WithData(map[string]string{"password": rand.Text()}), nil
			},
		},
		"random-in-a-branch": {
			step: "converges", want: "Build is not pure in a branch that the cluster has taken",
			child: func(ctx context.Context, view formation.View) (formation.Resource, error) {
				var existing corev1.ConfigMapList
				if err := view.List(ctx, &existing); err != nil || !slices.ContainsFunc(existing.Items, func(c corev1.ConfigMap) bool { return c.Name == "branch" }) {
					return configMap("branch", "a"), err
				}
				return configMap("branch", rand.Text()).WithPolicy(formation.Policy{OnChange: formation.CreateOnly}), nil
			},
		},
		"uid-in-data": {
			step: "survives_a_backup_and_restore", want: "after a restore the controller has changed data.key of ConfigMap",
			owned: func(w *testapi.Widget) formation.Resource { return configMap("uid", string(w.UID)) }, child: sound,
		},
		"undeclared-read": {
			step: "converges", want: "the kind Node is not declared: add it to the Definition's Reads",
			child: func(ctx context.Context, view formation.View) (formation.Resource, error) {
				return configMap("c", "a"), view.List(ctx, &corev1.NodeList{})
			},
		},
		"discarded-read": {
			step: "converges", want: "the kind Node is not declared",
			child: func(ctx context.Context, view formation.View) (formation.Resource, error) {
				return configMap("c", fmt.Sprint(view.List(ctx, &corev1.NodeList{}) == nil)), nil
			},
		},
		"ungranted-rule": {
			step: "converges", want: "add to its Grants",
			child: func(context.Context, formation.View) (formation.Resource, error) {
				return resources.New(&rbacv1.Role{
					ObjectMeta: metav1.ObjectMeta{Name: "r"},
					Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}}},
				}), nil
			},
		},
		"restless-status": {
			step: "goes_quiet", want: "patch widgets/status", child: sound,
			status: func(w *testapi.Widget) {
				meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: "Seen", Status: metav1.ConditionTrue, Reason: "Seen", Message: rand.Text()})
			},
		},
		"failing-finalize": {
			step: "leaves_only_what_is_retained", want: "Finalize: no backup", child: sound,
			finalize: func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
				return nil, errors.New("no backup")
			},
		},
		"two-writes-as-one": {
			step: "survives_being_cut_off_after_every_write", want: `configmaps "first" already exists`,
			child: func(context.Context, formation.View) (formation.Resource, error) {
				return twoWrites{configMap("second", "a")}, nil
			},
		},
		"outdated-crd": {
			step: "converges", want: `unknown field "status.note". If the CRD is older than the Go types`, child: sound,
			status: func(w *testapi.Widget) { w.Status.Note = "hello" },
		},
	}
}

// observedContract has a cluster of its own, whose CRD lacks status.note.
func observedContract(t *testing.T) {
	crd, err := testapi.CRDs.ReadFile("test.formation-sdk.io_widgets.yaml")
	expect.NoError(t, err)
	outdated := fstest.MapFS{"crd.yaml": {Data: bytes.Replace(crd, []byte(" note:"), []byte(" remark:"), 1)}}
	cluster := formationtest.Shared(formationtest.Options{AddToScheme: testapi.AddToScheme, CRDs: []fs.FS{outdated}})
	for name, f := range faults() {
		t.Run(name, func(t *testing.T) {
			cluster(t).CheckContract(t, widgets{
				Name: name, Owns: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}, &appsv1.Deployment{}, &rbacv1.Role{}},
				Build: func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
					child, err := f.child(ctx, view)
					if f.owned != nil {
						return formation.New(child, f.owned(w)), err
					}
					return formation.New(child), err
				},
				Finalize: f.finalize,
				Status: func(_ context.Context, w *testapi.Widget, _ formation.View, _ formation.Report) error {
					if f.status != nil {
						f.status(w)
					}
					return nil
				},
			}, sampleWidget())
		})
	}
	t.Run("later-steps", func(t *testing.T) {
		cluster(t).CheckContract(t, widgets{
			Name: "later-steps", Owns: []client.Object{&corev1.ConfigMap{}},
			Build: func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) {
				return formation.New(configMap("c", "a")), nil
			},
		}, sampleWidget())
	})
}

func TestContractCheckNamesEachFault(t *testing.T) {
	expect.FullRun(t, "its process starts a cluster")
	t.Parallel()
	out, _ := observe(t, t.TempDir(), "Contract", "-test.skip=Contract/later-steps/pure|Contract/later-steps/converges")
	for name, f := range faults() {
		step := "Contract/" + name + "/" + f.step
		said := regexp.MustCompile(`=== RUN +` + step + `\n(?: .*\n)*`).FindString(out)
		if !strings.Contains(out, "--- FAIL: "+step) || !strings.Contains(said, f.want) {
			t.Errorf("%s should fail with %q", step, f.want)
		}
	}
	if !strings.Contains(out, "--- PASS: Contract/later-steps/goes_quiet") {
		t.Error("a step should also pass when those before it are left out")
	}
	if t.Failed() {
		t.Log(out)
	}
}
