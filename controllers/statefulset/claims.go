package statefulset

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

// claimIndex finds the claims of one template and set: it is their name less the ordinal.
const claimIndex = "stem"

func claimKeys(claim client.Object) []string {
	if stem, _, _, ok := splitOrdinal(claim.GetName()); ok {
		return []string{claim.GetNamespace() + "/" + stem}
	}
	return nil
}

// newClaims returns an ordinal's claims. They have their owner from the start, which saves a write each.
func (s statefulSet) newClaims(key string) (claims []client.Object) {
	for _, template := range s.templates {
		claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Name: template.Name + "-" + s.podName(key), Labels: map[string]string{},
			Annotations: template.Annotations, Finalizers: template.Finalizers, OwnerReferences: template.OwnerReferences,
		}}
		maps.Copy(claim.Labels, template.Labels)
		maps.Copy(claim.Labels, s.Spec.Selector.MatchLabels)
		claim.OwnerReferences, _ = s.ownersOf(claim, s.podName(key), nil, false)
		claims = append(claims, claim)
	}
	return claims
}

// claims is what a set's existing claims ask of a pass. The controller never deletes a
// claim: it gives it an owner, and the garbage collector does the rest.
type claims struct {
	edits     []formation.Resource
	conflicts []string
	// holdDelete keeps a pod until its claims have the right owner, since its going decides theirs.
	holdDelete map[int]formation.Health
	// holdCreate keeps a pod from starting on a claim that is about to be collected.
	holdCreate map[int]formation.Health
	// missingFor has the ordinals whose pod is pending, and lacks a claim.
	missingFor map[int]bool
}

func (s statefulSet) claims(ctx context.Context, view formation.View, pods map[int]*corev1.Pod) (*claims, error) {
	c := &claims{holdDelete: map[int]formation.Health{}, holdCreate: map[int]formation.Health{}, missingFor: map[int]bool{}}
	for _, template := range s.templates {
		existing, err := formation.ListShared(ctx, view, &corev1.PersistentVolumeClaim{},
			client.InNamespace(s.Namespace), client.MatchingFields{claimIndex: s.Namespace + "/" + template.Name + "-" + s.Name})
		if err != nil {
			return nil, err
		}
		found := make(map[int]bool, len(existing))
		for _, claim := range existing {
			_, _, ordinal, _ := splitOrdinal(claim.Name)
			found[ordinal] = true
			c.review(s, claim, claim.Name[len(template.Name)+1:], ordinal, pods[ordinal])
		}
		for ordinal, pod := range pods {
			if pod.Status.Phase == corev1.PodPending && !found[ordinal] {
				c.missingFor[ordinal] = true
			}
		}
	}
	slices.SortFunc(c.edits, func(a, b formation.Resource) int { return strings.Compare(a.Name(), b.Name()) })
	slices.Sort(c.conflicts)
	c.conflicts = c.conflicts[:min(len(c.conflicts), maxConflicts)]
	return c, nil
}

// maxConflicts bounds the events about claims that another controller has.
const maxConflicts = 10

// review looks at one claim. Its pod is nil if the ordinal has none.
func (c *claims) review(s statefulSet, claim *corev1.PersistentVolumeClaim, podName string, ordinal int, pod *corev1.Pod) {
	wait := func(reason, message string) formation.Health {
		return workload.Waiting(reason, message, claim.Name)
	}
	if s.ofPredecessor(claim, podName, pod) {
		if _, whenScaled := s.deletesClaims(); pod == nil && whenScaled && s.inRange(ordinal) && refersTo(claim, "Pod", podName) {
			c.holdCreate[ordinal] = wait("ClaimStale", "Pod "+s.Namespace+"/"+podName+": waiting for the claim %s of an earlier pod to be collected")
		}
		return
	}
	// A claim with no pod may be an earlier set's, or a backup. It can lose our reference, and gains none.
	if pod == nil && !refersTo(claim, "StatefulSet", s.Name) {
		return
	}
	owners, rival := s.ownersOf(claim, podName, pod, !s.inRange(ordinal))
	if rival != nil {
		c.conflicts = append(c.conflicts, fmt.Sprintf("PersistentVolumeClaim %s is controlled by %s %s, so the retention policy does not apply to it", claim.Name, rival.Kind, rival.Name))
	}
	if claim.DeletionTimestamp != nil || len(owners)+len(claim.OwnerReferences) == 0 || equality.Semantic.DeepEqual(owners, claim.OwnerReferences) {
		return
	}
	c.holdDelete[ordinal] = wait("Progressing", "waiting for its claim %s to get the owner that the retention policy asks for")
	if pod == nil || pod.UID == "" || metav1.GetControllerOfNoCopy(pod) != nil { // an adoption comes first
		c.edits = append(c.edits, formation.Edit(claim, func(claim *corev1.PersistentVolumeClaim) { claim.OwnerReferences = owners }))
	}
}

func (s statefulSet) deletesClaims() (whenDeleted, whenScaled bool) {
	const remove = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	policy := s.Spec.PersistentVolumeClaimRetentionPolicy
	return policy != nil && policy.WhenDeleted == remove, policy != nil && policy.WhenScaled == remove
}

func refersTo(claim *corev1.PersistentVolumeClaim, kind, name string) bool {
	return slices.ContainsFunc(claim.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.Kind == kind && ref.Name == name })
}

// ofPredecessor reports whether a claim refers to an earlier set or pod of the same name.
// Its fate was decided then, and is left to the garbage collector.
func (s statefulSet) ofPredecessor(claim *corev1.PersistentVolumeClaim, podName string, pod *corev1.Pod) bool {
	return slices.ContainsFunc(claim.OwnerReferences, func(ref metav1.OwnerReference) bool {
		return ref.Kind == "StatefulSet" && ref.Name == s.Name && ref.UID != s.UID ||
			ref.Kind == "Pod" && ref.Name == podName && (pod == nil || ref.UID != pod.UID)
	})
}

// ownersOf returns the references that a claim should have. Rival is the foreign
// controller that keeps it from getting the one that the policy asks for.
func (s statefulSet) ownersOf(claim *corev1.PersistentVolumeClaim, podName string, pod *corev1.Pod, surplus bool) (owners []metav1.OwnerReference, rival *metav1.OwnerReference) {
	var wanted *metav1.OwnerReference
	switch whenDeleted, whenScaled := s.deletesClaims(); {
	case surplus && whenScaled && pod != nil:
		wanted = metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))
	case whenDeleted:
		wanted = metav1.NewControllerRef(s, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))
	}
	place := -1 // of ours, which keeps its place so that nothing is written for the order's sake
	for i, ref := range claim.OwnerReferences {
		if ref.Kind == "StatefulSet" && ref.Name == s.Name || ref.Kind == "Pod" && ref.Name == podName {
			place = len(owners)
			continue
		}
		if owners = append(owners, ref); ref.Controller != nil && *ref.Controller && wanted != nil {
			rival = &claim.OwnerReferences[i]
		}
	}
	switch {
	case wanted == nil || rival != nil:
		return owners, rival
	case place < 0:
		place = len(owners)
	}
	return slices.Insert(owners, place, *wanted), nil
}
