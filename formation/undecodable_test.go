package formation_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	clientfeatures "k8s.io/client-go/features"
	featuretesting "k8s.io/client-go/features/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

const misfit = "spec.port: must be a whole number in the range of int32"

// newSpoilingRig runs alone and leaves nothing undecodable behind, since other tests
// watch every Widget through a manager's cache.
func newSpoilingRig(t *testing.T, owns ...client.Object) *rig {
	r := newSerialRig(t, owns...)
	t.Cleanup(func() {
		for _, name := range []string{"w", "bad", "child", "a"} {
			w := here(r, rawWidget(name))
			r.must(client.IgnoreNotFound(r.Patch(context.Background(), w, mergePatch(`{"spec":{"port":null}}`))))
			r.must(client.IgnoreNotFound(r.Status().Patch(context.Background(), w, mergePatch(`{"status":null}`))))
		}
	})
	return r
}

// rawWidget can be read and written whatever it holds.
func rawWidget(name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "test.formation-sdk.io/v1", "kind": "Widget", "metadata": map[string]any{"name": name},
	}}
}

func (r *rig) spoil(name string) {
	r.Helper()
	r.tamper(rawWidget(name), `{"spec":{"port":99999999999}}`)
}

func (r *rig) mend(name string) {
	r.Helper()
	r.tamper(rawWidget(name), `{"spec":{"port":null}}`)
}

// onlyOwnerW leaves the other Widgets free to be read, or to be children.
func (r *rig) onlyOwnerW() { r.options.Selector = labels.SelectorFromSet(r.widget().Labels) }

func stallOf(u *unstructured.Unstructured) string {
	conditions, _, _ := unstructured.NestedSlice(u.Object, "status", "conditions")
	for _, c := range conditions {
		if c, _ := c.(map[string]any); c["type"] == status.ConditionStalled && c["status"] == "True" {
			return fmt.Sprint(c["reason"], ": ", c["message"])
		}
	}
	return ""
}

func TestUndecodableOwnerStallsOnlyItself(t *testing.T) {
	for name, streamed := range map[string]bool{"streamed list": true, "plain list": false} {
		t.Run(name, func(t *testing.T) {
			featuretesting.SetFeatureDuringTest(t, clientfeatures.WatchListClient, streamed)
			r := newSpoilingRig(t, &corev1.ConfigMap{})
			r.wantBuild(func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
				return formation.New(res(configMap(w.Name + "-child"))), nil
			})
			before := r.awaitReady().Status.Resources
			other := func(name string) {
				r.create(rawWidget(name))
				await(r, &testapi.Widget{ObjectMeta: named(name)}, true, func(w *testapi.Widget) bool {
					return meta.IsStatusConditionTrue(w.Status.Conditions, status.ConditionReady)
				})
			}

			r.tap.Reset()
			r.spoil("w")
			message := "Widget " + r.ns + "/w: the operator cannot decode it until this is corrected: " + misfit
			await(r, rawWidget("w"), "Undecodable: "+message, stallOf)
			r.awaitEvent("Warning Undecodable", message)
			equal(r, "logged", strings.Contains(r.logged(), message), true)
			r.assertChildWrites()
			other("watched")

			r.delete(configMap("w-child"))
			r.start()
			other("listed")
			r.assertAbsent(configMap("w-child"))
			equal(r, "writes to it after a restart", r.requests(func(q formationtest.Request) bool { return q.IsWrite() && q.Name == "w" }), nil)
			kept, _, _ := unstructured.NestedSlice(get(r, rawWidget("w")).Object, "status", "resources")
			equal(r, "children in its status", len(kept), len(before))

			r.mend("w")
			r.awaitReady()
			get(r, configMap("w-child"))

			r.spoil("w")
			r.delete(rawWidget("w"))
			r.awaitGone(rawWidget("w"))
			other("last")
			equal(r, "a watch failed", strings.Contains(r.logged(), "Watch failed"), false)
		})
	}
}

func TestUndecodableOwnerIsTornDownOnceCorrected(t *testing.T) {
	r := newSpoilingRig(t, &corev1.ConfigMap{})
	r.definition.OrderedTeardown = true
	r.want(res(configMap("c")))
	r.awaitReady()
	r.spoil("w")
	r.delete(rawWidget("w"))
	await(r, rawWidget("w"), true, func(u *unstructured.Unstructured) bool { return strings.Contains(stallOf(u), "its deletion waits") })
	get(r, configMap("c"))
	r.mend("w")
	r.awaitGone(configMap("c"), rawWidget("w"))
}

