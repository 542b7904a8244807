package daemonset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
	"github.com/formation-sdk/formation/status"
)

// A place is a node, its pods, and what is to become of them.
type place struct {
	name, zone string
	node       *corev1.Node // nil if it is gone
	pods       []*corev1.Pod

	class    class
	want     *version
	revision string // want's hash, and more if the node has resources of its own
	pinned   bool   // a pod that is outdated may stay
	hold     formation.Health

	standing standing
	canary   bool
	urgent   bool // it is the first to be replaced
	excused  bool // the Set does not wait for it
	// contested is true if another controller is at work on the node, so that nothing is done there.
	contested bool
	override  override
}

// A standing is how a place bears on the budgets.
type standing uint8

const (
	charged standing = iota
	// aside is a node that is down or stuck for reasons of its own. No budget waits for it.
	aside
	// fallen is a node that went down with the new pod, which may be the cause.
	fallen
)

func (p *place) assign(want *version) {
	p.class, p.want, p.revision = want.classOf(p.node), want, want.hash
}

func (p *place) down() bool {
	if p.node == nil {
		return false
	}
	state, _ := readiness(p.node)
	return state != corev1.ConditionTrue
}

func (p *place) silent() bool {
	if p.node == nil {
		return false
	}
	state, _ := readiness(p.node)
	return state == corev1.ConditionUnknown
}

// tried reports whether one of the pods that count has had a chance to harm a node that is down.
func (p *place) tried(counts func(*corev1.Pod) bool) bool {
	_, since := readiness(p.node)
	return slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool {
		return counts(pod) && (pod.Status.StartTime != nil || pod.CreationTimestamp.Time.Before(since))
	})
}

// A flavor is what differs between the pods of the two kinds.
type flavor interface {
	// revisionOf returns the place's revision for a pod that is up to date, and another for one that is not.
	revisionOf(p *place, pod *corev1.Pod) string
	// finish completes a new pod.
	finish(p *place, pod *corev1.Pod)
	// relabel calls set with the labels that a pod should have now. An empty value means none.
	relabel(p *place, pod *corev1.Pod, set func(key, value string))
}

// A fleet is every node, and every name of a node that a pod has.
type fleet struct {
	flavor
	places []*place
	byName map[string]*place
	budget
}

// survey orders the nodes by zone, so that a rollout disturbs one zone at a time.
func survey(ctx context.Context, view formation.View, kind flavor, pods []*corev1.Pod, member func(*corev1.Pod) bool) (*fleet, error) {
	nodes, err := formation.ListShared(ctx, view, &corev1.Node{})
	if err != nil {
		return nil, err
	}
	f := &fleet{flavor: kind, places: make([]*place, len(nodes)), byName: make(map[string]*place, len(nodes))}
	storage := make([]place, len(nodes))
	for i, node := range nodes {
		storage[i] = place{name: node.Name, zone: node.Labels[corev1.LabelTopologyZone], node: node}
		f.places[i], f.byName[node.Name] = &storage[i], &storage[i]
	}
	for i, pod := range pods {
		if !member(pod) || vacated(pod) {
			continue
		}
		switch p := f.place(nodeOf(pod)); p.pods {
		case nil:
			p.pods = pods[i : i+1 : i+1]
		default:
			p.pods = append(p.pods, pod)
		}
	}
	slices.SortFunc(f.places, func(a, b *place) int { return cmp.Or(strings.Compare(a.zone, b.zone), strings.Compare(a.name, b.name)) })
	return f, nil
}

func (f *fleet) place(name string) *place {
	if f.byName[name] == nil {
		f.byName[name] = &place{name: name}
		f.places = append(f.places, f.byName[name])
	}
	return f.byName[name]
}

// running counts the nodes that should have a pod, less a canary's.
func (f *fleet) running() (n int) {
	for _, p := range f.places {
		n += one(p.class == run && !p.canary)
	}
	return n
}

func (f *fleet) upToDate(p *place) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return f.revisionOf(p, pod) == p.revision }
}

func (f *fleet) outdated(p *place) bool {
	return slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return f.revisionOf(p, pod) != p.revision })
}

// spareDownNodes keeps a node that was down anyway from stalling a rollout. One whose
// kubelet is still heard from, and whose pod serves, takes its turn as any other.
func (f *fleet) spareDownNodes(rolling bool) {
	for _, p := range f.places {
		switch {
		case !p.down() || p.class == evict || p.class == keep && len(p.pods) == 0:
		case rolling && p.tried(f.upToDate(p)):
			p.standing = fallen
		case p.silent() || !slices.ContainsFunc(p.pods, workload.Ready):
			p.standing = aside
		}
	}
}

func (f *fleet) podSet(owner string, selector labels.Selector, member func(*corev1.Pod) bool, minReadySeconds int32) formation.Set[*corev1.Pod] {
	slots := make([]formation.Slot, 0, len(f.places))
	for _, p := range f.places {
		if p.class == run {
			slots = append(slots, formation.Slot{Key: p.name, Revision: p.revision, Pinned: p.pinned, Hold: p.hold})
		}
	}
	return formation.Set[*corev1.Pod]{
		Name: workload.PodSet, Slots: slots, Strategy: f, MinReady: time.Duration(minReadySeconds) * time.Second,
		Adopt: selector, Release: true,
		Identify: func(pod *corev1.Pod) (formation.Instance, bool) {
			if !member(pod) || vacated(pod) {
				return formation.Instance{}, false
			}
			return f.identify(pod), true
		},
		Build: func(slot formation.Slot) (*corev1.Pod, error) {
			p := f.byName[slot.Key]
			pod := p.want.newPod(owner, p.name)
			f.finish(p, pod)
			f.relabel(p, pod, labelSetter(pod))
			return pod, nil
		},
		Update: func(slot formation.Slot, pod *corev1.Pod) error {
			f.relabel(f.byName[slot.Key], pod, labelSetter(pod))
			return nil
		},
	}
}

func labelSetter(pod *corev1.Pod) func(key, value string) {
	return func(key, value string) {
		if delete(pod.Labels, key); value != "" {
			pod.Labels[key] = value // every member has labels
		}
	}
}

func (f *fleet) identify(pod *corev1.Pod) formation.Instance {
	p := f.byName[nodeOf(pod)]
	if p == nil { // admission has sent a new pod elsewhere
		return resources.PodInstance(pod, nodeOf(pod), "")
	}
	instance := resources.PodInstance(pod, p.name, f.revisionOf(p, pod))
	instance.Updating = false // what changes a pod in place, such as a resize, is no part of a rollout
	f.relabel(p, pod, func(key, value string) { instance.Stale = instance.Stale || pod.Labels[key] != value })
	if p.silent() && instance.State == status.Waiting {
		instance.Reason, instance.Message = "NodeUnreachable", fmt.Sprintf("its node %s is unreachable", p.name)
	}
	stays := p.class == keep && (p.pinned || instance.Revision == p.revision)
	instance.Excused = p.excused || stays || p.class == gone || p.class != run && p.down()
	return instance
}
