package formation_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/inprocess"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

type buildFunc = func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error)

// A rig is one operator with one owner, "w", in a namespace of its own. The operator
// has only the permissions that its Definition derives.
type rig struct {
	*harness.Site
	ns         string
	definition formation.Definition[*testapi.Widget]
	options    formation.Options
	// setUp replaces the Definition's SetupWithManager.
	setUp func(manager.Manager) error
	// prepare is called with the tap of each operator before it starts.
	prepare func(*formationtest.Tap)

	operator *inprocess.Operator
	tap      *formationtest.Tap // of the latest start
	started  bool

	mu     sync.Mutex
	builds []buildFunc // by the owner's spec.revision
	poked  string      // the poke that the latest pass has seen
	pokes  int
}

// newRig returns a rig for a test that runs beside others.
func newRig(t *testing.T, owns ...client.Object) *rig {
	t.Parallel()
	return newSerialRig(t, owns...)
}

func newSerialRig(t *testing.T, owns ...client.Object) *rig {
	site := harness.NewSite(t, cluster(t))
	r := &rig{Site: site, ns: site.Namespace, operator: inprocess.NewOperator(t, "the operator", site.Scheme())}
	r.operator.Verbosity = 1
	r.options.Namespace = r.ns
	r.definition = formation.Definition[*testapi.Widget]{
		Name: "t" + r.ns[max(0, len(r.ns)-40):], Owns: owns,
		Build: func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
			r.mu.Lock()
			build := r.builds[w.Spec.Revision]
			r.mu.Unlock()
			return build(ctx, w, view)
		},
	}
	return r
}

// acrossNamespaces lets the operator out of its namespace. It still serves only its own owners.
func (r *rig) acrossNamespaces() {
	r.options = formation.Options{Selector: labels.SelectorFromSet(labels.Set{"rig": r.definition.Name})}
}

// start starts a fresh operator, with a fresh tap, in place of the one that runs.
func (r *rig) start() {
	r.Helper()
	r.stop()
	definition := r.definition
	definition.Status = func(ctx context.Context, w *testapi.Widget, view formation.View, report formation.Report) error {
		r.sawPoke(w)
		if r.definition.Status == nil {
			return nil
		}
		return r.definition.Status(ctx, w, view, report)
	}
	setUp := r.setUp
	if setUp == nil {
		setUp = func(mgr manager.Manager) error { return definition.SetupWithManager(mgr, r.options) }
	}
	r.operator.Start(r.tappedConfig(), setUp)
	r.started = true
}

// tappedConfig replaces the rig's tap, and returns a configuration that goes through the new one.
func (r *rig) tappedConfig() *rest.Config {
	r.Helper()
	r.tap = formationtest.NewTap(r.Cluster.ConfigFor(r.T, r.definition))
	if r.prepare != nil {
		r.prepare(r.tap)
	}
	return r.tap.Config()
}

// Short names for what the shared harness does.

func (r *rig) stop()                           { r.operator.Stop() }
func (r *rig) logged() string                  { return r.operator.Log() }
func (r *rig) newManager() manager.Manager     { return r.operator.NewManager(r.tappedConfig()) }
func (r *rig) must(err error)                  { r.Helper(); expect.NoError(r, err) }
func (r *rig) eventually(check func() error)   { r.Helper(); formationtest.Eventually(r, check) }
func (r *rig) awaitGone(objs ...client.Object) { r.Helper(); r.AwaitGone(objs...) }

func (r *rig) requests(keep func(formationtest.Request) bool) []string {
	return r.Requests(r.tap, keep)
}

func here[T client.Object](r *rig, obj T) T          { return harness.At(r.Site, obj) }
func read[T client.Object](r *rig, obj T) (T, error) { return harness.Read(r.Site, obj) }
func get[T client.Object](r *rig, obj T) T           { r.Helper(); return harness.Get(r.Site, obj) }
func equal[V any](r *rig, what string, got, want V)  { r.Helper(); expect.Equal(r, what, got, want) }

