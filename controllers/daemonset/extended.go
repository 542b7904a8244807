package daemonset

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/history"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

// What an ExtendedDaemonSet's pods carry.
const (
	ownerLabel    = "formation/extendeddaemonset"
	canaryLabel   = "formation/canary"
	settingLabel  = "formation/setting"
	resourcesKey  = "formation/resources-hash"
	autoscalerKey = "cluster-autoscaler.kubernetes.io/daemonset-pod"
)

// Extended returns the controller of ExtendedDaemonSets, whose name is "extendeddaemonset".
func Extended() formation.Definition[*v1alpha1.ExtendedDaemonSet] {
	return formation.Definition[*v1alpha1.ExtendedDaemonSet]{
		Name: "extendeddaemonset",
		Owns: []client.Object{&corev1.PodTemplate{}},
		Sets: []formation.SetKind{{Kind: &corev1.Pod{}}, {Kind: &appsv1.ControllerRevision{}}},
		Edits: []formation.EditKind{
			{Kind: &v1alpha1.ExtendedDaemonSet{}, Status: true},
			{Kind: &appsv1.ControllerRevision{}, Delete: true},
		},
		Reads:       []client.Object{&corev1.Node{}, &v1alpha1.ExtendedDaemonsetSetting{}, &appsv1.DaemonSet{}},
		Projections: append(nodeProjection(), oldDaemonSetProjection()),
		Indexes:     []formation.Index{settingIndex()},
		Build:       buildExtended,
		Status:      fillExtendedStatus,
	}
}

// extended is one pass over an ExtendedDaemonSet.
type extended struct {
	*v1alpha1.ExtendedDaemonSet
	view      formation.View
	formation *formation.Formation
	history   *history.History
	fleet     *fleet
	old       *migration

	// next is the status with this pass's decisions. It is written before any pod is, so a
	// crash cannot forget which nodes a canary has touched, or that it has failed.
	next *v1alpha1.ExtendedDaemonSetStatus
	// active and canary are the versions that next names. Either may be nil.
	active, canary *version
}

func buildExtended(ctx context.Context, owner *v1alpha1.ExtendedDaemonSet, view formation.View) (*formation.Formation, error) {
	e := &extended{ExtendedDaemonSet: owner, view: view, formation: formation.New(), next: owner.Status.DeepCopy()}
	pods, err := formation.Members(ctx, view, &corev1.Pod{}, ownSelector(owner))
	if err != nil {
		return nil, err
	}
	if e.history, err = loadHistory(ctx, view, owner); err != nil {
		return nil, err
	}
	if e.old, err = e.migration(ctx); err != nil {
		return nil, err
	}
	if e.fleet, err = survey(ctx, view, e, slices.Concat(pods, e.old.pods), e.selects); err != nil {
		return nil, err
	}
	if err := e.decideRoles(); err != nil {
		return nil, err
	}
	e.assignPlaces()
	if err := e.applyOverrides(ctx); err != nil {
		return nil, err
	}
	e.holdBack()
	if err := e.setBudget(); err != nil {
		return nil, err
	}

	// The API server's verdict on the PodTemplate keeps an invalid template from costing a pod.
	// Once it is known to be refused, the pods go on with the last one that was not.
	mirrorGroup := "revision"
	if e.templateRefused() {
		mirrorGroup = "pods"
	}
	guests := e.guests()
	set := e.fleet.podSet(e.Name, ownSelector(owner), e.selects, e.Spec.MinReadySeconds)
	set.Guests = guests
	e.fleet.announce(e.formation)
	return e.formation.
		Group("revision", e.history.Keep()).
		Group("decision", e.record()...).
		Group("pods", set.ToResource()).
		Group("pods", e.consumeCommands()...).
		Group("pods", e.trim(pods)...).
		Group(mirrorGroup, e.mirror()), nil
}

func ownSelector(owner *v1alpha1.ExtendedDaemonSet) labels.Selector {
	return labels.SelectorFromValidatedSet(labels.Set{ownerLabel: owner.Name})
}

func (e *extended) selects(pod *corev1.Pod) bool {
	return pod.Labels[ownerLabel] == e.Name || e.old.owns(pod)
}

// mirror is for the cluster autoscaler, which cannot know of this kind.
func (e *extended) mirror() formation.Resource {
	return resources.New(&corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: e.Name, Labels: map[string]string{ownerLabel: e.Name, autoscalerKey: "true"}},
		Template:   *templateOf(e.ExtendedDaemonSet),
	})
}

