package daemonset

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/formation"
)

// A migration is the native DaemonSet whose pods an ExtendedDaemonSet replaces. The zero value is no migration.
type migration struct {
	from *appsv1.DaemonSet
	pods []*corev1.Pod
}

// oldDaemonSetProjection keeps what says which pods a DaemonSet has, and where it wants them.
func oldDaemonSetProjection() formation.Projection {
	return formation.Projection{Kind: &appsv1.DaemonSet{}, Keep: func(obj client.Object) client.Object {
		set, _ := obj.(*appsv1.DaemonSet)
		pod := &set.Spec.Template.Spec
		return &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Selector: set.Spec.Selector, Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			NodeName: pod.NodeName, NodeSelector: pod.NodeSelector, Affinity: pod.Affinity, Tolerations: pod.Tolerations, HostNetwork: pod.HostNetwork,
		}}}}
	}}
}

func (e *extended) migration(ctx context.Context) (*migration, error) {
	name := e.Annotations[v1alpha1.OldDaemonSetKey]
	if name == "" {
		return &migration{}, nil
	}
	m := &migration{from: &appsv1.DaemonSet{}}
	err := e.view.Get(ctx, client.ObjectKey{Namespace: e.Namespace, Name: name}, m.from)
	if apierrors.IsNotFound(err) {
		e.formation.Event(corev1.EventTypeNormal, "OldDaemonSetMissing",
			fmt.Sprintf("There is no DaemonSet %s, so the annotation %s has no effect", name, v1alpha1.OldDaemonSetKey))
		return &migration{}, nil
	}
	if err != nil {
		return nil, err
	}
	selector, err := metav1.LabelSelectorAsSelector(m.from.Spec.Selector)
	if err != nil {
		return nil, fmt.Errorf("DaemonSet %s: spec.selector: %w", name, err)
	}
	m.pods, err = formation.ListShared(ctx, e.view, &corev1.Pod{}, client.InNamespace(e.Namespace), client.MatchingLabelsSelector{Selector: selector})
	m.pods = slices.DeleteFunc(m.pods, func(pod *corev1.Pod) bool { return !m.owns(pod) })
	return m, err
}

func (m *migration) owns(pod *corev1.Pod) bool {
	return m.from != nil && metav1.IsControlledBy(pod, m.from)
}

// guests returns the old DaemonSet's pods that the Set is to replace: those on nodes that get a new pod.
func (e *extended) guests() (guests []*corev1.Pod) {
	if len(e.old.pods) == 0 {
		return nil
	}
	old, recreatedOn := newVersion("", &e.old.from.Spec.Template, nil), ""
	for _, p := range e.fleet.plans {
		for _, pod := range p.pods {
			if !e.old.owns(pod) || p.eligibility != shouldRun {
				continue
			}
			guests = append(guests, pod)
			if e.CreationTimestamp.Before(&pod.CreationTimestamp) && old.eligibilityOf(p.node) == shouldRun {
				recreatedOn = p.name
			}
		}
	}
	// The old DaemonSet has made a pod since the migration began. If that pod were replaced, the two
	// controllers would delete and create it for ever.
	if recreatedOn != "" {
		e.formation.Await(formation.Failed("OldDaemonSetActive",
			"DaemonSet %s is still making pods, as on node %s, so its pods are left alone: keep it off the nodes with a taint that it does not tolerate", e.old.from.Name, recreatedOn))
		for _, pod := range guests {
			e.fleet.byName[nodeOf(pod)].contested = true
		}
	}
	return guests
}
