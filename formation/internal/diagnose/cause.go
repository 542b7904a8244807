package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/status"
)

// A cause's message starts with one of these, by which it is known again in a stored status.
const (
	podPrefix     = "pod "
	refusalPrefix = "its pods are refused: "
)

// survey is what a workload's pods show.
type survey struct {
	// current is the problem of a pod of the latest revision.
	current health.Health
	// starting is set if such a pod is unready with no problem, and so may be all that the workload waits for.
	starting bool
	// earlier is the problem of a pod that has ended, or is of an earlier revision.
	earlier health.Health
	// pods has the workload's own by name, and broken the names of those of earlier revisions that have a problem.
	pods   map[string]*corev1.Pod
	broken []string
	// lastCreated is when the newest pod was made.
	lastCreated time.Time
}

// surveyPods names the oldest pod that has a problem, so that the message stays the same from look to look.
func surveyPods(w workload, pods []corev1.Pod, explain func(*corev1.Pod) health.Health) (s survey) {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !w.controls(&pod) })
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	var ended, outdated health.Health
	s.pods = map[string]*corev1.Pod{}
	for i := range pods {
		pod := &pods[i]
		s.pods[pod.Name], s.lastCreated = pod, pod.CreationTimestamp.Time
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		problem, isCurrent := explain(pod), w.isCurrent(pod)
		switch {
		case pod.Status.Phase == corev1.PodFailed:
			if isCurrent {
				ended = about(pod.Name, problem)
			}
		case isCurrent:
			s.current = cmp.Or(s.current, about(pod.Name, problem))
			s.starting = s.starting || !isReady(pod)
			ended = health.Health{} // an evicted pod stays for good, long after it was replaced
		default:
			outdated = cmp.Or(outdated, about(pod.Name+", of an earlier revision", problem))
			if about(pod.Name, problem).IsSet() {
				s.broken = append(s.broken, pod.Name)
			}
		}
	}
	s.earlier = cmp.Or(ended, outdated)
	return s
}

func about(pod string, problem health.Health) health.Health {
	if !problem.IsSet() || problem.IsReady() {
		return health.Health{}
	}
	problem.Message = podPrefix + pod + ": " + problem.Message
	return problem
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// latestRefusal words the latest of a workload's FailedCreate events, unless a pod has been made since.
func latestRefusal(events []eventsv1.Event, lastCreated time.Time) health.Health {
	if len(events) == 0 {
		return health.Health{}
	}
	latest := slices.MaxFunc(events, func(a, b eventsv1.Event) int {
		return cmp.Or(lastSeen(&a).Compare(lastSeen(&b)), strings.Compare(a.Name, b.Name))
	})
	if lastSeen(&latest).Before(lastCreated) {
		return health.Health{}
	}
	return health.Waiting(status.ReasonFailedCreate, "%s%s", refusalPrefix, strings.TrimPrefix(latest.Note, "(combined from similar events): "))
}

// lastSeen reads the fields of both the old and the new event recorder.
func lastSeen(event *eventsv1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.DeprecatedLastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
}
