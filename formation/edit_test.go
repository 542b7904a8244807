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

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/formationtest"
	"github.com/formation-sdk/formation/internal/dev/testapi"
	"github.com/formation-sdk/formation/status"
)

// newEditRig has a stranger's Service, which has a status to edit too.
func newEditRig(t *testing.T, owns ...client.Object) *rig {
	r := newRig(t, owns...)
	r.definition.Edits = []formation.EditKind{{Kind: &corev1.Service{}, Status: true, Delete: true}}
	r.create(theirs())
	return r
}

func theirs() *corev1.Service { return service("theirs", corev1.ServicePort{Port: 80}) }

// wantEdits wants the flat form of what edits makes of the Service, if there is one.
func (r *rig) wantEdits(edits func(seen *corev1.Service) []formation.Resource) {
	r.wantBuild(func(ctx context.Context, _ *testapi.Widget, view formation.View) (*formation.Formation, error) {
		seen := here(r, theirs())
		if err := view.Get(ctx, client.ObjectKeyFromObject(seen), seen); err != nil {
			return formation.New(), client.IgnoreNotFound(err)
		}
		return formation.New(edits(seen)...), nil
	})
}

func label(key, value string) func(*corev1.Service) {
	return func(s *corev1.Service) { metav1.SetMetaDataLabel(&s.ObjectMeta, key, value) }
}

func announce(s *corev1.Service) {
	s.Status.Conditions = []metav1.Condition{{Type: "Seen", Status: "True", Reason: "Edit", LastTransitionTime: metav1.Unix(1, 0)}}
}

func TestConsecutiveEditsCarryTheVersionForwardAndAreNeverUndone(t *testing.T) {
	r := newEditRig(t)
	r.wantEdits(func(seen *corev1.Service) []formation.Resource {
		return []formation.Resource{formation.Edit(seen, label("a", "1")), formation.EditStatus(seen, announce), formation.Edit(seen, label("b", "2"))}
	})
	w := r.awaitReady()
	equal(r, "writes", r.childWrites(), []string{"patch services theirs", "patch services/status theirs", "patch services theirs"})
	equal(r, "entries in status", w.Status.Resources, nil)
	r.assertQuiet()

	r.want()
	r.awaitReady()
	r.delete(r.widget())
	r.awaitGone(r.widget())
	live := get(r, theirs())
	equal(r, "labels", live.Labels, map[string]string{"a": "1", "b": "2"})
	equal(r, "conditions, annotations, owners", []int{len(live.Status.Conditions), len(live.Annotations), len(live.OwnerReferences)}, []int{1, 0, 0})
}

func TestEditThatLosesARaceIsDecidedAgain(t *testing.T) {
	for name, lose := range map[string]func(*corev1.Service) formation.Resource{
		"edit":    func(seen *corev1.Service) formation.Resource { return formation.Edit(seen, label("taken", "us")) },
		"discard": func(seen *corev1.Service) formation.Resource { return formation.Discard(seen) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newEditRig(t)
			r.want()
			r.awaitReady()
			defer r.tap.HoldWatches("services")()
			overtake := sync.OnceValue(func() error {
				return r.Patch(r.Context(), here(r, theirs()), mergePatch(`{"metadata":{"labels":{"taken":"them"}}}`))
			})
			r.tap.Intercept(func(q formationtest.Request) error {
				if q.IsWrite() && q.Resource == "services" {
					return overtake()
				}
				return nil
			})
			r.wantEdits(func(seen *corev1.Service) []formation.Resource {
				if seen.Labels["taken"] != "" {
					return nil
				}
				return []formation.Resource{lose(seen)}
			})
			r.awaitReady()
			equal(r, "who has it", get(r, theirs()).Labels["taken"], "them")
			equal(r, "tries, and those accepted", []int{len(r.childWrites()), len(r.acceptedChildWrites())}, []int{1, 0})
		})
	}
}

func TestDiscardWaitsBehindAGate(t *testing.T) {
	r := newEditRig(t, &corev1.ConfigMap{})
	first := res(configMap("first")).WithHealth(func(c *corev1.ConfigMap) formation.Health {
		return formation.Health{State: status.ResourceState(c.Data["state"])}
	})
	r.wantEdits(func(seen *corev1.Service) []formation.Resource {
		return []formation.Resource{first, formation.Discard(seen)}
	})
	equal(r, "the edit's reason", r.awaitReconciling("Progressing").Status.Resources[1].Reason, "Gated")
	equal(r, "deletes", r.deletes(), nil)
	r.tamper(configMap("first"), `{"data":{"state":"Ready"}}`)
	r.awaitGone(theirs())
	r.awaitGone(configMap("first")) // as nothing is wanted without the Service
	equal(r, "deletes", r.deletes(), []string{"delete services theirs", "delete configmaps first"})
}

