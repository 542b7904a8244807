package check

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/builders/internal/pods"
)

func volumes(p Problems, w pods.Parts) {
	names := once[string]{}
	for _, name := range w.VolumeNames() {
		valid(p, "volume name", name, content.IsDNS1123Label)
		if names.repeats(name) {
			p.Addf("two volumes or claim templates are named %q", name)
		}
	}
	for _, volume := range w.Spec.Volumes {
		source(p.In("volume %q", volume.Name), volume.VolumeSource)
	}
	if w.Templates != nil {
		for i, template := range *w.Templates {
			claim(p.In("claim template %q", template.Name), &(*w.Templates)[i].Spec)
		}
	}
}

func source(p Problems, s corev1.VolumeSource) {
	switch {
	case !exactlyOne(p, "the source", s, "configMap, secret, emptyDir or persistentVolumeClaim"):
	case s.ConfigMap != nil:
		reference(p, "configMap.name", s.ConfigMap.Name)
		files(p, s.ConfigMap.DefaultMode, s.ConfigMap.Items)
	case s.Secret != nil:
		reference(p, "secret.secretName", s.Secret.SecretName)
		files(p, s.Secret.DefaultMode, s.Secret.Items)
	case s.Projected != nil:
		projected(p, s.Projected)
	case s.PersistentVolumeClaim != nil:
		reference(p, "claimName", s.PersistentVolumeClaim.ClaimName)
	case s.EmptyDir != nil && s.EmptyDir.SizeLimit != nil && s.EmptyDir.SizeLimit.Sign() < 0:
		p.Addf("emptyDir.sizeLimit is %s, and must not be negative", s.EmptyDir.SizeLimit)
	case s.HostPath != nil && (s.HostPath.Path == "" || climbs(s.HostPath.Path)):
		p.Addf(`hostPath.path %q must be a path without ".."`, s.HostPath.Path)
	case s.NFS != nil && (s.NFS.Server == "" || !path.IsAbs(s.NFS.Path)):
		p.Addf("nfs needs a server and an absolute path")
	case s.Ephemeral != nil && s.Ephemeral.VolumeClaimTemplate == nil:
		p.Addf("ephemeral needs a volumeClaimTemplate")
	case s.Ephemeral != nil:
		claim(p, &s.Ephemeral.VolumeClaimTemplate.Spec)
	case s.CSI != nil:
		reference(p, "csi.driver", strings.ToLower(s.CSI.Driver))
	}
}

func projected(p Problems, volume *corev1.ProjectedVolumeSource) {
	files(p, volume.DefaultMode, nil)
	for _, part := range volume.Sources {
		switch {
		case !exactlyOne(p, "a projected source", part, "configMap, secret or downwardAPI"):
		case part.ConfigMap != nil:
			reference(p, "configMap.name", part.ConfigMap.Name)
			files(p, nil, part.ConfigMap.Items)
		case part.Secret != nil:
			reference(p, "secret.name", part.Secret.Name)
			files(p, nil, part.Secret.Items)
		}
	}
}

func files(p Problems, defaultMode *int32, items []corev1.KeyToPath) {
	mode := func(field string, mode *int32) {
		if mode != nil {
			between(p, field, *mode, 0, 0o777)
		}
	}
	mode("defaultMode", defaultMode)
	for _, item := range items {
		if item.Key == "" || item.Path == "" || strings.HasPrefix(item.Path, "..") {
			p.Addf(`an item needs a key, and a path that does not start with ".."`)
		}
		relative(p, "items: path", item.Path)
		mode("items: mode", item.Mode)
	}
}

func climbs(text string) bool { return slices.Contains(strings.Split(text, "/"), "..") }

func relative(p Problems, field, text string) {
	if path.IsAbs(text) || climbs(text) {
		p.Addf(`%s %q must be a relative path without ".."`, field, text)
	}
}

func mounts(p Problems, c *corev1.Container, volumes []string) {
	taken := map[string]string{}
	for _, mount := range c.VolumeMounts {
		if mount.MountPath == "" {
			p.Addf("the mount of volume %q has no path", mount.Name)
			continue
		}
		p, at := p.In("mount %s", mount.MountPath), path.Clean("/"+mount.MountPath)
		if other, ok := taken[at]; ok {
			p.Addf("the path has two mounts, of the volumes %q and %q: move one", other, mount.Name)
		}
		taken[at] = mount.Name
		if !slices.Contains(volumes, mount.Name) {
			p.Addf("there is no volume %q (it has: %s)", mount.Name, List(volumes))
		}
		mountOptions(p, mount, c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false))
	}
}

func mountOptions(p Problems, mount corev1.VolumeMount, privileged bool) {
	relative(p, "subPath", mount.SubPath)
	relative(p, "subPathExpr", mount.SubPathExpr)
	if mount.SubPath != "" && mount.SubPathExpr != "" {
		p.Addf("it has both subPath and subPathExpr: keep one")
	}
	propagation := ptr.Deref(mount.MountPropagation, corev1.MountPropagationNone)
	Required(p, "mountPropagation", propagation, corev1.MountPropagationNone, corev1.MountPropagationHostToContainer, corev1.MountPropagationBidirectional)
	if propagation == corev1.MountPropagationBidirectional && !privileged {
		p.Addf("only a privileged container can have the mountPropagation %s", propagation)
	}
	recursive := ptr.Deref(mount.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled)
	Required(p, "recursiveReadOnly", recursive, corev1.RecursiveReadOnlyDisabled, corev1.RecursiveReadOnlyIfPossible, corev1.RecursiveReadOnlyEnabled)
	if recursive != corev1.RecursiveReadOnlyDisabled && (!mount.ReadOnly || propagation != corev1.MountPropagationNone) {
		p.Addf("recursiveReadOnly needs readOnly, and no mountPropagation")
	}
}

func claim(p Problems, spec *corev1.PersistentVolumeClaimSpec) {
	if size := spec.Resources.Requests.Storage(); size.Sign() <= 0 {
		p.Addf("size is %s, and must be above 0", size)
	}
	if class := spec.StorageClassName; class != nil && *class != "" {
		reference(p, "storageClassName", *class)
	}
	if spec.VolumeMode != nil {
		Required(p, "volumeMode", *spec.VolumeMode, corev1.PersistentVolumeFilesystem, corev1.PersistentVolumeBlock)
	}
	if len(spec.AccessModes) == 0 {
		p.Addf("accessModes is empty")
	}
	for _, mode := range spec.AccessModes {
		Required(p, "access mode", mode, corev1.ReadWriteOnce, corev1.ReadWriteOncePod, corev1.ReadWriteMany, corev1.ReadOnlyMany)
	}
	if len(spec.AccessModes) > 1 && slices.Contains(spec.AccessModes, corev1.ReadWriteOncePod) {
		p.Addf("access mode %s goes with no other", corev1.ReadWriteOncePod)
	}
}