// templateRefused reports whether an earlier pass has failed to write the mirror of this very spec.
func (e *extended) templateRefused() bool {
	return e.Status.Active != nil && e.Status.ObservedGeneration == e.Generation &&
		slices.ContainsFunc(e.Status.Resources, func(r *status.ResourceStatus) bool {
			return r != nil && r.Kind == "PodTemplate" && r.State == status.Failed
		})
}

// assignPlaces judges each node by the template that it is to run, so that a canary has no
// say in any node but its own.
func (e *extended) assignPlaces() {
	for _, p := range e.fleet.places {
		switch {
		case p.canary && e.next.Canary.Paused == nil:
			p.assign(e.canary)
		case e.active == nil: // its revision is lost, so nothing is known but that the pods were wanted
			p.class, p.want, p.pinned = keep, &version{}, true
		case p.canary: // a paused one keeps the pods that it has, and an empty node gets the active revision
			p.assign(e.active)
			p.class, p.pinned = min(p.class, keep), true
		default:
			p.assign(e.active)
		}
	}
}

// holdBack applies a pause or a freeze, and sets aside the nodes that are down.
func (e *extended) holdBack() {
	paused, frozen := e.flag(v1alpha1.RollingUpdatePausedKey), e.flag(v1alpha1.RolloutFrozenKey)
	rolling, heldBack := false, false
	for _, p := range e.fleet.places {
		if p.canary || e.active == nil {
			continue
		}
		p.urgent = slices.ContainsFunc(p.pods, e.leftFromCanary)
		outdated := !p.urgent && p.class == run && e.fleet.outdated(p)
		p.pinned = frozen || paused && !p.urgent
		rolling, heldBack = rolling || outdated, heldBack || p.pinned && (outdated || p.urgent)
		if frozen {
			p.hold = formation.Waiting("RolloutFrozen", "node %s gets no pod while the annotation %s is true", p.name, v1alpha1.RolloutFrozenKey)
		}
	}
	e.fleet.spareDownNodes(rolling)

	switch {
	case heldBack && frozen:
		e.formation.Await(formation.Waiting("RolloutFrozen", "outdated pods stay while the annotation %s is true", v1alpha1.RolloutFrozenKey))
	case heldBack:
		e.formation.Await(formation.Waiting("RollingUpdatePaused", "outdated pods stay while the annotation %s is true", v1alpha1.RollingUpdatePausedKey))
	}
	e.next.State = stateOf(e.next, paused, frozen)
	if paused || frozen {
		e.next.Active.Since = nil
	} else if e.next.Active.Since == nil {
		e.next.Active.Since = new(e.now())
	}
}

// leftFromCanary is true of a pod whose canary has failed, was withdrawn, or has released its node.
func (e *extended) leftFromCanary(pod *corev1.Pod) bool {
	return pod.Labels[canaryLabel] != "" && e.hashOn(pod) != e.active.hash
}

func (e *extended) flag(key string) bool {
	value, given := e.Annotations[key]
	if given && !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
		e.formation.Event(corev1.EventTypeWarning, "InvalidAnnotation", fmt.Sprintf("The annotation %s is %q, and has no effect: it must be true or false", key, value))
	}
	return strings.EqualFold(value, "true")
}

func (e *extended) now() metav1.Time { return metav1.NewTime(e.view.Now()).Rfc3339Copy() }

// hashOn returns the hash of a pod's template. An old DaemonSet's means nothing here.
func (e *extended) hashOn(pod *corev1.Pod) string {
	if e.old.owns(pod) {
		return "daemonset"
	}
	return pod.Labels[hashLabel]
}

func (e *extended) revisionOf(p *place, pod *corev1.Pod) string {
	hash := e.hashOn(pod)
	if p.override.broken && hash == p.want.hash {
		return p.revision // a mistyped annotation restarts nothing
	}
	return withResources(hash, pod.Annotations[resourcesKey])
}

func (e *extended) finish(p *place, pod *corev1.Pod) {
	pod.Labels[ownerLabel] = e.Name
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, autoscalerKey, "true")
	p.override.applyTo(pod)
}

func (e *extended) relabel(p *place, pod *corev1.Pod, set func(key, value string)) {
	if e.revisionOf(p, pod) != p.revision {
		return
	}
	set(settingLabel, p.override.setting)
	if p.want == e.canary {
		set(canaryLabel, "true")
	} else {
		set(canaryLabel, "")
	}
}

// templateOf returns the template without the name that a user may have given it.
func templateOf(owner *v1alpha1.ExtendedDaemonSet) *corev1.PodTemplateSpec {
	template := owner.Spec.Template
	template.ObjectMeta = metav1.ObjectMeta{Labels: maps.Clone(template.Labels), Annotations: template.Annotations, Finalizers: template.Finalizers}
	return &template
}