func TestEditThatIsNeverDoneIsSlowed(t *testing.T) {
	r, began := newEditRig(t), time.Now()
	r.wantEdits(func(seen *corev1.Service) []formation.Resource {
		n, _ := strconv.Atoi(seen.Labels["n"])
		return []formation.Resource{formation.Edit(seen, label("n", fmt.Sprint(n+1)))}
	})
	r.awaitReconciling("Contested", "keeps needing an edit")
	await(r, theirs(), true, func(s *corev1.Service) bool { n, _ := strconv.Atoi(s.Labels["n"]); return n > 23 })
	if writes, limit := len(r.childWrites()), 21+int(2*time.Since(began).Seconds()); writes > limit {
		t.Errorf("got %d writes, want at most %d", writes, limit)
	}
}

func TestReservedObjectIsLeftToItsHolderAndOfferedAgainWhenItLetsGo(t *testing.T) {
	r := newEditRig(t)
	holding, letGo := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(holding)
		<-letGo
	})
	r.wantBuild(func(ctx context.Context, w *testapi.Widget, view formation.View) (*formation.Formation, error) {
		seen := here(r, theirs())
		if err := view.Get(ctx, client.ObjectKeyFromObject(seen), seen); err != nil || w.Name == "w" {
			return formation.New(), err
		}
		if reserved, err := view.Reserve(seen); err != nil || !reserved {
			return nil, errors.Join(err, errors.New("it is reserved"))
		}
		hold() // and in the end changes nothing, so that no event wakes the other
		return formation.New(), nil
	})
	r.awaitReady()
	r.create(edit(r.widget(), func(w *testapi.Widget) { w.Name = "holder" }))
	<-holding
	seen := get(r, theirs())
	r.want(formation.Edit(seen, label("a", "1")))
	r.awaitReconciling("Progressing", "or is about to")
	r.assertChildWrites()
	close(letGo)
	await(r, theirs(), "1", func(s *corev1.Service) string { return s.Labels["a"] })
}

func TestOwnerIsEditedWithoutASecondWatchAndEvenWhileItIsDeleted(t *testing.T) {
	r := newRig(t)
	r.definition.Edits, r.definition.BuildWhileDeleting = []formation.EditKind{{Kind: &testapi.Widget{}}}, true
	r.wantBuild(func(_ context.Context, w *testapi.Widget, _ formation.View) (*formation.Formation, error) {
		return formation.New(formation.Edit(w, func(w *testapi.Widget) {
			if w.Finalizers = nil; w.DeletionTimestamp == nil {
				w.Finalizers = []string{"example.com/own"}
			}
		})), nil
	})
	equal(r, "finalizers", r.awaitReady().Finalizers, []string{"example.com/own"})
	r.delete(r.widget())
	r.awaitGone(r.widget())
	watches := slices.DeleteFunc(r.tap.Requests(), func(q formationtest.Request) bool { return q.Verb != "watch" || q.Resource != "widgets" })
	equal(r, "watches of the owner's kind", len(watches), 1)
}

func TestMistakeInAnEditIsNamedAndWritesNothing(t *testing.T) {
	r := newEditRig(t, &corev1.Service{})
	type list = []formation.Resource
	for _, c := range []struct {
		reason, message string
		edits           func(*corev1.Service) list
	}{
		{"BuildFailed", "an edit needs an object and a change", func(s *corev1.Service) list { return list{formation.Edit(s, nil)} }},
		{"BuildFailed", "an edit needs an object and a change", func(*corev1.Service) list { return list{formation.Discard(nil)} }},
		{"BuildFailed", "as it was read from the cluster", func(*corev1.Service) list { return list{formation.Discard(here(r, theirs()))} }},
		{"BuildFailed", "add it to the Definition's Edits, with Delete", func(*corev1.Service) list { return list{formation.Discard(configMap("c"))} }},
		{"BuildFailed", "both a child and the target of an edit", func(s *corev1.Service) list { return list{formation.Discard(s), res(theirs())} }},
		{"HookFailed", "use EditStatus for that", func(s *corev1.Service) list { return list{formation.Edit(s, announce)} }},
		{"HookFailed", "use Edit for that", func(s *corev1.Service) list { return list{formation.EditStatus(s, label("a", "1"))} }},
		{"HookFailed", "changes the object's name", func(s *corev1.Service) list {
			return list{formation.Edit(s, func(s *corev1.Service) { s.Name = "other" })}
		}},
		{"HookFailed", "its edit: panic: oops", func(s *corev1.Service) list {
			return list{formation.Edit(s, func(*corev1.Service) { panic(errors.New("oops")) })}
		}},
	} {
		r.wantEdits(c.edits)
		r.awaitStalled(c.reason, c.message)
	}
	seen := get(r, theirs())
	r.wantFormation(formation.New().Group("one", formation.Edit(seen, label("a", "1")), formation.Discard(seen)))
	r.awaitStalled("BuildFailed", `it is edited twice in group "one"`)
	r.assertChildWrites()
}
