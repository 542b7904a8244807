package formationtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/inprocess"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/status"
)

// checkKey labels the check's owners, and as a finalizer pokes them: unlike an
// annotation, that is nothing that a Build would pass on to its children.
const checkKey = "formation/contract-check"

// contract is a subject on a cluster.
type contract struct {
	*subject
	cluster *Cluster
	config  *rest.Config
}

func (k *contract) client() client.Client { return k.cluster.client }

// life is one copy of the sample, from its creation to its deletion.
type life struct {
	*contract
	namespace string
	owner     *unstructured.Unstructured
	made      []types.UID // of the sample's other objects, as far as they did not exist

	children []formation.PlannedStep
	names    []string // of all that existed once it was Ready
	ended    bool

	calls calls
	steps []formation.PlannedStep // of the plan, once it was Ready
	// setUp and tearDown are the calls that it took to be Ready, and to be gone.
	setUp, tearDown []formation.Call

	// confined keeps the controller to the life's namespace, which spares it the other lives' events.
	confined bool
	// checksBranches has every write wait for a check of Build's purity.
	checksBranches bool
	branches       branches

	tap     *Tap
	clock   *countingClock
	dropped droppedField
	stop    func()
}

// droppedField remembers the API server's warning about a field that it has no schema for.
type droppedField struct{ warning atomic.Pointer[string] }

func (d *droppedField) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	if strings.HasPrefix(text, "unknown field") {
		d.warning.CompareAndSwap(nil, &text)
	}
}

// countingClock shows that a pass has begun, as each asks for the time.
type countingClock struct {
	clock.RealClock
	asked atomic.Int64
}

func (c *countingClock) Now() time.Time {
	c.asked.Add(1)
	return time.Now()
}

func (k *contract) newLife(t *testing.T) *life {
	l := &life{contract: k, namespace: k.cluster.Namespace(t), stop: func() {}}
	k.cluster.removeAfter(t, "the contract check's owner", l.removeClusterScopedOwner)
	return l
}

// removeClusterScopedOwner is for a check that has failed. Any other owner goes with its namespace.
func (l *life) removeClusterScopedOwner(ctx context.Context) error {
	if l.owner == nil || l.owner.GetNamespace() != "" || l.owner.GetUID() == "" {
		return nil
	}
	uid := l.owner.GetUID()
	err := l.client().Delete(ctx, l.owner, client.Preconditions{UID: &uid})
	if apierrors.IsConflict(err) { // the name has passed to the next life
		return nil
	}
	if err == nil {
		err = l.client().Get(ctx, client.ObjectKeyFromObject(l.owner), l.owner)
	}
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return l.cluster.release(ctx, l.owner)
}

// refuseStrangers keeps the check from editing and deleting an object of the user's that the formation would adopt.
func (l *life) refuseStrangers(t *testing.T) {
	if !l.cluster.connected() {
		return
	}
	for _, step := range l.plan(t).Steps {
		if step.Wanted == nil || step.Wanted.GetNamespace() == l.namespace {
			continue
		}
		live, err := l.read(t, step.Wanted)
		if err != nil || slices.Contains(l.made, live.GetUID()) {
			continue
		}
		notStarted := l.tap == nil
		if notStarted || live.GetCreationTimestamp().Time.Before(l.owner.GetCreationTimestamp().Time) {
			t.Fatalf("%s was in the cluster before the check, which would edit and delete it: give the child another name, or use another cluster", offline.Describe(live))
		}
	}
}

func (l *life) create(t *testing.T) {
	place := func(obj *unstructured.Unstructured) *unstructured.Unstructured {
		obj = obj.DeepCopy()
		namespaced, err := l.client().IsObjectNamespaced(obj)
		must(t, err)
		if namespaced && (obj.GetNamespace() == "" || obj.GetNamespace() == l.contract.owner.GetNamespace()) {
			obj.SetNamespace(l.namespace)
		}
		return obj
	}
	for _, obj := range l.others {
		obj = place(obj)
		must(t, client.IgnoreAlreadyExists(l.client().Create(t.Context(), obj, client.FieldValidation(metav1.FieldValidationStrict))))
		l.made = append(l.made, obj.GetUID())
	}
	l.owner = place(l.contract.owner)
	manifest.Object(l.owner.Object).Map("metadata", "labels")[checkKey] = l.namespace
	defer l.serveWebhooks(t)()
	must(t, l.client().Create(t.Context(), l.owner, client.FieldValidation(metav1.FieldValidationStrict)))
}

// serveWebhooks is only for the owner's creation, since the check never changes its spec.
func (l *life) serveWebhooks(t *testing.T) (stop func()) {
	hooks := l.controller.Webhooks()
	if len(hooks) == 0 || l.cluster.connected() {
		return func() {}
	}
	mgr := inprocess.NewOperator(t, "the webhooks", l.client().Scheme()).NewManager(l.config)
	return l.cluster.serveWebhooks(t, mgr, l.controller, hooks, formation.Options{Selector: l.selector()})
}

