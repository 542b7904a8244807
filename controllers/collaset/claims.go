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

// The keys that a claim has besides its set's name and its ID. A retained claim has no owner
// reference, so it records its own name: a copy under another name is then not taken for the set's.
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

// matches reports whether a claim was made from this template, and is not being deleted.
func (t claimTemplate) matches(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && claim.DeletionTimestamp == nil && claim.Labels[templateLabel] == t.Name && claim.Labels[hashLabel] == t.Hash
}

// claimHash identifies the part of a claim template that cannot change in place. The hash is
// stored on claims: if it ever changed for the same template, pods would get new, empty claims.
// So it does not hash the Go type's own encoding, whose order and empty fields change with k8s.io/api.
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

// dropUnset removes nulls and empty objects. An empty string stays, since storageClassName: "" means no class.
func dropUnset(fields map[string]any) {
	for name, value := range fields {
		object, isObject := value.(map[string]any)
		dropUnset(object)
		emptyObject := isObject && len(object) == 0
		if value == nil || emptyObject {
			delete(fields, name)
		}
	}
}

// sameClaims reports whether a pod can keep its claims when it goes from one list of templates to the other.
func sameClaims(a, b []claimTemplate) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(x claimTemplate) bool {
		return !slices.ContainsFunc(b, func(y claimTemplate) bool { return x.Name == y.Name && x.Hash == y.Hash })
	})
}

func sizeOf(spec corev1.PersistentVolumeClaimSpec) *resource.Quantity {
	return spec.Resources.Requests.Storage()
}

// claimIndex has two keys for each claim. One finds all the claims of a set. The other finds the
// claims that any set has made for an ID from a template.
const claimIndex = "collaset"

func claimKeys(claim client.Object) []string {
	l := claim.GetLabels()
	if l[v1alpha1.CollaSetKey] == "" || !isOriginalClaim(claim) {
		return nil
	}
	return []string{claim.GetNamespace() + "/" + l[v1alpha1.CollaSetKey], joinKey(claim.GetNamespace(), l[v1alpha1.InstanceIDKey], l[templateLabel], l[hashLabel])}
}

func joinKey(parts ...string) string { return strings.Join(parts, "/") }

// isOriginalClaim reports whether a CollaSet has made this claim, and not just the claim that it is a copy of.
func isOriginalClaim(claim client.Object) bool {
	return claim.GetAnnotations()[claimNameKey] == claim.GetName()
}

// claims is a set's existing claims, and this pass's writes to them.
type claims struct {
	set     *collaSet
	byName  map[string]*corev1.PersistentVolumeClaim
	byID    map[string][]*corev1.PersistentVolumeClaim
	pending map[string]formation.Resource // at most one write for each claim, by name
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
		if !c.mayOwn(claim) {
			continue // for example, an earlier set of this name controls it, and it is about to be collected
		}
		id := claim.Labels[v1alpha1.InstanceIDKey]
		c.claims.byName[claim.Name] = claim
		c.claims.byID[id] = append(c.claims.byID[id], claim)
	}
	return err
}

// mayOwn reports whether a claim has no controller other than this set.
func (c *collaSet) mayOwn(claim *corev1.PersistentVolumeClaim) bool {
	controller := metav1.GetControllerOfNoCopy(claim)
	return controller == nil || controller.UID == c.UID
}

func (s *claims) writes() (all []formation.Resource) {
	for _, name := range slices.Sorted(maps.Keys(s.pending)) {
		all = append(all, s.pending[name])
	}
	return all
}

// edit queues a change to a claim's metadata. It does nothing if the change has no effect, if the
// claim is being deleted, or if the claim already has a write in this pass.
func (s *claims) edit(claim *corev1.PersistentVolumeClaim, change func(*metav1.ObjectMeta)) {
	if s.pending[claim.Name] != nil || claim.DeletionTimestamp != nil {
		return
	}
	next := metav1.ObjectMeta{Labels: labels.Merge(claim.Labels, nil), Annotations: labels.Merge(claim.Annotations, nil), OwnerReferences: slices.Clone(claim.OwnerReferences)}
	change(&next)
	if maps.Equal(next.Labels, claim.Labels) && maps.Equal(next.Annotations, claim.Annotations) &&
		equality.Semantic.DeepEqual(next.OwnerReferences, claim.OwnerReferences) {
		return
	}
	s.pending[claim.Name] = formation.Edit(claim, func(claim *corev1.PersistentVolumeClaim) {
		claim.Labels, claim.Annotations, claim.OwnerReferences = next.Labels, next.Annotations, next.OwnerReferences
	})
}

