package daemonset

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/formation-sdk/formation/controllers/internal/workload"
	"github.com/formation-sdk/formation/formation"
)

// maxEvents is the most events of one reason that the engine would emit, so building more is wasted.
const maxEvents = 25

// reportProblems adds to the formation what no pod's health shows: a suspect node that blocks the
// rollout although its pod is ready, pods that have ended, and pods that a rollout removes for good.
func (f *fleet) reportProblems(to *formation.Formation) {
	if p := f.blockingNode(); p != nil && !p.unreachable() {
		to.Await(formation.Waiting("NodeNotReady", "node %s has not been ready since it got its new pod, and counts against the budget", p.name))
	}
	var (
		ends   int
		taints []string
	)
	for _, p := range f.plans {
		if !p.mayHavePod() {
			continue
		}
		for _, pod := range p.pods {
			switch {
			case pod.DeletionTimestamp != nil:
			case workload.Ended(pod) && ends < maxEvents:
				ends++
				reportEndedPod(to, pod, p.name)
			case p.eligibility == mayKeep && !p.pinned && !p.down() && !f.upToDate(p)(pod):
				if taint, found := p.want.untolerated(p.node, isNoSchedule); found && !slices.Contains(taints, taint.Key) {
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

func reportEndedPod(to *formation.Formation, pod *corev1.Pod, node string) {
	if pod.Status.Phase == corev1.PodFailed {
		to.Event(corev1.EventTypeWarning, "FailedDaemonPod", fmt.Sprintf("Pod %s on node %s has failed, and will be deleted", pod.Name, node))
	} else {
		to.Event(corev1.EventTypeNormal, "SucceededDaemonPod", fmt.Sprintf("Pod %s on node %s has ended, and will be deleted", pod.Name, node))
	}
}
