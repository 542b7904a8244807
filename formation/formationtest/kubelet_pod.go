package formationtest

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podMemory is what the kubelet knows of a pod beyond its status, whose times
// are only good to the second.
type podMemory struct {
	uid        types.UID
	ip         string
	deleted    time.Time // when the deletion was first seen
	containers map[string]*containerMemory
}

// A podStep works out a pod's status at one moment. It does no I/O.
type podStep struct {
	pod    *corev1.Pod
	role   role
	memory *podMemory
	now    time.Time

	wake time.Duration // if positive, when the result will change by itself
}

// next returns the status that the pod should have, and whether to remove it.
func (s *podStep) next() (status *corev1.PodStatus, remove bool) {
	status = s.pod.Status.DeepCopy()
	if s.pod.DeletionTimestamp == nil {
		if !finished(status) {
			s.run(status)
		}
		return status, false
	}

	if s.memory.deleted.IsZero() {
		s.memory.deleted = s.now
	}
	var grace time.Duration
	if seconds := s.pod.DeletionGracePeriodSeconds; seconds != nil {
		grace = time.Duration(*seconds) * time.Second
	}
	if s.role.HoldTermination || !s.passed(s.memory.deleted, min(s.role.StopDelay, grace)) {
		return status, false
	}
	if !finished(status) {
		s.kill(status)
	}
	// With no grace left, the API server removes it in a second step, unless it dies between the two.
	return status, grace > 0 || len(s.pod.Finalizers) == 0 && s.passed(s.memory.deleted, time.Second)
}

// passed reports whether delay has passed since start, and asks to be woken if not.
func (s *podStep) passed(start time.Time, delay time.Duration) bool {
	left := delay - s.now.Sub(start)
	if left > 0 && (s.wake == 0 || left < s.wake) {
		s.wake = left
	}
	return left <= 0
}

func (s *podStep) stamp() metav1.Time { return metav1.NewTime(s.now.Truncate(time.Second)) }

func finished(status *corev1.PodStatus) bool {
	return status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed
}

func (s *podStep) run(status *corev1.PodStatus) {
	if status.StartTime == nil {
		status.StartTime = new(s.stamp())
	}
	if status.PodIP == "" {
		status.PodIP, status.PodIPs = s.memory.ip, []corev1.PodIP{{IP: s.memory.ip}}
	}
	spec := &s.pod.Spec
	status.InitContainerStatuses = statusesFor(spec.InitContainers, status.InitContainerStatuses)
	status.ContainerStatuses = statusesFor(spec.Containers, status.ContainerStatuses)

	// A sidecar that fails later does not undo the pod's initialization.
	wasInitialized := holds(status, corev1.PodInitialized)
	initialized, initFailed, ready := true, false, true
	for i := range spec.InitContainers {
		c := s.container(&spec.InitContainers[i], &status.InitContainerStatuses[i], true)
		if initialized {
			c.advance()
		}
		state := c.status.State
		if c.sidecar() {
			ready = ready && c.status.Ready
			initialized = initialized && (wasInitialized || state.Running != nil)
		} else {
			initialized = initialized && succeeded(*c.status)
			initFailed = initFailed || (state.Terminated != nil && !succeeded(*c.status))
		}
	}
	for i := range spec.Containers {
		c := s.container(&spec.Containers[i], &status.ContainerStatuses[i], false)
		if initialized {
			c.advance()
		}
		ready = ready && c.status.Ready
	}

	status.Phase = phaseOf(status.ContainerStatuses)
	if initFailed {
		status.Phase = corev1.PodFailed
	}
	if finished(status) {
		s.endContainers(status.InitContainerStatuses, 0)
	}
	s.setConditions(status, initialized, ready)
}

// statusesFor returns a status per container, in order, keeping those that exist.
func statusesFor(containers []corev1.Container, known []corev1.ContainerStatus) []corev1.ContainerStatus {
	statuses := make([]corev1.ContainerStatus, len(containers))
	for i, container := range containers {
		statuses[i] = corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: waiting("PodInitializing", ""), Started: new(false)}
		if j := slices.IndexFunc(known, func(s corev1.ContainerStatus) bool { return s.Name == container.Name }); j >= 0 {
			statuses[i] = known[j]
		}
	}
	return statuses
}

