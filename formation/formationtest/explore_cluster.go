package formationtest

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/formation/internal/specs"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/status"
)

// A lab runs an explorer's cases on a cluster.
type lab struct {
	*explorer
	cluster *Cluster
	config  *rest.Config
	// scratch is a namespace for dry runs, and tried has the digests of the objects that have passed one.
	scratch string
	tried   sync.Map
	// installs has the state of each spec's first install, by the spec's digest.
	installs sync.Map
	// rendering guards the offline API, which compiles schemas on first use.
	rendering sync.Mutex
}

func (e *explorer) newLab(t *testing.T, c *Cluster) *lab {
	t.Cleanup(c.Kubelet().ScriptImage(specs.BrokenImage, Behavior{Fault: ImagePull})) // which also refuses a real cluster
	return &lab{explorer: e, cluster: c, config: c.ConfigFor(t, e.controller), scratch: c.Namespace(t)}
}

func (l *lab) renderAlone(spec map[string]any) *rendering {
	l.rendering.Lock()
	defer l.rendering.Unlock()
	return l.render(spec, offline.Now())
}

// staysInNamespace is false if two owners with the spec would want the same names, or the same node port.
func (l *lab) staysInNamespace(spec map[string]any) bool {
	r := l.renderAlone(spec)
	return r.owner.GetNamespace() != "" && !strings.Contains(r.children, " nodePort: ") &&
		!slices.ContainsFunc(wantedIn(r.plan.Steps), func(obj *unstructured.Unstructured) bool { return obj.GetNamespace() != r.owner.GetNamespace() })
}

// try installs the second spec, goes to the first, and comes back. Each end state must be that of a first install.
// If the way to the first is rightly refused, as for a smaller volume, the other way is tried from a new install.
func (l *lab) try(t *testing.T, c exploredCase) *problem {
	if p := l.dryRun(l.renderAlone(c.Second)); p != nil {
		return p
	}
	if _, known := l.installs.Load(manifest.Digest(c.First)); !known || reflect.DeepEqual(c.First, c.Second) {
		if p, _ := l.live(t, c, c.First); p != nil || reflect.DeepEqual(c.First, c.Second) {
			return p
		}
	}
	if c.Check == checkBad {
		p, _ := l.live(t, c, c.First, c.Second, c.First)
		return p
	}
	p, refused := l.live(t, c, c.Second, c.First, c.Second)
	if p == nil && refused {
		p, _ = l.live(t, c, c.First, c.Second)
	}
	return p
}

// A trial is one owner that goes through some specs.
type trial struct {
	*life
	lab *lab
	exploredCase
	// state is that of the last spec that was Ready.
	state *state
}

// live takes a new owner through the specs, and deletes it. It reports whether the first change was rightly refused.
func (l *lab) live(t *testing.T, c exploredCase, first map[string]any, later ...map[string]any) (p *problem, refused bool) {
	s := *l.subject
	s.owner = &unstructured.Unstructured{Object: first}
	r := &trial{life: (&contract{subject: &s, cluster: l.cluster, config: l.config}).newLife(t), lab: l, exploredCase: c}
	r.confined = l.staysInNamespace(c.First) && l.staysInNamespace(c.Second)
	r.create(t)
	r.start(t)
	defer func() {
		p = cmp.Or(p, r.finish(t, p == nil))
		r.stop()
	}()
	switch end := r.settle(t, false); {
	case end.outcome == waitsForOthers:
		t.Logf("a spec is passed over, as its owner waits for a person or for something that the cluster lacks: %s", end.message)
		return nil, false
	case end.outcome == isStalled && r.isRightlyRefused(end):
		return nil, false
	case end.outcome == isStalled:
		return l.unlessIntended(problemf(neverWorks, "a first install stalls: %s", end)), false
	case end.outcome != isReady:
		return l.unlessIntended(problemf(neverSettles, "in a first install: %s", end)), false
	}
	r.state = r.observe(t)
	l.installs.Store(manifest.Digest(first), r.state)
	if p := l.checkInvariants(r.state.owner, r.state.children); p != nil {
		return p, false
	}
	wasBad := false
	for i, spec := range later {
		if p, wasBad = r.change(t, spec, wasBad); p != nil {
			return p, false
		}
		refused = refused || wasBad && i == 0
	}
	return nil, refused
}

