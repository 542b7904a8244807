// Package collaset has the controllers of CollaSets and of their PodDecorations, written as
// formations. They run on any cluster. Package lifecycle is for controllers that cooperate with them.
package collaset

// A pass reads the set's instances from its record and its pods (record.go), settles which
// there should be (scale.go, surge.go) and what each should run (update.go), and writes that
// to the record. Then each pod takes its next step (member.go, strategy.go), within the budget (budget.go).

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/history"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

// Definition returns the controller of CollaSets, whose name is "collaset". Wherever there
// are PodDecorations, [Decorations] has to run too.
func Definition() formation.Definition[*v1alpha1.CollaSet] {
	return formation.Definition[*v1alpha1.CollaSet]{
		Name: "collaset",
		Sets: []formation.SetKind{
			{Kind: &corev1.Pod{}, Needs: []client.Object{&corev1.PersistentVolumeClaim{}}, Status: true},
			{Kind: &appsv1.ControllerRevision{}},
			{Kind: &v1alpha1.ResourceContext{}},
		},
		Edits: []formation.EditKind{
			{Kind: &corev1.Pod{}},
			{Kind: &corev1.PersistentVolumeClaim{}, Delete: true},
			{Kind: &appsv1.ControllerRevision{}, Delete: true},
		},
		Reads:    []client.Object{&v1alpha1.CollaSet{}, &v1alpha1.PodDecoration{}, &corev1.Service{}},
		Indexes:  []formation.Index{{Kind: &corev1.PersistentVolumeClaim{}, Name: claimIndex, Keys: claimKeys}},
		Build:    build,
		Finalize: finalize,
		Status:   fillStatus,
	}
}

// collaSet is one pass over a CollaSet.
type collaSet struct {
	*v1alpha1.CollaSet
	ctx       context.Context
	view      formation.View
	formation *formation.Formation
	// err is that of the reads so far. A decision goes on without what it could not read, and is then thrown away.
	err error

	selector           labels.Selector
	unavailable, surge int

	history          *history.History
	current, updated string // revisions
	blueprints       map[string]*blueprint
	decorations      []*decoration
	overlays         map[string]*overlay
	changes          map[[2]string]change

	roster
	claims *claims
}

func newCollaSet(ctx context.Context, owner *v1alpha1.CollaSet, view formation.View) *collaSet {
	return &collaSet{
		CollaSet: owner, ctx: ctx, view: view, formation: formation.New(),
		blueprints: map[string]*blueprint{}, overlays: map[string]*overlay{}, changes: map[[2]string]change{},
	}
}

func build(ctx context.Context, owner *v1alpha1.CollaSet, view formation.View) (*formation.Formation, error) {
	c := newCollaSet(ctx, owner, view)
	for _, read := range []func() error{c.readSelector, c.readBudgets, c.readHistory, c.readDecorations, c.readClaims, c.readRoster} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	c.findCurrent()
	c.markExclusions()
	inclusions := c.include()
	c.scale()
	c.freeIDs()
	c.setGoals()
	c.replace()
	c.provideSpares()
	c.assignClaims()
	c.freeIDs() // and those of the surge that never had a pod
	c.chooseSteps()

	return c.formation.
		Group("record", c.history.Keep(), c.recordSet()).
		Group("pods", c.podSet()).
		Group("pods", inclusions...).
		Group("pods", c.claims.writes()...).
		Group("pods", c.trim()...), c.err
}

// finalize drains and deletes every pod. The engine then removes the record and the revisions.
func finalize(ctx context.Context, owner *v1alpha1.CollaSet, view formation.View) (*formation.Formation, error) {
	c := newCollaSet(ctx, owner, view)
	if view.Orphaned() {
		return c.formation, nil
	}
	if c.readSelector() != nil {
		c.selector = labels.Everything() // no pod was ever made
	}
	pods, err := formation.Members(ctx, view, &corev1.Pod{}, nil)
	if err = errors.Join(err, c.readClaims()); err != nil {
		return nil, err
	}
	for _, pod := range pods {
		if c.selects(pod) {
			c.enlist(pod, nil)
		}
	}
	c.claims.keepOwners()
	c.chooseSteps()
	return c.formation.Group("pods", c.podSet()).Group("pods", c.claims.writes()...), c.err
}

func (c *collaSet) readSelector() (err error) {
	c.selector, err = workload.PodSelector(c.Spec.Selector, &c.Spec.Template)
	return err
}

func (c *collaSet) readBudgets() (err error) {
	strategy, quarter := c.Spec.UpdateStrategy, intstr.FromString("25%")
	unavailable, surge := intstr.ValueOrDefault(strategy.MaxUnavailable, quarter), intstr.ValueOrDefault(strategy.MaxSurge, intstr.FromInt32(0))
	if strategy.PodUpgradePolicy == v1alpha1.UpgradeReplace {
		surge = intstr.ValueOrDefault(strategy.MaxSurge, quarter)
	}
	if c.unavailable, err = c.share("maxUnavailable", unavailable, false); err == nil {
		c.surge, err = c.share("maxSurge", surge, true)
	}
	return err
}

// share is at least 1 for any percentage above 0.
func (c *collaSet) share(field string, value *intstr.IntOrString, roundUp bool) (int, error) {
	n, err := intstr.GetScaledValueFromIntOrPercent(value, int(c.Spec.Replicas), roundUp)
	if err != nil {
		return 0, fmt.Errorf("spec.updateStrategy.%s: %w", field, err)
	}
	ofOne, _ := intstr.GetScaledValueFromIntOrPercent(value, 1, true)
	return max(n, min(ofOne, 1), 0), nil
}

// selects lets go of a pod only once it has the label by which its ID is known to be in use.
func (c *collaSet) selects(pod *corev1.Pod) bool {
	unmarked := pod.Labels[v1alpha1.CollaSetKey] != c.Name && pod.Annotations[v1alpha1.InstanceIDKey] != ""
	return !has(pod, orphanedLabel) && (unmarked || c.selector.Matches(labels.Set(pod.Labels)))
}

// get reads an object of the set's namespace, and reports whether there is one.
func (c *collaSet) get(name string, into client.Object) bool {
	err := c.view.Get(c.ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, into)
	c.note(client.IgnoreNotFound(err))
	return err == nil
}

func (c *collaSet) note(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *collaSet) warn(reason, format string, args ...any) {
	c.formation.Event(corev1.EventTypeWarning, reason, fmt.Sprintf(format, args...))
}

func (c *collaSet) controllerRef() metav1.OwnerReference {
	return *metav1.NewControllerRef(c, v1alpha1.GroupVersion.WithKind("CollaSet"))
}

func has(obj metav1.Object, label string) bool {
	_, found := obj.GetLabels()[label]
	return found
}

// put sets a key, or with an empty value removes it.
func put(values map[string]string, key, value string) {
	if values[key] = value; value == "" {
		delete(values, key)
	}
}

// when returns the value if the condition holds, and otherwise the zero value.
func when[T any](condition bool, value T) (zero T) {
	if condition {
		return value
	}
	return zero
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }
