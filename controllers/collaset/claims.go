package collaset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/history"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

// What a claim carries beside its set's name and its ID. A claim that is to be retained has
// no owner reference, so it has its own name too: a copy of it is then nobody's.
const (
	templateLabel = "formation/pvc-template-name"
	hashLabel     = "formation/pvc-template-hash"
	claimNameKey  = "formation/claim-name"
)

type claimTemplate struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              corev1.PersistentVolumeClaimSpec `json:"spec"`
	Hash              string                           `json:"-"`
}

func (t claimTemplate) made(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && claim.DeletionTimestamp == nil && claim.Labels[templateLabel] == t.Name && claim.Labels[hashLabel] == t.Hash
}

// claimHash leaves out what can change in place, and what makes no difference to a claim.
// If it ever moved, pods would get empty claims. So it is not of the Go type's own encoding,
// whose order and empty fields change with k8s.io/api.
func claimHash(spec corev1.PersistentVolumeClaimSpec) string {
	spec.Resources = corev1.VolumeResourceRequirements{Limits: spec.Resources.Limits}
	spec.VolumeAttributesClassName, spec.AccessModes = nil, slices.Sorted(slices.Values(spec.AccessModes))
	if spec.VolumeMode != nil && *spec.VolumeMode == corev1.PersistentVolumeFilesystem {
		spec.VolumeMode = nil
	}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec) // an API type always converts
	dropUnset(fields)
	data, _ := json.Marshal(fields)
	return history.ShortHash(data)
}

// dropUnset removes nulls and empty objects. An empty string stays: as a class, it means none.
func dropUnset(fields map[string]any) {
	for name, value := range fields {
		object, isObject := value.(map[string]any)
		if dropUnset(object); value == nil || isObject && len(object) == 0 {
			delete(fields, name)
		}
	}
}

func sameClaims(a, b []claimTemplate) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(x claimTemplate) bool {
		return !slices.ContainsFunc(b, func(y claimTemplate) bool { return x.Name == y.Name && x.Hash == y.Hash })
	})
}

func sizeOf(spec corev1.PersistentVolumeClaimSpec) *resource.Quantity {
	return spec.Resources.Requests.Storage()
}

// claimIndex finds a set's claims, and those that any set has had for an ID and a template.
const claimIndex = "collaset"

func claimKeys(claim client.Object) []string {
	l := claim.GetLabels()
	if l[v1alpha1.CollaSetKey] == "" || !genuine(claim) {
		return nil
	}
	return []string{claim.GetNamespace() + "/" + l[v1alpha1.CollaSetKey], placeKey(claim.GetNamespace(), l[v1alpha1.InstanceIDKey], l[templateLabel], l[hashLabel])}
}

func placeKey(parts ...string) string { return strings.Join(parts, "/") }

func genuine(claim client.Object) bool {
	return claim.GetAnnotations()[claimNameKey] == claim.GetName()
}

// claims is a set's existing claims, and this pass's writes to them.
type claims struct {
	set     *collaSet
	byName  map[string]*corev1.PersistentVolumeClaim
	byID    map[string][]*corev1.PersistentVolumeClaim
	pending map[string]formation.Resource // one for each claim
}

func (c *collaSet) listClaims(key string) ([]*corev1.PersistentVolumeClaim, error) {
	found, err := formation.ListShared(c.ctx, c.view, &corev1.PersistentVolumeClaim{}, client.InNamespace(c.Namespace), client.MatchingFields{claimIndex: key})
	slices.SortFunc(found, func(a, b *corev1.PersistentVolumeClaim) int { return strings.Compare(a.Name, b.Name) })
	return found, err
}

func (c *collaSet) readClaims() error {
	own, err := c.listClaims(c.Namespace + "/" + c.Name)
	c.claims = &claims{
		set: c, pending: map[string]formation.Resource{},
		byName: make(map[string]*corev1.PersistentVolumeClaim, len(own)), byID: make(map[string][]*corev1.PersistentVolumeClaim, len(own)),
	}
	for _, claim := range own {
		// One that an earlier set of this name controls is about to be collected.
		if id := claim.Labels[v1alpha1.InstanceIDKey]; c.mayHave(claim) {
			c.claims.byName[claim.Name], c.claims.byID[id] = claim, append(c.claims.byID[id], claim)
		}
	}
	return err
}

func (c *collaSet) mayHave(claim *corev1.PersistentVolumeClaim) bool {
	controller := metav1.GetControllerOfNoCopy(claim)
	return controller == nil || controller.UID == c.UID
}

func (s *claims) writes() (all []formation.Resource) {
	for _, name := range slices.Sorted(maps.Keys(s.pending)) {
		all = append(all, s.pending[name])
	}
	return all
}