// change goes to a spec, and reports whether the owner has rightly not become Ready. Recovers says that it was not before.
func (r *trial) change(t *testing.T, spec map[string]any, recovers bool) (_ *problem, isBad bool) {
	l, way := r.lab, "from the first spec to the second"
	if reflect.DeepEqual(spec, r.First) {
		way = "from the second spec to the first"
	}
	report := func(sort, format string, args ...any) *problem {
		return l.unlessIntended(problemf(sort, "%s: %s", way, fmt.Sprintf(format, args...)))
	}
	if !r.update(t, spec) {
		return nil, true
	}
	meantToFail := r.Check == checkBad && reflect.DeepEqual(spec, r.Second)
	switch end := r.settle(t, meantToFail); {
	case end.outcome == isReady:
	case meantToFail:
		return nil, true
	case recovers && (end.outcome != isStalled || !r.isRightlyRefused(end)):
		return report(staysBroken, "%s", end), true
	case end.outcome == waitsForOthers, end.outcome == isStalled && r.isRightlyRefused(end):
		return nil, true
	case end.outcome == isStalled:
		return report(stalls, "%s", end), true
	default:
		return report(neverSettles, "%s", end), true
	}
	before := r.state
	r.state = r.observe(t)
	var found []*problem
	for _, text := range before.lostIn(r.state, r.editedFields()) {
		found = append(found, report(loses, "%s", text))
	}
	for _, text := range before.staleIn(r.state) {
		found = append(found, report(differs, "%s", text))
	}
	if stored, known := l.installs.Load(manifest.Digest(spec)); known {
		install, _ := stored.(*state)
		again := install
		if r.confined && len(r.state.leakedBeside(install, install))+len(r.state.differencesFrom(install, install)) > 0 {
			_, _ = l.live(t, r.exploredCase, spec) // two installs show what depends on the namespace, such as a checksum
			stored, _ = l.installs.Load(manifest.Digest(spec))
			again, _ = stored.(*state)
		}
		for _, name := range r.state.leakedBeside(install, again) {
			found = append(found, report(leaks, "%s is still there, and a first install does not have it", name))
		}
		for _, text := range r.state.differencesFrom(install, again) {
			found = append(found, report(differs, "%s", text))
		}
	}
	return cmp.Or(append(found, l.checkInvariants(r.state.owner, r.state.children))...), false
}

// editedFields returns the paths at which the two specs differ, and their values there.
func (r *trial) editedFields() (text string) {
	for _, change := range managed.Between(r.First, r.Second) {
		text += fmt.Sprintln(change.Path, change.From, change.To)
	}
	return text
}

// isRightlyRefused is true of a change that Kubernetes or the author does not allow, whatever the operator does.
func (r *trial) isRightlyRefused(end ending) bool {
	switch end.reason {
	case status.ReasonInvalidSpec, status.ReasonCannotShrink, status.ReasonCannotUpgrade:
		return true
	case status.ReasonImmutableField:
		return regexp.MustCompile(`(?i)class|accessMode|volumeMode|[. ]selector|claimTemplates`).MatchString(r.editedFields())
	}
	shrinksClaim := strings.Contains(end.message, "can not be less than")
	return shrinksClaim || end.reason != status.ReasonInvalid && r.lab.namesAField(end.message) // the API server names a child's fields
}

