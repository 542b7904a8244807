package child

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/formation/internal/member"
	"github.com/formation-sdk/formation/formation/internal/object"
	"github.com/formation-sdk/formation/formation/internal/ownership"
	"github.com/formation-sdk/formation/internal/kinds"
	"github.com/formation-sdk/formation/internal/manifest"
	"github.com/formation-sdk/formation/status"
)

// service keeps a Service from losing its endpoints to a selector whose pods do not exist yet.
// The whole change waits, since new target ports are likely to be meant for the new pods too.
type service struct{ plain }

// selection is a Service's change from one selector to another.
type selection struct {
	service  object.ID
	from, to map[string]string
	// forDiscovery is set if the pods may need the Service in order to become ready.
	forDiscovery bool
}

func (service) lookAhead(ctx context.Context, c *child) {
	s := selectorChange(ctx, c)
	if s == nil {
		return
	}
	var workloads []*child
	for _, w := range c.all.ordered {
		if w.delegated() || w.ID.Key.Namespace != c.ID.Key.Namespace || !matches(s.to, podLabels(w.ID.Kind, w.manifest())) {
			continue
		}
		if s.isServedBy(ctx, w) {
			return
		}
		workloads = append(workloads, w)
	}
	for _, w := range workloads { // the last is in the latest group
		c.waits.pods, c.waits.podsComeLater = w.ID.String()+" to have pods for the new selector", w.position > c.position
		if c.waits.podsComeLater {
			w.waits.selectedBy = append(w.waits.selectedBy, s)
		}
	}
	if len(workloads) == 0 && c.all.awaiting && s.leavesWorkloadThatIsLeftOut(c.all) {
		c.waits.pods, c.waits.podsComeLater = "the formation to have a workload for the new selector", true
	}
}

// leavesWorkloadThatIsLeftOut reports whether the Service would leave the pods of a child that Build has not returned.
func (s *selection) leavesWorkloadThatIsLeftOut(all *Children) bool {
	leftOut, _ := all.Inventory(Dropped)
	return slices.ContainsFunc(leftOut, func(old Existing) bool {
		tree, _ := manifest.Decode(old.Live) // what cannot be decoded has no pods
		podsHave := podLabels(old.ID.Kind, tree)
		return old.ID.Key.Namespace == s.service.Key.Namespace && matches(s.from, podsHave) && !matches(s.to, podsHave)
	})
}

// selectorChange returns nil unless the wanted selector could miss a pod that the live one has.
func selectorChange(ctx context.Context, c *child) *selection {
	cached := c.env.Read.Peek(c.ID)
	if c.isStillSettled(cached) {
		return nil
	}
	to := stringMap(c.manifest().Get(manifest.Fields("spec", "selector")))
	if typed, ok := cached.(*corev1.Service); ok && maps.Equal(typed.Spec.Selector, to) {
		return nil // with no need to decode it
	}
	o := observation{record: c.env.Latest(c.ID, c.memory.record)}
	o.setLive(c, cached)
	if len(to) == 0 || cached == nil || !o.mayWrite() || c.manifest().Without(c.ignored).Get(manifest.Fields("spec", "selector")) == nil {
		return nil
	}
	var err error
	if o.live, err = c.env.Read.Object(ctx, c.ID); err != nil || o.live == nil {
		return nil // the child's own read reports it
	}
	s := &selection{service: c.ID, from: stringMap(o.tree().Get(manifest.Fields("spec", "selector"))), to: to}
	s.forDiscovery = c.manifest().Get(manifest.Fields("spec", "publishNotReadyAddresses")) == true
	if onlyWidens := matches(s.to, s.from); onlyWidens {
		return nil
	}
	return s
}

// isServedBy reports whether the live workload has pods to move the Service to.
func (s *selection) isServedBy(ctx context.Context, w *child) bool {
	o := observation{record: w.env.Latest(w.ID, w.memory.record)}
	if o.setLive(w, w.env.Read.Peek(w.ID)); o.live == nil || !o.mayWrite() {
		return false
	}
	var err error
	if o.live, err = w.env.Read.Object(ctx, w.ID); err != nil || o.live == nil || object.IsDeleting(o.live) {
		return false
	}
	// A stranger's may be ready with the right labels, and is still to be given other pods or ports.
	return o.relation == ownership.Ours && s.suffices(w.ID.Kind, o.tree(), w.askHealth(ctx, o.live).IsReady())
}