func TestOwnerWithAnUndecodableStatusGetsAnEvent(t *testing.T) {
	r := newSpoilingRig(t, &corev1.ConfigMap{})
	r.want(res(configMap("c")))
	r.awaitReady()
	// The API server takes a time in lower case, and Go does not.
	r.must(r.Status().Patch(t.Context(), here(r, rawWidget("w")), mergePatch(
		`{"status":{"conditions":[{"type":"Other","status":"True","reason":"R","message":"","lastTransitionTime":"2020-01-01t00:00:00z"}]}}`)))
	r.awaitEvent("Warning Undecodable", "status.conditions[0].lastTransitionTime")
	r.must(r.Status().Patch(t.Context(), here(r, rawWidget("w")), mergePatch(`{"status":{"conditions":null}}`)))
	r.awaitReady()
}

func TestUndecodableObjectFailsOnlyTheReadsThatWouldIncludeIt(t *testing.T) {
	kind := &testapi.Widget{}
	byRevision := formation.Index{
		Kind: kind, Name: "revision", Order: func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) },
		Keys: func(obj client.Object) []string {
			w, _ := obj.(*testapi.Widget)
			return []string{fmt.Sprint(w.Spec.Revision)}
		},
	}
	for name, declare := range map[string]func(*formation.Definition[*testapi.Widget]){
		"metadata": func(*formation.Definition[*testapi.Widget]) {},
		"indexed":  func(d *formation.Definition[*testapi.Widget]) { d.Indexes = []formation.Index{byRevision} },
		"projected": func(d *formation.Definition[*testapi.Widget]) {
			d.Projections = []formation.Projection{{Kind: kind, Keep: func(obj client.Object) client.Object {
				w, _ := obj.(*testapi.Widget)
				return &testapi.Widget{ObjectMeta: metav1.ObjectMeta{Labels: w.Labels}}
			}}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newSpoilingRig(t, &corev1.ConfigMap{})
			r.onlyOwnerW()
			r.definition.Reads = []client.Object{kind}
			declare(&r.definition)
			for _, name := range []string{"good", "bad"} {
				r.create(&testapi.Widget{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"is": name}}})
			}
			r.reflect(func(ctx context.Context, view formation.View) (string, error) {
				var failed []string
				try := func(read string, err error) {
					if client.IgnoreNotFound(err) == nil {
						return
					}
					if text := err.Error(); !strings.Contains(text, "Widget "+r.ns+"/bad") || !strings.Contains(text, misfit) {
						read += ": " + text
					}
					failed = append(failed, read)
				}
				in := client.InNamespace(r.ns)
				for _, name := range []string{"good", "bad"} {
					key, is := client.ObjectKey{Namespace: r.ns, Name: name}, client.MatchingLabels{"is": name}
					try("get "+name, view.Get(ctx, key, &testapi.Widget{}))
					try("list "+name, view.List(ctx, &testapi.WidgetList{}, in, is))
					try("live get "+name, view.Live().Get(ctx, key, &testapi.Widget{}))
					try("live list "+name, view.Live().List(ctx, &testapi.WidgetList{}, in, is))
					if r.definition.Indexes != nil {
						try("index "+name, view.List(ctx, &testapi.WidgetList{}, is, client.MatchingFields{"revision": "0"}))
					}
				}
				if r.definition.Indexes != nil {
					_, err := formation.Ascend(view, kind, "revision", "0", nil)
					try("ascend", err)
				}
				return strings.Join(failed, ", "), nil
			})
			want := "get bad, list bad, live get bad, live list bad"
			if r.definition.Indexes != nil {
				want += ", index bad, ascend"
			}
			r.awaitSeen("")
			r.spoil("bad")
			r.awaitSeen(want)
			r.mend("bad")
			r.awaitSeen("")
			r.spoil("bad")
			r.awaitSeen(want)
			r.delete(rawWidget("bad"))
			r.awaitSeen("")
			equal(r, "a callback failed", strings.Contains(r.logged(), "Callback failed"), false)
		})
	}
}

func TestReaderByIndexIsWokenByTheCorrectionOfAnObjectUnderAnotherKey(t *testing.T) {
	r := newSpoilingRig(t, &corev1.ConfigMap{})
	r.onlyOwnerW()
	r.definition.Reads = []client.Object{&testapi.Widget{}}
	r.definition.Indexes = []formation.Index{{Kind: &testapi.Widget{}, Name: "name", Keys: func(obj client.Object) []string { return []string{obj.GetName()} }}}
	r.create(rawWidget("bad"))
	r.spoil("bad")
	r.reflect(func(ctx context.Context, view formation.View) (string, error) {
		return fmt.Sprint(view.List(ctx, &testapi.WidgetList{}, client.MatchingFields{"name": "other"}) != nil), nil
	})
	r.awaitSeen("true")
	r.awaitReady()
	r.passes(1)
	r.mend("bad")
	r.awaitSeen("false")
}