func (c *collaSet) retention() v1alpha1.ClaimRetentionPolicy {
	return c.Spec.ScaleStrategy.PersistentVolumeClaimRetentionPolicy
}

// setOwner adds or removes the set's owner reference. That is how whenDeleted works: the garbage
// collector deletes the claims, and so honours every propagation policy.
func (c *collaSet) setOwner(claim *metav1.ObjectMeta, owned bool) {
	ours := func(ref metav1.OwnerReference) bool { return ref.UID == c.UID }
	if !owned {
		claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, ours)
	} else if !slices.ContainsFunc(claim.OwnerReferences, ours) {
		claim.OwnerReferences = append(claim.OwnerReferences, c.controllerRef())
	}
}

// assignClaim gives a claim an instance's labels, and the owner that the retention policy asks for.
func (c *collaSet) assignClaim(claim *metav1.ObjectMeta, in *instance) {
	claim.Labels[v1alpha1.CollaSetKey], claim.Labels[v1alpha1.InstanceIDKey] = c.Name, in.key
	delete(claim.Labels, orphanedLabel)
	c.setOwner(claim, c.retention().WhenDeleted == v1alpha1.DeleteClaims)
}

// syncOwners applies whenDeleted to all the set's claims, including those whose ID is free.
func (s *claims) syncOwners() {
	owned := s.set.retention().WhenDeleted == v1alpha1.DeleteClaims
	for _, claim := range s.byName {
		if metav1.IsControlledBy(claim, s.set) != owned {
			s.edit(claim, func(claim *metav1.ObjectMeta) { s.set.setOwner(claim, owned) })
		}
	}
}

// mounted returns the claims of a pod that this or another CollaSet has made from a template.
func (c *collaSet) mounted(pod *corev1.Pod) (found []*corev1.PersistentVolumeClaim) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim := c.claims.byName[volume.PersistentVolumeClaim.ClaimName]
		if claim == nil { // an included pod's claim does not have this set's label yet
			claim = &corev1.PersistentVolumeClaim{}
			if !c.get(volume.PersistentVolumeClaim.ClaimName, claim) {
				continue
			}
		}
		if isOriginalClaim(claim) && claim.Labels[templateLabel] == volume.Name {
			found = append(found, claim)
		}
	}
	return found
}

// assignClaims gives each instance the claims of its next version. For an instance that a
// partition holds back, those are not the claims of the updated revision.
func (c *collaSet) assignClaims() {
	for _, in := range c.instances {
		var mounted []*corev1.PersistentVolumeClaim
		if in.pod != nil {
			mounted = slices.DeleteFunc(c.mounted(in.pod), func(claim *corev1.PersistentVolumeClaim) bool { return !c.mayOwn(claim) })
		}
		if in.excluded() {
			c.orphanClaims(in, mounted)
			continue
		}
		if b := c.templatesAt(in.nextVersion().revision); b != nil && !in.leaving() {
			for _, template := range b.Claims {
				in.claims = append(in.claims, c.claimFor(in, template, mounted))
			}
		}
		for _, claim := range mounted {
			if claim.Labels[v1alpha1.CollaSetKey] != c.Name || claim.Labels[v1alpha1.InstanceIDKey] != in.key {
				c.claims.edit(claim, func(claim *metav1.ObjectMeta) { c.assignClaim(claim, in) })
			}
		}
		if in.pod != nil && in.change.method == unchanged {
			c.reviewClaims(in, mounted)
		}
	}
	c.claims.syncOwners()
}

// reviewClaims is for an instance whose pod is up to date. It recreates a pod that can never be
// scheduled, and under whenScaled: Delete it deletes the claims that a new template has superseded.
func (c *collaSet) reviewClaims(in *instance, mounted []*corev1.PersistentVolumeClaim) {
	unmounted := func(claim *corev1.PersistentVolumeClaim) bool {
		return !slices.ContainsFunc(mounted, func(other *corev1.PersistentVolumeClaim) bool { return other.Name == claim.Name })
	}
	if slices.ContainsFunc(in.claims, unmounted) {
		if in.pod.Spec.NodeName == "" {
			in.change.method = byRecreating // the pod's claim is gone, so it would be pending for ever
		}
		return
	}
	// The old claims stay until the pod works on the new ones, so that a bad edit can be taken back.
	if !in.available() || in.leaving() || c.retention().WhenScaled != v1alpha1.DeleteClaims {
		return
	}
	for _, claim := range c.claims.byID[in.key] {
		if unmounted(claim) && claim.DeletionTimestamp == nil {
			c.claims.pending[claim.Name] = formation.Discard(claim)
		}
	}
}