func (l *life) selector() labels.Selector {
	return labels.SelectorFromSet(labels.Set{checkKey: l.namespace})
}

// start replaces the running controller with a fresh one, which ends with t.
func (l *life) start(t *testing.T) {
	l.run(t, NewTap(l.config), nil)
}

// startCutOff starts a controller that is cut off after some writes, or after a call's first
// success. Its context ends in that case.
func (l *life) startCutOff(t *testing.T, writes int) (*cutOff, context.Context) {
	tap := NewTap(l.config)
	cut := tap.cutOffAfter(writes)
	untilCall, called := context.WithCancel(context.Background())
	l.run(t, tap, func() {
		tap.cutOffAfter(0)
		called()
	})
	return cut, untilCall
}

func (l *life) run(t *testing.T, tap *Tap, cutAfterCall func()) {
	l.stop()
	l.tap, l.clock = tap, &countingClock{}
	config := tap.Config()
	config.WarningHandlerWithContext = &l.dropped
	opts := formation.Options{Selector: l.selector(), Clock: l.clock, AroundCall: l.calls.around(cutAfterCall)}
	if l.confined {
		opts.Namespace = l.namespace
	}
	if ctx, owner := t.Context(), l.owner.DeepCopy(); l.checksBranches {
		tap.Intercept(func(r Request) error {
			if r.IsWrite() && r.Resource != "events" {
				l.checkBranch(ctx, owner.DeepCopy())
			}
			return nil
		})
	}
	l.stop = l.cluster.run(t, config, l.controller, opts, nil)
}

// sent leaves out events, which go in the background and may be late.
func (l *life) sent(keep func(Request) bool) (lines []string) {
	for _, r := range l.tap.Requests() {
		if r.Resource != "events" && keep(r) {
			lines = append(lines, r.String())
		}
	}
	return slices.Compact(lines)
}

func (l *life) read(t *testing.T, like *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(like.GroupVersionKind())
	return live, l.client().Get(t.Context(), client.ObjectKeyFromObject(like), live)
}

// passes returns once n more passes have run to their end.
func (l *life) passes(t *testing.T, n int) {
	for range 2 * (n/2 + 1) { // an even number, to leave no finalizer; a pass has ended when the next begins
		before := l.clock.asked.Load()
		patient := retry.DefaultRetry
		patient.Steps = 100 // a faulty controller may write the owner's status without a pause
		must(t, retry.RetryOnConflict(patient, func() error {
			owner, err := l.read(t, l.owner)
			if err != nil {
				return err
			}
			_ = controllerutil.AddFinalizer(owner, checkKey) || controllerutil.RemoveFinalizer(owner, checkKey)
			return l.client().Update(t.Context(), owner)
		}))
		l.cluster.eventually(t, func() error {
			if l.clock.asked.Load() == before {
				return errors.New("a change to the owner has started no pass")
			}
			return nil
		})
	}
}

// conditions returns those that are about the owner's current generation.
func (l *life) conditions(t *testing.T) ([]metav1.Condition, error) {
	owner, err := l.read(t, l.owner)
	if err != nil {
		return nil, err
	}
	var s status.FormationStatus
	if typed, err := l.client().Scheme().New(owner.GroupVersionKind()); err == nil {
		must(t, manifest.FromUnstructured(owner.Object, typed))
		if holder, ok := typed.(status.FormationStatusInterface); ok {
			s = *holder.GetStatus()
			return slices.DeleteFunc(s.Conditions, func(c metav1.Condition) bool { return c.ObservedGeneration != owner.GetGeneration() }), nil
		}
	}
	t.Fatalf("the check cannot tell when a %s is Ready, as it does not implement status.FormationStatusInterface", owner.GetKind())
	return nil, nil
}

// maxRewrites is more writes to one child than any single step of the check needs. An owner
// gets a few for each task, external resource and change to a member, in its journal.
const maxRewrites, maxOwnerRewrites = 12, 500

