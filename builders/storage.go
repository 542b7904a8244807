package builders

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/formation-sdk/formation/builders/config"
	"github.com/formation-sdk/formation/builders/internal/check"
	"github.com/formation-sdk/formation/builders/internal/layer"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/internal/kinds"
)

// storage is what all layers say about one volume of one workload. Its Type is
// empty only if it takes the workload's own volume of that name as it is.
type storage struct {
	config.StorageConfig
	top     Layer // the highest layer that names it
	subject string
}

func storageVisibility(s config.StorageConfig) visibility {
	if len(s.Visibility) == 0 {
		return visibility{{pod: wildcard, container: wildcard}}
	}
	return parseVisibility(s.Visibility)
}

// storage depends only on the workload's kind and name, which no later call can
// change. So Configure can return the claims that Create will mount.
func (d *draft) storage(layers []Layer) (all []storage) {
	for _, l := range layers {
		for i, s := range l.settings.Storage {
			if !d.concerns(l.owner, storageVisibility(s)) {
				continue
			}
			at := slices.IndexFunc(all, func(have storage) bool { return have.Name == s.Name })
			if at < 0 {
				at, all = len(all), append(all, storage{})
			}
			all[at] = storage{layer.Storage(all[at].StorageConfig, s), l, l.subject(".storage[%d]", i)}
		}
	}
	for i := range all {
		s := &all[i].StorageConfig
		if s.Type = d.storageType(*s); s.Type == config.StorageConfigTypeCreate {
			s.ClaimName = shorten(cmp.Or(s.ClaimName, d.fullName+"-"+s.Name), kinds.MaxNameLength(kinds.Claim))
		}
	}
	return all
}

func (d *draft) storageType(s config.StorageConfig) config.StorageConfigType {
	switch {
	case layer.Exists(s):
		return config.StorageConfigTypeExisting
	case s.Type != "" || !layer.DescribesClaim(s):
		return s.Type
	case d.Templates != nil && s.ClaimName == "":
		return config.StorageConfigTypeTemplate
	}
	return config.StorageConfigTypeCreate
}

// claimsFor makes one claim of those that have the same name and settings. If the
// settings differ, both stay, and the engine reports that.
func claimsFor(workloads []Workload) (claims []formation.Resource) {
	made := map[[2]string]*corev1.PersistentVolumeClaimSpec{}
	for _, w := range workloads {
		layers := w.plan().layers
		if !slices.ContainsFunc(layers, func(l Layer) bool { return len(l.settings.Storage) > 0 }) {
			continue
		}
		for _, s := range w.outline().storage(layers) {
			if s.Type != config.StorageConfigTypeCreate || s.Size == nil {
				continue
			}
			key, spec := [2]string{w.placement(), s.ClaimName}, s.claimSpec()
			if !equality.Semantic.DeepEqual(made[key], spec) {
				claim := claimOf(s.ClaimName, spec)
				claim.parent = w
				claims, made[key] = append(claims, claim), spec
			}
		}
	}
	return claims
}

func (s storage) claimSpec() *corev1.PersistentVolumeClaimSpec {
	spec := claimSpec(*s.Size)
	layer.Claim(spec, s.StorageConfig)
	return spec
}

func (d *draft) applyStorage(layers []Layer) {
	for _, l := range layers {
		for i, s := range l.settings.Storage {
			d.checkVisibility(d.problems.In("%s", l.subject(".storage[%d]", i)), l, s.Visibility)
		}
	}
	for _, s := range d.storage(layers) {
		p := d.problems.In("%s", s.subject)
		if !s.wellFormed(p) || !d.takes(p, s) {
			continue
		}
		name := d.provide(p, s)
		d.allowVolume(s.top, s.subject, name)
		for _, c := range d.visible(s.top.owner, storageVisibility(s.StorageConfig)) {
			if s.MountPath != "" {
				mount := corev1.VolumeMount{MountPath: s.MountPath, SubPath: ptr.Deref(s.SubPath, ""), ReadOnly: ptr.Deref(s.ReadOnly, false)}
				d.mount(p, c, mount, volume{name: name}, false)
			}
			for _, mount := range c.VolumeMounts {
				if mount.Name == name && s.RollOnChange != nil {
					d.quiet[mountLink(c.Name, mount.MountPath)] = !*s.RollOnChange
				}
			}
		}
	}
}

