package daemonset

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

// chooseNodes keeps the nodes that the canary has for as long as it can, and adds or releases the difference.
func (t *trial) chooseNodes() error {
	selector, err := workload.NodeSelector("spec.strategy.canary.nodeSelector", t.spec.NodeSelector)
	if err != nil { // the other nodes are still tended
		selector = labels.Nothing()
		t.formation.Await(formation.Failed("InvalidSelector", "%s", err))
	}
	eligible := 0
	for _, p := range t.fleet.places {
		eligible += one(cmp.Or(t.active, t.canary).classOf(p.node) == run)
	}
	desired, err := share("spec.strategy.canary.replicas", t.spec.Replicas, eligible)
	if err != nil {
		return err
	}
	desired = max(desired, 1)

	var chosen []*place
	for _, name := range t.state.Nodes {
		if p := t.fleet.byName[name]; p != nil && len(chosen) < desired && !slices.Contains(chosen, p) && (t.fits(p, selector) || t.mayHaveHarmed(p, selector)) {
			chosen = append(chosen, p)
		}
	}
	if len(chosen) < desired {
		others := t.candidates(selector, chosen)
		chosen = append(chosen, others[:min(len(others), desired-len(chosen))]...)
	}

	t.state.Desired, t.state.Nodes = int32(desired), nil
	for _, p := range chosen {
		t.state.Nodes = append(t.state.Nodes, p.name)
		t.pods = append(t.pods, slices.DeleteFunc(slices.Clone(p.pods), func(pod *corev1.Pod) bool { return !t.onTrial(pod) })...)
	}
	return nil
}

func (t *trial) fits(p *place, selector labels.Selector) bool {
	return t.canary.classOf(p.node) == run && !p.silent() && selector.Matches(labels.Set(p.node.Labels))
}

// mayHaveHarmed keeps a node that went down, or was tainted, under the canary, which would
// otherwise go on to the next. If the node has no pod, the canary's may have been removed for that.
func (t *trial) mayHaveHarmed(p *place, selector labels.Selector) bool {
	return p.node != nil && t.canary.selects(p.node) && selector.Matches(labels.Set(p.node.Labels)) &&
		(len(p.pods) == 0 && !t.begins || p.tried(func(pod *corev1.Pod) bool { return t.hashOn(pod) == t.canary.hash }))
}

// candidates returns the other nodes that fit, best first: the healthy, then those that
// even out the spread, then those with the fewest restarts. An unhealthy one is still a
// candidate, or a release that has broken every pod could never be replaced.
func (t *trial) candidates(selector labels.Selector, chosen []*place) []*place {
	type candidate struct {
		*place
		trouble, turn, restarts int
	}
	taken, groups := map[*place]bool{}, map[string]int{}
	for _, p := range chosen {
		taken[p] = true
		groups[t.groupOf(p)]++
	}
	var all []candidate
	for _, p := range t.fleet.places {
		if taken[p] || !t.fits(p, selector) {
			continue
		}
		c := candidate{place: p, trouble: troubleOf(p)}
		for _, pod := range p.pods {
			for _, container := range containersOf(pod) {
				c.restarts += int(container.RestartCount)
			}
		}
		all = append(all, c)
	}
	best := func(a, b candidate) int {
		return cmp.Or(a.trouble-b.trouble, a.turn-b.turn, a.restarts-b.restarts, strings.Compare(a.name, b.name))
	}
	slices.SortFunc(all, best)
	for i := range all {
		group := t.groupOf(all[i].place)
		all[i].turn = groups[group]
		groups[group]++
	}
	slices.SortFunc(all, best)
	places := make([]*place, len(all))
	for i, c := range all {
		places[i] = c.place
	}
	return places
}

// troubleOf is 0 for a node on which a canary's failure could only be the canary's fault.
func troubleOf(p *place) int {
	switch {
	case p.down():
		return 3
	case slices.ContainsFunc(p.pods, func(pod *corev1.Pod) bool { return !workload.Ready(pod) || pod.DeletionTimestamp != nil }):
		return 2
	case len(p.pods) == 0, slices.ContainsFunc(p.node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable }):
		return 1
	}
	return 0
}

func (t *trial) groupOf(p *place) string {
	var values []string
	for _, key := range t.spec.NodeAntiAffinityKeys {
		values = append(values, p.node.Labels[key])
	}
	return strings.Join(values, ",") // no label value has a comma
}
