package builders

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
)

// mount adds v to the pod, unless it is there, mounts it in c, and returns its name.
// A volume with neither source nor template stands for the pod's volume of that name.
func (d *draft) mount(p check.Problems, c *corev1.Container, mount corev1.VolumeMount, v volume, noRoll bool) string {
	checkBeside(p, d.Meta.Namespace, v.builder)
	switch {
	case v.err != nil:
		p.Addf("%w", v.err)
		return ""
	case v.template != nil && d.Templates == nil:
		p.Addf("%q is a claim template, which only a StatefulSet can have: mount a PersistentVolumeClaim", v.name)
		return ""
	case v.template != nil:
		mount.Name = d.addTemplate(p, v)
	case v.source != nil:
		mount.Name = d.addVolume(p, v, mount.MountPath)
	default:
		mount.Name = v.name
	}
	c.VolumeMounts = layer.Union(c.VolumeMounts, []corev1.VolumeMount{*mount.DeepCopy()})
	d.setQuiet(mountLink(c.Name, mount.MountPath), noRoll)
	return mount.Name
}

func (d *draft) volumeIndex(name string) int {
	return slices.IndexFunc(d.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
}

func (d *draft) templateIndex(name string) int {
	if d.Templates == nil {
		return -1
	}
	return slices.IndexFunc(*d.Templates, func(t corev1.PersistentVolumeClaim) bool { return t.Name == name })
}

// addVolume returns the name that the source has in the pod.
func (d *draft) addVolume(p check.Problems, v volume, mountPath string) string {
	if name, ok := d.volumeNames[v.source]; ok {
		return name
	}
	name := v.name
	if name == "" {
		name = d.deriveVolumeName(v.source, mountPath)
	}
	switch i := d.volumeIndex(name); {
	case i < 0:
		d.Spec.Volumes = append(d.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: *v.source.DeepCopy()})
		d.volumeNames[v.source] = name
	case !equality.Semantic.DeepEqual(d.Spec.Volumes[i].VolumeSource, *v.source):
		p.Addf("the pod has another volume named %q: choose a name other than %s", name, check.List(d.VolumeNames()))
	}
	return name
}

// joinVolumes makes one volume of those with one source. It comes last, since until
// then a user can put another source behind one of the names and not the others.
func (d *draft) joinVolumes() {
	added := slices.Collect(maps.Values(d.volumeNames)) // what an Edit added keeps its name
	var kept []corev1.Volume
	for _, v := range d.Spec.Volumes {
		first := slices.IndexFunc(kept, func(have corev1.Volume) bool { return samePlace(&have.VolumeSource, &v.VolumeSource) })
		if first >= 0 && slices.Contains(added, v.Name) {
			d.repoint(v.Name, kept[first].Name)
		} else {
			kept = append(kept, v)
		}
	}
	d.Spec.Volumes = kept
}

func (d *draft) repoint(from, to string) {
	for c := range d.Containers() {
		for i, mount := range c.VolumeMounts {
			if mount.Name == from {
				c.VolumeMounts[i].Name = to
			}
		}
		c.VolumeMounts = layer.Union(nil, c.VolumeMounts)
		for i, device := range c.VolumeDevices {
			if device.Name == from {
				c.VolumeDevices[i].Name = to
			}
		}
	}
}

// samePlace is false for sources that give each volume a place of its own.
func samePlace(a, b *corev1.VolumeSource) bool {
	return a.EmptyDir == nil && a.Ephemeral == nil && a.CSI == nil && equality.Semantic.DeepEqual(a, b)
}

// volumeStem names a volume by what it is rather than by its position, so that
// another mount renames nothing. A change to it would restart pods.
func volumeStem(source *corev1.VolumeSource, mountPath string) string {
	switch {
	case source.ConfigMap != nil:
		return "configmap-" + source.ConfigMap.Name
	case source.Secret != nil:
		return "secret-" + source.Secret.SecretName
	case source.PersistentVolumeClaim != nil:
		return "claim-" + source.PersistentVolumeClaim.ClaimName
	case source.EmptyDir != nil:
		return "emptydir-" + mountPath
	}
	return "volume-" + mountPath
}

// deriveVolumeName returns a free name, or the one that was derived for the source before.
func (d *draft) deriveVolumeName(source *corev1.VolumeSource, mountPath string) string {
	stem := volumeStem(source, mountPath)
	name, taken := dnsLabel(stem), d.VolumeNames()
	for n := 2; slices.Contains(taken, name); n++ {
		if i := d.volumeIndex(name); i >= 0 && samePlace(&d.Spec.Volumes[i].VolumeSource, source) {
			break
		}
		name = dnsLabel(fmt.Sprintf("%s-%d", stem, n))
	}
	return name
}

func (d *draft) addTemplate(p check.Problems, v volume) string {
	spec := v.template.DeepCopy()
	if len(spec.AccessModes) == 0 {
		spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	// A template gets no labels: it can never change, and they may.
	if i := d.templateIndex(v.name); i < 0 {
		*d.Templates = append(*d.Templates, corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: v.name}, Spec: *spec})
	} else if !equality.Semantic.DeepEqual((*d.Templates)[i].Spec, *spec) {
		p.Addf("the pod has another claim template named %q: choose a name other than %s", v.name, check.List(d.VolumeNames()))
	}
	return v.name
}

func (d *draft) addEnvFrom(c *corev1.Container, source corev1.EnvFromSource, noRoll bool) {
	c.EnvFrom = layer.Union(c.EnvFrom, []corev1.EnvFromSource{*source.DeepCopy()})
	for _, in := range envFromInputs(source) {
		d.setQuiet(link{container: c.Name, prefix: source.Prefix, input: in}, noRoll)
	}
}