// suffices is isServedBy for a workload's content, and whether its own check finds it ready.
func (s *selection) suffices(kind schema.GroupKind, live manifest.Object, ready bool) bool {
	podsHave := podLabels(kind, live)
	if !matches(s.to, podsHave) {
		return false
	}
	all, updated, available := number(live, "status", "replicas"), number(live, "status", "updatedReplicas"), number(live, "status", "availableReplicas")
	if kind == kinds.DaemonSet {
		all, updated, available = number(live, "status", "currentNumberScheduled"), number(live, "status", "updatedNumberScheduled"), number(live, "status", "numberAvailable")
	}
	countsItsPods := kind == kinds.Deployment || kind == kinds.StatefulSet || kind == kinds.DaemonSet
	governs := live.Get(manifest.Fields("spec", "serviceName")) == s.service.Key.Name
	switch {
	case !countsItsPods || all == 0:
		return ready
	case number(live, "status", "observedGeneration") < number(live, "metadata", "generation"), updated == 0:
		return false
	case ready, s.forDiscovery, governs:
		return true
	}
	// A rollout that takes the old selector's pods away must not end before the Service has moved.
	outdated := all - updated
	return !matches(s.from, podsHave) && outdated > 0 && available > outdated
}

// awaitSelection keeps a ready workload from opening the gate while a Service of an earlier group
// has yet to move to its pods. The pods that the Service still selects could be pruned otherwise.
func (c *child) awaitSelection(ctx context.Context, ready health.Health) health.Health {
	i := slices.IndexFunc(c.waits.selectedBy, func(s *selection) bool { return c.all.wanted[s.service].waits.heldForPods })
	if i < 0 {
		return ready
	}
	s := c.waits.selectedBy[i]
	if !s.isServedBy(ctx, c) {
		return health.Waiting(status.ReasonProgressing, "waiting for it to have a pod for the new selector of %s", s.service)
	}
	c.env.Wake.RetryIn(0)
	return health.Waiting(status.ReasonProgressing, "waiting for %s to select its pods", s.service)
}

// podLabels returns the labels of the pods that an object keeps running, or nil.
func podLabels(kind schema.GroupKind, obj manifest.Object) map[string]string {
	fields, ok := obj.PodTemplate(kind)
	if !ok || kind == kinds.Job || kind == kinds.CronJob {
		return nil
	}
	return stringMap(obj.Get(manifest.Fields(append(fields, "metadata", "labels")...)))
}

// matches reports whether a Service's selector selects the labels. An empty one selects nothing.
func matches(selector, set map[string]string) bool {
	return len(selector) > 0 && labels.SelectorFromValidatedSet(selector).Matches(labels.Set(set))
}

func stringMap(tree any) map[string]string {
	fields, _ := tree.(map[string]any)
	texts := make(map[string]string, len(fields))
	for key, value := range fields {
		texts[key], _ = value.(string)
	}
	return texts
}

// fill leaves out of a dry run the ports and addresses that the old object is about to free. The
// API server would refuse them as allocated, before it had validated anything.
func (service) fill(_ *child, o *observation, action member.Action, body manifest.Object) error {
	if action == member.Replace && o.live != nil {
		DropInherited(body, o.tree())
	}
	return nil
}

// DropInherited prepares a Service for a dry run, in which the addresses and ports that its predecessor will free are still taken.
func DropInherited(body, predecessor manifest.Object) {
	var freed []string
	forAllocated(predecessor, func(holder map[string]any, field string) { freed = append(freed, fmt.Sprint(holder[field])) })
	forAllocated(body, func(holder map[string]any, field string) {
		if slices.Contains(freed, fmt.Sprint(holder[field])) {
			delete(holder, field)
		}
	})
}

func (service) allocatedFields() []string {
	return []string{"clusterIP", "clusterIPs", "healthCheckNodePort", "nodePort"}
}

// forAllocated visits the fields of a Service whose values only one Service can have.
func forAllocated(service manifest.Object, visit func(holder map[string]any, field string)) {
	spec, _ := service["spec"].(map[string]any)
	if spec["clusterIP"] != corev1.ClusterIPNone {
		visit(spec, "clusterIP")
		visit(spec, "clusterIPs")
	}
	visit(spec, "healthCheckNodePort")
	ports, _ := spec["ports"].([]any)
	for _, item := range ports {
		port, _ := item.(map[string]any)
		visit(port, "nodePort")
	}
}
