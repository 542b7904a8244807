package daemonset

import (
	"cmp"
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/history"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

func loadHistory(ctx context.Context, view formation.View, owner *v1alpha1.ExtendedDaemonSet) (*history.History, error) {
	template := templateOf(owner)
	data, err := history.TemplateData(template)
	if err != nil {
		return nil, err
	}
	return history.Load(ctx, view, history.Wanted{
		Owner: owner, Selector: ownSelector(owner), Data: data, Equivalent: history.HoldsTemplate(template),
		Collisions: owner.Status.CollisionCount,
		Name: history.NameAfter(owner.Name, data, func(hash string) map[string]string {
			return map[string]string{ownerLabel: owner.Name, hashLabel: hash}
		}),
	})
}

// hashInName returns the hash in a revision's name. Status has that name even if the revision is lost.
func hashInName(revision string) string { return revision[strings.LastIndexByte(revision, '-')+1:] }

// decideRoles decides which revision is active, which is the canary, and which has failed as a canary.
func (e *extended) decideRoles() (err error) {
	next, latest := e.next, e.history.Update.Name
	refused := e.templateRefused()
	if refused { // a canary ends too: the spec no longer names it, so it must not be promoted
		latest = next.Active.Revision
	}
	if next.Active == nil {
		next.Active = &v1alpha1.ActiveStatus{Revision: cmp.Or(e.mostUsed(), latest), Selector: e.Spec.Selector}
	}
	if next.Failed != nil && next.Failed.Revision != latest && !refused {
		next.Failed = nil
	}
	next.CollisionCount = e.history.Collisions

	switch {
	case latest == next.Active.Revision:
		next.Canary = nil
		if !refused {
			next.Active.Selector = e.Spec.Selector
		}
	case next.Failed != nil:
	case e.Spec.Strategy.Canary == nil:
		e.activate(latest)
	default:
		e.active, err = e.version(next.Active.Revision, next.Active.Selector)
		if err != nil {
			return err
		}
		if err := e.runCanary(latest); err != nil {
			return err
		}
	}
	e.active, err = e.version(next.Active.Revision, next.Active.Selector) // a promotion may have changed it
	if err == nil && e.active == nil {
		e.formation.Await(formation.Failed("RevisionLost",
			"the active ControllerRevision %s is gone, so its nodes are left as they are: go back to its template, or promote a canary", next.Active.Revision))
	}
	if f := next.Failed; f != nil {
		e.formation.Await(formation.Failed("CanaryFailed", "the canary %s has failed, and its nodes return to %s until the template changes: %s",
			f.Revision, next.Active.Revision, f.Message))
	}
	return err
}

// mostUsed finds the active revision of a set that has pods but no status, as after a restore.
// Without it, the template of a running or failed canary would go to every node.
func (e *extended) mostUsed() (name string) {
	pods, most := map[string]int{}, 0
	for _, p := range e.fleet.plans {
		for _, pod := range p.pods {
			pods[e.hashOnPod(pod)] += countIf(pod.Labels[canaryLabel] == "")
		}
	}
	for _, r := range e.history.All() {
		if n := pods[hashInName(r.Name)]; n > most {
			name, most = r.Name, n
		}
	}
	return name
}

func (e *extended) activate(revision string) {
	e.next.Active, e.next.Canary, e.canary = &v1alpha1.ActiveStatus{Revision: revision, Selector: e.Spec.Selector}, nil, nil
}

// version returns the version of a revision, or nil if the revision is gone.
func (e *extended) version(name string, selector *metav1.LabelSelector) (*version, error) {
	nodes, err := workload.NodeSelector("spec.selector", selector)
	if err != nil {
		return nil, err
	}
	if name == e.history.Update.Name {
		return newVersion(hashInName(name), templateOf(e.ExtendedDaemonSet), nodes), nil
	}
	revision := e.history.Named(name)
	if revision == nil {
		return nil, nil
	}
	template, err := history.Template(revision)
	if err != nil {
		return nil, err
	}
	return newVersion(hashInName(name), template, nodes), nil
}

func roleOf(s *v1alpha1.ExtendedDaemonSetStatus, revision string) v1alpha1.RevisionRole {
	switch {
	case s.Active != nil && s.Active.Revision == revision:
		return v1alpha1.RoleActive
	case s.Canary != nil && s.Canary.Revision == revision:
		return v1alpha1.RoleCanary
	case s.Failed != nil && s.Failed.Revision == revision:
		return v1alpha1.RoleCanaryFailed
	}
	return v1alpha1.RoleUnknown
}

// trim deletes the revisions beyond the limit, except those that have a role or a pod.
func (e *extended) trim(pods []*corev1.Pod) []formation.Resource {
	limit := int(ptr.Deref(e.Spec.RevisionHistoryLimit, 10))
	if len(e.history.All()) <= limit {
		return nil
	}
	inUse := hashesOnPods(pods)
	return e.history.Trim(limit, func(r *appsv1.ControllerRevision) bool {
		return inUse.Has(hashInName(r.Name)) || roleOf(e.next, r.Name) != v1alpha1.RoleUnknown
	})
}
