package rollout_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/formation/rollout"
	"github.com/formation-sdk/formation/internal/input"
	"github.com/formation-sdk/formation/internal/offline"
	"github.com/formation-sdk/formation/resources"
)

// leaderLast replaces a quorum store's followers one at a time, and its leader last, so
// that an update costs one election.
func leaderLast(slots []formation.Slot) formation.Decision {
	// Budgeted replaces from the last slot to the first, so the leader goes to the front.
	slots = slices.Clone(slots)
	slices.SortStableFunc(slots, func(a, b formation.Slot) int { return rank(a) - rank(b) })
	d := rollout.Budgeted{MaxUnavailable: 1}.Decide(slots)

	// During an election nobody is known to be a follower, so nobody who serves may go.
	if len(slots) > 0 && rank(slots[0]) > 0 {
		d.Delete = slices.DeleteFunc(d.Delete, formation.Instance.Healthy)
	}
	return d
}

// rank is 0 for the leader, which the store labels itself.
func rank(slot formation.Slot) int {
	for _, instance := range slot.Instances {
		if instance.Healthy() && instance.Object.GetLabels()["role"] == "leader" {
			return 0
		}
	}
	return 1
}

// For brevity the owner is a ConfigMap, whose key "version" is the store's.
var store = formation.Definition[*corev1.ConfigMap]{
	Name: "store",
	Sets: []formation.SetKind{{Kind: &corev1.Pod{}}},
	Build: func(_ context.Context, owner *corev1.ConfigMap, _ formation.View) (*formation.Formation, error) {
		peers := formation.Set[*corev1.Pod]{
			Name:     "peers",
			Strategy: formation.StrategyFunc(leaderLast),
			Identify: func(pod *corev1.Pod) (formation.Instance, bool) {
				return resources.PodInstance(pod, pod.Labels["peer"], pod.Labels["version"]), pod.Labels["peer"] != ""
			},
			Build: func(slot formation.Slot) (*corev1.Pod, error) {
				return &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{
						Name:   owner.Name + "-" + slot.Key,
						Labels: map[string]string{"peer": slot.Key, "version": slot.Revision},
					},
					Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "store", Image: "store:" + slot.Revision}}},
				}, nil
			},
		}
		for i := range 3 {
			peers.Slots = append(peers.Slots, formation.Slot{Key: strconv.Itoa(i), Revision: owner.Data["version"]})
		}
		return formation.New().Group("peers", peers.ToResource()), nil
	},
}

func Example_leaderLast() {
	printNextStep("2", peer(0, "1", "follower"), peer(1, "1", "follower"), peer(2, "1", "leader"))
	printNextStep("2", peer(0, "2", "follower"), peer(1, "2", "follower"), peer(2, "1", "leader"))
	printNextStep("2", peer(0, "1", "follower"), peer(1, "2", "follower"), peer(2, "2", "follower"))
	// Output:
	// replace kv-1
	// replace kv-2
	// wait
}

func peer(i int, version, role string) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: fmt.Sprint("kv-", i),
			Labels: map[string]string{"peer": strconv.Itoa(i), "version": version, "role": role},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

func printNextStep(version string, pods ...client.Object) {
	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kv"}, Data: map[string]string{"version": version}}
	api, err := offline.NewAPI(nil, nil)
	if err != nil {
		panic(err)
	}
	plan, err := api.Plan(context.Background(), offline.Now(), store, owner, documents(pods))
	if err != nil {
		panic(err)
	}
	next := "wait"
	for _, member := range plan.Steps[0].Members {
		if member.Done {
			next = "replace " + member.Name
		}
	}
	fmt.Println(next)
}

func documents(objects []client.Object) (all []input.Document) {
	for _, obj := range objects {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		if err != nil {
			panic(err)
		}
		all = append(all, input.Document{Object: &unstructured.Unstructured{Object: content}})
	}
	return all
}
