package collaset

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/collaset/lifecycle"
	"github.com/formation-sdk/formation/controllers/internal/workload"
)

// An operation is one of the set's own. They share an ID, so a later one takes over from an earlier.
type operation struct {
	kind     string
	destroys bool
}

const ownID = "collaset"

var (
	updating   = operation{kind: "update"}
	recreating = operation{kind: "update", destroys: true}
	scalingIn  = operation{kind: "scale-in", destroys: true}
	deleting   = operation{kind: "delete", destroys: true}
)

func (operation) ID() string                  { return ownID }
func (o operation) Type() string              { return o.kind }
func (operation) AllowsMultiple() bool        { return true }
func (operation) WhenBegin(*corev1.Pod) error { return nil }

func (operation) WhenFinish(pod *corev1.Pod) error {
	delete(pod.Labels, v1alpha1.UpdateIncludedKey)
	delete(pod.Annotations, lastStatusKey)
	return nil
}

func ownOperation(pod *corev1.Pod) operation {
	return operation{kind: pod.Labels[lifecycle.OperatingPrefix+ownID]}
}

// A member is a pod, and its next step.
type member struct {
	*corev1.Pod
	in    *instance // nil if it has no ID of its own, or the set is being deleted
	wants operation
	step  step
	// next is the pod after an update. It shares all but its metadata, conditions and containers.
	next *corev1.Pod
}

type step uint8

const (
	rest    step = iota
	mend         // write next, which needs no budget
	queue        // write next, which drains it, once the budget allows
	apply        // write next, which is at the new version
	destroy      // delete it
)

func (c *collaSet) enlist(pod *corev1.Pod, in *instance) {
	if c.members == nil {
		c.members = map[string]*member{}
	}
	c.members[pod.Name] = &member{Pod: pod, in: in}
}

// doomed is true of a pod that is to be deleted although its ID stays. One that a scale-in
// has got as far as permission with is so too, as others may have acted on that.
func (c *collaSet) doomed(pod *corev1.Pod) bool {
	return has(pod, v1alpha1.ToDeleteKey) || c.named(pod, false) ||
		has(pod, lifecycle.OperateKey) && (lifecycle.During(scalingIn, pod) || lifecycle.During(deleting, pod))
}

func (c *collaSet) operationFor(m *member) operation {
	switch in := m.in; {
	case in != nil && in.excluded:
		return operation{}
	case in == nil || in.leaving():
		return scalingIn
	case c.doomed(m.Pod):
		return deleting
	case in.change.how == byRecreating:
		return recreating
	case in.change.how == inPlace || restarting(m.Pod) != "":
		return updating
	}
	return operation{}
}

// budgeted is false of a pod that the set does not count on.
func (m *member) budgeted() bool {
	return m.in != nil && (m.in.Role == v1alpha1.InstanceReplica || m.in.Role == v1alpha1.InstanceSpare)
}

func (c *collaSet) chooseSteps() {
	for _, m := range c.members {
		switch {
		case m.DeletionTimestamp != nil:
		case workload.Ended(m.Pod):
			m.step = destroy // it serves nothing, and its protectors can still hold it
		default:
			m.wants = c.operationFor(m)
			c.chooseStep(m)
		}
	}
}

func (c *collaSet) chooseStep(m *member) {
	m.next = c.advance(m, !m.budgeted())
	delay := c.Spec.ScaleStrategy.OperationDelaySeconds
	if m.wants.kind == updating.kind {
		delay = c.Spec.UpdateStrategy.OperationDelaySeconds
	}
	since, permitted := lifecycle.Permitted(m.wants, m.next)
	acts := permitted && lifecycle.During(m.wants, m.Pod) && c.view.Reached(since.Add(seconds(delay)))
	switch {
	case acts && m.wants.destroys && len(lifecycle.Operations(m.next)) == 1: // others finish their work first
		m.step = destroy
	case acts && m.wants == updating && m.in.change.how == inPlace:
		m.in.change.applyTo(m.next)
		m.in.goal.stamp(m.next)
		c.identifyAs(m.in, m.next)
		m.step = apply
	case differs(m.Pod, m.next):
		m.step = mend
	case !has(m, lifecycle.DrainingKey) && (m.wants != operation{} || len(lifecycle.Operations(m.Pod)) > 0):
		m.next, m.step = c.advance(m, true), queue
	}
}