func await[T client.Object, V any](r *rig, obj T, want V, pick func(T) V) {
	r.Helper()
	harness.AwaitValue(r.Site, obj, want, pick)
}

var named, mergePatch = harness.Named, harness.MergePatch

func (r *rig) sawPoke(w client.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.GetNamespace() == r.ns {
		r.poked = w.GetAnnotations()["poke"]
	}
}

// want makes the flat form of the objects the owner's next generation.
func (r *rig) want(resources ...formation.Resource) {
	r.Helper()
	r.wantFormation(formation.New(resources...))
}

func (r *rig) wantFormation(f *formation.Formation) {
	r.Helper()
	r.wantBuild(constant(f))
}

func constant(f *formation.Formation) buildFunc {
	return func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error) { return f, nil }
}

// wantBuild makes build the owner's next generation. It creates the owner if there
// is none, and starts the operator if it has never run.
func (r *rig) wantBuild(build buildFunc) {
	r.Helper()
	r.mu.Lock()
	r.builds = append(r.builds, build)
	revision := len(r.builds) - 1
	r.mu.Unlock()
	if !r.started {
		r.start()
	}
	w := r.widget()
	err := r.Patch(r.Context(), w, mergePatch(`{"spec":{"revision":%d}}`, revision))
	if apierrors.IsNotFound(err) {
		w.Spec.Revision = revision
		err = r.Create(r.Context(), w)
	}
	r.must(err)
}

func (r *rig) widget() *testapi.Widget {
	return &testapi.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: r.ns, Name: "w", Labels: map[string]string{"rig": r.definition.Name}}}
}

func (r *rig) owner() *testapi.Widget {
	r.Helper()
	return get(r, r.widget())
}

func (r *rig) create(obj client.Object) {
	r.Helper()
	r.must(r.Create(r.Context(), here(r, obj)))
}

func (r *rig) delete(obj client.Object, opts ...client.DeleteOption) {
	r.Helper()
	r.must(r.Delete(r.Context(), here(r, obj), opts...))
}

// tamper changes an object as someone else.
func (r *rig) tamper(obj client.Object, format string, args ...any) {
	r.Helper()
	r.must(r.Patch(r.Context(), here(r, obj), mergePatch(format, args...), client.FieldOwner("someone")))
}

// tamperList is tamper with a strategic merge patch.
func (r *rig) tamperList(obj client.Object, patch string) {
	r.Helper()
	r.must(r.Patch(r.Context(), here(r, obj), client.RawPatch(types.StrategicMergePatchType, []byte(patch)), client.FieldOwner("someone")))
}

// editByHand sends a JSON patch, which replaces what it names, as kubectl edit does.
func (r *rig) editByHand(obj client.Object, format string, args ...any) {
	r.Helper()
	r.must(r.Patch(r.Context(), here(r, obj), client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, format, args...)), client.FieldOwner("kubectl-edit")))
}

func receive[V any](r *rig, from <-chan V) (value V) {
	r.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		r.Fatal("nothing has come for a minute")
	}
	return value
}

func (r *rig) assertAbsent(obj client.Object) {
	r.Helper()
	if _, err := read(r, obj); !apierrors.IsNotFound(err) {
		r.Fatalf("%T %s: got %v, want it not to exist", obj, obj.GetName(), err)
	}
}

