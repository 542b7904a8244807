package child

import (
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation/internal/managed"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/manifest"
)

// This file reads and writes the annotation that records what was last applied to a child.

// recordOf returns the record of applying obj.
func (c *child) recordOf(obj manifest.Object) managed.LastApplied {
	if public := c.kind.withoutSecrets(obj); public != nil {
		obj = public
	}
	return managed.NewLastApplied(obj)
}

// readApplied returns the two parts of a child's annotation: what was last applied, and what had been dropped before.
func readApplied(obj client.Object) (last, dropped managed.LastApplied) {
	first, second, _ := strings.Cut(obj.GetAnnotations()[ownership.AppliedKey], " ")
	return managed.ParseLastApplied(first), managed.ParseLastApplied(second)
}

// earlierApplies returns the live object's record first, and then older ones. Any may be nil.
// An edit may have removed the annotation, or put an old one in its place, so the version of
// the child that last had no drift is asked too.
func (c *child) earlierApplies(o *observation) []managed.LastApplied {
	var records []managed.LastApplied
	for _, obj := range [...]client.Object{o.live, c.memory.clean.object} {
		if obj != nil && o.live != nil && obj.GetUID() == o.live.GetUID() {
			last, dropped := readApplied(obj)
			records = append(records, last, dropped)
		}
	}
	return records
}

// appliedAnnotation returns the annotation for the coming write, or "" if the child is too large for one.
func (c *child) appliedAnnotation(o *observation) string {
	applied := c.recordOf(o.want)
	text := applied.String()
	if text == "" {
		return ""
	}
	earlier := c.earlierApplies(o)
	if o.survey != nil && earlier[0] == nil { // the object has no record, so the values that this write takes away stand for one
		earlier[0] = c.recordOf(o.survey.Merged).DroppedSince(c.recordOf(o.tree()))
	}
	return strings.TrimSpace(text + " " + applied.DroppedSince(earlier...).String())
}
