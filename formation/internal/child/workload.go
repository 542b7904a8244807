package child

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/diagnose"
	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
)

// workload is a built-in kind that makes pods.
type workload struct{ plain }

func (workload) compile(c *child) error {
	if replicas := manifest.Fields("spec", "replicas"); kinds.Scales(c.ID.Kind) && c.manifest().Get(replicas) == nil {
		c.yielded = append(c.yielded, replicas) // dropping it from an apply would scale to 1
	}
	return nil
}

func (workload) judge(ctx context.Context, c *child, live client.Object, h health.Health) health.Health {
	if c.all.Causes == nil || c.hooks.ExplainPod == nil {
		return h
	}
	return c.all.Causes.Explain(ctx, c.env, diagnose.Workload{ID: c.ID, Live: live, Explain: c.hooks.ExplainPod, Memory: &c.memory.cause}, h)
}

// restarts leaves out the pods that a scale-down removes, and those that the update strategy leaves alone.
func (workload) restarts(c *child, o *observation, replaced bool, changes []managed.Change) int {
	live, next := o.tree(), o.tree().Clone()
	for _, change := range changes {
		if !change.Reorders {
			next.Set(change.Path, change.To)
		}
	}
	pods := number(live, "status", "replicas") + number(live, "status", "currentNumberScheduled") + number(live, "status", "active")
	if kinds.Scales(c.ID.Kind) {
		pods = min(pods, number(next, "spec", "replicas"))
	}
	if replaced {
		return pods
	}
	rolls := slices.Contains([]schema.GroupKind{kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet}, c.ID.Kind)
	leftToPeople := next.Get(manifest.Fields("spec", "updateStrategy", "type")) == "OnDelete" && c.hooks.Members == nil
	isHeld := next.Get(manifest.Fields("spec", "paused")) == true || leftToPeople
	changesPods := slices.ContainsFunc(changes, func(change managed.Change) bool { return change.Path.HasPrefix(manifest.Fields("spec", "template")) })
	if _, onlyChanges := c.all.Compare.(OnlyChanges); onlyChanges && changesPods {
		// With no dry run, what admission has changed seems to change again, and so do the defaults in an atomic value.
		changesPods = !hadTemplate(o)
	}
	if !rolls || isHeld || !changesPods {
		return 0
	}
	return max(pods-number(next, "spec", "updateStrategy", "rollingUpdate", "partition"), 0)
}

// hadTemplate reports whether the wanted pod template is the one that was last applied. It asks at two levels, as each digest is short.
func hadTemplate(o *observation) bool {
	applied, _ := readApplied(o.live)
	had := func(fields ...string) bool { return applied.Had(o.want.Get(manifest.Fields(fields...)), fields...) }
	return had("spec", "template") && had("spec", "template", "spec") && had("spec", "template", "metadata")
}

// number returns 0 for a field that is absent, or no number.
func number(obj manifest.Object, fields ...string) int {
	n, _ := obj.Get(manifest.Fields(fields...)).(int64)
	return int(n)
}
