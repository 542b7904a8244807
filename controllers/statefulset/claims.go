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
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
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
	// holdDelete keeps a pod until its claims have the right owner, since that decides whether they go with it.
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

// review decides the edit and the holds for one claim. The pod is nil if the ordinal has none.
func (c *claims) review(s statefulSet, claim *corev1.PersistentVolumeClaim, podName string, ordinal int, pod *corev1.Pod) {
	wait := func(reason, message string) formation.Health {
		return formation.Waiting(reason, message, claim.Name)
	}
	if s.belongsToPredecessor(claim, podName, pod) {
		if _, whenScaled := s.deletesClaims(); pod == nil && whenScaled && s.inRange(ordinal) && refersTo(claim, "Pod", podName) {
			c.holdCreate[ordinal] = wait("ClaimStale", "Pod "+s.Namespace+"/"+podName+": waiting for the claim %s of an earlier pod to be collected")
		}
		return
	}
	// A claim with no pod may be an earlier set's, or a backup. It can lose our reference, and gains none.
	if pod == nil && !refersTo(claim, "StatefulSet", s.Name) {
		return
	}
	owners, otherController := s.ownersOf(claim, podName, pod, !s.inRange(ordinal))
	if otherController != nil {
		c.conflicts = append(c.conflicts, fmt.Sprintf("PersistentVolumeClaim %s is controlled by %s %s, so the retention policy does not apply to it", claim.Name, otherController.Kind, otherController.Name))
	}
	if claim.DeletionTimestamp != nil || len(owners)+len(claim.OwnerReferences) == 0 || equality.Semantic.DeepEqual(owners, claim.OwnerReferences) {
		return
	}
	c.holdDelete[ordinal] = wait(status.ReasonProgressing, "waiting for its claim %s to get the owner that the retention policy asks for")
	if pod == nil || pod.UID == "" || metav1.GetControllerOfNoCopy(pod) != nil { // the pod is adopted before its claims are changed
		c.edits = append(c.edits, formation.Edit(claim, func(claim *corev1.PersistentVolumeClaim) { claim.OwnerReferences = owners }))
	}
}

func (s statefulSet) deletesClaims() (whenDeleted, whenScaled bool) {
	const remove = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	policy := s.Spec.PersistentVolumeClaimRetentionPolicy
	return policy != nil && policy.WhenDeleted == remove, policy != nil && policy.WhenScaled == remove
}

func isReferenceTo(ref metav1.OwnerReference, kind, name string) bool {
	return ref.Kind == kind && ref.Name == name
}

func refersTo(claim *corev1.PersistentVolumeClaim, kind, name string) bool {
	return slices.ContainsFunc(claim.OwnerReferences, func(ref metav1.OwnerReference) bool { return isReferenceTo(ref, kind, name) })
}

// belongsToPredecessor reports whether a claim refers to an earlier set or pod of the same name.
// That owner's retention policy has decided the claim's fate, so it is left to the garbage collector.
func (s statefulSet) belongsToPredecessor(claim *corev1.PersistentVolumeClaim, podName string, pod *corev1.Pod) bool {
	return slices.ContainsFunc(claim.OwnerReferences, func(ref metav1.OwnerReference) bool {
		switch {
		case isReferenceTo(ref, "StatefulSet", s.Name):
			return ref.UID != s.UID
		case isReferenceTo(ref, "Pod", podName):
			return pod == nil || ref.UID != pod.UID
		}
		return false
	})
}

// ownersOf returns the owner references that a claim should have. If another controller keeps the
// claim from getting the reference that the retention policy asks for, it returns that controller too.
func (s statefulSet) ownersOf(claim *corev1.PersistentVolumeClaim, podName string, pod *corev1.Pod, surplus bool) (owners []metav1.OwnerReference, otherController *metav1.OwnerReference) {
	var wanted *metav1.OwnerReference
	switch whenDeleted, whenScaled := s.deletesClaims(); {
	case surplus && whenScaled && pod != nil:
		wanted = metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))
	case whenDeleted:
		wanted = metav1.NewControllerRef(s, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))
	}
	place := -1 // our reference keeps its position, so that the order alone causes no write
	for i, ref := range claim.OwnerReferences {
		if isReferenceTo(ref, "StatefulSet", s.Name) || isReferenceTo(ref, "Pod", podName) {
			place = len(owners)
			continue
		}
		owners = append(owners, ref)
		if wanted != nil && ptr.Deref(ref.Controller, false) {
			otherController = &claim.OwnerReferences[i]
		}
	}
	switch {
	case wanted == nil || otherController != nil:
		return owners, otherController
	case place < 0:
		place = len(owners)
	}
	return slices.Insert(owners, place, *wanted), nil
}