// awaitCondition waits until the condition is true for the owner's current generation,
// with the reason and a message that has all the parts.
func (r *rig) awaitCondition(conditionType, reason string, parts ...string) *testapi.Widget {
	r.Helper()
	var w *testapi.Widget
	r.eventually(func() (err error) {
		if w, err = read(r, r.widget()); err != nil {
			return err
		}
		c := meta.FindStatusCondition(w.Status.Conditions, conditionType)
		if c == nil || c.Status != metav1.ConditionTrue || c.ObservedGeneration != w.Generation || c.Reason != reason ||
			!harness.ContainsAll(c.Message, parts...) {
			return fmt.Errorf("want %s for generation %d with reason %s and %q, got %+v", conditionType, w.Generation, reason, parts, w.Status.Conditions)
		}
		return nil
	})
	for _, c := range w.Status.Conditions {
		if ours := c.Type == status.ConditionReady || c.Type == status.ConditionReconciling || c.Type == status.ConditionStalled; ours && c.Type != conditionType && c.Status != metav1.ConditionFalse {
			r.Fatalf("%s is %s beside %s", c.Type, c.Status, conditionType)
		}
	}
	return w
}

func (r *rig) awaitReady() *testapi.Widget {
	r.Helper()
	return r.awaitCondition(status.ConditionReady, "Ready")
}

func (r *rig) awaitStalled(reason string, parts ...string) *testapi.Widget {
	r.Helper()
	return r.awaitCondition(status.ConditionStalled, reason, parts...)
}

func (r *rig) awaitReconciling(reason string, parts ...string) *testapi.Widget {
	r.Helper()
	return r.awaitCondition(status.ConditionReconciling, reason, parts...)
}

// passes returns once at least n more passes have run to their end.
func (r *rig) passes(n int) {
	r.Helper()
	for range n + 1 { // a pass has ended when the next is seen
		r.pokes++
		poke := strconv.Itoa(r.pokes)
		r.tamper(r.widget(), `{"metadata":{"annotations":{"poke":%q}}}`, poke)
		r.eventually(func() error {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.poked != poke {
				return errors.New("no pass has seen the owner's change")
			}
			return nil
		})
	}
}

func (r *rig) writes() []string { return r.requests(formationtest.Request.IsWrite) }

func (r *rig) childWrites() []string {
	return r.requests(func(q formationtest.Request) bool { return q.IsWrite() && q.Resource != "widgets" })
}

func (r *rig) deletes() []string {
	return r.requests(func(q formationtest.Request) bool { return q.Verb == "delete" })
}

// assertChildWrites compares in any order, as a group's members are written in parallel.
func (r *rig) assertChildWrites(want ...string) {
	r.Helper()
	equal(r, "writes to children", slices.Sorted(slices.Values(r.childWrites())), slices.Sorted(slices.Values(want)))
}

// assertQuiet checks that passes send no request, and that a fresh operator sends no write.
func (r *rig) assertQuiet() {
	r.Helper()
	r.passes(1)
	r.tap.Reset()
	r.passes(3)
	equal(r, "requests at rest", r.requests(func(formationtest.Request) bool { return true }), nil)
	r.start()
	r.passes(2)
	equal(r, "writes after a restart", r.writes(), nil)
	r.tap.Reset()
}

// acceptedChildWrites leaves out the conflicts that a controller's status writes cause.
func (r *rig) acceptedChildWrites() []string {
	return r.requests(func(q formationtest.Request) bool { return q.IsWrite() && q.Resource != "widgets" && q.Code != 409 })
}

// awaitRolledOut waits for a change that did not come through the owner's generation.
func (r *rig) awaitRunning(obj client.Object) {
	r.Helper()
	await(r, obj, status.Ready, func(live client.Object) status.ResourceState { return resources.Health(live).State })
}

func (r *rig) awaitRolledOut(obj client.Object) {
	r.Helper()
	r.awaitRunning(obj)
	r.awaitReady()
}

func forResource(resource string) func(formationtest.Request) bool {
	return func(q formationtest.Request) bool { return q.Resource == resource }
}

// awaitRequest waits until the request has been answered.
func (r *rig) awaitRequest(line string) {
	r.Helper()
	r.eventually(func() error {
		if answered := r.requests(func(q formationtest.Request) bool { return q.Code != 0 }); !slices.Contains(answered, line) {
			return fmt.Errorf("no %q among %q", line, answered)
		}
		return nil
	})
}
