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
	how      method
	why      string // it cannot be made in place
	from, to *corev1.PodTemplateSpec
}

type method uint8

const (
	unchanged method = iota
	// byRelabelling is for versions that make the same pod, as when only a claim has grown.
	byRelabelling
	inPlace
	byRecreating
	byReplacing
	notAtAll
)

// changeBetween returns the gentlest.
func (c *collaSet) changeBetween(from, to version) change {
	if from.is(to) {
		return change{}
	}
	key := [2]string{from.String(), to.String()}
	if known, found := c.changes[key]; found {
		return known
	}
	next := change{how: byRecreating, from: c.template(from), to: c.template(to)}
	switch {
	case next.from == nil || next.to == nil:
		next.why = "a ControllerRevision that it was made from is gone"
	case !sameClaims(c.blueprint(from.revision).Claims, c.blueprint(to.revision).Claims):
		next.why = "volumeClaimTemplates has changed in more than a size"
	case equality.Semantic.DeepEqual(next.from, next.to):
		next.how = byRelabelling
	default:
		if a, b := fixedPart(next.from), fixedPart(next.to); equality.Semantic.DeepEqual(a, b) {
			next.how = inPlace
		} else {
			before, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(a) // a template always converts
			after, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(b)
			next.why = "its " + firstDifference(before, after)[1:] + " would change"
		}
	}
	c.changes[key] = next
	return next
}

// fixedPart returns a template without what can change in place.
func fixedPart(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	fixed := template.DeepCopy()
	fixed.Labels, fixed.Annotations = nil, nil
	for i := range fixed.Spec.Containers {
		fixed.Spec.Containers[i].Image = ""
	}
	return fixed
}

// firstDifference returns its path in two JSON values that differ.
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

// lastStatusKey is an annotation from an update in place until that has taken effect.
const lastStatusKey = "formation/last-pod-status"

type lastStatus struct {
	Containers map[string]lastContainer `json:"containerStates,omitempty"`
}

// A lastContainer is one that has to restart.
type lastContainer struct {
	LatestImage string `json:"latestImage"`
	// The others are of the container that ran before.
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
		// If the one before an earlier patch is still there, it is the one that has to go.
		state, entry := stateOf(pod, wanted.Name), last.Containers[wanted.Name]
		if entry.LatestImage == "" || entry.ContainerID != state.ContainerID {
			entry = lastContainer{Image: pod.Spec.Containers[j].Image, ImageID: state.ImageID, ContainerID: state.ContainerID}
		}
		entry.LatestImage, pod.Spec.Containers[j].Image = wanted.Image, wanted.Image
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

func stateOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for i := range pod.Status.ContainerStatuses {
		if pod.Status.ContainerStatuses[i].Name == container {
			return pod.Status.ContainerStatuses[i]
		}
	}
	return corev1.ContainerStatus{}
}

// restarting returns a container that has yet to take an update in place, or "". It goes by
// the container's ID: a new tag may have the old digest, and status may show either tag.
func restarting(pod *corev1.Pod) string {
	if pod.Annotations[lastStatusKey] == "" {
		return ""
	}
	// Before the kubelet has seen the change, a new container is one that has crashed.
	last, seen := lastStatusOf(pod), cmp.Or(pod.Status.ObservedGeneration, pod.Generation) >= pod.Generation
	for _, container := range pod.Spec.Containers {
		entry, state := last.Containers[container.Name], stateOf(pod, container.Name)
		switch {
		case entry.LatestImage != container.Image: // it was not changed, or someone has since
		case state.ImageID != entry.ImageID && state.ImageID != "" && entry.ImageID != "" && container.Image != entry.Image:
		case seen && state.ContainerID != entry.ContainerID && state.ContainerID != "":
		case seen && container.Image == entry.Image && state.State.Running != nil: // it was taken back in time
		default:
			return container.Name
		}
	}
	return ""
}
