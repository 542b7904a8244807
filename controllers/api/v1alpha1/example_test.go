package v1alpha1_test

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
)

func ExampleAddToScheme() {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		fmt.Println(err)
	}

	manifest := "apiVersion: apps.formation-sdk.io/v1alpha1\nkind: CollaSet\nspec: {replicas: 3}"
	set := &v1alpha1.CollaSet{}
	err := runtime.DecodeInto(serializer.NewCodecFactory(scheme).UniversalDeserializer(), []byte(manifest), set)
	fmt.Println(set.Spec.Replicas, err)
	// Output: 3 <nil>
}