// edit has a claim's metadata changed, unless that would change nothing or it already has a write.
func (s *claims) edit(claim *corev1.PersistentVolumeClaim, change func(*metav1.ObjectMeta)) {
	next := metav1.ObjectMeta{Labels: labels.Merge(claim.Labels, nil), Annotations: labels.Merge(claim.Annotations, nil), OwnerReferences: slices.Clone(claim.OwnerReferences)}
	change(&next)
	if s.pending[claim.Name] == nil && claim.DeletionTimestamp == nil && (!maps.Equal(next.Labels, claim.Labels) ||
		!maps.Equal(next.Annotations, claim.Annotations) || !equality.Semantic.DeepEqual(next.OwnerReferences, claim.OwnerReferences)) {
		s.pending[claim.Name] = formation.Edit(claim, func(claim *corev1.PersistentVolumeClaim) {
			claim.Labels, claim.Annotations, claim.OwnerReferences = next.Labels, next.Annotations, next.OwnerReferences
		})
	}
}

func (c *collaSet) retention() v1alpha1.ClaimRetentionPolicy {
	return c.Spec.ScaleStrategy.PersistentVolumeClaimRetentionPolicy
}

// setOwner leaves whenDeleted to the garbage collector, which then honours every way to delete the set.
func (c *collaSet) setOwner(claim *metav1.ObjectMeta, owned bool) {
	ours := func(ref metav1.OwnerReference) bool { return ref.UID == c.UID }
	if !owned {
		claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, ours)
	} else if !slices.ContainsFunc(claim.OwnerReferences, ours) {
		claim.OwnerReferences = append(claim.OwnerReferences, c.controllerRef())
	}
}

// mark makes a claim an instance's.
func (c *collaSet) mark(claim *metav1.ObjectMeta, in *instance) {
	claim.Labels[v1alpha1.CollaSetKey], claim.Labels[v1alpha1.InstanceIDKey] = c.Name, in.key
	delete(claim.Labels, orphanedLabel)
	c.setOwner(claim, c.retention().WhenDeleted == v1alpha1.DeleteClaims)
}

func (s *claims) keepOwners() {
	owned := s.set.retention().WhenDeleted == v1alpha1.DeleteClaims
	for _, claim := range s.byName {
		if metav1.IsControlledBy(claim, s.set) != owned {
			s.edit(claim, func(claim *metav1.ObjectMeta) { s.set.setOwner(claim, owned) })
		}
	}
}

// mounted returns those of a pod's claims that some CollaSet has made for it.
func (c *collaSet) mounted(pod *corev1.Pod) (found []*corev1.PersistentVolumeClaim) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim := c.claims.byName[volume.PersistentVolumeClaim.ClaimName]
		if other := (&corev1.PersistentVolumeClaim{}); claim == nil && c.get(volume.PersistentVolumeClaim.ClaimName, other) {
			claim = other
		}
		if claim != nil && genuine(claim) && claim.Labels[templateLabel] == volume.Name {
			found = append(found, claim)
		}
	}
	return found
}

// assignClaims gives each instance the claims of the version that it is to have, which for
// one that a partition holds back is not the newest.
func (c *collaSet) assignClaims() {
	for _, in := range c.instances {
		var mounted []*corev1.PersistentVolumeClaim
		if in.pod != nil {
			mounted = slices.DeleteFunc(c.mounted(in.pod), func(claim *corev1.PersistentVolumeClaim) bool { return !c.mayHave(claim) })
		}
		if in.excluded {
			c.orphanClaims(in, mounted)
			continue
		}
		if b := c.blueprint(in.next().revision); b != nil && !in.leaving() {
			for _, template := range b.Claims {
				in.claims = append(in.claims, c.claimFor(in, template, mounted))
			}
		}
		for _, claim := range mounted {
			if claim.Labels[v1alpha1.CollaSetKey] != c.Name || claim.Labels[v1alpha1.InstanceIDKey] != in.key {
				c.claims.edit(claim, func(claim *metav1.ObjectMeta) { c.mark(claim, in) })
			}
		}
		if in.pod != nil && in.change.how == unchanged {
			c.reviewClaims(in, mounted)
		}
	}
	c.claims.keepOwners()
}

// reviewClaims looks at an instance whose pod is up to date.
func (c *collaSet) reviewClaims(in *instance, mounted []*corev1.PersistentVolumeClaim) {
	unmounted := func(claim *corev1.PersistentVolumeClaim) bool {
		return !slices.ContainsFunc(mounted, func(other *corev1.PersistentVolumeClaim) bool { return other.Name == claim.Name })
	}
	switch {
	case slices.ContainsFunc(in.claims, unmounted) && in.pod.Spec.NodeName == "":
		in.change.how = byRecreating // its claim is gone, so it would wait for ever
	case slices.ContainsFunc(in.claims, unmounted), !in.available() || in.leaving():
	case c.retention().WhenScaled == v1alpha1.DeleteClaims: // not before the new ones work, so a bad edit can be taken back
		for _, claim := range c.claims.byID[in.key] {
			if unmounted(claim) && claim.DeletionTimestamp == nil {
				c.claims.pending[claim.Name] = formation.Discard(claim)
			}
		}
	}
}

