// Package gadgets is a custom resource in two versions, for the SDK's own tests.
package gadgets

import (
	"embed"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/formation-sdk/formation/internal/dev/gadgets/v1"
	"github.com/formation-sdk/formation/internal/dev/gadgets/v1alpha1"
)

// CRDs holds the Gadget's CRD, with both versions.
//
//go:embed *.yaml
var CRDs embed.FS

// AddToScheme registers both versions.
func AddToScheme(s *runtime.Scheme) error {
	return errors.Join(v1alpha1.AddToScheme(s), v1.AddToScheme(s))
}