func succeeded(container corev1.ContainerStatus) bool {
	return container.State.Terminated != nil && container.State.Terminated.ExitCode == 0
}

func phaseOf(containers []corev1.ContainerStatus) corev1.PodPhase {
	phase := corev1.PodSucceeded
	for _, container := range containers {
		switch {
		case container.ContainerID == "":
			return corev1.PodPending
		case container.State.Terminated == nil:
			phase = corev1.PodRunning
		case !succeeded(container) && phase == corev1.PodSucceeded:
			phase = corev1.PodFailed
		}
	}
	return phase
}

// kill ends a deleted pod. A server exits cleanly on SIGTERM. A task dies of it,
// or its Job would count it as done.
func (s *podStep) kill(status *corev1.PodStatus) {
	code := int32(143)
	if s.pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		code = 0
	}
	s.endContainers(status.InitContainerStatuses, code)
	s.endContainers(status.ContainerStatuses, code)
	status.Phase = corev1.PodFailed
	if len(status.ContainerStatuses) > 0 && phaseOf(status.ContainerStatuses) == corev1.PodSucceeded {
		status.Phase = corev1.PodSucceeded
	}
	s.setConditions(status, holds(status, corev1.PodInitialized), false)
}

func (s *podStep) endContainers(containers []corev1.ContainerStatus, code int32) {
	for i := range containers {
		if container := &containers[i]; container.State.Running != nil {
			container.State = s.terminated(container, code)
			container.Ready, container.Started = false, new(false)
		}
	}
}

func (s *podStep) setConditions(status *corev1.PodStatus, initialized, containersReady bool) {
	status.ObservedGeneration = s.pod.Generation
	var whyUninitialized, whyUnready string
	if !initialized {
		whyUninitialized = "ContainersNotInitialized"
	}
	switch {
	case status.Phase == corev1.PodSucceeded:
		whyUnready = "PodCompleted"
	case status.Phase == corev1.PodFailed:
		whyUnready = "PodFailed"
	case !containersReady:
		whyUnready = "ContainersNotReady"
	}
	var whyNoSandbox string
	if finished(status) {
		whyNoSandbox = whyUnready
	}
	s.setCondition(status, corev1.PodScheduled, "")
	s.setCondition(status, corev1.PodReadyToStartContainers, whyNoSandbox)
	s.setCondition(status, corev1.PodInitialized, whyUninitialized)
	s.setCondition(status, corev1.ContainersReady, whyUnready)
	closed := func(gate corev1.PodReadinessGate) bool { return !holds(status, gate.ConditionType) }
	if whyUnready == "" && slices.ContainsFunc(s.pod.Spec.ReadinessGates, closed) {
		whyUnready = "ReadinessGatesNotReady"
	}
	s.setCondition(status, corev1.PodReady, whyUnready)
}

// setCondition makes a condition false for the given reason, or true if there is none.
func (s *podStep) setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, whyNot string) {
	want := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, Reason: whyNot, LastTransitionTime: s.stamp(), ObservedGeneration: s.pod.Generation}
	if whyNot != "" {
		want.Status = corev1.ConditionFalse
	}
	have := conditionOf(status, kind)
	if have == nil {
		status.Conditions = append(status.Conditions, want)
		return
	}
	if have.Status == want.Status {
		want.LastTransitionTime = have.LastTransitionTime
	}
	*have = want
}

func conditionOf(status *corev1.PodStatus, kind corev1.PodConditionType) *corev1.PodCondition {
	if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return &status.Conditions[i]
	}
	return nil
}

func holds(status *corev1.PodStatus, kind corev1.PodConditionType) bool {
	condition := conditionOf(status, kind)
	return condition != nil && condition.Status == corev1.ConditionTrue
}
