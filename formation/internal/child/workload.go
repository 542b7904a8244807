package child

import (
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// workload is a built-in kind that makes pods.
type workload struct{ plain }

func (workload) compile(c *child) error {
	if replicas := manifest.Fields("spec", "replicas"); kinds.Scales(c.ID.Kind) && c.manifest.Get(replicas) == nil {
		c.yielded = append(c.yielded, replicas) // dropping it from an apply would scale to 1
	}
	return nil
}
