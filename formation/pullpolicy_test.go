package formation_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/builders"
)

func TestDefaultPullPolicyFollowsTheImageOfAStatefulSetThatGrowsClaims(t *testing.T) {
	r := newRig(t, &appsv1.StatefulSet{}, &corev1.PersistentVolumeClaim{})
	policyFor := func(image string) corev1.PullPolicy {
		r.want(builders.StatefulSet("db").WithGrowingClaims().WithContainer(builders.Container("main", image)))
		r.awaitReady()
		r.assertQuiet()
		return get(r, &appsv1.StatefulSet{ObjectMeta: named("db")}).Spec.Template.Spec.Containers[0].ImagePullPolicy
	}
	equal(r, "the first policy", policyFor("app"), corev1.PullAlways)
	equal(r, "the policy of a tag", policyFor("app:1"), corev1.PullIfNotPresent)
	equal(r, "the policy of latest", policyFor("app:latest"), corev1.PullAlways)
}
