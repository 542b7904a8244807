// Package v1alpha1 has the custom resources of formation-controllers.
//
// +kubebuilder:object:generate=true
// +groupName=apps.formation-sdk.io
package v1alpha1

import (
	"embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "apps.formation-sdk.io", Version: "v1alpha1"}

// CRDs holds the generated CustomResourceDefinitions.
//
//go:embed *.yaml
var CRDs embed.FS

// AddToScheme registers the kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&CollaSet{}, &CollaSetList{},
		&ResourceContext{}, &ResourceContextList{},
		&PodDecoration{}, &PodDecorationList{},
		&ExtendedDaemonSet{}, &ExtendedDaemonSetList{},
		&ExtendedDaemonsetSetting{}, &ExtendedDaemonsetSettingList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
