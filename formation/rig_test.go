package formation_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/internal/dev/twin"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

type buildFunc = func(context.Context, *testapi.Widget, formation.View) (*formation.Formation, error)

// A rig is one operator with one owner, "w", in a namespace of its own. The operator
// has only the permissions that its Definition derives.
type rig struct {
	*testing.T
	client.Client
	ns         string
	definition formation.Definition[*testapi.Widget]
	options    formation.Options
	// setUp replaces the Definition's SetupWithManager.
	setUp func(manager.Manager) error
	// prepare is called with the tap of each operator before it starts.
	prepare func(*formationtest.Tap)

	tap  *formationtest.Tap
	stop func()

	mu     sync.Mutex
	builds []buildFunc // by the owner's spec.revision
	poked  string      // the poke that the latest pass has seen
	pokes  int
	log    strings.Builder
}

// newRig returns a rig for a test that runs beside others.
func newRig(t *testing.T, owns ...client.Object) *rig {
	t.Parallel()
	return newSerialRig(t, owns...)
}

func newSerialRig(t *testing.T, owns ...client.Object) *rig {
	r := &rig{T: t, Client: cluster.Client(), ns: cluster.Namespace(t)}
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
	t.Cleanup(func() {
		if r.stop != nil {
			r.stop()
		}
		if t.Failed() {
			t.Logf("operator's log:\n%s", r.logged())
		}
	})
	return r
}

// acrossNamespaces lets the operator out of its namespace. It still serves only its own owners.
func (r *rig) acrossNamespaces() {
	r.options = formation.Options{Selector: labels.SelectorFromSet(labels.Set{"rig": r.definition.Name})}
}

func (r *rig) site() *twin.Site {
	return &twin.Site{T: r.T, WithWatch: cluster.Client(), Cluster: cluster, Namespace: r.ns}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *rig) newManager() manager.Manager {
	r.Helper()
	r.tap = formationtest.NewTap(cluster.ConfigFor(r.T, r.definition))
	if r.prepare != nil {
		r.prepare(r.tap)
	}
	mgr, err := manager.New(r.tap.Config(), manager.Options{
		Scheme:     r.Scheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: ptr.To(true)},
		Logger: funcr.New(func(_, line string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.log.WriteString(line + "\n")
		}, funcr.Options{Verbosity: 1}),
	})
	r.must(err)
	return mgr
}

// start starts a fresh operator, with a fresh tap, in place of the one that runs.
func (r *rig) start() {
	r.Helper()
	if r.stop != nil {
		r.stop()
	}
	definition := r.definition
	definition.Status = func(ctx context.Context, w *testapi.Widget, view formation.View, report formation.Report) error {
		r.sawPoke(w)
		if r.definition.Status == nil {
			return nil
		}
		return r.definition.Status(ctx, w, view, report)
	}
	mgr := r.newManager()
	if r.setUp != nil {
		r.must(r.setUp(mgr))
	} else {
		r.must(definition.SetupWithManager(mgr, r.options))
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.Errorf("the operator ended with: %v", err)
		}
	})
}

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
	if r.stop == nil {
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

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// here returns a copy of obj that is in the rig's namespace, unless it names another.
func here[T client.Object](r *rig, obj T) T {
	copied, _ := obj.DeepCopyObject().(T)
	if namespaced, _ := r.IsObjectNamespaced(obj); namespaced && copied.GetNamespace() == "" {
		copied.SetNamespace(r.ns)
	}
	return copied
}

// read returns the live object of obj's kind and name.
func read[T client.Object](r *rig, obj T) (T, error) {
	live := here(r, obj)
	key := client.ObjectKeyFromObject(live)
	blank(live)
	return live, r.Get(r.Context(), key, live)
}

func get[T client.Object](r *rig, obj T) T {
	r.Helper()
	live, err := read(r, obj)
	r.must(err)
	return live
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

func (r *rig) eventually(check func() error) {
	r.Helper()
	formationtest.Eventually(r.T, check)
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

// await waits until what pick reads from the live object equals want.
func await[T client.Object, V any](r *rig, obj T, want V, pick func(T) V) {
	r.Helper()
	r.eventually(func() error {
		live, err := read(r, obj)
		if err != nil {
			return err
		}
		if diff := cmp.Diff(want, pick(live), cmpopts.EquateEmpty()); diff != "" {
			return fmt.Errorf("%s (-want +got):\n%s", obj.GetName(), diff)
		}
		return nil
	})
}

func (r *rig) awaitGone(objs ...client.Object) {
	r.Helper()
	for _, obj := range objs {
		r.eventually(func() error {
			if _, err := read(r, obj); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("%T %s still exists", obj, obj.GetName()), err)
			}
			return nil
		})
	}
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
			slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(c.Message, part) }) {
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

// requests returns what the tap has recorded of those that keep selects, less events and watches.
func (r *rig) requests(keep func(formationtest.Request) bool) []string {
	var lines []string
	for _, request := range r.tap.Requests() {
		if request.Resource != "events" && request.Verb != "watch" && keep(request) {
			lines = append(lines, strings.Replace(request.String(), r.ns+"/", "", 1))
		}
	}
	return lines
}

func (r *rig) writes() []string { return r.requests(formationtest.Request.IsWrite) }

func (r *rig) childWrites() []string {
	return r.requests(func(q formationtest.Request) bool { return q.IsWrite() && q.Resource != "widgets" })
}

func (r *rig) deletes() []string {
	return r.requests(func(q formationtest.Request) bool { return q.Verb == "delete" })
}

func equal[V any](r *rig, what string, got, want V) {
	r.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.Fatalf("%s (-want +got):\n%s", what, diff)
	}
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
func (r *rig) awaitRolledOut(obj client.Object) {
	r.Helper()
	await(r, obj, status.Ready, func(live client.Object) status.ResourceState { return resources.Health(live).State })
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
