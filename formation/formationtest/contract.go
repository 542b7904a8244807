package formationtest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
)

// CheckContract checks that a controller keeps the engine's promises for a sample, which is
// exactly one owner and any objects that the owner needs, typed or unstructured. It runs
// these checks as subtests, and stops at the first that fails:
//
//   - Build is pure: it depends on neither the time nor the order of a map, in any branch that the cluster takes;
//   - the owner passes its webhooks, and becomes Ready;
//   - the controller then sends no request, and after a restart it writes nothing and repeats no task;
//   - each child is treated as its Policy says after an edit of a field or a list's key, and after a delete;
//   - after a backup and restore it changes no pod template and no data, and repeats no task;
//   - deleting the owner leaves exactly what is retained, outside the cluster too;
//   - all this ends the same if the controller is cut off after every write, and after every task,
//     member hook, Apply and Delete, each of which is then called again.
//
// CheckContract runs the controller itself, with the permissions from [Cluster.ConfigFor], and
// only for its own copies of the owner. It does not change the sample. Each copy of the owner
// gets a fresh namespace, and so do the objects that name the owner's namespace or none. The
// other objects are created where they say, unless they exist, and are not deleted afterwards.
//
// The owner's Go type must be in the cluster's scheme, and implement
// status.FormationStatusInterface. A child of another operator's kind becomes ready only if
// the test gives it a status. The check does not test the deletion of claims, volumes, namespaces
// or CRDs, and neither edits nor deletes Jobs with a TTL, or what a Reconcile hook makes. It
// finally deletes a namespaced owner's retained children outside that namespace, whatever their kind.
//
// So on a cluster from [Connect], it fails if the formation wants an object that was there before.
func (c *Cluster) CheckContract(t *testing.T, controller formation.Controller, sample ...client.Object) {
	t.Helper()
	k := &contract{subject: newSubject(t, c.opts, controller, sample), cluster: c, config: c.ConfigFor(t, controller)}
	if !t.Run("Build is pure", k.checkPurity) {
		return
	}

	first := k.newLife(t)
	first.checksBranches = true
	for _, step := range []struct {
		name  string
		check func(*testing.T)
	}{
		{"converges", first.converge},
		{"goes quiet", first.checkQuiet},
		{"treats edited children by their policy", first.checkEdits},
		{"treats deleted children by their policy", first.checkDeletes},
		{"survives a backup and restore", first.checkRestore},
		{"leaves only what is retained", first.end},
		{"survives being cut off after every write", func(t *testing.T) { k.newLife(t).checkCutOffs(t, first) }},
	} {
		if !t.Run(step.name, func(t *testing.T) {
			first.converge(t) // go test -run may have left out the steps before
			step.check(t)
		}) {
			return
		}
	}
}

// converge begins the life, unless it has begun.
func (l *life) converge(t *testing.T) {
	if l.owner != nil {
		return
	}
	l.create(t)
	l.refuseStrangers(t)
	l.start(t)
	l.awaitReady(t)
	l.refuseStrangers(t) // Build may have left some out at first
	l.learnChildren(t)
}

func (l *life) checkQuiet(t *testing.T) {
	before := l.calls.count()
	l.start(t)
	l.passes(t, 2)
	l.cluster.eventually(t, l.calls.idle)
	l.passes(t, 1) // which sees what Observe has found
	l.cluster.eventually(t, l.calls.idle)
	failOn := func(when string, requests []string) {
		if len(requests) > 0 && before > 0 {
			// A request may announce a call, which says more. The check fails whether or not one comes.
			_ = wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 5*time.Second, true, func(context.Context) (bool, error) {
				return len(l.calls.since(before)) > 0, nil
			})
		}
		if again := l.calls.since(before); len(again) > 0 {
			t.Fatalf("after a restart the controller called %s of %s again: does Observe find what Apply has made?", again[0].Operation, resourceOf(again[0]))
		}
		if len(requests) > 0 {
			t.Fatalf("%s: %s", when, strings.Join(requests, ", "))
		}
	}
	failOn("after a restart the controller wrote", l.sent(Request.IsWrite))
	l.tap.Reset()
	l.passes(t, 3)
	failOn("at rest the controller sent", l.sent(func(r Request) bool { return r.Verb != "watch" }))
}

