package collaset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
)

// A change takes a pod from one version to another.
type change struct {
	method   method
	obstacle string // why the change cannot be made in place, if it cannot
	from, to *corev1.PodTemplateSpec
}

// A method is a way to update a pod.
type method uint8

const (
	unchanged method = iota
	// byRelabelling is for versions that make the same pod, as when only a claim has grown.
	byRelabelling
	inPlace       // drain the pod, and patch its images and metadata
	byRecreating  // delete the pod, and create another with the same ID
	byReplacing   // delete the pod once a successor with another ID is available
	updateRefused // the policy is InPlaceOnly, and the change cannot be made in place
)

// touchesPod reports whether the method changes more than a pod's revision labels.
func (m method) touchesPod() bool { return m != unchanged && m != byRelabelling }

// keepsPod reports whether the method reaches the new version with the same pod.
func (m method) keepsPod() bool { return m == byRelabelling || m == inPlace }

// updateMethod returns the least disruptive way to move a pod from one version to the other.
// It ignores podUpgradePolicy, which chooseChanges applies afterwards.
func (c *collaSet) updateMethod(from, to version) change {
	if from.equal(to) {
		return change{}
	}
	key := [2]string{from.String(), to.String()}
	if known, found := c.changes[key]; found {
		return known
	}
	next := change{method: byRecreating, from: c.template(from), to: c.template(to)}
	switch {
	case next.from == nil || next.to == nil:
		next.obstacle = "a ControllerRevision that it was made from is gone"
	case !sameClaims(c.templatesAt(from.revision).Claims, c.templatesAt(to.revision).Claims):
		next.obstacle = "volumeClaimTemplates has changed in more than a size"
	case equality.Semantic.DeepEqual(next.from, next.to):
		next.method = byRelabelling
	default:
		if a, b := immutablePart(next.from), immutablePart(next.to); equality.Semantic.DeepEqual(a, b) {
			next.method = inPlace
		} else {
			before, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(a) // a template always converts
			after, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(b)
			next.obstacle = "its " + firstDifference(before, after)[1:] + " would change"
		}
	}
	c.changes[key] = next
	return next
}

// immutablePart returns a copy of a template without the fields that can change in place.
func immutablePart(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	fixed := template.DeepCopy()
	fixed.Labels, fixed.Annotations = nil, nil
	for i := range fixed.Spec.Containers {
		fixed.Spec.Containers[i].Image = ""
	}
	return fixed
}

// firstDifference returns the path of the first difference between two JSON values, such as ".spec.volumes[0]".
func firstDifference(a, b any) string {
	switch a := a.(type) {
	case map[string]any:
		if b, ok := b.(map[string]any); ok {
			for _, key := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))) {
				if !reflect.DeepEqual(a[key], b[key]) {
					return "." + key + firstDifference(a[key], b[key])
				}
			}
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
			for i := range a {
				if !reflect.DeepEqual(a[i], b[i]) {
					return fmt.Sprintf("[%d]%s", i, firstDifference(a[i], b[i]))
				}
			}
		}
	}
	return ""
}

// lastStatusKey is an annotation that a pod has from an update in place until that update has taken effect.
const lastStatusKey = "formation/last-pod-status"

type lastStatus struct {
	Containers map[string]lastContainer `json:"containerStates,omitempty"`
}

// A lastContainer is a container that has to restart with a new image.
type lastContainer struct {
	LatestImage string `json:"latestImage"`
	// The other fields describe the container that ran before the update.
	Image       string `json:"lastImage"`
	ImageID     string `json:"lastImageID,omitempty"`
	ContainerID string `json:"lastContainerID,omitempty"`
}

func lastStatusOf(pod *corev1.Pod) (last lastStatus) {
	if json.Unmarshal([]byte(pod.Annotations[lastStatusKey]), &last) != nil {
		return lastStatus{} // with nothing to wait for, the pod's readiness decides
	}
	return last
}

// applyTo is a three-way merge: it makes in the pod only the changes between the two templates.
func (ch change) applyTo(pod *corev1.Pod) {
	mergeKeys(pod.Labels, ch.from.Labels, ch.to.Labels)
	mergeKeys(pod.Annotations, ch.from.Annotations, ch.to.Annotations)
	last := lastStatus{map[string]lastContainer{}}
	maps.Copy(last.Containers, lastStatusOf(pod).Containers)
	pod.Spec.Containers = slices.Clone(pod.Spec.Containers)
	for i, wanted := range ch.to.Spec.Containers {
		j := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == wanted.Name })
		if j < 0 || wanted.Image == ch.from.Spec.Containers[i].Image || wanted.Image == pod.Spec.Containers[j].Image {
			continue
		}
		// If the container from before an earlier patch still runs, its entry stays: it is still the one that has to go.
		state, entry := containerStatus(pod, wanted.Name), last.Containers[wanted.Name]
		if entry.LatestImage == "" || entry.ContainerID != state.ContainerID {
			entry = lastContainer{Image: pod.Spec.Containers[j].Image, ImageID: state.ImageID, ContainerID: state.ContainerID}
		}
		entry.LatestImage = wanted.Image
		pod.Spec.Containers[j].Image = wanted.Image
		last.Containers[wanted.Name] = entry
	}
	text, _ := json.Marshal(last) // it has only strings
	pod.Annotations[lastStatusKey] = string(text)
}

func mergeKeys(live, from, to map[string]string) {
	for key := range from {
		if _, kept := to[key]; !kept {
			delete(live, key)
		}
	}
	for key, value := range to {
		if before, was := from[key]; !was || before != value {
			live[key] = value
		}
	}
}

func containerStatus(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for i := range pod.Status.ContainerStatuses {
		if pod.Status.ContainerStatuses[i].Name == container {
			return pod.Status.ContainerStatuses[i]
		}
	}
	return corev1.ContainerStatus{}
}

// pendingRestart returns a container that has yet to restart for an update in place, or "".
func pendingRestart(pod *corev1.Pod) string {
	if pod.Annotations[lastStatusKey] == "" {
		return ""
	}
	last := lastStatusOf(pod)
	observed := cmp.Or(pod.Status.ObservedGeneration, pod.Generation) >= pod.Generation
	for _, container := range pod.Spec.Containers {
		entry := last.Containers[container.Name]
		// If the images differ, the set did not change this container, or someone has changed it since.
		if entry.LatestImage == container.Image && !entry.tookEffect(containerStatus(pod, container.Name), observed) {
			return container.Name
		}
	}
	return ""
}

// tookEffect reports whether a container runs its latest image. Observed says whether the kubelet
// has seen the pod's latest spec. The image in status is no evidence: it may show either tag, and
// a new tag may have the old digest.
func (c lastContainer) tookEffect(now corev1.ContainerStatus, observed bool) bool {
	reverted := c.LatestImage == c.Image
	newDigest := now.ImageID != "" && c.ImageID != "" && now.ImageID != c.ImageID
	if newDigest && !reverted {
		return true
	}
	if !observed {
		return false // a new container could only be the old one after a crash
	}
	newContainer := now.ContainerID != "" && now.ContainerID != c.ContainerID
	revertedInTime := reverted && now.State.Running != nil
	return newContainer || revertedInTime
}
