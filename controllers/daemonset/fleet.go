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

// A nodePlan is a node, its pods, and what this pass decides about them.
type nodePlan struct {
	name, zone string
	node       *corev1.Node // nil if the node is gone
	pods       []*corev1.Pod

	eligibility eligibility
	want        *version
	override    override
	revision    string           // want's hash, plus a digest if the node has resources of its own
	pinned      bool             // an outdated pod may stay
	hold        formation.Health // why the node may get no pod yet, if set

	role    nodeRole
	state   nodeState
	excused bool // the Set does not wait for the node's pod
	// contested is true if another controller is still creating pods on the node, so that nothing is done there.
	contested bool
}

// A nodeRole is a node's part in a canary. A native DaemonSet has only regular nodes.
type nodeRole uint8

const (
	regularNode nodeRole = iota
	// canaryNode runs the canary, outside the rolling update's budget.
	canaryNode
	// formerCanaryNode still has the pod of a canary that has ended or left it. That pod is replaced first.
	formerCanaryNode
)

func (p *nodePlan) isCanary() bool { return p.role == canaryNode }

// A nodeState is how a node's health bears on the budgets.
type nodeState uint8

const (
	// nodeCounted is the normal state: the node uses up budget while it lacks an available pod.
	nodeCounted nodeState = iota
	// nodeIgnored is a node that is down or stuck for reasons of its own. It uses up no budget.
	nodeIgnored
	// nodeSuspect is a node that went down with the new pod, which may be the cause. It uses up
	// budget even if that pod looks ready.
	nodeSuspect
)

func (p *nodePlan) assign(want *version) {
	p.eligibility, p.want, p.revision = want.eligibilityOf(p.node), want, want.hash
}

// down reports whether the node exists, and its Ready condition is not True.
func (p *nodePlan) down() bool {
	if p.node == nil {
		return false
	}
	state, _ := readiness(p.node)
	return state != corev1.ConditionTrue
}

// unreachable reports whether the node exists, and its kubelet has stopped reporting.
func (p *nodePlan) unreachable() bool {
	if p.node == nil {
		return false
	}
	state, _ := readiness(p.node)
	return state == corev1.ConditionUnknown
}

// mayHaveCausedOutage reports whether a pod that matches had a chance to break the node: it has
// started, or it was created before the node went down.
func (p *nodePlan) mayHaveCausedOutage(matches func(*corev1.Pod) bool) bool {
	_, since := readiness(p.node)
	return slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool {
		hadChance := pod.Status.StartTime != nil || pod.CreationTimestamp.Time.Before(since)
		return hadChance && matches(pod)
	})
}

// mayHavePod reports whether the node gets a pod, or may keep one.
func (p *nodePlan) mayHavePod() bool { return p.eligibility == shouldRun || p.eligibility == mayKeep }

// podRules is what differs between the pods of a native and of an extended DaemonSet.
type podRules interface {
	// revisionOf returns the plan's revision for a pod that is up to date, and any other for an outdated pod.
	revisionOf(p *nodePlan, pod *corev1.Pod) string
	// completePod adds the kind's own fields to a new pod.
	completePod(p *nodePlan, pod *corev1.Pod)
	// relabel calls set with each label that a pod should have now. An empty value removes the label.
	relabel(p *nodePlan, pod *corev1.Pod, set func(key, value string))
}

// A fleet has a plan for every node, and for every missing node that a pod still names.
type fleet struct {
	podRules
	plans  []*nodePlan
	byName map[string]*nodePlan
	budget
}