// end ends the life, unless it has ended.
func (l *life) end(t *testing.T) {
	if l.ended {
		return
	}
	l.ended = true
	l.start(t)
	before := l.calls.count()
	must(t, l.client().Delete(t.Context(), l.owner))
	l.awaitGone(t)
	l.tearDown = l.calls.since(before)
	l.checkLeftovers(t)
}

func (l *life) checkLeftovers(t *testing.T) {
	l.calls.checkLeaks(t, l.steps)
	var want []string
	stays := func(child formation.PlannedStep) bool {
		return child.Policy.OnRemoval == formation.Retain || child.Policy.OnRemoval == formation.OutliveOwner
	}
	for _, child := range l.children {
		goesWithNamespace := slices.ContainsFunc(l.children, func(other formation.PlannedStep) bool {
			return other.Kind == kinds.Namespace && other.Name == child.Namespace && !stays(other)
		})
		if stays(child) && !goesWithNamespace {
			want = append(want, l.nameOf(child.Wanted))
		}
	}
	var left []*unstructured.Unstructured
	l.cluster.eventually(t, func() error {
		left = l.inventory(t)
		var got []string
		for _, obj := range left {
			// Finalize may retain something of its own, such as a backup.
			if mark := obj.GetAnnotations()["formation/owner"]; !strings.Contains(mark, `"retained"`) || !strings.Contains(mark, `"origin"`) {
				got = append(got, l.nameOf(obj))
			}
		}
		if diff := gocmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
			return fmt.Errorf("what is left of a deleted owner (-retained +left):\n%s", diff)
		}
		return nil
	})
	// An owner in another namespace could not take these back.
	for _, obj := range left {
		if l.owner.GetNamespace() != "" && obj.GetNamespace() != l.namespace {
			must(t, client.IgnoreNotFound(l.client().Delete(t.Context(), obj)))
		}
	}
}

// maxCutOffs ends the check of a controller that never stops writing.
const maxCutOffs = 1000

// checkCutOffs gives each controller one write, whose reply it never sees. After a
// write that the server refused, the next gets one more, or a hook that tries a create
// before an update would never get past it. So it does after a call, whose outputs may take several writes.
func (l *life) checkCutOffs(t *testing.T, first *life) {
	first.end(t) // the two may want the same names at cluster scope
	first.stop()
	generated := map[string]string{}
	untilDone := func(done func() error) {
		writes := 1
		for range maxCutOffs {
			before := l.calls.count()
			cut, untilCall := l.startCutOff(t, writes)
			finished := false
			l.cluster.eventually(t, func() error {
				select {
				case <-cut.done:
					return nil
				case <-untilCall.Done():
					return nil
				default:
				}
				err := done()
				finished = err == nil
				return l.calls.explain(err)
			})
			l.stop()
			l.cluster.eventually(t, l.calls.idle)
			l.checkGeneratedStay(t, generated)
			if finished {
				return
			}
			if writes++; l.calls.count() == before && !cut.refused {
				writes = 1
			}
		}
		t.Fatal(l.calls.explain(fmt.Errorf("the controller is still writing after %d writes", maxCutOffs)))
	}

	l.create(t)
	untilDone(func() error { return l.ready(t) })
	l.start(t) // what follows Ready, such as a Job's TTL, is due in both lives
	l.awaitReady(t)
	l.learnChildren(t)
	// A name may well be made from the owner's UID or namespace, so only the kinds must agree.
	sameKind := func(a, b string) bool { return strings.Fields(a)[0] == strings.Fields(b)[0] }
	if !slices.EqualFunc(first.names, l.names, sameKind) {
		t.Fatalf("the children differ (-undisturbed +cut off):\n%s", gocmp.Diff(first.names, l.names))
	}
	checkNoneSkipped(t, first.setUp, l.setUp)
	l.stop()
	before := l.calls.count()
	must(t, l.client().Delete(t.Context(), l.owner))
	untilDone(func() error { return l.gone(t) })
	checkNoneSkipped(t, first.tearDown, l.calls.since(before))
	l.checkLeftovers(t)
}

func (l *life) checkGeneratedStay(t *testing.T, seen map[string]string) {
	for _, obj := range l.inventory(t) {
		keys := obj.GetAnnotations()["formation/generated"]
		for key := range strings.SplitSeq(keys, ",") {
			value, _, _ := unstructured.NestedString(obj.Object, "data", key)
			name := l.nameOf(obj) + ", key " + key
			if earlier, ok := seen[name]; ok && earlier != value {
				t.Fatalf("%s was generated twice", name)
			}
			seen[name] = value
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
