// Package statefulset is a controller for native StatefulSets, written as a formation.
// It can take over from the built-in one, and hand back, without replacing a pod. The
// two must never run together.
package statefulset

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

// RecoverKey is an annotation on a StatefulSet. While its value is "true", in any case, an
// outdated pod that blocks an OrderedReady rollout by not being ready is replaced, unless a pod
// of the new revision is unready too. Without the annotation, someone must delete that pod.
const RecoverKey = "formation/recover-rollout"

// Definition returns the controller of StatefulSets, whose name is "statefulset". It keeps their
// pods, claims, ControllerRevisions and status in the formats of the built-in controller, which
// must be switched off. It adds one condition, Stuck, that says what a rollout is blocked on.
// It never deletes a claim: a retention policy works through the claim's owner reference.
func Definition() formation.Definition[*appsv1.StatefulSet] {
	return formation.Definition[*appsv1.StatefulSet]{
		Name:        "statefulset",
		EventSource: "statefulset-controller",
		Sets: []formation.SetKind{
			{Kind: &corev1.Pod{}, Needs: []client.Object{&corev1.PersistentVolumeClaim{}}, Unlabelled: true},
			{Kind: &appsv1.ControllerRevision{}, Unlabelled: true},
		},
		Edits: []formation.EditKind{
			{Kind: &corev1.PersistentVolumeClaim{}},
			{Kind: &appsv1.ControllerRevision{}, Delete: true},
		},
		Indexes: []formation.Index{{Kind: &corev1.PersistentVolumeClaim{}, Name: claimIndex, Keys: claimKeys}},
		// Where the API server guards owner references, it asks for these of whoever gives a claim one.
		Grants: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"persistentvolumeclaims"}, Verbs: []string{"delete"}},
			{APIGroups: []string{""}, Resources: []string{"pods/finalizers"}, Verbs: []string{"update"}},
		},
		Build:  build,
		Status: fillStatus,
	}
}

func build(ctx context.Context, owner *appsv1.StatefulSet, view formation.View) (*formation.Formation, error) {
	set, err := read(owner)
	if err != nil {
		return nil, err
	}
	revisions, err := set.loadRevisions(ctx, view)
	if err != nil {
		return nil, err
	}
	pods, err := set.members(ctx, view)
	if err != nil {
		return nil, err
	}
	claims, err := set.claims(ctx, view, pods)
	if err != nil {
		return nil, err
	}

	f := formation.New().Attach(revisions.History).
		Group("revision", revisions.Keep()).
		Group("pods", set.podSet(revisions, pods, claims)).
		Group("pods", claims.edits...).
		Group("pods", revisions.trim(int(ptr.Deref(set.Spec.RevisionHistoryLimit, 10)), pods)...)
	for _, conflict := range claims.conflicts {
		f.Event(corev1.EventTypeWarning, "ConflictingController", conflict)
	}
	if !set.knownStrategy() {
		f.Event(corev1.EventTypeWarning, "UnknownStrategy",
			fmt.Sprintf("spec.updateStrategy.type is %q, which this controller does not know, so no pod is touched", set.Spec.UpdateStrategy.Type))
	}
	return f, nil
}

// statefulSet is a StatefulSet with what is derived from its spec.
type statefulSet struct {
	*appsv1.StatefulSet
	selector labels.Selector
	// The range of ordinals is from start to before start+replicas.
	start, replicas int
	// templates has one claim template for each name. The API server allows duplicates, of which the last counts.
	templates []*corev1.PersistentVolumeClaim
}

// maxReplicas is as many pods as a cluster supports. The API server would take two
// billion, and one such set would exhaust the memory that all the others need.
const maxReplicas = 150_000

// read derives and checks a set's settings. It does not rely on the API server's defaults,
// which a set that was loaded from a file lacks.
func read(owner *appsv1.StatefulSet) (set statefulSet, err error) {
	set = statefulSet{StatefulSet: owner, replicas: int(ptr.Deref(owner.Spec.Replicas, 1))}
	if owner.Spec.Ordinals != nil {
		set.start = int(owner.Spec.Ordinals.Start)
	}
	for i := range owner.Spec.VolumeClaimTemplates {
		template := &owner.Spec.VolumeClaimTemplates[i]
		set.templates = append(slices.DeleteFunc(set.templates, func(t *corev1.PersistentVolumeClaim) bool { return t.Name == template.Name }), template)
	}
	set.selector, err = workload.PodSelector(owner.Spec.Selector, &owner.Spec.Template)
	switch {
	case err != nil:
		return set, err
	case set.replicas < 0 || set.replicas > maxReplicas:
		return set, fmt.Errorf("spec.replicas: %d is not between 0 and %d", set.replicas, maxReplicas)
	case set.start < 0:
		return set, fmt.Errorf("spec.ordinals.start: %d is negative", set.start)
	}
	_, err = set.maxUnavailable()
	return set, err
}

func (s statefulSet) inRange(ordinal int) bool {
	return ordinal >= s.start && ordinal < s.start+s.replicas
}
