package builders

import (
	"iter"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/formation"
)

// An input is a ConfigMap or a Secret.
type input struct {
	secret bool
	name   string
}

// A link is one way in which a container reads an input.
type link struct {
	container string
	// A mount is known by its path alone, so it stays the same link when a user
	// puts another volume behind it.
	mountPath        string
	variable, prefix string
	input            input
}

func mountLink(container, mountPath string) link {
	return link{container: container, mountPath: path.Clean(mountPath)}
}

// rollOn returns the ConfigMaps and Secrets that the pods are linked to. Pods that
// run to an end roll on none, or a finished Job would run again.
func (b *workload[Self, Object]) rollOn() formation.Inputs {
	_, d := b.finish(check.Problems{})
	return d.rollOn()
}

// rollOn reads the finished pod, so it does not matter how a link got there.
func (d *draft) rollOn() (inputs formation.Inputs) {
	if restart := d.Spec.RestartPolicy; restart != "" && restart != corev1.RestartPolicyAlways {
		return inputs
	}
	for c := range d.Containers() {
		for l, in := range d.links(c) {
			switch {
			case d.quiet[l]:
			case in.secret:
				inputs.Secrets = append(inputs.Secrets, in.name)
			default:
				inputs.ConfigMaps = append(inputs.ConfigMaps, in.name)
			}
		}
	}
	slices.Sort(inputs.ConfigMaps)
	slices.Sort(inputs.Secrets)
	return formation.Inputs{ConfigMaps: slices.Compact(inputs.ConfigMaps), Secrets: slices.Compact(inputs.Secrets)}
}

func (d *draft) links(c *corev1.Container) iter.Seq2[link, input] {
	return func(yield func(link, input) bool) {
		more := true
		each := func(l link, inputs []input) {
			for _, in := range inputs {
				if l.mountPath == "" {
					l.input = in
				}
				more = more && yield(l, in)
			}
		}
		for _, mount := range c.VolumeMounts {
			if i := d.volumeIndex(mount.Name); i >= 0 {
				each(mountLink(c.Name, mount.MountPath), volumeInputs(d.Spec.Volumes[i].VolumeSource))
			}
		}
		for _, source := range c.EnvFrom {
			each(link{container: c.Name, prefix: source.Prefix}, envFromInputs(source))
		}
		for _, variable := range c.Env {
			each(link{container: c.Name, variable: variable.Name}, envInputs(variable))
		}
	}
}

const nothingToRollOn = "rollOnChange is only for a ConfigMap or a Secret: remove it"

func (d *draft) holdsInputs(volume string) bool {
	i := d.volumeIndex(volume)
	return i >= 0 && len(volumeInputs(d.Spec.Volumes[i].VolumeSource)) > 0
}

func volumeInputs(source corev1.VolumeSource) (inputs []input) {
	if source.ConfigMap != nil {
		inputs = append(inputs, input{name: source.ConfigMap.Name})
	}
	if source.Secret != nil {
		inputs = append(inputs, input{secret: true, name: source.Secret.SecretName})
	}
	if source.Projected != nil {
		for _, part := range source.Projected.Sources {
			if part.ConfigMap != nil {
				inputs = append(inputs, input{name: part.ConfigMap.Name})
			}
			if part.Secret != nil {
				inputs = append(inputs, input{secret: true, name: part.Secret.Name})
			}
		}
	}
	return inputs
}

func envFromInputs(source corev1.EnvFromSource) []input {
	switch {
	case source.SecretRef != nil:
		return []input{{secret: true, name: source.SecretRef.Name}}
	case source.ConfigMapRef != nil:
		return []input{{name: source.ConfigMapRef.Name}}
	}
	return nil
}

func envInputs(variable corev1.EnvVar) []input {
	switch from := variable.ValueFrom; {
	case from == nil:
	case from.SecretKeyRef != nil:
		return []input{{secret: true, name: from.SecretKeyRef.Name}}
	case from.ConfigMapKeyRef != nil:
		return []input{{name: from.ConfigMapKeyRef.Name}}
	}
	return nil
}

// setQuiet says whether a link leaves the pods alone when its content changes. Few do, so only those are kept.
func (d *draft) setQuiet(l link, quiet bool) {
	if quiet {
		d.quiet[l] = true
	} else {
		delete(d.quiet, l)
	}
}