// release applies whenScaled to the claims of an ID that is leaving. It reports whether no delete
// is left to send, so that the ID can be freed.
func (s *claims) release(in *instance) (done bool) {
	done = true
	for _, claim := range s.byID[in.key] {
		if claim.DeletionTimestamp == nil && s.set.retention().WhenScaled == v1alpha1.DeleteClaims {
			s.pending[claim.Name] = formation.Discard(claim)
			done = false
		}
	}
	return done
}

// claimFor returns an instance's claim for a template. It prefers the claim that the pod mounts,
// then another of the same ID, then one that a deleted set has left, and otherwise builds a new one.
func (c *collaSet) claimFor(in *instance, template claimTemplate, mounted []*corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	for _, candidates := range [...][]*corev1.PersistentVolumeClaim{mounted, c.claims.byID[in.key]} {
		if i := slices.IndexFunc(candidates, template.matches); i >= 0 {
			c.syncClaim(in, candidates[i], template)
			return candidates[i]
		}
	}
	if claim := c.claimOfDeletedSet(in, template); claim != nil {
		c.claims.edit(claim, func(claim *metav1.ObjectMeta) { c.assignClaim(claim, in) })
		in.hold = formation.Waiting(status.ReasonProgressing, "waiting for the claim %s of an earlier set to be adopted", claim.Name)
		return claim
	}
	return c.newClaim(in, template)
}

// syncClaim updates a claim from its template. The spec is written separately, after the metadata,
// because the API server may refuse a change to the spec for good.
func (c *collaSet) syncClaim(in *instance, claim *corev1.PersistentVolumeClaim, template claimTemplate) {
	c.claims.edit(claim, func(claim *metav1.ObjectMeta) {
		copyUserKeys(claim.Labels, template.Labels)
		copyUserKeys(claim.Annotations, template.Annotations)
		c.assignClaim(claim, in)
	})
	size, class := *sizeOf(template.Spec), cmp.Or(template.Spec.VolumeAttributesClassName, claim.Spec.VolumeAttributesClassName)
	grows := sizeOf(claim.Spec).Cmp(size) < 0
	specChanges := grows || !ptr.Equal(class, claim.Spec.VolumeAttributesClassName)
	if specChanges && c.claims.pending[claim.Name] == nil && claim.Status.Phase == corev1.ClaimBound {
		c.claims.pending[claim.Name] = formation.Edit(claim, func(claim *corev1.PersistentVolumeClaim) {
			claim.Spec.VolumeAttributesClassName = class
			if grows {
				claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: size}
			}
		})
	}
}

// copyUserKeys copies labels or annotations, except those that the controller manages.
func copyUserKeys(to, from map[string]string) {
	for key, value := range from {
		if !strings.HasPrefix(key, "formation/") {
			to[key] = value
		}
	}
}

// claimOfDeletedSet returns a claim that a deleted set has retained for the same ID and template,
// and that none of that set's pods still uses. It returns nil if there is none.
func (c *collaSet) claimOfDeletedSet(in *instance, template claimTemplate) *corev1.PersistentVolumeClaim {
	if in.pod != nil {
		return nil
	}
	candidates, err := c.listClaims(joinKey(c.Namespace, in.key, template.Name, template.Hash))
	c.recordError(err)
	for _, claim := range candidates {
		former := claim.Labels[v1alpha1.CollaSetKey]
		if !template.matches(claim) || !c.mayOwn(claim) || !c.selector.Matches(labels.Set(claim.Labels)) || c.get(former, &v1alpha1.CollaSet{}) {
			continue
		}
		pods, err := c.podsOf(former)
		c.recordError(err)
		if !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Labels[v1alpha1.InstanceIDKey] == in.key }) {
			return claim
		}
	}
	return nil
}

// newClaim builds a claim under a name that is free. The usual name may be taken, since an
// excluded pod keeps its claims while their ID is used again.
func (c *collaSet) newClaim(in *instance, template claimTemplate) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Labels: labels.Merge(template.Labels, c.Spec.Selector.MatchLabels), Finalizers: template.Finalizers,
	}}
	for try := 0; try == 0 || c.get(claim.Name, &corev1.PersistentVolumeClaim{}); try++ {
		suffix := history.ShortHash([]byte(joinKey(c.Name, template.Name, template.Hash, strconv.Itoa(try))))
		claim.Name = fmt.Sprintf("%s-%s-%s-%s", c.Name, template.Name, in.key, suffix[max(len(suffix)-5, 0):])
	}
	claim.Labels[templateLabel], claim.Labels[hashLabel] = template.Name, template.Hash
	claim.Annotations = labels.Merge(template.Annotations, labels.Set{claimNameKey: claim.Name})
	c.assignClaim(&claim.ObjectMeta, in)
	return claim
}
