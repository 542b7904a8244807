package formationtest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	reasonCreating  = "ContainerCreating"
	reasonCrashLoop = "CrashLoopBackOff"
)

// containerMemory holds the times that a container's delays count from.
type containerMemory struct {
	image   string
	seen    time.Time // when the pod first asked for the image
	started time.Time // when the container last started or crashed
}

// A containerStep is the part of a podStep that concerns one container.
type containerStep struct {
	*podStep
	spec     *corev1.Container
	status   *corev1.ContainerStatus
	init     bool
	behavior Behavior
	times    *containerMemory
}

func (s *podStep) container(spec *corev1.Container, status *corev1.ContainerStatus, init bool) containerStep {
	times := s.memory.containers[spec.Name]
	if times == nil || times.image != spec.Image {
		times = &containerMemory{image: spec.Image, seen: s.now, started: s.now}
		s.memory.containers[spec.Name] = times
	}
	return containerStep{podStep: s, spec: spec, status: status, init: init, behavior: s.role.of(spec, init), times: times}
}

func (c containerStep) sidecar() bool {
	return c.init && c.spec.RestartPolicy != nil && *c.spec.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// advance takes the container as far as it can go now.
func (c containerStep) advance() {
	if c.status.State.Terminated != nil {
		return // one that will restart is Waiting instead
	}
	c.changeState()
	running := c.status.State.Running != nil
	c.status.Started = &running
	c.status.Ready = running && c.behavior.Fault != NeverReady
	if c.init && !c.sidecar() {
		c.status.Ready = succeeded(*c.status)
	}
	if running {
		c.status.Resources = c.spec.Resources.DeepCopy()
	}
}

func (c containerStep) changeState() {
	status := c.status
	if status.Image != c.spec.Image && status.State.Running != nil {
		// As on a real node, the pod is seen unready between the two containers.
		// The write of this state brings the next step.
		status.LastTerminationState = c.terminated(status, 0)
		status.State = waiting(reasonCreating, "")
		return
	}
	failing := c.behavior.Fault == CrashLoop || c.behavior.Fault == Exit
	if wait := status.State.Waiting; wait != nil && failing && wait.Reason == reasonCrashLoop && status.Image == c.spec.Image {
		c.crashAgain()
		return
	}
	if status.State.Running == nil && !c.start() {
		return
	}

	policy := c.pod.Spec.RestartPolicy
	switch {
	case failing && policy == corev1.RestartPolicyNever && !c.sidecar():
		if c.ranItsTime() {
			status.State = c.terminated(status, 1)
		}
	case failing:
		if c.behavior.Fault == CrashLoop || c.ranItsTime() {
			c.crash()
		}
	case !c.sidecar() && (c.init || policy != corev1.RestartPolicyAlways):
		if c.ranItsTime() {
			status.State = c.terminated(status, 0)
		}
	}
}

func (c containerStep) ranItsTime() bool {
	return !c.behavior.KeepRunning && c.passed(c.times.started, c.behavior.RunTime)
}

// start starts the container, or says in its state what holds it back.
func (c containerStep) start() bool {
	status := c.status
	if status.ContainerID == "" {
		status.Image = c.spec.Image // otherwise it names the last container's, as the image ID does
	}
	switch {
	case !c.passed(c.times.seen, c.behavior.StartDelay):
		status.State = waiting(reasonCreating, "")
		return false
	case c.behavior.Fault == ImagePull:
		status.State = waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", c.spec.Image))
		return false
	}
	if status.ContainerID != "" {
		status.RestartCount++
	}
	status.Image = c.spec.Image
	status.ImageID = cmp.Or(c.behavior.ImageID, imageID(c.spec.Image))
	status.ContainerID = c.id()
	status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: c.stamp()}}
	c.times.started = c.now
	return true
}

// crash records a restart that ended as the run before it did.
func (c containerStep) crash() {
	c.status.RestartCount++
	c.status.ContainerID = c.id()
	c.status.LastTerminationState = c.terminated(c.status, 1)
	c.status.State = waiting(reasonCrashLoop, "back-off restarting failed container "+c.spec.Name)
	c.times.started = c.now
}

func (c containerStep) crashAgain() {
	period := c.behavior.RunTime
	if c.behavior.Fault == Exit {
		period += 20 * time.Millisecond << min(c.status.RestartCount, 14)
	}
	if period > 0 && c.passed(c.times.started, period) {
		c.crash()
	}
}

func (c containerStep) id() string {
	return fmt.Sprintf("formation://%x", sha256.Sum256(fmt.Append(nil, c.pod.UID, c.spec.Name, c.status.RestartCount)))
}

func (s *podStep) terminated(container *corev1.ContainerStatus, code int32) corev1.ContainerState {
	state := &corev1.ContainerStateTerminated{ExitCode: code, Reason: "Completed", StartedAt: s.stamp(), FinishedAt: s.stamp(), ContainerID: container.ContainerID}
	if code != 0 {
		state.Reason = "Error"
	}
	if running := container.State.Running; running != nil {
		state.StartedAt = running.StartedAt
	}
	return corev1.ContainerState{Terminated: state}
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

// imageID returns repository@digest, with a made-up digest unless image has one.
func imageID(image string) string {
	repository, digest, pinned := strings.Cut(image, "@")
	if !pinned {
		digest = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(image)))
	}
	if tag := strings.LastIndex(repository, ":"); tag > strings.LastIndex(repository, "/") {
		repository = repository[:tag]
	}
	return repository + "@" + digest
}