// newFleet reads the nodes, and groups the member pods by node. It sorts the nodes by zone, so that
// a rollout disturbs one zone at a time.
func newFleet(ctx context.Context, view formation.View, kind podRules, pods []*corev1.Pod, member func(*corev1.Pod) bool) (*fleet, error) {
	nodes, err := formation.ListShared(ctx, view, &corev1.Node{})
	if err != nil {
		return nil, err
	}
	f := &fleet{podRules: kind, plans: make([]*nodePlan, len(nodes)), byName: make(map[string]*nodePlan, len(nodes))}
	storage := make([]nodePlan, len(nodes))
	for i, node := range nodes {
		storage[i] = nodePlan{name: node.Name, zone: node.Labels[corev1.LabelTopologyZone], node: node, role: regularNode}
		f.plans[i], f.byName[node.Name] = &storage[i], &storage[i]
	}
	for i, pod := range pods {
		if !member(pod) || endedAndTerminating(pod) {
			continue
		}
		switch p := f.planFor(nodeOf(pod)); p.pods {
		case nil:
			p.pods = pods[i : i+1 : i+1] // saves an allocation for each node
		default:
			p.pods = append(p.pods, pod)
		}
	}
	slices.SortFunc(f.plans, func(a, b *nodePlan) int {
		return cmp.Or(strings.Compare(a.zone, b.zone), strings.Compare(a.name, b.name))
	})
	return f, nil
}

// planFor returns a node's plan, and adds one if the node is gone.
func (f *fleet) planFor(name string) *nodePlan {
	if f.byName[name] == nil {
		f.byName[name] = &nodePlan{name: name}
		f.plans = append(f.plans, f.byName[name])
	}
	return f.byName[name]
}

// running counts the nodes that should have a pod, except a canary's nodes.
func (f *fleet) running() (n int) {
	for _, p := range f.plans {
		n += countIf(p.eligibility == shouldRun && !p.isCanary())
	}
	return n
}

func (f *fleet) upToDate(p *nodePlan) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return f.revisionOf(p, pod) == p.revision }
}

func (f *fleet) outdated(p *nodePlan) bool {
	return slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return f.revisionOf(p, pod) != p.revision })
}

// classifyDownNodes sets the state of the nodes that are down, so that a node which was down anyway
// does not stall a rollout. A node that is still reachable and has a ready pod counts as any other.
func (f *fleet) classifyDownNodes(rolling bool) {
	for _, p := range f.plans {
		staysEmpty := p.eligibility == mayKeep && len(p.pods) == 0
		switch {
		case !p.down() || p.eligibility == mustEvict || staysEmpty:
		case rolling && p.mayHaveCausedOutage(f.upToDate(p)):
			p.state = nodeSuspect
		case p.unreachable() || !slices.ContainsFunc(p.pods, workload.Ready):
			p.state = nodeIgnored
		}
	}
}

// podSet returns the Set of the pods, with a slot for each node that should run one.
func (f *fleet) podSet(owner string, selector labels.Selector, member func(*corev1.Pod) bool, minReadySeconds int32) formation.Set[*corev1.Pod] {
	slots := make([]formation.Slot, 0, len(f.plans))
	for _, p := range f.plans {
		if p.eligibility == shouldRun {
			slots = append(slots, formation.Slot{Key: p.name, Revision: p.revision, Pinned: p.pinned, Hold: p.hold})
		}
	}
	return formation.Set[*corev1.Pod]{
		Name: workload.PodSet, Slots: slots, Strategy: f, MinReady: time.Duration(minReadySeconds) * time.Second,
		Adopt: selector, Release: true,
		Identify: func(pod *corev1.Pod) (formation.Instance, bool) {
			if !member(pod) || endedAndTerminating(pod) {
				return formation.Instance{}, false
			}
			return f.identify(pod), true
		},
		Build: func(slot formation.Slot) (*corev1.Pod, error) {
			p := f.byName[slot.Key]
			pod := p.want.newPod(owner, p.name)
			f.completePod(p, pod)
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
		delete(pod.Labels, key)
		if value != "" {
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
	if p.unreachable() && instance.State == status.Waiting {
		instance.Reason, instance.Message = "NodeUnreachable", fmt.Sprintf("its node %s is unreachable", p.name)
	}
	instance.Excused = p.excuses(instance.Revision)
	return instance
}

// excuses reports whether the owner may be ready whatever becomes of this node's pod at that revision.
func (p *nodePlan) excuses(revision string) bool {
	switch {
	case p.excused || p.eligibility == nodeGone:
		return true
	case p.eligibility == shouldRun:
		return false
	case p.down(): // the pod should go, but its delete could not finish
		return true
	}
	stays := p.pinned || revision == p.revision
	return p.eligibility == mayKeep && stays
}
