package daemonset

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

// maxEvents is as many of one reason as the engine would emit.
const maxEvents = 25

// announce tells of what no pod's health shows: pods that have ended, pods that a rollout
// removes for good, and a node that is charged although its pod is ready.
func (f *fleet) announce(to *formation.Formation) {
	if p := f.holdsUp(); p != nil && !p.silent() {
		to.Await(formation.Waiting("NodeNotReady", "node %s has not been ready since it got its new pod, and counts against the budget", p.name))
	}
	var (
		ends   int
		taints []string
	)
	for _, p := range f.places {
		if p.class != run && p.class != keep {
			continue
		}
		for _, pod := range p.pods {
			switch {
			case pod.DeletionTimestamp != nil:
			case workload.Ended(pod) && ends < maxEvents:
				ends++
				announceEnd(to, pod, p.name)
			case p.class == keep && !p.pinned && !p.down() && !f.upToDate(p)(pod):
				if taint, found := p.want.untolerated(p.node, keepsOff); found && !slices.Contains(taints, taint.Key) {
					taints = append(taints, taint.Key)
				}
			}
		}
	}
	for _, key := range taints {
		to.Event(corev1.EventTypeWarning, "NotReplaced",
			fmt.Sprintf("Nodes with the taint %s lose their pod in this rollout and get no new one, as the template does not tolerate it", key))
	}
}

func announceEnd(to *formation.Formation, pod *corev1.Pod, node string) {
	if pod.Status.Phase == corev1.PodFailed {
		to.Event(corev1.EventTypeWarning, "FailedDaemonPod", fmt.Sprintf("Pod %s on node %s has failed, and will be deleted", pod.Name, node))
	} else {
		to.Event(corev1.EventTypeNormal, "SucceededDaemonPod", fmt.Sprintf("Pod %s on node %s has ended, and will be deleted", pod.Name, node))
	}
}
