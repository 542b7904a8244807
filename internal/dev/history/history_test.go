package history

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/dev/harness"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

// A history is one owner in a namespace of its own, and what has happened there.
type history struct {
	*harness.Site
	// random must be drawn from whatever the cluster holds, or a seed would not repeat its steps.
	random   *rand.Rand
	scene    scene
	choices  *choices
	operator *operator
	story    []string
	pokes    int
	// isEnding is set for the last step, which the operator must notice with no poke.
	isEnding bool

	revision  int
	formation *formation.Formation
	wanted    []wantedChild

	ledgers map[string]*ledger // by child
	// rollouts are the workload's versions with different pod templates, oldest first.
	rollouts []*object
}

type wantedChild struct {
	*object
	isReplaceable bool
}

// alwaysReady spares a child the controllers and pods that it would need to become ready.
type alwaysReady struct{ formation.Resource }

func (r alwaysReady) Unwrap() formation.Resource          { return r.Resource }
func (alwaysReady) Health(client.Object) formation.Health { return formation.Ready() }

func newHistory(t *testing.T, cluster *formationtest.Cluster, config *rest.Config, seed uint64) *history {
	random := rand.New(rand.NewPCG(seed, 0))
	h := &history{
		Site: harness.NewSite(t, cluster), random: random, scene: scenes[seed%uint64(len(scenes))],
		choices: newChoices(random), ledgers: map[string]*ledger{},
	}
	h.operator = newOperator(h.Site, config, h.scene.kinds)
	return h
}

func (h *history) tell(format string, args ...any) {
	h.story = append(h.story, fmt.Sprintf("%3d. ", len(h.story)+1)+fmt.Sprintf(format, args...))
}

// build makes the next revision of the formation from the choices.
func (h *history) build() {
	var children []formation.Resource
	h.wanted = nil
	for _, resource := range h.scene.build(h.choices) {
		created, err := resource.Create()
		expect.NoError(h, err)
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(created)
		expect.NoError(h, err)
		kind, err := h.GroupVersionKindFor(created)
		expect.NoError(h, err)
		child := wantedChild{object: &object{Object: content}}
		child.SetGroupVersionKind(kind)
		if provider, ok := resource.(formation.PolicyProvider); ok {
			child.isReplaceable = provider.Policy().OnChange == formation.Replace
		}
		h.ledgerOf(child.object).noteWanted(child.object)
		h.wanted, children = append(h.wanted, child), append(children, alwaysReady{resource})
	}
	if h.choices.has("one group") {
		h.formation = formation.New().Group("all", children...)
	} else {
		h.formation = formation.New(children...)
	}
	h.revision++
	h.operator.formations.Store(h.revision, h.formation)
}

func (h *history) ledgerOf(child *object) *ledger {
	if h.ledgers[idOf(child)] == nil {
		h.ledgers[idOf(child)] = &ledger{}
	}
	return h.ledgers[idOf(child)]
}

func newOwner(revision int) *testapi.Widget {
	return &testapi.Widget{ObjectMeta: harness.Named("owner"), Spec: testapi.WidgetSpec{Revision: revision}}
}

func ownerAt(site *harness.Site) *testapi.Widget { return harness.Get(site, newOwner(0)) }

// holds reports whether the condition is true for the owner's current generation.
func holds(owner *testapi.Widget, condition string) bool {
	return owner.Status.ObservedGeneration == owner.Generation && meta.IsStatusConditionTrue(owner.Status.Conditions, condition)
}

// read returns the live object of the child's kind and name, or nil.
func (h *history) read(child *object) *object {
	live, err := harness.Read(h.Site, child)
	expect.NoError(h, client.IgnoreNotFound(err))
	if err != nil {
		return nil
	}
	return live
}

// objectsAt returns all that a site has of the kinds, apart from the account that comes with a namespace.
func objectsAt(site *harness.Site, kinds []schema.GroupVersionKind) (objects []*object) {
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		for _, obj := range harness.List(site, list).Items {
			if idOf(&obj) != "ServiceAccount default" {
				objects = append(objects, &obj)
			}
		}
	}
	return objects
}

// wipe deletes a site's owner and children, and does not wait for them to go.
func wipe(site *harness.Site, children []*object) {
	expect.NoError(site, site.Delete(site.Context(), harness.At(site, newOwner(0))))
	for _, child := range children {
		expect.NoError(site, client.IgnoreNotFound(site.Delete(site.Context(), child, client.PropagationPolicy("Background"))))
	}
}

// bindClaims stands in for the volume binder, since only a bound claim can grow.
func (h *history) bindClaims() {
	if !slices.Contains(h.scene.kinds, claimKind) {
		return
	}
	for _, claim := range objectsAt(h.Site, []schema.GroupVersionKind{claimKind}) {
		if leaves := leavesOf(claim); leaves["status.phase"] != `"Bound"` {
			bound := harness.MergePatch(`{"status":{"phase":"Bound","capacity":{"storage":%s}}}`, leaves[claimSizePath])
			expect.NoError(h, client.IgnoreNotFound(h.Status().Patch(h.Context(), claim, bound, client.FieldOwner("kube-controller-manager"))))
		}
	}
}

// settle waits until the operator seems to have done what it can, and restarts it if it crashes
// meanwhile. It gives up quietly, because only the end of a history is judged.
func (h *history) settle() {
	requests, pokesLeft, poke := -1, 2, "" // a pass has ended when the next one is seen
	if h.isEnding {
		pokesLeft = 0
	}
	_ = wait.PollUntilContextTimeout(h.Context(), 80*time.Millisecond, 5*time.Second, false, func(context.Context) (bool, error) {
		if h.operator.hasCrashed() {
			h.tell("(the operator has crashed, and starts again)")
			h.operator.start()
		}
		// On a slow machine, an operator that has yet to see the last step sends no request either.
		switch {
		case poke != "" && h.operator.lastPoke.Load() != poke:
			return false, nil
		case pokesLeft > 0:
			poke, pokesLeft = h.poke(), pokesLeft-1
			return false, nil
		}
		before := requests
		if requests = len(h.operator.tap.Requests()); requests != before {
			return false, nil
		}
		owner := ownerAt(h.Site)
		return holds(owner, status.ConditionReady) || holds(owner, status.ConditionStalled), nil
	})
	h.bindClaims()
}
