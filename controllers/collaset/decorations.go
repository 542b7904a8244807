package collaset

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/controllers/api/v1alpha1"
	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/status"
)

// decorationPrefix starts a pod's label, and a decoration's name follows. The value is its revision.
const decorationPrefix = "formation/decoration."

// decorationOf takes the name from that of a revision.
func decorationOf(revision string) string {
	return revision[:max(strings.LastIndexByte(revision, '-'), 0)]
}

// A decoration is a PodDecoration with its selectors parsed.
type decoration struct {
	*v1alpha1.PodDecoration
	selector labels.Selector
	scope    labels.Selector // nil unless its update is limited by one
	err      error
}

func readDecoration(d *v1alpha1.PodDecoration) *decoration {
	read := &decoration{PodDecoration: d}
	if read.selector, read.err = workload.Selector("spec.selector", d.Spec.Selector); read.err != nil {
		return read
	}
	if scope := d.Spec.UpdateStrategy.RollingUpdate; scope != nil && scope.Selector != nil {
		read.scope, read.err = workload.Selector("spec.updateStrategy.rollingUpdate.selector", scope.Selector)
	}
	read.err = cmp.Or(read.err, checkMetadata(d))
	return read
}

func (c *collaSet) readDecorations() error {
	all, err := formation.ListShared(c.ctx, c.view, &v1alpha1.PodDecoration{}, client.InNamespace(c.Namespace))
	for _, d := range all {
		if d.DeletionTimestamp == nil {
			c.decorations = append(c.decorations, readDecoration(d))
		}
	}
	slices.SortFunc(c.decorations, func(a, b *decoration) int { return strings.Compare(a.Name, b.Name) })
	return err
}

// overlay returns nil for a revision that is gone or unreadable.
func (c *collaSet) overlay(revision string) *overlay {
	if _, known := c.overlays[revision]; !known && revision != "" {
		c.overlays[revision] = nil
		if r, o := (&appsv1.ControllerRevision{}), (&overlay{}); c.get(revision, r) && json.Unmarshal(r.Data.Raw, o) == nil && o.Name == decorationOf(revision) {
			c.overlays[revision] = o
		}
	}
	return c.overlays[revision]
}

func (v version) of(d *decoration) string {
	if i := slices.IndexFunc(v.decorations, func(revision string) bool { return decorationOf(revision) == d.Name }); i >= 0 {
		return v.decorations[i]
	}
	return ""
}

// chooseDecorations completes the replicas' goals.
func (c *collaSet) chooseDecorations(replicas []*instance) {
	frozen := c.Spec.Paused || c.partition() > 0 && c.partition() >= len(replicas)
	var open []*instance
	for _, in := range replicas {
		// Only a whole version can be compared with another, or made into a pod.
		if in.excluded || c.blueprint(in.goal.revision) == nil {
			continue
		}
		if !frozen || in.New {
			open, in.goal.decorations = append(open, in), nil
		} else if in.pod == nil {
			in.goal.decorations = slices.DeleteFunc(slices.Clone(in.from.decorations), func(revision string) bool { return c.overlay(revision) == nil })
		}
	}
	for _, d := range c.decorations {
		c.spread(d, open)
	}
	for _, in := range open {
		slices.Sort(in.goal.decorations)
	}
}

// spread gives each instance its revision of one decoration, if it is to have one.
func (c *collaSet) spread(d *decoration, instances []*instance) {
	updated, unjudged := d.Status.UpdatedRevision, d.Status.ObservedGeneration < d.Generation
	matched := slices.DeleteFunc(slices.Clone(instances), func(in *instance) bool {
		return d.err == nil && !d.selector.Matches(c.labelsOf(in)) && (!unjudged || in.from.of(d) == "")
	})
	slices.SortFunc(matched, func(a, b *instance) int {
		return cmp.Or(first(a, b, func(in *instance) bool { return in.from.of(d) == updated }), byID(b, a))
	})
	admits := func(rank int, in *instance) bool {
		switch scope := d.Spec.UpdateStrategy.RollingUpdate; {
		case d.scope == nil:
			return scope == nil || rank < len(matched)-int(scope.Partition) || d.Status.CurrentRevision == updated
		case in.pod != nil:
			return d.scope.Matches(labels.Set(in.pod.Labels))
		}
		return d.scope.Matches(c.labelsOf(in))
	}
	for rank, in := range matched {
		revision := in.from.of(d)
		switch {
		case d.err != nil || unjudged: // its status is about another spec
			if revision == "" && d.err == nil {
				in.hold = formation.Waiting(status.ReasonProgressing, "waiting for PodDecoration %s to have a revision", d.Name)
			}
		// An ID whose pod was chosen for a revision, and is gone, follows that revision's fix.
		case (admits(rank, in) || !in.occupied && revision != "" && revision != d.Status.CurrentRevision) && c.overlay(updated) != nil:
			revision = updated
		case revision == "" || c.overlay(revision) == nil && in.pod == nil:
			revision = d.Status.CurrentRevision
		}
		if revision != "" && (c.overlay(revision) != nil || in.pod != nil && in.goal.revision == in.from.revision && revision == in.from.of(d)) {
			in.goal.decorations = append(in.goal.decorations, revision)
		}
	}
}

// labelsOf returns what decorations select an instance by. Its pod's other labels would
// not survive its recreation, and those that decorations add could select in circles.
func (c *collaSet) labelsOf(in *instance) labels.Set {
	return labels.Merge(c.blueprint(in.goal.revision).Template.Labels, labels.Set{v1alpha1.CollaSetKey: c.Name, v1alpha1.InstanceIDKey: in.key})
}