func (s storage) wellFormed(p check.Problems) bool {
	const template, existing, create = config.StorageConfigTypeTemplate, config.StorageConfigTypeExisting, config.StorageConfigTypeCreate
	switch {
	case s.Name == "":
		p.Addf("name is empty")
	case !slices.Contains([]config.StorageConfigType{"", template, existing, create}, s.Type):
		check.OneOf(p, "type", s.Type, template, existing, create)
	case s.Type == existing && layer.DescribesClaim(s.StorageConfig):
		p.Addf("size, storageClassName and accessModes do not go with an existing volume")
	case s.Type == existing && (s.Source == nil) == (s.ClaimName == ""):
		p.Addf("an existing volume needs either claimName or source")
	case s.Type != existing && s.Source != nil:
		p.Addf("source goes only with the type existing, not %s", s.Type)
	case s.Type == template && s.ClaimName != "":
		p.Addf("claimName does not go with the type template, whose claims are named after their pods")
	case s.Type == create && s.Size == nil:
		p.Addf("size is needed to create a claim")
	case s.MountPath == "" && (s.SubPath != nil || s.ReadOnly != nil):
		p.Addf("subPath and readOnly need a mountPath")
	case s.Type == "" && s.MountPath == "" && s.RollOnChange == nil:
		p.Addf("it changes nothing: set size, claimName, source or mountPath")
	default:
		return true
	}
	return false
}

// takes reports whether the storage is for this workload, and reports it if it is for none.
func (d *draft) takes(p check.Problems, s storage) bool {
	seen, isTemplate := storageVisibility(s.StorageConfig), s.Type == config.StorageConfigTypeTemplate
	sees := func(w *draft) bool { return len(w.visible(s.top.owner, seen)) > 0 }
	takes := func(w *draft) bool {
		isNew := s.Type != "" && s.MountPath != ""
		return sees(w) && (!isTemplate || w.Templates != nil) && (isNew || slices.Contains(w.VolumeNames(), w.resolve(s.Name)))
	}
	switch {
	case takes(d):
		return true
	case !s.top.anywhere(d, sees):
		d.checkVisibility(p, s.top, s.Visibility) // which may be a lower layer's
	case isTemplate && d.Templates == nil:
		d.checkTemplateIsUsed(p, s.top, seen)
	case s.Type == config.StorageConfigTypeCreate: // the claim is made in any case
		p.Addf("the claim %s would be mounted nowhere: set mountPath, narrow visibility, or name one of the volumes (it has: %s)", s.ClaimName, check.List(d.VolumeNames()))
	case !sees(d) || s.top.anywhere(d, takes):
	case s.Type == "":
		p.Addf("there is no volume %q (%s): for a new one, set size, claimName or source", s.Name, s.top.choices(d, (*draft).VolumeNames))
	default:
		p.Addf("there is no volume %q (%s): for a new one, set mountPath", s.Name, s.top.choices(d, (*draft).VolumeNames))
	}
	return false
}

// provide puts the volume in the pod, in place of the author's of that name, and
// returns what it is called there.
func (d *draft) provide(p check.Problems, s storage) string {
	name := d.resolve(s.Name)
	switch template := d.templateIndex(name); {
	case s.Type == "":
		return name
	case s.Type == config.StorageConfigTypeTemplate && template >= 0:
		layer.Claim(&(*d.Templates)[template].Spec, s.StorageConfig)
		return name
	case s.Type == config.StorageConfigTypeTemplate && s.Size == nil:
		p.Addf("size is needed for a new claim template")
		return name
	case template >= 0:
		*d.Templates = slices.Delete(*d.Templates, template, template+1)
	}
	d.Spec.Volumes = slices.DeleteFunc(d.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	if s.Type == config.StorageConfigTypeTemplate {
		return d.addTemplate(p, volume{name: name, template: s.claimSpec()})
	}
	added := d.addVolume(p, volume{name: name, source: s.source()}, s.MountPath)
	for c := range d.Containers() {
		for i := range c.VolumeMounts {
			if c.VolumeMounts[i].Name == name {
				c.VolumeMounts[i].Name = added // another name, if the pod has that source already
			}
		}
	}
	return added
}

func (s storage) source() *corev1.VolumeSource {
	if s.Source == nil {
		return ExistingClaim(s.ClaimName).volume().source
	}
	return &corev1.VolumeSource{
		ConfigMap: s.Source.ConfigMap, Secret: s.Source.Secret, EmptyDir: s.Source.EmptyDir,
		CSI: s.Source.CSI, HostPath: s.Source.HostPath, NFS: s.Source.NFS,
	}
}