// release reports whether the claims of an ID that is leaving have been dealt with.
func (s *claims) release(in *instance) (done bool) {
	done = true
	for _, claim := range s.byID[in.key] {
		if claim.DeletionTimestamp == nil && s.set.retention().WhenScaled == v1alpha1.DeleteClaims {
			s.pending[claim.Name], done = formation.Discard(claim), false
		}
	}
	return done
}

func (c *collaSet) claimFor(in *instance, template claimTemplate, mounted []*corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	for _, candidates := range [...][]*corev1.PersistentVolumeClaim{mounted, c.claims.byID[in.key]} {
		if i := slices.IndexFunc(candidates, template.made); i >= 0 {
			c.maintain(in, candidates[i], template)
			return candidates[i]
		}
	}
	if claim := c.abandoned(in, template); claim != nil {
		c.claims.edit(claim, func(claim *metav1.ObjectMeta) { c.mark(claim, in) })
		in.hold = formation.Waiting(status.ReasonProgressing, "waiting for the claim %s of an earlier set to be adopted", claim.Name)
		return claim
	}
	return c.newClaim(in, template)
}

// maintain brings a claim up to its template. Its spec has a write of its own, as it may be refused for good.
func (c *collaSet) maintain(in *instance, claim *corev1.PersistentVolumeClaim, template claimTemplate) {
	c.claims.edit(claim, func(claim *metav1.ObjectMeta) {
		addOthers(claim.Labels, template.Labels)
		addOthers(claim.Annotations, template.Annotations)
		c.mark(claim, in)
	})
	size, class := *sizeOf(template.Spec), cmp.Or(template.Spec.VolumeAttributesClassName, claim.Spec.VolumeAttributesClassName)
	grows := sizeOf(claim.Spec).Cmp(size) < 0
	if c.claims.pending[claim.Name] == nil && claim.Status.Phase == corev1.ClaimBound && (grows || !ptr.Equal(class, claim.Spec.VolumeAttributesClassName)) {
		c.claims.pending[claim.Name] = formation.Edit(claim, func(claim *corev1.PersistentVolumeClaim) {
			if claim.Spec.VolumeAttributesClassName = class; grows {
				claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: size}
			}
		})
	}
}

// addOthers copies all but our own keys.
func addOthers(to, from map[string]string) {
	for key, value := range from {
		if !strings.HasPrefix(key, "formation/") {
			to[key] = value
		}
	}
}

// abandoned returns a claim that a set which is gone has retained for the same ID, or nil.
func (c *collaSet) abandoned(in *instance, template claimTemplate) *corev1.PersistentVolumeClaim {
	if in.pod != nil {
		return nil
	}
	candidates, err := c.listClaims(placeKey(c.Namespace, in.key, template.Name, template.Hash))
	c.note(err)
	for _, claim := range candidates {
		former := claim.Labels[v1alpha1.CollaSetKey]
		if !template.made(claim) || !c.mayHave(claim) || !c.selector.Matches(labels.Set(claim.Labels)) || c.get(former, &v1alpha1.CollaSet{}) {
			continue
		}
		pods, err := c.podsOf(former)
		if c.note(err); !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Labels[v1alpha1.InstanceIDKey] == in.key }) {
			return claim
		}
	}
	return nil
}

// newClaim has a name that is free: an excluded pod keeps its claims, and their ID is used again.
func (c *collaSet) newClaim(in *instance, template claimTemplate) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Labels: labels.Merge(template.Labels, c.Spec.Selector.MatchLabels), Finalizers: template.Finalizers,
	}}
	for try := 0; try == 0 || c.get(claim.Name, &corev1.PersistentVolumeClaim{}); try++ {
		suffix := history.ShortHash([]byte(placeKey(c.Name, template.Name, template.Hash, strconv.Itoa(try))))
		claim.Name = fmt.Sprintf("%s-%s-%s-%s", c.Name, template.Name, in.key, suffix[max(len(suffix)-5, 0):])
	}
	claim.Labels[templateLabel], claim.Labels[hashLabel] = template.Name, template.Hash
	claim.Annotations = labels.Merge(template.Annotations, labels.Set{claimNameKey: claim.Name})
	c.mark(&claim.ObjectMeta, in)
	return claim
}
