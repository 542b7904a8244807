package diagnose

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/formation-sdk/formation/internal/dev/expect"
)

func TestOnlyThePodThatTheControllerWaitsForIsStuck(t *testing.T) {
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(3)), UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType},
	}}
	for states, want := range map[string]string{
		"broken broken broken":     "db-0",
		"ready ready broken":       "db-2",
		"ready recovering broken":  "",
		"terminating broken ready": "",
		"missing broken ready":     "",
		"starting broken ready":    "",
	} {
		found := survey{pods: map[string]*corev1.Pod{}}
		for i, state := range strings.Fields(states) {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("db-", i)}}
			switch found.pods[pod.Name] = pod; state {
			case "missing":
				delete(found.pods, pod.Name)
			case "terminating":
				pod.DeletionTimestamp = new(metav1.Now())
			case "ready":
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			case "recovering":
				pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
				fallthrough
			case "broken":
				found.broken = append(found.broken, pod.Name)
			}
		}
		got := ""
		if pod := stuckPod(workload{Object: set}, found); pod != nil {
			got = pod.Name
		}
		expect.Equal(t, states, got, want)
	}
}