func TestUndecodableChildStallsItsOwnerAndCanBePruned(t *testing.T) {
	r := newSpoilingRig(t, &testapi.Widget{})
	r.onlyOwnerW()
	r.want(res(&testapi.Widget{ObjectMeta: named("child")}))
	r.awaitReady()
	r.tap.Reset()
	r.spoil("child")
	r.awaitStalled("Undecodable", "Widget "+r.ns+"/child", misfit)
	equal(r, "writes to it", r.requests(func(q formationtest.Request) bool { return q.IsWrite() && q.Name == "child" }), nil)
	r.mend("child")
	r.awaitReady()

	r.spoil("child")
	r.awaitStalled("Undecodable")
	r.want()
	r.awaitGone(rawWidget("child"))
	r.awaitReady()
}

// wantWidgetSet asks for the members "a" and "b".
func (r *rig) wantWidgetSet() {
	r.onlyOwnerW()
	r.definition.Sets = []formation.SetKind{{Kind: &testapi.Widget{}}}
	r.want(formation.Set[*testapi.Widget]{
		Name: "set", Strategy: rollout.Budgeted{}, Slots: []formation.Slot{{Key: "a", Revision: "1"}, {Key: "b", Revision: "1"}},
		Identify: func(w *testapi.Widget) (formation.Instance, bool) {
			instance := formation.Instance{Key: w.Name, Revision: "1"}
			instance.State = status.Ready
			return instance, true
		},
		Build: func(slot formation.Slot) (*testapi.Widget, error) {
			return &testapi.Widget{ObjectMeta: named(slot.Key)}, nil
		},
	}.ToResource())
}

func TestUndecodableMemberIsTornDownWithTheRest(t *testing.T) {
	r := newSpoilingRig(t)
	r.definition.OrderedTeardown = true
	r.wantWidgetSet()
	r.awaitReady()
	r.spoil("a")
	r.awaitStalled("Undecodable")
	r.delete(r.widget())
	r.awaitGone(rawWidget("w"))
	equal(r, "deletes, which the garbage collector would make only after the owner", r.deletes(), []string{"delete widgets a", "delete widgets b"})
}

func TestUndecodableMemberHoldsItsSet(t *testing.T) {
	r := newSpoilingRig(t)
	r.wantWidgetSet()
	r.awaitReady()
	r.tap.Reset()
	r.spoil("a")
	r.awaitStalled("Undecodable", "Widget "+r.ns+"/a", misfit)
	equal(r, "writes to members", r.requests(func(q formationtest.Request) bool { return q.IsWrite() && q.Name != "w" }), nil)
	r.delete(rawWidget("a"))
	r.awaitReady()
	get(r, &testapi.Widget{ObjectMeta: named("a")})

	r.spoil("a")
	r.awaitStalled("Undecodable")
	r.want()
	r.awaitStalled("Undecodable", "Widget "+r.ns+"/a")
	r.mend("a")
	r.awaitGone(rawWidget("a"), rawWidget("b"))
}

func TestPlanNamesWhatItCannotDecode(t *testing.T) {
	r := newSpoilingRig(t)
	r.create(rawWidget("bad"))
	r.spoil("bad")
	plan := func(owner client.Object, read func(formation.View) error) error {
		r.definition.Reads = []client.Object{&testapi.Widget{}}
		r.definition.Build = func(_ context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
			return formation.New(), read(view)
		}
		_, err := r.definition.Plan(t.Context(), owner, formation.PlanOptions{Reader: r, Scheme: r.Scheme(), Mapper: r.RESTMapper()})
		return err
	}
	for name, err := range map[string]error{
		"owner": plan(get(r, rawWidget("bad")), func(formation.View) error { return nil }),
		"get": plan(r.widget(), func(view formation.View) error {
			return view.Get(t.Context(), client.ObjectKey{Namespace: r.ns, Name: "bad"}, &testapi.Widget{})
		}),
		"list": plan(r.widget(), func(view formation.View) error {
			return view.List(t.Context(), &testapi.WidgetList{}, client.InNamespace(r.ns))
		}),
	} {
		if text := fmt.Sprint(err); !strings.Contains(text, "bad: ") || !strings.Contains(text, misfit) {
			t.Errorf("%s: got %v, want the object and %q", name, err, misfit)
		}
	}
}
