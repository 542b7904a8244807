package diagnose

import (
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/formation-sdk/formation/formation/internal/health"
	"github.com/formation-sdk/formation/internal/dev/expect"
	"github.com/formation-sdk/formation/internal/kinds"
)

func at(second int) metav1.Time { return metav1.Unix(int64(second), 0) }

// podsOf makes pods, oldest first, from words such as new-stuck: the ReplicaSet's hash, and a state.
func podsOf(words string) (pods []corev1.Pod) {
	for i, name := range strings.Fields(words) {
		hash, state, _ := strings.Cut(name, "-")
		pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Name: name, CreationTimestamp: at(i), Labels: map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: hash},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-" + hash, Controller: new(true)}},
		}}
		switch state {
		case "ready":
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		case "evicted":
			pod.Status.Phase = corev1.PodFailed
		case "deleted":
			pod.DeletionTimestamp = new(at(i))
		case "foreign":
			pod.OwnerReferences[0].Name = "other-" + hash
		}
		pods = append(pods, pod)
	}
	return pods
}

func TestPodsOfTheNewRevisionComeFirst(t *testing.T) {
	w, err := workloadOf(kinds.Deployment, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Status: appsv1.DeploymentStatus{Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentProgressing, Message: `ReplicaSet "web-new" is progressing.`},
		}},
	})
	expect.NoError(t, err)
	explain := func(pod *corev1.Pod) health.Health {
		if strings.HasSuffix(pod.Name, "ready") || strings.HasSuffix(pod.Name, "starting") {
			return health.Health{}
		}
		return health.Waiting("Stuck", "x")
	}
	type outcome struct {
		Current, Earlier string
		Starting         bool
	}
	for pods, want := range map[string]outcome{
		"old-stuck new-stuck old-stuck2":     {"pod new-stuck: x", "pod old-stuck, of an earlier revision: x", true},
		"new-starting new-stuck2 new-stuck":  {"pod new-stuck2: x", "", true},
		"old-stuck new-starting":             {"", "pod old-stuck, of an earlier revision: x", true},
		"new-ready new-evicted":              {"", "pod new-evicted: x", false},
		"new-evicted new-ready old-evicted":  {},
		"new-deleted new-foreign old-ready ": {},
	} {
		s := surveyPods(w, podsOf(pods), explain)
		expect.Equal(t, pods, outcome{s.current.Message, s.earlier.Message, s.starting}, want)
	}
}

func TestRefusalCountsUntilAPodIsMade(t *testing.T) {
	events := []eventsv1.Event{
		{Note: "old", DeprecatedLastTimestamp: at(5)},
		{Note: "latest", EventTime: metav1.MicroTime(at(1)), Series: &eventsv1.EventSeries{LastObservedTime: metav1.MicroTime(at(7))}},
	}
	expect.Equal(t, "in the second of the last pod", latestRefusal(events, at(7).Time).Message, "its pods are refused: latest")
	expect.Equal(t, "after a later pod", latestRefusal(events, at(8).Time), health.Health{})
}

func TestManyWorkloadsTakeTurns(t *testing.T) {
	now := time.Now()
	s := NewSource(nil, nil, nil, clocktesting.NewFakeClock(now), logr.Discard())
	var last time.Time
	for range 1005 {
		last = s.bookTurn(now)
	}
	expect.Equal(t, "the wait of the last", last.Sub(now).Round(time.Second), 200*time.Second)
}
