package collaset

import (
	"cmp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
)

// A decorationPatch is the content of a PodDecoration's revision.
type decorationPatch struct {
	Name     string                      `json:"name"`
	Weight   int32                       `json:"weight"`
	Template v1alpha1.DecorationTemplate `json:"template"`
}

// decorate returns a copy of a template with the patches applied in order of weight, so that the
// heaviest wins. A patch cannot change the selector's labels, or the controller's own.
func decorate(template *corev1.PodTemplateSpec, patches []*decorationPatch, selector labels.Selector) *corev1.PodTemplateSpec {
	pod := template.DeepCopy()
	pod.Labels, pod.Annotations = labels.Merge(pod.Labels, nil), labels.Merge(pod.Annotations, nil)
	requirements, _ := selector.Requirements()
	protected := func(key string) bool {
		return strings.HasPrefix(key, "formation/") || slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() == key })
	}
	slices.SortFunc(patches, func(a, b *decorationPatch) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), strings.Compare(a.Name, b.Name))
	})
	for _, o := range patches {
		patch := o.Template.DeepCopy()
		for _, m := range patch.Metadata {
			patchKeys(pod.Labels, m.Labels, m.PatchPolicy, protected)
			patchKeys(pod.Annotations, m.Annotations, m.PatchPolicy, func(string) bool { return false })
		}
		patchContainers(&pod.Spec, patch, template.Spec.Containers)
		patchScheduling(&pod.Spec, patch)
	}
	return pod
}

func patchKeys(values, patch map[string]string, policy v1alpha1.PatchPolicy, protected func(string) bool) {
	for key, value := range patch {
		old, taken := values[key]
		switch {
		case protected(key), taken && policy != v1alpha1.PatchOverwrite && policy != v1alpha1.PatchMergeJSON:
			continue
		case taken && policy == v1alpha1.PatchMergeJSON:
			// A value that is not JSON is replaced, as a merge patch replaces a value that is not an object.
			if merged, err := jsonpatch.MergePatch([]byte(old), []byte(value)); err == nil {
				value = string(merged)
			}
		}
		values[key] = value
	}
}

func containerName(c corev1.Container) string { return c.Name }
func volumeName(v corev1.Volume) string       { return v.Name }

// patchContainers adds a patch's containers and volumes, and patches the primary containers. Those
// are only the template's own, and never a sidecar from an earlier patch.
func patchContainers(pod *corev1.PodSpec, patch *v1alpha1.DecorationTemplate, primary []corev1.Container) {
	named := func(name string) func(corev1.Container) bool {
		return func(c corev1.Container) bool { return c.Name == name }
	}
	for _, c := range patch.InitContainers {
		if !slices.ContainsFunc(pod.InitContainers, named(c.Name)) {
			pod.InitContainers = append(pod.InitContainers, c)
		}
	}
	for _, p := range patch.PrimaryContainers {
		for i, target := range primary {
			if !targets(p, target.Name, i, len(primary)) {
				continue
			}
			c := &pod.Containers[slices.IndexFunc(pod.Containers, named(target.Name))]
			c.Image = cmp.Or(p.Image, c.Image)
			c.Env = overwrite(c.Env, func(e corev1.EnvVar) string { return e.Name }, p.Env...)
			c.VolumeMounts = overwrite(c.VolumeMounts, func(m corev1.VolumeMount) string { return m.Name }, p.VolumeMounts...)
		}
	}
	var before []corev1.Container
	for _, sidecar := range patch.Containers {
		if sidecar.InjectPolicy == v1alpha1.InjectAfter || slices.ContainsFunc(pod.Containers, named(sidecar.Name)) {
			pod.Containers = overwrite(pod.Containers, containerName, sidecar.Container)
		} else {
			before = append(before, sidecar.Container)
		}
	}
	pod.Containers = append(before, pod.Containers...)
	pod.Volumes = overwrite(pod.Volumes, volumeName, patch.Volumes...)
}

func targets(p v1alpha1.PrimaryContainerPatch, name string, position, count int) bool {
	switch p.TargetPolicy {
	case v1alpha1.TargetByName:
		return name == p.Name
	case v1alpha1.TargetFirst:
		return position == 0
	case v1alpha1.TargetLast:
		return position == count-1
	default:
		return true
	}
}

func patchScheduling(pod *corev1.PodSpec, patch *v1alpha1.DecorationTemplate) {
	pod.Tolerations = overwrite(pod.Tolerations, func(t corev1.Toleration) string { return t.Key }, patch.Tolerations...)
	pod.RuntimeClassName = cmp.Or(patch.RuntimeClassName, pod.RuntimeClassName)
	if patch.Affinity == nil {
		return
	}
	pod.Affinity = cmp.Or(patch.Affinity.OverrideAffinity, pod.Affinity)
	if terms := patch.Affinity.NodeSelectorTerms; len(terms) > 0 {
		pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{})
		pod.Affinity.NodeAffinity = cmp.Or(pod.Affinity.NodeAffinity, &corev1.NodeAffinity{})
		required := &pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		*required = cmp.Or(*required, &corev1.NodeSelector{})
		(*required).NodeSelectorTerms = append((*required).NodeSelectorTerms, terms...)
	}
}

// overwrite merges items into a list by key. The items of a key replace all the list's entries of
// that key, at the position of the first. Items with a new key are appended. The result's order
// is deterministic, since a change of order would recreate pods.
func overwrite[T any](list []T, key func(T) string, items ...T) []T {
	placed := map[string]int{}
	for _, item := range items {
		k := key(item)
		same := func(other T) bool { return key(other) == k }
		at := slices.IndexFunc(list, same)
		if placed[k] == 0 {
			list = slices.DeleteFunc(list, same)
		}
		if at < 0 {
			at = len(list)
		}
		list = slices.Insert(list, at+placed[k], item)
		placed[k]++
	}
	return list
}