// advance returns the pod as far along its lifecycle as it can go now. Admitted lets it be drained.
func (c *collaSet) advance(m *member, admitted bool) *corev1.Pod {
	pod := editable(m.Pod)
	if m.in != nil {
		c.identifyAs(m.in, pod)
		if m.in.change.how == byRelabelling {
			m.in.goal.stamp(pod)
			delete(pod.Labels, v1alpha1.UpdateIncludedKey)
		}
	}
	admitted = admitted || has(pod, lifecycle.DrainingKey)
	switch own := ownOperation(pod); {
	case m.wants != operation{} && admitted:
		c.note(lifecycle.Begin(m.wants, pod))
	case m.wants == operation{} && pod.Annotations[lastStatusKey] != "":
		c.note(own.WhenFinish(pod))
		fallthrough
	default:
		lifecycle.Undo(own, pod)
	}
	put(pod.Labels, lifecycle.PreparingToDeleteKey, when(m.wants.destroys && admitted, "true"))

	draining := admitted && len(lifecycle.Operations(pod)) > 0
	c.stampWhile(pod, lifecycle.DrainingKey, draining)
	c.stampWhile(pod, lifecycle.OperateKey, draining && (has(pod, lifecycle.OperateKey) || drained(m.Pod)))
	// Until a pod runs, a write of its status would mostly conflict with the scheduler's and the kubelet's.
	if draining || pod.Status.Phase == corev1.PodRunning && !has(pod, lifecycle.StayOfflineKey) {
		c.setGate(pod, !draining)
	}
	c.pruneExpected(pod)
	put(pod.Labels, lifecycle.AvailableKey, when(c.available(pod), "true"))
	if m.in != nil && m.in.excluded {
		c.dismiss(m, pod)
	}
	return pod
}

func editable(pod *corev1.Pod) *corev1.Pod {
	next := *pod
	next.Labels, next.Annotations = labels.Merge(pod.Labels, nil), labels.Merge(pod.Annotations, nil)
	return &next
}

func differs(pod, next *corev1.Pod) bool {
	return !maps.Equal(pod.Labels, next.Labels) || !maps.Equal(pod.Annotations, next.Annotations) || gateOf(pod) != gateOf(next)
}

// stampWhile keeps a label with the time at which the condition came to hold.
func (c *collaSet) stampWhile(pod *corev1.Pod, key string, holds bool) {
	if _, err := strconv.ParseInt(pod.Labels[key], 10, 64); !holds || err != nil {
		put(pod.Labels, key, when(holds, strconv.FormatInt(c.view.Now().UnixNano(), 10)))
	}
}

// drained waits for the kubelet too, since plain Services go by readiness alone.
func drained(pod *corev1.Pod) bool {
	return gateOf(pod) != corev1.ConditionTrue && (!workload.Ready(pod) || !gated(pod)) && len(lifecycle.Protectors(pod)) == 0
}

func gated(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: lifecycle.Gate})
}

func gateOf(pod *corev1.Pod) corev1.ConditionStatus {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == lifecycle.Gate {
			return pod.Status.Conditions[i].Status
		}
	}
	return ""
}

func (c *collaSet) setGate(pod *corev1.Pod, open bool) {
	gate := corev1.PodCondition{Type: lifecycle.Gate, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(c.view.Now()).Rfc3339Copy()}
	if !open {
		gate.Status, gate.Reason = corev1.ConditionFalse, "Draining"
	}
	if gateOf(pod) != gate.Status {
		pod.Status.Conditions = overwrite(slices.Clone(pod.Status.Conditions), func(c corev1.PodCondition) string { return string(c.Type) }, gate)
	}
}

// pruneExpected stops waiting for the finalizer of a Service that will never add it.
func (c *collaSet) pruneExpected(pod *corev1.Pod) {
	expected, _ := lifecycle.Expected(pod) // the pod's health has the error
	for who, finalizer := range expected {
		name, isService := strings.CutPrefix(who, "Service/"+c.Namespace+"/")
		if !isService || slices.Contains(pod.Finalizers, finalizer) {
			continue
		}
		if service := (&corev1.Service{}); !c.get(name, service) || !labels.SelectorFromValidatedSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
			c.note(lifecycle.Expect(pod, who, ""))
		}
	}
}
