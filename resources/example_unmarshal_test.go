package resources_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/resources"
)

// A user has written this JSON into an annotation.
func ExampleUnmarshal() {
	var wanted corev1.ResourceRequirements
	err := resources.Unmarshal([]byte(`{"requests": {"cpu": "2"}}`), &wanted)
	fmt.Println(wanted.Requests.Cpu(), err)
	// Output: 2 <nil>
}
