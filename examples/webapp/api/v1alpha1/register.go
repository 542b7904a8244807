// Package v1alpha1 is the WebApp's API.
//
// +kubebuilder:object:generate=true
// +groupName=examples.formation-sdk.io
package v1alpha1

import (
	"embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// CRDs holds the generated CustomResourceDefinition.
//
//go:embed examples.formation-sdk.io_webapps.yaml
var CRDs embed.FS

// AddToScheme registers the WebApp.
func AddToScheme(s *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "examples.formation-sdk.io", Version: "v1alpha1"}
	s.AddKnownTypes(version, &WebApp{}, &WebAppList{})
	metav1.AddToGroupVersion(s, version)
	return nil
}
