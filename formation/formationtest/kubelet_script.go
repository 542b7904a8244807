package formationtest

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Behavior says how the [Kubelet] runs a pod. The zero value is a healthy pod
// that starts, finishes and stops at once.
type Behavior struct {
	// StartDelay is how long a container takes to start, the first time and
	// after a change of image.
	StartDelay time.Duration
	// RunTime is how long a container runs before it exits, if it does: in a pod
	// that runs to completion, or under [CrashLoop] or [Exit].
	RunTime time.Duration
	// StopDelay is how long a deleted pod stays, up to its grace period.
	StopDelay time.Duration
	// Fault is what goes wrong.
	Fault Fault
	// KeepRunning keeps a pod that runs to completion from finishing.
	KeepRunning bool
	// HoldTermination keeps a deleted pod as it is, even past its grace period.
	HoldTermination bool
	// ImageID is reported by the containers that start. The default is a digest
	// of the image's name, so that it changes with the image.
	ImageID string
}

// A Fault is a way for a container to fail. The zero value is none.
type Fault int

const (
	// ImagePull keeps a container that has not started in ImagePullBackOff. A new
	// pod stays Pending.
	ImagePull Fault = iota + 1
	// CrashLoop keeps a container in CrashLoopBackOff. Its restart count rises by
	// one, and again after every RunTime if that is set. Under the restart policy
	// Never it is the same as [Exit].
	CrashLoop
	// NeverReady lets a container run but fails its readiness probe.
	NeverReady
	// Exit ends a container with code 1 after RunTime. Under the restart policy
	// Never the pod fails. Otherwise it keeps restarting, ever more slowly, so a
	// Job reaches its backoffLimit either way.
	Exit
)

type script struct {
	match func(*corev1.Pod) (Behavior, bool)
	image string // if set, only containers of this image are affected
}

// Script sets the behavior of the pods for which match returns true. It affects
// their containers but not their init containers. The newest matching script
// wins. Adding or removing one re-examines all pods, so remove releases what the
// script held back.
//
// Match is called concurrently and often, and must not block or change the pod.
func (k *Kubelet) Script(match func(*corev1.Pod) (Behavior, bool)) (remove func()) {
	return k.addScript(script{match: match})
}

// ScriptImage is a [Kubelet.Script] for the pods, in any namespace, that use
// exactly this image. It affects the containers and init containers that use
// it, and leaves the others healthy.
func (k *Kubelet) ScriptImage(image string, b Behavior) (remove func()) {
	uses := func(c corev1.Container) bool { return c.Image == image }
	return k.addScript(script{image: image, match: func(pod *corev1.Pod) (Behavior, bool) {
		return b, slices.ContainsFunc(pod.Spec.Containers, uses) || slices.ContainsFunc(pod.Spec.InitContainers, uses)
	}})
}

func (k *Kubelet) addScript(s script) (remove func()) {
	removeScript := k.scripts.add(s)
	k.enqueue(k.pods.GetStore().ListKeys())
	return func() {
		removeScript()
		k.enqueue(k.pods.GetStore().ListKeys())
	}
}

// A role is the Behavior that one pod was given, and the containers it is for.
type role struct {
	Behavior
	image string
}

func (k *Kubelet) roleOf(pod *corev1.Pod) role {
	for _, s := range slices.Backward(k.scripts.all()) {
		if behavior, ok := s.match(pod); ok {
			return role{Behavior: behavior, image: s.image}
		}
	}
	return role{}
}

// of returns the behavior of one of the pod's containers.
func (r role) of(container *corev1.Container, init bool) Behavior {
	if container.Image == r.image || (r.image == "" && !init) {
		return r.Behavior
	}
	return Behavior{}
}
