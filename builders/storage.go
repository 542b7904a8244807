package builders

import (
	"cmp"
	"path"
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
	// inferred says that no layer gave a type or a claim's name, named that one gave
	// the name, and setsRoll that the highest one has rollOnChange.
	inferred, named, setsRoll bool
	// exposed says that a user gave the volume a source, or said where it is mounted.
	exposed bool
}

func storageVisibility(s config.StorageConfig) visibility {
	if len(s.Visibility) == 0 {
		return visibility{{pod: wildcard, container: wildcard}}
	}
	return parseVisibility(s.Visibility)
}

// storage depends only on the workload's kind and name, which no later call can
// change. So Configure can return the claims that Create will mount.
func (d *draft) storage() []storage {
	return d.storageWhere(func(string) bool { return true })
}

func (d *draft) storageWhere(wanted func(name string) bool) (all []storage) {
	for _, l := range d.plan.layers {
		for i, s := range l.settings.Storage {
			if !wanted(s.Name) || !d.concerns(l.owner, storageVisibility(s)) {
				continue
			}
			at := slices.IndexFunc(all, func(have storage) bool { return have.Name == s.Name })
			if at < 0 {
				at, all = len(all), append(all, storage{})
			}
			merged := layer.Storage(all[at].StorageConfig, s)
			all[at] = storage{
				StorageConfig: merged, top: l, subject: l.subject(".storage[%d]", i),
				inferred: merged.Type == "" && merged.ClaimName == "", named: merged.ClaimName != "", setsRoll: s.RollOnChange != nil,
				exposed: all[at].exposed || exposes(l, s),
			}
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

// exposes is false for the author's settings, and for those that only say whether pods roll.
func exposes(l Layer, s config.StorageConfig) bool {
	onlyRoll := equality.Semantic.DeepEqual(s, config.StorageConfig{Name: s.Name, RollOnChange: s.RollOnChange})
	return l.origin == fromUser && !onlyRoll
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

// claimsFor returns the claims that the workloads' storage asks to have created.
func claimsFor(workloads []Workload) (claims []formation.Resource) {
	type request struct {
		storage
		workload Workload
		claim    *PersistentVolumeClaimBuilder
	}
	requests := map[[2]string]request{}
	for _, w := range workloads {
		plan := w.plan()
		if !slices.ContainsFunc(plan.layers, func(l Layer) bool { return len(l.settings.Storage) > 0 }) {
			continue
		}
		d := w.outline()
		for _, s := range d.storage() {
			// A workload without containers may yet get those that the storage is for.
			forOthers := len(d.Spec.Containers) > 0 && !s.fits(d) && s.top.anywhere(d, s.fits)
			if s.Type != config.StorageConfigTypeCreate || s.Size == nil || forOthers {
				continue
			}
			plan.claimed = plus(plan.claimed, s.Name)
			key := [2]string{w.placement(), s.ClaimName}
			switch first, asked := requests[key]; {
			case !asked:
				claim := claimOf(s.ClaimName, s.claimSpec())
				claim.parent = w
				claims, requests[key] = append(claims, claim), request{s, w, claim}
			case first.named && s.named && equality.Semantic.DeepEqual(first.claimSpec(), s.claimSpec()):
				first.claim.step(func(c *corev1.PersistentVolumeClaim, p check.Problems) { checkBeside(p, c.Namespace, w) })
			default:
				first.claim.fail("%s for %s %s and %s for %s %s both ask for it: give each its own claimName, or both the same claimName, size, class and modes",
					first.subject, first.workload.Type(), first.workload.Name(), s.subject, w.Type(), w.Name())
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

func (d *draft) applyStorage() {
	for _, l := range d.plan.layers {
		for i, s := range l.settings.Storage {
			d.checkVisibility(d.problems.In("%s", l.subject(".storage[%d]", i)), l, s.Visibility)
		}
	}
	for _, s := range d.storage() {
		p := d.problems.In("%s", s.subject)
		if !s.wellFormed(p) || !d.takes(p, s) || !d.provide(p, s) {
			continue
		}
		d.allow(s.top, s.subject, config.FieldStorage, true)
		if s.exposed {
			d.allowVolume(s.top, s.subject, s.Name)
		}
		if s.setsRoll && !d.holdsInputs(s.Name) {
			p.Addf(nothingToRollOn)
		}
		for _, c := range d.visible(s.top.owner, storageVisibility(s.StorageConfig)) {
			s.mountIn(c)
			for _, mount := range c.VolumeMounts {
				if mount.Name == s.Name && s.RollOnChange != nil {
					d.setQuiet(mountLink(c.Name, mount.MountPath), !*s.RollOnChange)
				}
			}
		}
	}
}

// mountIn adds a mount, or changes the one that the volume has at that path.
func (s storage) mountIn(c *corev1.Container) {
	if s.MountPath == "" {
		return
	}
	i := slices.IndexFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool {
		return m.Name == s.Name && path.Clean(m.MountPath) == path.Clean(s.MountPath)
	})
	if i < 0 {
		i, c.VolumeMounts = len(c.VolumeMounts), append(c.VolumeMounts, corev1.VolumeMount{Name: s.Name, MountPath: s.MountPath})
	}
	mount := &c.VolumeMounts[i]
	mount.SubPath, mount.ReadOnly = ptr.Deref(s.SubPath, mount.SubPath), ptr.Deref(s.ReadOnly, mount.ReadOnly)
}

func (s storage) wellFormed(p check.Problems) bool {
	const template, existing, create = config.StorageConfigTypeTemplate, config.StorageConfigTypeExisting, config.StorageConfigTypeCreate
	switch {
	case s.Name == "":
		p.Addf("name is empty")
	case !slices.Contains([]config.StorageConfigType{"", template, existing, create}, s.Type):
		check.OneOf(p, "type", s.Type, template, existing, create)
	case s.Type == existing && layer.DescribesClaim(s.StorageConfig):
		p.Addf("size, storageClassName and accessModes do not go with an existing volume: for a new, empty one, set type to create or template")
	case s.Type == existing && (s.Source == nil) == (s.ClaimName == ""):
		p.Addf("an existing volume needs either claimName or source")
	case s.Type != existing && s.Source != nil:
		p.Addf("source goes only with the type existing, not %s", s.Type)
	case s.Type == template && s.ClaimName != "":
		p.Addf("claimName does not go with the type template, whose claims are named after their pods")
	case s.MountPath == "" && (s.SubPath != nil || s.ReadOnly != nil):
		p.Addf("subPath and readOnly need a mountPath")
	case s.Type == "" && s.MountPath == "" && s.RollOnChange == nil:
		p.Addf("it changes nothing: set size, claimName, source or mountPath")
	default:
		return true
	}
	return false
}

func (s storage) isNew() bool { return s.Type != "" && s.MountPath != "" }

func (s storage) sees(d *draft) bool {
	return len(d.visible(s.top.owner, storageVisibility(s.StorageConfig))) > 0
}

// fits reports whether a workload has what the storage needs. The volume that it
// changes may be the author's, or one that a layer adds.
func (s storage) fits(d *draft) bool {
	sameName := func(name string) bool { return name == s.Name }
	return s.sees(d) && (s.Type != config.StorageConfigTypeTemplate || d.Templates != nil) &&
		(s.isNew() || slices.Contains(d.VolumeNames(), s.Name) || slices.ContainsFunc(d.storageWhere(sameName), storage.isNew))
}

// takes reports whether the storage is for this workload, and reports it if it is for none.
func (d *draft) takes(p check.Problems, s storage) bool {
	switch {
	case s.fits(d):
		return true
	case !s.top.anywhere(d, s.sees):
		d.checkVisibility(p, s.top, s.Visibility) // which may be a lower layer's
	case s.Type == config.StorageConfigTypeTemplate && d.Templates == nil:
		d.checkTemplateIsUsed(p, s.top, storageVisibility(s.StorageConfig))
	case slices.Contains(d.plan.claimed, s.Name):
		p.Addf("the claim %s would be mounted nowhere: set mountPath, narrow visibility, or name one of the volumes (it has: %s)", s.ClaimName, check.List(d.VolumeNames()))
	case !s.sees(d) || s.top.anywhere(d, s.fits):
	case s.Type == "":
		p.Addf("there is no volume %q (%s): for a new one, set size, claimName or source", s.Name, s.top.choices(d, (*draft).VolumeNames))
	default:
		p.Addf("there is no volume %q (%s): for a new one, set mountPath", s.Name, s.top.choices(d, (*draft).VolumeNames))
	}
	return false
}

// provide puts the volume in the pod, in place of the author's of that name, and
// reports whether it could.
func (d *draft) provide(p check.Problems, s storage) bool {
	isTemplate, isCreated := s.Type == config.StorageConfigTypeTemplate, s.Type == config.StorageConfigTypeCreate
	own, template := d.volumeIndex(s.Name), d.templateIndex(s.Name)
	switch {
	case s.Type == "":
		return true
	case isTemplate && template >= 0:
		layer.Claim(&(*d.Templates)[template].Spec, s.StorageConfig)
		return true
	case (isTemplate || isCreated) && s.inferred && own >= 0 && d.Spec.Volumes[own].PersistentVolumeClaim != nil:
		// It reads as a resize, and would hide the data.
		p.Addf("volume %q is the claim %s, which these settings cannot change: to mount a new, empty claim in its place, set type to %s",
			s.Name, d.Spec.Volumes[own].PersistentVolumeClaim.ClaimName, s.Type)
	case (isTemplate || isCreated) && s.Size == nil:
		p.Addf("size is needed for a new claim")
	case isCreated && !slices.Contains(d.plan.claimed, s.Name):
		p.Addf("Configure returned no claim %s, since the workload did not need it then: add the containers before that call", s.ClaimName)
	default:
		d.removeVolume(s.Name)
		if isTemplate {
			d.addTemplate(p, volume{name: s.Name, template: s.claimSpec()})
		} else {
			d.addVolume(p, volume{name: s.Name, source: s.source()}, s.MountPath)
		}
		return true
	}
	return false
}

func (d *draft) removeVolume(name string) {
	d.Spec.Volumes = slices.DeleteFunc(d.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	if i := d.templateIndex(name); i >= 0 {
		*d.Templates = slices.Delete(*d.Templates, i, i+1)
	}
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
