package v1alpha1

import (
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	v1 "github.com/formation-sdk/formation/internal/dev/gadgets/v1"
)

// ConvertTo implements conversion.Convertible.
func (g *Gadget) ConvertTo(hub conversion.Hub) error {
	to := hub.(*v1.Gadget)
	to.ObjectMeta, to.Status = g.ObjectMeta, g.Status
	to.Spec = v1.GadgetSpec{Image: g.Spec.Image, Replicas: g.Spec.Size}
	return nil
}

// ConvertFrom implements conversion.Convertible.
func (g *Gadget) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*v1.Gadget)
	g.ObjectMeta, g.Status = from.ObjectMeta, from.Status
	g.Spec = GadgetSpec{Image: from.Spec.Image, Size: from.Spec.Replicas}
	return nil
}