// failFast ends the check on what no wait will mend.
func (l *life) failFast(t *testing.T, conditions []metav1.Condition) {
	t.Helper()
	must(t, l.branches.err())
	if warning := l.dropped.warning.Load(); warning != nil {
		t.Fatalf("the API server dropped what the controller wrote: %s. If the CRD is older than the Go types, generate it again", *warning)
	}
	gvk := l.owner.GroupVersionKind()
	owners, err := l.client().RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	must(t, err)
	writes := map[string]int{}
	for _, r := range l.tap.Requests() {
		// A real cluster's admission refuses children until it knows the owner's new CRD. A refusal that lasts stalls the owner.
		mayPass := l.cluster.connected() && r.IsWrite() && r.Resource != owners.Resource.Resource
		if r.Code == http.StatusForbidden && r.Resource != "events" && !mayPass {
			t.Fatalf("the API server forbade %q. If the cause is RBAC, declare the kind in the Definition, or add to its Grants. The owner's conditions: %s", r, describeConditions(conditions))
		}
		if r.IsWrite() && r.Code < http.StatusMultipleChoices && r.Subresource == "" && r.Resource != "events" {
			limit := maxRewrites
			if r.Group == gvk.Group && r.Resource == owners.Resource.Resource && r.Name == l.owner.GetName() {
				limit = maxOwnerRewrites
			}
			if writes[r.String()]++; writes[r.String()] > limit {
				t.Fatalf("the controller keeps sending %q: Build or a hook gives another result in every pass", r)
			}
		}
	}
	if stalled := meta.FindStatusCondition(conditions, status.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue && stalled.Reason != "SecretLost" {
		t.Fatalf("the owner is stalled: %s: %s", stalled.Reason, stalled.Message)
	}
}

func describeConditions(conditions []metav1.Condition) string {
	if ready := meta.FindStatusCondition(conditions, status.ConditionReady); ready != nil {
		return fmt.Sprintf("Ready is %s: %s: %s", ready.Status, ready.Reason, ready.Message)
	}
	return "there are none yet"
}

func (l *life) ready(t *testing.T) error {
	t.Helper()
	conditions, err := l.conditions(t)
	if l.failFast(t, conditions); err == nil && !meta.IsStatusConditionTrue(conditions, status.ConditionReady) {
		return fmt.Errorf("the owner's conditions: %s", describeConditions(conditions))
	}
	return err
}

func (l *life) gone(t *testing.T) error {
	t.Helper()
	conditions, err := l.conditions(t)
	if l.failFast(t, conditions); err == nil {
		return fmt.Errorf("the owner still exists: %s", describeConditions(conditions))
	}
	return client.IgnoreNotFound(err)
}

// awaitReady also waits for a plan with nothing to do, as status may not have caught up with a change.
func (l *life) awaitReady(t *testing.T) {
	t.Helper()
	l.cluster.eventually(t, func() error {
		if err := l.ready(t); err != nil {
			return err
		}
		for _, step := range l.plan(t).Steps {
			if step.State != status.Ready || step.Done || slices.ContainsFunc(step.Members, func(m formation.PlannedStep) bool { return m.Done }) {
				return fmt.Errorf("%s %s: %s %s", step.Kind.Kind, step.Name, step.Action, step.Message)
			}
		}
		return l.ready(t)
	})
	l.passes(t, 1)
}

func (l *life) awaitGone(t *testing.T) {
	t.Helper()
	l.cluster.eventually(t, func() error { return l.gone(t) })
}

func (l *life) plan(t *testing.T) formation.Plan {
	t.Helper()
	plan, err := l.tryPlan(t)
	must(t, err)
	return plan
}

func (l *life) tryPlan(t *testing.T) (formation.Plan, error) {
	owner, err := l.read(t, l.owner)
	if err != nil {
		return formation.Plan{}, err
	}
	return l.controller.Plan(t.Context(), owner, formation.PlanOptions{Reader: l.client(), Scheme: l.client().Scheme(), Mapper: l.client().RESTMapper()})
}

// learnChildren leaves out those that a hook looks after, and Jobs that their TTL removes.
func (l *life) learnChildren(t *testing.T) {
	expires := func(obj *unstructured.Unstructured) bool {
		return manifest.Object(obj.Object).Get(manifest.Fields("spec", "ttlSecondsAfterFinished")) != nil
	}
	l.steps, l.setUp = l.plan(t).Steps, l.calls.since(0)
	l.children = slices.DeleteFunc(slices.Clone(l.steps), func(s formation.PlannedStep) bool { return s.Wanted == nil || expires(s.Wanted) })
	l.names = slices.Collect(maps.Keys(l.members(t)))
	for _, obj := range l.inventory(t) {
		if obj.GetKind() != "Job" || slices.ContainsFunc(l.children, func(s formation.PlannedStep) bool { return l.nameOf(s.Wanted) == l.nameOf(obj) }) {
			l.names = append(l.names, l.nameOf(obj))
		}
	}
	slices.Sort(l.names)
}

// nameOf is the same in every life.
func (l *life) nameOf(obj *unstructured.Unstructured) string {
	return strings.ReplaceAll(offline.Describe(obj), l.namespace, "NAMESPACE")
}

// inventory returns everything in the cluster that is marked as the owner's.
func (l *life) inventory(t *testing.T) (found []*unstructured.Unstructured) {
	for _, gvk := range l.kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
		if err := l.client().List(t.Context(), list, client.MatchingLabels{"formation/managed-by": l.controller.ControllerName()}); !meta.IsNoMatchError(err) {
			must(t, err)
		}
		for i := range list.Items {
			if strings.Contains(list.Items[i].GetAnnotations()["formation/owner"], string(l.owner.GetUID())) {
				found = append(found, &list.Items[i])
			}
		}
	}
	return found
}

func mergePatch(data []byte) client.Patch { return client.RawPatch(types.MergePatchType, data) }