// update replaces the spec while the controller has its trouble. It reports false if the CRD refuses the change.
func (r *trial) update(t *testing.T, spec map[string]any) bool {
	var crashed <-chan struct{}
	release := func() {}
	r.tap.Reset()
	if r.Fault.CrashAfterWrites > 0 {
		crashed = r.tap.CutOffAfter(r.Fault.CrashAfterWrites)
	} else if r.Fault.CacheLags {
		release = r.tap.HoldWatches(r.childResources()...)
	}
	defer release()
	err := retry.RetryOnConflict(wait.Backoff{Steps: 100, Duration: time.Millisecond}, func() error {
		owner, err := r.read(t, r.owner)
		if err != nil {
			return err
		}
		next := (&unstructured.Unstructured{Object: spec}).DeepCopy()
		next.Object["metadata"] = owner.Object["metadata"]
		return r.client().Update(t.Context(), next)
	})
	if !apierrors.IsInvalid(err) {
		must(t, err)
	}
	if err == nil && r.Fault != (trouble{}) { // the trouble lasts until the controller has reported on this spec
		_ = wait.PollUntilContextTimeout(t.Context(), pollPause, time.Second, true, func(context.Context) (bool, error) {
			select {
			case <-crashed:
				return true, nil
			default:
			}
			conditions, _ := r.conditions(t)
			return crashed == nil && len(conditions) > 0 || meta.IsStatusConditionTrue(conditions, status.ConditionReady), nil
		})
	}
	if crashed != nil {
		r.start(t)
	}
	return err == nil
}

func (r *trial) childResources() []string {
	resources := []string{"none"} // no resource at all would mean the owners too
	for _, kind := range r.kinds {
		if mapping, err := r.client().RESTMapper().RESTMapping(kind.GroupKind()); err == nil && kind.GroupKind() != r.owner.GroupVersionKind().GroupKind() {
			resources = append(resources, mapping.Resource.Resource)
		}
	}
	return resources
}

// finish deletes the owner, so that its pods cost nothing more. With check, what it leaves must be data or retained.
func (r *trial) finish(t *testing.T, check bool) *problem {
	must(t, client.IgnoreNotFound(r.client().Delete(t.Context(), r.owner)))
	if !check && r.confined {
		return nil
	}
	var (
		left      []string
		ownerSays string
	)
	err := wait.PollUntilContextTimeout(t.Context(), pollPause, settlePatience, true, func(context.Context) (bool, error) {
		left, ownerSays = nil, ""
		if conditions, err := r.conditions(t); err == nil {
			ownerSays = "its status says " + describeConditions(conditions)
			return false, nil
		}
		for _, obj := range r.inventory(t) {
			if !isRetained(obj) {
				left = append(left, r.nameOf(obj))
			} else if !r.confined && obj.GetNamespace() != r.namespace { // the next owner could not take it back
				must(t, client.IgnoreNotFound(r.client().Delete(t.Context(), obj)))
			}
		}
		return len(left) == 0, nil
	})
	if err != nil && !r.confined {
		r.clearAway(t)
	}
	switch {
	case err == nil || !check:
		return nil
	case ownerSays != "":
		return r.lab.unlessIntended(problemf(neverGoes, "%s", ownerSays))
	}
	return r.lab.unlessIntended(problemf(leaks, "after the owner's deletion there is still: %s", strings.Join(left, ", ")))
}

// clearAway frees the names that the next owner needs. It first gives up on Finalize, so that the teardown deletes what is outside the cluster.
func (r *trial) clearAway(t *testing.T) {
	finalize, _ := ownership.Finalizers(r.controller.ControllerName())
	_ = wait.PollUntilContextTimeout(t.Context(), pollPause, settlePatience, true, func(ctx context.Context) (bool, error) {
		owner, err := r.read(t, r.owner)
		if err == nil && controllerutil.RemoveFinalizer(owner, finalize) {
			_ = r.client().Update(ctx, owner) // the next poll tries again
		}
		return apierrors.IsNotFound(err), nil
	})
	r.stop()
	for _, obj := range append(r.inventory(t), r.owner) {
		r.remove(t, obj, metav1.DeletePropagationBackground)
	}
}
