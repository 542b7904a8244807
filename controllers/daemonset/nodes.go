package daemonset

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
)

// nodeProjection keeps what the controllers look at, so that a heartbeat wakes nothing.
func nodeProjection() []formation.Projection {
	return []formation.Projection{{Kind: &corev1.Node{}, Keep: func(obj client.Object) client.Object {
		node, _ := obj.(*corev1.Node)
		kept := &corev1.Node{Spec: corev1.NodeSpec{Taints: node.Spec.Taints}}
		kept.Labels = node.Labels
		for key, value := range node.Annotations {
			if !strings.HasPrefix(key, resourcesPrefix) {
				continue
			}
			if kept.Annotations == nil {
				kept.Annotations = map[string]string{}
			}
			kept.Annotations[key] = value
		}
		if state, since := readiness(node); state != corev1.ConditionTrue {
			kept.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: state}}
			kept.Status.Conditions[0].LastTransitionTime.Time = since
		}
		return kept
	}}}
}

// readiness returns a node's Ready condition: False if its kubelet reports a problem, and Unknown if
// the kubelet has stopped reporting. A node without the condition is ready, since the projection drops a true one.
func readiness(node *corev1.Node) (state corev1.ConditionStatus, since time.Time) {
	for i := range node.Status.Conditions {
		if c := &node.Status.Conditions[i]; c.Type == corev1.NodeReady {
			return c.Status, c.LastTransitionTime.Time
		}
	}
	return corev1.ConditionTrue, since
}

// eligibility says whether a node should have a pod of some template.
type eligibility uint8

const (
	shouldRun eligibility = iota // the node should have one pod
	mayKeep                      // the node gets no pod, but a pod that is there may stay
	mustEvict                    // the node loses its pods
	nodeGone                     // there is no such node
)

// A version is a template that pods are made from.
type version struct {
	hash        string
	template    *corev1.PodTemplateSpec
	tolerations []corev1.Toleration // the template's, and the automatic ones
	affinity    nodeaffinity.RequiredNodeAffinity
	// nodes is an ExtendedDaemonSet's selector, and nil for a native one.
	nodes labels.Selector
}

func newVersion(hash string, template *corev1.PodTemplateSpec, nodes labels.Selector) *version {
	v := &version{
		hash: hash, template: template, nodes: nodes, tolerations: slices.Clone(template.Spec.Tolerations),
		affinity: nodeaffinity.NewRequiredNodeAffinity(template.Spec.NodeSelector, template.Spec.Affinity),
	}
	v.tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	v.tolerate(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if template.Spec.HostNetwork || v.extended() {
		v.tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return v
}

func (v *version) extended() bool { return v.nodes != nil }

// tolerate adds the automatic tolerations. Each replaces the user's own toleration of that taint, which may have a time limit.
func (v *version) tolerate(effect corev1.TaintEffect, keys ...string) {
	for _, key := range keys {
		automatic, found := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}, false
		for i := range v.tolerations {
			if automatic.MatchToleration(&v.tolerations[i]) {
				v.tolerations[i], found = automatic, true
			}
		}
		if !found {
			v.tolerations = append(v.tolerations, automatic)
		}
	}
}

func (v *version) eligibilityOf(node *corev1.Node) eligibility {
	if node == nil {
		return nodeGone
	}
	if !v.selects(node) {
		return mustEvict
	}
	if _, found := v.untolerated(node, v.evicts); found {
		return mustEvict
	}
	if _, found := v.untolerated(node, isNoSchedule); found {
		return mayKeep
	}
	return shouldRun
}

// selects reports whether the version's selectors and affinity allow a node. It ignores taints.
func (v *version) selects(node *corev1.Node) bool {
	matches, _ := v.affinity.Match(node) // a term that cannot be parsed matches nothing
	name := v.template.Spec.NodeName
	nameMatches := name == "" || name == node.Name
	if !matches || !nameMatches {
		return false
	}
	return !v.extended() || v.nodes.Matches(labels.Set(node.Labels))
}

// evicts reports whether a taint, unless it is tolerated, removes a running pod. For an ExtendedDaemonSet
// a NoSchedule taint does so too, except for the two that only say that the node is down.
func (v *version) evicts(taint *corev1.Taint) bool {
	if taint.Effect == corev1.TaintEffectNoExecute {
		return true
	}
	marksNodeDown := taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
	return v.extended() && isNoSchedule(taint) && !marksNodeDown
}

func isNoSchedule(taint *corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoSchedule }

func (v *version) untolerated(node *corev1.Node, among func(*corev1.Taint) bool) (corev1.Taint, bool) {
	if len(node.Spec.Taints) == 0 {
		return corev1.Taint{}, false
	}
	// The last argument enables the operators Gt and Lt. A template has them only where the API server allows them.
	return scheduling.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, v.tolerations, among, true)
}
