package builders

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/builders/internal/check"
)

func (d *draft) applyLinks(layers ...Layer) {
	for _, l := range layers {
		for i, data := range l.links {
			d.applyLink(l, l.subject("[%d]", i), data)
		}
	}
}

func (d *draft) applyLink(l Layer, subject string, data config.LinkVolumeData) {
	p := d.problems.In("%s", subject)
	if l.origin != fromCode { // which names one container, and is checked as such
		d.checkVisibility(p, l, data.Visibility)
	}
	v := volume{name: data.VolumeMount.Name, source: data.VolumeSource, template: data.Template}
	if v.source != nil && *v.source == (corev1.VolumeSource{}) {
		v.source = nil
	}
	mounts := data.VolumeSource != nil || data.Template != nil || !equality.Semantic.DeepEqual(data.VolumeMount, corev1.VolumeMount{})
	if !wellFormed(p, data, v, mounts) {
		return
	}
	seen := parseVisibility(data.Visibility)
	if v.template != nil && d.Templates == nil {
		d.checkTemplateIsUsed(p, l, seen)
		mounts = false
	}
	noRoll := !ptr.Deref(data.RollOnChange, true)
	for _, c := range d.visible(l.owner, seen) {
		rolls := data.EnvFromSource != nil
		if mounts {
			name := d.mount(p, c, data.VolumeMount, v, noRoll)
			d.allowVolume(l, subject, name)
			rolls = rolls || d.holdsInputs(name)
		}
		if data.RollOnChange != nil && !rolls {
			p.Addf(nothingToRollOn)
		}
		if source := data.EnvFromSource; source != nil {
			d.addEnvFrom(c, *source, noRoll)
			d.allow(l, subject, config.FieldEnv, true)
			d.allow(l, subject, config.FieldSecrets, anySecret(envFromInputs(*source)))
		}
	}
}

func wellFormed(p check.Problems, data config.LinkVolumeData, v volume, mounts bool) bool {
	switch {
	case len(data.Visibility) == 0:
		p.Addf(`visibility is empty: list containers as <pod>.<container>, or "*.*" for all`)
	case !mounts && data.EnvFromSource == nil:
		p.Addf("it links nothing: set volumeSource, template or envFromSource")
	case v.source != nil && v.template != nil:
		p.Addf("it has both volumeSource and template: keep one")
	case mounts && data.VolumeMount.MountPath == "":
		p.Addf("volumeMount.mountPath is empty")
	case mounts && v.source == nil && v.name == "":
		p.Addf("volumeMount.name is empty, and only that of a volumeSource can be derived")
	default:
		return true
	}
	return false
}
