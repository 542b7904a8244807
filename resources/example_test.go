package resources_test

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
)

func ExampleNew() {
	migrate := resources.New(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "migrate"}})
	fmt.Println(migrate.Type(), migrate.Name(), migrate.Policy().OnChange)

	once := migrate.WithPolicy(formation.Policy{OnChange: formation.CreateOnly})
	fmt.Println(once.Policy().OnChange)
	// Output:
	// job migrate Replace
	// CreateOnly
}

// Another operator's object is not ready merely because it has no status yet.
func ExampleCondition() {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("storage.example.com/v1")
	object.SetKind("Bucket")
	bucket := resources.New(object)
	fmt.Println(bucket.Health(object).State)

	bucket.WithHealth(resources.Condition[*unstructured.Unstructured]("Provisioned"))
	fmt.Println(bucket.Health(object).Message)
	// Output:
	// Ready
	// waiting for its condition Provisioned
}

// Later groups wait until the quota is enforced.
func ExampleObject_WithHealth() {
	quota := resources.New(&corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "quota"}}).
		WithHealth(func(live *corev1.ResourceQuota) formation.Health {
			if len(live.Status.Hard) < len(live.Spec.Hard) {
				return formation.Waiting("NotEnforced", "waiting for it to be enforced")
			}
			return formation.Ready()
		})

	live := &corev1.ResourceQuota{Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: {}}}}
	fmt.Println(quota.Health(live).Reason)
	// Output: NotEnforced
}
